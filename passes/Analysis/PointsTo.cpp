//===- PointsTo.cpp - Where the addresses of local objects go -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/PointsTo.h"
#include "Analysis/CallTree.h"
#include "NVPTX/InlinePTX.h"
#include "NVPTX/Target.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/Support/Regex.h"

using namespace llvm;
using namespace ptxguard;

namespace {
/// What a call whose body is out of sight may do with its arguments.
enum class Effect {
  /// At most compute its result from them.
  Computes,
  /// Ask or assume which address space they are in.
  NeedsLocal,
  /// Access what they point to, but not follow pointers that it finds there.
  Accesses,
  Anything,
};
} // namespace

static bool mayPrintStrings(const CallBase &Printf) {
  StringRef Format;
  return Printf.arg_empty() ||
         !getConstantStringInfo(Printf.getArgOperand(0), Format) ||
         Regex("%[-+ #0-9.*hl]*s").match(Format);
}

static Effect effectOf(const CallBase &Call) {
  if (Call.isInlineAsm()) {
    StringRef Text = inlinePTXText(Call);
    if (Text.contains(".local") || Text.contains("isspacep.global"))
      return Effect::NeedsLocal;
    return Text.contains('[') || Text.contains("call") || hasMemoryOperand(Call)
               ? Effect::Anything
               : Effect::Computes;
  }
  if (const auto *Builtin = dyn_cast<IntrinsicInst>(&Call)) {
    Intrinsic::ID ID = Builtin->getIntrinsicID();
    if (ID == Intrinsic::nvvm_isspacep_local ||
        ID == Intrinsic::nvvm_isspacep_global)
      return Effect::NeedsLocal;
    return Builtin->isAssumeLikeIntrinsic() ||
                   Builtin->onlyAccessesInaccessibleMemory()
               ? Effect::Computes
               : Effect::Anything;
  }
  const Function *Callee = Call.getCalledFunction();
  if (!Callee || !Callee->isDeclaration())
    return Effect::Anything;
  StringRef Name = Callee->getName();
  if (Name == "vprintf")
    return mayPrintStrings(Call) ? Effect::Anything : Effect::Accesses;
  return Name.starts_with("__nv_") || isSystemCall(*Callee) ? Effect::Accesses
                                                            : Effect::Anything;
}

static bool canHoldAddress(const Value &V) {
  TypeSize Bits = V.getType()->getPrimitiveSizeInBits();
  return Bits.isZero() || Bits.getKnownMinValue() >= 64;
}

PointsTo::PointsTo(const CallTree &Tree) {
  Elsewhere.set(0);
  Objects.emplace_back().Contents = Elsewhere;
  for (Function &F : make_pointee_range(Tree.functions())) {
    for (const Instruction &I : instructions(F))
      if (const auto *Alloca = dyn_cast<AllocaInst>(&I)) {
        Targets[Alloca].set(Objects.size());
        Numbers[Alloca] = Objects.size();
        Object &New = Objects.emplace_back();
        New.Alloca = Alloca;
        if (Alloca->getAddressSpace() != NVPTXAS::ADDRESS_SPACE_GENERIC)
          New.LocalUse = Alloca;
      }
    bool HasUnseenCallers = &F == &Tree.kernel() || Tree.isBehindPointer(F);
    for (const Argument &Parameter : F.args()) {
      if (Parameter.hasByValAttr() && &F != &Tree.kernel()) {
        Targets[&Parameter].set(Objects.size());
        Objects.emplace_back().Contents = Elsewhere;
      }
      if (HasUnseenCallers)
        flow(Parameter, Elsewhere);
    }
  }

  // Arguments flow down the tree and results up it, so the sweeps alternate.
  SmallVector<Function *> Order(Tree.functions());
  while (std::exchange(Changed, false)) {
    std::reverse(Order.begin(), Order.end());
    for (Function *F : Order)
      for (const Instruction &I : instructions(F))
        visit(I);
  }
}

Pointing
PointsTo::pointsInto(const Value &Pointer,
                     function_ref<bool(const AllocaInst &)> InSet) const {
  bool Inside = false, Outside = false;
  for (unsigned Number : targets(Pointer)) {
    const AllocaInst *Alloca = Objects[Number].Alloca;
    (Alloca && InSet(*Alloca) ? Inside : Outside) = true;
  }
  return !Inside   ? Pointing::Never
         : Outside ? Pointing::Sometimes
                   : Pointing::Always;
}

PointsTo::Set PointsTo::targets(const Value &V) const {
  if (!isa<Constant>(V))
    return Targets.lookup(&V);
  return isa<ConstantData>(V) ? Set() : Elsewhere;
}

PointsTo::Set PointsTo::operandTargets(const Instruction &I) const {
  const auto *Call = dyn_cast<CallBase>(&I);
  Set All;
  for (const Value *Operand : Call ? Call->args() : I.operands())
    All |= targets(*Operand);
  return All;
}

