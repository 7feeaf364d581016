//===- DeviceLaunches.h - Launches from device code -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// clang starts a child kernel through the device runtime's first interface,
// which refuses cudaStreamTailLaunch and cudaStreamFireAndForget; the child
// then never runs. nvcc uses the second, whose buffer needs the shape of the
// launch first:
//
//   %b = GetParameterBuffer(64, N)        %a = alloca [N x i8]
//   store the arguments to %b             store the arguments to %a
//                                         %b = GetParameterBufferV2(@k, shape)
//                                         if (%b) memcpy(%b, %a, N)
//   LaunchDevice(@k, %b, shape, stream)           LaunchDeviceV2(%b, stream)
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_FRONTEND_DEVICELAUNCHES_H
#define PTXGUARD_FRONTEND_DEVICELAUNCHES_H

#include "llvm/IR/PassManager.h"

namespace ptxguard {

/// Rewrites each such launch. Needs the IR as clang generated it.
struct UpgradeDeviceLaunchesPass
    : llvm::PassInfoMixin<UpgradeDeviceLaunchesPass> {
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &);
  static bool isRequired() { return true; }
};

} // namespace ptxguard

#endif // PTXGUARD_FRONTEND_DEVICELAUNCHES_H
