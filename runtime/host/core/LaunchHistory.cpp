//===- LaunchHistory.cpp - The launches that may yet fault ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/LaunchHistory.h"

using namespace ptxguard;
using namespace ptxguard::host;
using ABI::TableEntry;

/// Its doubts follow it.
struct alignas(LaunchHistory::Doubt) LaunchHistory::Record : Launch {
  Record *Next;
  uint64_t Hash;
  uint64_t StreamKey;
  /// How many records had been made by its first launch, and by its last.
  uint64_t MadeByFirst, MadeByLast;
  /// When it was last submitted; 0 for never.
  uint64_t Last;
  uint32_t NumSubmitting, NumDoubts;
  /// Stands for old launches of any shape and with any arguments.
  bool IsVague;

  const Doubt *begin() const {
    return reinterpret_cast<const Doubt *>(this + 1);
  }
  const Doubt *end() const { return begin() + NumDoubts; }
};

static uint64_t keyOf(const Context *Home) { return mix(0, uintptr_t(Home)); }

static uint64_t keyOf(const Context *Home, CUstream Stream) {
  return mix(keyOf(Home), uintptr_t(Stream) == cu::StreamPerThread
                              ? uintptr_t(pthread_self())
                              : uintptr_t(Stream));
}

template <typename T, size_t Count>
static T &slotOf(T (&Table)[Count], uint64_t Hash) {
  return Table[(Hash >> 40) % Count];
}

static uint64_t hashOfCall(const LaunchHistory::Launch &What,
                           uint64_t StreamKey) {
  uint64_t Hash = mix(StreamKey, uintptr_t(What.From.Stack));
  for (const ABI::CallSite *Each : What.From.Lines)
    Hash = mix(Hash, uintptr_t(Each));
  return mix(Hash, uint64_t(What.Kernel) << 32 | What.Is << 1 | What.IsNode);
}

static uint64_t hashOfArguments(uint64_t Hash, const ABI::LaunchShape &Shape,
                                const Array<LaunchHistory::Doubt> &Doubts) {
  auto Add = [&](uint64_t High, uint32_t Low) {
    Hash = mix(Hash, High << 32 | Low);
  };
  Add(Shape.Grid.X, Shape.Block.X);
  Add(Shape.Grid.Y, Shape.Block.Y);
  Add(Shape.Grid.Z, Shape.Block.Z);
  Add(1, Shape.SharedBytes);
  for (const LaunchHistory::Doubt &D : Doubts) {
    Add(D.Parameter << 16 ^ D.Offset, D.Buffer.Id);
    for (uint64_t Part : {D.Buffer.Begin, D.Given.Offset, D.Given.Size,
                          uint64_t(D.Low), uint64_t(D.High)})
      Hash = mix(Hash, Part);
  }
  return Hash;
}

LaunchHistory::~LaunchHistory() {
  forEach([](Record &R) { std::free(&R); });
}

void LaunchHistory::forEach(FunctionRef<void(Record &)> Visit) const {
  for (Record *Each : Buckets)
    while (Each)
      Visit(*std::exchange(Each, Each->Next));
}

LaunchHistory::Record *LaunchHistory::find(uint64_t Hash) const {
  Record *Each = slotOf(Buckets, Hash);
  while (Each && Each->Hash != Hash)
    Each = Each->Next;
  return Each;
}

void LaunchHistory::insert(Record &New) {
  New.Next = std::exchange(slotOf(Buckets, New.Hash), &New);
  ++NumRecords;
}

bool LaunchHistory::isPending(const Record &R) const {
  auto HasCovered = [&](const auto &Waits, uint64_t Queue) {
    const Wait &Latest = slotOf(Waits, Queue);
    return Latest.Queue == Queue && Latest.Moment > R.Last;
  };
  return R.NumSubmitting ||
         (R.Last && (R.IsNode || (!HasCovered(OfContexts, keyOf(R.Home)) &&
                                  !HasCovered(OfStreams, R.StreamKey))));
}

/// Drops what has ended. If that is too little, the older launches of each line
/// become one.
void LaunchHistory::sweep() {
  Record *Aged = nullptr;
  for (Record *&Bucket : Buckets)
    for (Record **Link = &Bucket; Record *R = *Link;) {
      bool IsPending = isPending(*R);
      if (IsPending && (R->IsVague || R->NumSubmitting ||
                        NumMade - R->MadeByLast < KeptInFull)) {
        Link = &R->Next;
        continue;
      }
      *Link = R->Next;
      --NumRecords;
      if (IsPending)
        R->Next = std::exchange(Aged, R);
      else
        std::free(R);
    }
  while (Aged) {
    Record &R = *std::exchange(Aged, Aged->Next);
    R.IsVague = true;
    R.Hash = hashOfCall(R, R.StreamKey);
    if (Record *Same = find(R.Hash)) {
      Same->Last = std::max(Same->Last, R.Last);
      std::free(&R);
    } else {
      insert(R);
    }
  }
  SweepAt = 2 * std::max(NumRecords, KeptInFull);
}

