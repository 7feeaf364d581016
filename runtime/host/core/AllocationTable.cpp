//===- AllocationTable.cpp - Allocations, as the device sees them ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/AllocationTable.h"
#include "host/core/Allocations.h"
#include "host/core/Context.h"

using namespace ptxguard;
using namespace ptxguard::host;
using ptxguard::ABI::Allocation;

static constexpr size_t ArenaSize = 512 << 10;
static_assert(ArenaSize / sizeof(Allocation) <= UINT16_MAX);

void AllocationTable::retireFinished() {
  for (size_t I = Uses.size(); I-- > 0;) {
    Use &Old = Uses[I];
    if (Old.Pending || Owner.CUDA.EventQuery(Old.Done) == cu::NotReady)
      continue;
    Owner.CUDA.EventDestroy(Old.Done);
    Uses.erase(&Old, &Old + 1);
  }
}

CUdeviceptr AllocationTable::findRoom(size_t Bytes) const {
  CUdeviceptr Begin = Arena;
  for (bool Moved = true; Moved;) {
    Moved = false;
    for (const Use &Held : Uses) {
      CUdeviceptr End = Held.Used.end();
      if (Held.Used.Address < Begin + Bytes && Begin < End) {
        Begin = End;
        Moved = true;
      }
    }
  }
  return Begin + Bytes <= Arena + ArenaSize ? Begin : 0;
}

bool AllocationTable::upload(const Allocations &Known) {
  Current = {};
  Array<Allocation> Entries;
  Current.IsMissing = !Known.list(Entries) || !Entries.empty();
  if (Entries.empty() || (!Arena && Owner.CUDA.MemAlloc(&Arena, ArenaSize)))
    return false;
  size_t EntryBytes = Entries.size() * sizeof(Allocation);
  Snapshot New{findRoom(sizeof(ABI::Shortcuts) + EntryBytes),
               {0, 0, uint16_t(Entries.size())}};
  // When many snapshots are in use, the room that is left goes to entries.
  Array<char> Image;
  if (New.Address && New.Address - Arena < ArenaSize / 2 &&
      Image.resize(sizeof(ABI::Shortcuts) + EntryBytes)) {
    New.Layout = fillShortcuts(*new (Image.begin()) ABI::Shortcuts, Entries);
    std::memcpy(Image.end() - EntryBytes, Entries.begin(), EntryBytes);
  } else {
    New.Address = findRoom(EntryBytes);
  }
  const void *From = Entries.begin();
  if (!New.Address ||
      Owner.copyToDevice(New.Address, Image.empty() ? From : Image.begin(),
                         New.end() - New.Address))
    return false;
  Current = New;
  CurrentVersion = Known.version();
  return true;
}

AllocationTable::Use *
AllocationTable::findUse(Snapshot Used, unsigned long long StreamId) const {
  for (Use &Held : Uses)
    if (Held.Used.Address == Used.Address && Held.StreamId == StreamId)
      return &Held;
  return nullptr;
}

AllocationTable::Snapshot AllocationTable::beginLaunch(Allocations &Known,
                                                       CUstream Stream) {
  const Driver &CUDA = Owner.CUDA;
  unsigned long long StreamId = 0;
  constexpr Snapshot Missing{0, {}, /*IsMissing=*/true};
  if (CUDA.StreamGetId(Stream, &StreamId))
    return Missing;
  Known.verifySome();
  bool IsCurrent = Current.Address && CurrentVersion == Known.version();
  if (Use *Held = IsCurrent ? findUse(Current, StreamId) : nullptr) {
    ++Held->Pending;
    return Current;
  }

  RelaxedCapture Relaxed(CUDA);
  retireFinished();
  CUevent Done = nullptr;
  if (!IsCurrent && !upload(Known))
    return Current;
  if (CUDA.EventCreate(&Done, cu::EventDisableTiming))
    return Missing;
  if (Uses.append({Current, StreamId, Done, 1}))
    return Current;
  CUDA.EventDestroy(Done);
  return Missing;
}

void AllocationTable::finishLaunch(Snapshot Used, CUstream Stream) {
  unsigned long long StreamId = 0;
  if (!Used.Address || Owner.CUDA.StreamGetId(Stream, &StreamId))
    return;
  if (Use *Held = findUse(Used, StreamId)) {
    Owner.CUDA.EventRecord(Held->Done, Stream);
    --Held->Pending;
  }
}

void AllocationTable::release() {
  for (const Use &Held : Uses)
    Owner.CUDA.EventDestroy(Held.Done);
  Uses.clear();
  if (Arena)
    Owner.CUDA.MemFree(Arena);
  Arena = 0;
  Current = {};
}
