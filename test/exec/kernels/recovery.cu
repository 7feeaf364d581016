// Bad accesses of each kind, and what follows them. For RecoveryTest.cpp.
#include "builtins.h"

__constant__ int squares[4] = {1, 4, 9, 16};

struct Pair {
  int a, b;
};

KERNEL everySpace(int *out, int *p, long i) {
  __shared__ int tile[4];
  int own[4] = {5, 5, 5, 5};
  for (int k = 0; k < 4; ++k) tile[k] = 6;
  __syncthreads();
  own[i] += 1;
  tile[i] += 1;
  p[i] += 1;
  __syncthreads();
  out[0] = own[i];
  out[1] = tile[i];
  out[2] = p[i];
  out[3] = squares[i];
  out[4] = own[3] + tile[3] + p[3];
}

KERNEL inLoop(int *out, int *p, long count) {
  int sum = 0;
  for (long i = 0; i < count; ++i) sum += p[i];
  for (long i = 0; i < count; ++i) out[i] = sum;
}

KERNEL copied(Pair *out, Pair *p, long i) {
  out[0] = p[i];
  out[i + 2] = p[0];
}

KERNEL atomic(int *out, unsigned *p, long i) { out[0] = atomicAdd(p + i, 1) + 1; }

KERNEL misaligned(int *out, char *p, long i) { out[0] = *(int *)(p + i) + 1; }

struct alignas(16) Quad {
  int x, y, z, w;
};

KERNEL misalignedVector(int *out, int *p, long i) {
  Quad *to = (Quad *)(out + i);
  *to = {p[0], p[1], p[2], p[3]};
}

// The zero is a pointer.
KERNEL linked(int *out, int **p, long i) { out[0] = *p[i] + 1; }

static __attribute__((noinline)) __device__ int get(const int *p, long i) { return p[i]; }

KERNEL called(int *out, int *p, long i) { out[0] = get(p, i) + 1; }

// With a zero, this never gets to one.
KERNEL endless(int *out, int *p, long i) {
  int steps = 0;
  for (volatile int n = get(p, i); n != 1; n = n % 2 ? 3 * n + 1 : n / 2) ++steps;
  out[0] = steps;
}
