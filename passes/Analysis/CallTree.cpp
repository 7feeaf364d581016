//===- CallTree.cpp - The functions that a kernel can reach ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/CallTree.h"
#include "NVPTX/Target.h"
#include "llvm/ADT/SCCIterator.h"
#include "llvm/IR/GlobalAlias.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Transforms/Utils/CallPromotionUtils.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::locals;

template <> struct llvm::GraphTraits<const CallMap::Node *> {
  using NodeRef = const CallMap::Node *;
  static NodeRef calleeOf(const CallMap::Edge &E) { return E.Callee; }
  using ChildIteratorType =
      mapped_iterator<const CallMap::Edge *, decltype(&calleeOf)>;

  // NOLINTBEGIN(readability-identifier-naming)
  static NodeRef getEntryNode(NodeRef N) { return N; }
  static ChildIteratorType child_begin(NodeRef N) {
    return {N->Calls.begin(), calleeOf};
  }
  static ChildIteratorType child_end(NodeRef N) {
    return {N->Calls.end(), calleeOf};
  }
  // NOLINTEND(readability-identifier-naming)
};

static bool isCopyable(const Function &F) {
  return isUserCode(F) && !isKernel(F) && !F.isInterposable() && !F.isVarArg();
}

Function *locals::visibleCallee(const CallBase &Call) {
  Value *Target = Call.getCalledOperand();
  if (auto *Alias = dyn_cast<GlobalAlias>(Target);
      Alias && !Alias->isInterposable())
    Target = Alias->getAliasee();
  auto *Callee = dyn_cast<Function>(Target);
  return isa<CallInst>(Call) && Callee && isCopyable(*Callee) &&
                 Callee->getFunctionType() == Call.getFunctionType()
             ? Callee
             : nullptr;
}

CallMap::CallMap(Module &M) {
  SmallVector<Function *> AddressTaken;
  for (Function &F : M) {
    if (!isUserCode(F))
      continue;
    Nodes[&F].F = &F;
    if (isCopyable(F) &&
        F.hasAddressTaken(nullptr, /*IgnoreCallbackUses=*/false,
                          /*IgnoreAssumeLikeCalls=*/true,
                          /*IgnoreLLVMUsed=*/true))
      AddressTaken.push_back(&F);
  }

  for (Node &Caller : make_second_range(Nodes))
    for (Instruction &I : instructions(Caller.F)) {
      auto *Call = dyn_cast<CallInst>(&I);
      if (!Call)
        continue;
      if (Function *Callee = visibleCallee(*Call))
        Caller.Calls.push_back({Call, &Nodes.at(Callee)});
      else if (Call->isIndirectCall())
        for (Function *Target : AddressTaken)
          if (isLegalToPromote(*Call, Target))
            Caller.Calls.push_back({Call, &Nodes.at(Target)});
    }
}

CallTree::CallTree(const CallMap &Calls, const Function &Kernel) {
  for (auto Cycle = scc_begin(&Calls[Kernel]); !Cycle.isAtEnd(); ++Cycle) {
    unsigned Index = Groups.size();
    Group &G = Groups.emplace_back(
        Group{{Cycle->begin(), Cycle->end()}, {}, Cycle.hasCycle()});
    append_range(Nodes, G.Members);
    for (const CallMap::Node *Member : G.Members)
      GroupOf[Member->F] = Index;
    for (const CallMap::Node *Member : G.Members)
      for (const CallMap::Edge &E : Member->Calls)
        if (unsigned Callee = GroupOf.at(E.Callee->F); Callee != Index)
          G.Callees.push_back(Callee);
  }

  SmallVector<const CallMap::Node *> Work;
  for (const CallMap::Node *Caller : Nodes)
    for (const CallMap::Edge &E : Caller->Calls)
      if (!E.isDirect())
        Work.push_back(E.Callee);
  while (!Work.empty())
    if (const CallMap::Node *N = Work.pop_back_val();
        BehindPointer.insert(N->F).second)
      append_range(Work, children<const CallMap::Node *>(N));
}

CallTree::Stack
CallTree::stack(function_ref<uint64_t(Function &)> FrameBytes) const {
  Stack Result;
  SmallVector<uint64_t> Tops;
  auto DeepestCallee = [&](const Group &G) {
    return max_element(
        G.Callees, [&](unsigned A, unsigned B) { return Tops[A] < Tops[B]; });
  };
  for (const Group &G : Groups) {
    uint64_t Top = G.Callees.empty() ? 0 : Tops[*DeepestCallee(G)];
    for (const CallMap::Node *Member : G.Members) {
      Result.Offsets[Member->F] = Top;
      Top = SaturatingAdd(Top, FrameBytes(*Member->F));
    }
    Tops.push_back(Top);
  }
  Result.Bytes = Tops.back();

  for (const Group *G = &Groups.back();; G = &Groups[*DeepestCallee(*G)]) {
    for (const CallMap::Node *Member : G->Members)
      Result.Deepest.push_back(Member->F);
    if (G->Callees.empty())
      return Result;
  }
}
