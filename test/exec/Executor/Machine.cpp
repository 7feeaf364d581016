//===- Machine.cpp - Scheduling the threads of a grid ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Every device thread is a fiber. One runs for a few accesses or loop
// iterations, then another is drawn from all blocks in flight, so the lanes of
// a warp are as independent as Volta and later allow.
//
//===----------------------------------------------------------------------===//

#include "Executor/Machine.h"
#include "Executor/Executor.h"
#include "Executor/Fiber.h"
#include "Executor/Printf.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/NVPTXAddrSpace.h"
#include <csignal>
#include <cstring>
#include <mutex>
#include <random>
#include <sys/mman.h>
#include <unistd.h>

using namespace llvm;
using namespace ptxguard::exec;

static constexpr unsigned WarpSize = 32;
static constexpr unsigned Processors = 4;
static constexpr unsigned LongestTurn = 48;

namespace {
struct Block;

struct Thread {
  Fiber Stack;
  Block *Parent;
  unsigned Index;
  enum { Runnable, AtBarrier, AtNamedBarrier, InWarpCall, Exited } State;

  // The barrier or warp call that the thread waits in.
  Operation Call;
  unsigned Line;
  uint64_t Operands[4];
  uint64_t Result;

  unsigned lane() const { return Index % WarpSize; }
};

/// Blocks are recycled, with their window and their threads' stacks.
struct Block {
  Block() {
    for (unsigned Bay = 0; Bay < SharedBays; ++Bay)
      mprotect(Window.begin() + Bay * BayStride + BayBytes,
               BayStride - BayBytes, PROT_NONE);
  }

  ArrayRef<std::unique_ptr<Thread>> threads() const {
    return ArrayRef(Threads).take_front(Of->Size.Block.count());
  }
  uint64_t window() const { return reinterpret_cast<uint64_t>(Window.begin()); }

  GuardedPages Window{SharedBays * BayStride};
  std::vector<std::unique_ptr<Thread>> Threads;
  const Launch *Of;
  unsigned Index;
  unsigned Live;
  unsigned Waiting;
  /// At each named barrier.
  std::array<unsigned, 16> Arrived;
  bool Disagreed;
};

class Machine {
public:
  Machine(ArrayRef<Launch> Launches, const Schedule &Order)
      : Launches(Launches), Order(Order), Random(Order.Seed),
        Started(Launches.size()) {}

  Outcome run();
  uint64_t perform(Operation Op, unsigned Line, ArrayRef<uint64_t> Operands);
  uint64_t resolve(uint64_t Address, unsigned Space, uint64_t Alignment);
  [[noreturn]] void stop(Outcome::Ending End, const std::string &Detail);
  bool isInKernel() const { return Self; }

private:
  static void runThread();
  void startNextBlock(Block &B);
  void retire(Thread &T);
  void step();
  uint64_t wait(Operation Op, unsigned Line, ArrayRef<uint64_t> Operands);
  void wake(Thread &T);
  void tryReleaseBarrier(Block &B);
  bool arrive(Block &B, unsigned Number, unsigned Count);
  void tryReleaseWarpCall(Thread &T);

  ArrayRef<Launch> Launches;
  Schedule Order;
  std::minstd_rand Random;
  /// How many blocks of each launch have started.
  std::vector<unsigned> Started;
  std::vector<Thread *> Ready;
  Thread *Self = nullptr;
  unsigned LiveThreads = 0;
  uint64_t Steps = 0;
  uint64_t Naps = 0;
  uint64_t EndOfTurn = 0;
  uint64_t LastExit = 0;
  Outcome Result;
};
} // namespace

static Machine *Active;
static uint64_t GridsLaunched;

void Machine::runThread() {
  const Launch &L = *Active->Self->Parent->Of;
  L.Function->Entry(L.Arguments.data());
  Active->perform(Operation::Exit, 0, {0, 0, 0, 0});
}

void Machine::startNextBlock(Block &B) {
  unsigned &Next = Started[B.Of - Launches.data()];
  if (Next == B.Of->Size.Grid.count())
    return;
  B.Index = Next++;
  B.Live = B.Of->Size.Block.count();
  B.Waiting = 0;
  B.Arrived = {};
  B.Disagreed = false;
  LiveThreads += B.Live;
  while (B.Threads.size() < B.Live)
    B.Threads.push_back(std::make_unique<Thread>());
  for (auto [Index, T] : enumerate(B.threads())) {
    T->Parent = &B;
    T->Index = Index;
    T->Stack.restart(runThread);
    wake(*T);
  }
}

