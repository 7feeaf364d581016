// `end[~k]` with an unsigned `k` steps back in an address space of 32 bits, as far as the start.
// EXPECT: fault
// ENV: PTXGUARD_OPTIONS=halt_on_error=0
// OUTPUT: PASS
#include "../edge.h"

__constant__ int table[10] = {1, 3, 5, 7, 9, 11, 13, 15, 17, 19};

__global__ void sharedArray(unsigned k) {
  __shared__ int keys[10];
  keys[threadIdx.x] = table[threadIdx.x];
  __syncthreads();
  finish((keys + 10)[~k]); // FAULT shared read
}

__global__ void dynamicShared(unsigned k) {
  extern __shared__ int staged[];
  staged[threadIdx.x] = table[threadIdx.x];
  __syncthreads();
  finish((staged + blockDim.x)[~k]); // FAULT shared read
}

__global__ void localArray(unsigned k) {
  int keys[10];
  for (int i = 0; i < 10; ++i) keys[i] = table[i];
  finish((keys + 10)[~k]); // FAULT local read
}

__global__ void constantArray(unsigned k) {
  finish((table + 10)[~k]); // FAULT constant read
}

int main() {
  for (auto *kernel : {sharedArray, dynamicShared, localArray, constantArray}) {
    EDGE(9, kernel<<<1, 10, 40>>>(i));
    int seen = 0;
    kernel<<<1, 10, 40>>>(2);
    CHECK(cudaMemcpyFromSymbol(&seen, finished, sizeof seen));
    REQUIRE(seen == 15);
  }
  puts("PASS");
}
