//===- CrossBlock.cpp - Block barriers used as grid barriers --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Barriers/Trial/TrialProgram.h"
#include "NVPTX/Target.h"
#include <map>
#include <numeric>

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::barriers;

// In steps of a TrialProgram: what a trial is meant to take, and the most that
// a trial, the fitting of the block, and all of a kernel's trials may.
static constexpr int64_t TrialSteps = 2'000'000, MaxTrialSteps = 16'000'000,
                         MaxFitSteps = 16'000'000, MaxKernelSteps = 96'000'000;

/// A kernel that suggests more shapes of block says too little of any.
static constexpr size_t MaxShapes = 64;

/// No size that a trial makes up is greater.
static constexpr uint64_t MaxSize = 1 << 28;

/// Block shapes that the kernel may have been written for, smallest first.
static SmallVector<Dim3> blockShapes(const Geometry &Along, const BlockFit &Fit,
                                     const BlockShape &Shape,
                                     ArrayRef<unsigned> WidthHints) {
  SmallVector<Dim3> Shapes;
  auto Add = [&](Dim3 Block) {
    if (Shape.WidthIsExact)
      Block[0] = Shape.MaxWidth;
    for (unsigned Axis : reverse(seq(1U, Axes)))
      while (volume(Block) > Shape.MaxThreads && Block[Axis] > Fit[Axis].Least)
        Block[Axis] = std::max(Block[Axis] / 2, Fit[Axis].Least);
    if (Block[0] <= Shape.MaxWidth && volume(Block) <= Shape.MaxThreads &&
        !is_contained(Shapes, Block))
      Shapes.push_back(Block);
  };
  auto Fitted = [&](unsigned Extent) {
    Dim3 Block{1, 1, 1};
    for (unsigned Axis : seq(Axes))
      if (Along[Axis].HasThreads)
        Block[Axis] = std::clamp(Extent, Fit[Axis].Least, Fit[Axis].Most);
    return Block;
  };

  static const SmallVector<unsigned, 3> UsualExtents[Axes] = {
      {32, 256}, {8, 16, 32}, {4, 8}};
  size_t Rank = count_if(Along, std::mem_fn(&AxisGeometry::HasThreads));
  ArrayRef<unsigned> Usual = UsualExtents[Rank - 1];
  for (unsigned Extent : Usual)
    Add(Fitted(Extent));
  const Dim3 Smallest = Fitted(Usual.front());
  // A block that is long along one axis holds any offset along it.
  for (unsigned Axis : seq(Axes))
    if (Dim3 Block = Fitted(4); Along[Axis].HasThreads && Rank > 1) {
      Block[Axis] = 1;
      Block[Axis] = std::clamp(Shape.MaxThreads / volume(Block),
                               Fit[Axis].Least, Fit[Axis].Most);
      Add(Block);
    }
  for (unsigned Width : WidthHints)
    if (Width >= Fit[0].Least && Width <= Fit[0].Most)
      Add({Width, Smallest[1], Smallest[2]});

  // A tile that is no part of a larger array may be padded, or have a halo.
  Dim3 Unpadded = Smallest;
  for (unsigned Axis : seq(Axes)) {
    unsigned Tile = Fit[Axis].Least, Round = bit_floor(Tile);
    if (!Along[Axis].IsBounded && Round >= 16 && Tile - Round <= Round / 8)
      Unpadded[Axis] = Round;
  }
  Add(Unpadded);

  SmallVector<unsigned, 2> Named[Axes];
  for (auto [Found, Range, Extents, Default] :
       zip(Along, Fit, Named, Smallest)) {
    // Tiles that overlap take more threads than they are apart.
    for (unsigned Extent : Found.NamedExtents)
      if (Found.HasThreads &&
          (Extent >= Range.Least || !Found.StoreSteps.contains(Extent)))
        Extents.push_back(Extent);
    if (!is_contained(Extents, Default) && (Extents.empty() || Range.Least > 1))
      Extents.push_back(Default);
  }
  if (Named[0].size() * Named[1].size() * Named[2].size() > MaxShapes)
    return {};
  for (unsigned X : Named[0])
    for (unsigned Y : Named[1])
      for (unsigned Z : Named[2])
        Add({X, Y, Z});

  stable_sort(Shapes, [](const Dim3 &A, const Dim3 &B) {
    return volume(A) < volume(B);
  });
  return Shapes;
}

