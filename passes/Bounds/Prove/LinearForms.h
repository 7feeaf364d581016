//===- LinearForms.h - Indices as sums of atoms ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// ScalarEvolution takes `nsw` at its word, and so sees no fault in an index
// that overflows. These forms are exact integers instead, and list the
// conditions under which they equal what the machine computes.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_PROVE_LINEARFORMS_H
#define PTXGUARD_BOUNDS_PROVE_LINEARFORMS_H

#include "Analysis/Origins.h"
#include "ptxguard/abi/Manifest.h"
#include "llvm/ADT/PointerIntPair.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Operator.h"
#include <map>
#include <vector>

namespace ptxguard::bounds {

/// A value read as a signed integer or, if the flag is set, an address read as
/// its offset from its root.
using Quantity = llvm::PointerIntPair<llvm::Value *, 1, bool>;

unsigned widthOf(Quantity Q);
bool isIndexType(llvm::Type *T);

/// `Constant + Factor * Atom + ...`. If its needs hold, it equals the quantity
/// that it was made from, modulo that quantity's width.
struct LinearForm {
  struct Term {
    unsigned Atom;
    int64_t Factor;
  };

  /// The form of Of does not wrap, as a signed or an unsigned integer.
  struct Need {
    llvm::Value *Of;
    bool IsSigned;

    bool operator==(const Need &Other) const {
      return Of == Other.Of && IsSigned == Other.IsSigned;
    }
  };

  int64_t Constant = 0;
  /// Sorted by atom.
  llvm::SmallVector<Term, 3> Terms;
  llvm::SmallVector<Need, 2> Needs;

  int64_t factorOf(unsigned Atom) const;
  /// `*this + Factor * Other`, unless that overflows or grows too long.
  std::optional<LinearForm> plus(const LinearForm &Other, int64_t Factor) const;
};

class LinearForms {
public:
  explicit LinearForms(Origins &Sources, const llvm::DataLayout &DL)
      : Sources(Sources), DL(DL) {}

  LinearForm of(Quantity Q);
  LinearForm of(llvm::Value *Integer) { return of({Integer, false}); }

  const llvm::DataLayout &dataLayout() const { return DL; }
  Quantity atom(unsigned Id) const { return Atoms[Id]; }

  bool isArgument(llvm::Value *V) {
    return Sources.argumentField(V).has_value();
  }
  /// Whether the atom is the same for every thread of a launch.
  bool isLaunchConstant(unsigned Id);
  bool isLaunchConstant(const LinearForm &Form);
  /// Whether, but for those, the form has only indices of the block.
  bool isBlockConstant(const LinearForm &Form);
  bool isInvariant(const LinearForm &Form, const llvm::Loop &L);

  static std::optional<ABI::ShapeField> shapeField(const llvm::Value *V);
  /// The size of the block or grid in which \p V is an index, if it is one.
  static std::optional<ABI::ShapeField> indexedField(const llvm::Value *V);

private:
  std::optional<LinearForm> splitInteger(llvm::Value *V);
  std::optional<LinearForm> splitAddress(llvm::Value *V);
  std::optional<LinearForm> splitElement(llvm::GEPOperator &GEP);
  LinearForm extended(llvm::Value *V, bool IsSigned);
  unsigned atomOf(Quantity Q);
  bool isLaunchConstant(llvm::Value *V, unsigned Depth);

  Origins &Sources;
  const llvm::DataLayout &DL;
  llvm::DenseMap<Quantity, LinearForm> Forms;
  std::vector<Quantity> Atoms;
  /// Reads of one register, or of one field of an argument, are one atom.
  std::map<std::tuple<const void *, unsigned, unsigned>, unsigned> AtomIds;
  llvm::DenseMap<unsigned, bool> LaunchConstants;
  unsigned Depth = 0;
};

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_PROVE_LINEARFORMS_H
