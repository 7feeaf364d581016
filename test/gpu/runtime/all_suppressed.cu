// A program whose faults are all suppressed succeeds, and its bad writes still do not happen.
// EXPECT: runs
// ENV: PTXGUARD_OPTIONS=suppressions=/proc/self/fd/100
// STATUS: 0
// OUTPUT: suppressed: 2400 faults by file:all_suppressed.cu (
// OUTPUT: still stopped its thread
#include "host.h"

#include <sys/mman.h>
#include <unistd.h>

__global__ void spill(int *out) {
  __shared__ int tile[8], after[32];
  after[threadIdx.x] = 5;
  __syncthreads();
  tile[threadIdx.x] = 1;
  __syncthreads();
  out[threadIdx.x] = tile[7 - threadIdx.x] + after[threadIdx.x];
}

__attribute__((constructor(101))) static void write_suppressions() {
  dup2(memfd_create("suppressions", 0), 100);
  dprintf(100, "file:all_suppressed.cu\n");
}

int main() {
  int *out = zeros<int>(32);
  for (int round = 0; round < 100; ++round) spill<<<1, 32>>>(out);
  REQUIRE(value_at(out + 7) == 6 && value_at(out + 8) == 0);
  puts("PASS");
}
