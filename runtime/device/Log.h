//===- Log.h - Writing to the fault log -----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_DEVICE_LOG_H
#define PTXGUARD_DEVICE_LOG_H

#include "Device.h"
#include "ptxguard/abi/Faults.h"

extern "C" {
// NOLINTNEXTLINE(misc-definitions-in-headers): the linker keeps one.
__attribute__((weak)) GLOBAL ptxguard::ABI::ModuleState PTXGUARD_STATE;
}

namespace ptxguard::device {

/// LLVM 21 has no intrinsic for this register.
static inline uint32_t dynamicSharedBytes() {
  uint32_t Bytes;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(Bytes));
  return Bytes;
}

#define SPECIAL_REGISTERS(Name)                                                \
  ptxguard::ABI::Dim3 {                                                        \
    uint32_t(__nvvm_read_ptx_sreg_##Name##_x()),                               \
        uint32_t(__nvvm_read_ptx_sreg_##Name##_y()),                           \
        uint32_t(__nvvm_read_ptx_sreg_##Name##_z())                            \
  }

static inline ABI::ModuleState &state() {
  return *(ABI::ModuleState *)&PTXGUARD_STATE;
}

/// Counts a fault, and has \p Describe fill in its record if it is the first
/// with that \p Identity. Returns whether another thread has the record.
template <typename Describer>
static bool logOnce(uint32_t Identity, Describer Describe) {
  using namespace ABI;
  FaultLog &Log = global(state().Log);
  // When the first fault ends the process, all sites compete for one record.
  if (!Log.GoOn)
    Identity = 1;
  uint32_t NumRecords = MaxFaultSites + Log.NumMore, Held = 0, Index = 0;
#pragma nounroll
  for (; Index < NumRecords; ++Index) {
    Held = 0;
    __atomic_compare_exchange_n(&Log.tallyOf(Index).Identity, &Held, Identity,
                                false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    if (!Held || Held == Identity)
      break;
  }
  FaultLog::Tally &Tally =
      Index < NumRecords ? Log.tallyOf(Index) : Log.Tallies[MaxFaultSites];
  __atomic_fetch_add(&Tally.Threads, 1, __ATOMIC_RELAXED);
  if (Held)
    return true;
  LoggedFault &Record = global(Log.Records + Index);
  Record.Launch = {SPECIAL_REGISTERS(nctaid), SPECIAL_REGISTERS(ntid),
                   dynamicSharedBytes()};
  Record.Block = SPECIAL_REGISTERS(ctaid);
  Describe(Record);
  // The second store waits for the first, which a trap could otherwise
  // overtake.
  volatile uint32_t *Version = &Record.Version;
  __atomic_store_n(Version, ManifestVersion, __ATOMIC_RELEASE);
  __atomic_store_n(Version, ManifestVersion, __ATOMIC_RELEASE);
  return false;
}

} // namespace ptxguard::device

#endif // PTXGUARD_DEVICE_LOG_H
