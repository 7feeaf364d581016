//===- AllocationTable.cpp - The allocations, on the device ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/AllocationTable.h"

using namespace ptxguard;
using namespace ptxguard::host;
using ABI::LookupCache;
using ABI::TableEntry;

/// The end of the cache needs an initial value, and is copied as if it were
/// the first entries.
static constexpr size_t Cleared = sizeof LookupCache::ByRegion;

/// One generation of the tree.
struct AllocationTable::Copy {
  CUdeviceptr Allocation = 0;
  char *Pinned = nullptr;
  uint32_t Room = 0;
  uint64_t Generation = 0;
  /// The bytes that are in pinned memory, and known to be on the device.
  size_t Staged = 0, Landed = 0;
  unsigned NumReaders = 0;

  CUdeviceptr entries() const { return Allocation + sizeof(LookupCache); }
};

/// The launches on one stream that read one copy.
struct AllocationTable::Reader {
  Reader(Copy *Of, unsigned long long StreamId, CUevent Done, size_t Sent)
      : Of(Of), StreamId(StreamId), Done(Done), Sent(Sent) {}

  Copy *Of;
  unsigned long long StreamId;
  CUevent Done;
  /// The bytes that have landed, or will before the next launch runs.
  size_t Sent;
  /// The first and the last version that the stream needed as current, or 0.
  uint64_t FirstWrote = 0, Wrote = 0;
  bool IsOvertaken = false;
  /// Launches that have begun and not yet recorded Done.
  std::atomic<unsigned> Pending{0};
};

struct AllocationTable::Loan {
  ABI::TableView View{};
  Reader *By = nullptr;
  /// The bytes to send.
  size_t From = 0, To = 0;
  bool MakesCurrent = false;
};

void AllocationTable::retireFinished() {
  Readers.eraseIf([&](Reader *Old) {
    if (Old->Pending || CUDA.EventQuery(Old->Done) == cu::NotReady)
      return false;
    Old->Of->Landed = std::max(Old->Of->Landed, Old->Sent);
    --Old->Of->NumReaders;
    Current.HasLanded |= Old->Wrote && Old->Wrote == Current.Version;
    SpareEvents.append(Old->Done);
    destroy(Old);
    return true;
  });
  NumKept = Readers.size();
  findOldestOvertaken();
}

void AllocationTable::discard(Copy *Old) const {
  if (Old->Allocation)
    CUDA.MemFree(Old->Allocation);
  if (Old->Pinned)
    CUDA.MemFreeHost(Old->Pinned);
  destroy(Old);
}

/// Freeing waits for the whole device, so a copy is only ever used again.
AllocationTable::Copy *AllocationTable::findRoom(uint32_t Room) {
  retireFinished();
  Copy **Idle = std::find_if(Copies.begin(), Copies.end(), [&](Copy *Each) {
    return !Each->NumReaders && Each != Current.In &&
           (Each->Room >= Room || !Each->Allocation);
  });
  Copy *Found = Idle == Copies.end() ? create<Copy>() : *Idle;
  if (Idle == Copies.end() && (!Found || !Copies.append(Found))) {
    destroy(Found);
    return nullptr;
  }
  if (Found->Allocation)
    return Found;

  // One that got no device memory before keeps its pinned memory.
  Found->Room = Found->Pinned ? Found->Room : Room;
  size_t Bytes = Found->Room * sizeof(TableEntry);
  CUdeviceptr Address = 0;
  if (!Found->Pinned &&
      Known.allocateOwn(Cleared + Bytes, Address, [&](size_t All) {
        void *Memory = nullptr;
        CUresult Result = CUDA.MemHostAlloc(&Memory, All, 0);
        Address = CUdeviceptr(Memory);
        Found->Pinned = Result ? nullptr : static_cast<char *>(Memory);
        return Result;
      }))
    return nullptr;
  if (Known.allocateOwn(sizeof(LookupCache) + Bytes, Address, [&](size_t All) {
        return CUDA.MemAlloc(&Address, All);
      }))
    return nullptr;
  Found->Allocation = Address;
  return Found->Room >= Room ? Found : findRoom(Room);
}

AllocationTable::Reader *
AllocationTable::readerOf(unsigned long long StreamId) {
  // One that has been overtaken takes no more launches, so that it ends.
  size_t Sent = 0;
  for (Reader *Each : Readers)
    if (Each->Of == Latest && Each->StreamId == StreamId) {
      if (!Each->IsOvertaken)
        return Each;
      Sent = std::max(Sent, Each->Sent);
    }
  // Asking about events is expensive, and a stream that is retired comes back.
  constexpr size_t LittleToSend = 4096, Few = 64;
  if (Readers.size() >= 2 * NumKept + Few ||
      Latest->Staged > std::max(Sent, Latest->Landed) + LittleToSend)
    retireFinished();
  if (CUevent Made = nullptr;
      SpareEvents.empty() && (CUDA.EventCreate(&Made, cu::EventDisableTiming) ||
                              !SpareEvents.append(Made)))
    return nullptr;
  auto *New = create<Reader>(Latest, StreamId, SpareEvents.end()[-1], Sent);
  if (!New || !Readers.append(New)) {
    destroy(New);
    return nullptr;
  }
  SpareEvents.takeLast();
  ++Latest->NumReaders;
  return New;
}

