//===- SyncOps.cpp - Operations at which threads meet ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "NVPTX/SyncOps.h"
#include "NVPTX/InlinePTX.h"
#include "NVPTX/Target.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::barriers;

static StringRef calleeName(const Value &V) {
  auto *Call = dyn_cast<CallBase>(&V);
  const Function *Callee = Call ? Call->getCalledFunction() : nullptr;
  return Callee ? Callee->getName() : "";
}

/// Goes by name, since NVVM IR has intrinsics for which LLVM has no ID.
static StringRef nvvmName(const Value &V) {
  StringRef Name = calleeName(V);
  return Name.consume_front("llvm.nvvm.") ? Name : "";
}

static StringRef asmText(const Value &V) {
  auto *Call = dyn_cast<CallBase>(&V);
  if (!Call || !Call->isInlineAsm())
    return "";
  return cast<InlineAsm>(Call->getCalledOperand())->getAsmString();
}

/// Whether \p V is inline PTX that always executes \p Opcode.
static bool executesPTX(const Value &V, StringRef Opcode) {
  StringRef Text = asmText(V);
  if (!Text.contains(Opcode))
    return false;
  for (const PTXStatement &S : parseInlinePTX(Text)) {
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
      return asmText(I) == "atom.add.release.gpu.u32 $0,[$1],$2;";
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
  if (Name.starts_with("barrier.cta.")) {
    SyncOp Op{SyncOp::BlockBarrier, &Call, Argument(0)};
    Op.Aligned = is_contained(Words, "aligned");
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

static std::optional<SyncOp> describeStatement(CallBase &Call,
                                               const PTXStatement &S) {
  auto Operand = [&](size_t Index) -> Value * {
    if (Index >= S.Operands.size())
      return nullptr;
    if (Use *Argument = inlinePTXArgument(Call, S.Operands[Index]))
      return Argument->get();
    std::optional<int64_t> Literal = inlinePTXConstant(Call, S.Operands[Index]);
    return Literal ? ConstantInt::get(Type::getInt32Ty(Call.getContext()),
                                      static_cast<uint32_t>(*Literal))
                   : nullptr;
  };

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

SmallVector<SyncOp, 1> barriers::describeSyncOps(Instruction &I) {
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

StringRef barriers::specialRegister(const Value &V) {
  if (!isa<CallBase>(V) || !V.getType()->isIntegerTy())
    return "";
  StringRef Name = nvvmName(V);
  if (Name.consume_front("read.ptx.sreg.") || Name == "activemask")
    return Name;
  SmallVector<PTXStatement, 2> Statements = inlinePTXOf(V);
  if (Statements.size() != 1)
    return "";
  const PTXStatement &S = Statements.front();
  if (S.Opcode == "activemask")
    return S.Opcode;
  if (S.Opcode == "mov" && S.Operands.size() == 2 &&
      S.Operands[1].starts_with("%"))
    return S.Operands[1].ltrim('%');
  return "";
}

bool barriers::isAtomicUpdate(const Instruction &I) {
  return isa<AtomicRMWInst, AtomicCmpXchgInst>(I) ||
         nvvmName(I).starts_with("atomic.") || executesPTX(I, "atom");
}

bool barriers::exitsThread(const Instruction &I) {
  return nvvmName(I) == "exit" || executesPTX(I, "exit");
}

bool barriers::abortsKernel(const Instruction &I) {
  StringRef Name = calleeName(I);
  return Name == "__assertfail" || Name == "__assert_fail" ||
         Name == "llvm.trap" || executesPTX(I, "trap");
}
