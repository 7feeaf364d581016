//===- Races.cpp - Holding an access against earlier ones -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// An access first leaves its record and then, after a fence, reads those of the
// others. So of two at the same moment, at least one sees the other.
//
// A race is logged, and its thread goes on.
//
//===----------------------------------------------------------------------===//

#include "Shadow.h"

using namespace ptxguard::ABI;
using namespace ptxguard::device;

/// What stampOf() gives for a copy that has not been waited for.
static constexpr uint32_t InFlight = UINT32_MAX;

/// An asynchronous copy counts as made when its thread waits for it.
static uint32_t stampOf(Shadow &S, Record R) {
  if (!R.isAsync())
    return R.stamp();
  uint64_t Entry =
      S.completions(R.thread()).Entries[R.time() % Completions::Count];
  uint32_t End = Entry >> 32;
  return End <= R.time() ? InFlight : End == R.time() + 1 ? uint32_t(Entry) : 0;
}

__attribute__((noinline, flatten)) static void report(uint64_t Slot,
                                                      uint64_t OneRecord,
                                                      uint64_t OtherRecord,
                                                      uint32_t Granule) {
  Record Named{OneRecord}, Other{OtherRecord};
  Shadow &S = Shadow::at(Slot);
  if (S.IsLost)
    return;
  auto SiteOf = [&](Record R) -> const SiteRecord & {
    return global(S.Sites + R.site());
  };
  // Which of the two came first is chance, and is not to change the report.
  auto Rank = [&](Record R) {
    return uint32_t(SiteOf(R).Kind == AccessKind::Read) * MaxRaceSites +
           R.site();
  };
  if (Rank(Named) < Rank(Other)) {
    Record Swapped = Named;
    Named = Other;
    Other = Swapped;
  }
  uint32_t Identity =
      SiteOf(Named).Identity * 0x9e3779b1 + SiteOf(Other).Identity;
  // Suppressions can tell kernels and calls apart.
  if (global(state().Log).NumMore)
    Identity += (SiteOf(Named).Function * 0x9e3779b1 + SiteOf(Named).Frames) *
                    0x9e3779b1 +
                SiteOf(Other).Frames;
  logOnce(Identity | 2, [&](LoggedFault &Out) {
    auto OffsetOf = [&](Record R) {
      return uint32_t(reinterpret_cast<const char *>(S.Sites + R.site()) -
                      S.Table);
    };
    uint32_t Byte = Granule << S.GranuleBits, I = 0;
#pragma nounroll
    while (I + 1 < S.NumVariables && S.variable(I + 1).Start <= Byte)
      ++I;
    Out.Reached = {Byte - S.variable(I).Start, S.variable(I).Bytes};
    Out.Object = S.variable(I).Object;
    Out.Bytes = 1 << S.GranuleBits;
    Out.Low = {};
    Out.Table =
        global(reinterpret_cast<const SiteTableHeader *>(S.Table)).Identity;
    Out.Site = OffsetOf(Named);
    Dim3 Size = SPECIAL_REGISTERS(ntid);
    Out.Thread = {Named.thread() % Size.X, Named.thread() / Size.X % Size.Y,
                  Named.thread() / Size.X / Size.Y};
    Out.Rival = {OffsetOf(Other), uint16_t(Other.thread()),
                 stampOf(S, Other) == InFlight &&
                     (Other.epoch() < Named.epoch() ||
                      Other.thread() == Named.thread())};
  });
}

namespace {
/// One access of the calling thread, to the granules [First, End).
class Checker {
public:
  Checker(uint64_t Slot, uint32_t Address, uint32_t Bytes, uint32_t Access)
      : S(Shadow::at(Slot)), Slot(Slot), Own(S.thread(ownThread())),
        Warp(S.Warps[ownThread() / WarpSize]) {
    uint32_t Index = S.variableAt(Address);
    if (Index == S.NumVariables)
      return;
    Variable In = S.variable(Index);
    uint32_t Offset = Address - In.Address;
    First = (In.Start + Offset) >> S.GranuleBits;
    End = First + (__builtin_elementwise_min(Bytes, In.Bytes - Offset) >>
                   S.GranuleBits);
    bool IsAsync = Access & RaceAccess::Async;
    Mine = Record::of(
        ownThread(), IsAsync ? (Own.Stamp & ~LastTime) | Own.Groups : Own.Stamp,
        Access);
    if (!Own.IsStampUsed)
      S.thread(ownThread()).IsStampUsed = 1;
    if (Access & RaceAccess::EndsBudget)
      Warp.SkipsWrites = 1;
  }

