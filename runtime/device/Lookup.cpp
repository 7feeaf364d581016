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

[[gnu::noinline, gnu::flatten]] static TwoWords
searchSlowly(TableEntry *Table, uint64_t Version, uint64_t Address) {
  if (!Address || !Table)
    return toWords(Address ? Bounds::unknown() : Bounds::null(0));
  Surroundings Near = surroundings(
      &global(Table), __builtin_bit_cast(TableVersion, Version).Root, Address);
  Bounds Found = Near.boundsOf(Address);

  uint64_t Salted = Address + LookupCache::salt(Version);
  LookupCache &Cache = cacheOf(Table);
  if ((Found.Offset | Found.Size) <= UINT32_MAX)
    write(Cache.ByAddress[LookupCache::exactSlot(Salted)],
          {Salted, uint32_t(Found.Offset), uint32_t(Found.Size)});
  if (const TableEntry *Home = Near.Below;
      Home && Home->isLive() && Address + OneBasedSlack < Home->end())
    write(Cache.ByRegion[LookupCache::regionSlot(Salted, Version)],
          {Salted - Address + Home->Begin + 1,
           Home->Size - LookupCache::EdgeBytes});
  return toWords(Found);
}

/// The pass inlines this. The last two are the bounds of \p From, where the
/// pointer was loaded, or unknown.
extern "C" TwoWords __ptxguard_look_up(TableEntry *Table, uint64_t Version,
                                       uint64_t Address, uint64_t From,
                                       uint64_t NearOffset, uint64_t NearSize) {
  // The nodes of a linked structure tend to share an allocation.
  if (NearSize - LookupCache::EdgeBytes < 1ULL << 62)
    if (LookupCache::Inside Same{From - NearOffset + 1,
                                 NearSize - LookupCache::EdgeBytes};
        __builtin_expect(Same.holds(Address), true))
      return {Address - From + NearOffset, NearSize};

  if (__builtin_expect(Table != nullptr, true)) {
    const LookupCache &Cache = cacheOf(Table);
    uint64_t Salted = Address + LookupCache::salt(Version);
    LookupCache::Exact Exact =
        read(Cache.ByAddress[LookupCache::exactSlot(Salted)]);
    if (Exact.Address == Salted)
      return {Exact.Offset, Exact.Size};
    LookupCache::Inside Inside =
        read(Cache.ByRegion[LookupCache::regionSlot(Salted, Version)]);
    if (__builtin_expect(Inside.holds(Salted), true))
      return toWords(Inside.boundsOf(Salted));
  }
  return searchSlowly(Table, Version, Address);
}

/// The first two arguments of a look-up, for code that is not given them. The
/// pass inlines this.
extern "C" TwoWords __ptxguard_current_table() {
  const FaultLog *Log = PTXGUARD_STATE.Log;
  return Log ? read<TwoWords>(*(const TwoWords *)&Log->Current) : TwoWords{};
}
