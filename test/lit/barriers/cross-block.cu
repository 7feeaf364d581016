// A block barrier between a global write and another block's read.
// REQUIRES: cuda
// RUN: %verify -O0 %s
// RUN: %verify -O3 %s

__device__ int index() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void reverses(int *a, int *b, int n) {
  if (index() < n) a[index()] = index();
  __syncthreads(); // expected-warning {{[ptxguard-cross-block-barrier]}}
  if (index() < n) b[index()] = a[n - 1 - index()];
}

__global__ void reversesFixedLength(int *a, int *b) {
  a[index()] = index();
  __syncthreads(); // expected-warning {{only for its own block}}
  b[index()] = a[4095 - index()];
}

__global__ void rotatesShortArray(int *a, int *b) {
  if (index() < 256) a[index()] = index();
  __syncthreads(); // expected-warning {{only for its own block}}
  if (index() < 256) b[index()] = a[(index() + 1) % 256];
}

__global__ void addsPartialSums(int *part, int *total) {
  if (threadIdx.x == 0) part[blockIdx.x] = 1;
  __threadfence();
  __syncthreads(); // expected-warning {{only for its own block}}
  if (index() == 0)
    for (int k = 0; k < gridDim.x; ++k) *total += part[k];
}

__device__ float sum;
__global__ void normalises(float *a) {
  atomicAdd(&sum, a[index()]);
  __syncthreads(); // expected-warning {{only for its own block}}
  a[index()] /= sum;
}

__global__ void clearsCounter(int *count) {
  if (index() == 0) *count = 0;
  __syncthreads(); // expected-warning {{only for its own block}}
  atomicAdd(count, 1);
}

struct Field {
  float *now, *next;
  int n;
};
__global__ void timeSteps(Field f, int steps) {
  float *now = f.now, *next = f.next;
  for (int t = 0, i = index(); t < steps; ++t) {
    if (i > 0 && i < f.n - 1) next[i] = now[i - 1] + now[i + 1];
    __syncthreads(); // expected-warning {{only for its own block}}
    float *old = now;
    now = next;
    next = old;
  }
}

__global__ void transposes(float *a, float *b, int n) {
  int x = index(), y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < n && y < n) a[y * n + x] = x;
  __syncthreads(); // expected-warning {{only for its own block}}
  if (x < n && y < n) b[y * n + x] = a[x * n + y];
}

// The rest stay within their blocks, or wait for the others.

__global__ void ownElement(int *a, int *b) {
  a[index()] = 1;
  __syncthreads();
  b[index()] = a[index()] + a[index() ^ 1] + (threadIdx.x ? a[index() - 1] : 0);
}

__global__ void reducesInPlace(int *a) {
  int *mine = a + blockIdx.x * blockDim.x;
  for (int half = blockDim.x / 2; half; half /= 2) {
    if (threadIdx.x < half) mine[threadIdx.x] += mine[threadIdx.x + half];
    __syncthreads();
  }
}

__global__ void writtenFor192Threads(int *a, int *b) {
  a[index()] = 1;
  __syncthreads();
  b[index()] = a[blockIdx.x * blockDim.x + 191 - threadIdx.x];
}

__global__ void foldsOwnRow(int *a, int *b, int length, int half) {
  int *row = a + blockIdx.x * length;
  for (int k = threadIdx.x; k < length; k += blockDim.x) row[k] = k;
  __syncthreads();
  if (threadIdx.x < half) b[index()] = row[threadIdx.x + half];
}

__global__ void everyBlockFillsTheTable(int *table, int *b) {
  table[threadIdx.x] = threadIdx.x;
  __syncthreads();
  b[index()] = table[0];
}

__global__ void readsUnwrittenHalf(int *a, int *b, int n) {
  if (index() < n) a[index()] = 1;
  __syncthreads();
  b[index()] = a[n + index()];
}

__global__ void ownGridBarrier(int *a, int *b, int *arrived) {
  a[index()] = 1;
  __syncthreads();
  if (threadIdx.x == 0) {
    atomicAdd(arrived, 1);
    while (*(volatile int *)arrived < gridDim.x) continue;
  }
  __syncthreads();
  b[index()] = a[index() + 1];
}

__global__ void statesOneBlock(int *a, int *b, int n) {
  __builtin_assume(gridDim.x == 1);
  if (index() < n) a[index()] = index();
  __syncthreads();
  if (index() < n) b[index()] = a[n - 1 - index()];
}

__global__ void statesOneRowOfBlocks(int *a, int *b, int n) {
  __builtin_assume(gridDim.y == 1);
  if (index() < n) a[index()] = index();
  __syncthreads(); // expected-warning {{only for its own block}}
  if (index() < n) b[index()] = a[n - 1 - index()];
}
