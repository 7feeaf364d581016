//===- LifetimeHooks.cpp - Watching memory and contexts come and go -------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/process/Hook.h"
#include "host/process/Process.h"
#include <link.h>

using namespace ptxguard::host;

static void withAllocations(FunctionRef<void(Allocations &)> Action) {
  if (Process *P = Process::get())
    P->Guard.withAllocations(Action);
}

__attribute__((noinline)) static int allocated(int Result, void *const *Pointer,
                                               size_t Size) {
  if (!Result && Size)
    withAllocations([&](Allocations &Known) {
      Known.noteAllocated(uint64_t(*Pointer), Size);
    });
  return Result;
}

/// Comes before the real call, after which another thread may get the address.
__attribute__((noinline)) static void freeing(void *Pointer) {
  if (Pointer)
    withAllocations(
        [&](Allocations &Known) { Known.noteFreed(uint64_t(Pointer)); });
}

#define ALLOCATION_HOOK(Name)                                                  \
  PTXGUARD_HOOK(Name, void **Pointer, size_t Size) {                           \
    return allocated(Real(Pointer, Size), Pointer, Size);                      \
  }

#define ALLOCATION_HOOK_WITH(Name, Type)                                       \
  PTXGUARD_HOOK(Name, void **Pointer, size_t Size, Type More) {                \
    return allocated(Real(Pointer, Size, More), Pointer, Size);                \
  }

#define POOL_ALLOCATION_HOOK(Name)                                             \
  PTXGUARD_HOOK(Name, void **Pointer, size_t Size, void *Pool,                 \
                CUstream Stream) {                                             \
    return allocated(Real(Pointer, Size, Pool, Stream), Pointer, Size);        \
  }

#define FREE_HOOK(Name)                                                        \
  PTXGUARD_HOOK(Name, void *Pointer) {                                         \
    freeing(Pointer);                                                          \
    return Real(Pointer);                                                      \
  }

#define ASYNC_FREE_HOOK(Name)                                                  \
  PTXGUARD_HOOK(Name, void *Pointer, CUstream Stream) {                        \
    freeing(Pointer);                                                          \
    return Real(Pointer, Stream);                                              \
  }

ALLOCATION_HOOK(cudaMalloc)
ALLOCATION_HOOK(cudaMallocHost)
ALLOCATION_HOOK_WITH(cudaHostAlloc, unsigned)
ALLOCATION_HOOK_WITH(cudaMallocManaged, unsigned)
ALLOCATION_HOOK_WITH(cudaMallocAsync, CUstream)
ALLOCATION_HOOK_WITH(cudaMallocAsync_ptsz, CUstream)
POOL_ALLOCATION_HOOK(cudaMallocFromPoolAsync)
POOL_ALLOCATION_HOOK(cudaMallocFromPoolAsync_ptsz)
FREE_HOOK(cudaFree)
FREE_HOOK(cudaFreeHost)
ASYNC_FREE_HOOK(cudaFreeAsync)
ASYNC_FREE_HOOK(cudaFreeAsync_ptsz)

PTXGUARD_HOOK(cudaMallocPitch, void **Pointer, size_t *Pitch, size_t Width,
              size_t Height) {
  int Result = Real(Pointer, Pitch, Width, Height);
  return allocated(Result, Pointer, Result ? 0 : *Pitch * Height);
}

PTXGUARD_HOOK(cudaMalloc3D, PitchedPointer *Out, ArraySize Size) {
  if (int Result = Real(Out, Size))
    return Result;
  return allocated(0, &Out->Pointer, Out->Pitch * Size.Height * Size.Depth);
}

extern "C" int PTXGUARD_ENTRY(cudaDeviceReset)(int (*Real)(),
                                               FunctionFinder *) {
  Process *P = Process::get();
  if (Context *Ending = P ? P->Guard.currentContext() : nullptr) {
    P->finish(*Ending);
    Ending->markDestroyed();
  }
  return Real();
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
  if (Process *P = Process::ifStarted())
    P->forgetKernels(imageAround(uintptr_t(Find)));
  Real(Module);
}

extern "C" void PTXGUARD_ENTRY(poll)() {
  if (Process *P = Process::ifStarted())
    P->Reports.poll();
}

// The two functions of <ptxguard/Allocator.h>.

extern "C" void PTXGUARD_ENTRY(declare)(const void *Begin, size_t Size) {
  withAllocations(
      [&](Allocations &Known) { Known.declare(uint64_t(Begin), Size); });
}

extern "C" void PTXGUARD_ENTRY(undeclare)(const void *Begin) {
  withAllocations(
      [&](Allocations &Known) { Known.undeclare(uint64_t(Begin)); });
}
