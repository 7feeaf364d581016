//===- TwoWords.h - A result in two parts ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_DEVICE_TWOWORDS_H
#define PTXGUARD_DEVICE_TWOWORDS_H

#include <stdint.h>

/// A vector, unlike a struct, has a type that the pass can name.
using TwoWords = uint64_t __attribute__((ext_vector_type(2)));

#endif // PTXGUARD_DEVICE_TWOWORDS_H
