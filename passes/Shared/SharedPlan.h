//===- SharedPlan.h - Which static shared arrays move ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_SHARED_SHAREDPLAN_H
#define PTXGUARD_SHARED_SHAREDPLAN_H

#include "llvm/IR/Module.h"
#include <vector>

namespace ptxguard {

struct SharedArray {
  llvm::GlobalVariable *Variable;
  uint64_t Bytes;
  /// Why it has to stay static; empty if it need not.
  llvm::StringRef Pin;
  /// Its place among those that move, if it is one.
  std::optional<uint64_t> Offset;
};

struct SharedPlan {
  /// The user's kernel, and then its copies, which all get one layout.
  llvm::SmallVector<llvm::Function *> Entries;
  /// Largest first.
  llvm::SmallVector<SharedArray> Arrays;
  uint64_t BytesBefore = 0, MovedBytes = 0;
  llvm::Align Alignment = llvm::Align(1);
  /// The arrays take more than static memory holds, and what stays would too.
  bool Overflows = false, IsStuck = false;

  /// The dynamic memory before the arrays may have any size.
  uint64_t addedBytes() const { return MovedBytes + Alignment.value() - 1; }
};

/// The most shared memory that a block of any GPU can have.
inline constexpr uint64_t MostSharedBytes = 227 << 10;

/// Whether \p I is a read of %dynamic_smem_size that a move can correct.
bool isDynamicSize(const llvm::Instruction &I);

/// One for each kernel that has static shared memory.
std::vector<SharedPlan> planSharedMemory(llvm::Module &M);

} // namespace ptxguard

#endif // PTXGUARD_SHARED_SHAREDPLAN_H
