//===- Pages.h - Giving back the pages of a slot --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_DEVICE_PAGES_H
#define PTXGUARD_DEVICE_PAGES_H

#include "Device.h"
#include "ptxguard/abi/Pool.h"

namespace ptxguard::device {
using namespace ABI;

/// For a 64-bit atomic at a generic address, ptxas adds code for every other
/// address space.
template <typename T> static auto *inGlobal(T &Object) {
  return (GLOBAL T *)&Object;
}

static inline uint64_t *masksOf(Chunk *C) {
  return reinterpret_cast<uint64_t *>(reinterpret_cast<char *>(C) +
                                      MasksOffset);
}

static inline Lease *leasesOf(Chunk *C, uint64_t Pages) {
  return reinterpret_cast<Lease *>(reinterpret_cast<char *>(C) +
                                   leasesOffset(Pages));
}

/// The bits of the mask that holds \p Page which stand for [Page, End).
static inline uint64_t bitsFrom(uint32_t Page, uint32_t End) {
  uint32_t Count = End - Page;
  uint64_t Bits = Count < PagesPerMask ? (uint64_t(1) << Count) - 1 : ~0ULL;
  return Bits << Page % PagesPerMask;
}

static inline uint32_t nextMask(uint32_t Page) {
  return (Page | (PagesPerMask - 1)) + 1;
}

static inline void freePages(Chunk *C, uint32_t Begin, uint32_t End) {
#pragma nounroll
  for (uint32_t Page = Begin; Page < End; Page = nextMask(Page))
    __atomic_fetch_and(inGlobal(masksOf(C)[Page / PagesPerMask]),
                       ~bitsFrom(Page, End), __ATOMIC_RELAXED);
}

/// Each thread calls this as it ends; the last one frees the slot.
static inline void releaseSlot(Lease *Held) {
  // A store that was still on its way would land in the next holder's frame.
  __nvvm_membar_gl();
  if (__atomic_fetch_sub(inGlobal(Held->Running), 1, __ATOMIC_RELAXED) != 1)
    return;
  Chunk *Owner = Held->Owner;
  uint32_t Begin = Held - leasesOf(Owner, Owner->Pages);
  uint32_t End = Begin + Held->Pages;
  __nvvm_membar_gl();
  freePages(Owner, Begin, End);
  __atomic_fetch_add(inGlobal(Owner->Releases), 1, __ATOMIC_RELAXED);
}

} // namespace ptxguard::device

#endif // PTXGUARD_DEVICE_PAGES_H
