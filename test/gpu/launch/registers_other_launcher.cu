// A kernel that just fits a block without checks still starts under a launcher that ptxguard does
// not see. The host runtime still checks it.
// EXPECT: fault
// ENV: PTXGUARD_OPTIONS=halt_on_error=0
// OUTPUT: PASS
#include "../edge.h"
#include <cuda.h>

__device__ unsigned table[64];

template <int Words> __device__ __forceinline__ void churn(int rounds, unsigned last) {
  extern __shared__ unsigned staged[];
  unsigned word[Words], all = 0;
#pragma unroll
  for (int k = 0; k < Words; ++k) word[k] = threadIdx.x + k;
#pragma unroll 1
  while (rounds--) {
    unsigned key = staged[word[0]] + staged[word[2]] + table[last]; // FAULT global read
#pragma unroll
    for (int k = 0; k < Words; ++k) word[k] = word[k] * key + word[(k + 5) % Words];
  }
#pragma unroll
  for (int k = 0; k < Words; ++k) all ^= word[k];
  finish(all);
}

template <int Words> __global__ void stir(int rounds, unsigned last) { churn<Words>(rounds, last); }

__device__ __noinline__ void callee(int rounds, unsigned last) { churn<72>(rounds, last); }

__global__ void calls(int rounds, unsigned last) { callee(rounds, last); }

void start(void (*kernel)(int, unsigned), int threads) {
  cudaFunction_t function;
  CHECK(cudaGetFuncBySymbol(&function, (void *)kernel));
  decltype(&cuLaunchKernel) launch;
  CHECK(cudaGetDriverEntryPointByVersion("cuLaunchKernel", (void **)&launch, 12040,
                                         cudaEnableDefault));
  int rounds = 1, last = 63;
  void *arguments[] = {&rounds, &last};
  REQUIRE(finishes(
      [&](int) { CHECK(launch(function, 1, 1, 1, threads, 1, 1, 8192, 0, arguments, 0)); }, 0));
  // A kernel that makes calls has no narrow entry.
  EDGE(63, kernel<<<1, kernel == calls ? 256 : threads, 8192>>>(1, i));
}

int main() {
  start(stir<56>, 1024);
  start(stir<72>, 768);
  start(stir<120>, 512);
  start(calls, 768);
  puts("PASS");
}
