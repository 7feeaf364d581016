//===- PointerFlow.cpp - Where an object's address goes -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/PointerFlow.h"
#include "NVPTX/Target.h"
#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Operator.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

using namespace llvm;
using namespace ptxguard;

bool PointerFlow::isWritten() const {
  return any_of(Accesses, [](const Access &A) {
    return A.Kind != ABI::AccessKind::Read;
  });
}

SmallVector<CallBase *> ptxguard::directCalls(Function &F) {
  SmallVector<CallBase *> Calls;
  for (Use &U : F.uses())
    if (auto *Call = dyn_cast<CallBase>(U.getUser());
        Call && Call->isCallee(&U) && Call->getCalledFunction() == &F)
      Calls.push_back(Call);
  return Calls;
}

/// Whether \p C ends up only in lists such as `llvm.used`, or nowhere.
static bool isOnlyListed(const User *C) {
  if (const auto *GV = dyn_cast<GlobalValue>(C))
    return GV->getName().starts_with("llvm.");
  return isa<Constant>(C) && all_of(C->users(), isOnlyListed);
}

namespace {
/// Each follow function returns whether it accounted for the use.
class FlowWalker {
public:
  PointerFlow walk(Value &Root) {
    Flow.Pointers.insert(&Root);
    for (size_t Next = 0; Next != Flow.Pointers.size(); ++Next)
      for (Use &U : Flow.Pointers[Next]->uses())
        if (!follow(U))
          Flow.Escapes.push_back(&U);
    return std::move(Flow);
  }

private:
  bool follow(Use &U) {
    User *Consumer = U.getUser();
    if (isOnlyListed(Consumer) || isa<ICmpInst>(Consumer))
      return true;
    if (auto *I = dyn_cast<Instruction>(Consumer); I && isa<Constant>(U.get()))
      noteSource(*I->getFunction());
    if (isa<GEPOperator, AddrSpaceCastOperator, BitCastOperator, PHINode,
            SelectInst, FreezeInst>(Consumer)) {
      if (!Consumer->getType()->isPointerTy())
        return false;
      Flow.Pointers.insert(Consumer);
      return true;
    }
    auto *I = dyn_cast<Instruction>(Consumer);
    if (!I)
      return false;
    if (recordAccess(*I, U))
      return true;
    if (auto *Store = dyn_cast<StoreInst>(I))
      return followSlot(*Store);
    if (auto *Call = dyn_cast<CallBase>(I))
      return followCall(*Call, U);
    return isa<ReturnInst>(I) && followReturn(*I->getFunction());
  }

  bool recordAccess(Instruction &I, Use &U) {
    bool Found = false;
    for (const Access &A : describeAccesses(I).Known) {
      if (A.Address != &U)
        continue;
      Flow.Accesses.push_back(A);
      Found = true;
    }
    // Inline PTX may do anything else with the address as well.
    auto *Call = dyn_cast<CallBase>(&I);
    return Found && !(Call && Call->isInlineAsm());
  }

  bool followSlot(StoreInst &Store) {
    auto *Slot = dyn_cast<AllocaInst>(Store.getPointerOperand());
    if (Slots.contains(Slot))
      return true;
    if (!Slot || !isAllocaPromotable(Slot))
      return false;
    Slots.insert(Slot);
    for (User *Reader : Slot->users())
      if (isa<LoadInst>(Reader))
        Flow.Pointers.insert(Reader);
    return true;
  }

  bool followCall(CallBase &Call, Use &U) {
    if (!Call.isArgOperand(&U))
      return isAssumeLikeIntrinsic(&Call);
    Function *Callee = Call.getCalledFunction();
    if (!Callee || Callee->isDeclaration() || Callee->isInterposable() ||
        Callee->isVarArg() || isKernel(*Callee))
      return false;
    Flow.Pointers.insert(Callee->getArg(Call.getArgOperandNo(&U)));
    Visit &Inside = Visits[Callee];
    Inside.Entries.push_back(&Call);
    if (Inside.Returns)
      Flow.Pointers.insert(&Call);
    return true;
  }

  bool followReturn(Function &F) {
    bool IsGeneric = F.getReturnType()->getPointerAddressSpace() ==
                     NVPTXAS::ADDRESS_SPACE_GENERIC;
    if (Visit &Inside = Visits[&F]; !std::exchange(Inside.Returns, true)) {
      Flow.Pointers.insert_range(Inside.Entries);
      // A result of any other type can only change for all calls at once.
      Inside.IsSource |= !IsGeneric;
      if (Inside.IsSource)
        returnToAll(F);
    }
    // Another module can take a generic pointer wherever it points.
    return !F.hasAddressTaken() && (IsGeneric || F.hasLocalLinkage());
  }

  void noteSource(Function &F) {
    Visit &Inside = Visits[&F];
    if (!std::exchange(Inside.IsSource, true) && Inside.Returns)
      returnToAll(F);
  }

  void returnToAll(Function &F) {
    for (CallBase *Call : directCalls(F)) {
      Flow.Pointers.insert(Call);
      noteSource(*Call->getFunction());
    }
  }

  /// An accessor that many objects share returns each address only to the calls
  /// that passed it in.
  struct Visit {
    SmallVector<CallBase *, 2> Entries;
    /// The function may have the address without being passed it.
    bool IsSource = false;
    bool Returns = false;
  };

  DenseMap<Function *, Visit> Visits;
  /// The stack slots whose loads are in the flow.
  SmallPtrSet<AllocaInst *, 8> Slots;
  PointerFlow Flow;
};
} // namespace

PointerFlow ptxguard::followPointer(Value &Root) {
  return FlowWalker().walk(Root);
}
