//===- Hook.h - How the plugin reaches the host runtime -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The plugin turns a call `cudaX(arguments)` into
// `__ptxguard_v1_cudaX(arguments, cudaX, __ptxguard_v1_find)` wherever the
// runtime defines such a hook, and follows every CUDA call with
// `__ptxguard_v1_poll()`. The version in the names keeps apart the runtimes of
// objects that different releases built. The linker keeps one runtime of each
// version, so a release that adds a hook needs a new one.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_RUNTIME_HOST_HOOK_H
#define PTXGUARD_RUNTIME_HOST_HOOK_H

#include <cstddef>

#define PTXGUARD_ENTRY(Name) __ptxguard_v1_##Name
#define PTXGUARD_HOOK(Name) extern "C" int PTXGUARD_ENTRY(Name)

namespace ptxguard::host {

/// cudaPitchedPtr
struct PitchedPointer {
  void *Pointer;
  size_t Pitch, Width, Height;
};

/// cudaExtent
struct Extent {
  size_t Width, Height, Depth;
};

} // namespace ptxguard::host

#endif // PTXGUARD_RUNTIME_HOST_HOOK_H
