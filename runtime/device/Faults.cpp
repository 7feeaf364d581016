//===- Faults.cpp - What a thread does when a check fails -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// ptxas compiles a handler again for each kernel that calls it, and a kernel
// needs the registers of all its callees. So a handler only logs numbers,
// wherever the host runtime is there to word them.
//
// Nothing here may acquire. One acquiring fence, however cold, makes ptxas turn
// each reduction in the kernel into an atomic that waits for its result.
//
//===----------------------------------------------------------------------===//

#include "Log.h"
#include "Pages.h"

using namespace ptxguard::ABI;
using namespace ptxguard::device;

extern "C" {
/// The module's site table, which the bounds pass defines.
extern GLOBAL char __ptxguard_sites[];
}

template <typename T> static const T &fromTable(uint32_t Offset) {
  return *(const T *)(__ptxguard_sites + Offset);
}

static const char *text(uint32_t Offset) { return &fromTable<char>(Offset); }

namespace {
/// An access at Offset of an object of Size bytes is bad. The rest is as in the
/// log.
struct Failure {
  uint32_t Site, Object;
  uint64_t Offset, Size, Bytes;
  Phase Low;

  const SiteRecord &access() const { return fromTable<SiteRecord>(Site); }

  /// Moves on to the first bad access among those that shared the check.
  void narrow() {
#pragma nounroll
    while (!access().IsLastOfCheck &&
           Bounds{Offset + access().Displacement, Size}.holds(
               access().Indexed.Axis ? 1 : access().Bytes) &&
           !access().isMisaligned(Low.movedBy(access().Displacement), Bytes))
      Site += sizeof(SiteRecord);
    Offset += access().Displacement;
    Low = Low.movedBy(access().Displacement);
    __nvvm_nanosleep(access().Rank * 4000);
  }
};
} // namespace

/// A trap would cut off a thread that is still writing its report. That thread
/// ends the kernel itself, long before the others run out of naps.
static constexpr uint32_t NapsForAnotherSite = 200, NapsForTheReporter = 20000;

static void nap(uint32_t Count) {
#pragma nounroll
  for (; Count; --Count)
    __nvvm_nanosleep(100000);
}

static void addExcerpt(LoggedFault &Record, const Failure &F) {
  Excerpt &Out = Record.Strings;
  uint32_t End = 0;
  // What finds no room is cut short.
  auto Keep = [&](uint32_t From) {
    uint32_t Begin = End;
#pragma nounroll
    for (char Last = 1; Last && End + 1 < sizeof Out.Text; ++End)
      Last = Out.Text[End] = *text(From++);
    return uint32_t(__builtin_offsetof(Excerpt, Text) + Begin);
  };
  Out.Site = F.access();
  Out.Site.Function = Keep(F.access().Function);
  Out.Site.Part = Keep(F.access().Part);
  Out.Site.Suspects = F.access().Suspects ? Keep(F.access().Suspects) : 0;
  Out.Site.Frames = __builtin_offsetof(Excerpt, Frames);
  Out.Object = {fromTable<ObjectRecord>(F.Object).Info.map(Keep), 0};
  const auto *Frames = &fromTable<FrameRecord>(F.access().Frames);
  // The user's frames come last, and matter most.
#pragma nounroll
  for (uint32_t I = F.access().NumFrames; I--;)
    Out.Frames[I] = Frames[I].map(Keep);
  Record.Table = 0;
  Record.Site = __builtin_offsetof(Excerpt, Site);
  Record.Object = __builtin_offsetof(Excerpt, Object);
}

/// Differs with the cause, and with the function and calls that lead to a site.
static uint32_t refinedIdentity(const Failure &F) {
  uint32_t Hash = fromTable<SiteTableHeader>(0).Identity >> 32;
  auto Mix = [&](uint32_t Part) { Hash = (Hash ^ Part) * 0x9e3779b1; };
  Mix(F.access().Identity);
  Mix(F.access().Function);
  Mix(F.access().Frames);
  Mix(uint32_t(Bounds{F.Offset, F.Size}.cause()));
  Mix(F.access().isMisaligned(F.Low, F.Bytes) &&
      Bounds{F.Offset, F.Size}.holds(F.access().Bytes ? F.access().Bytes
                                                      : F.Bytes));
  return Hash ? Hash : 1;
}

