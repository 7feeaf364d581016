// Blocks take turns. If the one that faults were stopped alone, the rest would wait out their limit.
// EXPECT: fault global write
// ENV: PTXGUARD_OPTIONS=halt_on_error=0
// OUTPUT: nobody gave up
#include "../check.h"

__global__ void inTurn(int *turn, const int *place, int *out, volatile int *gaveUp) {
  int me = blockIdx.x;
  for (long long start = clock64(); atomicCAS(turn, me, me) != me;)
    if (clock64() - start > 4000000000) {
      *gaveUp = 1;
      return;
    }
  out[place[me]] = 1; // FAULT
  atomicAdd(turn, 1);
}

int main() {
  std::vector<int> places{0, 1, 2, 3};
#ifndef FIXED
  places[1] = 4;
#endif
  // Unlike pinned memory of CUDA's own, this outlives the context.
  alignas(4096) static int gaveUp[1024];
  CHECK(cudaHostRegister(gaveUp, sizeof gaveUp, cudaHostRegisterMapped));
  inTurn<<<4, 1>>>(zeros<int>(1), to_device(places), zeros<int>(4), gaveUp);
  cudaError_t status = cudaDeviceSynchronize();
  REQUIRE(!*gaveUp);
  puts("nobody gave up");
  CHECK(status);
  puts("PASS");
}
