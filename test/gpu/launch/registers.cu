// Checks need registers. A full block must still start and be checked, and so must a cooperative
// grid that fills the device.
// EXPECT: fault
// ENV: PTXGUARD_OPTIONS=halt_on_error=0
// OUTPUT: PASS
#include "../edge.h"
#include <cooperative_groups.h>

constexpr int kThreads = 1024;

template <int Words, int Steps = 1>
__device__ unsigned churn(const unsigned *a, const unsigned *b, unsigned mask) {
  unsigned state[Words], sum = 0;
#pragma unroll
  for (int k = 0; k < Words; ++k) state[k] = threadIdx.x + k;
#pragma unroll 1
  for (unsigned round = 0; round < mask % 7 + 2; ++round) {
    unsigned key = a[state[0] % mask] + b[state[1] % 64] + a[state[2] % 64]; // FAULT global read
#pragma unroll
    for (int step = 0; step < Steps; ++step)
#pragma unroll
      for (int k = 0; k < Words; ++k) state[k] = state[k] * key + state[(k + 5) % Words];
  }
#pragma unroll
  for (int k = 0; k < Words; ++k) sum ^= state[k];
  return sum;
}

template <int Words, int Steps>
__global__ void fullBlock(const unsigned *a, const unsigned *b, unsigned mask) {
  unsigned sum = churn<Words, Steps>(a, b, mask);
  if (threadIdx.x == kThreads - 1) finish(sum);
}

__global__ void fullGrid(const unsigned *a, const unsigned *b, unsigned mask) {
  unsigned sum = churn<20>(a, b, mask);
  cooperative_groups::this_grid().sync();
  finish(sum);
}

int main() {
  unsigned *a = zeros<unsigned>(kThreads - 1), *b = zeros<unsigned>(64), mask = kThreads - 1;
  EDGE(kThreads - 1, fullBlock<52, 1><<<1, kThreads>>>(a, b, i));
  // This one is too large to be copied.
  EDGE(kThreads - 1, fullBlock<30, 160><<<1, kThreads>>>(a, b, i));

  int processors, blocks;
  CHECK(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0));
  CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, fullGrid, 128, 0));
  void *all[] = {&a, &b, &mask};
  auto launch = [&](int) { cudaLaunchCooperativeKernel(fullGrid, blocks * processors, 128, all); };
  REQUIRE(finishes(launch, 0));
  puts("PASS");
}