/// Returns whether another thread has the fault's record.
template <bool MayNeedExcerpt> static bool record(const Failure &F) {
  uint32_t Identity =
      global(state().Log).NumMore ? refinedIdentity(F) : F.access().Identity;
  return logOnce(Identity, [&](LoggedFault &Record) {
    Record.Reached = {F.Offset, F.Size};
    Record.Bytes = F.Bytes;
    Record.Low = F.Low;
    Record.Table = fromTable<SiteTableHeader>(0).Identity;
    Record.Site = F.Site;
    Record.Object = F.Object;
    Record.Thread = SPECIAL_REGISTERS(tid);
    Record.Rival.Site = 0;
    if (MayNeedExcerpt && !fromTable<SiteTableHeader>(0).IsHeld)
      addExcerpt(Record, F);
  });
}

/// Returns when it is time to stop the kernel.
template <bool MayExit, bool MayNeedExcerpt = false>
static void log(const Failure &F) {
  bool GoOn = global(state().Log).GoOn, Held = record<MayNeedExcerpt>(F);
  if (MayExit && GoOn && F.access().CanStopAlone)
    __nvvm_exit();
  nap(Held ? NapsForTheReporter : GoOn ? NapsForAnotherSite : 0);
}

#define REPORT_HEAD                                                            \
  "ptxguard: error: %s %s %s of %llu byte%s %s"                                \
  "  in %s, block (%u,%u,%u), thread (%u,%u,%u), launched as "                 \
  "<<<(%u,%u,%u), (%u,%u,%u), %u>>>\n"

static void print(const Failure &F) {
  if (__atomic_exchange_n(&state().IsPrinting, 1, __ATOMIC_RELAXED))
    return nap(NapsForTheReporter);

  // Only one thread ever prints, so the arguments need no stack frame. Volatile
  // keeps them from all being in registers at once.
  static volatile struct {
    const char *Cause, *Space, *Kind;
    uint64_t Bytes;
    const char *Plural, *Place, *Function;
    uint32_t Numbers[13];
    uint64_t Rest[5];
  } Arguments;
  const ObjectRecord &Object = fromTable<ObjectRecord>(F.Object);
  // Without a launcher there are no bounds for freed or host memory.
  bool IsNull = F.Size == Bounds::null(0).Size;
  const Subscript &Indexed = F.access().Indexed;
  auto Phrase = reinterpret_cast<uint64_t>(text(Object.Printed));
  Arguments.Rest[0] = Indexed.asWritten({F.Offset, F.Size});
  const char *Part = text(F.access().Part);
  Arguments.Rest[1] = *Part          ? reinterpret_cast<uint64_t>(Part)
                      : Indexed.Axis ? Indexed.Axis - 1
                                     : Phrase;
  Arguments.Rest[2] = F.Size;
  Arguments.Rest[3] = Phrase;
  Arguments.Rest[Indexed.Axis ? 4 : 3] =
      reinterpret_cast<uint64_t>(text(F.access().PrintedHelp));
  uint64_t Bytes = F.access().Bytes ? F.access().Bytes : F.Bytes;
  Arguments.Bytes = Bytes;
  Arguments.Plural = &"s"[Bytes == 1];
  bool IsMisaligned = F.access().isMisaligned(F.Low, F.Bytes) &&
                      Bounds{F.Offset, F.Size}.holds(Bytes);
  if (IsMisaligned) {
    Arguments.Rest[2] = F.access().Alignment;
    if (Bytes < F.access().Alignment && F.access().Sized == AlignedSize::No)
      Arguments.Bytes = F.access().Alignment;
  }
  Arguments.Cause = nameOf(IsMisaligned ? Cause::Misaligned
                           : IsNull     ? Cause::Null
                                        : Cause::OutOfBounds);
  Arguments.Space = nameOf(Object.Info.Where);
  Arguments.Kind = nameOf(F.access().Kind);
  Arguments.Place = text(F.access().Printed);
  Arguments.Function = text(F.access().Function);
  volatile uint32_t *Number = Arguments.Numbers;
  auto Add = [&](Dim3 Each) {
    *Number++ = Each.X;
    *Number++ = Each.Y;
    *Number++ = Each.Z;
  };
  Add(SPECIAL_REGISTERS(ctaid));
  Add(SPECIAL_REGISTERS(tid));
  Add(SPECIAL_REGISTERS(nctaid));
  Add(SPECIAL_REGISTERS(ntid));
  *Number = dynamicSharedBytes();
  vprintf(IsMisaligned ? REPORT_HEAD "  the access is at byte %lld of %s, and "
                                     "needs an alignment of %llu\n%s"
          : IsNull     ? REPORT_HEAD
          : *Part      ? REPORT_HEAD
              "  index %lld is out of bounds for %s with size %llu, in %s\n%s"
          : Indexed.Axis ? REPORT_HEAD "  index %lld is out of bounds for axis "
                                       "%llu with size %llu, in %s\n%s"
                         : REPORT_HEAD
              "  the access is at byte %lld of %s, which has %llu bytes\n%s",
          (const void *)&Arguments);
  // Unlike a trap, a failed assertion lets the output above reach the host.
  __assertfail("ptxguard stopped a bad memory access", "ptxguard", 0,
               Arguments.Function, 1);
}