void Machine::wake(Thread &T) {
  T.State = Thread::Runnable;
  Ready.push_back(&T);
}

void Machine::retire(Thread &T) {
  Block &B = *T.Parent;
  LastExit = Steps;
  --LiveThreads;
  if (--B.Live == 0)
    return startNextBlock(B);
  tryReleaseBarrier(B);
  for (auto &Peer :
       B.threads().drop_front(T.Index - T.lane()).take_front(WarpSize))
    if (Peer->State == Thread::InWarpCall)
      tryReleaseWarpCall(*Peer);
}

/// As on a GPU, threads that have exited do not hold a barrier up, and threads
/// at different barriers release each other.
void Machine::tryReleaseBarrier(Block &B) {
  if (B.Waiting < B.Live)
    return;
  std::set<unsigned> Lines;
  unsigned Votes = 0;
  for (auto &T : B.threads())
    if (T->State == Thread::AtBarrier) {
      Lines.insert(T->Line);
      Votes += T->Operands[1] != 0;
    }
  if ((Lines.size() > 1 || B.Live < B.threads().size()) &&
      !std::exchange(B.Disagreed, true))
    Result.Disagreements.insert(Lines);
  for (auto &T : B.threads())
    if (T->State == Thread::AtBarrier) {
      T->Result = T->Call == Operation::BarrierAnd  ? Votes == B.Live
                  : T->Call == Operation::BarrierOr ? Votes != 0
                                                    : Votes;
      wake(*T);
    }
  B.Waiting = 0;
}

/// Returns whether that was the last arrival. Unlike a GPU, this counts threads
/// rather than warps.
bool Machine::arrive(Block &B, unsigned Number, unsigned Count) {
  if (++B.Arrived.at(Number) < Count)
    return false;
  B.Arrived[Number] = 0;
  for (auto &T : B.threads())
    if (T->State == Thread::AtNamedBarrier && T->Operands[0] == Number)
      wake(*T);
  return true;
}

/// The lane that `shfl.sync` reads, as the PTX manual defines it.
static unsigned shuffleSource(const Thread &T) {
  int Lane = T.lane(), B = T.Operands[2] & 31,
      Segment = T.Operands[3] >> 8 & 31;
  int Limit = (Lane & Segment) | (T.Operands[3] & 31 & ~Segment);
  if (T.Call == Operation::ShuffleUp)
    return Lane - B >= Limit ? Lane - B : Lane;
  int Source = T.Call == Operation::ShuffleDown ? Lane + B
               : T.Call == Operation::ShuffleButterfly
                   ? Lane ^ B
                   : (Lane & Segment) | (B & ~Segment);
  return Source <= Limit ? Source : Lane;
}

static uint64_t warpResult(const Thread &T, ArrayRef<Thread *> Members) {
  auto LanesWith = [&](uint64_t Value) {
    uint64_t Lanes = 0;
    for (const Thread *Peer : Members)
      Lanes |= uint64_t(Peer->Operands[1] == Value) << Peer->lane();
    return Lanes;
  };
  switch (T.Call) {
  case Operation::WarpBarrier:
    return 0;
  case Operation::VoteAll:
    return LanesWith(0) == 0;
  case Operation::VoteAny:
    return LanesWith(1) != 0;
  case Operation::Ballot:
    return LanesWith(1);
  case Operation::Match:
    return LanesWith(T.Operands[1]);
  default:
    for (const Thread *Peer : Members)
      if (Peer->lane() == shuffleSource(T))
        return Peer->Operands[1];
    // A lane that takes no part gives an undefined value.
    return 0xBAD1A9E;
  }
}