PointsTo::Set PointsTo::contents(const Set &Containers) const {
  Set All;
  for (unsigned Number : Containers)
    All |= Objects[Number].Contents;
  return All;
}

void PointsTo::flow(const Value &To, const Set &From) {
  if (!From.empty())
    Changed |= Targets[&To] |= From;
}

void PointsTo::store(const Set &Containers, const Set &Stored) {
  for (unsigned Number : Containers)
    Changed |= Objects[Number].Contents |= Stored;
}

void PointsTo::store(const Value &Pointer, const Value &Stored) {
  // Any other bits may be read back as the address of anything.
  store(targets(Pointer), Stored.getType()->isPointerTy()
                              ? targets(Stored)
                              : targets(Stored) | Elsewhere);
}

void PointsTo::expose(Set Exposed, const CallBase &Call, bool FollowPointers) {
  if (FollowPointers) {
    // The call may leave these addresses anywhere, or find others there.
    Exposed |= Elsewhere;
    for (bool Grew = true; Grew;)
      Grew = Exposed |= contents(Exposed);
  }
  store(Exposed, Elsewhere);
  for (unsigned Number : Exposed)
    if (!Objects[Number].Escape)
      Objects[Number].Escape = &Call;
}

void PointsTo::requireLocal(const Instruction &User) {
  for (unsigned Number : operandTargets(User))
    if (!Objects[Number].LocalUse)
      Objects[Number].LocalUse = &User;
}

void PointsTo::visitCall(const CallBase &Call) {
  if (const Function *Callee = copyableCallee(Call)) {
    for (auto [Parameter, Given] : zip_equal(Callee->args(), Call.args())) {
      if (!Parameter.hasByValAttr()) {
        flow(Parameter, targets(*Given));
        continue;
      }
      store(targets(Parameter), contents(targets(*Given)));
      // The back end reads it. Only a small one is worth copying into the frame
      // for that.
      constexpr uint64_t MaxCopiedBytes = 4096;
      if (Parameter.getPassPointeeByValueCopySize(Call.getDataLayout()) >
          MaxCopiedBytes)
        expose(targets(*Given), Call, /*FollowPointers=*/false);
    }
    return flow(Call, Targets.lookup(Callee));
  }
  if (const auto *Copy = dyn_cast<MemTransferInst>(&Call))
    return store(targets(*Copy->getRawDest()),
                 contents(targets(*Copy->getRawSource())));
  if (const auto *Fill = dyn_cast<MemSetInst>(&Call))
    return store(*Fill->getRawDest(), *Fill->getValue());

  flow(Call, operandTargets(Call) | Elsewhere);
  Effect Does = effectOf(Call);
  if (Does == Effect::Computes)
    return;
  if (Does == Effect::NeedsLocal) {
    requireLocal(Call);
    if (!Call.isInlineAsm())
      return;
  }
  Set Given;
  for (const Value *Argument : Call.args())
    if (canHoldAddress(*Argument))
      Given |= targets(*Argument);
  bool SeesOnlyArguments = Call.isInlineAsm() || isa<IntrinsicInst>(Call);
  if (!Given.empty() || !SeesOnlyArguments)
    expose(Given, Call, Does != Effect::Accesses);
}

void PointsTo::visit(const Instruction &I) {
  switch (I.getOpcode()) {
  case Instruction::Alloca:
  case Instruction::ICmp:
  case Instruction::FCmp:
    return;
  case Instruction::Load:
    return flow(I, contents(targets(*I.getOperand(0))));
  case Instruction::Store:
    return store(*I.getOperand(1), *I.getOperand(0));
  case Instruction::AtomicRMW:
  case Instruction::AtomicCmpXchg:
    store(*I.getOperand(0), *I.getOperand(I.getNumOperands() - 1));
    return flow(I, contents(targets(*I.getOperand(0))));
  case Instruction::GetElementPtr:
    // An offset from null is how some front ends spell inttoptr.
    if (isa<ConstantData>(I.getOperand(0)))
      return flow(I, operandTargets(I) | Elsewhere);
    return flow(I, targets(*I.getOperand(0)));
  case Instruction::Select:
    return flow(I, targets(*I.getOperand(1)) | targets(*I.getOperand(2)));
  case Instruction::AddrSpaceCast:
    if (I.getType()->getPointerAddressSpace() == NVPTXAS::ADDRESS_SPACE_LOCAL)
      requireLocal(I);
    [[fallthrough]];
  case Instruction::PHI:
  case Instruction::Freeze:
    return flow(I, operandTargets(I));
  case Instruction::Ret:
    return flow(*I.getFunction(), operandTargets(I));
  case Instruction::VAArg:
    requireLocal(I);
    return flow(I, Elsewhere);
  default:
    if (const auto *Call = dyn_cast<CallBase>(&I))
      return visitCall(*Call);
    if (I.getType()->isPointerTy())
      flow(I, Elsewhere);
    if (!I.getType()->isVoidTy())
      flow(I, operandTargets(I));
  }
}
