//===- ShadowSlots.cpp - Choosing the blocks that are checked -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A block never waits for a slot. One that finds none goes unchecked.
//
//===----------------------------------------------------------------------===//

#include "Shadow.h"

using namespace ptxguard::ABI;
using namespace ptxguard::device;

/// How often a thread checks the accesses of each loop, unless it checks all.
static constexpr uint32_t ChecksInLoop = 256;

static ShadowArenas &arenas() { return global(state().Log).Shadows; }

static uint64_t ownBlock() {
  Dim3 Size = SPECIAL_REGISTERS(nctaid), At = SPECIAL_REGISTERS(ctaid);
  return At.X + Size.X * (At.Y + uint64_t(Size.Y) * At.Z);
}

/// Blocks at the edges often run other code than those within.
static bool isSampled() {
  uint64_t Own = ownBlock(), Count = SPECIAL_REGISTERS(nctaid).volume();
  uint32_t Drawn = uint32_t(__nvvm_read_ptx_sreg_gridid()) * 0x9e3779b1;
  static_assert(SampledBlocks == 4);
  return Count <= SampledBlocks || Own == 0 || Own == Count - 1 ||
         Own == Count / 2 || Own == uint64_t(uint32_t(Count)) * Drawn >> 32;
}

/// Returns one more than the number of a slot in \p Arena, or 0.
static uint32_t claimIn(const volatile ShadowArena &Arena) {
  auto *Owners = &global(reinterpret_cast<uint32_t *>(Arena.Start));
  uint32_t Count = Arena.NumSlots;
  // The blocks of one multiprocessor then seldom meet those of another.
  uint32_t First =
      __nvvm_read_ptx_sreg_smid() * Count / __nvvm_read_ptx_sreg_nsmid();
#pragma nounroll
  for (uint32_t Tried = 0; Tried < Count; ++Tried)
    if (uint32_t Slot = (First + Tried) % Count;
        !__atomic_exchange_n(&Owners[Slot], 1, __ATOMIC_RELAXED)) {
      __nvvm_membar_gl();
      return Slot + 1;
    }
  return 0;
}

/// The same among all arenas, of which the later are larger.
static uint32_t claim(uint32_t Bytes) {
#pragma nounroll
  for (uint32_t I = __atomic_load_n(&arenas().NumArenas, __ATOMIC_RELAXED);
       I--;)
    if (const volatile ShadowArena &Arena = arenas().Arenas[I];
        Arena.SlotBytes >= Bytes)
      if (uint32_t Number = claimIn(Arena))
        return I * ShadowArena::MaxSlots + Number;
  // In a sample, one block more or less makes no difference.
  if (arenas().ChecksAll)
    tellHost(RaceGap::NoSlot);
  return 0;
}

/// Gives each thread the \p Number that one has. The kernel may have no byte of
/// shared memory to spare.
static uint32_t broadcast(uint32_t Number) {
#pragma nounroll
  for (uint32_t Bit = 1; Bit <= ShadowArenas::MaxArenas * ShadowArena::MaxSlots;
       Bit *= 2)
    if (__nvvm_bar0_or(Number & Bit))
      Number |= Bit;
  return Number;
}

/// Returns the block's Shadow, or 0 if it is not checked. \p First and
/// \p Second are the words of a RacePlan.
RACE_HOOK uint64_t __ptxguard_race_enter(uint64_t First, uint64_t Second,
                                         const char *Table, uint32_t Sites,
                                         uint32_t IsInStep) {
  if (!state().Log || !(arenas().ChecksAll || isSampled()))
    return 0;
  auto Plan = __builtin_bit_cast(RacePlan, (TwoWords{First, Second}));
  uint32_t Self = ownThread(), Threads = threadsInBlock();
  ShadowLayout At = ShadowLayout::of(Plan, Threads, dynamicSharedBytes());
  uint32_t Number = broadcast(Self ? 0 : claim(At.End));
  if (!Number--)
    return 0;
  const volatile ShadowArena &Shared =
      arenas().Arenas[Number / ShadowArena::MaxSlots];
  ShadowArena Arena{Shared.Start, Shared.SlotBytes, Shared.NumSlots};
  uint32_t Slot = Number % ShadowArena::MaxSlots;
  uint64_t Address = Arena.Start + Arena.offsetOf(Slot);
#pragma nounroll
  for (uint32_t I = Self; I < At.End / sizeof(TwoWords); I += Threads)
    global(reinterpret_cast<TwoWords *>(Address) + I) = 0;
  __syncthreads();
  if (Shadow &S = Shadow::at(Address); !Self) {
    S.At = At;
    S.NumVariables = Plan.NumVariables;
    S.GranuleBits = Plan.GranuleBits;
    S.IsInStep = IsInStep;
    S.Running = Threads;
    S.Table = Table;
    S.Sites = reinterpret_cast<const SiteRecord *>(Table + Sites);
    S.Owner = reinterpret_cast<uint32_t *>(Arena.Start) + Slot;
  }
  return Address;
}

RACE_HOOK void __ptxguard_race_variable(uint64_t Slot, uint32_t Index,
                                        uint32_t Address, uint32_t Bytes,
                                        uint32_t Start, uint32_t Object) {
  if (!ownThread())
    Shadow::at(Slot).variable(Index) = {Address, Bytes, Start, Object};
}

/// Follows the variables. Returns the checks that each loop may make.
RACE_HOOK uint32_t __ptxguard_race_start(uint64_t Slot) {
  __syncthreads();
  Shadow::at(Slot).thread(ownThread()).Stamp = 1 << TimeBits;
  return arenas().ChecksAll ? UINT32_MAX : ChecksInLoop;
}

RACE_HOOK void __ptxguard_race_leave(uint64_t Slot) {
  Shadow &S = Shadow::at(Slot);
  // The lanes that go on do not wait for this one at their next operation.
  const ThreadState &Own = S.thread(ownThread());
  raiseTo(S.Warps[ownThread() / WarpSize].Clock, Own.Stamp + Own.IsStampUsed);
  // A record that was still on its way would land in the next holder's slot.
  __nvvm_membar_gl();
  if (__atomic_fetch_sub(&S.Running, 1, __ATOMIC_RELAXED) == 1)
    __atomic_store_n(&global(S.Owner), 0, __ATOMIC_RELAXED);
}
