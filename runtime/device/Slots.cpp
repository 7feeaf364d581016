//===- Slots.cpp - Giving each running block a slot -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A block takes a slot as its kernel starts and waits if none is free. Slots go
// to whole blocks, since a warp that waited alone would deadlock a barrier.
//
// Nothing is reset between launches and nothing belongs to a launch, so kernels
// with any frame and block size share the pool from any stream or graph. The
// protocol uses no shared memory, of which a launch may already use every byte.
//
//===----------------------------------------------------------------------===//

#include "Pages.h"

using namespace ptxguard::ABI;
using namespace ptxguard::device;

namespace {

constexpr uint32_t SleepStepNanoseconds = 32;
constexpr uint32_t LongestSleepNanoseconds = 4096;
constexpr uint32_t DeadlockSeconds = 20;

template <typename T> T peek(const T &Shared) {
  return __atomic_load_n(inGlobal(Shared), __ATOMIC_RELAXED);
}

uint32_t blockThreads() {
  return __nvvm_read_ptx_sreg_ntid_x() * __nvvm_read_ptx_sreg_ntid_y() *
         __nvvm_read_ptx_sreg_ntid_z();
}

uint32_t threadIndex() {
  return (__nvvm_read_ptx_sreg_tid_z() * __nvvm_read_ptx_sreg_ntid_y() +
          __nvvm_read_ptx_sreg_tid_y()) *
             __nvvm_read_ptx_sreg_ntid_x() +
         __nvvm_read_ptx_sreg_tid_x();
}

/// Wraps around in a huge grid, which does no harm to a first guess.
uint32_t blockIndex() {
  uint32_t Row = uint32_t(__nvvm_read_ptx_sreg_ctaid_z()) *
                     __nvvm_read_ptx_sreg_nctaid_y() +
                 __nvvm_read_ptx_sreg_ctaid_y();
  return Row * __nvvm_read_ptx_sreg_nctaid_x() + __nvvm_read_ptx_sreg_ctaid_x();
}

uint64_t gridBlocks() {
  return uint64_t(__nvvm_read_ptx_sreg_nctaid_x()) *
         __nvvm_read_ptx_sreg_nctaid_y() * __nvvm_read_ptx_sreg_nctaid_z();
}

/// Hands thread 0's \p Value to the block through barrier votes. The other
/// threads pass 0.
uint32_t broadcast(uint32_t Value) {
  uint32_t Result = 0;
  for (uint32_t Bit = 1; __nvvm_bar0_or(Value >= Bit); Bit *= 2)
    if (__nvvm_bar0_or((Value & Bit) != 0))
      Result |= Bit;
  return Result;
}

/// Takes all of the pages or none. Masks are taken in rising order, so of
/// several blocks that want overlapping pages the one in front succeeds.
bool takePages(Chunk *C, uint32_t Begin, uint32_t End) {
#pragma nounroll
  for (uint32_t Page = Begin; Page < End; Page = nextMask(Page)) {
    uint64_t &Mask = masksOf(C)[Page / PagesPerMask];
    uint64_t Bits = bitsFrom(Page, End), Taken = peek(Mask) & Bits;
    if (!Taken) {
      Taken = __atomic_fetch_or(inGlobal(Mask), Bits, __ATOMIC_RELAXED) & Bits;
      if (!Taken)
        continue;
      __atomic_fetch_and(inGlobal(Mask), ~(Bits & ~Taken), __ATOMIC_RELAXED);
    }
    freePages(C, Begin, Page);
    return false;
  }
  return true;
}

uint32_t slotsIn(const Chunk *C, uint32_t SlotPages) {
  return uint32_t(peek(C->Pages)) / SlotPages;
}

uint32_t countSlots(const Chunk *First, uint32_t SlotPages) {
  uint32_t Slots = 0;
  for (const Chunk *C = First; C; C = peek(C->Next))
    Slots += slotsIn(C, SlotPages);
  return Slots;
}

uint32_t countReleases(const Chunk *First) {
  uint32_t Releases = 0;
  for (const Chunk *C = First; C; C = peek(C->Next))
    Releases += peek(C->Releases);
  return Releases;
}

/// A block cuts every chunk into slots of its own size, and numbers them along
/// the list. A new chunk changes no number.
struct Slot {
  Chunk *Owner;
  uint32_t Page;

  Slot(Chunk *First, uint32_t SlotPages, uint32_t Number) : Owner(First) {
    for (uint32_t Slots; Number >= (Slots = slotsIn(Owner, SlotPages));
         Number -= Slots)
      Owner = peek(Owner->Next);
    Page = Number * SlotPages;
  }

