// Shared memory that no thread can have set by the time that it is read.
// REQUIRES: cuda
// RUN: %verify -O0 %s
// RUN: %verify -O3 %s

__global__ void histogram(const int *in, int *out) {
  __shared__ int bins[64];
  atomicAdd(&bins[in[threadIdx.x]], 1); // expected-warning {{this reads shared array 'bins'}}
  __syncthreads();
  atomicAdd(&out[threadIdx.x], bins[threadIdx.x]);
}

__global__ void dynamic(const int *in, int *out) {
  extern __shared__ int counts[];
  atomicAdd_block(&counts[in[threadIdx.x]], 1); // expected-warning {{'counts'}}
  __syncthreads();
  out[threadIdx.x] = counts[threadIdx.x];
}

__global__ void dynamicNeverStaged(int *out) {
  extern __shared__ int halo[];
  __syncthreads();
  out[threadIdx.x] = halo[threadIdx.x + 1]; // expected-warning {{'halo'}}
}

__global__ void counter(int *out) {
  __shared__ int next;
  out[atomicAdd(&next, 1)] = threadIdx.x; // expected-warning {{reads shared variable 'next'}}
}

__global__ void inlinePTX(int *out) {
  __shared__ int total[2];
  unsigned address = __cvta_generic_to_shared(total);
  asm volatile("red.shared.add.u32 [%0], 1;" ::"r"(address)); // expected-warning {{'total'}}
  __syncthreads();
  *out = total[0];
}

__device__ void raise(float *to, float value) {
  int *word = (int *)to, old = *word, assumed; // expected-warning {{'highest'}}
  do {
    assumed = old;
    old = atomicCAS(word, assumed, __float_as_int(fmaxf(value, __int_as_float(assumed))));
  } while (assumed != old);
}
__global__ void exchangeLoop(float *out) {
  __shared__ float highest[2];
  raise(&highest[threadIdx.x & 1], out[threadIdx.x]);
  __syncthreads();
  out[threadIdx.x] = highest[0];
}

__global__ void neverStaged(float *out) {
  __shared__ float part[128];
  for (int half = 64; half; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half)
      part[threadIdx.x] += part[threadIdx.x + half]; // expected-warning {{'part'}}
  }
  if (threadIdx.x == 0) *out = part[0];
}

__global__ void stagedTooLate(float *out) {
  __shared__ float tile[128];
  out[threadIdx.x] = tile[127 - threadIdx.x]; // expected-warning {{'tile'}}
  __syncthreads();
  tile[threadIdx.x] = 1;
}

// What one kernel leaves is not there for the next.
__shared__ float common[32];
__global__ void leaves() { common[threadIdx.x] = 1; }
__global__ void expects(float *out) { *out = common[3]; } // expected-warning {{'common'}}
