// Addresses that are passed as integers, and pointers by the hundred.
// EXPECT: fault
// ENV: PTXGUARD_OPTIONS=halt_on_error=0
// OUTPUT: PASS
#include "../edge.h"
#include <algorithm>
#include <cstdint>

struct Span {
  int count;
  uintptr_t base;
};

__global__ void integer(uintptr_t base, int i) {
  finish(*(int *)(base + sizeof(int) * i)); // FAULT global read
}

__global__ void pitched(Span span, size_t pitch, int row) {
  finish(*(int *)(span.base + row * pitch)); // FAULT global read
}

__global__ void loaded(const uintptr_t *bases, int i) {
  finish(*(int *)(*bases + sizeof(int) * i)); // FAULT global read
}

__global__ void twoTerms(uintptr_t a, uintptr_t b, int i) {
  finish(*(int *)(a + b + sizeof(int) * i)); // FAULT global read
}

template <int Count> struct Fields {
  int *arrays[Count];
};

__global__ void many(Fields<200> all, int i) {
#pragma unroll
  for (int k = 0; k < 200; ++k) all.arrays[k][i] = 1; // FAULT global write
  finish();
}

// These leave room for the bounds of a few.
__global__ void crowded(Fields<4080> all, int i) {
#pragma unroll
  for (int k = 4060; k < 4080; ++k) all.arrays[k][i] = 1; // FAULT global write
  finish();
}

template <int Count> Fields<Count> withShortLast() {
  Fields<Count> all;
  std::fill_n(all.arrays, Count, zeros<int>(11));
  all.arrays[Count - 1] = zeros<int>(10);
  return all;
}

int main() {
  auto base = uintptr_t(zeros<int>(10));
  uintptr_t *bases = to_device(std::vector{base});
  Span span{10, base};
  EDGE(9, integer<<<1, 1>>>(base, i));
  EDGE(4, pitched<<<1, 1>>>(span, 8, i));
  EDGE(9, loaded<<<1, 1>>>(bases, i));
  EDGE(7, twoTerms<<<1, 1>>>(8, base, i));
  auto other = uintptr_t(zeros<int>(10));
  REQUIRE(finishes([&](int i) { twoTerms<<<1, 1>>>(base, other - base, i); }, 9));
  auto some = withShortLast<200>();
  EDGE(9, many<<<1, 1>>>(some, i));
  auto most = withShortLast<4080>();
  EDGE(9, crowded<<<1, 1>>>(most, i));
  puts("PASS");
}
