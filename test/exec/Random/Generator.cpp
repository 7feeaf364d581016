//===- Generator.cpp - Random kernels and their inputs --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Random/Generator.h"
#include "Random/KernelWriter.h"

using namespace llvm;

namespace ptxguard::exec::random {

static constexpr unsigned Variations = 5;
static constexpr uint64_t LargestArray = 1024;

static Input ordinaryInput(Dice &D, bool TwoDimensional) {
  Input In;
  In.Grid.X = D.between(1, 4);
  In.Block.X = D.oneIn(16) ? D.between(31, 35) : D.between(1, 6);
  if (TwoDimensional) {
    In.Grid.Y = D.between(1, 2);
    In.Block.Y = D.between(1, 3);
  }
  In.Scalars = {D.between(1, 12), D.between(1, 6), D.between(0, 2),
                D.between(0, 1000), D.between(0, 2)};
  return In;
}

static Input vary(Input In, Dice &D) {
  int64_t Sign = D.pick({-1, 1});
  switch (D.below(12)) {
  case 0:
    ++In.Block.X;
    break;
  case 1:
    ++In.Grid.X;
    break;
  case 2:
  case 3:
    In.Scalars[D.pick({Rows, Columns})] += Sign;
    break;
  case 4: {
    Scalar Count = D.pick({Rows, Columns});
    In.Scalars[Count] = D.pick({0, 0, 1, -1, INT32_MAX, INT32_MIN});
    break;
  }
  case 5:
  case 6: {
    Scalar Offset = D.pick({Shift, Shift, LongShift});
    In.Scalars[Offset] += Sign * D.between(1, 3);
    break;
  }
  case 7:
    In.Scalars[Shift] = Sign * (int64_t(1) << D.between(26, 30));
    break;
  case 8:
    In.Scalars[LongShift] = Sign * (int64_t(1) << D.between(28, 34));
    break;
  default: {
    uint32_t Limit = D.pick({uint32_t(INT32_MAX), UINT32_MAX});
    In.Scalars[Brink] = int32_t(Limit - D.below(12));
  }
  }
  return In;
}

/// Ends each row and field at the last element that \p In picks, or before it.
static void fitInnerArrays(Source &K, const Input &In, Dice &D) {
  constexpr int64_t Longest = 40;
  std::optional<Prediction> Run =
      K.InnerArrays.empty() ? std::nullopt : predict(K, In);
  if (!Run)
    return;
  for (auto [Id, Array] : enumerate(K.InnerArrays)) {
    int64_t Last = 0;
    for (const Access &A : Run->Trace)
      if (A.Picked && A.Picked->Array == Id)
        Last = std::max(Last, A.Picked->Index);
    Array.Extent = std::clamp<int64_t>(Last + !D.oneIn(4), 1, Longest);
  }
}

/// Sizes each array of the module to the footprint of \p In.
static bool fitArrays(Source &K, const Input &In, Dice &D) {
  std::optional<Prediction> Run = predict(K, In);
  if (!Run || !all_of(Run->Trace, [](const Access &A) {
        return ByteSpan{-Reach, Reach}.covers(A);
      }))
    return false;
  for (auto [Id, O] : enumerate(K.Objects)) {
    if (O.isBuffer())
      continue;
    ByteSpan Span = Run->footprint(Id, Reach);
    O.Anchor = D.oneIn(8) ? 0 : alignTo(-Span.Begin, 16);
    O.Size = O.Anchor + Span.End;
    if (O.Size > 1 && D.oneIn(6))
      --O.Size;
    if (O.Size > LargestArray)
      return false;
  }
  return true;
}

Sample generate(uint64_t Seed, Barriers Placement) {
  Dice D(Seed);
  while (true) {
    KernelWriter Writer(D, Placement == Barriers::Anywhere);
    Sample S{Seed, Writer.write(), {}};
    S.Kernel.Name = "k" + std::to_string(Seed);
    Input First = ordinaryInput(D, Writer.isTwoDimensional());
    fitInnerArrays(S.Kernel, First, D);
    if (!fitArrays(S.Kernel, First, D))
      continue;
    for (unsigned I = 0; I <= Variations; ++I) {
      Input In = I ? vary(First, D) : First;
      if (std::optional<Prediction> Run = predict(S.Kernel, In))
        S.Runs.emplace_back(In, std::move(*Run));
    }
    if (!S.Runs.empty())
      return S;
  }
}

} // namespace ptxguard::exec::random