  Lease *lease() const { return leasesOf(Owner, peek(Owner->Pages)) + Page; }
};

/// Tries the slots from \p Number to the end of its chunk, and leases the first
/// that is free. Returns its number, or the complement of the next to try.
///
/// Out of line, so that it and its caller each need few registers in a debug
/// build: their count is the least that the kernel can have.
[[gnu::noinline]] int32_t trySlots(Chunk *First, uint32_t SlotPages,
                                   uint32_t Number, uint32_t Sleep) {
  Slot S(First, SlotPages, Number);
  uint32_t Last = peek(S.Owner->Pages) - SlotPages;
  for (; S.Page <= Last; S.Page += SlotPages, ++Number) {
    if (takePages(S.Owner, S.Page, S.Page + SlotPages)) {
      // Pairs with the fences of the slot's last holders.
      __nvvm_membar_gl();
      *S.lease() = {S.Owner, SlotPages, blockThreads()};
      return Number;
    }
    if (Sleep < LongestSleepNanoseconds)
      Sleep += SleepStepNanoseconds;
    __nvvm_nanosleep(Sleep);
  }
  return ~Number;
}

/// What the pool is too small for.
enum class Shortage { None, OneBlock, CooperativeGrid, WaitingBlocks };

/// Ends the launch with one message, however many blocks get here.
[[noreturn, gnu::noinline]] void giveUp(const PoolUser &User, Shortage Short) {
  if (__atomic_exchange_n(inGlobal(User.Static->Reported), 1, __ATOMIC_RELAXED))
    while (true)
      __nvvm_nanosleep(LongestSleepNanoseconds);

  const char *Cause = "for blocks that wait for each other";
  if (Short != Shortage::WaitingBlocks)
    Cause = Short == Shortage::OneBlock ? "for one block"
                                        : "for a cooperative launch";
  uint64_t Pages = slotPages(User.FrameBytes, blockThreads());
  struct {
    const char *Cause, *Kernel;
    uint64_t Threads, FrameBytes, SlotBytes, Slots, Blocks;
  } Arguments{
      Cause,           User.Name,         blockThreads(),
      User.FrameBytes, Pages * PageBytes, countSlots(User.Static, Pages),
      gridBlocks()};
  vprintf("ptxguard: error: the pool of local arrays is too small %s\n"
          "  in %s, a block of %llu threads with %llu bytes each needs %llu "
          "bytes\n"
          "  the pool holds %llu of the launch's %llu blocks\n"
          "  help: launch fewer threads, or enlarge the pool with "
          "-ptxguard-static-pool or the host runtime's pool_budget\n",
          &Arguments);
  __assertfail("the pool of local arrays is too small", "ptxguard", 0,
               User.Name, 1);
  __builtin_trap();
}

/// Roughly, since it spares a division.
uint32_t seconds() { return __nvvm_read_ptx_sreg_globaltimer() >> 30; }

/// Returns the number of the slot that the block now holds.
uint32_t awaitSlot(const PoolUser &User, uint32_t SlotPages,
                   bool IsCooperative) {
  // An initialiser would put the whole static chunk into the binary.
  if (peek(User.Static->Pages) != User.StaticPages)
    __atomic_store_n(&User.Static->Pages, User.StaticPages, __ATOMIC_RELAXED);
  uint32_t Slots = countSlots(User.Static, SlotPages);
  Shortage Short = Shortage::None;
  if (!Slots)
    Short = Shortage::OneBlock;
  else if (IsCooperative && Slots < gridBlocks())
    Short = Shortage::CooperativeGrid;

  // Blocks start and finish roughly in order, so this one is probably free.
  uint32_t Next = blockIndex(), Sleep = 0, Releases = 0, Deadline = 0;
#pragma nounroll
  while (Short == Shortage::None) {
    int32_t Number = trySlots(User.Static, SlotPages, Next % Slots, Sleep);
    if (Number >= 0)
      return Number;
    Next = ~Number;
    Sleep = LongestSleepNanoseconds;
    if (User.BlocksMayWait && seconds() >= Deadline) {
      uint32_t Seen = countReleases(User.Static);
      if (Deadline && Seen == Releases)
        Short = Shortage::WaitingBlocks;
      Releases = Seen;
      Deadline = seconds() + DeadlockSeconds;
    }
  }
  giveUp(User, Short);
}

} // namespace

/// Every thread of the block must call this, before anything else.
extern "C" Lease *__ptxguard_acquire_slot(const PoolUser *User,
                                          uint64_t FrameBytes,
                                          uint32_t IsCooperative) {
  uint32_t SlotPages = slotPages(FrameBytes, blockThreads());
  uint32_t Number =
      threadIndex() == 0 ? awaitSlot(*User, SlotPages, IsCooperative) : 0;
  return Slot(User->Static, SlotPages, broadcast(Number)).lease();
}

/// The logical address of the calling thread's frame.
extern "C" uint64_t __ptxguard_frame(const Lease *Held, uint64_t FrameBytes) {
  Chunk *Owner = Held->Owner;
  uint64_t Pages = Owner->Pages, Page = Held - leasesOf(Owner, Pages);
  return logicalAddress(reinterpret_cast<uint64_t>(Owner) + pagesOffset(Pages) +
                        Page * PageBytes +
                        threadIndex() / WarpLanes * WarpLanes * FrameBytes);
}

extern "C" void __ptxguard_release_slot(Lease *Held) { releaseSlot(Held); }

/// Stands for the targets of a call through a pointer that are not in the
/// module.
extern "C" void __ptxguard_unknown_callee() {
  __assertfail("a kernel with pooled arrays called a function of another "
               "module through a pointer",
               "ptxguard", 0, "", 1);
  __builtin_trap();
}
