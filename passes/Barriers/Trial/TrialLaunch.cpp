//===- TrialLaunch.cpp - Following a kernel's addresses -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Barriers/Trial/TrialProgram.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::barriers;

/// An event has to be kept and sorted, which takes as long as this many steps.
static constexpr unsigned EventSteps = 16;

static uint64_t scramble(uint64_t N) {
  N = (N + 1) * 0x9e3779b97f4a7c15;
  N = (N ^ N >> 31) * 0xbf58476d1ce4e5b9;
  return N ^ N >> 29;
}

Dim3 barriers::threadIndex(unsigned Thread, const Dim3 &Block) {
  return {Thread % Block[0], Thread / Block[0] % Block[1],
          Thread / Block[0] / Block[1]};
}

/// The first block, and along each axis the next, the last, and those at which
/// a reduced size ends. Stencils, products, mirrors and transposes all join two
/// of them.
static SmallVector<Dim3> blocksToRun(const Dim3 &Grid) {
  SmallVector<Dim3> Blocks{Dim3{}};
  auto Add = [&](const Dim3 &Block) {
    if (!is_contained(Blocks, Block))
      Blocks.push_back(Block);
  };
  Dim3 Next{}, Last{};
  for (unsigned Axis : seq(Axes)) {
    unsigned Count = Grid[Axis];
    Next[Axis] = Count > 1;
    Last[Axis] = Count - 1;
    for (unsigned Index :
         {Next[Axis], Count / 2, Last[Axis] - Count / 4, Last[Axis]}) {
      Dim3 Block{};
      Block[Axis] = Index;
      Add(Block);
    }
  }
  Add(Next);
  Add(Last);
  return Blocks;
}

class TrialProgram::Machine {
public:
  Machine(const TrialProgram &Program, const TrialLaunch &Launch,
          IterationLimits Limits);

  void startBlock(unsigned Number, const Dim3 &Index) {
    Running.Block = Number;
    set(BlockIdx, Index);
  }
  /// Returns false if \p Budget ran out.
  bool runThread(unsigned Thread, int64_t &Budget);

  Trace Events;

private:
  void set(unsigned First, const Dim3 &Values) {
    copy(Values, Registers.begin() + First);
  }
  LLVM_ATTRIBUTE_ALWAYS_INLINE static Word compute(const Operation &Op,
                                                   int64_t A, int64_t B);
  void startInterval(unsigned Cause) {
    uint32_t Mixed = (Interval + Cause + 1) * 0x9e3779b1;
    Running.Interval = Interval = Mixed ^ Mixed >> 15;
  }
  void wait() {
    Running.Interval = scramble(uint64_t(Interval) << 16 | Running.Thread);
    Copies.clear();
  }
  void awaitCopies(unsigned Spared);
  int64_t readSharedScalar(uint32_t Address, int64_t Default);
  Word makeUp(unsigned Number, Word Address, int64_t Input, unsigned Bits);
  LLVM_ATTRIBUTE_ALWAYS_INLINE void execute(const Operation &Op);
  const Edge &exitOf(const Node &At) const;
  unsigned follow(const Edge &Taken);

  const TrialProgram &Program;
  Dim3 Extents;
  IterationLimits Limits;
  std::vector<Word> Registers, Incoming;
  /// For the header of each loop.
  std::vector<unsigned> Iterations, SpareIterations;
  TrialEvent Running{0, 0, 0, 0, 0, TrialEvent::NoBarrier};
  size_t PhaseStart = 0;
  /// That of Running, but for waits.
  uint32_t Interval = 0;
  /// The running thread's copies that may not have arrived, and their groups.
  SmallVector<std::pair<TrialEvent, unsigned>, 0> Copies;
  unsigned Group = 0;
  /// What the running thread has stored in shared memory, and in which
  /// interval.
  DenseMap<int64_t, std::pair<Word, uint32_t>> Stored;
  /// What all threads read at an address: in an interval, if it is shared.
  DenseMap<std::pair<int64_t, uint32_t>, int64_t> Agreed;
};

