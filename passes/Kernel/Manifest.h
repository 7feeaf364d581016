//===- Manifest.h - A kernel's manifest and its other entries -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_KERNEL_MANIFEST_H
#define PTXGUARD_KERNEL_MANIFEST_H

#include "Analysis/Origins.h"
#include "ptxguard/abi/Manifest.h"
#include <vector>

namespace ptxguard::bounds {

class KernelManifest {
public:
  /// What an earlier stage wrote for \p Kernel, if anything.
  explicit KernelManifest(llvm::Function &Kernel);

  /// The index of the slot for \p Field, which is added if there is room for
  /// its bounds among the kernel's parameters.
  std::optional<unsigned> addSlot(ArgumentField Field);
  std::optional<unsigned> findSlot(ArgumentField Field) const;

  /// Whether the kernel can take a LaunchBounds at all.
  bool hasRoomForBounds() const { return Capacity >= 0; }

  /// Defines the kernel's manifest, or removes it if it has nothing to offer.
  void write() const;

  llvm::Function &Kernel;
  ABI::ManifestHeader Header{};
  std::vector<ABI::PointerSlot> Slots;
  std::vector<ABI::Step> Steps;
  std::vector<ABI::Footprint> Footprints;

private:
  int64_t Capacity;
};

/// Whether \p F is a kernel that the user wrote, rather than a copy of one.
bool isUserKernel(const llvm::Function &F);

/// The copy of \p Kernel that has \p Suffix, or null.
llvm::Function *findEntry(llvm::Function &Kernel, llvm::StringRef Suffix);

/// Names \p Copy as an entry of \p Kernel, and keeps it from being deleted.
void makeEntry(llvm::Function &Copy, llvm::Function &Kernel,
               llvm::StringRef Suffix);

/// Takes \p Proved out of the module, and out of the manifest of \p Kernel.
void removeProvedEntry(llvm::Function &Proved, llvm::Function &Kernel);

/// Replaces \p Entry with a kernel whose last parameter is a LaunchBounds.
llvm::Function *addLaunchBounds(llvm::Function &Entry, unsigned NumSlots);

} // namespace ptxguard::bounds

#endif // PTXGUARD_KERNEL_MANIFEST_H
