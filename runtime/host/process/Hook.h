//===- Hook.h - How the plugin reaches the host runtime -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The plugin turns a call `cudaX(arguments)` into
// `__ptxguard_v2_cudaX(arguments, cudaX, __ptxguard_v2_find)` wherever the
// runtime defines such a hook, and follows every CUDA call with
// `__ptxguard_v2_poll()`. Where a name has had other parameters, the hook for
// those of CUDA N is `cudaX_in_N`.
//
// The linker keeps one runtime of each version, whichever comes first, so a
// release that adds or mends a hook needs a new version. The hooks of the
// previous one are forwarded to these (passes/Host/PrecompileRuntime.cpp),
// and so keep their parameters.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_PROCESS_HOOK_H
#define PTXGUARD_HOST_PROCESS_HOOK_H

#include "host/core/Driver.h"

#define PTXGUARD_ENTRY(Name) __ptxguard_v2_##Name
/// The hook for `int Name(...)`, in whose body that function is Real.
#define PTXGUARD_HOOK(Name, ...)                                               \
  extern "C" int PTXGUARD_ENTRY(Name)(__VA_ARGS__, int (*Real)(__VA_ARGS__),   \
                                      [[maybe_unused]] FunctionFinder *Find)

namespace ptxguard::host {

/// Which stream a null handle means.
enum class DefaultStream { Legacy, PerThread };

/// \p Stream as the driver knows it.
inline CUstream resolve(CUstream Stream, DefaultStream Default) {
  return !Stream && Default == DefaultStream::PerThread
             ? reinterpret_cast<CUstream>(cu::StreamPerThread)
             : Stream;
}

/// cudaPitchedPtr
struct PitchedPointer {
  void *Pointer;
  size_t Pitch, Width, Height;
};

/// cudaExtent
struct ArraySize {
  size_t Width, Height, Depth;
};

/// cudaMemcpy3DParms
struct VolumeCopy {
  struct Side {
    /// A cudaArray_t, or null.
    void *Array;
    size_t X, Y, Z;
    PitchedPointer Linear;
  };

  Side From, To;
  ArraySize Size;
  int Kind;
};

/// The start of cudaMemPoolProps
struct PoolProperties {
  int Kinds[4];
  void *Security;
  size_t MostBytes;
};

/// cudaLaunchConfig_t
struct RuntimeLaunchConfig {
  ABI::Dim3 Grid, Block;
  size_t SharedBytes;
  CUstream Stream;
  const LaunchAttribute *Attributes;
  unsigned NumAttributes;
};

/// cudaKernelNodeParams
struct RuntimeKernelNode {
  const void *Symbol;
  ABI::LaunchShape Shape;
  void **Parameters;
  void **Extra;
};

/// cudaKernelNodeParamsV2. Where a field is not yet declared, CUDA asks that
/// its bytes be zero.
struct RuntimeKernelNodeV2 {
  enum : int { Deduced, IsSymbol, IsKernel, IsFunction };

  RuntimeKernelNode Launch;
  /// A cudaExecutionContext_t, since CUDA 13.1.
  void *Context;
  /// What Launch.Symbol holds, since CUDA 13.2.
  int HandleType;
};

/// cudaGraphNodeParams
using RuntimeAnyNode = AnyNode<RuntimeKernelNodeV2>;

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_PROCESS_HOOK_H
