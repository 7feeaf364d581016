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

[[gnu::noinline]] static TwoWords
searchSlowly(const Allocation *Table, uint32_t Count, uint64_t Address) {
  return toWords(search(Table, Count, Address));
}

/// The pass inlines this. The last two are the bounds of \p From, where the
/// pointer was loaded, or unknown.
extern "C" TwoWords __ptxguard_look_up(const Allocation *Table,
                                       uint64_t LayoutBits, uint64_t Address,
                                       uint64_t From, uint64_t NearOffset,
                                       uint64_t NearSize) {
  // The nodes of a linked structure tend to share an allocation.
  if (NearSize - Shortcuts::EdgeBytes < 1ULL << 62)
    if (Shortcuts::Inside Same{From - NearOffset + 1,
                               NearSize - Shortcuts::EdgeBytes};
        __builtin_expect(Same.holds(Address), true))
      return {Address - From + NearOffset, NearSize};

  auto Layout = __builtin_bit_cast(TableLayout, LayoutBits);
  if (__builtin_expect(Layout.Multiplier != 0, true)) {
    const Shortcuts &Fast = reinterpret_cast<const Shortcuts *>(Table)[-1];
    Shortcuts::Start Start =
        read(Fast.ByStart[Shortcuts::startSlot(Address, Layout)]);
    if (Start.Address == Address)
      return {Start.Offset, Start.Size};
    Shortcuts::Inside Inside =
        read(Fast.ByRegion[Shortcuts::regionSlot(Address, Layout)]);
    if (__builtin_expect(Inside.holds(Address), true))
      return toWords(Inside.boundsOf(Address));
  }
  return searchSlowly(Table, Layout.Count, Address);
}

/// The first two arguments of a look-up, for code that is not given them. The
/// pass inlines this.
extern "C" TwoWords __ptxguard_current_table() {
  const FaultLog *Log = PTXGUARD_STATE.Log;
  return Log ? read<TwoWords>(*(const TwoWords *)&Log->Current) : TwoWords{};
}
