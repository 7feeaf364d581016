//===- Origins.h - Which object a pointer came from -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Bounds belong to a pointer's origin, not to the address it reaches. An
// address is derived from its roots by casts, arithmetic and choices.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_ANALYSIS_ORIGINS_H
#define PTXGUARD_ANALYSIS_ORIGINS_H

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/IR/Instructions.h"

namespace ptxguard {

/// Marks a function whose pointer result has become a struct with its bounds.
inline constexpr llvm::StringLiteral ReturnsBoundsAttribute =
    "ptxguard-returns-bounds";

/// A scalar among a kernel's arguments.
struct ArgumentField {
  unsigned Parameter;
  uint32_t Offset;

  bool operator==(const ArgumentField &Other) const {
    return Parameter == Other.Parameter && Offset == Other.Offset;
  }
};

struct Origin {
  enum KindType {
    /// A variable, a local or a by-value argument, whose size is Size.
    Static,
    DynamicShared,
    /// A dynamic alloca or a call of malloc.
    Allocated,
    /// The pointer Field among the kernel's arguments.
    Launch,
    /// A parameter of a function that is no kernel.
    Parameter,
    /// The result of a function of this module.
    Result,
    /// Read from memory or made from an integer.
    Loaded,
    Null,
    Unknown
  };

  KindType Kind;
  uint64_t Size = 0;
  ArgumentField Field = {};
};

/// How an address follows from another.
struct Derivation {
  enum KindType {
    Root,
    /// The same byte as From, or its twin in another block of the cluster.
    Cast,
    /// A getelementptr on From.
    Element,
    /// Integer arithmetic: as far from From as their values differ.
    Difference,
    /// A phi or a select.
    Choice
  };

  KindType Kind;
  llvm::Value *From = nullptr;
};

/// The other term, if the integer \p Sum is \p From plus something.
llvm::Value *addedTo(llvm::Value *From, llvm::Value *Sum);

/// An address, or an integer, that is From without some of its low bits.
struct Rounding {
  llvm::Value *From;
  uint64_t ClearedBits;
};

/// Knows the usual spellings, since unoptimised code has no canonical one.
std::optional<Rounding> matchRounding(llvm::Value *V);

/// What `mapa` gives: the twin of From in the block of the cluster with Rank.
struct Mapping {
  llvm::Value *From, *Rank;
};
std::optional<Mapping> matchMapping(llvm::Value *V);

/// Whether the integer \p V is computed from some pointer.
bool mentionsPointer(llvm::Value *V);

/// What the roots of an address have in common.
struct Roots {
  /// The root, if there is only one. Its latest value has the address's bounds.
  llvm::Value *Only = nullptr;
  /// A bit for each Origin::KindType.
  unsigned Kinds = 0;
  /// On some path the address has no root at all.
  bool MayBeUndefined = false;

  bool include(Origin::KindType Kind) const { return Kinds >> Kind & 1; }
};

/// The origins of the addresses in one function.
class Origins {
public:
  explicit Origins(llvm::Function &F) : F(F) {}

  static Derivation derive(llvm::Value *Address);
  Origin classify(llvm::Value *Root);
  Roots rootsOf(llvm::Value *Address);

  /// Visits the roots of \p Address that no walk with this \p Seen has visited.
  void forEachRoot(llvm::Value *Address,
                   llvm::SmallPtrSetImpl<llvm::Value *> &Seen,
                   llvm::function_ref<void(llvm::Value *)> Visit);

  /// The field that \p V equals throughout a launch, if F is a kernel.
  std::optional<ArgumentField> argumentField(llvm::Value *V);

  /// The addresses that a choice is among.
  static llvm::SmallVector<llvm::Value *, 2> alternatives(llvm::Value *Choice);

private:
  using ByteRanges = llvm::SmallVector<std::pair<int64_t, int64_t>, 2>;

  llvm::Value *skipToChoiceOrRoot(llvm::Value *Address);
  Roots rootsOfRoot(llvm::Value *Root);
  const ByteRanges &writtenBytes(llvm::Argument &ByValue);

  llvm::Function &F;
  llvm::DenseMap<llvm::Value *, Roots> Choices;
  llvm::DenseMap<llvm::Argument *, ByteRanges> Written;
};

} // namespace ptxguard

#endif // PTXGUARD_ANALYSIS_ORIGINS_H
