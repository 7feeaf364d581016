//===- SyncOps.cpp - Operations at which threads meet ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "NVPTX/SyncOps.h"
#include "NVPTX/InlinePTX.h"
#include "NVPTX/MemoryAccess.h"
#include "NVPTX/SpecialRegisters.h"
#include "NVPTX/Target.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;
using namespace ptxguard;

static StringRef calleeName(const Instruction &I) {
  auto *Call = dyn_cast<CallBase>(&I);
  return Call ? Call->getCalledOperand()->getName() : "";
}

/// Numba calls the grid barrier of CUDA's device library, whose body is linked
/// after the passes have run.
static bool callsLibraryGridSync(const Instruction &I) {
  return calleeName(I) == "cudaCGSynchronize";
}

/// Whether \p I executes \p Opcode whatever its operands are.
static bool alwaysExecutes(const Instruction &I, StringRef Opcode) {
  for (const PTXStatement &S : ptxOperationsOf(I)) {
    if (S.branches())
      return false;
    if (S.Opcode == Opcode && S.Guard.empty())
      return true;
  }
  return false;
}

/// Cooperative groups start a grid sync with a block barrier, after which one
/// thread counts its block in. That shape outlasts inlining; names do not.
static bool startsGridSync(const CallBase &Barrier) {
  for (const Instruction *I = Barrier.getNextNode(); I; I = I->getNextNode())
    if (nvvmName(*I).starts_with("barrier"))
      return false;
  auto CountsIn = [](const BasicBlock *Block) {
    return any_of(*Block, [](const Instruction &I) {
      return inlinePTXText(I) == "atom.add.release.gpu.u32 $0,[$1],$2;";
    });
  };
  // The count is chosen by a branch of its own until the optimiser has run.
  constexpr unsigned MaxDistance = 3;
  const BasicBlock *Block = Barrier.getParent();
  for (unsigned Step = 0; Step < MaxDistance && !succ_empty(Block); ++Step) {
    if (any_of(successors(Block), CountsIn))
      return true;
    Block = *succ_begin(Block);
    if (any_of(*Block, [](const Instruction &I) {
          return nvvmName(I).starts_with("barrier");
        }))
      break;
  }
  return false;
}

static SyncOp::ShuffleMode shuffleMode(ArrayRef<StringRef> Words) {
  if (is_contained(Words, "idx"))
    return SyncOp::FromLane;
  if (is_contained(Words, "up"))
    return SyncOp::Up;
  return is_contained(Words, "bfly") ? SyncOp::Butterfly : SyncOp::Down;
}

/// The kind of a warp operation, which intrinsics name as PTX does.
static std::optional<SyncOp::OpKind> warpOpKind(StringRef Opcode,
                                                ArrayRef<StringRef> Modifiers) {
  if (Opcode == "bar" && is_contained(Modifiers, "warp"))
    return SyncOp::WarpSync;
  if (Opcode == "shfl")
    return SyncOp::Shuffle;
  if (Opcode == "vote" || Opcode == "redux")
    return SyncOp::Vote;
  if (Opcode == "match" || Opcode == "elect")
    return is_contained(Modifiers, "all") ? SyncOp::Vote : SyncOp::Match;
  return std::nullopt;
}

