// Ways of forming an address that are more than a pointer and an index. For IdiomsTest.cpp.
#include "builtins.h"

using Address = unsigned long;

__device__ int seen;
__constant__ int squares[8] = {0, 1, 4, 9, 16, 25, 36, 49};

static __device__ void setByte(char *p, unsigned value) {
  auto *word = (unsigned *)(Address(p) & ~Address(3));
  __atomic_fetch_or(word, value << 8 * (Address(p) & 3), __ATOMIC_RELAXED);
}

KERNEL byteAtomic(char *p, long i, long) { setByte(p + i, 1); }

KERNEL sharedByteAtomic(char *, long i, long) {
  __shared__ char flags[7];
  setByte(flags + i, 1);
  seen = flags[i / 2] != 0;
}

KERNEL halfAtomic(short *p, long i, long) {
  auto *word = (unsigned *)((char *)(p + i) - (Address(p + i) & 2));
  unsigned old = *word;
  __atomic_store_n(word, old + (Address(p + i) & 2 ? 1 << 16 : 1), __ATOMIC_RELAXED);
}

KERNEL byteOfWord(char *p, long i, long) {
  Address at = Address(p + i);
  seen = *(unsigned *)(at - at % 4) >> at % 4 * 8 & 0xff;
}

static __device__ int sumWords(const char *p, long from, long to) {
  int sum = 0;
  for (auto *word = (const int *)(Address(p + from) >> 2 << 2); (const char *)word < p + to; ++word)
    sum += *word;
  return sum;
}

KERNEL words(char *p, long from, long to) { seen = sumWords(p, from, to); }

KERNEL localWords(char *, long from, long to) {
  alignas(4) char text[7] = "abcdef";
  text[to & 3] = 0;
  seen = sumWords(text, from, to);
}

// The optimiser knows that this needs no rounding.
KERNEL alignedWords(char *, long to, long) {
  alignas(4) char text[7] = "abcdef";
  text[to & 3] = 0;
  seen = sumWords(text, 0, to);
}

KERNEL tailWord(char *p, long n, long) {
  Address end = Address(p + n);
  seen = *(unsigned *)(end & ~Address(3)) & ((1u << end % 4 * 8) - 1);
}

KERNEL clearWord(char *p, long i, long) { *(int *)(Address(p + i) & ~Address(3)) = 0; }

KERNEL carved(char *p, long i, long) { seen = ((int *)((Address(p) + 15) & ~Address(15)))[i]; }

template <class Index> static __device__ int fromEnd(const int *end, Index k) { return end[k]; }

template <class Index> static __device__ int sharedFromEnd(Index k) {
  __shared__ int keys[8];
  for (int i = 0; i < 8; ++i) keys[i] = i * i + blockIdx.x;
  __syncthreads();
  return fromEnd(keys + 8, k);
}

KERNEL sharedWraps(char *, long k, long) { seen = sharedFromEnd(~unsigned(k)); }
KERNEL sharedWrapsAtOnce(char *, long, long) { seen = sharedFromEnd(-2u); }
KERNEL sharedSigned(char *, long k, long) { seen = sharedFromEnd(int(k)); }
KERNEL sharedWide(char *, long k, long) { seen = sharedFromEnd(k); }
KERNEL constantWraps(char *, long k, long) { seen = (squares + 8)[~unsigned(k)]; }
KERNEL globalWraps(int *p, long k, long) { seen = (p + 8)[~unsigned(k)]; }

KERNEL localWraps(char *, long k, long more) {
  int keys[8];
  for (int i = 0; i < 8; ++i) keys[i] = i * i + more;
  seen = (keys + 8)[~unsigned(k)];
}

KERNEL loopWraps(char *, long, long) {
  __shared__ int keys[100];
  const int *end = keys + 100;
  for (int i = 0; i < 100; ++i) keys[i] = i;
  __syncthreads();
  int sum = 0;
  for (unsigned k = 0; k < 100; ++k) sum += end[~k];
  seen = sum;
}

KERNEL integer(Address base, long i, long) { *(int *)(base + 4 * int(i)) = 1; }
KERNEL integerWideIndex(Address base, long i, long) { *(int *)(base + 4 * i) = 1; }
KERNEL integerTwoTerms(Address a, Address b, long i) { *(int *)(a + 4 * int(i) + b) = 1; }
KERNEL integerScaled(Address page, Address offset, long) { *(int *)((page << 4) + offset) = 1; }
KERNEL integerByte(Address base, long i, long) { setByte((char *)(base + int(i)), 1); }
KERNEL integerLoaded(Address *table, long i, long) { *(int *)(*table + 4 * int(i)) = 1; }

KERNEL integerWalk(Address base, long n, long) {
  for (Address at = base + 4 * threadIdx.x; n--; at += 4 * blockDim.x) *(volatile int *)at = 1;
}

struct Span {
  long count;
  Address base;
};

KERNEL integerField(Span span, long i) { *(int *)(span.base + 4 * int(i)) = 1; }

template <int Count> struct Fields {
  int *arrays[Count];
};

KERNEL manyFields(Fields<70> all, long i) {
#pragma unroll
  for (int k = 0; k < 70; ++k) all.arrays[k][i] = 1;
}

// These leave room for the bounds of a few.
KERNEL crowdedFields(Fields<530> all, long i) {
#pragma unroll
  for (int k = 510; k < 530; ++k) all.arrays[k][i] = 1;
}

KERNEL chosenField(Fields<70> all, long k, long i) { all.arrays[k][i] = 1; }
