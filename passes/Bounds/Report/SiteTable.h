//===- SiteTable.h - The places and objects that reports name -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_REPORT_SITETABLE_H
#define PTXGUARD_BOUNDS_REPORT_SITETABLE_H

#include "Bounds/Report/Objects.h"
#include "NVPTX/MemoryAccess.h"

namespace ptxguard::bounds {

/// Builds the bytes that abi/Faults.h describes. Equal records and
/// strings are stored once.
class SiteTable {
public:
  /// For pointers whose object has no name.
  static constexpr uint32_t AnyObject = sizeof(ABI::SiteTableHeader);

  SiteTable();

  uint32_t addString(llvm::StringRef Text);
  uint32_t addObject(const ObjectDescription &Object);

  /// A site for \p A, with all but its part in a check filled in.
  ABI::SiteRecord describe(const Access &A, bool IsPrinted);
  /// Stores the sites of one check, and returns the offset of the first.
  uint32_t addSites(llvm::MutableArrayRef<ABI::SiteRecord> Sites);

  std::string finish() const;

private:
  ABI::ObjectRecord toRecord(const ObjectDescription &Object);
  uint32_t add(llvm::StringRef Record, size_t Alignment);

  std::string Bytes;
  llvm::StringMap<uint32_t> Records;
  llvm::DenseMap<const llvm::Function *, uint32_t> FunctionNames;
};

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_REPORT_SITETABLE_H
