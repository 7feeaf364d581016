//===- Faults.cpp - What a failed check calls -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// ptxas compiles these functions again for each kernel that calls them, and a
// kernel needs as many registers as the hungriest of its callees. So they are
// written for few instructions, and leave the wording of a report to the host
// where there is one.
//
// Nothing here may acquire. One acquiring fence, however cold, makes ptxas turn
// each reduction in the kernel into an atomic that waits for its result.
//
//===----------------------------------------------------------------------===//

#include "Pages.h"
#include "ptxguard/abi/Version1.h"

using namespace ptxguard::ABI;

#define GLOBAL __attribute__((address_space(1)))

extern "C" {
/// The module's table of sites and objects, which the bounds pass defines.
extern GLOBAL const char __ptxguard_sites[];
__attribute__((weak)) GLOBAL ModuleState PTXGUARD_MODULE_STATE;

int vprintf(const char *Format, const void *Arguments);
void __assertfail(const char *Message, const char *File, uint32_t Line,
                  const char *Function, uint64_t CharacterSize);
}

/// LLVM 21 has no intrinsic for this register.
static uint32_t dynamicSharedBytes() {
  uint32_t Bytes;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(Bytes));
  return Bytes;
}

#define SPECIAL_REGISTERS(Name)                                                \
  Dim3 {                                                                       \
    uint32_t(__nvvm_read_ptx_sreg_##Name##_x()),                               \
        uint32_t(__nvvm_read_ptx_sreg_##Name##_y()),                           \
        uint32_t(__nvvm_read_ptx_sreg_##Name##_z())                            \
  }

static ModuleState &state() { return *(ModuleState *)&PTXGUARD_MODULE_STATE; }

template <typename T> static const T &fromTable(uint32_t Offset) {
  return *(const T *)(__ptxguard_sites + Offset);
}

static const char *text(uint32_t Offset) { return &fromTable<char>(Offset); }

/// Finds the first bad access among those that shared the failed check, and
/// narrows \p Offset and \p Bytes to it.
static const Site &findSite(uint32_t At, uint64_t &Offset, uint64_t Size,
                            uint64_t &Bytes) {
#pragma nounroll
  for (;; At += sizeof(Site)) {
    const Site &Access = fromTable<Site>(At);
    uint64_t First = Offset + Access.Displacement;
    if (Access.IsLastOfTest || First >= Size || First + Access.Bytes > Size) {
      Offset = First;
      Bytes = Access.Bytes ? Access.Bytes : Bytes;
      __nvvm_nanosleep(Access.Rank * 4000);
      return Access;
    }
  }
}

/// A trap would cut off a thread that is still writing its report. That thread
/// ends the kernel itself, long before the others run out of naps.
[[noreturn]] static void trapAfter(uint32_t Naps) {
#pragma nounroll
  for (; Naps; --Naps)
    __nvvm_nanosleep(100000);
  __builtin_trap();
}

static constexpr uint32_t NapsForAnotherSite = 200, NapsForTheReporter = 20000;

static void writeRecord(FaultRecord &Record, const Site &Access,
                        const Object &Origin) {
  Record.Block = SPECIAL_REGISTERS(ctaid);
  Record.Thread = SPECIAL_REGISTERS(tid);
  Record.Launch = {SPECIAL_REGISTERS(nctaid), SPECIAL_REGISTERS(ntid),
                   dynamicSharedBytes()};
  Record.Access = Access;
  Record.Origin = Origin;
  constexpr uint32_t Room = sizeof Record.Text[0];
  uint32_t From = Access.File, Next = Access.Function, Third = Access.Inlined;
  Record.Access.File = 0;
  Record.Access.Function = Room;
  Record.Access.Inlined = 2 * Room;
  Record.Origin.Description = 3 * Room;
  // The pass has cut each string to fit.
#pragma nounroll
  for (uint32_t To = 0; To < 4 * Room;) {
    char Copied = ((char *)Record.Text)[To++] = *text(From++);
    if (Copied)
      continue;
    To = (To + Room - 1) / Room * Room;
    From = Next;
    Next = Third;
    Third = Origin.Description;
  }
  // The second store waits for the first, which a trap could otherwise
  // overtake.
  volatile uint32_t *IsComplete = &Record.IsComplete;
  __atomic_store_n(IsComplete, 1, __ATOMIC_RELEASE);
  __atomic_store_n(IsComplete, 1, __ATOMIC_RELEASE);
}

/// The \p Bytes from \p Offset leave an object of \p Size bytes. Entries that
/// only the host runtime starts call this, and so do without printf.
extern "C" [[noreturn]] __attribute__((noinline, flatten)) void
__ptxguard_log_fault(uint32_t FirstSite, uint32_t Origin, uint64_t Offset,
                     uint64_t Size, uint64_t Bytes) {
  const Site &Access = findSite(FirstSite, Offset, Size, Bytes);
  FaultLog &Log = *(FaultLog *)(GLOBAL FaultLog *)uint64_t(state().Log);
  bool GoOn = Log.GoOn;
  // When the first fault ends the process, all sites compete for one record.
  uint32_t Identity = GoOn ? Access.Identity : 1, Held = 0, Index = 0;
#pragma nounroll
  for (; Index < MaxFaultSites; ++Index) {
    Held = 0;
    __atomic_compare_exchange_n(&Log.Tallies[Index].Identity, &Held, Identity,
                                false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    if (!Held || Held == Identity)
      break;
  }
  __atomic_fetch_add(&Log.Tallies[Index].Threads, 1, __ATOMIC_RELAXED);
  if (!Held) {
    FaultRecord &Record = *(FaultRecord *)(GLOBAL FaultRecord *)uint64_t(
        (FaultRecord *)Log.Records + Index);
    Record.Reached = {Offset, Size};
    Record.Bytes = Bytes;
    writeRecord(Record, Access, fromTable<Object>(Origin));
  }
  if (GoOn && Access.CanStopAlone)
    __nvvm_exit();
  trapAfter(Held ? NapsForTheReporter : GoOn ? NapsForAnotherSite : 0);
}

#define REPORT_HEAD                                                            \
  "ptxguard: error: %s %s %s of %llu byte%s %s %s%s%.0u%s%.0u\n%s"             \
  "  in %s, block (%u,%u,%u), thread (%u,%u,%u), launched as "                 \
  "<<<(%u,%u,%u), (%u,%u,%u), %u>>>\n"

/// The same for code that may run without the host runtime.
extern "C" [[noreturn]] __attribute__((noinline, flatten)) void
__ptxguard_fault(uint32_t FirstSite, uint32_t Origin, uint64_t Offset,
                 uint64_t Size, uint64_t Bytes) {
  if (state().Log)
    __ptxguard_log_fault(FirstSite, Origin, Offset, Size, Bytes);
  const Site &Access = findSite(FirstSite, Offset, Size, Bytes);
  if (__atomic_exchange_n(&state().IsPrinting, 1, __ATOMIC_RELAXED))
    trapAfter(NapsForTheReporter);

  // Only one thread ever prints, so the arguments need no stack frame. Volatile
  // keeps them from all being in registers at once.
  static volatile struct {
    const char *Cause, *Space, *Kind;
    uint64_t Bytes;
    const char *Plural, *Preposition, *Place, *BeforeLine;
    uint32_t Line;
    const char *BeforeColumn;
    uint32_t Column;
    const char *Inlined, *Function;
    uint32_t Numbers[13];
    uint64_t Offset;
    const char *Object;
    uint64_t Size;
    const char *Help;
  } Arguments;
  const Object &Target = fromTable<Object>(Origin);
  // Without a launcher there are no bounds for freed or host memory.
  bool IsNull = Size == Bounds::null(0).Size, HasLine = Access.Line;
  Arguments.Offset = Offset;
  Arguments.Size = Size;
  Arguments.Bytes = Bytes;
  Arguments.Plural = &"s"[Bytes == 1];
  Arguments.Cause = nameOf(IsNull ? Cause::Null : Cause::OutOfBounds);
  Arguments.Space = nameOf(Target.Where);
  Arguments.Object = text(Target.Description);
  Arguments.Kind = nameOf(Access.Kind);
  Arguments.Preposition = HasLine ? "at" : "in";
  Arguments.Place = text(HasLine ? Access.File : Access.Function);
  Arguments.BeforeLine = &":"[!HasLine];
  Arguments.Line = Access.Line;
  Arguments.BeforeColumn = &":"[!Access.Column];
  Arguments.Column = Access.Column;
  Arguments.Inlined = text(Access.Inlined);
  Arguments.Function = text(Access.Function);
  Arguments.Help = HasLine ? "" : MissingLinesHelp;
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
  vprintf(IsNull ? REPORT_HEAD
                 : REPORT_HEAD
              "  the access is at byte %lld of %s, which has %llu bytes\n%s",
          (const void *)&Arguments);
  // Unlike a trap, a failed assertion lets the output above reach the host.
  __assertfail("ptxguard stopped a bad memory access", Arguments.Place,
               Arguments.Line, Arguments.Function, 1);
  __builtin_trap();
}

/// The same for a thread with pooled arrays, whose slot other blocks wait for.
extern "C" [[noreturn]] __attribute__((noinline)) void
__ptxguard_leased_fault(uint32_t FirstSite, uint32_t Origin, uint64_t Offset,
                        uint64_t Size, uint64_t Bytes, uint64_t Held) {
  ptxguard::device::releaseSlot(reinterpret_cast<Lease *>(Held));
  __ptxguard_fault(FirstSite, Origin, Offset, Size, Bytes);
}
