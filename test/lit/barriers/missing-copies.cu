// Asynchronous copies to shared memory. With FIXED, each has its barrier.
// REQUIRES: cuda
// RUN: %verify -O0 %s
// RUN: %verify -O3 %s
// RUN: %device -O0 -DFIXED -mllvm -ptxguard-missing-barrier=error %s -o /dev/null
// RUN: %device -O0 %s -o /dev/null 2>&1 | FileCheck %s

#include <cuda/pipeline>
#include <cuda_pipeline.h>

#ifdef FIXED
#define BARRIER __syncthreads()
#else
#define BARRIER
#endif

// The copy starts before a barrier, but may arrive after it.
__global__ void awaitedAfterTheBarrier(const int *in, int *out) {
  __shared__ int row[128];
  __pipeline_memcpy_async(&row[threadIdx.x], &in[threadIdx.x], 4);
  __pipeline_commit();
  __syncthreads();
  __pipeline_wait_prior(0);
  BARRIER;
  out[threadIdx.x] = row[127 - threadIdx.x]; // expected-warning {{this read}}
}
// CHECK: note: put __syncthreads() after the wait for the copy

__global__ void nextRound(const int *in, int *out, int n) {
  __shared__ int row[128];
  auto pipe = cuda::make_pipeline();
  for (int k = 0; k < n; ++k) {
    pipe.producer_acquire();
    // expected-warning@+1 {{this write}}
    cuda::memcpy_async(&row[threadIdx.x], &in[k], cuda::aligned_size_t<4>(4), pipe);
    pipe.producer_commit();
    pipe.consumer_wait();
    __syncthreads();
    out[threadIdx.x] += row[127 - threadIdx.x];
    pipe.consumer_release();
    BARRIER;
  }
}

__device__ void startCopy(int *to, const int *from) {
  unsigned address = __cvta_generic_to_shared(to);
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(address), "l"(from));
  asm volatile("cp.async.commit_group;");
}

// One barrier an iteration is enough, since the copies in flight go to other stages.
__global__ void threeStages(const int *in, int *out, int n) {
  __shared__ int rows[3][128];
  startCopy(&rows[0][threadIdx.x], in);
  startCopy(&rows[1][threadIdx.x], in + 1);
  for (int k = 0; k < n; ++k) {
    asm volatile("cp.async.wait_group 1;");
    __syncthreads();
    startCopy(&rows[(k + 2) % 3][threadIdx.x], in + k + 2);
    out[threadIdx.x] += rows[k % 3][127 - threadIdx.x];
  }
}

__global__ void ownElement(const int *in, int *out) {
  __shared__ int row[128];
  startCopy(&row[threadIdx.x], in);
  __syncthreads();
  asm volatile("cp.async.wait_all;");
  out[threadIdx.x] = row[threadIdx.x];
}
