//===- MoveToGlobal.cpp - Moving variables out of the bank ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// CUDA front ends cast a variable to a generic pointer at once, and then only
// that cast changes. Other IR computes with `ptr addrspace(4)`. Those values
// become generic, since a phi or a parameter may also carry a variable that
// stays; the back end infers the space again wherever there is just one.
//
//===----------------------------------------------------------------------===//

#include "Constants/Demotion.h"
#include "NVPTX/Target.h"
#include "Support/Markers.h"
#include "Support/Signature.h"
#include "llvm/ADT/SetOperations.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Operator.h"
#include "llvm/IR/ValueHandle.h"

using namespace llvm;
using namespace ptxguard;
using namespace NVPTXAS;

bool ptxguard::isConstantPointer(const Value &V) {
  return V.getType()->isPointerTy() &&
         V.getType()->getPointerAddressSpace() == ADDRESS_SPACE_CONST;
}

/// Whether \p U, of a constant pointer, can take a generic one in its place.
static bool acceptsGeneric(const Use &U) {
  const auto *Call = dyn_cast<CallBase>(U.getUser());
  if (!Call || isa<MemIntrinsic>(Call))
    return true;
  return !isa<IntrinsicInst>(Call) && Call->isArgOperand(&U) &&
         !Call->isByValArgument(Call->getArgOperandNo(&U));
}

SmallVector<Use *> ptxguard::findObstacles(const PointerFlow &Flow) {
  SmallVector<Use *> Obstacles;
  for (Use *U : Flow.Escapes)
    if (isConstantPointer(*U->get()))
      Obstacles.push_back(U);
  for (Value *Pointer : make_filter_range(
           Flow.Pointers, [](Value *V) { return isConstantPointer(*V); }))
    for (Use &U : Pointer->uses())
      if (!acceptsGeneric(U))
        Obstacles.push_back(&U);
  return Obstacles;
}

static PointerType *genericPointer(const Value &V) {
  return PointerType::get(V.getContext(), ADDRESS_SPACE_GENERIC);
}

/// Casts the operand \p U if it is still a constant pointer.
static void makeGeneric(Use &U) {
  Value *V = U.get();
  if (!isConstantPointer(*V))
    return;
  auto *Phi = dyn_cast<PHINode>(U.getUser());
  IRBuilder<> Builder(Phi ? Phi->getIncomingBlock(U)->getTerminator()
                          : cast<Instruction>(U.getUser()));
  Value *Cast = Builder.CreateAddrSpaceCast(V, genericPointer(*V));
  if (Phi)
    Phi->setIncomingValueForBlock(Builder.GetInsertBlock(), Cast);
  else
    U.set(Cast);
}

static void makeSlotGeneric(AllocaInst &Slot) {
  if (Slot.getAllocatedType() == genericPointer(Slot))
    return;
  Slot.setAllocatedType(genericPointer(Slot));
  for (User *U : Slot.users())
    if (auto *Store = dyn_cast<StoreInst>(U))
      makeGeneric(Store->getOperandUse(0));
}

static void redeclare(MemIntrinsic &Call) {
  SmallVector<Type *, 3> Overloads{Call.getRawDest()->getType()};
  if (auto *Transfer = dyn_cast<MemTransferInst>(&Call))
    Overloads.push_back(Transfer->getRawSource()->getType());
  Overloads.push_back(Call.getLength()->getType());
  Call.setCalledFunction(Intrinsic::getOrInsertDeclaration(
      Call.getModule(), Call.getIntrinsicID(), Overloads));
}

/// Makes \p I well typed, now that it or one of its operands is generic.
static void repair(Instruction &I) {
  if (isa<PHINode, SelectInst, ICmpInst>(I)) {
    for_each(I.operands(), makeGeneric);
  } else if (auto *Store = dyn_cast<StoreInst>(&I)) {
    if (auto *Slot = dyn_cast<AllocaInst>(Store->getPointerOperand()))
      makeSlotGeneric(*Slot);
  } else if (auto *Memory = dyn_cast<MemIntrinsic>(&I)) {
    redeclare(*Memory);
  } else if (isa<AddrSpaceCastInst>(I) &&
             I.getType() == I.getOperand(0)->getType()) {
    I.replaceAllUsesWith(I.getOperand(0));
    I.eraseFromParent();
  }
}

