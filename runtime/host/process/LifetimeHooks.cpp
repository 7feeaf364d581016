//===- LifetimeHooks.cpp - Watching memory and contexts come and go -------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/process/Hook.h"
#include "host/process/Process.h"
#include <link.h>

using namespace ptxguard::host;

extern "C" int PTXGUARD_ENTRY(cudaDeviceReset)(int (*Real)(),
                                               FunctionFinder *) {
  Process *P = Process::get();
  if (Context *Ending = P ? P->Guard.currentContext() : nullptr) {
    P->finish(*Ending);
    Ending->markDestroyed();
  }
  int Result = Real();
  if (P)
    P->Guard.Known.verifyAll();
  return Result;
}

/// CUDA 12's other name for that.
extern "C" int PTXGUARD_ENTRY(cudaThreadExit)(int (*Real)(),
                                              FunctionFinder *Find) {
  return PTXGUARD_ENTRY(cudaDeviceReset)(Real, Find);
}

/// The addresses of the program or shared library that \p Inside lies in.
static AddressRange imageAround(uintptr_t Inside) {
  AddressRange Found{Inside, Inside};
  dl_iterate_phdr(
      [](dl_phdr_info *Image, size_t, void *Data) -> int {
        AddressRange Whole{UINTPTR_MAX, 0};
        for (int I = 0; I < Image->dlpi_phnum; ++I)
          if (const auto &Segment = Image->dlpi_phdr[I];
              Segment.p_type == PT_LOAD) {
            uintptr_t Begin = Image->dlpi_addr + Segment.p_vaddr;
            Whole = {std::min(Whole.Begin, Begin), Begin + Segment.p_memsz};
          }
        auto &Found = *static_cast<AddressRange *>(Data);
        bool IsIt = Whole.has(Found.Begin);
        if (IsIt)
          Found = Whole;
        return IsIt;
      },
      &Found);
  return Found;
}

/// \p Find is the copy of the library that is being unloaded.
extern "C" void
PTXGUARD_ENTRY(__cudaUnregisterFatBinary)(void **Module, void (*Real)(void **),
                                          FunctionFinder *Find) {
  Process *P = Process::ifStarted();
  if (P)
    P->forgetKernels(imageAround(uintptr_t(Find)));
  Real(Module);
  if (P)
    P->releaseIfDone();
}

extern "C" void PTXGUARD_ENTRY(poll)() {
  if (Process *P = Process::ifStarted())
    P->Reports.poll();
}
