//===- ManifestTest.cpp - Fuzzing manifests, and the ranges that they compute
//===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Executor/Executor.h"
#include "Rounds.h"
#include "host/core/LaunchFootprints.h"
#include "llvm/Support/MathExtras.h"
#include <gtest/gtest.h>

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::fuzz;
using ABI::Op;

static int64_t oddNumber(Dice &D) {
  if (D.oneIn(2))
    return D.between(-9, 9);
  uint64_t Power = uint64_t(1) << D.pick({3, 7, 8, 15, 16, 31, 32, 61, 62, 63});
  uint64_t Near = Power + D.between(-2, 2);
  return int64_t(D.oneIn(2) ? Near : -Near);
}

/// A damaged copy of \p Bytes, which ends at a guard page.
static std::unique_ptr<exec::Buffer> damage(std::vector<uint8_t> Bytes,
                                            Dice &D) {
  for (int Edits = D.between(1, 3); Edits > 0; --Edits) {
    size_t Width = D.pick({1, 2, 4, 8});
    size_t At = D.below(Bytes.size() / Width) * Width;
    int64_t Value = oddNumber(D);
    std::memcpy(&Bytes[At], &Value, Width);
  }
  if (D.oneIn(8))
    Bytes.resize(D.below(Bytes.size() + 32));
  auto Copy = std::make_unique<exec::Buffer>(Bytes.size(), /*Alignment=*/8);
  copy(Bytes, Copy->data());
  return Copy;
}

TEST(Fuzz, AManifestIsRefusedOrCanBeRun) {
  exec::Program P = cantFail(exec::Program::compileFile("host", "default<O2>"));
  std::set<std::vector<uint8_t>> Found;
  for (const auto &[Name, Memory] : P.globals())
    if (Name.ends_with(ABI::ManifestSuffix))
      Found.insert(Memory->contents());
  std::vector<std::vector<uint8_t>> Manifests(Found.begin(), Found.end());
  ASSERT_FALSE(Manifests.empty());

  // No parameter is larger than the space for all of them.
  exec::Buffer Parameter(ABI::MaxParameterBytes, /*Alignment=*/1);
  std::vector<void *> Parameters(UINT16_MAX, Parameter.data());
  constexpr unsigned Usual = 20000;
  unsigned Accepted = 0;
  forEachRound(Usual, [&](Dice &D) {
    std::unique_ptr<exec::Buffer> Bytes = damage(D.pick(Manifests), D);
    host::ManifestView View;
    if (!View.read(Bytes->data(), Bytes->size())) {
      EXPECT_EQ(View.Header.Version, 0U);
      return;
    }
    ++Accepted;
    for (const ABI::PointerSlot &Slot :
         ArrayRef(View.Pointers, View.Header.NumPointers)) {
      ASSERT_LT(Slot.Parameter, View.Header.NumParameters);
      ASSERT_LE(Slot.Offset + sizeof(void *), Parameter.size());
    }
    int64_t Argument = oddNumber(D);
    std::memcpy(Parameter.data(), &Argument, sizeof Argument);
    host::LaunchFootprints Footprints;
    ASSERT_TRUE(Footprints.reset(View));
    std::vector<host::LaunchFootprints::PerPointer> Reach(
        View.Header.NumPointers);
    Footprints.evaluate({{uint32_t(oddNumber(D)), 1, 1}, {32, 1, 1}, 0},
                        Parameters.data(), Reach.data());
    std::vector<ABI::Bounds> Reachable(Reach.size(), {64, 4096});
    std::vector<ABI::Window> Windows(View.NumWindows);
    Footprints.findWindows({{1, 1, 1}, {32, 1, 1}, 0}, Parameters.data(),
                           Reachable.data(), Windows.data());
    for (ABI::Window Each : Windows)
      EXPECT_EQ(Each.Count == 0, Windows.front().Count == 0);
    for (const auto &Each : Reach)
      EXPECT_LE(ABI::isWithin(Each.Assumed, ABI::Bounds{0, 16}),
                ABI::isWithin(Each.Assumed, ABI::Bounds{64, 4096}));
  });
  EXPECT_TRUE(Accepted > Usual / 10 || !isFullRun(Usual));
}