namespace {
/// The races between one barrier and one read, in one trial.
struct Sighting {
  unsigned Write;
  /// One of the first threads of a block is among the readers.
  bool ByFirstThreads = false;
  /// All of them are among the last, along some axis.
  bool OnlyByLastThreads = true;
};

struct TrialResult {
  /// By the numbers of the barrier and of the read.
  std::map<std::pair<unsigned, unsigned>, Sighting> Races;
  /// For each access, a bit for each block that made it.
  SmallVector<unsigned> Blocks;
};

class RaceSearch {
public:
  RaceSearch(const KernelSlices &Slices, const CallContext &Context);
  SmallVector<CrossBlockRace, 1> run();

private:
  struct Suspect {
    unsigned Write, Read;
    bool IsConvincing = false;
  };

  TrialLaunch launchOf(const Dim3 &Block, unsigned BlocksPerAxis) const;
  void note(const TrialEvent &Write, const TrialEvent &Read, const Dim3 &Block,
            TrialResult &Result) const;
  bool findRaces(ArrayRef<TrialEvent> AtAddress, const Dim3 &Block,
                 TrialResult &Result) const;
  std::optional<TrialResult> runTrial(const TrialLaunch &Launch);
  bool test(const TrialLaunch &Launch, bool IsReduced = false);
  void shrinkLocalSizes(const TrialLaunch &Base);
  void reduceSizes(const TrialLaunch &Base);

  const AddressSlice &Slice;
  const BlockShape &Shape;
  TrialProgram Program;
  Geometry Along;
  BlockFit Fit;
  int64_t Budget = MaxKernelSteps;
  /// By barrier, the races of every trial so far that suited the kernel.
  std::optional<std::map<unsigned, Suspect>> Suspects;
};
} // namespace

RaceSearch::RaceSearch(const KernelSlices &Slices, const CallContext &Context)
    : Slice(Slices.Races), Shape(Context.Shape), Program(Slice, Context.Flow),
      Along(readGeometry(Slices, Shape)) {
  int64_t FitBudget = MaxFitSteps;
  Fit = fitBlock(Slices.Stores, Along, Context, FitBudget);
}

/// A square problem that takes at least \p BlocksPerAxis, and a grid that
/// covers it.
TrialLaunch RaceSearch::launchOf(const Dim3 &Block,
                                 unsigned BlocksPerAxis) const {
  uint64_t Widest = 0, Whole = 1;
  for (auto [Found, Extent] : zip(Along, Block)) {
    Widest = std::max<uint64_t>({Widest, Extent, Found.span(Extent)});
    Whole = std::min(std::lcm(Whole, Found.span(Extent)), MaxSize);
  }
  // Many kernels are right only for whole tiles.
  uint64_t Size = std::min(alignTo(Widest * BlocksPerAxis, Whole), MaxSize);

  TrialLaunch Launch{Block, {1, 1, 1}, {}};
  for (AddressSlice::Role Role : Slice.Roles)
    Launch.Sizes.push_back(Role == AddressSlice::RowLength ? Widest : Size);
  bool HasSizes = is_contained(Slice.Roles, AddressSlice::GridSize);
  for (auto [Found, Extent, Blocks] : zip(Along, Block, Launch.Grid))
    if (Found.HasBlocks)
      Blocks = std::max<uint64_t>(
          {BlocksPerAxis, Found.statedBlocks(Extent),
           HasSizes ? divideCeil(Size, Found.span(Extent)) : 0});
  return Launch;
}

