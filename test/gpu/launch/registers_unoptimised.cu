// Without the optimiser, the checks of a callee take more registers than a full block has.
// EXPECT: fault global read
// FLAGS: -O0
// ENV: PTXGUARD_OPTIONS=halt_on_error=0
// OUTPUT: PASS
#include "../edge.h"

constexpr int kThreads = 1024;

// Its array keeps ptxguard from inlining it.
static __device__ int follow(const int *a, const int *b, const int *c, int last) {
  int trail[64], at = 0;
  for (int &step : trail) step = 0;
  for (int k = 0; k < 3; ++k) {
    at = a[trail[k] % 64] + b[trail[k + 1] % 64] + c[trail[k + 2] % 64];
    for (int j = 0; j < 64; ++j) trail[j] = trail[j] * at + trail[(j + 5) % 64];
  }
  return a[at + last]; // FAULT
}

__global__ void fullBlock(const int *a, const int *b, const int *c, int last) {
  int found = follow(a, b, c, last);
  if (threadIdx.x == kThreads - 1) finish(found);
}

int main() {
  int *a = zeros<int>(64), *b = zeros<int>(64), *c = zeros<int>(64);
  EDGE(63, fullBlock<<<1, kThreads>>>(a, b, c, i));
  puts("PASS");
}
