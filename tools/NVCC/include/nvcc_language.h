//===- nvcc_language.h - The attributes and macros of nvcc ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The toolkit spells these as attributes that clang drops, or does not know.
// Each gets nvcc's meaning here, or an error. tools/Dialect does the rest.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_NVCC_LANGUAGE_H
#define PTXGUARD_NVCC_LANGUAGE_H

#pragma clang system_header

#ifdef __NVCC__
#pragma clang attribute ptxguard.push(__attribute__((ptxguard_space)),         \
                                      apply_to = function)
#endif
#pragma ptxguard_dialect

#undef __block_size__
#undef __cluster_dims__
#undef __inline_hint__
#undef __managed__
#undef __maxnreg__
#undef __nv_pure__
#undef __shared__
#undef __tile_global__

// passes/FrontEnd/KernelAttributes.cpp turns these into directives.
#ifdef __CUDA_ARCH__
#define __cluster_dims__(...)                                                  \
  __attribute__((annotate("ptxguard_cluster_dims", ##__VA_ARGS__)))
#define __maxnreg__(Count) __attribute__((annotate("ptxguard_maxnreg", Count)))
#else
#define __cluster_dims__(...)
#define __maxnreg__(Count)
#endif

#define __shared__ __attribute__((shared, ptxguard_shared))
#define __nv_pure__ __attribute__((pure))
// It asks for inlining across files, which only -dlto would do.
#define __inline_hint__

#define __PTXGUARD_PRAGMA(...) _Pragma(#__VA_ARGS__)
#define __PTXGUARD_REFUSE(Text) __PTXGUARD_PRAGMA(GCC error Text)

// clang would give host and device a variable each.
#define __managed__                                                            \
  __PTXGUARD_REFUSE("clang has no __managed__ variables; allocate with "       \
                    "cudaMallocManaged, or compile this file with nvcc")
// A launch would then count clusters, and the proof of its bounds, blocks.
#define __block_size__(...)                                                    \
  __PTXGUARD_REFUSE("__block_size__ is not supported; give the block's size "  \
                    "at the launch and the cluster's in __cluster_dims__, or " \
                    "compile this file with nvcc")
#define __tile_global__                                                        \
  __PTXGUARD_REFUSE("clang has no tile kernels; compile this file with nvcc")

// These find the placeholders that nvcc leaves in host code for a device's
// lambda. In clang, each lambda has its own type on both sides.
#define __nv_is_extended_device_lambda_closure_type(...) false
#define __nv_is_extended_device_lambda_with_preserved_return_type(...) false
#define __nv_is_extended_host_device_lambda_closure_type(...) false

#endif // PTXGUARD_NVCC_LANGUAGE_H
