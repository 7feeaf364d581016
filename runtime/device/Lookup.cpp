//===- Lookup.cpp - Bounds for a pointer loaded from memory ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ptxguard/abi/Lookup.h"
#include "Device.h"

using namespace ptxguard::ABI;

extern "C" GLOBAL ModuleState PTXGUARD_STATE;

static TwoWords toWords(Bounds B) { return {B.Offset, B.Size}; }

/// Reads a slot in one access.
template <typename Slot> static Slot read(const Slot &InTable) {
  return __builtin_bit_cast(
      Slot, TwoWords(*(GLOBAL const TwoWords *)uint64_t(&InTable)));
}

template <typename Slot> static void write(Slot &InTable, Slot Value) {
  *(GLOBAL TwoWords *)uint64_t(&InTable) = __builtin_bit_cast(TwoWords, Value);
}

static LookupCache &cacheOf(TableEntry *Table) {
  return reinterpret_cast<LookupCache *>(Table)[-1];
}

/// A caller needs the registers of this on top of its own. So what is not in
/// use waits in local memory.
[[gnu::noinline, gnu::flatten]] static TwoWords
searchSlowly(TableEntry *Table, uint64_t Version, uint64_t Address) {
  if (!Address || !Table)
    return toWords(Address ? Bounds::unknown() : Bounds::null(0));
  volatile struct {
    TableEntry *Table;
    uint64_t Version, Salted;
  } Kept{Table, Version, Address + LookupCache::salt(Version)};
  Surroundings Near = surroundings(
      &global(Table), __builtin_bit_cast(TableVersion, Version).Root, Address);

  if (const TableEntry *Home = Near.Below;
      Home && Home->isLive() && Address + OneBasedSlack < Home->end())
    write(cacheOf(Kept.Table)
              .ByRegion[LookupCache::regionSlot(Kept.Salted, Kept.Version)],
          {Kept.Salted - Address + Home->Begin + 1,
           Home->Size - LookupCache::EdgeBytes});
  Bounds Found = Near.boundsOf(Address);
  if (LookupCache::Exact Slot{Kept.Salted, LookupCache::Exact::pack(Found)};
      Slot.bounds().Offset == Found.Offset && Slot.bounds().Size == Found.Size)
    write(cacheOf(Kept.Table).ByAddress[LookupCache::exactSlot(Slot.Address)],
          Slot);
  return toWords(Found);
}

[[gnu::always_inline]] static TwoWords lookUpByRegion(TableEntry *Table, uint64_t Version,
                               uint64_t Address) {
  if (__builtin_expect(Table != nullptr, true)) {
    uint64_t Salted = Address + LookupCache::salt(Version);
    LookupCache::Inside Inside =
        read(cacheOf(Table).ByRegion[LookupCache::regionSlot(Salted, Version)]);
    if (__builtin_expect(Inside.holds(Salted), true))
      return toWords(Inside.boundsOf(Salted));
  }
  return searchSlowly(Table, Version, Address);
}

/// The first half of a look-up. It has no branch, so the loads of several
/// overlap. The pass inlines this and the next two.
extern "C" [[gnu::always_inline]] TwoWords __ptxguard_start_look_up(TableEntry *Table,
                                             uint64_t Version,
                                             uint64_t Address) {
  static GLOBAL const TwoWords Nothing = {~0ULL, 0};
  uint64_t Slot = uint64_t(Table) - sizeof(LookupCache) +
                  LookupCache::exactSlot(Address + LookupCache::salt(Version)) *
                      sizeof(LookupCache::Exact);
  return *(Table ? (GLOBAL const TwoWords *)Slot : &Nothing);
}

extern "C" [[gnu::always_inline]] TwoWords __ptxguard_finish_look_up(TableEntry *Table,
                                              uint64_t Version,
                                              uint64_t Address,
                                              TwoWords Started) {
  auto Exact = __builtin_bit_cast(LookupCache::Exact, Started);
  if (__builtin_expect(Exact.Address == Address + LookupCache::salt(Version),
                       true))
    return toWords(Exact.bounds());
  return lookUpByRegion(Table, Version, Address);
}

/// The last two are the bounds of \p From, where the pointer was loaded, or
/// unknown.
extern "C" TwoWords __ptxguard_look_up(TableEntry *Table, uint64_t Version,
                                       uint64_t Address, uint64_t From,
                                       uint64_t NearOffset, uint64_t NearSize) {
  // The nodes of a linked structure tend to share an allocation.
  if (NearSize - LookupCache::EdgeBytes < 1ULL << 62)
    if (LookupCache::Inside Same{From - NearOffset + 1,
                                 NearSize - LookupCache::EdgeBytes};
        __builtin_expect(Same.holds(Address), true))
      return {Address - From + NearOffset, NearSize};

  if (!Table)
    return toWords(Address ? Bounds::unknown() : Bounds::null(0));
  return __ptxguard_finish_look_up(
      Table, Version, Address,
      __ptxguard_start_look_up(Table, Version, Address));
}

/// The first two arguments of a look-up, for code that is not given them. The
/// pass inlines this.
extern "C" TwoWords __ptxguard_current_table() {
  const FaultLog *Log = PTXGUARD_STATE.Log;
  return Log ? read<TwoWords>(*(const TwoWords *)&Log->Current) : TwoWords{};
}
