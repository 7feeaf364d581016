// What a kernel states of its launch. Unlike an assertion, an assumption outlasts NDEBUG.
// REQUIRES: cuda
// RUN: %verify -O0 -DNDEBUG %s
// RUN: %verify -O3 -DNDEBUG %s

__global__ void asWideAsTheRow(int n, int other) {
  __builtin_assume(blockDim.x == n);
  if (threadIdx.x >= n) return;
  __syncthreads();
  if (threadIdx.x >= other) return;
  __syncthreads(); // expected-warning {{may exit}}
}

struct Sizes {
  long rows, columns;
};
__global__ void noLarger(Sizes sizes) {
  __builtin_assume(sizes.columns >= blockDim.x && blockDim.y <= sizes.rows);
  if (threadIdx.x >= sizes.columns || sizes.rows <= threadIdx.y) return;
  __syncthreads();
  if (threadIdx.x + blockDim.x >= sizes.columns) return;
  __syncthreads(); // expected-warning {{may exit}}
}

__global__ void noSmaller(int n) {
  __builtin_assume(blockDim.x >= n);
  if (threadIdx.x >= n) return;
  __syncthreads(); // expected-warning {{may exit}}
}

__global__ void constants() {
  __builtin_assume(blockDim.x <= 96 && blockDim.y == 4);
  if (threadIdx.x > 95 || threadIdx.y >= 8) return;
  __syncthreads();
  if (threadIdx.y >= 2) return;
  __syncthreads(); // expected-warning {{may exit}}
}

__global__ void wholeBlocks(int width, int height) {
  __builtin_assume(width % blockDim.x == 0);
  __builtin_assume(height % blockDim.y == 0);
  if (blockIdx.y * blockDim.y + threadIdx.y >= height) return;
  for (int x = blockIdx.x * blockDim.x + threadIdx.x; x < width; x += gridDim.x * blockDim.x)
    __syncthreads();
  for (int x = threadIdx.x; x < width; x += 32)
    __syncthreads(); // expected-warning {{equally often}}
}

extern "C" __device__ int cudaCGSynchronize(long grid, int flags);
__global__ void wholeGrid(int n, int tiles, int other) {
  __builtin_assume(gridDim.x * blockDim.x == n && tiles % gridDim.x == 0);
  if (blockIdx.x * blockDim.x + threadIdx.x >= n) return;
  for (int tile = blockIdx.x; tile < tiles; tile += gridDim.x) cudaCGSynchronize(0, 0);
  for (int tile = blockIdx.x; tile < other; tile += gridDim.x)
    cudaCGSynchronize(0, 0); // expected-warning {{[ptxguard-uneven-grid-sync]}}
}
