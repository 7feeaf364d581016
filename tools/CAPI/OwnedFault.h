//===- OwnedFault.h - A fault for a front end -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The message here is the report of runtime/host/core/Report.h in the form of
// an exception. It takes its phrases from there, and adds those that need a
// description of the array.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_CAPI_OWNEDFAULT_H
#define PTXGUARD_CAPI_OWNEDFAULT_H

#include "CAPI/History.h"
#include "host/core/Text.h"
#include "llvm/Support/Allocator.h"

namespace ptxguard::capi {

/// A ptxguard_fault with the storage of all that it points to.
class OwnedFault : public ptxguard_fault {
public:
  OwnedFault(const host::Fault &Taken, Attribution Known, bool Halts);

  /// After an error, nothing has changed.
  llvm::Error amend(const ptxguard_amendment &Passed);

private:
  const char *save(llvm::StringRef Text);
  void rename();
  /// Sets the members that an amendment may change.
  void refresh();
  void findElement();
  const char *adviseOnTile(host::Text &Out) const;
  bool isOfView() const;
  /// Whether an index is at fault, and nothing is known of any memory behind
  /// it.
  bool isOfValue() const;
  void adoptView();
  Numbers markedElement() const;
  void addObject(host::Text &Out) const;
  void addAccess(host::Text &Out) const;
  void addRival(const host::FaultingAccess &Rival, host::Text &Out) const;
  void addLaunchSites(host::Text &Out) const;
  void addMessage(host::Text &Out) const;

  host::Fault Record;
  Attribution Known;
  const host::Job Self = host::Job::ofThisProcess();
  const char *SourceLine = "", *OtherSourceLine = "";
  std::vector<ptxguard_frame> Frames, OtherFrames;
  ptxguard_array Array{};
  Numbers Index;
  llvm::BumpPtrAllocator Strings;
};

} // namespace ptxguard::capi

#endif // PTXGUARD_CAPI_OWNEDFAULT_H