TrialProgram::Machine::Machine(const TrialProgram &Program,
                               const TrialLaunch &Launch,
                               IterationLimits Limits)
    : Program(Program), Extents(Launch.Block), Limits(Limits),
      Registers(Program.InitialRegisters), Iterations(Program.Nodes.size()),
      SpareIterations(Program.Nodes.size(), Limits.Spare) {
  set(BlockDim, Launch.Block);
  set(GridDim, Launch.Grid);
  for (auto [Number, Role] : enumerate(Program.Roles))
    if (AddressSlice::isSize(Role) || AddressSlice::isData(Role)) {
      uint64_t Size = Launch.Sizes[Number];
      Registers[FirstInput + Number] =
          Size == TrialLaunch::NoValue ? std::nullopt : Word(Size);
    }
}

/// Extending the sign keeps both the signed and the unsigned order.
LLVM_ATTRIBUTE_ALWAYS_INLINE static bool holds(CmpInst::Predicate Predicate,
                                               int64_t A, int64_t B) {
  uint64_t X = A, Y = B;
  switch (Predicate) {
  case CmpInst::ICMP_EQ:
    return A == B;
  case CmpInst::ICMP_NE:
    return A != B;
  case CmpInst::ICMP_SLT:
    return A < B;
  case CmpInst::ICMP_SLE:
    return A <= B;
  case CmpInst::ICMP_SGT:
    return A > B;
  case CmpInst::ICMP_SGE:
    return A >= B;
  case CmpInst::ICMP_ULT:
    return X < Y;
  case CmpInst::ICMP_ULE:
    return X <= Y;
  case CmpInst::ICMP_UGT:
    return X > Y;
  case CmpInst::ICMP_UGE:
    return X >= Y;
  default:
    llvm_unreachable("not a comparison of integers");
  }
}

TrialProgram::Word TrialProgram::Machine::compute(const Operation &Op,
                                                  int64_t A, int64_t B) {
  uint64_t Mask = ~uint64_t(0) >> (64 - Op.Bits), X = A & Mask, Y = B & Mask;
  auto Wrapped = [Spare = 64 - Op.Bits](uint64_t N) {
    return int64_t(N << Spare) >> Spare;
  };
  if ((Instruction::isIntDivRem(Op.Opcode) && !Y) ||
      (Instruction::isShift(Op.Opcode) && Y >= Op.Bits))
    return std::nullopt;
  switch (Op.Opcode) {
  case Instruction::Add:
    return Wrapped(X + Y);
  case Instruction::Sub:
    return Wrapped(X - Y);
  case Instruction::Mul:
    return Wrapped(X * Y);
  case Instruction::UDiv:
    return Wrapped(X / Y);
  case Instruction::URem:
    return Wrapped(X % Y);
  // The least integer divided by -1 would trap.
  case Instruction::SDiv:
    return Wrapped(B == -1 ? -X : A / B);
  case Instruction::SRem:
    return B == -1 ? 0 : A % B;
  case Instruction::Shl:
    return Wrapped(X << Y);
  case Instruction::LShr:
    return Wrapped(X >> Y);
  case Instruction::AShr:
    return A >> Y;
  case Instruction::And:
    return A & B;
  case Instruction::Or:
    return Wrapped(X | Y);
  case Instruction::Xor:
    return A ^ B;
  case Instruction::ZExt:
    return X;
  case CountOnes:
    return popcount(X);
  case LeadingZeros:
    return Op.Bits - bit_width(X);
  case TrailingZeros:
    return X ? countr_zero(X) : Op.Bits;
  case ReverseBits:
    return Wrapped(reverseBits(X) >> (64 - Op.Bits));
  case MulHigh:
    return Wrapped(X * Y >> 32);
  case Instruction::ICmp:
    return holds(Op.Predicate, A, B) ? -1 : 0;
  default:
    llvm_unreachable("not an operation on integers");
  }
}

/// Threads run one after another, so the first to ask decides for the others.
/// That is thread 0, which is also the one that usually sets such a scalar.
int64_t TrialProgram::Machine::readSharedScalar(uint32_t Address,
                                                int64_t Default) {
  if (auto Own = Stored.find(Address);
      Own != Stored.end() && Own->second.first) {
    Default = *Own->second.first;
    if (Own->second.second == Interval)
      return Default;
  }
  return Agreed.try_emplace({Address, Interval}, Default).first->second;
}