void RaceSearch::note(const TrialEvent &Write, const TrialEvent &Read,
                      const Dim3 &Block, TrialResult &Result) const {
  Sighting &Seen =
      Result.Races
          .try_emplace({Write.Barrier, Read.Access}, Sighting{Write.Access})
          .first->second;
  Seen.Write = std::min(Seen.Write, Write.Access);
  bool IsFirst = true, IsLast = false;
  Dim3 Thread = threadIndex(Read.Thread, Block);
  for (auto [Index, Extent, Range] : zip(Thread, Block, Fit)) {
    if (Range.Least == 1)
      continue;
    IsFirst &= Index <= 2;
    IsLast |= Index + std::clamp(Extent / 8, 2U, 16U) >= Extent;
  }
  Seen.ByFirstThreads |= IsFirst;
  Seen.OnlyByLastThreads &= IsLast;
}

/// Returns false if two blocks store to the address in one phase.
bool RaceSearch::findRaces(ArrayRef<TrialEvent> AtAddress, const Dim3 &Block,
                           TrialResult &Result) const {
  auto KindOf = [&](const TrialEvent &E) {
    return Slice.Accesses.begin()[E.Access].second;
  };
  // The latest stores and atomic updates before the current phase. Updates
  // come from many blocks, and one from another than the reader's will do.
  const TrialEvent *Store = nullptr, *Update = nullptr, *OtherUpdate = nullptr;
  while (!AtAddress.empty()) {
    ArrayRef<TrialEvent> Current = AtAddress.take_while(
        [&](const TrialEvent &E) { return E.Phase == AtAddress[0].Phase; });
    AtAddress = AtAddress.drop_front(Current.size());

    for (const TrialEvent &E : Current)
      for (const TrialEvent *Write : {Store, Update, OtherUpdate})
        if (Write && KindOf(E).Reads && Write->Block != E.Block &&
            Write->Barrier != TrialEvent::NoBarrier &&
            (Write == Store || !KindOf(E).Writes))
          note(*Write, E, Block, Result);
    for (const TrialEvent &E : Current) {
      AddressSlice::AddressUse Kind = KindOf(E);
      if (Kind.Writes && Kind.Reads) {
        if (Update && Update->Block != E.Block)
          OtherUpdate = Update;
        Update = &E;
      } else if (Kind.Writes) {
        if (Store && Store->Phase == E.Phase && Store->Block != E.Block)
          return false;
        Store = &E;
      }
    }
  }
  return true;
}

/// Returns nothing if blocks overwrote each other or one did all the work, as
/// in a launch for which the kernel was not written.
std::optional<TrialResult> RaceSearch::runTrial(const TrialLaunch &Launch) {
  int64_t Allowed = std::min(Budget, MaxTrialSteps), Left = Allowed;
  std::optional<Trace> Events =
      Program.run(Launch, Program.limitsFor(Launch, TrialSteps), Left);
  Budget -= Allowed - Left;
  TrialResult Result;
  Result.Blocks.assign(Slice.Accesses.size(), Events ? 0 : ~0U);
  // The launch that was too long to follow may be the right one.
  if (!Events)
    return Result;
  if (all_equal(map_range(*Events, std::mem_fn(&TrialEvent::Block))))
    return std::nullopt;

  for (const TrialEvent &E : *Events)
    Result.Blocks[E.Access] |= 1U << E.Block;
  for (ArrayRef<TrialEvent> Rest = *Events; !Rest.empty();) {
    ArrayRef<TrialEvent> AtAddress = Rest.take_while(
        [&](const TrialEvent &E) { return E.Address == Rest[0].Address; });
    Rest = Rest.drop_front(AtAddress.size());
    if (!findRaces(AtAddress, Launch.Block, Result))
      return std::nullopt;
  }
  return Result;
}

