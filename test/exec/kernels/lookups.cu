// Each kernel adds one to the first n of `values`, to which `*place` also points.
#include "builtins.h"

#define ADDS(name) KERNEL name(int *values, int **place, int n)
#define CALLED __device__ __attribute__((noinline))
// A loop that no check can leave.
#define EACH_I for (volatile int i = 0; i < n; i = i + 1)

ADDS(argument) { EACH_I++ values[i]; }

struct Span {
  int *data;
};
KERNEL field(Span span, int **place, int n) { EACH_I++ span.data[i]; }

ADDS(loaded) { EACH_I++(*place)[i]; }

ADDS(counted) {
#pragma clang loop vectorize(disable)
  for (int i = 0; i < n; ++i) ++values[i];
}

// More checks before one loop than confirm together.
ADDS(walks) {
  volatile int *one = values, *same = *place;
#pragma nounroll
  for (int i = 0; i < n; ++i) {
    int read = one[0] + same[0] + one[n - 1 - i] + same[n - 1 - i] + same[i];
    one[i] = 1 + (read < 0);
  }
}

ADDS(neighbours) {
  EACH_I {
    volatile int *pair = values + (i ? i - 1 : 0);
    pair[1] = pair[0] = 1;
  }
}

ADDS(batched) {
  int *same = *place;
  EACH_I {
    int at = i;
    values[at / 2] = same[at / 3] = values[at] = 1;
  }
}

ADDS(chosen) {
  __shared__ int other[32];
  EACH_I {
    int at = i;
    volatile int odd = 0;
    ++(odd ? other : values)[at];
  }
}

static CALLED void bump(int *p, int i) { ++p[i]; }
ADDS(passed) { EACH_I bump(values, i); }

static CALLED int *advance(int *p, int i) { return p + i; }
ADDS(returned) { EACH_I++ *advance(values, i); }

// Its first loop only reads, so its check would be deferred.
ADDS(summed) {
  int sum = 0;
  for (int i = 0; i < n; ++i) sum += values[i ^ (i >> 8)];
  EACH_I values[i] = sum + 1;
}

static CALLED void bumpAt(int *p, int i) { ++p[i]; }
ADDS(indirect) {
  auto *volatile callee = bumpAt;
  bumpAt(values, 0);
  EACH_I if (i) callee(values, i);
}

static CALLED void bumpThrough(int **p, int i) { ++(*p)[i]; }
ADDS(loadedByCallee) {
  auto *volatile callee = bumpThrough;
  EACH_I callee(place, i);
}

static CALLED int *read(int **p) { return *p; }
ADDS(returnedIndirectly) {
  auto *volatile callee = read;
  EACH_I++ callee(place)[i];
}

// Another file may replace these, so they keep their signatures.
CALLED __attribute__((weak)) int *weakRead(int **p) { return *p; }
CALLED __attribute__((weak)) void weakSet(int *p, int i) { p[i / 2] = 1; }
ADDS(weak) {
  EACH_I {
    weakSet(values, i);
    weakRead(place)[i] = 1;
  }
}