TEST(Fuzz, AListOfLargeArgumentsIsRefusedOrSound) {
  struct {
    ABI::Manifest Header{};
    ABI::LargeArgument Large[2]{{0, 40000, 8}, {2, 65536, 16}};
  } Good;
  Good.Header.Version = ABI::ManifestVersion;
  Good.Header.NumParameters = 3;
  Good.Header.NumLarge = 2;
  auto *First = reinterpret_cast<uint8_t *>(&Good);
  forEachRound(5000, [&](Dice &D) {
    std::unique_ptr<exec::Buffer> Bytes =
        damage({First, First + sizeof Good}, D);
    host::ManifestView List;
    if (!List.read(Bytes->data(), Bytes->size()))
      return;
    for (const ABI::LargeArgument &A :
         ArrayRef(List.Large, List.Header.NumLarge)) {
      EXPECT_LT(A.Parameter, List.Header.NumParameters);
      EXPECT_TRUE(isPowerOf2_64(A.Alignment));
      EXPECT_GT(A.Bytes + 2 * A.Alignment, A.Bytes)
          << "the size of a copy wraps";
    }
  });
}

namespace {
/// A range, and one of its integers.
struct Sample {
  Range All;
  __int128 One;
};
} // namespace

static bool holds(const Range &R, __int128 Value) {
  return !R.isEmpty() && (!R.hasLow() || R.Low <= Value) &&
         (!R.hasHigh() || Value <= R.High) &&
         (R.Stride ? (Value - R.Residue) % R.Stride == 0 : Value == R.Residue);
}

static Sample around(int64_t Value, Dice &D) {
  __int128 Stride = D.pick({1, 1, 2, 3, 4, 16});
  auto Distance = [&] {
    return D.oneIn(3)
               ? 0
               : Stride * (D.oneIn(2) ? D.below(9) : uint64_t(oddNumber(D)));
  };
  __int128 Low = Value - Distance(), High = Value + Distance();
  return {Range::between(Low, High, Stride, Value), Value};
}

/// What a step does to integers, where it is defined.
static std::optional<__int128> compute(const ABI::Step &S, __int128 A,
                                       __int128 B) {
  __int128 Modulus = __int128(1) << S.Bits, Wrapped = A & (Modulus - 1);
  switch (S.Operation) {
  case Op::Add:
    return A + B;
  case Op::Multiply:
    return A * B;
  case Op::Divide:
    return B ? std::optional(A / B) : std::nullopt;
  case Op::Remainder:
    return B ? std::optional(A % B) : std::nullopt;
  case Op::ShiftRight:
    return A >> S.Bits;
  case Op::PowerOfTwo:
    return A >= 0 && A < 63 ? std::optional(__int128(1) << A) : std::nullopt;
  case Op::And:
    return A & B;
  case Op::Or:
    return S.Bits % 2 ? A | B : A ^ B;
  case Op::Min:
    return std::min(A, B);
  case Op::Max:
    return std::max(A, B);
  case Op::Join:
    return S.Bits % 2 ? A : B;
  case Op::Meet:
    return A == B ? std::optional(A) : std::nullopt;
  case Op::AtMost:
    return A - S.Bits + 1;
  case Op::AtLeast:
    return A + S.Bits - 1;
  case Op::Signed:
    return Wrapped < Modulus / 2 ? Wrapped : Wrapped - Modulus;
  case Op::Unsigned:
    return Wrapped;
  default:
    return A;
  }
}

/// A range that loses a value lets the host prove a launch that faults.
TEST(Fuzz, EachStepsRangeHoldsItsValues) {
  forEachRound(20000, [&](Dice &D) {
    int64_t First = oddNumber(D), Second = D.oneIn(4) ? First : oddNumber(D);
    std::vector<Sample> Known{around(First, D), around(Second, D)};
    for (unsigned Count = 0; Count < 8; ++Count) {
      ABI::Step S{Op(D.between(int(Op::Add), int(Op::IfUnsigned))),
                  uint8_t(D.pick({1, 2, 8, 31, 32, 63})),
                  0,
                  0,
                  1,
                  0};
      std::array<Sample, 2> In{D.pickRecent(Known), D.pick(Known)};
      std::optional<__int128> Value = compute(S, In[0].One, In[1].One);
      if (!Value)
        continue;
      Range Operands[] = {In[0].All, In[1].All},
            Result = ABI::evaluate(S, Operands);
      auto Spell = [](const Range &R) {
        return testing::PrintToString(
            std::array{R.Low, R.High, R.Stride, R.Residue});
      };
      ASSERT_TRUE(holds(Result, *Value))
          << "step " << int(S.Operation) << " of " << int(S.Bits) << " bits on "
          << int64_t(In[0].One) << " in " << Spell(Operands[0]) << " and "
          << int64_t(In[1].One) << " in " << Spell(Operands[1]) << " gives "
          << Spell(Result);
      if (*Value == int64_t(*Value))
        Known.push_back({Result, *Value});
    }
  });
}
