// A pointer keeps its bounds inside an argument that goes through global memory.
// EXPECT: fault global write
// FLAGS: -mllvm -ptxguard-argument-moved=off
#include "../check.h"

struct Job {
  int *out;
  int value[10000];
};

__global__ void run(Job job) {
  job.out[threadIdx.x] = job.value[threadIdx.x]; // FAULT
}

int main() {
  static Job job;
#ifdef FIXED
  CHECK(cudaMalloc(&job.out, 32 * sizeof(int)));
#else
  CHECK(cudaMalloc(&job.out, 31 * sizeof(int)));
#endif
  run<<<1, 32>>>(job);
  CHECK(cudaDeviceSynchronize());
  puts("PASS");
}
