// A bool that is neither 0 nor 1, as an index. Unoptimised, clang reads only its lowest bit.
// EXPECT: fault
// FLAGS: -O2
// ENV: PTXGUARD_OPTIONS=halt_on_error=0
// OUTPUT: PASS
#include "../edge.h"

__device__ int two[2];

__global__ void countFlag(const bool *flags, int i) {
  atomicAdd(&two[flags[i]], 1); // FAULT global atomic
  finish();
}

int main() {
  char *flags = to_device(std::vector<char>{1, 2});
  EDGE(0, countFlag<<<1, 1>>>(reinterpret_cast<bool *>(flags), i));
  puts("PASS");
}
