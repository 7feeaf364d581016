//===- Trial.cpp - One launch, held against the oracle --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Random/Trial.h"
#include "Random/Launchers.h"
#include "llvm/Support/FormatVariadic.h"
#include <cstring>

using namespace llvm;
using testing::AssertionResult;

namespace ptxguard::exec::random {

static constexpr StringRef KindNames[] = {"read", "write", "atomic"};

static StringRef spaceOf(Home In) {
  switch (In) {
  case Home::DynamicShared:
  case Home::Shared:
    return "shared";
  case Home::Local:
    return "local";
  case Home::Constant:
    return "constant";
  default:
    return "global";
  }
}

Trial::Trial(const Source &K, const Input &In, const Prediction &Expected)
    : Skews(K.Objects.size()), K(K), In(In), Expected(&Expected) {
  for (auto [Id, O] : enumerate(K.Objects)) {
    ByteSpan Span = Expected.footprint(Id, Reach);
    Spans.push_back({O.isBuffer() ? Span.Begin : 0,
                     O.isSizedAtLaunch() ? Span.End : int64_t(O.Size)});
  }
}

bool Trial::has(Flaw Wanted, const Access &A) const {
  if (Wanted == Flaw::Outside)
    return !Spans[A.Object].covers(A);
  if (Wanted == Flaw::Misaligned)
    return (Skews[A.Object] + A.Offset) & (A.Alignment - 1);
  if (!ChecksIndices || !A.Picked)
    return false;
  const InnerArray &Array = K.InnerArrays[A.Picked->Array];
  return Array.Is != InnerArray::LastField &&
         (A.Picked->Index < 0 || A.Picked->Index >= Array.Extent);
}

bool Trial::isUndefined(const Access &A) const {
  // The back end moves single bytes, unless the size turns out to be constant.
  return (A.IsDisguised && isBad(A)) || (A.IsCounted && has(Flaw::Misaligned, A));
}

bool Trial::expectRecovery() {
  std::optional<Prediction> Run =
      predict(K, In, [&](const Access &A) { return isBad(A); });
  if (!Run)
    return false;
  Recovery = std::make_shared<Prediction>(std::move(*Run));
  Expected = Recovery.get();
  return true;
}

bool Trial::hasBadAccess(function_ref<bool(const Access &)> Matches) const {
  return any_of(trace(),
                [&](const Access &A) { return isBad(A) && Matches(A); });
}

bool Trial::isCorrect() const {
  return !hasBadAccess([](const Access &) { return true; });
}

void Trial::prepareMemory(Program &P, Launcher &By) {
  Owned.clear();
  Memory.clear();
  for (auto [Id, O] : enumerate(K.Objects)) {
    const ByteSpan &Span = Spans[Id];
    // The skew is that of the kernel's pointer, wherever its buffer starts.
    if (O.isBuffer())
      Owned.push_back(
          std::make_shared<Buffer>(Span.size(), 16, (Span.Begin + Skews[Id]) & 15));
    Memory.push_back(O.isBuffer() ? Owned.back().get()
                                  : P.global(K.nameOf(Id)));
  }

  By.prepare(Owned);
  Before.assign(K.Objects.size(), {});
  for (auto [Id, O] : enumerate(K.Objects)) {
    if (!Memory[Id])
      continue;
    for (int64_t At = Spans[Id].Begin; At < Spans[Id].End; ++At)
      Before[Id].push_back(O.Pointees.empty()
                               ? initialByte(O, Id, At)
                               : pointerTo(O.Pointees[At / 8]) >> At % 8 * 8);
    if (O.In != Home::Constant)
      copy(Before[Id], Memory[Id]->data());
  }
}

const Outcome &Trial::run(Program &P, Launcher &By) {
  Route = &By;
  prepareMemory(P, By);
  Shape Size{In.Grid, In.Block};
  std::vector<uint64_t> Pointers, Struct = {0};
  for (auto [Id, O] : enumerate(K.Objects)) {
    if (O.In == Home::Parameter)
      Pointers.push_back(pointerTo(Id));
    if (O.In == Home::Struct)
      Struct.push_back(pointerTo(Id));
    if (O.In == Home::DynamicShared)
      Size.DynamicShared = Spans[Id].End;
  }
  std::array<int64_t, ScalarCount> Scalars = In.Scalars;
  std::vector<void *> Arguments;
  append_range(Arguments, make_pointer_range(Pointers));
  Arguments.push_back(Struct.data());
  append_range(Arguments, make_pointer_range(Scalars));
  return Result = By.launch(Size, Arguments);
}

AssertionResult Trial::failure() const {
  std::string Text = formatv(
      "\nlaunched as <<<({0},{1}), ({2},{3})>>> with scalars {4:$[, ]}\n",
      In.Grid.X, In.Grid.Y, In.Block.X, In.Block.Y, iterator_range(In.Scalars));
  Text += Route->describe() + '\n';
  for (auto [Id, Span] : enumerate(Spans))
    Text +=
        formatv("{0} spans [{1}, {2}), skewed by {3}\n", K.nameOf(Id), Span.Begin, Span.End, Skews[Id]);
  std::set<unsigned> Lines;
  for (const Access &A : trace())
    if (isBad(A) && Lines.insert(A.Line).second)
      Text += formatv("line {0} has {7} {1} of {2} bytes at {3} of {4}, in "
                      "thread {5} of block {6}\n",
                      A.Line, KindNames[A.Is], A.Bytes, A.Offset,
                      K.nameOf(A.Object), A.Thread, A.Block,
has(Flaw::Index, A) ? "a bad index in a" : has(Flaw::Outside, A) ? "a stray" : "a misaligned");
  return testing::AssertionFailure() << Text << Result << '\n';
}

AssertionResult Trial::marginsAreIntact() const {
  for (auto [Id, Bytes] : enumerate(Memory))
    if (Bytes && !Bytes->marginsAreIntact())
      return failure() << "something wrote beside " << K.nameOf(Id);
  return testing::AssertionSuccess();
}

AssertionResult Trial::memoryIsRight(bool RanToEnd) const {
  for (auto [Id, Bytes] : enumerate(Memory)) {
    if (!Bytes)
      continue;
    for (auto [Index, Actual] : enumerate(Bytes->contents())) {
      int64_t Offset = Spans[Id].Begin + Index;
      std::optional<uint8_t> Wanted = Before[Id][Index];
      if (auto Write = Expected->Written[Id].find(Offset);
          Write != Expected->Written[Id].end())
        Wanted = RanToEnd ? Write->second : std::nullopt;
      if (Wanted && Actual != *Wanted)
        return failure() << formatv("byte {0} of {1} is {2:x}, not {3:x}",
                                    Offset, K.nameOf(Id), Actual, *Wanted)
                                .str();
    }
  }
  return marginsAreIntact();
}

AssertionResult Trial::ranCorrectly() const {
  if (!Result.finished() || !Result.Output.empty())
    return failure()
           << "a kernel that stays in bounds did not finish in silence";
  if (!Result.Disagreements.empty())
    return failure() << "threads disagreed at a barrier";
  return memoryIsRight(/*RanToEnd=*/true);
}

bool Trial::describes(const Report &R, const Access &A, Fidelity Wanted) const {
  bool IsExact = Wanted == Fidelity::Exact;
  if (!has(R.Cause, A) || R.Space != spaceOf(K.Objects[A.Object].In) || R.Kind != KindNames[A.Is] ||
      R.Block.Y * In.Grid.X + R.Block.X != A.Block ||
      R.Thread.Y * In.Block.X + R.Thread.X != A.Thread)
    return false;
  // The optimiser leaves the check of an index as it is.
  if (R.Cause == Flaw::Index)
    return R.Line == A.Picked->Line && R.Bytes == A.Bytes &&
           R.Offset == A.Picked->Index &&
           R.ObjectSize == uint64_t(K.InnerArrays[A.Picked->Array].Extent);
  if (IsExact && (R.Line != A.Line || R.Bytes != A.Bytes))
    return false;
  if (R.Cause == Flaw::Misaligned)
    return true;
  const ByteSpan &Span = Spans[A.Object];
  int64_t Offset = A.Offset - Span.Begin;
  return R.ObjectSize == Span.size() &&
         (IsExact ? R.Offset == Offset
                  : R.Offset < Offset + int64_t(A.Bytes) &&
                        Offset < R.Offset + int64_t(R.Bytes));
}

AssertionResult Trial::reportedFault(Fidelity Wanted) const {
  if (Result.End == Outcome::Crashed || Result.End == Outcome::Hung)
    return failure() << "a bad access was not stopped cleanly";
  if (!Route->goesOn() && !Result.Disagreements.empty())
    return failure() << "a fault made threads disagree at a barrier";
  std::vector<Report> Reports = parseReports(Result.Output);
  if (Reports.empty())
    return failure() << "a bad access was not reported";
  if (!Route->goesOn() && (Reports.size() > 1 || Result.finished()))
    return failure() << "the first fault did not end the grid";
  for (const Report &R : Reports)
    if (!hasBadAccess([&](const Access &A) { return describes(R, A, Wanted); }))
      return failure() << "a report describes none of the bad accesses";
  return Wanted == Fidelity::Optimised && Recovery ? marginsAreIntact() : memoryIsRight(/*RanToEnd=*/false);
}

AssertionResult Trial::recovered(Fidelity Wanted) const {
  if (AssertionResult Reported = reportedFault(Wanted); !Reported)
    return Reported;
  if (!Result.finished() || !Result.Disagreements.empty())
    return failure() << "a thread did not go on after its fault";
  using Site = std::pair<unsigned, std::string>;
  std::set<Site> Reported;
  for (const Report &R : parseReports(Result.Output))
    if (!Reported.emplace(R.Line, R.Kind).second && R.Line)
      return failure() << "line " << R.Line << " was reported twice";
  if (!recoversExactly(Wanted))
    return marginsAreIntact();
  auto IsUnreported = [&](const Access &A) {
    std::string Kind = KindNames[A.Is].str();
    return !Reported.count({A.Line, Kind}) &&
           !(has(Flaw::Index, A) && Reported.count({A.Picked->Line, Kind}));
  };
  for (const Access &A : trace())
    if (isBad(A) && IsUnreported(A))
      return failure() << "line " << A.Line << " was not reported";
  return memoryIsRight(/*RanToEnd=*/true);
}

} // namespace ptxguard::exec::random
