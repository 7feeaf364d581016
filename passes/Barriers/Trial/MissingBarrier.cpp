//===- MissingBarrier.cpp - Threads that race in shared memory ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
//   line[threadIdx.x] = in[threadIdx.x];
//   out[threadIdx.x] = line[255 - threadIdx.x];    // no barrier before this
//
// One block of the kernel is run, with made-up sizes. A launch suits the kernel
// if it stays within the shared arrays, and no store gives two warps one
// element. The evidence is a pair of accesses that race in each of the first
// few launches that suit.
//
// Two plain writes are not held against each other, since they often store the
// same value. Lanes of one warp are trusted to run in step if their accesses
// are volatile, or if any warp operation may come between them.
//
//===----------------------------------------------------------------------===//

#include "Barriers/Trial/TrialProgram.h"
#include "NVPTX/Target.h"
#include "llvm/ADT/BitVector.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include <map>
#include <numeric>

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::barriers;

/// For all the trials of a kernel, and for one.
static constexpr int64_t KernelSteps = 12'000'000, TrialSteps = 1'500'000;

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

namespace {
class RaceFinder {
public:
  RaceFinder(const CallContext &Context, AddressSlice Sliced);

  SmallVector<SharedRace, 0> find();

private:
  /// The first two events that show each pair of accesses to race, by the
  /// numbers of the later and the earlier access.
  using Races = std::map<std::pair<unsigned, unsigned>,
                         std::pair<TrialEvent, TrialEvent>>;

  struct Outcome {
    Races Found;
    /// The accesses that ran, and those that read what no thread wrote, as they
    /// do in a block that is too small.
    BitVector Ran, Starved;
    /// Two stores give one element to different threads. They may store the
    /// same value, or the block may have the wrong shape.
    bool Overlaps = false;
    /// Warps update each other's elements in a loop, as those of a sort do if
    /// it lacks its barrier, and those of a block that is too large.
    bool Trades = false;
  };

  AddressSlice &placeArrays();
  const Instruction *accessOf(const TrialEvent &Event) const {
    return Slice.Accesses.begin()[Event.Access].first;
  }
  const AddressSlice::AddressUse &useOf(const TrialEvent &Event) const {
    return Slice.Accesses.begin()[Event.Access].second;
  }
  const Loop *loopOf(const TrialEvent &Event) const {
    return Context.Flow.Loops.getLoopFor(accessOf(Event)->getParent());
  }
  auto timeOf(const TrialEvent &Event) const {
    return std::pair(Event.Iteration, Positions[Event.Access]);
  }
  bool isOutOfBounds(const TrialEvent &Event) const;
  bool mayRunInStep(const TrialEvent &Write, const TrialEvent &Read) const;
  bool isTrusted(const Instruction &A, const Instruction &B) const;
  bool isUpdate(ArrayRef<TrialEvent> UpToWrite) const;
  void findRaces(const TrialEvent &Read, ArrayRef<const TrialEvent *> Writes,
                 Races &Found) const;
  std::optional<Outcome> judge(ArrayRef<TrialEvent> Events) const;
  std::optional<Outcome> attempt(const Dim3 &Block, uint64_t Size);
  std::optional<Outcome> attempt(const Dim3 &Block);

  const CallContext &Context;
  AddressSlice Slice;
  /// Of the static arrays, by window.
  SmallVector<uint64_t> ArraySizes;
  TrialProgram Program;
  /// Of each access, in an order in which the code can run.
  SmallVector<unsigned> Positions;
  /// The positions of the warp operations, and the outermost loops with one.
  SmallVector<unsigned> WarpOps;
  SmallPtrSet<const Loop *, 4> WarpLoops;
  bool HasBlockBarrier = false;
  /// Divides the size of every access.
  uint64_t Unit = MaxAccessBytes;
  int64_t Budget = KernelSteps;
};
} // namespace

RaceFinder::RaceFinder(const CallContext &Context, AddressSlice Sliced)
    : Context(Context), Slice(std::move(Sliced)),
      Program(placeArrays(), Context.Flow), Positions(Slice.Accesses.size()) {
  unsigned Position = 0;
  for (BasicBlock *Block : inOrderOfExecution(Context))
    for (Instruction &I : *Block) {
      for (const SyncOp &Op : describeCollectiveOps(I)) {
        HasBlockBarrier |= Op.Kind == SyncOp::BlockBarrier;
        if (Op.Kind == SyncOp::BlockBarrier)
          continue;
        WarpOps.push_back(Position++);
        if (const Loop *L = Context.Flow.Loops.getLoopFor(Block))
          WarpLoops.insert(L->getOutermostLoop());
      }
      if (auto *Found = Slice.Accesses.find(&I);
          Found != Slice.Accesses.end()) {
        Positions[Found - Slice.Accesses.begin()] = Position++;
        Unit = std::gcd(Unit, Found->second.Bytes);
      }
    }
}

