//===- DeviceLink.h - A link whose constants overflow the bank ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_NVCC_DEVICELINK_H
#define PTXGUARD_NVCC_DEVICELINK_H

#include "NVCC/Step.h"
#include "Toolchain/Files.h"
#include "Toolchain/Installation.h"

namespace ptxguard::nvcc {

/// A step that runs nvlink, as \p Command and then \p Inputs. While that fails
/// for a full constant bank, it tries again with copies of the inputs in which
/// more constants are in global memory.
Step linkDeviceCode(const CommandLine &Command, const CommandLine &Inputs,
                    llvm::ArrayRef<std::string> PassOptions,
                    const Installation &Tools, ScratchFolder &Scratch);

} // namespace ptxguard::nvcc

#endif // PTXGUARD_NVCC_DEVICELINK_H
