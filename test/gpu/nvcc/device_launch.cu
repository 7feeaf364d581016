// A kernel launches others, into each kind of stream.
// EXPECT: clean
// NVCC: -arch=sm_90 -rdc=true
#include "../check.h"

static __global__ void child(int *out, int base) { out[threadIdx.x] = base + threadIdx.x; }

static __global__ void sum(int *out, char first, double scale) {
  out[6] = int(scale * (out[first] + out[3]));
}

static __global__ void parent(int *out) {
  child<<<1, 2>>>(out + 2 * threadIdx.x, 10 * threadIdx.x);
  if (threadIdx.x == 0) {
    child<<<1, 2, 0, cudaStreamFireAndForget>>>(out + 4, 20);
    sum<<<1, 1, 0, cudaStreamTailLaunch>>>(out, 1, 2.5);
  }
}

int main() {
  int *out = zeros<int>(7);
  parent<<<1, 2>>>(out);
  REQUIRE(from_device(out, 7) == std::vector({0, 1, 10, 11, 20, 21, 30}));
  puts("PASS");
}
