//===- RaceJudge.cpp - What one trial shows of shared memory --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A launch suits the kernel if it stays within the shared arrays, and no store
// gives two warps one element.
//
// Two plain writes are not held against each other, since they often store the
// same value. Lanes of one warp are trusted to run in step if their accesses
// are volatile, or if any warp operation or fence may come between them.
//
// Real data may obey rules that made-up data does not, such as being a
// permutation. So an access that depends on a thread's own data has no bearing
// on whether a launch suits, and is held only against one that does not.
//
//===----------------------------------------------------------------------===//

#include "Barriers/Trial/RaceJudge.h"
#include "Analysis/SharedVariables.h"
#include "NVPTX/InlinePTX.h"
#include "NVPTX/Target.h"
#include "llvm/IR/Constants.h"
#include <numeric>

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::barriers;

/// Each static array has a window of addresses, and starts in the middle of it.
/// All dynamic arrays start at one address, and have the windows from there on.
static constexpr unsigned WindowShift = 20;
static constexpr uint64_t DynamicStart = 1 << 30, DynamicEnd = 1U << 31;
static constexpr uint64_t HalfWindow = 1 << (WindowShift - 1);

/// Of a larger access, such as the copy of a struct, only the start is looked
/// at.
static constexpr uint64_t MaxAccessBytes = 32;

static unsigned warpOf(const TrialEvent &Event) {
  return Event.Thread / WarpSize;
}

/// A reverse post-order in which all of a loop comes before its exits.
static SmallVector<BasicBlock *>
inOrderOfExecution(const CallContext &Context) {
  SmallVector<BasicBlock *> Order;
  SmallPtrSet<BasicBlock *, 32> Seen;
  SmallVector<std::pair<BasicBlock *, bool>> Stack{{&Context.F.front(), false}};
  while (!Stack.empty()) {
    auto [Block, IsDone] = Stack.pop_back_val();
    if (IsDone)
      Order.push_back(Block);
    if (IsDone || !Seen.insert(Block).second)
      continue;
    Stack.emplace_back(Block, true);
    SmallVector<BasicBlock *> Next(successors(Block));
    const LoopInfo &Loops = Context.Flow.Loops;
    if (Loops.isLoopHeader(Block))
      Loops.getLoopFor(Block)->getExitBlocks(Next);
    for (BasicBlock *Later : Next)
      Stack.emplace_back(Later, false);
  }
  std::reverse(Order.begin(), Order.end());
  return Order;
}

RaceJudge::RaceJudge(const CallContext &Context, AddressSlice &Slice)
    : Context(Context), Slice(Slice),
      Dependences(findDependences(Slice, Context.Flow)),
      Positions(Slice.Accesses.size()), Unit(MaxAccessBytes) {
  placeArrays(Slice);
  for (auto [Input, Role] : enumerate(ArrayRef(Slice.Roles).take_front(64)))
    Flags |= uint64_t(Role == AddressSlice::Flag) << Input;
  SmallPtrSet<const Loop *, 4> BarrierLoops;
  auto OutermostLoop = [&](const Instruction *I) {
    const Loop *L = Context.Flow.Loops.getLoopFor(I->getParent());
    return L ? L->getOutermostLoop() : nullptr;
  };
  for (const Instruction *Barrier : Slice.Barriers)
    if (const Loop *L = OutermostLoop(Barrier))
      BarrierLoops.insert(L);
  for (const auto &[I, Use] : Slice.Accesses) {
    Spreads.push_back(Context.Values.of(Use.Address) & varies::InBlock);
    InBarrierLoop.push_back(BarrierLoops.contains(OutermostLoop(I)));
  }

  unsigned Position = 0;
  for (BasicBlock *Block : inOrderOfExecution(Context))
    for (Instruction &I : *Block) {
      bool JoinsLanes = isa<FenceInst>(I) || nvvmName(I).starts_with("membar.");
      for (const SyncOp &Op : describeCollectiveOps(I))
        (Op.Kind == SyncOp::BlockBarrier ? HasBlockBarrier : JoinsLanes) = true;
      if (JoinsLanes) {
        WarpOps.push_back(Position++);
        if (const Loop *L = OutermostLoop(&I))
          WarpLoops.insert(L);
      }
      if (auto *Found = Slice.Accesses.find(&I);
          Found != Slice.Accesses.end()) {
        Positions[Found - Slice.Accesses.begin()] = Position++;
        Unit = std::gcd(Unit, Found->second.Bytes);
      }
    }
}