void Machine::tryReleaseWarpCall(Thread &T) {
  SmallVector<Thread *, WarpSize> Members;
  for (auto &Peer : T.Parent->threads()
                        .drop_front(T.Index - T.lane())
                        .take_front(WarpSize)) {
    if (!(T.Operands[0] >> Peer->lane() & 1) || Peer->State == Thread::Exited)
      continue;
    if (Peer->State != Thread::InWarpCall || Peer->Call != T.Call ||
        Peer->Operands[0] != T.Operands[0])
      return;
    Members.push_back(Peer.get());
  }
  for (Thread *Member : Members) {
    Member->Result = warpResult(*Member, Members);
    wake(*Member);
  }
}

uint64_t Machine::wait(Operation Op, unsigned Line,
                       ArrayRef<uint64_t> Operands) {
  Self->Call = Op;
  Self->Line = Line;
  copy(Operands, Self->Operands);
  Self->State = Op == Operation::NamedBarrier ? Thread::AtNamedBarrier
                : Op < Operation::WarpBarrier ? Thread::AtBarrier
                                              : Thread::InWarpCall;
  Fiber::suspend();
  return Self->Result;
}

void Machine::step() {
  if (++Steps >= EndOfTurn)
    Fiber::suspend();
}

void Machine::stop(Outcome::Ending End, const std::string &Detail) {
  Result.End = End;
  Result.Detail = formatv("{0} in thread {1} of block {2}", Detail, Self->Index,
                          Self->Parent->Index);
  Fiber::suspend();
  llvm_unreachable("a stopped grid is never resumed");
}

uint64_t Machine::resolve(uint64_t Address, unsigned Space,
                          uint64_t Alignment) {
  step();
  const Block &B = *Self->Parent;
  if (Address % Alignment)
    stop(Outcome::Crashed,
         formatv("{0:x} is not aligned to {1}", Address, Alignment));
  if (Space == NVPTXAS::ADDRESS_SPACE_SHARED)
    return B.window() + Address;
  if (Space != NVPTXAS::ADDRESS_SPACE_GENERIC &&
      Space != NVPTXAS::ADDRESS_SPACE_PARAM &&
      (B.Window.contains(Address) ||
       Self->Stack.holds(Address) != (Space == NVPTXAS::ADDRESS_SPACE_LOCAL)))
    stop(Outcome::Crashed,
         formatv("{0:x} is not in address space {1}", Address, Space));
  return Address;
}

uint64_t Machine::perform(Operation Op, unsigned Line,
                          ArrayRef<uint64_t> Operands) {
  const Block &B = *Self->Parent;
  const Shape &Size = B.Of->Size;
  uint64_t A = Operands[0];
  auto Text = [&](unsigned I) { return reinterpret_cast<char *>(Operands[I]); };
  switch (Op) {
  case Operation::ThreadIndex:
    return Size.Block.coordinatesOf(Self->Index)[A];
  case Operation::BlockSize:
    return Size.Block[A];
  case Operation::BlockIndex:
    return Size.Grid.coordinatesOf(B.Index)[A];
  case Operation::GridSize:
    return Size.Grid[A];
  case Operation::Lane:
    return Self->lane();
  case Operation::LanesBelow:
    return (uint64_t(1) << Self->lane()) - 1;
  case Operation::Warp:
    return Self->Index / WarpSize;
  case Operation::WarpSize:
    return WarpSize;
  case Operation::Processor:
    // A block can move to another multiprocessor at any time.
    return Random() % Processors;
  case Operation::Processors:
    return Processors;
  case Operation::GridId:
    return GridsLaunched + (B.Of - Launches.data());
  case Operation::Clock:
    // Fast enough that a wait of many seconds ends within the patience.
    return Steps * 100'000;
  case Operation::ActiveMask:
    return uint64_t(1) << Self->lane();
  case Operation::DynamicSharedSize:
    return Size.DynamicShared;
  case Operation::DynamicSharedOffset:
    return sharedOffset(DynamicSharedBay, Size.DynamicShared, 16);
  case Operation::SharedToGeneric:
    return A + B.window();
  case Operation::GenericToShared:
    return A - B.window();
  case Operation::StackOffset:
    return Self->Stack.offsetOf(A);
  case Operation::IsShared:
    return B.Window.contains(A);
  case Operation::IsLocal:
    return Self->Stack.holds(A);
  case Operation::IsGlobal:
    return !B.Window.contains(A) && !Self->Stack.holds(A);
  case Operation::Sleep:
    // A grid that only naps may be waiting for a thread of the host runtime,
    // and must not run out of naps before that has had its turn.
    ++Naps;
    if (Order.WhileAsleep)
      Order.WhileAsleep();
    else if (Naps % LiveThreads == 0 && Naps / LiveThreads > 100 &&
             Order.HasHost)
      usleep(20);
    EndOfTurn = 0;
    [[fallthrough]];
  case Operation::Fence:
  case Operation::LoopIteration:
    step();
    return 0;
  case Operation::NamedBarrier:
  case Operation::NamedArrival:
    return arrive(*Self->Parent, A, Operands[1]) ||
                   Op == Operation::NamedArrival
               ? 0
               : wait(Op, Line, Operands);
  case Operation::Exit:
    Self->State = Thread::Exited;
    Fiber::suspend();
    llvm_unreachable("an exited thread is never resumed");
  case Operation::Trap:
    stop(Outcome::Trapped, "trap");
  case Operation::Print:
    Result.Output += formatLikeDevice(Text(0), Text(1));
    return 0;
  case Operation::AssertFail:
    stop(Outcome::AssertionFailed, Text(0));
  default:
    return wait(Op, Line, Operands);
  }
}