/// The first launch that suits the kernel finds the races, and any other can
/// refute them. Returns whether \p Launch suits it.
bool RaceSearch::test(const TrialLaunch &Launch, bool IsReduced) {
  if (Suspects && Suspects->empty())
    return false;
  std::optional<TrialResult> Result = runTrial(Launch);
  if (!Result)
    return false;

  std::map<unsigned, Suspect> Remaining;
  // A problem may be too small to show a race at all.
  if (IsReduced)
    for (auto [Barrier, Earlier] : *Suspects)
      if (!Result->Blocks[Earlier.Read] ||
          popcount(Result->Blocks[Earlier.Write]) < 2)
        Remaining.emplace(Barrier, Earlier);
  for (auto [Numbers, Seen] : Result->Races) {
    auto [Barrier, Read] = Numbers;
    if (Suspects && !Suspects->count(Barrier))
      continue;
    Suspect Now{Seen.Write, Read};
    Suspect &Kept =
        Remaining.try_emplace(Barrier, Suspects ? Suspects->at(Barrier) : Now)
            .first->second;
    // A tile may have room for more threads than the block has. If only threads
    // from the middle onward stray, it may be that they do not exist.
    if (!Kept.IsConvincing && (Seen.ByFirstThreads || Seen.OnlyByLastThreads))
      Kept = {Now.Write, Now.Read, /*IsConvincing=*/true};
  }
  Suspects = std::move(Remaining);
  return true;
}

/// The kernel may be meant for a small grid, or for sizes that differ.
void RaceSearch::reduceSizes(const TrialLaunch &Base) {
  if (TrialLaunch Launch = launchOf(Base.Block, 2);
      Launch.Grid != Base.Grid || Launch.Sizes != Base.Sizes)
    test(Launch, /*IsReduced=*/true);
  // One may have to be less than another, as an offset is less than a length.
  for (auto [Number, Role] : enumerate(Slice.Roles))
    if (AddressSlice::isSize(Role)) {
      TrialLaunch Launch = Base;
      // Two sizes of the grid are often one, so they must still overlap.
      Launch.Sizes[Number] -=
          Base.Sizes[Number] / (Role == AddressSlice::GridSize ? 4 : 2);
      test(Launch, /*IsReduced=*/true);
    }
}

/// The arguments may be such that each block stays within its own part.
void RaceSearch::shrinkLocalSizes(const TrialLaunch &Base) {
  // Less than a block along any axis, yet enough for a loop to repeat.
  unsigned Small = 4;
  for (unsigned Extent : Base.Block)
    if (Extent > 1 && Extent < 2 * Small)
      Small = 2;
  TrialLaunch Launch = Base;
  for (auto [Role, Size] : zip(Slice.Roles, Launch.Sizes))
    if (Role == AddressSlice::LocalSize || Role == AddressSlice::RowLength)
      Size = Small;
  if (Launch.Sizes != Base.Sizes)
    test(Launch, /*IsReduced=*/true);
}

SmallVector<CrossBlockRace, 1> RaceSearch::run() {
  std::optional<TrialLaunch> Smallest;
  for (const Dim3 &Block :
       blockShapes(Along, Fit, Shape, Slice.WidthHints.getArrayRef()))
    // Rows of a constant length may have no room for four blocks.
    for (unsigned BlocksPerAxis : {4, 2})
      if (TrialLaunch Launch = launchOf(Block, BlocksPerAxis); test(Launch)) {
        shrinkLocalSizes(Launch);
        Smallest = Smallest.value_or(Launch);
        break;
      }
  if (!Smallest)
    return {};
  reduceSizes(*Smallest);

  SmallVector<CrossBlockRace, 1> Races;
  for (auto [Barrier, Found] : *Suspects)
    if (Found.IsConvincing)
      Races.push_back({Slice.Barriers[Barrier],
                       Slice.Accesses.begin()[Found.Write].first,
                       Slice.Accesses.begin()[Found.Read].first});
  return Races;
}

SmallVector<CrossBlockRace, 1>
barriers::findCrossBlockRaces(const CallContext &Context) {
  std::optional<KernelSlices> Slices =
      isKernel(Context.F) ? sliceKernel(Context) : std::nullopt;
  if (!Slices)
    return {};
  return RaceSearch(*Slices, Context).run();
}