  void read() {
    enter(&S.reads(0));
    __nvvm_membar_cta();
    forEach([&](uint32_t I) {
      if (Record Write = S.cell(I).Write;
          !follows(Write) && !hasWrittenSame(Mine, I))
        race(Write, I);
      checkAtomics(I);
    });
  }

  /// \p ValueAt gives what has been stored in a granule, counted from First.
  template <typename Getter> void write(Getter ValueAt) {
    forEach([&](uint32_t I) {
      uint32_t Hash = Mine.isAsync() ? 0
                                     : (ValueAt(I - First) + 1) * 0x9e3779b1 >>
                                           (32 - Record::ValueBits);
      replaceWrite({Mine.Bits | (Hash || Mine.isAsync() ? Hash : 1)}, I);
    });
    __nvvm_membar_cta();
    forEach([&](uint32_t I) {
      checkReads(I);
      checkAtomics(I);
    });
  }

  void atomic(bool Writes) {
    if (Writes)
      enter(&S.atomics(0));
    __nvvm_membar_cta();
    forEach([&](uint32_t I) {
      if (Record Write = S.cell(I).Write;
          !Write.isVolatile() && !follows(Write) && !hasWrittenSame(Mine, I))
        race(Write, I);
      if (Writes)
        forBoth(S.reads(I), [&](Record Read) {
          if (!Read.isVolatile() && !follows(Read))
            race(Read, I);
        });
    });
  }

  uint32_t granuleBytes() const { return 1 << S.GranuleBits; }

private:
  template <typename Visitor> void forEach(Visitor Visit) const {
#pragma nounroll
    for (uint32_t I = First; I < End; ++I)
      Visit(I);
  }

  template <typename Visitor>
  static void forBoth(Extremes Both, Visitor Visit) {
    Visit(Both.High);
    Visit(Both.Low.mirrored());
  }

  /// Of the lanes that make the same access, only the outer two matter.
  void enter(Extremes *All) const {
    uint32_t Alike = __nvvm_match_any_sync_i64(__nvvm_activemask(),
                                               uint64_t(Own.Stamp) << 32 |
                                                   (End - First) << 20 | First);
    uint32_t Lane = 1U << Mine.thread() % WarpSize;
    forEach([&](uint32_t I) {
      if (Alike / 2 < Lane)
        __atomic_fetch_max(&All[I].High.Bits, Mine.Bits, __ATOMIC_RELAXED);
      if (!(Alike & (Lane - 1)))
        __atomic_fetch_max(&All[I].Low.Bits, Mine.mirrored().Bits,
                           __ATOMIC_RELAXED);
    });
  }

  /// Whether this access is ordered after \p Earlier.
  bool follows(Record Earlier) const {
    uint32_t Stamp = stampOf(S, Earlier), Epoch = epochOf(Own.Stamp);
    if (Stamp == InFlight)
      return false;
    if (epochOf(Stamp) < Epoch || Earlier.thread() == Mine.thread())
      return true;
    bool IsReleased = Stamp < Warp.Seen[Earlier.warp()];
    if (Earlier.warp() != Mine.warp())
      return IsReleased;
    // Within the warp, a lane that has done nothing since has had no part in
    // the release.
    if (const ThreadState &Lane = S.thread(Earlier.thread());
        IsReleased && (Lane.Stamp != Stamp || Lane.Peers))
      return true;
    return S.IsInStep || Earlier.isVolatile() || Mine.isVolatile() ||
           (Stamp < Own.Stamp &&
            (Own.Peers >> Earlier.thread() % WarpSize & 1 ||
             Warp.MixedEpoch == Epoch));
  }

  /// Whether the warp of \p Read may have been given the value of a granule by
  /// a write of its own, or by one that it has waited for. It then need not
  /// wait for others who write the same.
  bool hasWrittenSame(Record Read, uint32_t I) const {
    __nvvm_membar_cta();
    const WarpState &Reader = S.Warps[Read.warp()];
    if (Reader.SkipsWrites && S.HasAgreement)
      return true;
    uint64_t Agreeing = S.cell(I).Agreeing;
    if (Agreeing >> 32 != Read.epoch() && !S.cell(I).Write.isAsync())
      return false;
#pragma nounroll
    for (uint32_t Writer = 0; Writer < MaxWarps; ++Writer)
      if (Agreeing >> Writer & 1 &&
          (Writer == Read.warp() ||
           epochOf(Reader.Seen[Writer]) == Read.epoch()))
        return true;
    return false;
  }

