// A kernel launches another.
// EXPECT: clean
// NVCC: -arch=sm_90 -rdc=true
#include "../check.h"

static __global__ void child(int *out, int base) { out[threadIdx.x] = base + threadIdx.x; }

static __global__ void parent(int *out) {
  child<<<1, 2>>>(out + 2 * threadIdx.x, 10 * threadIdx.x);
}

int main() {
  int *out = zeros<int>(4);
  parent<<<1, 2>>>(out);
  REQUIRE(from_device(out, 4) == std::vector({0, 1, 10, 11}));
  puts("PASS");
}
