// A report on a moved table still speaks of constant memory.
// EXPECT: fault constant read
// FLAGS: -mllvm -ptxguard-constant-demoted=off
#include "../check.h"

constexpr int N = 20000;
__constant__ int table[N];

__global__ void last(int *out, int count) {
  *out = table[count]; // FAULT
}

int main() {
  int *out = pinned<int>(1);
#ifdef FIXED
  last<<<1, 1>>>(out, N - 1);
#else
  last<<<1, 1>>>(out, N);
#endif
  CHECK(cudaDeviceSynchronize());
  puts("PASS");
}
