//===- BlockFit.cpp - The blocks that fill a kernel's tiles ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A kernel that steps from block to block by a constant is written for blocks
// of a certain size. The constant need not be that size:
//
//   out[blockIdx.x * 1024 + k * 256 + threadIdx.x]                 // 256
//   out[blockIdx.y * 12 + threadIdx.x / 12][blockIdx.x * 12 + ...] // 144
//
// So the size is measured. In too large a block, threads store to each other's
// addresses, and too small a one leaves part of its tile unwritten.
//
//===----------------------------------------------------------------------===//

#include "Barriers/Trial/TrialProgram.h"
#include "llvm/ADT/BitVector.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::barriers;

/// Fixed, so that the footprints of different blocks can be compared.
static constexpr IterationLimits ProbeLimits{1, 32};

/// Larger than any tile, so that no guard hides a store. It is a prime, so that
/// its powers stay distinct when they wrap.
static constexpr uint64_t ProbeSize = 40'009;

namespace {
struct Probe {
  /// Two bits for each store: whether it met one of another thread of its
  /// block, and one of another block.
  BitVector Collisions;
  /// How many addresses the first block stored to.
  size_t Footprint = 0;
};

class Fitter {
public:
  Fitter(const AddressSlice &Stores, const Geometry &Along,
         const ControlFlow &Flow, int64_t &Budget);

  /// Measures \p Axis up to \p Limit, with the others as they were left.
  ExtentRange fit(unsigned Axis, unsigned Limit);
  void setExtent(unsigned Axis, unsigned Extent) {
    Launch.Block[Axis] = Extent;
  }
  unsigned threadsAcross(unsigned Axis) const {
    return volume(Launch.Block) / Launch.Block[Axis];
  }

private:
  Probe probe();

  TrialProgram Program;
  size_t StoreCount;
  TrialLaunch Launch;
  int64_t &Budget;
  /// Those of the smallest block, such as a flag that every thread sets.
  BitVector IntendedCollisions;
};
} // namespace

Fitter::Fitter(const AddressSlice &Stores, const Geometry &Along,
               const ControlFlow &Flow, int64_t &Budget)
    : Program(Stores, Flow), StoreCount(Stores.Accesses.size()),
      Budget(Budget) {
  for (unsigned Axis : seq(Axes)) {
    Launch.Block[Axis] = Along[Axis].HasThreads ? 2 : 1;
    Launch.Grid[Axis] = Along[Axis].HasBlocks ? 2 : 1;
  }
  Launch.Sizes.assign(Stores.Roles.size(), ProbeSize);
  IntendedCollisions = probe().Collisions;
}

Probe Fitter::probe() {
  Probe Result{BitVector(2 * StoreCount)};
  std::optional<Trace> Events = Program.run(Launch, ProbeLimits, Budget);
  if (!Events)
    return Result;
  const TrialEvent *Previous = nullptr, *Counted = nullptr;
  for (const TrialEvent &E : *Events) {
    if (Previous && Previous->Address == E.Address &&
        Previous->Phase == E.Phase &&
        (Previous->Block != E.Block || Previous->Thread != E.Thread))
      Result.Collisions.set(2 * E.Access + (Previous->Block != E.Block));
    if (E.Block == 0 && (!Counted || Counted->Address != E.Address)) {
      Counted = &E;
      ++Result.Footprint;
    }
    Previous = &E;
  }
  return Result;
}

/// The least value in (\p Low, \p High] that passes \p Test, which \p High
/// does and \p Low does not.
static unsigned bisect(unsigned Low, unsigned High,
                       function_ref<bool(unsigned)> Test) {
  return *partition_point(seq(Low + 1, High + 1),
                          [&](unsigned N) { return N != High && !Test(N); });
}

ExtentRange Fitter::fit(unsigned Axis, unsigned Limit) {
  SmallDenseMap<unsigned, Probe> Probes;
  auto ProbeAt = [&](unsigned Extent) -> const Probe & {
    auto [Found, IsNew] = Probes.try_emplace(Extent);
    setExtent(Axis, Extent);
    if (IsNew)
      Found->second = probe();
    return Found->second;
  };
  auto Overflows = [&](unsigned Extent) {
    return ProbeAt(Extent).Collisions.test(IntendedCollisions);
  };

  // A probe costs as much as it is large, and most tiles are powers of two.
  unsigned Fits = 2, Tried = 3;
  while (Tried <= Limit && !Overflows(Tried)) {
    Fits = Tried;
    Tried = std::min(2 * Tried - 1, Limit + 1);
  }
  bool IsBounded = Overflows(Tried);
  unsigned Most = Limit;
  if (IsBounded)
    Most = Overflows(Tried - 1) ? bisect(Fits, Tried - 1, Overflows) - 1
                                : Tried - 1;

  size_t Full = ProbeAt(Most).Footprint;
  auto Fills = [&](unsigned Extent) {
    return ProbeAt(Extent).Footprint >= Full;
  };
  // With no end to what more threads would store, there is no tile.
  if (!IsBounded && ProbeAt(Tried).Footprint > Full)
    return {};
  unsigned Least = Fills(Most - 1) ? bisect(0, Most - 1, Fills) : Most;
  return Budget < 0 ? ExtentRange() : ExtentRange{Least, Most};
}

BlockFit barriers::fitBlock(const AddressSlice &Stores, const Geometry &Along,
                            const CallContext &Context, int64_t &Budget) {
  BlockFit Fit;
  auto MayBeTiled = [](const AxisGeometry &Found) {
    return Found.HasThreads && !Found.FollowsBlockDim;
  };
  if (none_of(Along, MayBeTiled) ||
      none_of(Along, std::mem_fn(&AxisGeometry::HasFixedStep)))
    return Fit;

  Fitter Measure(Stores, Along, Context.Flow, Budget);
  for (unsigned Axis : seq(Axes)) {
    unsigned Limit = Context.Shape.MaxThreads / Measure.threadsAcross(Axis);
    if (!MayBeTiled(Along[Axis]) || Limit < 2)
      continue;
    Fit[Axis] = Measure.fit(Axis, Limit);
    Measure.setExtent(Axis, std::max(Fit[Axis].Least, 2U));
  }
  return Fit;
}
