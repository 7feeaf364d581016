// Calls that only concern the compiler change no verdict. -Og ends each scope with some.
// REQUIRES: cuda
// RUN: %verify -O0 %s
// RUN: %verify -Og %s

__device__ void firstThreads(int *out, int n) {
  if (threadIdx.x >= n) return;
  __syncthreads(); // expected-warning {{[ptxguard-exit-before-barrier]}}
  out[threadIdx.x] = 1;
}
__global__ void exitInCallee(int *out, int n) { firstThreads(out, n); }

__global__ void lastLanesExit(int *out, int n) {
  int i = threadIdx.x;
  if (i < n) out[i] = __shfl_sync(~0u, out[i], 0);
}

__global__ void askedOfCompiler(int *out) {
  int i = threadIdx.x;
  if (!__builtin_constant_p(i)) __syncthreads();
  if (__builtin_object_size(out + i, 0) > 4) __syncthreads();
  out[i] = 1;
}