/// Keeps \p Old, which has lost its body to \p New, for callers out of sight.
static void forwardTo(Function &New, Function &Old) {
  Old.takeName(&New);
  New.setName(Old.getName() + "$generic");
  New.setLinkage(GlobalValue::InternalLinkage);
  New.setComdat(nullptr);
  IRBuilder<> Builder(BasicBlock::Create(Old.getContext(), "", &Old));
  SmallVector<Value *> Arguments;
  for (auto [From, To] : zip_equal(Old.args(), New.args())) {
    From.mutateType(Old.getFunctionType()->getParamType(From.getArgNo()));
    Arguments.push_back(Builder.CreateAddrSpaceCast(&From, To.getType()));
  }
  CallInst *Call = Builder.CreateCall(&New, Arguments);
  Call->setCallingConv(New.getCallingConv());
  Call->setAttributes(New.getAttributes().removeFnAttributes(New.getContext()));
  Builder.CreateRet(Call->getType()->isVoidTy() ? nullptr : Call);
}

/// `musttail` needs a caller and a callee of one type. PTX has no tail calls.
static void dropMustTail(Instruction *I) {
  if (auto *Call = dyn_cast_if_present<CallInst>(I);
      Call && Call->isMustTailCall())
    Call->setTailCallKind(CallInst::TCK_None);
}

/// Gives \p Old the type that its arguments and returned values now have.
static void repairSignature(Function &Old) {
  SmallVector<Use *> Results;
  for (BasicBlock &Block : Old) {
    dropMustTail(Block.getTerminatingMustTailCall());
    if (auto *Return = dyn_cast<ReturnInst>(Block.getTerminator()))
      append_range(Results, make_pointer_range(Return->operands()));
  }
  Type *Result = Old.getReturnType();
  if (any_of(Results, [&](Use *U) { return U->get()->getType() != Result; })) {
    Result = genericPointer(Old);
    for_each(make_pointee_range(Results), makeGeneric);
  }

  SmallVector<Type *> Parameters;
  for (Argument &Parameter : Old.args()) {
    Parameters.push_back(Parameter.getType());
    Parameter.removeAttr(Attribute::Returned);
  }
  Function *New = moveBodyToNewType(
      Old, FunctionType::get(Result, Parameters, Old.isVarArg()));
  for (auto [From, To] : zip_equal(Old.args(), New->args()))
    From.replaceAllUsesWith(&To);

  for (CallBase *Call : directCalls(Old)) {
    for (auto [Index, Parameter] : enumerate(Parameters)) {
      Call->removeParamAttr(Index, Attribute::Returned);
      if (Call->getArgOperand(Index)->getType() != Parameter)
        makeGeneric(Call->getArgOperandUse(Index));
    }
    dropMustTail(Call);
    Call->setCalledFunction(New);
  }
  if (Old.hasLocalLinkage() && Old.use_empty())
    Old.eraseFromParent();
  else
    forwardTo(*New, Old);
}

/// Retypes every constant pointer that \p Variables flow into, after which
/// instructions use the variables only through a cast.
static void retypeFlows(ArrayRef<GlobalVariable *> Variables) {
  SetVector<Value *> Pointers;
  for (GlobalVariable *GV : Variables)
    for (Value *V : followPointer(*GV).Pointers)
      if (isConstantPointer(*V))
        Pointers.insert(V);

  SetVector<Instruction *> Broken;
  SetVector<Function *> Signatures;
  for (Value *V : Pointers) {
    if (auto *Parameter = dyn_cast<Argument>(V))
      Signatures.insert(Parameter->getParent());
    else if (auto *I = dyn_cast<Instruction>(V))
      Broken.insert(I);
    if (!isa<Constant>(V))
      V->mutateType(genericPointer(*V));
    for (Use &U : make_early_inc_range(V->uses())) {
      auto *I = dyn_cast<Instruction>(U.getUser());
      if (!I)
        continue;
      Broken.insert(I);
      if (isa<ReturnInst>(I))
        Signatures.insert(I->getFunction());
      if (auto *C = dyn_cast<Constant>(V))
        U.set(ConstantExpr::getAddrSpaceCast(C, genericPointer(*C)));
    }
  }
  for_each(make_pointee_range(Broken), repair);
  for_each(make_pointee_range(Signatures), repairSignature);
}

