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
    LookupCache::Exact *Room;
  } Kept{Table, Version, Address + LookupCache::salt(Version), nullptr};
  LookupCache::Exact *Slots =
      &cacheOf(Table).ByAddress[LookupCache::exactSlot(Kept.Salted)];
  Kept.Room = Slots;
#pragma nounroll
  for (uint32_t Way = 0; Way < LookupCache::Ways; ++Way) {
    LookupCache::Exact Each = read(Slots[Way]);
    if (Each.address() == Kept.Salted)
      return toWords(Each.bounds());
    // Without this version's salt, it is far from any address.
    if ((Each.address() - Kept.Salted + Address) >> 48) {
      Kept.Room = Slots + Way;
      break;
    }
  }
  Surroundings Near = surroundings(
      &global(Table), __builtin_bit_cast(TableVersion, Version).Root, Address);

  if (const TableEntry *Home = Near.Below;
      Home && Home->isLive() && Address + OneBasedSlack < Home->end())
    write(cacheOf(Kept.Table)
              .ByRegion[LookupCache::regionSlot(Kept.Salted, Kept.Version)],
          LookupCache::Region::of({Kept.Salted - Address + Home->Begin + 1,
                                   Home->Size - LookupCache::EdgeBytes}));
  Bounds Found = Near.boundsOf(Address);
  if (auto Slot = LookupCache::Exact::of(Kept.Salted, Found);
      Slot.bounds().Offset == Found.Offset && Slot.bounds().Size == Found.Size)
    write(*Kept.Room, Slot);
  return toWords(Found);
}

/// For when the address is not in its own slot.
[[gnu::always_inline]] static TwoWords
lookFurther(TableEntry *Table, uint64_t Version, uint64_t Address) {
  if (__builtin_expect(Table != nullptr, true)) {
    uint64_t Salted = Address + LookupCache::salt(Version);
    LookupCache::Inside Inside =
        read(cacheOf(Table).ByRegion[LookupCache::regionSlot(Salted, Version)])
            .inside();
    if (__builtin_expect(Inside.holds(Salted), true))
      return toWords(Inside.boundsOf(Salted));
  }
  return searchSlowly(Table, Version, Address);
}

[[gnu::always_inline]] static TwoWords
lookUp(TableEntry *Table, uint64_t Version, uint64_t Address) {
  if (__builtin_expect(Table != nullptr, true)) {
    uint64_t Salted = Address + LookupCache::salt(Version);
    LookupCache::Exact Exact =
        read(cacheOf(Table).ByAddress[LookupCache::exactSlot(Salted)]);
    if (Exact.address() == Salted)
      return toWords(Exact.bounds());
  }
  return lookFurther(Table, Version, Address);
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
  return lookUp(Table, Version, Address);
}

using FourWords = uint64_t __attribute__((ext_vector_type(4)));

/// Returns an offset, a size, and 0 if those are right. The pass inlines this,
/// and it has no branch, so the loads of several overlap.
extern "C" FourWords __ptxguard_probe(TableEntry *Table, uint64_t Version,
                                      uint64_t Address) {
  static GLOBAL const TwoWords Nothing = {~0ULL, 0};
  uint64_t Salted = Address + LookupCache::salt(Version);
  uint64_t Slots =
      Table ? uint64_t(cacheOf(Table).ByAddress) : uint64_t(&Nothing);
  uint32_t Slot = LookupCache::exactSlot(Salted) & (Table ? ~0U : 0);
  auto Exact = read(((const LookupCache::Exact *)Slots)[Slot]);
  return {Exact.bounds().Offset, Exact.bounds().Size, Exact.address() ^ Salted,
          0};
}

/// Completes a probe. The pass inlines this.
extern "C" TwoWords __ptxguard_settle(TableEntry *Table, uint64_t Version,
                                      uint64_t Address, uint64_t Offset,
                                      uint64_t Size, uint64_t HasMissed) {
  return HasMissed ? lookFurther(Table, Version, Address)
                   : TwoWords{Offset, Size};
}

/// For when one of several probes has missed.
extern "C" [[gnu::noinline]] void __ptxguard_look_up_slowly(TableEntry *Table,
                                                            uint64_t Version,
                                                            uint64_t Address,
                                                            Bounds *Out) {
  TwoWords Found = lookUp(Table, Version, Address);
  *Out = {Found[0], Found[1]};
}

/// The first two arguments of a look-up, for code that is not given them. The
/// pass inlines this.
extern "C" TwoWords __ptxguard_current_table() {
  const FaultLog *Log = PTXGUARD_STATE.Log;
  return Log ? read<TwoWords>(*(const TwoWords *)&Log->Current) : TwoWords{};
}
