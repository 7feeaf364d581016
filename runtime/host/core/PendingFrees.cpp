//===- PendingFrees.cpp - Frees that the device has yet to reach ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/PendingFrees.h"

using namespace ptxguard;
using namespace ptxguard::host;

CUevent PendingFrees::takeSpareEvent() {
  Lock Held(ListMutex);
  // Looking at a few for each that is added keeps the list short.
  for (size_t Left = std::min<size_t>(List.size(), 2); Left; --Left) {
    Pending &Old = List[NumPolled++ % List.size()];
    if (CUevent Spare = Old.Reached; CUDA.EventQuery(Spare) != cu::NotReady) {
      Old = List.end()[-1];
      List.erase(List.end() - 1, List.end());
      return Spare;
    }
  }
  return nullptr;
}

void PendingFrees::add(const ABI::TableEntry &Freed, CUstream Stream) {
  RelaxedCapture Relaxed(CUDA);
  // These calls can block, so they are not under the lock.
  CUevent Reached = takeSpareEvent();
  if (!Reached && CUDA.EventCreate(&Reached, cu::EventDisableTiming))
    return;
  if (!CUDA.EventRecord(Reached, Stream)) {
    Lock Held(ListMutex);
    if (List.append({Freed, NumAdded++, Reached}))
      return;
  }
  CUDA.EventDestroy(Reached);
}

std::optional<ABI::TableEntry> PendingFrees::find(uint64_t Address) {
  Lock Held(ListMutex);
  const Pending *First = nullptr;
  for (const Pending &Each : List)
    if (Each.Freed.holds(Address) && (!First || Each.Serial < First->Serial) &&
        CUDA.EventQuery(Each.Reached) == cu::NotReady)
      First = &Each;
  return First ? std::optional(First->Freed) : std::nullopt;
}

void PendingFrees::release() {
  Lock Held(ListMutex);
  for (const Pending &Each : List)
    CUDA.EventDestroy(Each.Reached);
  List.clear();
}
