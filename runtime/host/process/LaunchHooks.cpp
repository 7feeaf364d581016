//===- LaunchHooks.cpp - Stand-ins for the CUDA calls that launch ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// When a hook cannot do the work it calls the real function, so that the
// errors are CUDA's own.
//
//===----------------------------------------------------------------------===//

#include "host/core/RefusedLaunch.h"
#include "host/process/Hook.h"
#include "host/process/Process.h"

using namespace ptxguard::host;
using ptxguard::ABI::Dim3;

// Weak, since the program may use CUDA without linking these.
extern "C" {
__attribute__((weak)) int cudaGetFuncBySymbol(CUfunction *, const void *);
__attribute__((weak)) int cudaGetKernel(CUkernel *, const void *);
__attribute__((weak)) int cudaGetLastError();
__attribute__((weak)) int cudaPeekAtLastError();
}

extern "C" __attribute__((weak)) void
PTXGUARD_ENTRY(prepare)(CUkernel Unloaded) {
  if (Process *P = Process::get())
    P->Guard.prepareFor(Unloaded);
}

/// All shared libraries use the hooks of one, but each may have a private copy
/// of the CUDA runtime, which alone knows its kernels. So this entry is hidden.
extern "C" __attribute__((visibility("hidden"))) CUfunction
PTXGUARD_ENTRY(find)(const void *Symbol) {
  if (!cudaGetFuncBySymbol || !cudaGetLastError || !cudaPeekAtLastError)
    return nullptr;
  bool HadError = cudaPeekAtLastError();
  if (CUkernel Unloaded = nullptr;
      cudaGetKernel && !cudaGetKernel(&Unloaded, Symbol))
    PTXGUARD_ENTRY(prepare)(Unloaded);
  CUfunction Function = nullptr;
  // This also makes a context current, and loads the kernel.
  bool IsFound = !cudaGetFuncBySymbol(&Function, Symbol);
  if (!HadError)
    cudaGetLastError();
  return IsFound ? Function : nullptr;
}

static constexpr LaunchAttribute Cooperative{cu::LaunchCooperative, {1}};

__attribute__((noinline)) static int
launch(const void *Symbol, const RuntimeLaunchConfig &Wanted, void **Parameters,
       DefaultStream Default, FunctionFinder *Find,
       FunctionRef<int(size_t SharedBytes)> Real) {
  Process *P = Process::get();
  if (!P)
    return Real(Wanted.SharedBytes);
  Kernel *K = P->kernelOf(Symbol, Find);
  LaunchConfig Config{{Wanted.Grid, Wanted.Block, uint32_t(Wanted.SharedBytes)},
                      resolve(Wanted.Stream, Default),
                      Wanted.Attributes,
                      Wanted.NumAttributes};
  CallTrace Here = P->trace();
  if (K && Wanted.SharedBytes <= UINT32_MAX &&
      P->accept(*K, P->Guard.launch(*K, Config, Parameters, nullptr, 0, &Here)))
    return 0;
  return P->noteRefusedLaunch(
      "the launch", K, Config,
      Real(K ? K->withMovedShared(Wanted.SharedBytes) : Wanted.SharedBytes));
}

#define LAUNCH_HOOK(Name, Default, Attributes, NumAttributes)                  \
  PTXGUARD_HOOK(Name, const void *Symbol, Dim3 Grid, Dim3 Block,               \
                void **Parameters, size_t SharedBytes, CUstream Stream) {      \
    return launch(                                                             \
        Symbol, {Grid, Block, SharedBytes, Stream, Attributes, NumAttributes}, \
        Parameters, DefaultStream::Default, Find, [&](size_t Bytes) {          \
          return Real(Symbol, Grid, Block, Parameters, Bytes, Stream);         \
        });                                                                    \
  }

LAUNCH_HOOK(cudaLaunchKernel, Legacy, nullptr, 0)
LAUNCH_HOOK(cudaLaunchKernel_ptsz, PerThread, nullptr, 0)
LAUNCH_HOOK(cudaLaunchCooperativeKernel, Legacy, &Cooperative, 1)
LAUNCH_HOOK(cudaLaunchCooperativeKernel_ptsz, PerThread, &Cooperative, 1)

#define CONFIGURED_LAUNCH_HOOK(Name, Default)                                  \
  PTXGUARD_HOOK(Name, const RuntimeLaunchConfig *Config, const void *Symbol,   \
                void **Parameters) {                                           \
    auto Unguarded = [&](size_t Bytes) {                                       \
      RuntimeLaunchConfig Whole = *Config;                                     \
      Whole.SharedBytes = Bytes;                                               \
      return Real(&Whole, Symbol, Parameters);                                 \
    };                                                                         \
    return Config ? launch(Symbol, *Config, Parameters,                        \
                           DefaultStream::Default, Find, Unguarded)            \
                  : Real(Config, Symbol, Parameters);                          \
  }

CONFIGURED_LAUNCH_HOOK(cudaLaunchKernelExC, Legacy)
CONFIGURED_LAUNCH_HOOK(cudaLaunchKernelExC_ptsz, PerThread)

static Kernel *kernelOf(const void *Symbol, FunctionFinder *Find) {
  Process *P = Process::get();
  return P ? P->kernelOf(Symbol, Find) : nullptr;
}