static std::optional<SyncOp> describeIntrinsic(CallBase &Call, StringRef Name) {
  SmallVector<StringRef, 6> Words(split(Name, '.'));
  auto Argument = [&](unsigned Index) -> Value * {
    return Index < Call.arg_size() ? Call.getArgOperand(Index) : nullptr;
  };

  if (Name.starts_with("barrier.cluster."))
    return SyncOp{SyncOp::ClusterBarrier, &Call};
  // LLVM 21 has `barrier0.or` for `barrier.cta.red.or.aligned.all(0, ...)`.
  if (bool IsZero = Words[0] == "barrier0";
      IsZero || Name.starts_with("barrier.cta.")) {
    SyncOp Op{SyncOp::BlockBarrier, &Call,
              IsZero ? ConstantInt::get(Type::getInt32Ty(Call.getContext()), 0)
                     : Argument(0)};
    Op.Aligned = IsZero || is_contained(Words, "aligned");
    if (Words.back() == "count") {
      Op.Kind = SyncOp::CountedBarrier;
      Op.ThreadCount = Argument(1);
    } else if (!Op.Aligned && startsGridSync(Call)) {
      Op.Kind = SyncOp::GridSync;
    }
    return Op;
  }

  std::optional<SyncOp::OpKind> Kind = warpOpKind(Words[0], Words);
  if (!Kind)
    return std::nullopt;
  SyncOp Op{*Kind, &Call};
  if (is_contained(Words, "sync"))
    Op.Mask = Argument(Words[0] == "redux");
  if (Name == "vote.ballot.sync")
    Op.Ballot = Argument(1);
  if (Op.Kind != SyncOp::Shuffle)
    return Op;
  Op.Mode = shuffleMode(Words);
  Op.Lane = Argument(Call.arg_size() - 2);
  Op.Clamp = Argument(Call.arg_size() - 1);
  // NVVM IR has one shuffle: `shfl.sync.i32(mask, mode, value, lane, clamp)`.
  if (auto *Mode = dyn_cast_if_present<ConstantInt>(Argument(1));
      Mode && Name == "shfl.sync.i32")
    Op.Mode = static_cast<SyncOp::ShuffleMode>(
        Mode->getLimitedValue(SyncOp::Butterfly));
  return Op;
}

/// Null unless the operand is an argument of \p Call or a literal.
static Value *operandOf(CallBase &Call, const PTXStatement &S, size_t Index) {
  if (Index >= S.Operands.size())
    return nullptr;
  if (Use *Argument = inlinePTXArgument(Call, S.Operands[Index]))
    return Argument->get();
  std::optional<int64_t> Literal = inlinePTXConstant(Call, S.Operands[Index]);
  return Literal ? ConstantInt::get(Type::getInt32Ty(Call.getContext()),
                                    static_cast<uint32_t>(*Literal))
                 : nullptr;
}

static std::optional<SyncOp> describeStatement(CallBase &Call,
                                               const PTXStatement &S) {
  auto Operand = [&](size_t Index) { return operandOf(Call, S, Index); };
  if (std::optional<SyncOp::OpKind> Kind = warpOpKind(S.Opcode, S.Modifiers)) {
    SyncOp Op{*Kind, &Call};
    if (S.has("sync"))
      Op.Mask = Operand(S.Operands.size() - 1);
    if (Op.Kind == SyncOp::Shuffle) {
      Op.Mode = shuffleMode(S.Modifiers);
      Op.Lane = Operand(2);
      Op.Clamp = Operand(3);
    }
    return Op;
  }
  if (S.Opcode != "bar" && S.Opcode != "barrier")
    return std::nullopt;
  if (S.has("cluster"))
    return SyncOp{SyncOp::ClusterBarrier, &Call};

  // `bar.sync id{, count}` or `bar.red result, id{, count}, predicate`
  bool Reduces = S.has("red");
  SyncOp Op{SyncOp::BlockBarrier, &Call, Operand(Reduces)};
  Op.Aligned = S.Opcode == "bar" || S.has("aligned");
  if (S.Operands.size() == (Reduces ? 4 : 2)) {
    Op.Kind = SyncOp::CountedBarrier;
    Op.ThreadCount = Operand(Reduces + 1);
  }
  return Op;
}

