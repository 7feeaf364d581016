template <class F> __device__ void apply(F f, int *out) { f(out); }

__global__ void mark(int *out) {
  __shared__ int seen[32];
  apply([&](int *to) { seen[to[0]] = 1; }, out);
  if (threadIdx.x < 16) __syncthreads();
  out[threadIdx.x] = seen[1];
}
