//===- Manifest.h - What a launcher is told of a kernel -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_KERNEL_MANIFEST_H
#define PTXGUARD_KERNEL_MANIFEST_H

#include "Analysis/Origins.h"
#include "ptxguard/abi/Manifest.h"
#include <vector>

namespace ptxguard {

/// Each pass that has something to tell reads the manifest, adds to it and
/// writes it back.
class KernelManifest {
public:
  /// What an earlier stage wrote for \p Kernel, if anything.
  explicit KernelManifest(llvm::Function &Kernel);

  /// The index of the slot for \p Field, which is added if there is room for
  /// its bounds among the kernel's parameters.
  std::optional<unsigned> addSlot(ArgumentField Field);
  std::optional<unsigned> findSlot(ArgumentField Field) const;
  /// Adds one for all that the types of the parameters call a pointer.
  void addSlotForEachPointer();

  /// Each takes the room of a slot.
  unsigned numWindows() const {
    return ABI::countWindows(Footprints.begin(), Footprints.end());
  }
  bool hasRoomFor(size_t More) const {
    return int64_t(Slots.size() + numWindows() + More) <= Capacity;
  }

  /// Whether the kernel can take a LaunchBounds at all.
  bool hasRoomForBounds() const { return Capacity >= 0; }

  /// Defines the variable, or removes it and returns null if it says nothing.
  llvm::GlobalVariable *write() const;

  llvm::Function &Kernel;
  /// Its counts are set by write(), and its pointers from the four below.
  ABI::Manifest Header{};
  llvm::Constant *Sites = nullptr, *RaceSites = nullptr;
  llvm::Constant *PoolChunk = nullptr, *PoolName = nullptr;
  std::vector<ABI::PointerSlot> Slots;
  std::vector<ABI::Step> Steps;
  std::vector<ABI::Footprint> Footprints;
  std::vector<ABI::LargeArgument> Large;

private:
  int64_t Capacity;
};

} // namespace ptxguard

#endif // PTXGUARD_KERNEL_MANIFEST_H
