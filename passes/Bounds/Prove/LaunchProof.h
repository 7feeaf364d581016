//===- LaunchProof.h - What a kernel's manifest lets the host prove -------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_PROVE_LAUNCHPROOF_H
#define PTXGUARD_BOUNDS_PROVE_LAUNCHPROOF_H

#include "Bounds/Prove/Footprints.h"
#include "Kernel/Manifest.h"
#include "llvm/ADT/SetVector.h"

namespace ptxguard::bounds {

struct LaunchProof {
  /// Changes nothing in the module.
  LaunchProof(llvm::Function &Kernel, FootprintAnalysis &Analysis,
              const llvm::LoopInfo &Loops);

  /// With the footprints and their steps.
  KernelManifest Manifest;
  /// The instructions that a successful proof makes safe.
  llvm::SetVector<llvm::Instruction *> Assumed;
  /// Those of which it leaves the alignment open.
  llvm::SmallVector<llvm::Instruction *> InBounds;
  /// Those that it makes safe while each of Windows lies in its own.
  llvm::SmallVector<llvm::Instruction *> Windowed;
  /// A pointer among them has to have that alignment.
  llvm::SmallVector<std::pair<llvm::LoadInst *, llvm::Align>> Windows;
  /// Some footprint found no room.
  bool IsOverfull = false;
};

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_PROVE_LAUNCHPROOF_H
