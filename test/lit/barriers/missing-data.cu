// Races that show only with made-up data or with sizes that differ. With FIXED, each has its
// barrier.
// REQUIRES: cuda
// RUN: %verify -O0 %s
// RUN: %verify -O3 %s
// RUN: %device -O0 -DFIXED -mllvm -ptxguard-missing-barrier=error %s -o /dev/null

#ifdef FIXED
#define BARRIER __syncthreads()
#else
#define BARRIER
#endif

__global__ void histogram(const unsigned char *in, int *out) {
  __shared__ int bins[256];
  bins[threadIdx.x] = 0;
  __syncthreads();
  atomicAdd(&bins[in[threadIdx.x]], 1);
  BARRIER;
  out[threadIdx.x] = bins[threadIdx.x]; // expected-warning {{this read}}
}

__global__ void lookUp(const float *in, float *data, int entries) {
  extern __shared__ float table[];
  for (int k = threadIdx.x; k < entries; k += blockDim.x) table[k] = data[k];
  BARRIER;
  data[threadIdx.x] = table[int(in[threadIdx.x] * entries)]; // expected-warning {{this read}}
}

__global__ void countSome(const float *in, int *out) {
  __shared__ int count;
  if (threadIdx.x == 0) count = 0;
  __syncthreads();
  if (in[threadIdx.x] > 0) atomicAdd(&count, 1);
  BARRIER;
  if (threadIdx.x == 0) *out = count; // expected-warning {{this read}}
}

__global__ void eitherSide(const int *in, int *out) {
  __shared__ int low[128], high[128];
  if (in[threadIdx.x] & 1)
    low[threadIdx.x] = 1;
  else
    high[threadIdx.x] = 1;
  BARRIER;
  out[threadIdx.x] = high[127 - threadIdx.x]; // expected-warning {{this read}}
}

__global__ void sparseRow(const int *starts, const float *values, float *out) {
  __shared__ float row[256];
  int first = starts[blockIdx.x], length = starts[blockIdx.x + 1] - first;
  if (threadIdx.x < length) row[threadIdx.x] = values[first + threadIdx.x];
  BARRIER;
  for (int k = 0; k < length; ++k) out[threadIdx.x] += row[k]; // expected-warning {{this read}}
}

__global__ void sizeFromThreadZero(int *data) {
  __shared__ int row[96], half;
  if (threadIdx.x == 0) half = 48;
  __syncthreads();
  if (threadIdx.x < 2 * half) row[threadIdx.x] = data[threadIdx.x];
  BARRIER;
  if (threadIdx.x < half) data[threadIdx.x] = row[threadIdx.x + half]; // expected-warning {{read}}
  __syncthreads();
}

__global__ void behindAFlag(int *data, bool mirrors) {
  __shared__ int row[128];
  row[threadIdx.x] = data[threadIdx.x];
  BARRIER;
  if (!mirrors) data[threadIdx.x] = row[127 - threadIdx.x]; // expected-warning {{this read}}
  data[0] = 0;
}

__global__ void tileSizeIsAnArgument(const int *in, int *out, int n, int tile) {
  extern __shared__ int part[];
  for (int first = 0; first < n; first += tile) {
    part[threadIdx.x] = in[first + threadIdx.x]; // expected-warning {{this write}}
    __syncthreads();
    out[threadIdx.x] += part[0];
    BARRIER;
  }
}

__global__ void countsBits(int *data) {
  __shared__ int row[32];
  if (threadIdx.x < 32) row[threadIdx.x] = data[threadIdx.x];
  BARRIER;
  for (int k = 0; k < __ffs(blockDim.x) + __popc(gridDim.x); ++k)
    data[threadIdx.x] ^= row[k]; // expected-warning {{this read}}
}

__global__ void onlyInTheLargestBlock(int *data) {
  __shared__ int part[1024];
  part[threadIdx.x] = data[threadIdx.x];
  BARRIER;
  if (blockDim.x >= 1024 && threadIdx.x < 512)
    data[threadIdx.x] = part[threadIdx.x + 512]; // expected-warning {{this read}}
}

__global__ void onlyInWideRows(int *data) {
  __shared__ int sums[8][32];
  if (blockDim.x <= 32) return;
  if (threadIdx.x % 32 == 0) sums[threadIdx.y][threadIdx.x / 32] = data[threadIdx.x];
  BARRIER;
  data[threadIdx.x] = sums[threadIdx.y][1]; // expected-warning {{this read}}
}

__global__ void beforeASpinLoop(volatile int *turn, int *data, void (*call)()) {
  __shared__ int row[128];
  call();
  __syncthreads();
  row[threadIdx.x] = data[threadIdx.x];
  BARRIER;
  data[threadIdx.x] = row[127 - threadIdx.x]; // expected-warning {{this read}}
  while (*turn != blockIdx.x) {
  }
}
