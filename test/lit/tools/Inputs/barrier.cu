__global__ void first(int *out) {
  if (threadIdx.x < 5) __syncthreads();
  out[0] = 1;
}