SmallVector<SyncOp, 1> ptxguard::describeSyncOps(Instruction &I) {
  auto *Call = dyn_cast<CallBase>(&I);
  if (!Call)
    return {};
  if (callsLibraryGridSync(I))
    return {{SyncOp::GridSync, Call}};

  SmallVector<SyncOp, 1> Ops;
  if (StringRef Name = nvvmName(I); !Name.empty())
    if (std::optional<SyncOp> Op = describeIntrinsic(*Call, Name))
      Ops.push_back(*Op);
  bool Branched = false;
  for (const PTXStatement &S : inlinePTXOf(I)) {
    Branched |= S.branches();
    if (std::optional<SyncOp> Op = describeStatement(*Call, S)) {
      Op->Predicated = Branched || !S.Guard.empty();
      Ops.push_back(*Op);
    }
  }
  return Ops;
}

/// Null unless \p S has just a register in brackets.
static Value *addressOf(CallBase &Call, const PTXStatement &S) {
  if (!Call.isInlineAsm())
    return Call.arg_empty() ? nullptr : Call.getArgOperand(0);
  for (StringRef Operand : S.Operands)
    if (Operand.consume_front("[") && Operand.consume_back("]"))
      if (Use *Argument = inlinePTXArgument(Call, Operand.trim()))
        return Argument->get();
  return nullptr;
}

static SyncOp describeArrival(CallBase &Call, const PTXStatement &S) {
  SyncOp Op{SyncOp::Arrival, &Call, addressOf(Call, S)};
  if (S.Opcode != "mbarrier" || !S.has("arrive") || S.has("drop"))
    return Op;
  // `mbarrier.arrive state, [address]{, count}`
  if (S.has("expect_tx") ||
      (Call.isInlineAsm() ? S.Operands.size() == 2 : Call.arg_size() == 1))
    Op.ThreadCount = ConstantInt::get(Type::getInt32Ty(Call.getContext()), 1);
  else if (Call.isInlineAsm())
    Op.ThreadCount = operandOf(Call, S, 2);
  return Op;
}

SmallVector<SyncOp, 1> ptxguard::describeCollectiveOps(Instruction &I) {
  SmallVector<SyncOp, 1> Ops = describeSyncOps(I);
  bool Branched = false;
  for (const PTXStatement &S : ptxOperationsOf(I)) {
    Branched |= S.branches();
    if (is_contained({"mma", "wmma", "ldmatrix", "stmatrix", "movmatrix"},
                     S.Opcode))
      Ops.push_back({SyncOp::Matrix, cast<CallBase>(&I)});
    else if ((S.Opcode == "mbarrier" || S.has("mbarrier")) &&
             (S.has("arrive") || S.has("arrive_drop")))
      Ops.push_back(describeArrival(cast<CallBase>(I), S));
    else
      continue;
    Ops.back().Aligned = Ops.back().Kind == SyncOp::Matrix;
    Ops.back().Predicated = Branched || !S.Guard.empty();
  }
  return Ops;
}

std::pair<Value *, Value *> ptxguard::describeMBarrierInit(Instruction &I) {
  for (const PTXStatement &S : ptxOperationsOf(I)) {
    if (S.Opcode != "mbarrier" || !S.has("init"))
      continue;
    auto &Call = cast<CallBase>(I);
    if (Call.isInlineAsm())
      return {addressOf(Call, S), operandOf(Call, S, 1)};
    if (Call.arg_size() == 2)
      return {Call.getArgOperand(0), Call.getArgOperand(1)};
  }
  return {};
}

Wait ptxguard::waitAt(Instruction &I) {
  Wait Widest = Wait::None;
  for (const SyncOp &Op : describeSyncOps(I)) {
    if (Op.Kind == SyncOp::GridSync || Op.Kind == SyncOp::ClusterBarrier)
      return Wait::ForAnyBlock;
    if (Op.Kind == SyncOp::CountedBarrier)
      Widest = Wait::WithinBlock;
  }
  for (const PTXStatement &S : ptxOperationsOf(I)) {
    // The labels are not known, so any jump may close a loop.
    if (S.branches() && describePoll(I))
      return Wait::ForAnyBlock;
    // The blocks of a cluster can arrive at each other's.
    if (S.Opcode == "mbarrier" || S.has("mbarrier"))
      Widest = Wait::ForRunningBlocks;
    // A warpgroup executes these together, and setmaxnreg also blocks until
    // other warps have given up their registers.
    if (S.Opcode == "wgmma" || S.Opcode == "setmaxnreg")
      Widest = std::max(Widest, Wait::WithinBlock);
  }
  return Widest;
}

