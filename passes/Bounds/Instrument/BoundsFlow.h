//===- BoundsFlow.h - Which bounds must cross which calls -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_INSTRUMENT_BOUNDSFLOW_H
#define PTXGUARD_BOUNDS_INSTRUMENT_BOUNDSFLOW_H

#include "Analysis/Origins.h"
#include <memory>

namespace ptxguard::bounds {

/// Where the bounds of a pointer may come from, other than from an object whose
/// size the device knows.
struct Suppliers {
  enum Kind {
    /// On some path there are none, even under the host runtime.
    Nobody = 1,
    Launch = 2,
    /// A look-up in the table of allocations.
    Table = 4,
    /// A look-up too, but only under a caller in another file.
    OtherFile = 8
  };
  unsigned Kinds = 0;

  bool include(unsigned Any) const { return Kinds & Any; }
};

/// Whether the type of \p Address lets it lie in an allocation of the host's.
bool mayBeAllocation(const llvm::Value &Address);

/// What a function's checks, and those of its callees, need from outside.
struct Needs {
  /// The parameters whose bounds a caller must pass, in order.
  llvm::SmallVector<unsigned, 4> Parameters;
  /// A caller needs the bounds of the result.
  bool Result = false;
  /// The table of allocations.
  bool Table = false;
  /// Its version, to confirm what a caller may have looked up.
  bool Version = false;
  /// For a kernel, the pointers whose bounds the host must pass.
  llvm::SmallVector<ArgumentField, 4> Fields;

  /// Some call, here or in a callee, can pass neither bounds nor the table.
  bool CurrentTable = false;

  /// The direct calls that can pass bounds.
  llvm::SmallVector<llvm::CallInst *, 2> Calls;
  /// There may be other calls, for which the function looks its pointers up.
  bool HasOtherCallers = false;
  /// Of each of Parameters, and of the result.
  llvm::SmallVector<Suppliers, 4> ParameterSuppliers;
  Suppliers ResultSuppliers;

  bool dependOnHost() const { return Table || !Fields.empty(); }
};

class BoundsFlow {
public:
  explicit BoundsFlow(llvm::ArrayRef<llvm::Function *> Functions);

  const Needs &needsOf(llvm::Function &F) const {
    return States.at(&F)->Needed;
  }
  Origins &originsOf(llvm::Function &F) { return States.at(&F)->Sources; }

  /// Sets Needs::Version where bounds may come from one of \p LookUps.
  void demandVersions(Suppliers LookUps);

  Suppliers suppliersOf(llvm::Function &F, llvm::Value *Root);

private:
  struct State {
    explicit State(llvm::Function &F) : Sources(F) {}

    Origins Sources;
    Needs Needed;
    llvm::SmallPtrSet<llvm::Value *, 16> Seen;
    /// Of the parameters, for the callers that pass no bounds.
    Suppliers Otherwise;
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
  void demandOfCallers(llvm::Function &F, bool Needs::*What);
  Crossing crossingOf(llvm::Function &F, llvm::Value *Root);
  void findSuppliers();

  llvm::DenseMap<llvm::Function *, std::unique_ptr<State>> States;
  std::vector<Demand> Demands;
  llvm::DenseMap<Crossing, Suppliers> Supplied;
};

/// An offset, a size and an object are passed side by side, and the table as
/// the two words of an ABI::TableView.
struct Convention {
  struct Parameter {
    /// The positions of a pointer, and of the first part of its bounds.
    unsigned Pointer, First;
    Suppliers From;
  };

  llvm::SmallVector<Parameter, 4> Parameters;
  std::optional<unsigned> Table;
  /// The result is a struct of the pointer and its bounds.
  bool ReturnsBounds = false;
  Suppliers ResultFrom;
};

using Conventions = llvm::DenseMap<const llvm::Function *, Convention>;

/// Gives \p F the signature that \p Needed asks for, and returns the function
/// that now has the body. Calls and returns pass unknown bounds for a start.
llvm::Function *passBoundsThroughCalls(llvm::Function &F, const Needs &Needed,
                                       Conventions &All);

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_INSTRUMENT_BOUNDSFLOW_H
