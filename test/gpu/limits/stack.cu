// EXPECT: fault
// ENV: PTXGUARD_OPTIONS=halt_on_error=0
// OUTPUT: calls deep, and has filled the thread's stack of
// OUTPUT: the recursion of Link::hash(int) const has filled
// OUTPUT: PASS
#include "../check.h"

// The frames are large, and the cycle has two functions.
template <bool Odd>
__host__ __device__ __noinline__ unsigned step(int depth) { // FAULT stack-overflow
  volatile unsigned held[64];
  held[depth % 64] = depth;
  return depth ? step<!Odd>(depth - 1) * 3 + held[depth % 64] + Odd : 1;
}

__global__ void mutual(unsigned *out, int depth) { out[threadIdx.x] = step<false>(depth); }

struct Node {
  __device__ virtual unsigned hash(int) const { return 7; }
};

struct Link : Node {
  const Node *next[2];
  __device__ unsigned hash(int depth) const override { // FAULT stack-overflow
    return next[depth > 0]->hash(depth - 1) * 3 ^ depth;
  }
};

__global__ void throughPointers(unsigned *out, int depth) {
  Node end;
  Link link;
  link.next[0] = &end, link.next[1] = &link;
  *out = link.hash(depth);
}

static void inGraph(unsigned *out) {
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t ready;
  CHECK(cudaStreamCreate(&stream));
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  mutual<<<1, 32, 0, stream>>>(out, 60);
  CHECK(cudaStreamEndCapture(stream, &graph));
  CHECK(cudaGraphInstantiate(&ready, graph));
  CHECK(cudaDeviceSetLimit(cudaLimitStackSize, 2048));
  CHECK(cudaGraphLaunch(ready, stream));
  CHECK(cudaStreamSynchronize(stream));
  REQUIRE(from_device(out, 32)[31] == step<false>(60));
}

int main() {
  unsigned *out = zeros<unsigned>(32);
  size_t before = 0, total = 0;
  CHECK(cudaMemGetInfo(&before, &total));
  mutual<<<1, 32>>>(out, 1);

  // The stacks give way to the program's own allocation.
  void *most;
  CHECK(cudaMalloc(&most, before / 10 * 9));
  CHECK(cudaFree(most));

  CHECK(cudaDeviceSetLimit(cudaLimitStackSize, 2048));
  mutual<<<1, 32>>>(out, 61);
  REQUIRE(from_device(out, 32)[31] == step<false>(61));
  throughPointers<<<1, 1>>>(out, 150);
  unsigned wanted = 7;
  for (int depth = 0; depth <= 150; ++depth) wanted = wanted * 3 ^ depth;
  REQUIRE(from_device(out, 1)[0] == wanted);

  CHECK(cudaDeviceSetLimit(cudaLimitStackSize, 1024));
  inGraph(out);

#ifndef FIXED
  mutual<<<1, 1>>>(out, 1 << 20);
  throughPointers<<<1, 1>>>(out, 1 << 20);
#endif
  CHECK(cudaDeviceSynchronize());
  puts("PASS");
}
