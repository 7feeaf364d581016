//===- KernelSummary.h - What a guarded kernel uses -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_TOOLS_COMMAND_KERNELSUMMARY_H
#define PTXGUARD_TOOLS_COMMAND_KERNELSUMMARY_H

#include "Compiler/Message.h"
#include "llvm/ADT/ArrayRef.h"
#include <optional>

namespace llvm {
class Module;
} // namespace llvm

namespace ptxguard {

struct ObjectSummary {
  std::string Name;
  /// "constant", "shared" or "local", as the source declared it.
  llvm::StringRef Space;
  /// None for dynamic shared memory.
  std::optional<uint64_t> Bytes;
  /// Where it now lies; empty if it stayed.
  std::string MovedTo;
};

struct AccessCounts {
  uint64_t Proved, Checked, Unchecked;
  /// Of those checked: the host may prove them for a whole launch.
  uint64_t AtLaunch;
  /// Of those checked: their pointer is looked up in the table of allocations.
  uint64_t LookedUp;
};

struct KernelSummary {
  std::string Name;
  /// For each thread: what stays in local memory, and what lies in the pool.
  uint64_t FrameBytes = 0, PooledBytes = 0;
  std::vector<ObjectSummary> Objects;
  /// None if the bounds pass did not see the kernel.
  std::optional<AccessCounts> Accesses;
};

struct ModuleSummary {
  std::vector<KernelSummary> Kernels;
  uint64_t ConstantBankBytes = 0;
};

/// Describes a module that the passes have seen, from their analyses and from
/// their remarks among \p Messages.
ModuleSummary summarize(llvm::Module &M, llvm::ArrayRef<Message> Messages);

} // namespace ptxguard

#endif // PTXGUARD_TOOLS_COMMAND_KERNELSUMMARY_H