  void noteAgreement(Cell &C, Record Other) const {
    uint64_t Epoch = uint64_t(Mine.epoch()) << 32;
    uint64_t Warps = 1U << Mine.warp() | 1U << Other.warp();
    if (C.Agreeing >= Epoch && (C.Agreeing & Warps) == Warps)
      return;
    __atomic_fetch_max(&C.Agreeing, Epoch, __ATOMIC_RELAXED);
    __atomic_fetch_or(&C.Agreeing, Warps, __ATOMIC_RELAXED);
    S.HasAgreement = 1;
    __nvvm_membar_cta();
  }

  void replaceWrite(Record New, uint32_t I) const {
    Cell &C = S.cell(I);
    Record Old = C.Write;
#pragma nounroll
    do {
      bool IsOwn = Old.thread() == New.thread(),
           IsOrdered = IsOwn || follows(Old);
      bool Agrees = Old.value() == New.value() || !Old.value() || !New.value();
      if (Agrees && !IsOwn && (!IsOrdered || Old.epoch() == New.epoch()))
        noteAgreement(C, Old);
      if (!IsOrdered) {
        if (!Agrees)
          race(Old, I);
        return;
      }
    } while (!__atomic_compare_exchange_n(&C.Write.Bits, &Old.Bits, New.Bits,
                                          false, __ATOMIC_RELAXED,
                                          __ATOMIC_RELAXED));
  }

  void checkReads(uint32_t I) const {
    forBoth(S.reads(I), [&](Record Read) {
      if (!follows(Read) && !hasWrittenSame(Read, I))
        race(Read, I);
    });
  }

  void checkAtomics(uint32_t I) const {
    if (S.hasAtomics() && !Mine.isVolatile())
      forBoth(S.atomics(I), [&](Record Update) {
        if (!follows(Update))
          race(Update, I);
      });
  }

  void race(Record Other, uint32_t I) const {
    report(Slot, Mine.Bits, Other.Bits, I);
  }

  Together Lanes;
  Shadow &S;
  uint64_t Slot;
  const ThreadState Own;
  WarpState &Warp;
  Record Mine{};
  uint32_t First = 0, End = 0;
};
} // namespace

// Access is an ABI::RaceAccess.

RACE_HOOK void __ptxguard_race_read(uint64_t Slot, uint32_t Address,
                                    uint32_t Bytes, uint32_t Access) {
  Checker(Slot, Address, Bytes, Access).read();
}

RACE_HOOK void __ptxguard_race_write(uint64_t Slot, uint32_t Address,
                                     uint32_t Bytes, uint32_t Access,
                                     uint64_t Low, uint64_t High) {
  Checker Write(Slot, Address, Bytes, Access);
  uint32_t Step = Write.granuleBytes();
  Write.write([&](uint32_t Index) -> uint32_t {
    using SharedByte = __attribute__((address_space(3))) const volatile uint8_t;
    if (uint32_t Bit = Index * Step * 8; !(Access & RaceAccess::LacksValue))
      return (Bit < 64 ? Low : High) >> Bit % 64 &
             ((uint64_t(1) << Step * 8) - 1);
    uint32_t Word = 0;
#pragma nounroll
    for (uint32_t Byte = Step; Byte--;)
      Word = Word << 8 |
             *reinterpret_cast<SharedByte *>(Address + Index * Step + Byte);
    return Word;
  });
}

RACE_HOOK void __ptxguard_race_update(uint64_t Slot, uint32_t Address,
                                      uint32_t Bytes, uint32_t Access) {
  Checker(Slot, Address, Bytes, Access).atomic(/*Writes=*/true);
}

/// A read that expects other threads' atomics.
RACE_HOOK void __ptxguard_race_poll(uint64_t Slot, uint32_t Address,
                                    uint32_t Bytes, uint32_t Access) {
  Checker(Slot, Address, Bytes, Access).atomic(/*Writes=*/false);
}
