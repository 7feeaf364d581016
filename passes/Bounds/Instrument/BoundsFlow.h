//===- BoundsFlow.h - Which bounds must cross which calls -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_INSTRUMENT_BOUNDSFLOW_H
#define PTXGUARD_BOUNDS_INSTRUMENT_BOUNDSFLOW_H

#include "Analysis/Origins.h"
#include "llvm/ADT/DenseSet.h"
#include <memory>

namespace ptxguard::bounds {

/// What a function's checks, and those of its callees, need from outside.
struct Needs {
  /// The parameters whose bounds a caller must pass, in order.
  llvm::SmallVector<unsigned, 4> Parameters;
  /// A caller needs the bounds of the result.
  bool Result = false;
  /// The table of allocations.
  bool Table = false;
  /// For a kernel, the pointers whose bounds the host must pass.
  llvm::SmallVector<ArgumentField, 4> Fields;

  /// The direct calls that can pass bounds.
  llvm::SmallVector<llvm::CallInst *, 2> Calls;
};

class BoundsFlow {
public:
  explicit BoundsFlow(llvm::ArrayRef<llvm::Function *> Functions);

  const Needs &needsOf(llvm::Function &F) const {
    return States.at(&F)->Needed;
  }
  Origins &originsOf(llvm::Function &F) { return States.at(&F)->Sources; }

  /// Whether \p Root has no bounds on some path, even under the host runtime.
  bool mayLackBounds(llvm::Function &F, llvm::Value *Root);

private:
  struct State {
    explicit State(llvm::Function &F) : Sources(F) {}

    Origins Sources;
    Needs Needed;
    llvm::SmallPtrSet<llvm::Value *, 16> Seen;
  };

  /// An argument or, for its result, a function.
  using Crossing = llvm::Value *;

  /// The bounds of Address are needed, to be handed to For if that is set.
  struct Demand {
    llvm::Function *In;
    llvm::Value *Address;
    Crossing For;
  };

  void demandRoot(llvm::Function &F, llvm::Value *Root);
  void demandTable(llvm::Function &F);
  Crossing crossingOf(llvm::Function &F, llvm::Value *Root);
  void findUnboundedCrossings();

  llvm::DenseMap<llvm::Function *, std::unique_ptr<State>> States;
  std::vector<Demand> Demands;
  llvm::DenseSet<Crossing> Unbounded;
};

/// An offset, a size and an object are passed side by side, and the table as an
/// address and a layout.
struct Convention {
  /// For each pointer parameter that has bounds, the first of their parameters.
  llvm::SmallVector<std::pair<unsigned, unsigned>, 4> Parameters;
  std::optional<unsigned> Table;
  /// The result is a struct of the pointer and its bounds.
  bool ReturnsBounds = false;
};

using Conventions = llvm::DenseMap<const llvm::Function *, Convention>;

/// Gives \p F the signature that \p Needed asks for, and returns the function
/// that now has the body. Calls and returns pass unknown bounds for a start.
llvm::Function *passBoundsThroughCalls(llvm::Function &F, const Needs &Needed,
                                       Conventions &All);

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_INSTRUMENT_BOUNDSFLOW_H
