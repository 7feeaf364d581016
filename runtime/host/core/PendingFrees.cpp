//===- PendingFrees.cpp - Frees that the device has yet to reach ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/PendingFrees.h"

using namespace ptxguard;
using namespace ptxguard::host;

/// To ask about an event that has yet to happen takes half as long as a launch.
/// So this runs seldom, and asks no further in a stream that is behind.
void PendingFrees::sweep() {
  Array<unsigned long long> Behind;
  List.eraseIf([&](const Pending &Old) {
    if (std::count(Behind.begin(), Behind.end(), Old.StreamId))
      return false;
    if (CUDA.EventQuery(Old.Reached) != cu::NotReady)
      return Spare.append(Old.Reached);
    Behind.append(Old.StreamId);
    return false;
  });
  SweepAt = 2 * List.size() + Batch;
}

CUevent PendingFrees::takeSpareEvent() {
  Lock Held(ListMutex);
  if (Spare.empty() && List.size() >= SweepAt)
    sweep();
  return Spare.empty() ? nullptr : Spare.takeLast();
}

void PendingFrees::add(const ABI::TableEntry &Freed, CUstream Stream) {
  RelaxedCapture Relaxed(CUDA);
  // These calls can block, so they are not under the lock.
  CUevent Reached = takeSpareEvent();
  if (!Reached && CUDA.EventCreate(&Reached, cu::EventDisableTiming))
    return;
  if (unsigned long long StreamId = 0; !CUDA.StreamGetId(Stream, &StreamId) &&
                                       !CUDA.EventRecord(Reached, Stream)) {
    Lock Held(ListMutex);
    if (List.append({Freed, StreamId, Reached}))
      return;
  }
  CUDA.EventDestroy(Reached);
}

std::optional<ABI::TableEntry> PendingFrees::find(uint64_t Address) {
  Lock Held(ListMutex);
  for (const Pending &Each : List)
    if (Each.Freed.holds(Address) &&
        CUDA.EventQuery(Each.Reached) == cu::NotReady)
      return Each.Freed;
  return std::nullopt;
}

void PendingFrees::release() {
  Lock Held(ListMutex);
  for (const Pending &Each : List)
    CUDA.EventDestroy(Each.Reached);
  for (CUevent Each : Spare)
    CUDA.EventDestroy(Each);
  List.clear();
  Spare.clear();
}
