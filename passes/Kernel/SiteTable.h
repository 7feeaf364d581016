//===- SiteTable.h - The places and objects that reports name -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_KERNEL_SITETABLE_H
#define PTXGUARD_KERNEL_SITETABLE_H

#include "Kernel/ObjectDescription.h"
#include "NVPTX/MemoryAccess.h"
#include "ptxguard/Diagnostic.h"
#include "llvm/ADT/SetVector.h"

namespace ptxguard {

using SourceFrame = ABI::BasicFrame<std::string>;

/// From \p I out to its function. \p Places are the user's lines that it stands
/// for; without any, there are no frames.
llvm::SmallVector<SourceFrame> framesOf(const llvm::Instruction &I,
                                        llvm::ArrayRef<SourceLocation> Places);

/// Builds the bytes that abi/Faults.h describes. Equal records and
/// strings are stored once.
class SiteTable {
public:
  /// For pointers whose object has no name.
  static constexpr uint32_t AnyObject = sizeof(ABI::SiteTableHeader);

  /// \p Relocatable says that other modules may call this one's functions.
  explicit SiteTable(bool Relocatable);

  uint32_t addString(llvm::StringRef Text);
  uint32_t addObject(const ObjectDescription &Object);

  /// A site for \p A, with all but its part in a check filled in.
  ABI::SiteRecord describe(const Access &A,
                           llvm::SmallVector<SourceFrame> Stored,
                           bool IsPrinted);
  /// Stores the sites of one check, and returns the offset of the first.
  uint32_t addSites(llvm::MutableArrayRef<ABI::SiteRecord> Sites);

  /// Makes \p Variable hold the table.
  void define(llvm::GlobalVariable &Variable) const;

private:
  ABI::ObjectRecord toRecord(const ObjectDescription &Object);
  uint32_t addKernelsThatCall(llvm::Function &F);
  uint32_t add(llvm::StringRef Record, size_t Alignment);

  std::string Bytes;
  llvm::StringMap<uint32_t> Records;
  llvm::DenseMap<const llvm::Function *, uint32_t> FunctionNames, KernelLists;
  bool Relocatable;
  /// The kernels that can call each function, once a site outside one needs
  /// them.
  llvm::DenseMap<const llvm::Function *, llvm::SetVector<llvm::Function *>>
      Callers;
};

} // namespace ptxguard

#endif // PTXGUARD_KERNEL_SITETABLE_H
