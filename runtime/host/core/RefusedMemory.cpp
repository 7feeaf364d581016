//===- RefusedMemory.cpp - Why CUDA has refused a copy or a free ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/RefusedMemory.h"
#include <cinttypes>
#include <dlfcn.h>

using namespace ptxguard;
using namespace ptxguard::host;
using Entry = Allocations::Entry;

uint64_t Region::span() const {
  if (!Width || !Rows)
    return 0;
  return uint64_t(std::min<unsigned __int128>(
      static_cast<unsigned __int128>(Pitch) * (Rows - 1) + Width, UINT64_MAX));
}

bool host::endsInPadding(const Allocations &Known, const Region &Bytes,
                         bool MayKnowOfPadding) {
  // Padding ends one byte into a granule, so most copies need no query.
  uint64_t Span = Bytes.span(), End = Bytes.Address + Span;
  if (!Span || (1 - End) % ABI::AllocationAlignment > ABI::OneBasedSlack)
    return false;
  std::optional<Entry> Whole = Known.findWhole(Bytes.Address);
  return Whole && End > Whole->end() &&
         End + MayKnowOfPadding <= Whole->end() + Whole->Padding;
}

static const char *nameOf(Direction Way) {
  static constexpr const char *Names[] = {"HostToHost", "HostToDevice",
                                          "DeviceToHost", "DeviceToDevice",
                                          "Default"};
  return Names[unsigned(Way)];
}

static const char *nameOfSide(bool IsSource) {
  return IsSource ? "source" : "destination";
}

static bool needsDevice(const Transfer &Wanted, bool IsSource) {
  Direction Way = Wanted.Way.value_or(Direction::DeviceToDevice);
  return Way == Direction::DeviceToDevice ||
         Way == (IsSource ? Direction::DeviceToHost : Direction::HostToDevice);
}

/// An int that has overflowed, rather than a probe with the largest size.
static bool seemsNegative(uint64_t Bytes) {
  return int64_t(Bytes) < -1 && int64_t(Bytes) > -(int64_t(1) << 40);
}

bool MemoryRefusal::isPinned(uint64_t Address) const {
  unsigned Type = 0;
  int Name = cu::PointerMemoryType;
  void *Value = &Type;
  return !Guard.CUDA.PointerGetAttributes(1, &Name, &Value, Address) &&
         Type == cu::MemoryOfHost;
}

bool MemoryRefusal::ofOverrun(const Region &Bytes, const char *Side,
                              const Entry &Buffer) {
  uint64_t Start = Bytes.Address - Buffer.Begin, Span = Bytes.span();
  if (ABI::Bounds{Start, Buffer.Size}.holds(Span))
    return false;
  Guard.PastAllocations.explain(Buffer, Calls);
  Out.add("it needs %" PRIu64 " byte%s", Span, Span == 1 ? "" : "s");
  if (seemsNegative(Span))
    Out.add(" (%" PRId64 " if signed)", int64_t(Span));
  if (Bytes.Rows > 1)
    Out.add(" (%" PRIu64 " rows of %" PRIu64 ", at a pitch of %" PRIu64 ")",
            Bytes.Rows, Bytes.Width, Bytes.Pitch);
  if (Start)
    Out.add(" from byte %" PRIu64, Start);
  return because(Out, " of its %s, which has %" PRIu64 " byte%s", Side,
                 Buffer.Size, Buffer.Size == 1 ? "" : "s");
}

/// An aligned word may reach past its object, but not past the page that has
/// proved readable.
__attribute__((no_sanitize("address"))) static uint64_t
peek(const uint64_t *Word) {
  return *Word;
}

bool MemoryRefusal::ofHostMemory(const Transfer &Wanted, bool IsSource) {
  uint64_t Address = (IsSource ? Wanted.From : Wanted.To)->Address;
  Out.add("its %s is ordinary host memory", nameOfSide(IsSource));
  if (Wanted.Way)
    Out.add(", and the direction is cudaMemcpy%s", nameOf(*Wanted.Way));

  const std::optional<Region> &Other = IsSource ? Wanted.To : Wanted.From;
  if (Other && !needsDevice(Wanted, !IsSource) &&
      Guard.Known.find(Other->Address) && !isPinned(Other->Address))
    return because(Out, "; its %s is on the device, so the two seem swapped",
                   nameOfSide(!IsSource));
  auto *Word = reinterpret_cast<const uint64_t *>(Address);
  if (Address % sizeof *Word == 0 && Guard.Known.find(peek(Word)))
    return because(
        Out, "; it holds a device pointer, so there may be an & too many");
  if (Dl_info Image{}; dladdr(Word, &Image))
    Out.add("; if it is a __device__ variable, cudaGetSymbolAddress gives its "
            "address on the device");
  return true;
}

