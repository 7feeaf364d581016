//===- CallTree.h - The functions that a kernel can reach -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_ANALYSIS_CALLTREE_H
#define PTXGUARD_ANALYSIS_CALLTREE_H

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/IR/InstrTypes.h"
#include <map>
#include <vector>

namespace ptxguard {

/// The function that \p Call names, itself or by an alias.
llvm::Function *namedCallee(const llvm::CallBase &Call);

/// The same, if the body that is seen here is the one that runs and a copy of
/// it can take more parameters.
llvm::Function *copyableCallee(const llvm::CallBase &Call);

bool mayBeCalledThroughPointer(const llvm::Function &F);

/// Some functions and all of the user's code that they call. Unlike
/// llvm::CallGraph, it looks through aliases, and leads a call through a
/// pointer to each function of a fitting type whose address is taken.
class CallTree {
public:
  struct Node;
  struct Edge {
    llvm::CallBase *Call;
    const Node *Callee;

    bool isDirect() const { return !Call->isIndirectCall(); }
  };
  struct Node {
    llvm::Function *F;
    llvm::SmallVector<Edge, 4> Calls;
    /// The index of its group.
    unsigned Group = 0;
    /// Some way to it has a call through a pointer.
    bool IsBehindPointer = false;
  };
  /// One function, or a cycle of calls.
  struct Group {
    llvm::SmallVector<const Node *, 1> Members;
    bool IsRecursive;
  };

  /// With \p OnlyCopyable, weak and variadic functions are left out.
  explicit CallTree(llvm::ArrayRef<llvm::Function *> Roots,
                    bool OnlyCopyable = false);
  CallTree(const CallTree &) = delete;

  /// Callees come before their callers, and so a single root comes last.
  llvm::ArrayRef<Group> groups() const { return Groups; }
  /// The members of all groups, in the same order.
  llvm::ArrayRef<llvm::Function *> functions() const { return Functions; }
  llvm::Function &kernel() const { return *Functions.back(); }

  llvm::ArrayRef<Edge> callsIn(const llvm::Function &F) const {
    return Nodes.at(&F).Calls;
  }
  bool isRecursive(const llvm::Function &F) const {
    return Groups[Nodes.at(&F).Group].IsRecursive;
  }
  bool isBehindPointer(const llvm::Function &F) const {
    return Nodes.at(&F).IsBehindPointer;
  }

  /// Whether the user's code is called in a way that has no copyable callee.
  bool callsUnseenCode() const { return CallsUnseenCode; }

  /// The functions that \p Matches, and those that call one at any distance.
  llvm::DenseSet<const llvm::Function *>
  reaching(llvm::function_ref<bool(llvm::Function &)> Matches) const;

  /// Frames placed as on a stack, so that no function overlaps one that it
  /// calls. A cycle counts once.
  struct Stack {
    llvm::DenseMap<const llvm::Function *, uint64_t> Offsets;
    uint64_t Bytes = 0;
    /// The chain of calls that needs all of those bytes.
    llvm::SmallVector<llvm::Function *> Deepest;
  };
  Stack stack(llvm::function_ref<uint64_t(llvm::Function &)> FrameBytes) const;

private:
  std::map<const llvm::Function *, Node> Nodes;
  std::vector<Group> Groups;
  std::vector<llvm::Function *> Functions;
  bool CallsUnseenCode = false;
};

/// Where to show a finding at \p Loc: there or, in a library function, at each
/// of the user's calls under \p Roots that leads to it.
llvm::SmallVector<const llvm::DILocation *>
placesToShow(const llvm::DILocation *Loc,
             llvm::ArrayRef<llvm::Function *> Roots);

/// The functions that can run in one kernel with a function that \p Matches,
/// among \p Functions and their callees.
llvm::SmallPtrSet<llvm::Function *, 16>
functionsRunningWith(llvm::ArrayRef<llvm::Function *> Functions,
                     llvm::function_ref<bool(llvm::Function &)> Matches);

} // namespace ptxguard

#endif // PTXGUARD_ANALYSIS_CALLTREE_H
