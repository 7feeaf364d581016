// Each of two files has a table that fits the constant bank. Linked, they overflow it.
//
//   ptxguard-nvcc -arch=sm_90 -rdc=true main.cu gains.cu
#include "../check.h"

__constant__ int offsets[10000];
__device__ int gainAt(int i);

__global__ void calibrate(int *out) {
  out[threadIdx.x] = gainAt(threadIdx.x) + offsets[threadIdx.x];
}

int main() {
  int values[2] = {10, 20}, *out;
  CHECK(cudaMalloc(&out, sizeof values));
  CHECK(cudaMemcpyToSymbol(offsets, values, sizeof values));

  calibrate<<<1, 2>>>(out);

  CHECK(cudaMemcpy(values, out, sizeof values, cudaMemcpyDeviceToHost));
  return verdict((values[0] != 13) + (values[1] != 25));
}
