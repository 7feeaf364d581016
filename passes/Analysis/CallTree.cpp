//===- CallTree.cpp - The functions that a kernel can reach ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/CallTree.h"
#include "NVPTX/Target.h"
#include "Support/SourcePlace.h"
#include "llvm/ADT/SCCIterator.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Transforms/Utils/CallPromotionUtils.h"

using namespace llvm;
using namespace ptxguard;

template <> struct llvm::GraphTraits<const CallTree::Node *> {
  using NodeRef = const CallTree::Node *;
  static NodeRef calleeOf(const CallTree::Edge &E) { return E.Callee; }
  using ChildIteratorType =
      mapped_iterator<const CallTree::Edge *, decltype(&calleeOf)>;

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

Function *ptxguard::namedCallee(const CallBase &Call) {
  return dyn_cast<Function>(
      Call.getCalledOperand()->stripPointerCastsAndAliases());
}

Function *ptxguard::copyableCallee(const CallBase &Call) {
  Function *Callee = namedCallee(Call);
  auto *Name = dyn_cast<GlobalValue>(Call.getCalledOperand());
  return isa<CallInst>(Call) && Callee && isCopyable(*Callee) && Name &&
                 !Name->isInterposable() &&
                 Callee->getFunctionType() == Call.getFunctionType()
             ? Callee
             : nullptr;
}

bool ptxguard::mayBeCalledThroughPointer(const Function &F) {
  return !isKernel(F) &&
         F.hasAddressTaken(nullptr, /*IgnoreCallbackUses=*/false,
                           /*IgnoreAssumeLikeCalls=*/true,
                           /*IgnoreLLVMUsed=*/true);
}

/// Whether \p Call is known to run none of the user's code.
static bool callsBuiltin(const CallBase &Call) {
  const Function *Callee = namedCallee(Call);
  return Call.isInlineAsm() ||
         (Callee && (Callee->isIntrinsic() || isSystemCall(*Callee) ||
                     Callee->hasFnAttribute(RuntimeAttribute)));
}

CallTree::CallTree(ArrayRef<Function *> Roots, bool OnlyCopyable) {
  SmallVector<Node *> Work;
  auto Reach = [&](Function *F) {
    auto [Known, IsNew] = Nodes.try_emplace(F, Node{F, {}});
    if (IsNew)
      Work.push_back(&Known->second);
    return &Known->second;
  };
  Node Top{nullptr, {}};
  for (Function *Root : Roots)
    Top.Calls.push_back({nullptr, Reach(Root)});

  std::optional<SmallVector<Function *>> Targets;
  SmallVector<const Node *> BehindPointer;
  while (!Work.empty()) {
    Node &Caller = *Work.pop_back_val();
    for (Instruction &I : instructions(Caller.F)) {
      auto *Call = dyn_cast<CallBase>(&I);
      if (!Call || callsBuiltin(*Call))
        continue;
      Function *Callee =
          OnlyCopyable ? copyableCallee(*Call) : namedCallee(*Call);
      if (Callee && isUserCode(*Callee))
        Caller.Calls.push_back({Call, Reach(Callee)});
      CallsUnseenCode |= !copyableCallee(*Call);
      if (!Call->isIndirectCall() || !isa<CallInst>(Call))
        continue;
      if (!Targets)
        Targets.emplace(make_pointer_range(
            make_filter_range(*Call->getModule(), [&](Function &F) {
              return (OnlyCopyable ? isCopyable(F) : isUserCode(F)) &&
                     mayBeCalledThroughPointer(F);
            })));
      for (Function *Target : *Targets)
        if (isLegalToPromote(*Call, Target))
          Caller.Calls.push_back(
              {Call, BehindPointer.emplace_back(Reach(Target))});
    }
  }
  while (!BehindPointer.empty())
    if (const Node *N = BehindPointer.pop_back_val();
        !std::exchange(Nodes.at(N->F).IsBehindPointer, true))
      append_range(BehindPointer, children<const Node *>(N));

  for (auto Cycle = scc_begin<const Node *>(&Top); Cycle->front() != &Top;
       ++Cycle) {
    for (const Node *Member : *Cycle) {
      Nodes.at(Member->F).Group = Groups.size();
      Functions.push_back(Member->F);
    }
    Groups.push_back({{Cycle->begin(), Cycle->end()}, Cycle.hasCycle()});
  }
  assert(Functions.size() == Nodes.size() && "a function is in no group");
}

DenseSet<const Function *>
CallTree::reaching(function_ref<bool(Function &)> Matches) const {
  DenseSet<const Function *> Found;
  auto CallsFound = [&](const Edge &E) { return Found.contains(E.Callee->F); };
  for (const Group &G : Groups)
    if (any_of(G.Members, [&](const Node *Member) {
          return any_of(Member->Calls, CallsFound) || Matches(*Member->F);
        }))
      for (const Node *Member : G.Members)
        Found.insert(Member->F);
  return Found;
}

CallTree::Stack
CallTree::stack(function_ref<uint64_t(Function &)> FrameBytes) const {
  assert(!Groups.empty() && "a stack needs a kernel");
  Stack Result;
  // For each group, where its frames end, and the group on which they lie.
  SmallVector<std::pair<uint64_t, const Group *>> Tops;
  for (const Group &G : Groups) {
    uint64_t Top = 0;
    const Group *Below = nullptr;
    for (const Node *Member : G.Members)
      for (const Edge &E : Member->Calls)
        if (unsigned Index = E.Callee->Group;
            Index < Tops.size() && (!Below || Tops[Index].first > Top)) {
          Top = Tops[Index].first;
          Below = &Groups[Index];
        }
    for (const Node *Member : G.Members) {
      Result.Offsets[Member->F] = Top;
      Top = SaturatingAdd(Top, FrameBytes(*Member->F));
    }
    Tops.emplace_back(Top, Below);
  }
  Result.Bytes = Tops.back().first;
  for (const Group *G = &Groups.back(); G; G = Tops[G - Groups.data()].second)
    for (const Node *Member : G->Members)
      Result.Deepest.push_back(Member->F);
  return Result;
}

SmallVector<const DILocation *>
ptxguard::placesToShow(const DILocation *Loc, ArrayRef<Function *> Roots) {
  if (!Loc || usersLine(Loc))
    return {Loc};
  CallTree Tree(Roots);
  DenseSet<const Function *> Leading = Tree.reaching([&](Function &F) {
    return F.getSubprogram() == Loc->getInlinedAtScope()->getSubprogram();
  });
  SmallVector<const DILocation *> Lines;
  for (Function *F : Tree.functions())
    for (auto [Call, Callee] : Tree.callsIn(*F))
      if (const DISubprogram *Source = Callee->F->getSubprogram();
          Source && isSystemFile(Source->getFile()) &&
          Leading.contains(Callee->F) && usersLine(Call->getDebugLoc()))
        Lines.push_back(Call->getDebugLoc());
  return Lines.empty() ? SmallVector{Loc} : Lines;
}

SmallPtrSet<Function *, 16>
ptxguard::functionsRunningWith(ArrayRef<Function *> Functions,
                               function_ref<bool(Function &)> Matches) {
  DenseSet<const Function *> Reaching = CallTree(Functions).reaching(Matches);
  SmallVector<Function *> Callers(make_filter_range(
      Functions, [&](Function *F) { return Reaching.contains(F); }));
  return {from_range, CallTree(Callers).functions()};
}
