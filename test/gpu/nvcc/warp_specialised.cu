// A producer gives its registers to consumers, which read a table while their wgmma is in flight.
// EXPECT: fault global read
// NVCC: -gencode arch=compute_90a,code=sm_90a
#include "../check.h"
#include <cstdint>

#define MULTIPLY(d, matrix)                                                                        \
  asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %4, "      \
               "1, 1, 1, 0, 0;"                                                                    \
               : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])                                    \
               : "l"(matrix)                                                                       \
               : "memory")

constexpr int threads = 384, rounds = 8;

__global__ void __launch_bounds__(threads, 1)
    multiply(float *out, int *const *tables, const int *index, int count) {
  __shared__ alignas(128) uint16_t ones[64];
  if (threadIdx.x < 64) ones[threadIdx.x] = 0x3c00;
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  if (__shfl_sync(~0u, threadIdx.x / 128, 0) == 0) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 24;");
    out[threadIdx.x] = tables[0][index[0]];
    return;
  }
  asm volatile("setmaxnreg.inc.sync.aligned.u32 240;");
  // With strides of 0, every core matrix is the same one.
  uint64_t matrix = __cvta_generic_to_shared(ones) >> 4;
  float d[4] = {};
  int sum = 0;
#pragma unroll 1
  for (int round = 0; round < count; ++round) {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
    MULTIPLY(d, matrix);
    sum += tables[1][index[round * threads + threadIdx.x]]; // FAULT
    MULTIPLY(d, matrix);
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
    asm volatile("wgmma.wait_group.sync.aligned 1;" ::: "memory");
  }
  asm volatile("wgmma.wait_group.sync.aligned 0;"
               : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])::"memory");
  out[threadIdx.x] = d[0] + d[3] + sum;
}

int main() {
  std::vector<int> index(rounds * threads);
#ifndef FIXED
  index[5 * threads + 200] = 4;
#endif
  int *table = to_device(std::vector<int>(4, 3));
  float *out = zeros<float>(threads);
  multiply<<<1, threads>>>(out, to_device(std::vector<int *>(2, table)), to_device(index), rounds);
  std::vector<float> got = from_device(out, threads);
  for (int i = 0; i < threads; ++i) REQUIRE(got[i] == (i < 128 ? 3 : rounds * (2 * 2 * 16 + 3)));
  puts("PASS");
}