TrialProgram::Word TrialProgram::Machine::makeUp(unsigned Number, Word Address,
                                                 int64_t Input, unsigned Bits) {
  using Datum = AddressSlice::Datum;
  const Datum &Wanted = Program.Data[Number];
  if (Wanted.Kind == Datum::PerThread) {
    // What a thread has just stored for itself is not arbitrary.
    if (Address && isUInt<32>(*Address))
      if (auto Own = Stored.find(*Address); Own != Stored.end() &&
                                            Own->second.first &&
                                            Own->second.second == Interval)
        return Own->second.first;
    uint64_t Who = Running.Thread & Wanted.Varies & varies::ByIndex;
    if (Wanted.Varies & varies::ByRow)
      Who |= Running.Thread & ~varies::ByLane;
    uint64_t Noise = scramble(
        scramble(Input) ^
        (Address ? *Address : uint64_t(Interval) << 32 | Number << 10 | Who));
    // Each order of magnitude is as likely as the next.
    return Bits == 1 ? Noise
                     : Noise % (Input >> (Noise >> 32) % Log2_64(Input));
  }
  if (!Address)
    return std::nullopt;
  if (Wanted.Kind == Datum::Pointer)
    return (scramble(*Address) >> 46 | 1 << 18) << 44;
  if (Wanted.Kind == Datum::SharedScalar)
    return readSharedScalar(*Address, Input);
  if (Wanted.Kind == Datum::Offset)
    Input *= 1 + uint64_t(*Address) * 8 / Bits % 16;
  return Agreed.try_emplace({*Address, 0}, Input).first->second;
}

/// A copy may write as late as the wait for it, so it is an event there too.
void TrialProgram::Machine::awaitCopies(unsigned Spared) {
  auto *Rest = partition_point(
      Copies, [&](const auto &Copy) { return Copy.second + Spared <= Group; });
  for (TrialEvent Copy : make_first_range(make_range(Copies.begin(), Rest)))
    if (std::exchange(Copy.Interval, Running.Interval) != Running.Interval)
      Events.push_back(Copy);
  Copies.erase(Copies.begin(), Rest);
}

void TrialProgram::Machine::execute(const Operation &Op) {
  const Word &A = Registers[Op.Operands[0]], &B = Registers[Op.Operands[1]];
  switch (Op.Opcode) {
  case Barrier:
    for (; PhaseStart < Events.size(); ++PhaseStart)
      Events[PhaseStart].Barrier = Op.Result;
    ++Running.Phase;
    return startInterval(Op.Result);
  case Wait:
    return wait();
  case Access:
    if (!A)
      return;
    Running.Address = *A;
    Running.Access = Op.Result;
    return Events.push_back(Running);
  case StartCopy:
    if (A)
      Copies.emplace_back(Running, Group);
    return;
  case CommitCopies:
    ++Group;
    return;
  case AwaitCopies:
    return awaitCopies(Op.Result);
  case Remember:
    if (A)
      Stored[uint32_t(*A)] = {B, Interval};
    return;
  case MakeUp: {
    Word Made = B ? makeUp(Op.Operands[2], A, *B, Op.Bits) : B;
    Registers[Op.Result] = Made ? SignExtend64(*Made, Op.Bits) : Made;
    return;
  }
  case Instruction::Select:
    Registers[Op.Result] = A ? Registers[Op.Operands[*A ? 1 : 2]] : A;
    return;
  default:
    Registers[Op.Result] = A && B ? compute(Op, *A, *B) : std::nullopt;
  }
}

const TrialProgram::Edge &TrialProgram::Machine::exitOf(const Node &At) const {
  const Word &Choice = Registers[At.Condition];
  if (!Choice)
    return At.Skip;
  for (const auto &[Case, Taken] : At.Cases)
    if (Case == *Choice)
      return Taken;
  return At.Default;
}

