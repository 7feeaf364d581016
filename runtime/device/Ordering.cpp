//===- Ordering.cpp - The clocks of a checked block -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A hook that publishes runs before the program's own operation, and one that
// learns runs after it. None waits for another thread.
//
//===----------------------------------------------------------------------===//

#include "Shadow.h"

using namespace ptxguard::ABI;
using namespace ptxguard::device;

static ThreadState &ownState(Shadow &S) { return S.thread(ownThread()); }
static WarpState &ownWarp(Shadow &S) { return S.Warps[ownThread() / WarpSize]; }

static void giveUp(Shadow &S) {
  if (!__atomic_exchange_n(&S.IsLost, 1, __ATOMIC_RELAXED) &&
      global(state().Log).Shadows.ChecksAll)
    tellHost(RaceGap::TooLong);
  __nvvm_membar_cta();
}

/// The last time is never given out, so that one more than any stamp lies in
/// the same epoch.
static void advance(Shadow &S, uint32_t Stamp) {
  if ((Stamp & LastTime) == LastTime)
    return giveUp(S);
  if (ThreadState &Own = ownState(S); Own.Stamp < Stamp) {
    Own.Stamp = Stamp;
    Own.IsStampUsed = 0;
  }
}

RACE_HOOK void __ptxguard_race_barrier(uint64_t Slot) {
  Shadow &S = Shadow::at(Slot);
  ThreadState &Own = ownState(S);
  if (epochOf(Own.Stamp) == LastEpoch)
    return giveUp(S);
  Own = {(epochOf(Own.Stamp) + 1) << TimeBits, 0, 0, Own.Groups};
}

RACE_HOOK void __ptxguard_race_before_warp(uint64_t Slot, uint32_t Mask) {
  Together Lanes;
  Shadow &S = Shadow::at(Slot);
  ThreadState &Own = ownState(S);
  WarpState &Warp = ownWarp(S);
  // Masks that overlap pass an order on to lanes that are in neither.
  if (Own.Peers != Mask) {
    if (Own.Peers)
      Warp.MixedEpoch = epochOf(Own.Stamp);
    Own.Peers = Mask;
  }
  raiseTo(Warp.Clock, Own.Stamp + Own.IsStampUsed);
  // A shuffle or a vote is no fence.
  __nvvm_membar_cta();
}

RACE_HOOK void __ptxguard_race_after_warp(uint64_t Slot) {
  Together Lanes;
  Shadow &S = Shadow::at(Slot);
  advance(S, ownWarp(S).Clock);
}

static void join(VectorClock &Into, const VectorClock &From) {
#pragma nounroll
  for (uint32_t Warp = 0; Warp * WarpSize < threadsInBlock(); ++Warp)
    raiseTo(Into[Warp], From[Warp]);
}

/// The object for the atomic or the mbarrier at \p Address.
RACE_HOOK uint32_t __ptxguard_race_object(uint64_t Slot, uint32_t Address) {
  Shadow &S = Shadow::at(Slot);
  return S.variableAt(Address) == S.NumVariables
             ? SyncObject::Elsewhere
             : SyncObject::NumBarriers + Address / 4 % SyncObject::NumHashed;
}

/// A lane releases for its whole warp, as one that is elected does.
RACE_HOOK void __ptxguard_race_release(uint64_t Slot, uint32_t Object) {
  Together Lanes;
  Shadow &S = Shadow::at(Slot);
  if (S.IsLost)
    return;
  WarpState &Warp = ownWarp(S);
  uint32_t Now = __builtin_elementwise_max(Warp.Clock, ownState(S).Stamp);
  if ((Now & LastTime) == LastTime)
    return giveUp(S);
  raiseTo(Warp.Clock, ++Now);
  advance(S, Now);
  join(S.Objects[Object], Warp.Seen);
  raiseTo(S.Objects[Object][ownThread() / WarpSize], Now);
  __nvvm_membar_cta();
}

RACE_HOOK void __ptxguard_race_acquire(uint64_t Slot, uint32_t Object) {
  Together Lanes;
  Shadow &S = Shadow::at(Slot);
  if (S.IsLost)
    return;
  __nvvm_membar_cta();
  VectorClock &Seen = ownWarp(S).Seen;
  join(Seen, S.Objects[Object]);
  if (Object != SyncObject::Elsewhere)
    join(Seen, S.Objects[SyncObject::Elsewhere]);
  __nvvm_membar_cta();
  advance(S, Seen[ownThread() / WarpSize]);
}

RACE_HOOK void __ptxguard_race_commit(uint64_t Slot) {
  Shadow &S = Shadow::at(Slot);
  if (ownState(S).Groups == LastTime)
    return giveUp(S);
  ++ownState(S).Groups;
}

/// The thread has waited for all its groups but the last \p Pending.
RACE_HOOK void __ptxguard_race_wait(uint64_t Slot, uint32_t Pending) {
  Together Lanes;
  Shadow &S = Shadow::at(Slot);
  ThreadState &Own = ownState(S);
  if (Own.Groups <= Pending)
    return;
#pragma nounroll
  for (uint32_t End = Own.Groups - Pending; End; --End) {
    uint64_t &Entry =
        S.completions(ownThread()).Entries[(End - 1) % Completions::Count];
    if (Entry >> 32 >= End)
      break;
    Entry = uint64_t(End) << 32 | Own.Stamp;
    Own.IsStampUsed = 1;
  }
}