bool MemoryRefusal::ofSide(const Transfer &Wanted, bool IsSource) {
  const std::optional<Region> &Bytes = IsSource ? Wanted.From : Wanted.To;
  const char *Side = nameOfSide(IsSource);
  if (!Bytes)
    return false;
  uint64_t Address = Bytes->Address;
  if (!Address)
    return because(Out, "its %s is null", Side);
  if (Bytes->Width > Bytes->Pitch)
    return because(Out,
                   "a row has %" PRIu64
                   " bytes, and the pitch of its %s is only %" PRIu64,
                   Bytes->Width, Side, Bytes->Pitch);
  if (std::optional<Entry> Whole = Guard.Known.findWhole(Address))
    return ofOverrun(*Bytes, Side, *Whole);
  if (isHostMemory(Address))
    return needsDevice(Wanted, IsSource) && ofHostMemory(Wanted, IsSource);
  if (std::optional<Entry> Freed = Guard.Known.findFreed(Address)) {
    Guard.PastAllocations.explain(*Freed, Calls);
    return because(Out, "its %s, 0x%" PRIx64 ", has been freed", Side, Address);
  }
  if (std::optional<Entry> Ended = Guard.Known.findWhole(Address - 1))
    return ofOverrun(*Bytes, Side, *Ended);
  return because(Out, "its %s, 0x%" PRIx64 ", is in no allocation", Side,
                 Address);
}

bool MemoryRefusal::ofTransfer(const Transfer &Wanted) {
  if (Wanted.Way > Direction::Inferred)
    return Error == cu::InvalidDirection &&
           because(Out, "its direction, %d, is no cudaMemcpyKind",
                   int(*Wanted.Way));
  switch (Error) {
  case cu::InvalidValue:
  case cu::InvalidPitch:
    return ofSide(Wanted, /*IsSource=*/false) ||
           ofSide(Wanted, /*IsSource=*/true) ||
           because(
               Out,
               "its memory is in order, so error %d concerns another argument",
               Error);
  case cu::InvalidDirection:
    return Wanted.Way &&
           because(Out, "the direction cudaMemcpy%s does not fit its %s",
                   nameOf(*Wanted.Way), nameOfSide(bool(Wanted.To)));
  case cu::InvalidSymbol:
    return because(Out, "its symbol is no __device__ or __constant__ variable; "
                        "pass the variable "
                        "itself, and not its name, its address or its value");
  case cu::InvalidDevice:
    return because(Out, "it names a device that does not exist");
  case cu::InvalidHandle:
    return because(Out, "its stream has been destroyed");
  default:
    return explainCapture(Error, Out);
  }
}

bool MemoryRefusal::ofFree(uint64_t Address, bool IsForHost) {
  if (Error != cu::InvalidValue)
    return explainCapture(Error, Out);
  Out.add("0x%" PRIx64 " ", Address);
  if (std::optional<Entry> Whole = Guard.Known.findWhole(Address)) {
    Guard.PastAllocations.explain(*Whole, Calls);
    if (Address != Whole->Begin)
      return because(Out,
                     "is byte %" PRIu64 " of an allocation of %" PRIu64
                     " bytes, and not its start",
                     Address - Whole->Begin, Whole->Size);
    if (!isPinned(Address))
      return because(Out, IsForHost
                              ? "is device memory, which cudaFree frees"
                              : "is device memory that this call cannot free");
    return because(Out, Whole->WasSeen
                            ? "is pinned host memory, which cudaFreeHost frees"
                            : "is host memory that was pinned by other means");
  }
  if (std::optional<Entry> Freed = Guard.Known.findFreed(Address)) {
    Guard.PastAllocations.explain(*Freed, Calls);
    return because(Out, "has been freed already");
  }
  return because(Out,
                 isHostMemory(Address)
                     ? "is ordinary host memory, which CUDA has not allocated"
                     : "is in no allocation");
}

bool MemoryRefusal::ofAllocation(const void *Result, uint64_t Bytes) {
  if (Error == cu::InvalidValue && !Result)
    return because(
        Out, "its first argument is null; pass the address of the pointer");
  if (Error == cu::OutOfMemory && seemsNegative(Bytes))
    return because(Out,
                   "it asks for %" PRId64 " bytes; an int may have overflowed",
                   int64_t(Bytes));
  return explainCapture(Error, Out);
}
