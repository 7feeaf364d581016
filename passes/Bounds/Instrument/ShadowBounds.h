//===- ShadowBounds.h - Bounds that follow each pointer -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Beside a pointer run its offset in its object, that object's size, and its
// entry in the site table. Arithmetic on offsets is plain integer arithmetic: a
// check on the address would be poison just when an `inbounds` index is wrong,
// and would cost a conversion for shared and local pointers.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_INSTRUMENT_SHADOWBOUNDS_H
#define PTXGUARD_BOUNDS_INSTRUMENT_SHADOWBOUNDS_H

#include "Bounds/Instrument/BoundsFlow.h"
#include "Bounds/Instrument/DeviceRuntime.h"
#include "Bounds/Instrument/SpillArea.h"
#include "Bounds/Report/Objects.h"
#include "Kernel/Manifest.h"
#include "llvm/IR/Dominators.h"
#include <array>

namespace ptxguard::bounds {

struct Shadow {
  llvm::Value *Offset, *Size, *Object;
  /// A pointer with these bounds, defined where Size is, and its offset. They
  /// give the address of any offset. ShadowBounds::of() sets them only if the
  /// bounds may be from a table, and so may be stale.
  llvm::Value *Anchor = nullptr, *AnchorOffset = nullptr;

  static Shadow unknown(llvm::LLVMContext &C);
  std::array<llvm::Value *, 3> parts() const { return {Offset, Size, Object}; }
};

/// Where one function gets the bounds that it cannot know alone.
struct BoundsSupply {
  const Conventions &Calls;
  /// Set for an entry whose last parameter is a LaunchBounds.
  const KernelManifest *Launch;
  /// Nothing is passed, so all pointers from outside are looked up.
  bool ReadsCurrentTable;
  /// Those that mean a look-up somewhere in the module.
  Suppliers LookUps;
};

class ShadowBounds {
public:
  ShadowBounds(llvm::Function &F, const BoundsSupply &Supply,
               const llvm::DominatorTree &DT, SiteTable &Sites,
               LocalNames &Names);

  /// Emits the shadow of \p Address, unless none of its origins has bounds.
  std::optional<Shadow> of(llvm::Value *Address);

  /// The Anchor and AnchorOffset of an address that has bounds, stale or not.
  std::pair<llvm::Value *, llvm::Value *> anchorOf(llvm::Value *Address) {
    Shadow S = follow(Address);
    return {S.Anchor, S.AnchorOffset};
  }
  /// The bounds of an axis, in elements, if \p I is the witness of an index.
  std::optional<Shadow> ofIndex(llvm::Instruction &I);

  /// Fills in the bounds that the function's calls and returns pass on.
  void supplyCalls();

  /// Completes the look-ups at the function's entry. This splits a block, so it
  /// comes last.
  void finishProbes(SpillArea &Spills);

  /// For a function that has some anchor. It is 0 under a caller with no table.
  llvm::Value *tableVersion() { return table().second; }

  /// The parts of an ABI::Window that the host has passed.
  std::pair<llvm::Value *, llvm::Value *> window(unsigned Number);

private:
  bool hasBounds(llvm::Value *Address);
  bool hasTable() const;
  bool mayBeStale(llvm::Value *Anchor);
  bool mayBeLookedUp(llvm::Value *Root);
  Shadow follow(llvm::Value *Address);
  Shadow ofRoot(llvm::Value *Root);
  llvm::Value *valueAtEntry(llvm::Value *Root, const Origin &O);
  Shadow lookUp(llvm::Value *Root, const Origin &O);
  Neighbour holderOf(llvm::Value *Loaded);
  std::optional<Shadow> ofCrossing(llvm::Value *Root);
  Shadow startChoice(llvm::Instruction &Choice);
  void finishChoices();
  std::pair<llvm::Value *, llvm::Value *> table();
  llvm::Value *launchWord(uint64_t ByteOffset);
  void moveAfter(llvm::Value *V);

  llvm::Function &F;
  const BoundsSupply &Supply;
  const Convention *Own = nullptr;
  const llvm::DominatorTree &DT;
  SiteTable &Sites;
  LocalNames &Names;
  Origins Sources;
  llvm::IRBuilder<> Builder;
  /// What holds throughout the function goes before this.
  llvm::Instruction *Start;
  llvm::DenseMap<llvm::Value *, Shadow> Shadows;
  llvm::DenseMap<uint64_t, llvm::Value *> LaunchWords;
  std::pair<llvm::Value *, llvm::Value *> CurrentTable;
  /// The fields of by-value parameters that are read at entry.
  llvm::DenseMap<std::pair<llvm::Argument *, uint32_t>, llvm::Value *> Fields;
  llvm::DenseMap<llvm::Value *, Shadow> FoundAtEntry;
  llvm::SmallVector<llvm::CallInst *> Probes;
  llvm::DenseMap<llvm::Value *, bool> StaleAnchors;
  llvm::Value *DynamicSharedSize = nullptr;
  unsigned HolderDepth = 0;
  /// Choices whose shadows lack their inputs, and how many parts they choose.
  llvm::SmallVector<std::pair<llvm::Instruction *, unsigned>> Unfinished;
};

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_INSTRUMENT_SHADOWBOUNDS_H
