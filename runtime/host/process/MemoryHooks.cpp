//===- MemoryHooks.cpp - The calls that allocate and free -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/RefusedMemory.h"
#include "host/process/Hook.h"
#include "host/process/Process.h"

using namespace ptxguard::host;

namespace {
enum class Memory : uint8_t { Device, Host, Managed };
} // namespace

static int allocated(int Result, void *const *Pointer, size_t Size,
                     uint8_t Padding = 0) {
  if (Process *P = Result || !Size ? nullptr : Process::get())
    P->Guard.PastAllocations.noteAllocated(
        P->Guard.Known.noteAllocated(uint64_t(*Pointer), Size, Padding),
        P->trace());
  return Result;
}

__attribute__((noinline)) static void makeRoomFor(Process *P, size_t Size) {
  if (Context *Home = P ? P->Guard.currentContext() : nullptr)
    Home->Stacks.yieldTo(Size);
}

__attribute__((noinline)) static int
allocate(const char *Call, Memory Kind, void **Pointer, size_t Size,
         FunctionRef<int(size_t)> Real,
         std::optional<CUstream> Stream = std::nullopt) {
  Process *P = Process::get();
  if (!P || !Size)
    return Real(Size);
  // What is allocated on a stream that is being captured belongs to the graph.
  bool IsOfGraph = Stream && P->Guard.isCaptured(*Stream);
  // cudaStreamAttachMemAsync has to be given the whole size of managed memory.
  bool Pads = P->Guard.Options.PadAllocations && !IsOfGraph &&
              Kind != Memory::Managed && !(Stream && P->HasLimitedPool);
  uint8_t Padding = Pads ? P->Guard.Known.paddingFor(Size) : 0;
  if (!IsOfGraph && Kind != Memory::Host)
    makeRoomFor(P, Size);
  int Result = Real(Size + Padding);
  if (Result)
    P->noteRefusal(Call, nullptr, Result, [&](Text &Cause, Provenance &Calls) {
      return MemoryRefusal(P->Guard, Result, Cause, Calls)
          .ofAllocation(static_cast<void *>(Pointer), Size);
    });
  else if (IsOfGraph)
    P->Guard.PastAllocations.noteAllocated({uint64_t(*Pointer), Size},
                                           P->trace());
  else
    allocated(Result, Pointer, Size, Padding);
  return Result;
}

__attribute__((noinline)) static int
release(const char *Call, void *Pointer, FunctionRef<int()> Real,
        std::optional<CUstream> Stream = std::nullopt) {
  Process *P = Pointer ? Process::get() : nullptr;
  if (!P)
    return Real();
  auto Address = uint64_t(Pointer);
  int Result = Stream
                   ? P->Guard.freeInStream(Address, *Stream, Real, P->trace())
                   : P->Guard.freeNow(Address, Real, P->trace());
  if (Result)
    P->noteRefusal(Call, nullptr, Result, [&](Text &Cause, Provenance &Calls) {
      return MemoryRefusal(P->Guard, Result, Cause, Calls)
          .ofFree(Address, !std::strcmp(Call, "cudaFreeHost"));
    });
  return Result;
}

#define ALLOCATION_HOOK(Name, Kind)                                            \
  PTXGUARD_HOOK(Name, void **Pointer, size_t Size) {                           \
    return allocate(#Name, Memory::Kind, Pointer, Size,                        \
                    [&](size_t All) { return Real(Pointer, All); });           \
  }
#define FLAGGED_ALLOCATION_HOOK(Name, Kind)                                    \
  PTXGUARD_HOOK(Name, void **Pointer, size_t Size, unsigned Flags) {           \
    return allocate(#Name, Memory::Kind, Pointer, Size,                        \
                    [&](size_t All) { return Real(Pointer, All, Flags); });    \
  }
#define FREE_HOOK(Name)                                                        \
  PTXGUARD_HOOK(Name, void *Pointer) {                                         \
    return release(#Name, Pointer, [&] { return Real(Pointer); });             \
  }
#define STREAM_ORDERED_HOOKS(Suffix, Default)                                  \
  PTXGUARD_HOOK(cudaMallocAsync##Suffix, void **Pointer, size_t Size,          \
                CUstream Stream) {                                             \
    return allocate(                                                           \
        "cudaMallocAsync", Memory::Device, Pointer, Size,                      \
        [&](size_t All) { return Real(Pointer, All, Stream); },                \
        resolve(Stream, DefaultStream::Default));                              \
  }                                                                            \
  PTXGUARD_HOOK(cudaMallocFromPoolAsync##Suffix, void **Pointer, size_t Size,  \
                void *Pool, CUstream Stream) {                                 \
    return allocate(                                                           \
        "cudaMallocFromPoolAsync", Memory::Device, Pointer, Size,              \
        [&](size_t All) { return Real(Pointer, All, Pool, Stream); },          \
        resolve(Stream, DefaultStream::Default));                              \
  }                                                                            \
  PTXGUARD_HOOK(cudaFreeAsync##Suffix, void *Pointer, CUstream Stream) {       \
    return release(                                                            \
        "cudaFreeAsync", Pointer, [&] { return Real(Pointer, Stream); },       \
        resolve(Stream, DefaultStream::Default));                              \
  }

ALLOCATION_HOOK(cudaMalloc, Device)
ALLOCATION_HOOK(cudaMallocHost, Host)
FLAGGED_ALLOCATION_HOOK(cudaHostAlloc, Host)
FLAGGED_ALLOCATION_HOOK(cudaMallocManaged, Managed)
FREE_HOOK(cudaFree)
FREE_HOOK(cudaFreeHost)
STREAM_ORDERED_HOOKS(, Legacy)
STREAM_ORDERED_HOOKS(_ptsz, PerThread)

/// Padding would leave room for fewer buffers in a pool of a fixed size.
PTXGUARD_HOOK(cudaMemPoolCreate, void **Pool,
              const PoolProperties *Properties) {
  int Result = Real(Pool, Properties);
  if (Process *P = Result || !Properties->MostBytes ? nullptr : Process::get())
    P->HasLimitedPool = true;
  return Result;
}

/// The program may store the address where a kernel loads it.
PTXGUARD_HOOK(cudaGetSymbolAddress, void **Pointer, const void *Symbol) {
  int Result = Real(Pointer, Symbol);
  if (Process *P = Result ? nullptr : Process::get())
    P->Guard.Known.noteInUse(uint64_t(*Pointer));
  return Result;
}

PTXGUARD_HOOK(cudaMallocPitch, void **Pointer, size_t *Pitch, size_t Width,
              size_t Height) {
  makeRoomFor(Process::get(), Width * Height);
  int Result = Real(Pointer, Pitch, Width, Height);
  return allocated(Result, Pointer, Result ? 0 : *Pitch * Height);
}

PTXGUARD_HOOK(cudaMalloc3D, PitchedPointer *Out, ArraySize Size) {
  makeRoomFor(Process::get(), Size.Width * Size.Height * Size.Depth);
  if (int Result = Real(Out, Size))
    return Result;
  return allocated(0, &Out->Pointer, Out->Pitch * Size.Height * Size.Depth);
}

// The two functions of <ptxguard/Allocator.h>.

extern "C" void PTXGUARD_ENTRY(declare)(const void *Begin, size_t Size) {
  if (Process *P = Process::get())
    P->Guard.Known.declare(uint64_t(Begin), Size);
}

extern "C" void PTXGUARD_ENTRY(undeclare)(const void *Begin) {
  if (Process *P = Process::get())
    P->Guard.Known.undeclare(uint64_t(Begin));
}