void RaceJudge::placeArrays(AddressSlice &Placed) {
  ArraySizes.push_back(0);
  for (const GlobalVariable *Array : sharedVariablesOf(Context.F)) {
    uint64_t Size =
        Context.F.getDataLayout().getTypeAllocSize(Array->getValueType());
    uint64_t Window = ArraySizes.size() << WindowShift;
    if (!Size) {
      Placed.Addresses[Array] = DynamicStart;
    } else if (Window + 4 * HalfWindow < DynamicStart) {
      Placed.Addresses[Array] = Window + HalfWindow;
      ArraySizes.push_back(Size);
    }
  }
}

bool RaceJudge::hasDynamicMemory() const {
  return is_contained(make_second_range(Slice.Addresses),
                      int64_t(DynamicStart));
}

BitVector RaceJudge::findUnrepeated(ArrayRef<TrialEvent> Events) const {
  BitVector Result = InBarrierLoop;
  SmallVector<const TrialEvent *> Latest(Result.size());
  for (const TrialEvent &Event : Events)
    if (const TrialEvent *Before = std::exchange(Latest[Event.Access], &Event);
        Before && Before->Iteration != Event.Iteration)
      Result.reset(Event.Access);
  return Result;
}

bool RaceJudge::isOutOfBounds(const TrialEvent &Event) const {
  if (Event.Address >= DynamicStart)
    return false;
  uint64_t Window = Event.Address >> WindowShift;
  uint64_t Offset = Event.Address - (Window << WindowShift) - HalfWindow;
  return Window >= ArraySizes.size() || Offset >= ArraySizes[Window];
}

bool RaceJudge::mayRunInStep(const TrialEvent &Write,
                             const TrialEvent &Read) const {
  // Code without a block barrier may be written for a single warp.
  bool AreVolatile =
      accessOf(Write)->isVolatile() && accessOf(Read)->isVolatile();
  if (warpOf(Write) != warpOf(Read))
    return AreVolatile && !HasBlockBarrier;
  // Lanes have no occasion to part in `s[i] += s[i ^ 1]`.
  if (accessOf(Read)->getParent() == accessOf(Write)->getParent() &&
      timeOf(Read) < timeOf(Write) && !loopOf(Read))
    return true;
  auto IsInWarpLoop = [&](const TrialEvent &Event) {
    const Loop *L = loopOf(Event);
    return L && WarpLoops.contains(L->getOutermostLoop());
  };
  return accessOf(Write)->isVolatile() || accessOf(Read)->isVolatile() ||
         lower_bound(WarpOps, Positions[Write.Access]) !=
             lower_bound(WarpOps, Positions[Read.Access]) ||
         IsInWarpLoop(Write) || IsInWarpLoop(Read);
}

/// Whether the last event writes what its thread just read.
bool RaceJudge::isUpdate(ArrayRef<TrialEvent> UpToWrite) const {
  constexpr size_t MaxDistance = 16;
  const TrialEvent &Write = UpToWrite.back();
  return any_of(UpToWrite.take_back(MaxDistance), [&](const TrialEvent &Event) {
    return Event.Thread == Write.Thread && Event.Address == Write.Address &&
           useOf(Event).Reads;
  });
}

/// Whether \p Write is the body of an `if` on the value of \p Read alone.
bool RaceJudge::guards(const Instruction &Read,
                       const Instruction &Write) const {
  const BasicBlock *Test = Write.getParent()->getUniquePredecessor();
  if (!Test || Slice.BarrierControllers.contains(Test))
    return false;
  const Value *Condition = branchCondition(*Test);
  while (isa_and_present<BinaryOperator, CastInst, CmpInst>(Condition))
    Condition = cast<User>(Condition)->getOperand(0);
  return Condition == &Read;
}

