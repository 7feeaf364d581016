//===- CallTree.h - The functions that a kernel can reach -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_ANALYSIS_CALLTREE_H
#define PTXGUARD_ANALYSIS_CALLTREE_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/ADT/SmallVector.h"
#include <map>
#include <vector>

namespace llvm {
class CallBase;
class Function;
class Module;
} // namespace llvm

namespace ptxguard::locals {

/// The callee of \p Call, if the body that is seen here is the one that runs
/// and a copy of it can take more parameters.
llvm::Function *visibleCallee(const llvm::CallBase &Call);

/// The calls between the functions of a module. Unlike llvm::CallGraph, it
/// leads a call through a pointer to each function that it may be.
class CallMap {
public:
  struct Node;
  struct Edge {
    llvm::CallBase *Call;
    const Node *Callee;

    bool isDirect() const { return visibleCallee(*Call); }
  };
  struct Node {
    llvm::Function *F;
    llvm::SmallVector<Edge, 4> Calls;
  };

  explicit CallMap(llvm::Module &M);

  const Node &operator[](const llvm::Function &F) const { return Nodes.at(&F); }

private:
  std::map<const llvm::Function *, Node> Nodes;
};

/// A kernel and all that it calls, with each cycle of calls as one group.
class CallTree {
public:
  struct Group {
    llvm::SmallVector<const CallMap::Node *, 1> Members;
    /// Indices of other groups.
    llvm::SmallVector<unsigned, 4> Callees;
    bool IsRecursive;
  };

  CallTree(const CallMap &Calls, const llvm::Function &Kernel);

  /// Callees come before their callers, and the kernel last.
  llvm::ArrayRef<Group> groups() const { return Groups; }
  /// The members of all groups, in the same order.
  llvm::ArrayRef<const CallMap::Node *> nodes() const { return Nodes; }
  llvm::Function &kernel() const { return *Nodes.back()->F; }

  bool isRecursive(const llvm::Function &F) const {
    return Groups[GroupOf.at(&F)].IsRecursive;
  }

  /// Whether some way from the kernel to \p F has a call that is not direct.
  bool isBehindPointer(const llvm::Function &F) const {
    return BehindPointer.contains(&F);
  }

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
  std::vector<Group> Groups;
  std::vector<const CallMap::Node *> Nodes;
  llvm::DenseMap<const llvm::Function *, unsigned> GroupOf;
  llvm::SmallPtrSet<const llvm::Function *, 4> BehindPointer;
};

} // namespace ptxguard::locals

#endif // PTXGUARD_ANALYSIS_CALLTREE_H
