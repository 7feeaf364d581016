//===- AllocationTree.cpp - The allocations, in order of address ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/AllocationTree.h"

#include <ctime>

using namespace ptxguard;
using namespace ptxguard::host;

using Entry = AllocationTree::Entry;

/// More than the entries that one change can copy.
static constexpr size_t RoomForAChange = 512;

/// No two words have the same hash.
static uint64_t hash(uint64_t Word) {
  Word = (Word ^ Word >> 31) * 0x9e3779b97f4a7c15;
  Word = (Word ^ Word >> 29) * 0xd6e8feb86659fd93;
  return Word ^ Word >> 32;
}

// A library that is loaded again may get the memory of its old cache, so its
// versions have to be new.
AllocationTree::AllocationTree()
    : Serial(uint32_t(hash(std::clock()))), FirstSerial(Serial) {}

ABI::Surroundings AllocationTree::around(uint64_t Address) const {
  return Root ? ABI::surroundings(Entries.begin(), Root, Address)
              : ABI::Surroundings{};
}

const Entry *AllocationTree::firstFrom(uint64_t Address) const {
  ABI::Surroundings Near = around(Address);
  const Entry *Holder = Near.holder(Address);
  return Holder ? Holder : Near.Above;
}

std::optional<ABI::Surroundings>
AllocationTree::aroundIn(uint64_t Version, uint64_t Address) const {
  auto Fields = __builtin_bit_cast(ABI::TableVersion, Version);
  if (!Version || Fields.Serial - FirstSerial >= Serial - FirstSerial ||
      Fields.Root >= NumFrozen)
    return std::nullopt;
  return ABI::surroundings(Entries.begin(), Fields.Root, Address);
}

void AllocationTree::forEachUnder(
    uint32_t At, FunctionRef<void(const Entry &)> Visit) const {
  for (; At; At = Entries[At].Right) {
    forEachUnder(Entries[At].Left, Visit);
    Visit(Entries[At]);
  }
}

uint32_t AllocationTree::append(const Entry &New) {
  // makeRoom() has reserved the memory, so no entry moves.
  Entries.append(New);
  return Entries.size() - 1;
}

uint32_t AllocationTree::copyFrom(const Entry *Old, uint32_t At) {
  if (!At)
    return 0;
  uint32_t New = append(Old[At]);
  Entries[New].Left = copyFrom(Old, Old[At].Left);
  Entries[New].Right = copyFrom(Old, Old[At].Right);
  return New;
}

bool AllocationTree::makeRoom(size_t Needed) {
  if (!Entries.empty() && Entries.size() + Needed <= Entries[0].Size)
    return true;

  // Room for as many again pays for this copy.
  constexpr size_t Least = 1 << 14, Most = 1 << ABI::TableVersion::RootBits;
  size_t Room = Least;
  while (Room < 2 * Sums.Count + Needed + Least / 2)
    Room *= 2;

  Array<Entry> Old;
  Old.swap(Entries);
  ++Generation;
  NumFrozen = 0;
  FirstSerial = Serial;
  retract();
  if (Room > Most || !Entries.resize(Room)) {
    Root = 0;
    Sums = {};
    return false;
  }
  Entries.clear();
  append({0, Room});
  Root = copyFrom(Old.begin(), Root);
  return true;
}

/// The entry at \p Link, or a copy of it if it may no longer change.
Entry &AllocationTree::own(uint32_t &Link) {
  if (Link < NumFrozen)
    Link = append(Entries[Link]);
  return Entries[Link];
}

/// Where the entry that starts at \p Begin hangs, or would.
uint32_t &AllocationTree::linkTo(uint64_t Begin) {
  uint32_t *Link = &Root;
  for (uint64_t Priority = hash(Begin);
       *Link && hash(Entries[*Link].Begin) > Priority;) {
    Entry &Parent = own(*Link);
    Link = Parent.Begin < Begin ? &Parent.Right : &Parent.Left;
  }
  return *Link;
}

void AllocationTree::count(const Entry &Changed, int64_t Sign) {
  uint64_t Bytes = Changed.isLive() ? Sign * Changed.Size : 0;
  NumChanges.store(NumChanges + 1, std::memory_order_release);
  Sums.Count += Sign;
  Sums.LiveBytes += Bytes;
  Sums.PaddedBytes += Changed.Padding ? Bytes : 0;
  Sums.Hash += Sign * hash(hash(Changed.Begin) + (Changed.Size << 5) +
                           (Changed.Padding ? 16 : 0) +
                           (uint64_t(Changed.Is) << 1) + Changed.IsPooled);
}

void AllocationTree::put(Entry New) {
  if (!makeRoom(RoomForAChange))
    return;
  count(New, 1);
  uint32_t &Link = linkTo(New.Begin);
  if (Link && Entries[Link].Begin == New.Begin) {
    Entry &Old = own(Link);
    count(Old, -1);
    New.Left = Old.Left;
    New.Right = Old.Right;
    Old = New;
    return;
  }

  // The entries that hung here are shared out between its two sides.
  uint32_t Rest = std::exchange(Link, append(New));
  uint32_t *Lower = &Entries[Link].Left, *Higher = &Entries[Link].Right;
  while (Rest) {
    Entry &Next = own(Rest);
    bool IsLower = Next.Begin < New.Begin;
    uint32_t *&Side = IsLower ? Lower : Higher;
    *Side = Rest;
    Side = IsLower ? &Next.Right : &Next.Left;
    Rest = *Side;
  }
  *Lower = *Higher = 0;
}

void AllocationTree::erase(uint64_t Begin) {
  if (!makeRoom(RoomForAChange))
    return;
  uint32_t *Link = &linkTo(Begin);
  if (!*Link || Entries[*Link].Begin != Begin)
    return;
  count(Entries[*Link], -1);
  uint32_t Lower = Entries[*Link].Left, Higher = Entries[*Link].Right;
  while (Lower && Higher) {
    bool IsLower = hash(Entries[Lower].Begin) > hash(Entries[Higher].Begin);
    uint32_t &Side = IsLower ? Lower : Higher;
    Entry &Next = own(Side);
    *Link = Side;
    Link = IsLower ? &Next.Right : &Next.Left;
    Side = *Link;
  }
  *Link = Lower ? Lower : Higher;
}

uint32_t AllocationTree::attach(const void *Data, size_t Bytes) {
  size_t Count = Bytes / sizeof(Entry) + 1;
  if (!makeRoom(Count) || !Entries.resize(Entries.size() + Count))
    return 0;
  retract();
  std::copy_n(static_cast<const char *>(Data), Bytes,
              reinterpret_cast<char *>(Entries.end() - Count));
  return Entries.size() - Count;
}

AllocationTree::Snapshot AllocationTree::publish() {
  if (Published.NumEntries && PublishedHash == Sums.Hash)
    return Published;
  if (!makeRoom(0))
    return {};

  // The smallest regions of which the allocations fill at most a quarter.
  uint32_t RegionBits = 0;
  while (Sums.LiveBytes >> RegionBits > ABI::LookupCache::Regions / 4)
    ++RegionBits;
  NumFrozen = Entries.size();
  PublishedHash = Sums.Hash;
  ABI::TableVersion Version{Root, RegionBits, Serial++};
  return Published = {Generation, NumFrozen, uint32_t(Entries[0].Size),
                      __builtin_bit_cast(uint64_t, Version)};
}
