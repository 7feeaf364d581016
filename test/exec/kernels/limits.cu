#include "builtins.h"

__shared__ char large[60000];

__device__ __attribute__((noinline)) void fill(int last, char value) {
  for (int i = 0; i <= last; ++i) large[i] = value;
}

// Each array gets a value of its own, so an overlap changes the sum.
KERNEL mixed(int *out, int lastLarge, int ownBytes) {
  __shared__ __attribute__((aligned(128))) char aligned[50000];
  extern __shared__ char own[];
  fill(lastLarge, 1);
  for (int i = 0; i < 50000; ++i) aligned[i] = 2 + (i > lastLarge);
  for (int i = 0; i < ownBytes; ++i) own[i] = 3;
  __syncthreads();
  int sum = 0;
  for (char each : large) sum += each;
  for (char each : aligned) sum += each;
  for (int i = 0; i < ownBytes; ++i) sum += own[i];
  *out = sum;
}

// Shares `fill`, and gives it another layout.
KERNEL alone(int *out, int at) {
  fill(59999, 5);
  __syncthreads();
  *out = static_cast<unsigned char>(large[at]);
}

KERNEL dynamicOnly(int *out, int at) {
  extern __shared__ char own[];
  own[at] = 7;
  __syncthreads();
  *out = static_cast<unsigned char>(own[at]);
}

__device__ unsigned pong(unsigned left);
__device__ __attribute__((noinline)) unsigned ping(unsigned left) {
  return left ? (pong(left - 1) ^ left) * 3 : 1;
}
__device__ __attribute__((noinline)) unsigned pong(unsigned left) {
  return left ? (ping(left - 1) ^ left) * 3 : 1;
}

KERNEL rally(unsigned *out, unsigned calls) { *out = ping(calls); }
