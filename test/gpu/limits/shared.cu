// Static arrays that move keep their alignment and bounds, beside dynamic shared memory.
// EXPECT: fault shared write
// FLAGS: -mllvm -ptxguard-races=on -mllvm -ptxguard-shared-moved=off -mllvm -ptxguard-barriers=off
// ENV: PTXGUARD_OPTIONS=halt_on_error=0
// OUTPUT: byte 60000 of shared array 'large', which has 60000 bytes
// OUTPUT: byte 5 of dynamic shared memory 'own', which has 5 bytes
// OUTPUT: launched as <<<1, 32, 5>>>
// OUTPUT: 'large' (60,000 bytes), 'aligned' (50,000 bytes), 'small' (64 bytes), and 200000 dynamic
// OUTPUT: PASS
#include "../check.h"

__shared__ char large[60000];

__device__ __noinline__ void fill(int last) {
  for (int i = threadIdx.x; i <= last; i += blockDim.x) large[i] = 1; // FAULT
}

__global__ void mixed(int *out, int lastLarge, int ownBytes) {
  __shared__ __align__(128) char aligned[50000];
  __shared__ int small[16];
  extern __shared__ char own[];
  fill(lastLarge);
  for (int i = threadIdx.x; i < 50000; i += blockDim.x) aligned[i] = 2;
  for (int i = threadIdx.x; i < ownBytes; i += blockDim.x) own[i] = 3; // FAULT
  small[threadIdx.x % 16] = 4;
  __syncthreads();
  if (threadIdx.x != 31) return;
  int sum = small[lastLarge % 16];
  for (char each : large) sum += each;
  for (char each : aligned) sum += each;
  for (int i = 0; i < min(ownBytes, 5); ++i) sum += own[i];
  size_t address = size_t(aligned);
  asm("" : "+l"(address));
  *out = address % 128 ? -1 : sum;
}

// This one shares `fill`, and gives it another layout.
__global__ void alone(int *out) {
  fill(59999);
  __syncthreads();
  *out = static_cast<unsigned char>(large[*out % 7]);
}

static int take(int *out) {
  int value = from_device(out, 1)[0];
  CHECK(cudaMemset(out, 0, sizeof(int)));
  return value;
}

static void inGraph(int *out) {
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t ready;
  CHECK(cudaStreamCreate(&stream));
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  mixed<<<1, 32, 100000, stream>>>(out, 59999, 100000);
  CHECK(cudaStreamEndCapture(stream, &graph));
  cudaGraphNode_t node;
  size_t count = 1;
  cudaKernelNodeParams held;
  CHECK(cudaGraphGetNodes(graph, &node, &count));
  CHECK(cudaGraphKernelNodeGetParams(node, &held));
  REQUIRE(held.sharedMemBytes == 100000);
  CHECK(cudaGraphKernelNodeSetParams(node, &held));
  CHECK(cudaGraphInstantiate(&ready, graph));
  CHECK(cudaGraphLaunch(ready, stream));
  CHECK(cudaStreamSynchronize(stream));
  REQUIRE(take(out) == 160019);
}

int main() {
  int blocks = 0, *out = zeros<int>(1);
  CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, mixed, 32, 20000));
  REQUIRE(blocks == 1);
  for (int round = 0; round < 2; ++round)
    for (int bytes : {0, 1, 5}) {
      mixed<<<1, 32, bytes>>>(out, 59999, bytes);
      REQUIRE(take(out) == 160004 + 3 * bytes);
    }
  CHECK(cudaFuncSetAttribute(mixed, cudaFuncAttributeMaxDynamicSharedMemorySize, 5));
  mixed<<<1, 32, 5>>>(out, 59999, 5);
  REQUIRE(take(out) == 160019);
  alone<<<1, 32>>>(out);
  REQUIRE(take(out) == 1);
  inGraph(out);

#ifndef FIXED
  mixed<<<1, 32, 200000>>>(out, 0, 0);
  REQUIRE(cudaGetLastError() == cudaErrorInvalidValue);
  mixed<<<1, 32, 5>>>(out, 60000, 5);
  mixed<<<1, 32, 5>>>(out, 59999, 6);
  CHECK(cudaDeviceSynchronize());
#endif
  puts("PASS");
}
