// Arrivals at an mbarrier, against the count that it was given.
// REQUIRES: cuda
// RUN: %verify -O0 %s
// RUN: %verify -O3 %s

#include <cuda/barrier>
#include <cuda_awbarrier_primitives.h>

__global__ void countsTheBlock(int n) {
  __shared__ __mbarrier_t gate;
  if (threadIdx.x == 0) __mbarrier_init(&gate, blockDim.x);
  __syncthreads();
  __mbarrier_arrive(&gate);
  if (threadIdx.x >= n) return;
  // expected-warning@+1 {{only some threads of a block may reach this mbarrier}}
  __mbarrier_arrive(&gate);
}

__global__ void countsAConstant(int *data) {
  __shared__ __mbarrier_t gates[3];
  if (threadIdx.x == 0) {
    __mbarrier_init(&gates[0], 128);
    __mbarrier_init(&gates[1], 128);
    __mbarrier_init(&gates[2], 1);
  }
  __syncthreads();
  if (data[threadIdx.x])
    __mbarrier_arrive(&gates[0]); // expected-warning {{[ptxguard-divergent-barrier]}}
  if (threadIdx.x < 128) __mbarrier_arrive(&gates[1]);
  if (threadIdx.x == data[0]) __mbarrier_arrive(&gates[2]);
}

__global__ void dropsOut(int n) {
  __shared__ __mbarrier_t gate;
  if (threadIdx.x == 0) __mbarrier_init(&gate, blockDim.x);
  __syncthreads();
  if (threadIdx.x >= n) {
    __mbarrier_arrive_and_drop(&gate);
    return;
  }
  __mbarrier_arrive(&gate);
}

__global__ void takeTurns() {
  __shared__ __mbarrier_t gate;
  if (threadIdx.x == 0) __mbarrier_init(&gate, blockDim.x);
  __syncthreads();
  if (threadIdx.x < 32) __mbarrier_arrive(&gate);
  if (threadIdx.x >= 32) __mbarrier_arrive(&gate);
}

__global__ void throughTheLibrary(int n) {
  using Barrier = cuda::barrier<cuda::thread_scope_block>;
  __shared__ long storage;
  auto &gate = reinterpret_cast<Barrier &>(storage);
  if (threadIdx.x == 0) init(&gate, blockDim.x * blockDim.y);
  __syncthreads();
  gate.arrive_and_wait();
  if (threadIdx.y < n) gate.arrive_and_wait(); // expected-warning {{this mbarrier}}
}
