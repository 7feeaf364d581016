// Each kernel adds one to the first n of `values`, to which `*place` also points.
#include "builtins.h"

#define ADDS(name) KERNEL name(int *values, int **place, int n)
#define CALLED __device__ __attribute__((noinline))
// A loop that no check can leave.
#define EACH(i) for (volatile int i = 0; i < n; i = i + 1)

ADDS(argument) { EACH(i)++ values[i]; }

struct Span {
  int *data;
};
KERNEL field(Span span, int **place, int n) { EACH(i)++ span.data[i]; }

ADDS(loaded) { EACH(i)++(*place)[i]; }

ADDS(counted) {
#pragma clang loop vectorize(disable)
  for (int i = 0; i < n; ++i) ++values[i];
}

ADDS(neighbours) {
  EACH(i) {
    volatile int *pair = values + (i ? i - 1 : 0);
    pair[1] = pair[0] = 1;
  }
}

ADDS(batched) {
  int *same = *place;
  EACH(i) {
    int at = i;
    values[at / 2] = same[at / 3] = values[at] = 1;
  }
}

ADDS(chosen) {
  __shared__ int other[32];
  EACH(i) {
    int at = i;
    volatile int odd = 0;
    ++(odd ? other : values)[at];
  }
}

static CALLED void bump(int *p, int i) { ++p[i]; }
ADDS(passed) { EACH(i) bump(values, i); }

static CALLED int *advance(int *p, int i) { return p + i; }
ADDS(returned) { EACH(i)++ *advance(values, i); }

// Its first loop only reads, so its check would be deferred.
ADDS(summed) {
  int sum = 0;
  for (int i = 0; i < n; ++i) sum += values[i ^ (i >> 8)];
  EACH(i) values[i] = sum + 1;
}

static CALLED void bumpAt(int *p, int i) { ++p[i]; }
ADDS(indirect) {
  auto *volatile callee = bumpAt;
  bumpAt(values, 0);
  EACH(i) if (i) callee(values, i);
}

static CALLED void bumpThrough(int **p, int i) { ++(*p)[i]; }
ADDS(loadedByCallee) {
  auto *volatile callee = bumpThrough;
  EACH(i) callee(place, i);
}

static CALLED int *read(int **p) { return *p; }
ADDS(returnedIndirectly) {
  auto *volatile callee = read;
  EACH(i)++ callee(place)[i];
}

// Another file may replace these, so they keep their signatures.
CALLED __attribute__((weak)) int *weakRead(int **p) { return *p; }
CALLED __attribute__((weak)) void weakSet(int *p, int i) { p[i / 2] = 1; }
ADDS(weak) {
  EACH(i) {
    weakSet(values, i);
    weakRead(place)[i] = 1;
  }
}
