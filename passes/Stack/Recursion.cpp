//===- Recursion.cpp - The cycles of calls in a module --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Stack/Recursion.h"
#include "Analysis/CallTree.h"
#include "NVPTX/Target.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;
using namespace ptxguard;

/// For the registers that a function saves, and for a report.
static constexpr uint64_t BytesForCall = 1024;
/// For a cycle in another file.
static constexpr uint32_t UnknownMargin = 8 << 10;
/// Half of the largest stack that a thread can have.
static constexpr uint32_t MostMargin = 256 << 10;

/// Only ptxas knows the true size. If this is too small, an overflow is an
/// illegal address, as it is without a check.
static uint64_t estimateFrame(Function &F) {
  uint64_t Bytes = BytesForCall;
  for (Instruction &I : instructions(F))
    if (auto *Alloca = dyn_cast<AllocaInst>(&I))
      Bytes += Alloca->getAllocationSize(F.getDataLayout())
                   .value_or(TypeSize::getZero())
                   .getKnownMinValue();
  return Bytes;
}

static bool canPassDepth(const CallTree &Tree, const CallTree::Group &Cycle) {
  return all_of(Cycle.Members, [&](const CallTree::Node *Member) {
    return all_of(Tree.callsIn(*Member->F), [&](const CallTree::Edge &E) {
      return !E.Call->isMustTailCall() &&
             (E.Callee->Group != Member->Group || copyableCallee(*E.Call));
    });
  });
}

static bool callsOtherFile(Function &F) {
  return any_of(instructions(F), [](Instruction &I) {
    auto *Call = dyn_cast<CallBase>(&I);
    Function *Callee = Call ? namedCallee(*Call) : nullptr;
    return Call && (Call->isIndirectCall() ||
                    (Callee && Callee->isDeclaration() &&
                     !Callee->isIntrinsic() && !isSystemCall(*Callee)));
  });
}

Recursion ptxguard::findRecursion(Module &M, bool IsRelocatable) {
  SmallVector<Function *> All(
      make_pointer_range(make_filter_range(M, isUserCode)));
  CallTree Tree(All);
  DenseSet<const Function *> Leaving;
  if (IsRelocatable)
    Leaving = Tree.reaching(callsOtherFile);

  Recursion Found;
  // For each group, the stack of one pass through it and its callees, and the
  // widest margin of a cycle there.
  std::vector<uint64_t> Needs;
  std::vector<uint32_t> Margins;
  for (const CallTree::Group &G : Tree.groups()) {
    uint64_t Own = 0, Below = 0;
    uint32_t Margin = 0;
    for (const CallTree::Node *Member : G.Members) {
      Own = std::max(Own, estimateFrame(*Member->F));
      for (const CallTree::Edge &E : Member->Calls)
        if (E.Callee->Group != Member->Group) {
          Below = std::max(Below, Needs[E.Callee->Group]);
          Margin = std::max(Margin, Margins[E.Callee->Group]);
        }
    }
    Function &First = *G.Members.front()->F;
    bool IsNew = !First.hasFnAttribute(StackAttribute);
    if (G.IsRecursive) {
      uint32_t OfCycle = std::min<uint64_t>(
          Own + std::max(Own, Below) + BytesForCall, MostMargin);
      Margin = std::max(Margin, OfCycle);
      if (IsNew)
        Found.Cycles.push_back(
            {map_to_vector<1>(G.Members, std::mem_fn(&CallTree::Node::F)),
             OfCycle, canPassDepth(Tree, G)});
    }
    Needs.push_back(Own + Below);
    Margins.push_back(Margin);
    if (bool Leaves = Leaving.contains(&First);
        IsNew && isKernel(First) && (Margin || Leaves))
      Found.Kernels.push_back(
          {&First, std::max(Margin, Leaves ? UnknownMargin : 0), !Margin});
  }
  return Found;
}