Outcome Machine::run() {
  static auto &Blocks = *new std::vector<std::unique_ptr<Block>>;
  unsigned InUse = 0;
  for (const Launch &L : Launches)
    for (unsigned I = 0;
         I < std::min(Order.ResidentBlocks, L.Size.Grid.count()); ++I) {
      if (InUse == Blocks.size())
        Blocks.push_back(std::make_unique<Block>());
      Block &B = *Blocks[InUse++];
      B.Of = &L;
      startNextBlock(B);
    }

  while (LiveThreads && Result.finished()) {
    if (Ready.empty() || Steps - LastExit > Order.Patience) {
      Result.End = Outcome::Hung;
      Result.Detail = formatv("{0} threads wait and {1} spin",
                              LiveThreads - Ready.size(), Ready.size());
      break;
    }
    std::swap(Ready[Random() % Ready.size()], Ready.back());
    Thread &T = *Ready.back();
    Ready.pop_back();
    EndOfTurn = Steps + 1 + Random() % LongestTurn;
    Self = &T;
    T.Stack.resume();
    Self = nullptr;
    switch (T.State) {
    case Thread::Runnable:
      Ready.push_back(&T);
      break;
    case Thread::AtBarrier:
      ++T.Parent->Waiting;
      tryReleaseBarrier(*T.Parent);
      break;
    case Thread::AtNamedBarrier:
      break;
    case Thread::InWarpCall:
      tryReleaseWarpCall(T);
      break;
    case Thread::Exited:
      retire(T);
      break;
    }
  }
  return Result;
}

static struct sigaction EarlierActions[NSIG];

/// Turns a signal in device code into the grid's outcome, so that the test can
/// say which input caused it.
static void onSignal(int Signal, siginfo_t *Info, void *) {
  if (Active && Active->isInKernel())
    Active->stop(Outcome::Crashed,
                 formatv("{0} at {1}", strsignal(Signal), Info->si_addr));
  // The instruction faults again, for the earlier handler.
  sigaction(Signal, &EarlierActions[Signal], nullptr);
}

Outcome ptxguard::exec::run(ArrayRef<Launch> Launches, const Schedule &Order) {
  static std::mutex OneAtATime;
  std::lock_guard Held(OneAtATime);
  struct sigaction Action = {};
  Action.sa_sigaction = onSignal;
  Action.sa_flags = SA_SIGINFO | SA_NODEFER;
  if (GridsLaunched == 0)
    for (int Signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE})
      sigaction(Signal, &Action, &EarlierActions[Signal]);

  Machine M(Launches, Order);
  Active = &M;
  Outcome Result = M.run();
  Active = nullptr;
  GridsLaunched += Launches.size();
  return Result;
}

uint64_t ptxguard::exec::perform(Operation Op, uint64_t Line, uint64_t A,
                                 uint64_t B, uint64_t C, uint64_t D) {
  return Active->perform(Op, Line, {A, B, C, D});
}

uint64_t ptxguard::exec::resolve(uint64_t Address, uint64_t AddressSpace,
                                 uint64_t Alignment) {
  return Active->resolve(Address, AddressSpace, Alignment);
}
