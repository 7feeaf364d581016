// Kernels for the tests of suppressions.
#include "builtins.h"

namespace lib {
__device__ inline __attribute__((always_inline)) void put(int *out, int i) { out[i] = 1; }

__device__ __attribute__((noinline)) void putOutOfLine(int *out, int i) { out[i] = 2; }

__device__ __attribute__((noinline)) void putForBoth(int *out, int i) { out[i] = 3; }
} // namespace lib

KERNEL known(int *out) { lib::put(out, threadIdx.x); }

KERNEL fresh(int *out) { lib::put(out, threadIdx.x); }

KERNEL callsOut(int *out) { lib::putOutOfLine(out, threadIdx.x); }

KERNEL firstCaller(int *out) { lib::putForBoth(out, threadIdx.x); }

KERNEL secondCaller(int *out) { lib::putForBoth(out, threadIdx.x); }

KERNEL waits(int *out) {
  out[threadIdx.x] = 1;
  while (!*(volatile int *)out) {
  }
}

template <int N> __device__ __attribute__((noinline)) void oneOfMany(int *out) {
  if (threadIdx.x == N)
    out[8 + N] = N;
  else if constexpr (N > 0)
    oneOfMany<N - 1>(out);
}

// Each of 70 threads faults in a function of its own.
KERNEL manySites(int *out) { oneOfMany<69>(out); }

KERNEL atByte(char *out) { *(int *)(out + 4 * threadIdx.x) = 1; }

KERNEL twoFaults(int *out) {
  lib::put(out, threadIdx.x);
  ((volatile int *)out)[threadIdx.x + 1] = 4;
}
