//===- AllocationHistory.cpp - Who allocated and freed a buffer -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/AllocationHistory.h"

using namespace ptxguard;
using namespace ptxguard::host;

std::pair<AllocationHistory::Life *, AllocationHistory::Life *>
AllocationHistory::livesOf(uint32_t Id) const {
  Life *First = std::partition_point(Lives.begin(), Lives.end(),
                                     [&](const Life &L) { return L.Id < Id; });
  return {First, std::find_if(First, Lives.end(),
                              [&](const Life &L) { return L.Id != Id; })};
}

void AllocationHistory::noteAllocated(const ABI::TableEntry &Buffer,
                                      const CallTrace &From) {
  Lock Held(LivesMutex);
  auto [First, Last] = livesOf(Buffer.Id);
  if (std::none_of(First, Last, [&](const Life &L) {
        return L.Begin == Buffer.Begin && L.Size == Buffer.Size &&
               L.Allocated == From;
      }))
    Lives.insert(Last, {Buffer.Id, Buffer.Begin, Buffer.Size, 0, From, {}});
}

void AllocationHistory::noteFreed(const ABI::TableEntry &Buffer,
                                  const CallTrace &From) {
  if (!Buffer.Id)
    return;
  Lock Held(LivesMutex);
  auto [First, Last] = livesOf(Buffer.Id);
  ++NumFrees;
  if (First == Last) {
    Lives.insert(Last,
                 {Buffer.Id, Buffer.Begin, Buffer.Size, NumFrees, {}, From});
  } else {
    First->NumberOfFree = NumFrees;
    First->Freed = From;
  }
  if (NumFrees % FreesKept == 0)
    Lives.eraseIf([&](const Life &L) {
      return L.NumberOfFree && L.NumberOfFree + FreesKept <= NumFrees;
    });
}

void AllocationHistory::explain(const ABI::TableEntry &Buffer,
                                Provenance &Out) const {
  bool IsFound = false;
  auto Add = [&](const Life &Found) {
    IsFound = true;
    Out.add(Provenance::Allocated, Found.Allocated);
    if (!Buffer.isLive())
      Out.add(Provenance::Freed, Found.Freed);
  };
  Lock Held(LivesMutex);
  // A graph's memory gets a number when a replay leaves it allocated.
  for (uint32_t Id : {Buffer.Id, 0U}) {
    if (IsFound)
      break;
    // A declared part has the number of its pool, and freed memory shrinks as
    // others take it.
    for (auto [Each, Last] = livesOf(Id); Each != Last; ++Each)
      if (Buffer.isLive()
              ? Each->Begin == Buffer.Begin && Each->Size == Buffer.Size
              : Id != 0)
        Add(*Each);
  }
  if (!IsFound)
    Add({});
}
