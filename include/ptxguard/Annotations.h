//===- Annotations.h - Attributes for the programs being compiled ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Nothing here is needed to use ptxguard. With a compiler other than clang the
// attributes expand to nothing.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_ANNOTATIONS_H
#define PTXGUARD_ANNOTATIONS_H

// ptxguard-nvcc hides __NVCC__ from this header.
#if defined(__clang__) && !defined(__NVCC__)
#define PTXGUARD_ANNOTATE(Text) __attribute__((annotate(Text)))
#else
#define PTXGUARD_ANNOTATE(Text)
#endif

// Constants

#define PTXGUARD_DEMOTED_ANNOTATION "ptxguard_demoted"
#define PTXGUARD_KEEP_CONSTANT_ANNOTATION "ptxguard_keep_constant"

/// Moves a `__constant__` variable to global memory, even if the bank fits.
#define PTXGUARD_DEMOTED PTXGUARD_ANNOTATE(PTXGUARD_DEMOTED_ANNOTATION)
/// Keeps a `__constant__` variable in the bank, so that others move instead.
#define PTXGUARD_KEEP_CONSTANT                                                 \
  PTXGUARD_ANNOTATE(PTXGUARD_KEEP_CONSTANT_ANNOTATION)

// Barriers

#define PTXGUARD_IGNORE_BARRIERS_ANNOTATION "ptxguard_ignore_barriers"

/// Silences the barrier warnings of a function, and of the calls that it makes.
#define PTXGUARD_IGNORE_BARRIERS                                               \
  PTXGUARD_ANNOTATE(PTXGUARD_IGNORE_BARRIERS_ANNOTATION)

#if defined(__clang__) && defined(__CUDA__) && !defined(__NVCC__)
// The pass knows these two by name, and the optimiser leaves nothing of them.
extern "C" __attribute__((device, always_inline)) inline bool
__ptxguard_uniform(bool Condition) {
  return Condition;
}
template <typename Statement>
__attribute__((device, always_inline)) inline void
__ptxguard_ignore_barrier(Statement Run) {
  Run();
}

/// Promises that a condition is the same for all threads that must meet.
#define PTXGUARD_UNIFORM(...) __ptxguard_uniform(static_cast<bool>(__VA_ARGS__))
/// Silences the barrier warnings of one statement, which must not jump.
#define PTXGUARD_IGNORE_BARRIER(...)                                           \
  __ptxguard_ignore_barrier(                                                   \
      [&]() __attribute__((always_inline)) { __VA_ARGS__; })
#else
#define PTXGUARD_UNIFORM(...) static_cast<bool>(__VA_ARGS__)
#define PTXGUARD_IGNORE_BARRIER(...)                                           \
  do {                                                                         \
    __VA_ARGS__;                                                               \
  } while (0)
#endif

// Bounds

#define PTXGUARD_UNCHECKED_ANNOTATION "ptxguard_unchecked"

/// Leaves the accesses of a function unchecked, but not those of its callees.
#define PTXGUARD_UNCHECKED PTXGUARD_ANNOTATE(PTXGUARD_UNCHECKED_ANNOTATION)

// Local arrays

#define PTXGUARD_POOLED_ANNOTATION "ptxguard_pooled"
#define PTXGUARD_KEEP_LOCAL_ANNOTATION "ptxguard_keep_local"

/// Moves a local variable to the pool, however small the frame is.
#define PTXGUARD_POOLED PTXGUARD_ANNOTATE(PTXGUARD_POOLED_ANNOTATION)
/// Keeps a local variable in local memory, however large the frame is.
#define PTXGUARD_KEEP_LOCAL PTXGUARD_ANNOTATE(PTXGUARD_KEEP_LOCAL_ANNOTATION)

#endif // PTXGUARD_ANNOTATIONS_H
