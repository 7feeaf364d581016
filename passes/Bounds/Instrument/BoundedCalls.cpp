//===- BoundedCalls.cpp - Passing bounds through calls --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A function whose checks need its caller's bounds moves its body to a function
// `f$bounded` with more parameters. `f` stays, for callers that cannot pass
// them, and finds them in the current table.
//
//===----------------------------------------------------------------------===//

#include "Bounds/Instrument/ShadowBounds.h"
#include "Support/Signature.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::bounds;

static AttributeList withoutResultAttributes(AttributeList List,
                                             LLVMContext &C) {
  for (unsigned Index : List.indexes())
    List = List.removeAttributeAtIndex(C, Index, Attribute::Returned);
  return List.removeAttributesAtIndex(C, AttributeList::ReturnIndex)
      .removeFnAttribute(C, Attribute::AllocSize)
      .removeFnAttribute(C, Attribute::AllocKind);
}

/// Calls \p Bounded at the builder's place, and returns the original result.
static Value *callBounded(IRBuilderBase &Builder, Function &Bounded,
                          SmallVector<Value *> Arguments,
                          ArrayRef<Value *> Extra, AttributeList Attributes,
                          bool ReturnsBounds,
                          ArrayRef<OperandBundleDef> Bundles = {}) {
  append_range(Arguments, Extra);
  CallInst *Call = Builder.CreateCall(&Bounded, Arguments, Bundles);
  Call->setCallingConv(Bounded.getCallingConv());
  Call->setAttributes(
      ReturnsBounds ? withoutResultAttributes(Attributes, Call->getContext())
                    : Attributes);
  return ReturnsBounds ? Builder.CreateExtractValue(Call, 0) : Call;
}

Function *bounds::passBoundsThroughCalls(Function &F, const Needs &Needed,
                                         Conventions &All) {
  bool TakesTable = Needed.Table || Needed.Version;
  if (Needed.Calls.empty() ||
      (Needed.Parameters.empty() && !Needed.Result && !TakesTable))
    return &F;

  LLVMContext &C = F.getContext();
  IRBuilder<> Builder(C);
  Shadow Unknown = Shadow::unknown(C);
  Convention Agreed;
  Agreed.ReturnsBounds = Needed.Result;
  Agreed.ResultFrom = Needed.ResultSuppliers;
  SmallVector<Value *> Extra;
  for (auto [Parameter, From] :
       zip_equal(Needed.Parameters, Needed.ParameterSuppliers)) {
    Agreed.Parameters.push_back(
        {Parameter, unsigned(F.arg_size() + Extra.size()), From});
    append_range(Extra, Unknown.parts());
  }
  if (TakesTable) {
    Agreed.Table = F.arg_size() + Extra.size();
    Extra.append({Builder.getInt64(0), Builder.getInt64(0)});
  }
  Constant *EmptyResult = nullptr;
  if (Needed.Result)
    EmptyResult = ConstantStruct::getAnon(
        {PoisonValue::get(F.getReturnType()), cast<Constant>(Unknown.Offset),
         cast<Constant>(Unknown.Size), cast<Constant>(Unknown.Object)});

  SmallVector<Type *> Types(F.getFunctionType()->params());
  for (Value *Each : Extra)
    Types.push_back(Each->getType());
  Function *Bounded = moveBodyToNewType(
      F, FunctionType::get(EmptyResult ? EmptyResult->getType()
                                       : F.getReturnType(),
                           Types, /*isVarArg=*/false));
  F.takeName(Bounded);
  Bounded->setName(F.getName() + "$bounded");
  Bounded->setLinkage(GlobalValue::InternalLinkage);
  Bounded->setComdat(nullptr);
  for (auto [Old, Same] : zip_first(F.args(), Bounded->args()))
    Old.replaceAllUsesWith(&Same);
  if (EmptyResult) {
    Bounded->setAttributes(
        withoutResultAttributes(Bounded->getAttributes(), C));
    Bounded->addFnAttr(ReturnsBoundsAttribute);
    for (BasicBlock &Block : *Bounded)
      if (auto *Return = dyn_cast<ReturnInst>(Block.getTerminator()))
        Return->setOperand(
            0, InsertValueInst::Create(EmptyResult, Return->getReturnValue(), 0,
                                       "", Return->getIterator()));
  }

  for (CallInst *Call : Needed.Calls) {
    SmallVector<OperandBundleDef, 1> Bundles;
    Call->getOperandBundlesAsDefs(Bundles);
    Builder.SetInsertPoint(Call);
    Call->replaceAllUsesWith(
        callBounded(Builder, *Bounded, SmallVector<Value *>(Call->args()),
                    Extra, Call->getAttributes(), Needed.Result, Bundles));
    Call->eraseFromParent();
  }

  IRBuilder<> Stub(BasicBlock::Create(C, "", &F));
  Value *Result = callBounded(
      Stub, *Bounded, SmallVector<Value *>(make_pointer_range(F.args())), Extra,
      F.getAttributes().removeFnAttributes(C), Needed.Result);
  Stub.CreateRet(F.getReturnType()->isVoidTy() ? nullptr : Result);
  All[Bounded] = Agreed;
  return Bounded;
}