/// Returns the node to run next.
unsigned TrialProgram::Machine::follow(const Edge &Taken) {
  if (Taken.Target == Edge::Exit)
    return Edge::Exit;
  const Node &Target = Program.Nodes[Taken.Target];
  if (Taken.SkipsBarrier ||
      (Taken.LeavesLoop != Edge::Exit && !Iterations[Taken.LeavesLoop])) {
    startInterval(Taken.Target << 16);
    Copies.clear();
    if (Program.HasWaits)
      wait();
  }
  Running.Iteration += Taken.IsBackEdge && Target.LoopHasBarrier;
  unsigned &Count = Iterations[Taken.Target];
  Count = Taken.IsBackEdge ? Count + 1 : 0;
  if (Count > (Target.LoopHasBarrier ? Limits.WithBarrier : Limits.Other)) {
    if (Target.LoopHasBarrier || !SpareIterations[Taken.Target])
      return follow(Target.Leave);
    --SpareIterations[Taken.Target];
  }

  Incoming.clear();
  for (auto [Phi, Source] : Taken.Moves)
    Incoming.push_back(Registers[Source]);
  for (size_t Index = 0; Index < Incoming.size(); ++Index)
    Registers[Taken.Moves[Index].first] = Incoming[Index];
  return Taken.Target;
}

bool TrialProgram::Machine::runThread(unsigned Thread, int64_t &Budget) {
  set(ThreadIdx, threadIndex(Thread, Extents));
  Registers[Lane] = Thread % WarpSize;
  Running.Thread = Thread;
  Running.Phase = Running.Interval = Running.Iteration = Interval = 0;
  Stored.clear();
  Copies.clear();
  PhaseStart = Events.size();
  for (unsigned Next = 0; Next != Edge::Exit && Budget >= 0;) {
    const Node &At = Program.Nodes[Next];
    size_t Before = Events.size();
    for (const Operation &Op : At.Code)
      execute(Op);
    const Edge &Taken = exitOf(At);
    Budget -= 1 + At.Code.size() + Taken.Moves.size() +
              (Events.size() - Before) * EventSteps;
    Next = follow(Taken);
  }
  return Budget >= 0;
}

IterationLimits TrialProgram::limitsFor(const TrialLaunch &Launch,
                                        int64_t Steps) const {
  unsigned Threads = volume(Launch.Block);
  int64_t PerThread = Steps / (blocksToRun(Launch.Grid).size() * Threads);
  auto Suffice = [&](IterationLimits Limits) {
    Machine Sample(*this, Launch, Limits);
    Sample.startBlock(0, {});
    // The first thread may be on a boundary and idle, or a leader and busy.
    int64_t Budget = 2 * PerThread;
    return Sample.runThread(0, Budget) && Sample.runThread(Threads - 1, Budget);
  };
  // Time steps are much alike, while only the last of a thread's elements may
  // lie next to another block's. So the former are cut first.
  IterationLimits Limits{16, 64};
  while (Limits.Other > 4 && !Suffice(Limits))
    (Limits.WithBarrier > 2 ? Limits.WithBarrier : Limits.Other) /= 2;
  Limits.Spare = 2 * MaxBlockThreads;
  return Limits;
}

std::optional<Trace> TrialProgram::run(const TrialLaunch &Launch,
                                       IterationLimits Limits,
                                       int64_t &Budget) const {
  Machine Device(*this, Launch, Limits);
  SmallVector<Dim3> Blocks = blocksToRun(Launch.Grid);
  for (auto [Number, Index] : enumerate(Blocks)) {
    Device.startBlock(Number, Index);
    for (unsigned Thread : seq(volume(Launch.Block)))
      if (!Device.runThread(Thread, Budget))
        return std::nullopt;
  }
  stable_sort(Device.Events, [](const TrialEvent &A, const TrialEvent &B) {
    return A.Address != B.Address ? A.Address < B.Address : A.Phase < B.Phase;
  });
  return std::move(Device.Events);
}

std::optional<std::vector<TrialEvent>>
TrialProgram::runThreads(const TrialLaunch &Launch, ArrayRef<unsigned> Threads,
                         IterationLimits Limits, int64_t &Budget) const {
  Machine Device(*this, Launch, Limits);
  Device.startBlock(0, {});
  for (unsigned Thread : Threads)
    if (!Device.runThread(Thread, Budget))
      return std::nullopt;
  return std::move(Device.Events);
}
