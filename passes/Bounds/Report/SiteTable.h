//===- SiteTable.h - The places and objects that reports name -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_REPORT_SITETABLE_H
#define PTXGUARD_BOUNDS_REPORT_SITETABLE_H

#include "Bounds/Report/Objects.h"
#include "NVPTX/MemoryAccess.h"
#include "llvm/ADT/SetVector.h"

namespace ptxguard::bounds {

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
  ABI::SiteRecord describe(const Access &A, bool IsPrinted);
  /// Stores the sites of one check, and returns the offset of the first.
  uint32_t addSites(llvm::MutableArrayRef<ABI::SiteRecord> Sites);

  std::string finish() const;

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

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_REPORT_SITETABLE_H
