//===- TrialLaunch.cpp - Following a kernel's addresses -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Runs just the index arithmetic of a kernel, for every thread of a small grid,
// to see which block touches which address. Data is never known, so whatever
// depends on it is passed over.
//
//===----------------------------------------------------------------------===//

#include "Barriers/Trial/Trial.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DataLayout.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::barriers;

/// Instructions that one trial may execute, and that each thread may at least.
static constexpr unsigned TrialSteps = 100'000, MinThreadSteps = 100;

/// Blocks run in this many columns, half at each edge of the grid.
static constexpr unsigned Columns = 4;

/// Buffers lie this many bits apart, so that no index leads from one to
/// another.
static constexpr unsigned BufferShift = 44;

namespace {
struct Event {
  uint64_t Address;
  const Instruction *Access;
  unsigned Block;
  /// How many barriers the thread had passed.
  unsigned Phase;
  size_t Number;
  /// The next barrier that the thread came to.
  const Instruction *Barrier = nullptr;
};

class Trial {
public:
  Trial(const AddressSlice &Slice, const ControlFlow &Flow,
        const TrialShape &Shape);
  TrialResult run();

private:
  KnownValue valueOf(const Value *V);
  KnownValue readRegister(StringRef Name) const;
  void bindInputs();
  void execute(const Instruction &I);
  void enter(const BasicBlock &Block, const BasicBlock *From);
  void runThread(unsigned Steps);
  bool findRaces(ArrayRef<Event> AtAddress, TrialResult &Result) const;

  const AddressSlice &Slice;
  const ControlFlow &Flow;
  const TrialShape &Shape;
  unsigned GridWidth, GridHeight;
  DenseMap<const BasicBlock *, SmallVector<const Instruction *>> Code;
  DenseMap<const Instruction *, StringRef> Registers;
  DenseMap<const Value *, KnownValue> Values;
  unsigned NextBuffer = 1;
  std::vector<Event> Events;
  bool CutShort = false;

  // The running thread.
  unsigned Block = 0, Thread = 0, Phase = 0;
  size_t PhaseStart = 0;
};
} // namespace

Trial::Trial(const AddressSlice &Slice, const ControlFlow &Flow,
             const TrialShape &Shape)
    : Slice(Slice), Flow(Flow), Shape(Shape),
      GridWidth(std::max<unsigned>(
          Columns, divideCeil(Slice.InlinedSize, Shape.BlockWidth))),
      GridHeight(Slice.UsesY ? 2 : 1) {
  for (const Instruction &I : instructions(*Slice.Kernel)) {
    if (!Slice.Needed.contains(&I) || Slice.Inputs.contains(&I) ||
        isa<PHINode>(I) || I.isTerminator())
      continue;
    Code[I.getParent()].push_back(&I);
    if (StringRef Name = specialRegister(I); !Name.empty())
      Registers[&I] = Name;
  }
  bindInputs();
}

void Trial::bindInputs() {
  for (auto [Input, Number] : Slice.Inputs) {
    NextBuffer = std::max(NextBuffer, Number + 2);
    uint64_t N = uint64_t(Number + 1) << BufferShift;
    if (Slice.Sizes.contains(Number))
      N = GridWidth * Shape.BlockWidth / (Number == Shape.Halved ? 2 : 1);
    Values[Input] =
        APInt(Slice.Kernel->getDataLayout().getTypeSizeInBits(Input->getType()),
              N, /*isSigned=*/false, /*implicitTrunc=*/true);
  }
}

KnownValue Trial::valueOf(const Value *V) {
  if (auto Found = Values.find(V); Found != Values.end())
    return Found->second;
  if (auto *Number = dyn_cast<ConstantInt>(V))
    return Number->getValue();
  if (!isa<Constant>(V) || !V->getType()->isPointerTy())
    return std::nullopt;

  const DataLayout &Layout = Slice.Kernel->getDataLayout();
  APInt Address(Layout.getIndexTypeSizeInBits(V->getType()), 0);
  const Value *Base = V->stripAndAccumulateConstantOffsets(
      Layout, Address, /*AllowNonInbounds=*/true);
  if (Address.getBitWidth() <= BufferShift ||
      !isa<GlobalVariable, ConstantPointerNull>(Base))
    return std::nullopt;
  if (Base != V) {
    KnownValue Start = valueOf(Base);
    return Values[V] = Start ? KnownValue(Address + Start->getZExtValue())
                             : std::nullopt;
  }
  if (isa<GlobalVariable>(V))
    Address += uint64_t(NextBuffer++) << BufferShift;
  return Values[V] = Address;
}

KnownValue Trial::readRegister(StringRef Name) const {
  std::optional<unsigned> N = StringSwitch<std::optional<unsigned>>(Name)
                                  .Case("tid.x", Thread % Shape.BlockWidth)
                                  .Case("tid.y", Thread / Shape.BlockWidth)
                                  .Case("ntid.x", Shape.BlockWidth)
                                  .Case("ntid.y", Shape.BlockHeight)
                                  .Case("ctaid.x", Block % GridWidth)
                                  .Case("ctaid.y", Block / GridWidth)
                                  .Case("nctaid.x", GridWidth)
                                  .Case("nctaid.y", GridHeight)
                                  .Case("tid.z", 0)
                                  .Case("ctaid.z", 0)
                                  .Case("ntid.z", 1)
                                  .Case("nctaid.z", 1)
                                  .Case("laneid", Thread % WarpSize)
                                  .Case("warpsize", WarpSize)
                                  .Default(std::nullopt);
  return N ? KnownValue(APInt(32, *N)) : std::nullopt;
}

