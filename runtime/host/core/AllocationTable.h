//===- AllocationTable.h - The allocations, on the device -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A launch sees the allocations as they were when the host made it, which is
// right for stream-ordered allocators too. The entries that its stream has not
// had yet are copied in that stream, from pinned memory, so the host never
// waits and no stream waits for another. Entries never change, so it does no
// harm that several streams copy the same ones, in any order.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_CORE_ALLOCATIONTABLE_H
#define PTXGUARD_HOST_CORE_ALLOCATIONTABLE_H

#include "host/core/Allocations.h"

namespace ptxguard::host {

/// Thread-safe. The context must be current.
class AllocationTable {
public:
  /// How a kernel gets the table.
  enum Form {
    InParameter,
    /// Also as FaultLog::Current.
    AsCurrent,
    /// As an array, whose length is in place of the version.
    OfVersion1
  };

  AllocationTable(const Driver &CUDA, Allocations &Known)
      : CUDA(CUDA), Known(Known) {}

  /// Runs \p Launch, with a table that stays in place for what it queues on
  /// \p Stream. That is not being captured. The table is empty if there is no
  /// room for it.
  void lend(Form Wanted, CUstream Stream, CUdeviceptr Log,
            FunctionRef<void(ABI::TableView)> Launch);

  /// A launch on another stream changes FaultLog::Current for those that are
  /// still queued. This is the oldest version that one of them was made with,
  /// or 0. Never blocks.
  uint64_t oldestOvertaken();

  /// Frees what the table holds in the driver.
  void release();

private:
  struct Copy;
  struct Reader;
  struct Loan;

  void begin(Form Wanted, unsigned long long StreamId, Loan &Out);
  bool update(Form Wanted, Loan &Out);
  bool stage(AllocationTree &Tree, Loan &Out);
  Copy *findRoom(uint32_t Room);
  Reader *readerOf(unsigned long long StreamId);
  bool needsCurrent(Reader &By, uint64_t Version);
  void retireFinished();
  void findOldestOvertaken();
  void discard(Copy *Old) const;

  const Driver &CUDA;
  Allocations &Known;
  Mutex TableMutex;
  Array<Copy *> Copies;
  Copy *Latest = nullptr;
  /// What the latest copy has, and when the tree was so.
  struct {
    ABI::TableView View{};
    uint64_t NumChanges = 0;
  } Last;
  Array<Reader *> Readers;
  /// How many of them were unfinished when that was last asked.
  size_t NumKept = 0;
  Array<CUevent> SpareEvents;
  std::atomic<uint64_t> OldestOvertaken{0};

  struct {
    /// What FaultLog::Current points to, once all writes have landed.
    Copy *In = nullptr;
    /// 0 if an older write may yet land after the last.
    uint64_t Version = 0;
    bool HasLanded = false;
  } Current;
};

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_ALLOCATIONTABLE_H