AddressSlice &RaceFinder::placeArrays() {
  ArraySizes.push_back(0);
  SmallSetVector<const Constant *, 8> Used;
  for (const Instruction &I : instructions(Context.F))
    for (const Value *Operand : I.operands())
      if (isa<ConstantExpr, GlobalVariable>(Operand))
        Used.insert(cast<Constant>(Operand));
  for (size_t Next = 0; Next < Used.size(); ++Next) {
    auto *Array = dyn_cast<GlobalVariable>(Used[Next]);
    if (isa<ConstantExpr>(Used[Next]))
      for (const Value *Operand : Used[Next]->operands())
        Used.insert(cast<Constant>(Operand));
    if (!Array || Array->getAddressSpace() != NVPTXAS::ADDRESS_SPACE_SHARED)
      continue;
    uint64_t Size =
        Context.F.getDataLayout().getTypeAllocSize(Array->getValueType());
    uint64_t Window = ArraySizes.size() << WindowShift;
    if (!Size) {
      Slice.Addresses[Array] = DynamicStart;
    } else if (Window + 4 * HalfWindow < DynamicStart) {
      Slice.Addresses[Array] = Window + HalfWindow;
      ArraySizes.push_back(Size);
    }
  }
  return Slice;
}

bool RaceFinder::isOutOfBounds(const TrialEvent &Event) const {
  if (Event.Address >= DynamicStart)
    return false;
  uint64_t Window = Event.Address >> WindowShift;
  uint64_t Offset = Event.Address - (Window << WindowShift) - HalfWindow;
  return Window >= ArraySizes.size() || Offset >= ArraySizes[Window];
}

