//===- Confirm.cpp - Asking the host before a report ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// ptxguard/abi/Confirmation.h has the protocol. As in Faults.cpp, nothing here
// may acquire.
//
//===----------------------------------------------------------------------===//

#include "Device.h"
#include "ptxguard/abi/Faults.h"

using namespace ptxguard::ABI;

extern "C" GLOBAL ModuleState PTXGUARD_STATE;

/// The host answers within a twentieth of a second, unless it is stopped.
static constexpr uint32_t NapNanoseconds = 20000, NapsForTheHost = 200000;

static uint64_t mix(uint64_t Hash, uint64_t Word) {
  Hash = (Hash ^ Word) * 0x9e3779b97f4a7c15;
  return Hash ^ Hash >> 32;
}

static uint64_t seal(uint64_t Belief, const Answer &A) {
  return mix(mix(mix(mix(Belief, A.From), A.Count), A.AtZero.Offset),
             A.AtZero.Size);
}

static Answer read(const volatile Answer &A) {
  return {A.From, A.Count, {A.AtZero.Offset, A.AtZero.Size}};
}

/// Without an answer in time, the access goes unchecked.
static Answer ask(Mailbox &Host, const Question &Q, uint32_t Number) {
  Host.Asked = Q;
  volatile Mailbox &Shared = Host;
  __atomic_store_n(&Shared.NumAsked, Number, __ATOMIC_RELEASE);
#pragma nounroll
  for (uint32_t Naps = 0; Naps < NapsForTheHost; ++Naps) {
    if (Shared.NumAnswered == Number)
      return read(Shared.Given);
    __nvvm_nanosleep(NapNanoseconds);
  }
  Shared.NumAbandoned = Shared.NumAbandoned + 1;
  return Answer::everywhere(Bounds::unknown(), 0);
}

/// Returns the true bounds of \p Address, at which a check has failed on
/// \p Offset and \p Size. Bounds that are not from a table come back unchanged.
extern "C" __attribute__((noinline, flatten)) TwoWords __ptxguard_confirm(
    uint64_t Version, uint64_t Address, uint64_t Offset, uint64_t Size) {
  FaultLog *Log = PTXGUARD_STATE.Log;
  if (!Log || !global(Log).Confirmed.Host || Size >= Bounds::null(0).Size)
    return {Offset, Size};

  Confirmations &All = global(Log).Confirmed;
  volatile Confirmations &Shared = All;
  uint64_t Belief = mix(mix(mix(1, Version), Offset - Address), Size);
  for (;;) {
    uint32_t NumAsked = Shared.NumAsked;
#pragma nounroll
    for (volatile Confirmations::Kept &Each : Shared.Latest)
      if (Answer A = read(Each.Given);
          A.covers(Address) && Each.Seal == seal(Belief, A))
        return {A.at(Address).Offset, A.at(Address).Size};

    if (!Shared.IsAsking &&
        !__atomic_exchange_n(&All.IsAsking, 1, __ATOMIC_RELAXED)) {
      // An answer that has come meanwhile may be the one.
      if (Shared.NumAsked == NumAsked++) {
        Answer A =
            ask(global(All.Host), {Version, Address, {Offset, Size}}, NumAsked);
        All.Latest[NumAsked % Confirmations::NumKept] = {seal(Belief, A), A};
        __atomic_store_n(&Shared.NumAsked, NumAsked, __ATOMIC_RELEASE);
      }
      __atomic_store_n(&Shared.IsAsking, 0, __ATOMIC_RELEASE);
    }
#pragma nounroll
    while (Shared.IsAsking && Shared.NumAsked == NumAsked)
      __nvvm_nanosleep(NapNanoseconds);
  }
}