/// Whether the two may meet only by the way in which inputs were made up, or
/// meet to no harm.
bool RaceJudge::isInDoubt(const TrialEvent &Write,
                          const TrialEvent &Read) const {
  const Dependence &A = Dependences[Write.Access],
                   &B = Dependences[Read.Access];
  auto EachHasItsOwn = [](uint64_t X, uint64_t Y) {
    return (X & ~Y) && (Y & ~X);
  };
  // Real offsets may always differ, and real flags exclude each other.
  if ((A.IsSpeculative && B.IsSpeculative) || A.FollowsPoll || B.FollowsPoll ||
      EachHasItsOwn(A.AddressInputs, B.AddressInputs) ||
      EachHasItsOwn(A.Inputs & Flags, B.Inputs & Flags))
    return true;
  // A stale value does no harm in `if (v > best) atomicMax(&best, v)`, nor in
  // `if (!found) found = 1`.
  const Instruction *I = accessOf(Write);
  bool SetsFlag = isa<StoreInst>(I) && isa<Constant>(I->getOperand(0));
  return timeOf(Read) < timeOf(Write) && (SetsFlag || useOf(Write).Reads) &&
         (A.IsSpeculative || guards(*accessOf(Read), *I));
}

/// \p Writes has the first write of each thread to the place that is read.
void RaceJudge::findRaces(const TrialEvent &Read,
                          ArrayRef<const TrialEvent *> Writes,
                          Races &Found) const {
  // A thread, or a warp, that has written a value for itself need not wait.
  auto From = [&](unsigned Thread) {
    return partition_point(Writes, [&](const TrialEvent *Write) {
      return Write->Thread < Thread;
    });
  };
  bool Accumulates = useOf(*Writes.front()).Reads;
  auto *Own = From(Read.Thread);
  if (!Accumulates && Own != Writes.end() && (*Own)->Thread == Read.Thread &&
      (*Own < &Read ||
       // Lanes that all do the same may be a single thread in a real launch.
       ((*Own)->Access == Writes.front()->Access &&
        !(Context.Values.of(useOf(**Own).Address) & varies::ByLane) &&
        warpOf(*Writes.front()) == warpOf(*Writes.back()))))
    return;
  if (auto *Near = From(warpOf(Read) * WarpSize);
      !Accumulates && Near != Writes.end() && warpOf(**Near) == warpOf(Read) &&
      timeOf(**Near) < timeOf(Read))
    Writes = ArrayRef(Near, 1);

  for (const TrialEvent *Write : {Writes.front(), Writes.back()}) {
    bool BothAtomic =
        accessOf(Read)->isAtomic() && accessOf(*Write)->isAtomic();
    if (Write->Thread == Read.Thread || BothAtomic || isInDoubt(*Write, Read) ||
        (useOf(Read).Writes && useOf(*Write).Reads) ||
        mayRunInStep(*Write, Read))
      continue;
    auto [Earlier, Later] = timeOf(*Write) < timeOf(Read)
                                ? std::pair(Write, &Read)
                                : std::pair(&Read, Write);
    auto &Pair =
        Found.try_emplace({Later->Access, Earlier->Access}, *Earlier, *Later)
            .first->second;
    // Threads of different warps are the better evidence.
    if (warpOf(Pair.first) == warpOf(Pair.second) &&
        warpOf(*Earlier) != warpOf(*Later))
      Pair = {*Earlier, *Later};
  }
}

/// A key is an interval and a unit of memory.
iota_range<uint64_t> RaceJudge::keysOf(const TrialEvent &Event) const {
  if (Event.Address >= DynamicEnd)
    return seq(uint64_t(0));
  uint64_t Start = Event.Interval * DynamicEnd + Event.Address / Unit;
  uint64_t Bytes = std::min(useOf(Event).Bytes, MaxAccessBytes);
  return seq(Start, Start + Bytes / Unit);
}

static uint64_t accessAndInterval(const TrialEvent &Event) {
  return uint64_t(Event.Access) << 32 | Event.Interval;
}