bool RaceFinder::mayRunInStep(const TrialEvent &Write,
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

/// Whether the two belong to one call of a library.
bool RaceFinder::isTrusted(const Instruction &A, const Instruction &B) const {
  CallChain First = Context.Flat.chainOf(A), Second = Context.Flat.chainOf(B);
  if (First.empty() || Second.empty())
    return true;
  auto FromUsers = [](const CallChain &Chain) {
    return ArrayRef(&usersLevel(Chain), Chain.end());
  };
  return any_of(First, std::mem_fn(&CallLevel::isLibrary)) &&
         FromUsers(First) == FromUsers(Second);
}

/// Whether the last event writes what its thread just read.
bool RaceFinder::isUpdate(ArrayRef<TrialEvent> UpToWrite) const {
  constexpr size_t MaxDistance = 16;
  const TrialEvent &Write = UpToWrite.back();
  return any_of(UpToWrite.take_back(MaxDistance), [&](const TrialEvent &Event) {
    return Event.Thread == Write.Thread && Event.Address == Write.Address &&
           useOf(Event).Reads;
  });
}

/// \p Writes has the first write of each thread to the place that is read.
void RaceFinder::findRaces(const TrialEvent &Read,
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
    if (Write->Thread == Read.Thread || BothAtomic ||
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

/// Nothing if the launch does not suit the kernel.
std::optional<RaceFinder::Outcome>
RaceFinder::judge(ArrayRef<TrialEvent> Events) const {
  // A key is an interval and a unit of memory.
  DenseMap<uint64_t, SmallVector<const TrialEvent *, 1>> Written;
  DenseSet<uint64_t> EverWritten;
  auto KeysOf = [&](const TrialEvent &Event) {
    uint64_t Start = Event.Interval * DynamicEnd + Event.Address / Unit;
    uint64_t Bytes = std::min(useOf(Event).Bytes, MaxAccessBytes);
    return seq(Start, Start + (Event.Address < DynamicEnd ? Bytes / Unit : 0));
  };

  BitVector None(Slice.Accesses.size());
  Outcome Result{{}, None, None};
  for (const TrialEvent &Event : Events) {
    if (isOutOfBounds(Event))
      return std::nullopt;
    Result.Ran.set(Event.Access);
    const AddressSlice::AddressUse &Use = useOf(Event);
    if (!Use.Writes)
      continue;
    bool Updates = isUpdate(ArrayRef(Events.begin(), &Event + 1));
    for (uint64_t Key : KeysOf(Event)) {
      auto &Writes = Written[Key];
      if (!Updates)
        EverWritten.insert(Key % DynamicEnd);
      if (Writes.empty() || Writes.back()->Thread != Event.Thread)
        Writes.push_back(&Event);
      // All threads may set one flag.
      const TrialEvent &First = *Writes.front();
      if (First.Thread == Event.Thread || Use.Reads ||
          !(Context.Values.of(Use.Address) & varies::InBlock))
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
    if (!useOf(Event).Reads)
      continue;
    for (uint64_t Key : KeysOf(Event)) {
      if (auto Found = Written.find(Key); Found != Written.end())
        findRaces(Event, Found->second, Result.Found);
      if (!EverWritten.contains(Key % DynamicEnd))
        Result.Starved.set(Event.Access);
    }
  }
  if (Result.Trades && Result.Found.empty())
    return std::nullopt;
  return Result;
}

/// Nothing if the launch does not suit the kernel, or takes too long.
std::optional<RaceFinder::Outcome> RaceFinder::attempt(const Dim3 &Block,
                                                       uint64_t Size) {
  TrialLaunch Launch{Block, {2, 2, 2}, {}};
  Launch.Sizes.assign(Slice.Roles.size(), Size);
  unsigned Threads = volume(Block);

  // Two threads show how far loops can run, and most launches that do not suit.
  for (IterationLimits Limits :
       {IterationLimits{16, 64}, {2, 64}, {2, 16}, {1, 8}, {1, 2}}) {
    int64_t Share = std::min(2 * TrialSteps / Threads, Budget), Left = Share;
    auto Events = Program.runThreads(Launch, {0, Threads - 1}, Limits, Left);
    Budget -= Share - Left;
    if (!Events)
      continue;
    if (!judge(*Events))
      break;
    Events =
        Program.runThreads(Launch, to_vector(seq(Threads)), Limits, Budget);
    std::optional<Outcome> Trial = Events ? judge(*Events) : std::nullopt;
    // A size that is used as an exponent, say, leaves most addresses unknown.
    if (Trial && Trial->Ran.count() * 4 >= Trial->Ran.size())
      return Trial;
    break;
  }
  return std::nullopt;
}

std::optional<RaceFinder::Outcome> RaceFinder::attempt(const Dim3 &Block) {
  // Large sizes keep apart the arrays that share dynamic memory.
  std::optional<Outcome> Trial = attempt(Block, MaxBlockThreads);
  if (none_of(Slice.Roles, AddressSlice::isSize))
    return Trial;
  // But loops over them are cut short, perhaps before they fill an array.
  if (!Trial || (Trial->Found.empty() && Trial->Starved.any()))
    if (std::optional<Outcome> Smaller = attempt(Block, volume(Block)))
      return Smaller;
  for (uint64_t Size : {32, 8, 2})
    if (!Trial)
      Trial = attempt(Block, Size);
  return Trial;
}

SmallVector<SharedRace, 0> RaceFinder::find() {
  constexpr unsigned Confirmations = 2;
  Races Agreed;
  Dim3 Shown{};
  bool IsSure = false;
  unsigned Suited = 0, TooSmall = 0, TooLarge = ~0U;
  for (const Dim3 &Block : proposeBlocks(Slice, Context)) {
    if (volume(Block) <= TooSmall || volume(Block) > TooLarge)
      continue;
    std::optional<Outcome> Trial = attempt(Block);
    if (!Trial || Trial->Trades)
      TooLarge = volume(Block);
    if (!Trial)
      continue;
    if (Agreed.empty() && Trial->Found.empty() && Trial->Starved.any()) {
      TooSmall = volume(Block);
      continue;
    }
    TooSmall = 0;

    // A launch that does not get to a pair has no say, if an earlier one left
    // no doubt.
    Races Kept;
    for (const auto &[Key, Pair] : Agreed.empty() ? Trial->Found : Agreed) {
      auto IsMoot = [&](const TrialEvent &Event) {
        return IsSure &&
               (!Trial->Ran[Event.Access] || Trial->Starved[Event.Access]);
      };
      if (isTrusted(*accessOf(Pair.first), *accessOf(Pair.second)))
        continue;
      if (Trial->Found.count(Key) || IsMoot(Pair.first) || IsMoot(Pair.second))
        Kept[Key] = Suited ? Pair : Trial->Found[Key];
    }
    if (!Suited) {
      Shown = Block;
      IsSure = !Trial->Overlaps && !Trial->Trades;
    }
    Agreed = std::move(Kept);
    // Rows that are too long run into each other however many there are.
    Suited += !Trial->Trades && !(Trial->Overlaps && Block[1] > 1);
    if (Agreed.empty() || Suited == Confirmations)
      break;
  }
  if (Budget < 0)
    return {};

  auto Pairs = to_vector(make_second_range(Agreed));
  stable_sort(Pairs, [&](const auto &A, const auto &B) {
    return timeOf(A.second) < timeOf(B.second);
  });
  SmallVector<SharedRace, 0> All;
  DenseSet<uint64_t> Intervals;
  auto SideOf = [&](const TrialEvent &Event) {
    return SharedRace::Side{accessOf(Event), useOf(Event).Writes,
                            threadIndex(Event.Thread, Shown)};
  };
  for (const auto &[Earlier, Later] : Pairs)
    if (Intervals.insert(Later.Interval).second)
      All.push_back({SideOf(Earlier), SideOf(Later),
                     Positions[Later.Access] < Positions[Earlier.Access],
                     Shown});
  return All;
}

SmallVector<SharedRace, 0>
barriers::findMissingBarriers(const CallContext &Context) {
  std::optional<AddressSlice> Slice;
  if (isKernel(Context.F))
    Slice = sliceSharedMemory(Context);
  if (!Slice)
    return {};
  return RaceFinder(Context, std::move(*Slice)).find();
}
