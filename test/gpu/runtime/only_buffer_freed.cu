// CUDA loads the module at its first launch, and puts its variables where the buffer was.
// EXPECT: fault global write
// OUTPUT: use-after-free
// OUTPUT: freed at
#include "../check.h"

__global__ void fill(float *p) {
  p[threadIdx.x] = 1; // FAULT
}

int main() {
  float *p;
  CHECK(cudaMalloc(&p, 8 * sizeof(float)));
#ifndef FIXED
  CHECK(cudaFree(p));
#endif
  fill<<<1, 8>>>(p);
  CHECK(cudaDeviceSynchronize());
  puts("PASS");
}
