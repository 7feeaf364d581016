//===- Windows.cpp - The loaded values for which a proof holds ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// An offset mostly grows in step with a loaded index, so two trial windows show
// how large one can be. That is only a guess: a window is given out once the
// manifest's program has run on it.
//
//===----------------------------------------------------------------------===//

#include "host/core/Windows.h"

using namespace ptxguard;
using namespace ptxguard::host;
using namespace ptxguard::ABI;

class WindowFinder::Search {
public:
  Search(const WindowFinder &Finder, uint8_t Number, Range *Results,
         uint32_t SharedBytes)
      : Finder(Finder), Manifest(Finder.Manifest), Number(Number),
        Results(Results), SharedBytes(SharedBytes) {}

  /// The count is 0 if there is none.
  Window run() {
    Range OfPointer = Range::none();
    bool IsPointer = false;
    forEachFootprint([&](const Footprint &F) {
      if (F.Object == Footprint::Loaded) {
        IsPointer = true;
        OfPointer = Range::join(OfPointer, F.bytes(Results));
      }
    });
    if (!IsPointer) {
      // Some programs count from 1.
      for (int64_t From : {0, 1})
        if (First = From; fits(1))
          return withSentinels(countIndices());
      return {};
    }
    if (!fits(1) || !OfPointer.fitsIn(Range::any()))
      return {};
    return OfPointer.isEmpty()
               ? Window{0, 1}
               : Window{OfPointer.Low,
                        uint64_t(OfPointer.High - OfPointer.Low) + 1};
  }

private:
  static constexpr uint64_t MostIndices = uint64_t(1) << 40;

  template <typename Visitor> void forEachFootprint(Visitor Visit) const {
    for (uint32_t I = 0; I < Manifest.Header.NumFootprints; ++I)
      if (Manifest.Footprints[I].Window == Number)
        Visit(Manifest.Footprints[I]);
  }

  /// Whether the footprints do, with \p Count indices in the window.
  bool fits(uint64_t Count);
  /// These two need the results for one index, which fit.
  uint64_t guessCount();
  uint64_t countIndices();
  Window withSentinels(uint64_t Count);

  void evaluate(uint64_t Count) {
    for (uint32_t I = 0; I < Manifest.Header.NumSteps; ++I)
      if (const Step &S = Manifest.Steps[I]; Finder.WindowOfStep[I] == Number)
        Results[I] =
            S.Operation == Op::Loaded
                ? Range::meet(Range::between(First, First + int64_t(Count) - 1),
                              Range::ofSigned(S.Bits))
                : ABI::evaluate(S, Results);
  }

  Bounds boundsOf(const Footprint &F) const {
    return F.Object == Footprint::Static          ? Bounds{0, F.StaticSize}
           : F.Object == Footprint::DynamicShared ? Bounds{0, SharedBytes}
           : F.Object == Footprint::Loaded ? Bounds::unknown()
                                           : Finder.LastReachable[F.Object];
  }

  const WindowFinder &Finder;
  const ManifestView &Manifest;
  uint8_t Number;
  Range *Results;
  uint32_t SharedBytes;
  int64_t First = 0;
};

bool WindowFinder::Search::fits(uint64_t Count) {
  evaluate(Count);
  bool AllFit = true;
  forEachFootprint([&](const Footprint &F) {
    AllFit &= isWithin(F.bytes(Results), boundsOf(F));
  });
  return AllFit;
}

uint64_t WindowFinder::Search::guessCount() {
  Array<Range> OfOne;
  bool HasAll = true;
  forEachFootprint(
      [&](const Footprint &F) { HasAll &= OfOne.append(F.bytes(Results)); });
  if (!HasAll || !fits(2))
    return 1;

  uint64_t Guess = MostIndices;
  const Range *Before = OfOne.begin();
  forEachFootprint([&](const Footprint &F) {
    Range One = *Before++, Two = F.bytes(Results);
    Bounds B = boundsOf(F);
    if (One.isEmpty() || B.isUnknown())
      return;
    if (Two.High > One.High)
      Guess = std::min(Guess, 1 + (B.Size - 1 - B.Offset - One.High) /
                                      (Two.High - One.High));
    if (Two.Low < One.Low)
      Guess = std::min(Guess, 1 + (B.Offset + One.Low) / (One.Low - Two.Low));
  });
  return Guess;
}

uint64_t WindowFinder::Search::countIndices() {
  uint64_t Good = 1, Bad = guessCount();
  if (fits(Bad))
    return Bad;
  while (Bad - Good > 1) {
    uint64_t Middle = Good + (Bad - Good) / 2;
    (fits(Middle) ? Good : Bad) = Middle;
  }
  return Good;
}

/// A guard may keep every negative index from the accesses, or just -1.
Window WindowFinder::Search::withSentinels(uint64_t Count) {
  Window Found{First, Count};
  for (int64_t From : {int64_t(-1), -int64_t(MostIndices)}) {
    Count += First - From;
    First = From;
    if (!fits(Count))
      break;
    Found = {First, Count};
  }
  return Found;
}

bool WindowFinder::reset(const ManifestView &New) {
  Manifest = New;
  IsKnown = false;
  if (!New.NumWindows)
    return true;
  if (!WindowOfStep.resize(New.Header.NumSteps) ||
      !LastReachable.resize(New.Header.NumPointers))
    return false;
  for (uint32_t I = 0; I < New.Header.NumSteps; ++I) {
    const Step &S = New.Steps[I];
    WindowOfStep[I] = S.Operation == Op::Loaded ? S.Immediate + 1
                      : S.hasOperands()
                          ? std::max(WindowOfStep[S.A], WindowOfStep[S.B])
                          : 0;
  }
  return true;
}

const Window *WindowFinder::find(Range *Results, const Bounds *Reachable,
                                 uint32_t SharedBytes) {
  if (IsKnown && std::equal(LastReachable.begin(), LastReachable.end(),
                            Reachable, [](Bounds A, Bounds B) {
                              return A.Offset == B.Offset && A.Size == B.Size;
                            }))
    return Last;
  IsKnown = true;
  std::copy_n(Reachable, LastReachable.size(), LastReachable.begin());
  for (uint32_t I = 0; I < Manifest.NumWindows; ++I) {
    Last[I] = Search(*this, I + 1, Results, SharedBytes).run();
    if (!Last[I].Count) {
      std::fill_n(Last, MaxWindows, Window{});
      break;
    }
  }
  return Last;
}
