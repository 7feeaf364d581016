// Accesses that may be misaligned, and some that only look so. For AlignmentTest.cpp.
#include "builtins.h"

using Address = unsigned long;
using Four = int __attribute__((ext_vector_type(4)));

struct alignas(16) Quad {
  int x, y, z, w;
};

__device__ int seen;

KERNEL element(const int *p, long i, long) { seen = p[i]; }

KERNEL atByte(const char *p, long i, long) { seen = *(const int *)(p + i); }

KERNEL row(const int *p, long i, long pitch) {
  Quad q = *(const Quad *)(p + i * pitch);
  seen = q.x + q.y + q.z + q.w;
}

KERNEL rows(const int *p, long count, long pitch) {
  int sum = 0;
  for (long i = 0; i < count; ++i) sum += Four(*(const volatile Four *)(p + i * pitch)).x;
  seen = sum;
}

KERNEL gathered(const char *p, const int *where, long count) {
  int sum = 0;
  for (long i = 0; i < count; ++i) sum += *(const int *)(p + where[i]);
  seen = sum;
}

KERNEL loaded(long **table, long count, long) {
  long *to = table[threadIdx.x];
  for (long i = 0; i < count; ++i) to[i] = i;
}

// The second access needs more than the first, from the same pointer.
KERNEL narrowThenWide(int *p, long, long) {
  *(volatile int *)p = 1;
  *(volatile long *)p = 2;
}

// No pointer suits both.
KERNEL neverBoth(char *p, long, long) {
  *(volatile int *)p = 1;
  *(volatile int *)(p + 6) = 2;
}

KERNEL wideIfItCan(const int *p, long, long) {
  seen = Address(p) % 16 ? *p : (*(const volatile Four *)p).x;
}

KERNEL roundedUp(char *p, long, long) { *(volatile long *)((Address(p) + 7) & ~Address(7)) = 1; }

KERNEL carved(char *, long ints, long) {
  extern __shared__ char bytes[];
  auto *wide = (volatile long *)(bytes + 4 * ints);
  *wide = 1;
}

static __attribute__((noinline)) __device__ int sum(const Quad &q) {
  Quad own = q;
  return own.x + own.y + own.z + own.w;
}

KERNEL byReference(const int *p, long i, long) { seen = sum(*(const Quad *)(p + i)); }

KERNEL promised(const int *p, long, long) {
  seen = (*(const volatile Four *)__builtin_assume_aligned(p, 16)).x;
}

struct __attribute__((packed)) Reading {
  char sensor;
  int value;
};

KERNEL packed(const Reading *p, long i, long) {
  int again;
  __builtin_memcpy(&again, (const char *)p + i, sizeof again);
  seen = p[i].value + again;
}
