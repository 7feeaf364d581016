//===- CallSites.cpp - The lines that a thread is at ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/process/CallSites.h"
#include "host/process/Hook.h"

using namespace ptxguard;
using namespace ptxguard::host;
using ABI::CallSite;

namespace {
/// The innermost calls of a thread. It points to nothing on the stack or in a
/// library, so a longjmp or a fibre that skips `leave` does no harm.
struct OpenCalls {
  struct Call {
    const CallSite *Site;
    int32_t Depth;
  };

  Call &at(int32_t Depth) { return Ring[uint32_t(Depth) % std::size(Ring)]; }

  Call Ring[16];
  int32_t Depth;
};
} // namespace

static thread_local OpenCalls Open;

/// Null if memory has run out.
[[gnu::noinline]] static const CallSite *keep(CallSite &Site) {
  size_t Length = std::strlen(Site.File) + 1;
  auto *Copy = static_cast<CallSite *>(std::malloc(sizeof Site + Length));
  if (!Copy)
    return nullptr;
  *Copy = {nullptr,
           static_cast<char *>(std::memcpy(Copy + 1, Site.File, Length)),
           Site.Line, Site.Caller, Site.Callee};
  const CallSite *Earlier = nullptr;
  if (__atomic_compare_exchange_n(&Site.Kept, &Earlier, Copy, false,
                                  __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
    return Copy;
  std::free(Copy);
  return Earlier;
}

/// Returns what to give to `leave`.
extern "C" int32_t PTXGUARD_ENTRY(enter)(CallSite *Site) {
  const CallSite *Kept = __atomic_load_n(&Site->Kept, __ATOMIC_ACQUIRE);
  int32_t Depth = Open.Depth;
  Open.at(Depth) = {Kept ? Kept : keep(*Site), Depth};
  Open.Depth = int32_t((Depth + 1U) & INT32_MAX);
  return Depth;
}

extern "C" void PTXGUARD_ENTRY(leave)(int32_t Depth) {
  if (Depth != ABI::NotEntered)
    Open.Depth = Depth;
}

CallTrace host::currentLines() {
  CallTrace Trace;
  int32_t Depth = Open.Depth;
  uint32_t Inner = 0;
  for (const CallSite *&Line : Trace.Lines) {
    auto [Site, OwnDepth] = Open.at(--Depth);
    // A call of another of the user's functions than that of the last line has
    // led here by way of one that was not marked.
    if (!Site || OwnDepth != Depth || (Site->Callee && Site->Callee != Inner))
      break;
    Line = Site;
    Inner = Site->Caller;
  }
  return Trace;
}