CUresult LaunchHistory::record(const Launch &What, const Array<Doubt> &Doubts,
                               FunctionRef<CUresult()> Submit) {
  uint64_t StreamKey = keyOf(What.Home, What.IsNode ? nullptr : What.Stream);
  uint64_t Hash =
      hashOfArguments(hashOfCall(What, StreamKey), What.Shape, Doubts);
  Record *Own = nullptr;
  {
    // The fault may be reported before the driver returns.
    Lock Held(RecordsMutex);
    if (NumRecords >= SweepAt)
      sweep();
    Own = find(Hash);
    size_t Bytes = sizeof(Record) + Doubts.size() * sizeof(Doubt);
    if (void *Memory = Own ? nullptr : std::malloc(Bytes)) {
      Own = new (Memory) Record{What,      nullptr,   Hash,
                                StreamKey, ++NumMade, 0,
                                0,         0,         uint32_t(Doubts.size()),
                                false};
      std::copy(Doubts.begin(), Doubts.end(),
                reinterpret_cast<Doubt *>(Own + 1));
      insert(*Own);
    }
    if (Own)
      ++Own->NumSubmitting;
    HasSeenReplay |= What.Is == Replay;
  }
  CUresult Result = Submit();
  if (Own) {
    Lock Held(RecordsMutex);
    --Own->NumSubmitting;
    Own->MadeByLast = NumMade;
    if (!Result)
      Own->Last = ++Clock;
  }
  return Result;
}

uint64_t LaunchHistory::now() {
  Lock Held(RecordsMutex);
  return ++Clock;
}

void LaunchHistory::retire(const Context &Home, std::optional<CUstream> Stream,
                           uint64_t Moment) {
  uint64_t Queue = Stream ? keyOf(&Home, *Stream) : keyOf(&Home);
  Lock Held(RecordsMutex);
  Wait &Latest = Stream ? slotOf(OfStreams, Queue) : slotOf(OfContexts, Queue);
  if (Latest.Queue != Queue || Latest.Moment < Moment)
    Latest = {Queue, Moment};
}

static bool hasShape(const ABI::LaunchShape &A, const ABI::LaunchShape &B) {
  return !std::memcmp(&A, &B, sizeof A);
}

/// Whether only a launch with a doubt can have led to \p F.
static bool needsDoubt(const Fault &F) {
  return F.isThroughArgument() &&
         (!F.Misaligned.Needed ||
          F.Misaligned.OfPointer % LaunchHistory::WidestAccess);
}

static bool leadsTo(const LaunchHistory::Doubt &D, const Fault &F) {
  ABI::Bounds Reached = F.Reached;
  if (F.Misaligned.Needed &&
      (D.Buffer.Begin + D.Given.Offset) % F.Misaligned.Needed !=
          F.Misaligned.OfPointer)
    return false;
  auto Distance = int64_t(Reached.Offset - D.Given.Offset);
  return D.Given.Size == Reached.Size && D.Given.cause() == Reached.cause() &&
         D.Low <= Distance && Distance <= D.High;
}

void LaunchHistory::explain(const Fault &F, const Context &Home,
                            Array<TableEntry> &Buffers, Provenance &Out) const {
  Lock Held(RecordsMutex);
  Array<const Record *> Fitting, Replays;
  forEach([&](Record &R) {
    if (R.Home != &Home || !isPending(R))
      return;
    if (R.Is != Replay && ((F.Kernel && F.Kernel != R.Kernel) ||
                           (!R.IsVague && !hasShape(R.Shape, F.Launch))))
      return;
    Array<const Record *> &List = R.Is == Replay ? Replays : Fitting;
    List.insert(std::find_if(List.begin(), List.end(),
                             [&](auto *Each) {
                               return Each->MadeByFirst > R.MadeByFirst;
                             }),
                &R);
  });
  if (HasSeenReplay && Replays.empty())
    Fitting.eraseIf([](const Record *R) { return R->IsNode; });

  Array<TableEntry> LookedUp;
  LookedUp.swap(Buffers);
  auto MayHaveLed = [&](const Record &R) {
    size_t Before = Buffers.size();
    if (R.IsVague && R.Is == WithBounds)
      return Buffers.append({});
    // Only of a node is it known which buffers it will look up.
    if (R.Is == LookingUp && (R.IsVague || !R.IsNode)) {
      for (const TableEntry &Each : LookedUp)
        Buffers.append(Each);
      return !LookedUp.empty();
    }
    for (const Doubt &D : R) {
      if (int(D.Parameter) != F.Object.Parameter ||
          D.Offset != F.Object.FieldOffset)
        continue;
      if (R.Is == WithBounds && leadsTo(D, F))
        Buffers.append(D.Buffer);
      for (const TableEntry &Each : LookedUp)
        if (R.Is == LookingUp && Each.Id == D.Buffer.Id)
          Buffers.append(Each);
    }
    return Buffers.size() > Before;
  };
  Array<const Record *> Likely;
  if (needsDoubt(F))
    for (const Record *R : Fitting)
      if (MayHaveLed(*R))
        Likely.append(R);
  // The pointer may be none of the arguments, or a node's may have changed.
  if (Likely.empty()) {
    Likely.swap(Fitting);
    Buffers.swap(LookedUp);
  }

  bool HasNode = false;
  for (const Record *R : Likely) {
    Out.add(Provenance::Launched, R->From, R->IsNode);
    HasNode |= R->IsNode;
  }
  for (const Record *R : Replays)
    if (HasNode)
      Out.add(Provenance::Replayed, R->From);
}
