//===- Device.h - What the parts of the device runtime share --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_DEVICE_DEVICE_H
#define PTXGUARD_DEVICE_DEVICE_H

#include <stdint.h>

#define GLOBAL __attribute__((address_space(1)))

/// A vector, unlike a struct, has a type that the pass can name.
using TwoWords = uint64_t __attribute__((ext_vector_type(2)));

/// Spares each access the code for other address spaces.
template <typename T> static T &global(T *Pointer) {
  return *(T *)(GLOBAL T *)uint64_t(Pointer);
}

// The driver supplies these.
extern "C" int vprintf(const char *Format, const void *Arguments);
extern "C" void __assertfail(const char *Message, const char *File,
                             uint32_t Line, const char *Function,
                             uint64_t CharacterSize);

#endif // PTXGUARD_DEVICE_DEVICE_H
