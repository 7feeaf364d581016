//===- Confirm.cpp - Asking the host before a report ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// ptxguard/abi/Confirmation.h has the protocol. As in Faults.cpp, nothing here
// may acquire.
//
// A thread may carry on after the call, so its kernel needs the registers of
// this code on top of all its own. Values therefore stay in local memory, and
// move a word at a time, in loops, which ptxas does not overlap.
//
//===----------------------------------------------------------------------===//

#include "Device.h"
#include "ptxguard/abi/Faults.h"

using namespace ptxguard::ABI;

extern "C" GLOBAL ModuleState PTXGUARD_STATE;

/// The host answers within milliseconds, unless it is stopped.
static constexpr uint32_t NapNanoseconds = 20000, NapsForTheHost = 200000;

using Word = uint64_t __attribute__((may_alias));

template <typename T> static void copy(volatile T &To, const volatile T &From) {
#pragma nounroll
  for (uint32_t I = 0; I < sizeof(T) / sizeof(Word); ++I)
    ((volatile Word *)&To)[I] = ((const volatile Word *)&From)[I];
}

static volatile Confirmations &shared() {
  return global(((volatile GLOBAL ModuleState &)PTXGUARD_STATE).Log).Confirmed;
}

namespace {
struct Inquiry {
  Question Asked;
  /// The seal covers the belief, and the answer that follows it.
  uint64_t Version, Begin, Size;
  Answer Given;
  uint32_t NumAsked;

  uint64_t seal() const volatile {
    uint64_t Hash = 1;
#pragma nounroll
    for (uint32_t I = 0; I < 3 + sizeof(Answer) / sizeof(Word); ++I) {
      Hash = (Hash ^ ((const volatile Word *)&Version)[I]) * 0x9e3779b1;
      Hash ^= Hash >> 32;
    }
    return Hash;
  }

  /// Looks for the answer among the latest.
  bool recall() volatile {
    NumAsked = shared().NumAsked;
#pragma nounroll
    for (uint32_t Age = 0; Age < Confirmations::NumKept; ++Age) {
      volatile Confirmations::Kept &Each = kept(NumAsked - Age);
      copy(Given, Each.Given);
      if (Asked.Address - Given.From < Given.Count && seal() == Each.Seal)
        return true;
    }
    return false;
  }

  /// Without an answer in time, the access goes unchecked.
  void ask() volatile {
    volatile Mailbox &Host = global(shared().Host);
    copy(Host.Asked, Asked);
    uint32_t Number = NumAsked = NumAsked + 1;
    __atomic_store_n(&Host.NumAsked, Number, __ATOMIC_RELEASE);
#pragma nounroll
    for (uint32_t Naps = 0; Naps < NapsForTheHost; ++Naps) {
      if (Host.NumAnswered == Number)
        return copy(Given, Host.Given);
      __nvvm_nanosleep(NapNanoseconds);
    }
    Host.NumAbandoned = Host.NumAbandoned + 1;
    Given.From = 0;
    Given.Count = ~0ULL;
    Given.AtZero.Size = Bounds::unknown().Size;
  }

  /// Fails if another thread is asking, or has asked since recall().
  bool tryToAsk() volatile {
    if (shared().IsAsking ||
        __atomic_exchange_n(&shared().IsAsking, 1, __ATOMIC_RELAXED))
      return false;
    bool IsFirst = shared().NumAsked == NumAsked;
    if (IsFirst) {
      ask();
      copy(kept(NumAsked).Given, Given);
      uint64_t Seal = seal();
      kept(NumAsked).Seal = Seal;
      __atomic_store_n(&shared().NumAsked, NumAsked, __ATOMIC_RELEASE);
    }
    __atomic_store_n(&shared().IsAsking, 0, __ATOMIC_RELEASE);
    return IsFirst;
  }

  static volatile Confirmations::Kept &kept(uint32_t Number) {
    return shared().Latest[Number % Confirmations::NumKept];
  }
};
} // namespace

/// Returns the true bounds of \p Address, at which a check has failed on
/// \p Offset and \p Size. Bounds that are not from a table come back unchanged;
/// with a \p Version of 0 there was none.
extern "C" __attribute__((noinline, flatten)) TwoWords __ptxguard_confirm(
    uint64_t Version, uint64_t Address, uint64_t Offset, uint64_t Size) {
  volatile Inquiry Own;
  Own.Version = Own.Asked.Version = Version;
  Own.Size = Own.Asked.Believed.Size = Size;
  Own.Asked.Address = Address;
  Own.Asked.Believed.Offset = Offset;
  Own.Begin = Address - Offset;
  if (!Version || Size >= Bounds::null(0).Size || !PTXGUARD_STATE.Log ||
      !shared().Host)
    return {Own.Asked.Believed.Offset, Own.Size};

  while (!Own.recall() && !Own.tryToAsk())
#pragma nounroll
    while (shared().IsAsking && shared().NumAsked == Own.NumAsked)
      __nvvm_nanosleep(NapNanoseconds);
  Bounds True =
      Answer{0, 0, {Own.Given.AtZero.Offset, Own.Given.AtZero.Size}}.at(
          Own.Asked.Address);
  return {True.Offset, True.Size};
}