bool ptxguard::isBarrier(Instruction &I) {
  return !all_of(describeSyncOps(I), std::mem_fn(&SyncOp::isWarpOp)) ||
         waitAt(I) != Wait::None;
}

bool ptxguard::usesGridBarrier(const Instruction &I) {
  return callsLibraryGridSync(I) || readsSpecialRegister(I, "envreg");
}

std::optional<Poll> ptxguard::describePoll(Instruction &I) {
  if (auto *Load = dyn_cast<LoadInst>(&I); Load && !Load->isSimple())
    return Poll{Poll::Other, Load->getPointerOperand()};
  if (isa<AtomicCmpXchgInst>(I))
    return Poll{Poll::CompareAndSwap, I.getOperand(0), I.getOperand(1),
                I.getOperand(2)};
  if (auto *Update = dyn_cast<AtomicRMWInst>(&I)) {
    bool Adds = is_contained({AtomicRMWInst::Add, AtomicRMWInst::Sub,
                              AtomicRMWInst::UIncWrap, AtomicRMWInst::UDecWrap},
                             Update->getOperation());
    return Poll{Adds ? Poll::Add : Poll::Other, I.getOperand(0),
                I.getOperand(1)};
  }
  if (auto *Copy = dyn_cast<MemTransferInst>(&I); Copy && Copy->isVolatile())
    return Poll{Poll::Other, Copy->getRawSource()};

  std::optional<Poll> Found;
  for (const PTXStatement &S : ptxOperationsOf(I)) {
    // The optimiser cannot hoist inline PTX, so even a weak load is read anew.
    bool Loads = S.Opcode == "ld" && !S.has("nc") && !S.has("const") &&
                 !S.has("param") && !S.has("local");
    if (!Loads && S.Opcode != "atom" && S.Opcode != "atomic")
      continue;
    if (Found)
      return Poll();
    // An intrinsic's arguments are the operands after the result.
    auto &Call = cast<CallBase>(I);
    auto Operand = [&](unsigned Index) -> Value * {
      if (Call.isInlineAsm())
        return operandOf(Call, S, Index);
      return Index <= Call.arg_size() ? Call.getArgOperand(Index - 1) : nullptr;
    };
    Found = {S.has("cas") ? Poll::CompareAndSwap
             : S.has("add") || S.has("inc") || S.has("dec") ? Poll::Add
                                                            : Poll::Other,
             nullptr, Operand(2), Operand(3)};
    if (InstructionAccesses Accesses = describeAccesses(I);
        Accesses.Known.size() == 1 && !Accesses.HasUnknown &&
        Accesses.Known[0].address()->getType()->isPointerTy())
      Found->Address = Accesses.Known[0].address();
  }
  return Found;
}

bool ptxguard::isAtomicUpdate(const Instruction &I) {
  return isa<AtomicRMWInst, AtomicCmpXchgInst>(I) ||
         alwaysExecutes(I, "atomic") || alwaysExecutes(I, "atom");
}

ThreadExit ptxguard::exitsThread(const Instruction &I) {
  ThreadExit Exits = ThreadExit::Never;
  for (const PTXStatement &S : ptxOperationsOf(I))
    if (S.Opcode == "exit" || (S.Opcode == "ret" && isKernel(*I.getFunction())))
      Exits = alwaysExecutes(I, S.Opcode) ? ThreadExit::Always
                                          : ThreadExit::Sometimes;
  return Exits;
}

bool ptxguard::abortsKernel(const Instruction &I) {
  StringRef Name = calleeName(I);
  return Name == "__assertfail" || Name == "__assert_fail" ||
         Name == "llvm.trap" || alwaysExecutes(I, "trap");
}