/// Replaces \p Old by \p New, the same address in another space.
static void replaceAddress(Constant &Old, Constant &New) {
  SmallVector<WeakVH> Users(Old.users());
  for (Value *User : Users) {
    // Replacing one constant can destroy another that is built on it.
    auto *Offset = dyn_cast_or_null<ConstantExpr>(User);
    if (!Offset || !isa<GEPOperator>(Offset))
      continue;
    SmallVector<Constant *> Operands{&New};
    for (Value *Index : drop_begin(Offset->operands()))
      Operands.push_back(cast<Constant>(Index));
    replaceAddress(*Offset, *Offset->getWithOperands(Operands, New.getType()));
  }
  // What is left are casts, into which this one folds.
  Old.replaceAllUsesWith(ConstantExpr::getAddrSpaceCast(&New, Old.getType()));
}

/// clang writes the constant space into a variable's debug location. Without
/// that, the back end describes the space that the variable is in.
static void dropDebugAddressClass(GlobalVariable &GV) {
  SmallVector<DIGlobalVariableExpression *, 1> Descriptions;
  GV.getDebugInfo(Descriptions);
  for (DIGlobalVariableExpression *Description : Descriptions) {
    unsigned Class = 0;
    const DIExpression *Rest =
        DIExpression::extractAddressClass(Description->getExpression(), Class);
    // In place, since the compile unit lists this node too.
    constexpr unsigned ExpressionOperand = 1;
    Description->replaceOperandWith(
        ExpressionOperand,
        DIExpression::get(GV.getContext(),
                          Rest ? Rest->getElements() : ArrayRef<uint64_t>()));
  }
}

static GlobalVariable *recreateInGlobalMemory(GlobalVariable &Old) {
  assert(isConstantPointer(Old) && "only variables of the bank move");
  auto *New = new GlobalVariable(
      *Old.getParent(), Old.getValueType(), Old.isConstant(), Old.getLinkage(),
      Old.hasInitializer() ? Old.getInitializer() : nullptr, "", &Old,
      Old.getThreadLocalMode(), ADDRESS_SPACE_GLOBAL);
  New->takeName(&Old);
  New->copyAttributesFrom(&Old);
  New->setComdat(Old.getComdat());
  New->copyMetadata(&Old, /*Offset=*/0);
  dropDebugAddressClass(*New);
  New->addAttribute(DemotedAttribute);
  replaceAddress(Old, *New);
  Old.eraseFromParent();
  return New;
}

/// Lets each load that can only read those of \p Moved that no code writes use
/// the read-only cache.
static void useReadOnlyPath(ArrayRef<GlobalVariable *> Moved) {
  SmallPtrSet<const Value *, 8> Unwritten;
  SetVector<LoadInst *> Loads;
  for (GlobalVariable *GV : Moved) {
    PointerFlow Flow = followPointer(*GV);
    if (Flow.isWritten())
      continue;
    Unwritten.insert(GV);
    for (const Access &A : Flow.Accesses)
      if (auto *Load = dyn_cast<LoadInst>(A.instruction());
          Load && Load->isSimple())
        Loads.insert(Load);
  }

  // In unreachable code an address can be an offset from itself.
  constexpr unsigned MaxOffsets = 1024;
  for (LoadInst *Load : Loads) {
    SmallVector<const Value *> Objects;
    getUnderlyingObjects(Load->getPointerOperand(), Objects, /*LI=*/nullptr,
                         MaxOffsets);
    if (!set_is_subset(Objects, Unwritten))
      continue;
    // The back end wants to see the space, which it does not infer at -O0.
    IRBuilder<> Builder(Load);
    Load->setOperand(
        LoadInst::getPointerOperandIndex(),
        Builder.CreateAddrSpaceCast(Load->getPointerOperand(),
                                    Builder.getPtrTy(ADDRESS_SPACE_GLOBAL)));
    Load->setMetadata(LLVMContext::MD_invariant_load,
                      MDNode::get(Load->getContext(), {}));
  }
}

void ptxguard::moveToGlobal(ArrayRef<GlobalVariable *> Variables) {
  retypeFlows(Variables);
  SmallVector<GlobalVariable *> Moved;
  for (GlobalVariable *GV : Variables)
    Moved.push_back(recreateInGlobalMemory(*GV));
  useReadOnlyPath(Moved);
}
