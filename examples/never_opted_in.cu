// The launch asks for 64 KiB of dynamic shared memory. The GPU has that, but gives more than 48 KiB
// only to a kernel that has opted in.
// EXPECT: runs
// OUTPUT: so ptxguard has raised its limit
#include "check.h"

__global__ void sumOfCounts(int count, int *total) {
  extern __shared__ int counts[];
  for (int i = threadIdx.x; i < count; i += blockDim.x) counts[i] = 1;
  __syncthreads();
  if (threadIdx.x == 0)
    for (int i = 0; i < count; ++i) *total += counts[i];
}

int main() {
  constexpr int kCount = 16384;
  int result, *total;
  CHECK(cudaMalloc(&total, sizeof(int)));
  CHECK(cudaMemset(total, 0, sizeof(int)));

  sumOfCounts<<<1, 256, kCount * sizeof(int)>>>(kCount, total);

  CHECK(cudaGetLastError());
  CHECK(cudaMemcpy(&result, total, sizeof(int), cudaMemcpyDeviceToHost));
  return verdict(result != kCount);
}
