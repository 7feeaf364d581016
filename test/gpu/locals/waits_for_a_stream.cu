// A kernel that holds all of its slots waits for one on another stream, which needs a slot too.
// EXPECT: runs
#include "harness.h"

constexpr unsigned words = 4200, block = 256, blocks = 280;

__device__ volatile unsigned released;
__device__ unsigned gaveUp;

__global__ void await(unsigned *out) {
  out[threadNumber()] = churn<words>(threadNumber());
  constexpr long long patience = 5'000'000'000;
  for (long long start = clock64(); !released; __nanosleep(1000))
    if (clock64() - start > patience) {
      gaveUp = 1;
      return;
    }
}

__global__ void release(unsigned *out) {
  out[threadNumber()] = churn<words>(threadNumber());
  released = 1;
}

int main() {
  unsigned *many = allocate(blocks * block), *few = allocate(block), result = 0;
  cudaStream_t first, second;
  CHECK(cudaStreamCreate(&first));
  CHECK(cudaStreamCreate(&second));
  // Loading a kernel waits for those that run.
  release<<<1, block, 0, second>>>(few);
  CHECK(cudaMemcpyToSymbol(released, &result, sizeof result));
  await<<<blocks, block, 0, first>>>(many);
  release<<<1, block, 0, second>>>(few);
  int wrong = countWrong(many, blocks * block, churned<words>);
  wrong += countWrong(few, block, churned<words>);
  CHECK(cudaMemcpyFromSymbol(&result, gaveUp, sizeof result));
  return verdict(wrong + int(result));
}