void Trial::execute(const Instruction &I) {
  if (isa<CallBase>(I)) {
    if (Slice.Barriers.contains(&I)) {
      for (; PhaseStart < Events.size(); ++PhaseStart)
        Events[PhaseStart].Barrier = &I;
      ++Phase;
      return;
    }
    if (auto Found = Registers.find(&I); Found != Registers.end()) {
      if (I.getType()->isIntegerTy(32))
        Values[&I] = readRegister(Found->second);
      return;
    }
  }
  if (auto Found = Slice.Accesses.find(&I); Found != Slice.Accesses.end()) {
    if (KnownValue Address = valueOf(Found->second.Address))
      Events.push_back(
          {Address->getLimitedValue(), &I, Block, Phase, Events.size()});
    return;
  }
  KnownValue Result = evaluate(I, [&](const Value *V) { return valueOf(V); });
  Values[&I] = std::move(Result);
}

/// \p From is null after a stretch that was passed over.
void Trial::enter(const BasicBlock &Block, const BasicBlock *From) {
  SmallVector<std::pair<const PHINode *, KnownValue>, 4> Incoming;
  for (const PHINode &Phi : Block.phis())
    if (Slice.Needed.contains(&Phi))
      Incoming.emplace_back(&Phi,
                            From ? valueOf(Phi.getIncomingValueForBlock(From))
                                 : std::nullopt);
  for (auto &[Phi, V] : Incoming)
    Values[Phi] = std::move(V);
}

void Trial::runThread(unsigned Steps) {
  Phase = 0;
  PhaseStart = Events.size();
  BasicBlock *At = &Slice.Kernel->getEntryBlock();
  for (unsigned Taken = 0; Taken < Steps; ++Taken) {
    for (const Instruction *I : Code[At]) {
      execute(*I);
      ++Taken;
    }

    BasicBlock *From = At;
    const Value *Condition = branchCondition(*At);
    KnownValue Choice;
    if (Condition && Slice.Needed.contains(At->getTerminator()))
      Choice = valueOf(Condition);
    At = Choice ? successorFor(*At, Choice->getLimitedValue())
                : Flow.meetingPoint(At);
    if (!At)
      return;
    enter(*At, Choice || From->getUniqueSuccessor() ? From : nullptr);
  }
  CutShort = true;
}

/// Returns false if two blocks store to the address in one phase.
bool Trial::findRaces(ArrayRef<Event> AtAddress, TrialResult &Result) const {
  // The latest stores and atomic updates before the current phase. Updates
  // come from many blocks, and one from another than the reader's will do.
  const Event *Store = nullptr, *Update = nullptr, *OtherUpdate = nullptr;
  while (!AtAddress.empty()) {
    ArrayRef<Event> Current = AtAddress.take_while(
        [&](const Event &E) { return E.Phase == AtAddress.front().Phase; });
    AtAddress = AtAddress.drop_front(Current.size());

    for (const Event &E : Current) {
      AddressSlice::AddressUse Kind = Slice.Accesses.at(E.Access);
      for (const Event *Write : {Store, Update, OtherUpdate})
        if (Write && Kind.Reads && Write->Block != E.Block && Write->Barrier &&
            (Write == Store || !Kind.Writes) &&
            none_of(Result.Races, [&](const CrossBlockRace &Known) {
              return Known.Barrier == Write->Barrier;
            }))
          Result.Races.push_back({Write->Barrier, Write->Access, E.Access});
    }
    for (const Event &E : Current) {
      AddressSlice::AddressUse Kind = Slice.Accesses.at(E.Access);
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

TrialResult Trial::run() {
  unsigned Blocks = Columns * GridHeight;
  unsigned Threads = Shape.BlockWidth * Shape.BlockHeight;
  unsigned Steps = std::max(TrialSteps / (Blocks * Threads), MinThreadSteps);
  for (unsigned Next = 0; Next < Blocks; ++Next) {
    unsigned Column = Next % Columns;
    if (Column >= Columns / 2)
      Column += GridWidth - Columns;
    Block = Next / Columns * GridWidth + Column;
    for (Thread = 0; Thread < Threads; ++Thread)
      runThread(Steps);
  }
  if (Events.empty() || Events.front().Block == Events.back().Block)
    return {{}, false};

  sort(Events, [](const Event &A, const Event &B) {
    return std::tie(A.Address, A.Phase, A.Number) <
           std::tie(B.Address, B.Phase, B.Number);
  });
  TrialResult Result{{}, true};
  for (ArrayRef<Event> Rest = Events; !Rest.empty();) {
    ArrayRef<Event> AtAddress = Rest.take_while(
        [&](const Event &E) { return E.Address == Rest.front().Address; });
    Rest = Rest.drop_front(AtAddress.size());
    if (!findRaces(AtAddress, Result))
      return {{}, false};
  }
  Result.IsConclusive = !CutShort || !Result.Races.empty();
  return Result;
}

TrialResult barriers::runTrial(const AddressSlice &Slice,
                               const ControlFlow &Flow,
                               const TrialShape &Shape) {
  return Trial(Slice, Flow, Shape).run();
}