PTXGUARD_HOOK(cudaGetKernel, void **Handle, const void *Symbol) {
  int Result = Real(Handle, Symbol);
  if (Process *P = Result ? nullptr : Process::get())
    P->noteHandle({*Handle, Symbol, Find, /*IsFunction=*/false});
  return Result;
}

PTXGUARD_HOOK(cudaGetFuncBySymbol, CUfunction *Function, const void *Symbol) {
  int Result = Real(Function, Symbol);
  if (Process *P = Result ? nullptr : Process::get())
    P->noteHandle({*Function, Symbol, Find, /*IsFunction=*/true});
  return Result;
}

/// A kernel that is opened later takes the attribute then.
PTXGUARD_HOOK(cudaKernelSetAttributeForDevice, const void *Handle,
              int Attribute, int Value, int Device) {
  int Result = Real(Handle, Attribute, Value, Device);
  if (Process *P = Result ? nullptr : Process::get())
    P->forEachKernelOf(Handle, [](Kernel &K) { K.copyAttributes(); });
  return Result;
}

/// A program loads a kernel this way, so that its first launch need not wait
/// for those that run then.
PTXGUARD_HOOK(cudaFuncGetAttributes, void *Attributes, const void *Symbol) {
  int Result = Real(Attributes, Symbol);
  if (!Result)
    kernelOf(Symbol, Find);
  return Result;
}

PTXGUARD_HOOK(cudaFuncSetAttribute, const void *Symbol, int Attribute,
              int Value) {
  int Result = Real(Symbol, Attribute, Value);
  bool IsTooLarge =
      Result == cu::InvalidValue && Attribute == cu::FunctionMaxDynamicShared;
  Kernel *K = !Result || IsTooLarge ? kernelOf(Symbol, Find) : nullptr;
  if (K && !Result)
    K->copyAttributes();
  else if (K)
    Process::get()->noteRefusal(
        "cudaFuncSetAttribute", K, Result, [&](Text &Cause, Provenance &) {
          return explainSharedLimit(
              K->Home.CUDA, K->Entries[Kernel::Plain].Function, Value, Cause);
        });
  return Result;
}

PTXGUARD_HOOK(cudaFuncSetCacheConfig, const void *Symbol, int Config) {
  int Result = Real(Symbol, Config);
  if (Kernel *K = Result ? nullptr : kernelOf(Symbol, Find))
    K->setCacheConfig(Config);
  return Result;
}

/// A program sizes a grid whose blocks wait for each other by this answer.
static int findOccupancy(int *Blocks, const void *Symbol, int Threads,
                         size_t SharedBytes, unsigned Flags,
                         FunctionFinder *Find, FunctionRef<int(size_t)> Real) {
  int Result = Real(SharedBytes);
  Kernel *K = Result ? nullptr : kernelOf(Symbol, Find);
  if (K && K->Manifest.Header.MovedSharedBytes) {
    K->allowShared(SharedBytes);
    Result = Real(K->withMovedShared(SharedBytes));
  }
  if (K && !Result)
    K->limitOccupancy(*Blocks, Threads, SharedBytes, Flags);
  return Result;
}

PTXGUARD_HOOK(cudaOccupancyMaxActiveBlocksPerMultiprocessor, int *Blocks,
              const void *Symbol, int Threads, size_t SharedBytes) {
  return findOccupancy(
      Blocks, Symbol, Threads, SharedBytes, /*Flags=*/0, Find,
      [&](size_t Bytes) { return Real(Blocks, Symbol, Threads, Bytes); });
}

PTXGUARD_HOOK(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
              int *Blocks, const void *Symbol, int Threads, size_t SharedBytes,
              unsigned Flags) {
  return findOccupancy(Blocks, Symbol, Threads, SharedBytes, Flags, Find,
                       [&](size_t Bytes) {
                         return Real(Blocks, Symbol, Threads, Bytes, Flags);
                       });
}

__attribute__((noinline)) static int synchronize(const char *Call,
                                                 std::optional<CUstream> Stream,
                                                 FunctionRef<int()> Real) {
  Process *P = Process::ifStarted();
  int Result = P ? P->awaitLaunches(Stream, Real) : Real();
  if (P && Result)
    P->noteRefusal(Call, nullptr, Result, [&](Text &Cause, Provenance &) {
      return explainCapture(Result, Cause);
    });
  return Result;
}

extern "C" int PTXGUARD_ENTRY(cudaDeviceSynchronize)(int (*Real)(),
                                                     FunctionFinder *) {
  return synchronize("cudaDeviceSynchronize", std::nullopt,
                     [&] { return Real(); });
}

#define STREAM_WAIT_HOOK(Name, Default)                                        \
  PTXGUARD_HOOK(Name, CUstream Stream) {                                       \
    return synchronize("cudaStreamSynchronize",                                \
                       resolve(Stream, DefaultStream::Default),                \
                       [&] { return Real(Stream); });                          \
  }

STREAM_WAIT_HOOK(cudaStreamSynchronize, Legacy)
STREAM_WAIT_HOOK(cudaStreamSynchronize_ptsz, PerThread)