bool AllocationTable::needsCurrent(Reader &By, uint64_t Version) {
  bool IsOnItsWay =
      std::exchange(By.Wrote, Version) == Version && By.Pending == 1;
  By.FirstWrote = By.FirstWrote ? By.FirstWrote : Version;
  if (Current.Version == Version && Current.In == By.Of &&
      (Current.HasLanded || IsOnItsWay))
    return false;

  auto IsBehind = [&](const Reader *Other) {
    return Other->StreamId != By.StreamId && Other->Wrote &&
           Other->FirstWrote != Version;
  };
  if (std::any_of(Readers.begin(), Readers.end(), IsBehind))
    retireFinished();
  Current = {By.Of, Version, false};
  for (Reader *Other : Readers)
    if (IsBehind(Other)) {
      Other->IsOvertaken = true;
      Current.Version = 0;
    }
  findOldestOvertaken();
  return true;
}

uint64_t AllocationTable::oldestOvertaken() {
  TableMutex.ifFree([&] { retireFinished(); });
  return OldestOvertaken;
}

void AllocationTable::findOldestOvertaken() {
  auto SerialOf = [](uint64_t Version) {
    return __builtin_bit_cast(ABI::TableVersion, Version).Serial;
  };
  uint64_t Oldest = 0;
  for (const Reader *Each : Readers)
    if (Each->IsOvertaken &&
        (!Oldest || int32_t(SerialOf(Each->FirstWrote) - SerialOf(Oldest)) < 0))
      Oldest = Each->FirstWrote;
  OldestOvertaken = Oldest;
}

/// Brings the latest copy up to date. Returns false if there has to be another,
/// of Out.To entries.
bool AllocationTable::stage(AllocationTree &Tree, Loan &Out) {
  AllocationTree::Snapshot Now = Tree.publish();
  Out.To = Now.Room;
  if (!Latest || Latest->Room < Now.Room || !Now.NumEntries ||
      (Latest->Generation != Now.Generation && Latest->Staged))
    return false;
  if (!Latest->Staged) {
    std::memset(Latest->Pinned, 0, Latest->Staged = Cleared);
    Latest->Generation = Now.Generation;
  }
  Out.To = Cleared + Now.NumEntries * sizeof(TableEntry);
  if (Out.To > Latest->Staged)
    std::memcpy(Latest->Pinned + Latest->Staged,
                reinterpret_cast<const char *>(Tree.entries()) +
                    (Latest->Staged - Cleared),
                Out.To - Latest->Staged);
  Latest->Staged = Out.To;
  Out.View = {Latest->entries(), Now.Version};
  return true;
}

bool AllocationTable::update(Form Wanted, Loan &Out) {
  Last = {};
  for (bool IsStaged = false;;) {
    if (Wanted == OfVersion1)
      Known.withVersion1Table(
          [&](AllocationTree &Tree, uint32_t Index, uint16_t Count) {
            IsStaged = Index && stage(Tree, Out);
            Out.View.Table += Index * sizeof(TableEntry);
            Out.View.Version =
                __builtin_bit_cast(uint64_t, ABI::TableLayout{0, 0, Count});
          });
    else
      Known.withTree([&](AllocationTree &Tree) {
        IsStaged = stage(Tree, Out);
        if (IsStaged)
          Last = {Out.View, Tree.numChanges()};
      });
    if (IsStaged)
      return true;
    Latest = Out.To ? findRoom(std::exchange(Out.To, 0)) : nullptr;
    if (!Latest)
      return false;
    Latest->Staged = Latest->Landed = 0;
  }
}

void AllocationTable::begin(Form Wanted, unsigned long long StreamId,
                            Loan &Out) {
  uint64_t NumChanges = Known.refresh();
  Lock Held(TableMutex);
  if (Wanted != OfVersion1 && Last.View.Table &&
      Last.NumChanges >= NumChanges) {
    Out.View = Last.View;
    Out.To = Latest->Staged;
  } else if (!update(Wanted, Out)) {
    return;
  }

  Out.By = readerOf(StreamId);
  if (!Out.By)
    return;
  ++Out.By->Pending;
  Out.From = std::max(Out.By->Sent, Latest->Landed);
  Out.MakesCurrent =
      Wanted == AsCurrent && needsCurrent(*Out.By, Out.View.Version);
}

void AllocationTable::lend(Form Wanted, CUstream Stream, CUdeviceptr Log,
                           FunctionRef<void(ABI::TableView)> Launch) {
  Loan L;
  if (unsigned long long StreamId = 0; !CUDA.StreamGetId(Stream, &StreamId)) {
    RelaxedCapture Relaxed(CUDA);
    begin(Wanted, StreamId, L);
  }
  if (!L.By)
    return Launch({});

  // These block while the stream's queue is full, so they are not under the
  // lock.
  const Copy &Of = *L.By->Of;
  bool IsSent =
      L.From >= L.To ||
      !CUDA.MemcpyHtoDAsync(Of.entries() - Cleared + L.From, Of.Pinned + L.From,
                            L.To - L.From, Stream);
  bool IsCurrent =
      !L.MakesCurrent ||
      (IsSent && !CUDA.MemcpyHtoDAsync(Log + offsetof(ABI::FaultLog, Current),
                                       &L.View, sizeof L.View, Stream));
  Launch(IsSent && IsCurrent ? L.View : ABI::TableView{});
  CUDA.EventRecord(L.By->Done, Stream);

  if (L.From < L.To || !IsCurrent) {
    Lock Held(TableMutex);
    if (IsSent)
      L.By->Sent = std::max(L.By->Sent, L.To);
    if (!IsCurrent)
      Current.Version = 0;
  }
  --L.By->Pending;
}

void AllocationTable::release() {
  Lock Held(TableMutex);
  for (Reader *Each : Readers) {
    CUDA.EventDestroy(Each->Done);
    destroy(Each);
  }
  for (Copy *Each : Copies)
    discard(Each);
  for (CUevent Each : SpareEvents)
    CUDA.EventDestroy(Each);
  SpareEvents.clear();
  Readers.clear();
  Copies.clear();
  Latest = nullptr;
  Current = {};
  Last = {};
}
