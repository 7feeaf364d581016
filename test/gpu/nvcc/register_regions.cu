// A thread that has given up its registers still reports, and ends the kernel for the others.
// EXPECT: fault global write
// NVCC: -gencode arch=compute_90a,code=sm_90a
// ENV: PTXGUARD_OPTIONS=halt_on_error=0
#include "../check.h"
#include <numeric>

__global__ void __launch_bounds__(384, 1) split(int *const *out, const int *index) {
  __shared__ volatile int staged[384];
  int i = index[threadIdx.x];
  if (threadIdx.x < 128) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 24;");
    out[0][i] = staged[i % 512] = 1; // FAULT
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 240;");
    out[1][i] = staged[i % 512] = 2;
  }
}

int main() {
  std::vector<int> index(384);
  std::iota(index.begin(), index.end(), 0);
#ifndef FIXED
  index[77] = 512;
#endif
  int *out = zeros<int>(384);
  split<<<1, 384>>>(to_device(std::vector<int *>(2, out)), to_device(index));
  std::vector<int> got = from_device(out, 384);
  REQUIRE(got[127] == 1 && got[128] == 2);
  puts("PASS");
}
