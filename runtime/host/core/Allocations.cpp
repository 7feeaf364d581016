//===- Allocations.cpp - Which allocation holds an address ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/Allocations.h"
#include <iterator>

using namespace ptxguard::host;
using ptxguard::ABI::Allocation;

Allocation *AllocationSet::firstEndingAfter(uint64_t Address) const {
  return std::partition_point(
      Entries.begin(), Entries.end(),
      [&](const Allocation &A) { return A.end() <= Address; });
}

const Allocation *AllocationSet::find(uint64_t Address) const {
  Allocation *Found = firstEndingAfter(Address);
  return Found != Entries.end() && Found->Begin <= Address ? Found : nullptr;
}

void AllocationSet::removeOverlapping(uint64_t Begin, uint64_t End) {
  Allocation *First = firstEndingAfter(Begin), *Last = First;
  while (Last != Entries.end() && Last->Begin < End)
    ++Last;
  Version += First != Last;
  Entries.erase(First, Last);
}

void AllocationSet::add(Allocation New) {
  if (!New.Size)
    return;
  removeOverlapping(New.Begin, New.end());
  Entries.insert(firstEndingAfter(New.Begin), New);
  ++Version;
}

std::optional<Allocation> Allocations::askDriver(uint64_t Address) const {
  CUdeviceptr Begin = 0;
  size_t Size = 0;
  bool IsMapped =
      CUDA.MemGetAddressRange(&Begin, &Size, Address) == cu::Success;
  // In a virtual-memory reservation that is one mapped segment, which starts
  // and ends on a page. The program may use the reservation as one array.
  constexpr uint64_t SmallestPage = 64 << 10;
  if (IsMapped && (Begin | Size) % SmallestPage)
    return Allocation{Begin, Size, false};

  CUdeviceptr RangeBegin = 0;
  size_t RangeSize = 0;
  void *Pool = nullptr;
  unsigned IsOrdinary = 0;
  int Names[] = {cu::PointerRangeStart, cu::PointerRangeSize,
                 cu::PointerMemoryPool, cu::PointerIsLegacyIpcCapable};
  void *Values[] = {&RangeBegin, &RangeSize, static_cast<void *>(&Pool),
                    &IsOrdinary};
  if (CUDA.PointerGetAttributes(std::size(Names), Names, Values, Address) ==
          cu::Success &&
      Address - RangeBegin < RangeSize && !Pool && !(IsMapped && IsOrdinary))
    return Allocation{RangeBegin, RangeSize, false};
  if (IsMapped)
    return Allocation{Begin, Size, false};
  return std::nullopt;
}

std::optional<Allocation> Allocations::find(uint64_t Address) const {
  if (const Allocation *Part = Declared.find(Address))
    return *Part;
  return askDriver(Address);
}

bool Allocations::wasFreed(uint64_t Address) const {
  const Allocation *Found = Seen.find(Address);
  return Found && Found->IsFreed;
}

void Allocations::noteAllocated(uint64_t Begin, uint64_t Size) {
  Declared.removeOverlapping(Begin, Begin + Size);
  std::replace(Foreign, std::end(Foreign), Begin, uint64_t(0));
  Seen.add({Begin, Size, false});
}

void Allocations::noteFreed(uint64_t Begin) {
  const Allocation *Found = Seen.find(Begin);
  std::optional<Allocation> Freed =
      Found && Found->Begin == Begin && !Found->IsFreed ? *Found
                                                        : askDriver(Begin);
  if (!Freed || Freed->Begin != Begin)
    return;
  Declared.removeOverlapping(Begin, Freed->end());

  uint64_t &Oldest = RecentlyFreed[NumFreed++ % std::size(RecentlyFreed)];
  if (wasFreed(Oldest))
    Seen.removeOverlapping(Oldest, Oldest + 1);
  Oldest = Begin;
  Seen.add({Begin, Freed->Size, true});
}

void Allocations::noteLive(Allocation Live) {
  const Allocation *Known = Seen.find(Live.Begin);
  if (Known && Known->Begin == Live.Begin && Known->Size == Live.Size &&
      !Known->IsFreed)
    return;
  Seen.add(Live);
  if (std::count(Foreign, std::end(Foreign), Live.Begin))
    return;
  uint64_t &Oldest = Foreign[NumForeign++ % std::size(Foreign)];
  if (const Allocation *Old = Seen.find(Oldest);
      Old && Old->Begin == Oldest && !Old->IsFreed)
    Seen.removeOverlapping(Oldest, Oldest + 1);
  Oldest = Live.Begin;
}

void Allocations::noteInUse(uint64_t Address) {
  if (std::optional<Allocation> Live = askDriver(Address))
    noteLive(*Live);
}

void Allocations::declare(uint64_t Begin, uint64_t Size) {
  Declared.add({Begin, Size, false});
}

void Allocations::undeclare(uint64_t Begin) {
  Declared.removeOverlapping(Begin, Begin + 1);
}

uint64_t Allocations::latestFreed(size_t Age) const {
  return RecentlyFreed[(NumFreed - 1 - Age) % std::size(RecentlyFreed)];
}

void Allocations::verify(uint64_t Address) {
  const Allocation *Found = Seen.find(Address);
  if (!Found)
    return;
  Allocation Entry = *Found;
  if (std::optional<Allocation> Live = askDriver(Entry.Begin))
    noteLive(*Live);
  else if (!Entry.IsFreed)
    Seen.removeOverlapping(Entry.Begin, Entry.end());
}

void Allocations::verifySome() {
  for (size_t Age = 0; Age < ListedFrees; ++Age)
    verify(latestFreed(Age));
  for (uint64_t Address : Foreign)
    verify(Address);
  // A program seldom leaves it to other code to free what it allocated.
  constexpr size_t InTurn = 4;
  for (size_t Left = InTurn; Left && !Seen.all().empty(); --Left)
    verify(Seen.all()[NumVerified++ % Seen.all().size()].Begin);
}

bool Allocations::isListed(const Allocation &Entry) const {
  for (size_t Age = 0; Entry.IsFreed && Age < ListedFrees; ++Age)
    if (latestFreed(Age) == Entry.Begin)
      return true;
  return !Entry.IsFreed;
}

bool Allocations::list(Array<Allocation> &Out) const {
  Out.clear();
  const Allocation *Part = Declared.all().begin(), *End = Declared.all().end();
  bool HasRoom = true;
  for (const Allocation &Whole : Seen.all()) {
    for (; Part != End && Part->end() <= Whole.Begin; ++Part)
      HasRoom &= Out.append(*Part);
    if ((Part == End || Part->Begin >= Whole.end()) && isListed(Whole))
      HasRoom &= Out.append(Whole);
  }
  for (; Part != End; ++Part)
    HasRoom &= Out.append(*Part);
  return HasRoom;
}
