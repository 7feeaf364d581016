//===- texture_fetch_functions.h - Read only if the toolkit has it --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// clang 21 includes this into every source, and CUDA 13 has dropped it.
//
//===----------------------------------------------------------------------===//

#pragma clang system_header

#if CUDA_VERSION < 13000
#include_next <texture_fetch_functions.h>
#endif