/// Each scattered access and interval in which it conflicts with other accesses
/// nearly wherever it lands, among the places that those ever use.
DenseSet<uint64_t>
RaceJudge::findSureScatters(ArrayRef<TrialEvent> Events) const {
  auto IsScattered = [&](const TrialEvent &Event) {
    return Dependences[Event.Access].IsScattered;
  };
  if (none_of(Events, IsScattered))
    return {};
  DenseSet<uint64_t> Used, Read, Written;
  for (const TrialEvent &Event : Events)
    if (!Dependences[Event.Access].IsSpeculative)
      for (uint64_t Key : keysOf(Event)) {
        Used.insert(Key % DynamicEnd);
        (useOf(Event).Writes ? Written : Read).insert(Key);
      }

  struct Tally {
    unsigned Samples = 0, PlacesWithConflict = 0, PlacesWithout = 0;
  };
  DenseMap<uint64_t, Tally> Tallies;
  DenseSet<std::pair<unsigned, uint64_t>> Counted;
  for (const TrialEvent &Event : make_filter_range(Events, IsScattered)) {
    Tally &Count = Tallies[accessAndInterval(Event)];
    ++Count.Samples;
    for (uint64_t Key : keysOf(Event)) {
      if (!Counted.insert({Event.Access, Key}).second)
        continue;
      if ((useOf(Event).Reads && Written.contains(Key)) ||
          (useOf(Event).Writes && Read.contains(Key)))
        ++Count.PlacesWithConflict;
      else
        Count.PlacesWithout += Used.contains(Key % DynamicEnd);
    }
  }
  DenseSet<uint64_t> Sure;
  for (const auto &[Name, Count] : Tallies)
    if (Count.Samples >= WarpSize &&
        Count.PlacesWithConflict > 8 * Count.PlacesWithout)
      Sure.insert(Name);
  return Sure;
}

std::optional<Outcome> RaceJudge::judge(ArrayRef<TrialEvent> Events) const {
  BitVector None(Slice.Accesses.size());
  Outcome Result{{}, None, None, findUnrepeated(Events)};
  for (const TrialEvent &Event : Events)
    if (!isOutOfBounds(Event))
      Result.Ran.set(Event.Access);
    else if (!Dependences[Event.Access].IsSpeculative)
      return std::nullopt;

  DenseSet<uint64_t> SureScatters = findSureScatters(Events);
  auto Counts = [&](const TrialEvent &Event) {
    const Dependence &On = Dependences[Event.Access];
    return !On.IsSpeculative ||
           (!isOutOfBounds(Event) &&
            (!On.IsScattered ||
             SureScatters.contains(accessAndInterval(Event))));
  };
  DenseMap<uint64_t, SmallVector<const TrialEvent *, 1>> Written;
  DenseSet<uint64_t> EverWritten;
  for (const TrialEvent &Event : Events) {
    const AddressSlice::AddressUse &Use = useOf(Event);
    if (!Use.Writes)
      continue;
    bool Updates = isUpdate(ArrayRef(Events.begin(), &Event + 1));
    for (uint64_t Key : keysOf(Event)) {
      if (!Updates)
        EverWritten.insert(Key % DynamicEnd);
      if (!Counts(Event))
        continue;
      auto &Writes = Written[Key];
      if (Writes.empty() || Writes.back()->Thread != Event.Thread)
        Writes.push_back(&Event);
      // All threads may set one flag.
      const TrialEvent &First = *Writes.front();
      if (First.Thread == Event.Thread || Use.Reads || !Spreads[Event.Access] ||
          Dependences[Event.Access].IsSpeculative ||
          Dependences[First.Access].IsSpeculative)
        continue;
      if (First.Access != Event.Access) {
        Result.Overlaps |=
            !Updates && !isUpdate(ArrayRef(Events.begin(), &First + 1));
      } else if (warpOf(First) != warpOf(Event)) {
        if (!Updates || !loopOf(Event))
          return std::nullopt;
        Result.Trades = true;
      }
    }
  }

  for (const TrialEvent &Event : Events) {
    if (!useOf(Event).Reads || !Counts(Event))
      continue;
    for (uint64_t Key : keysOf(Event)) {
      if (auto Found = Written.find(Key); Found != Written.end())
        findRaces(Event, Found->second, Result.Found);
      if (!Dependences[Event.Access].IsSpeculative &&
          !EverWritten.contains(Key % DynamicEnd))
        Result.Starved.set(Event.Access);
    }
  }
  if (Result.Trades && Result.Found.empty())
    return std::nullopt;
  return Result;
}