// The handlers. passes/Bounds/Instrument/DeviceRuntime.h says which code calls
// which.
#define HANDLER(Name, Stop, ...)                                               \
  extern "C" __attribute__((noinline, flatten)) void __ptxguard_fault_##Name(  \
      uint32_t Site, uint32_t Object, uint64_t Offset, uint64_t Size,          \
      uint64_t Bytes, uint32_t Low) {                                          \
    Failure F{Site, Object, Offset, Size, Bytes, {Low}};                       \
    F.narrow();                                                                \
    __VA_ARGS__;                                                               \
    __builtin_##Stop();                                                        \
  }

// `brkpt` is the same instruction as `trap`, but ptxas expects it to return.
HANDLER(warpgroup, debugtrap, if (state().Log) log</*MayExit=*/false>(F))
HANDLER(hosted, trap, log</*MayExit=*/true>(F))
HANDLER(kernel, trap,
        fromTable<SiteTableHeader>(0).IsHeld ? log<true>(F) : print(F))
HANDLER(anywhere, trap,
        state().Log ? log<true, /*MayNeedExcerpt=*/true>(F) : print(F))

static uint32_t launchNumber() { return __nvvm_read_ptx_sreg_gridid() + 1; }

static volatile uint32_t &skipsOfLaunch() {
  auto &Skipped = global(state().Log).Skipped;
  return Skipped[launchNumber() % (sizeof Skipped / sizeof *Skipped)];
}

/// For an access that is skipped. Returns unless the first fault is to end the
/// process.
template <bool MayNeedExcerpt> static void recover(const Failure &F) {
  __nvvm_nanosleep(F.access().Rank * 4000);
  skipsOfLaunch() = launchNumber();
  bool Held = record<MayNeedExcerpt>(F);
  if (global(state().Log).GoOn)
    return;
  nap(Held ? NapsForTheReporter : 0);
  __builtin_debugtrap();
}

extern "C" __attribute__((noinline, flatten)) void
__ptxguard_recovered(uint32_t Site, uint32_t Object, uint64_t Offset,
                     uint64_t Size, uint64_t Bytes, uint32_t Low) {
  recover</*MayNeedExcerpt=*/false>({Site, Object, Offset, Size, Bytes, {Low}});
}

extern "C" __attribute__((noinline, flatten)) void
__ptxguard_recovered_anywhere(uint32_t Site, uint32_t Object, uint64_t Offset,
                              uint64_t Size, uint64_t Bytes, uint32_t Low) {
  Failure F{Site, Object, Offset, Size, Bytes, {Low}};
  if (state().Log)
    return recover</*MayNeedExcerpt=*/true>(F);
  print(F);
  __builtin_trap();
}

extern "C" __attribute__((noinline, flatten)) uint32_t __ptxguard_gives_up() {
  if (!state().Log || skipsOfLaunch() != launchNumber())
    return 0;
  // The second store waits for the first, which a trap could overtake.
  volatile uint32_t *Flag =
      &global(global(state().Log).Confirmed.Host).HasGivenUp;
  __atomic_store_n(Flag, 1, __ATOMIC_RELEASE);
  __atomic_store_n(Flag, 1, __ATOMIC_RELEASE);
  return 1;
}

/// For a thread with pooled arrays, whose slot other blocks wait for.
extern "C" __attribute__((noinline)) void
__ptxguard_abandon_slot(uint64_t Held) {
  releaseSlot(reinterpret_cast<Lease *>(Held));
}
