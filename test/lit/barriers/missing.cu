// Shared memory that threads use with no barrier between. With FIXED, each has its barrier.
// REQUIRES: cuda
// RUN: %verify -O0 %s
// RUN: %verify -O3 %s
// RUN: %device -O0 -DFIXED -mllvm -ptxguard-missing-barrier=error %s -o /dev/null
// RUN: %device -O0 %s -o /dev/null 2>&1 | FileCheck %s

#ifdef FIXED
#define BARRIER __syncthreads()
#else
#define BARRIER
#endif

__global__ void mirror(int *data) {
  __shared__ int line[256];
  line[threadIdx.x] = data[threadIdx.x];
  BARRIER;
  data[threadIdx.x] = line[255 - threadIdx.x]; // expected-warning {{[ptxguard-missing-barrier]}}
}
// CHECK: warning: no barrier separates this read of shared memory from another thread's write
// CHECK: missing.cu:[[#@LINE-5]]:21: note: in a block of 256 threads, thread 255 writes here what thread 0 then reads
// CHECK: note: put __syncthreads() between the two

__global__ void nextTile(const float *in, float *out, int n) {
  __shared__ float tile[16][16];
  float sum = 0;
  for (int first = 0; first < n; first += 16) {
    // expected-warning@+1 {{this write}}
    tile[threadIdx.y][threadIdx.x] = in[threadIdx.y * n + first + threadIdx.x];
    __syncthreads();
    for (int k = 0; k < 16; ++k) sum += tile[k][threadIdx.x];
    BARRIER;
  }
  out[threadIdx.y * 16 + threadIdx.x] = sum;
}
// CHECK: missing.cu:[[#@LINE-5]]:{{[0-9]+}}: note: in a block of (16, 16) threads, thread ({{.*}}) reads here, one iteration earlier, what thread ({{.*}}) then overwrites
// CHECK: note: put __syncthreads() at the end of the loop

__global__ void dynamicTable(const int *in, int *out, int count) {
  extern __shared__ int table[];
  for (int k = threadIdx.x; k < count; k += blockDim.x) table[k] = in[k];
  BARRIER;
  for (int k = 0; k < count; ++k) out[threadIdx.x] += table[k]; // expected-warning {{this read}}
}

__device__ float total(float v) {
  __shared__ float part[32];
  for (int gap = 16; gap; gap /= 2) v += __shfl_xor_sync(~0u, v, gap);
  if (threadIdx.x % 32 == 0) part[threadIdx.x / 32] = v; // expected-warning {{this write}}
  __syncthreads();
  return part[0] + part[1];
}
__global__ void reusedByTwoCalls(float *data) {
  float mean = total(data[threadIdx.x]);
  BARRIER;
  data[threadIdx.x] = total(data[threadIdx.x] - mean);
}

__global__ void widerWrites(const int4 *in, char *out) {
  __shared__ int4 words[64];
  words[threadIdx.x].w = in[threadIdx.x].w;
  BARRIER;
  out[threadIdx.x] = reinterpret_cast<char *>(words)[1023]; // expected-warning {{this read}}
}

__global__ void countedTooSoon(int *out) {
  __shared__ int count;
  if (threadIdx.x == 0) count = 0;
  BARRIER;
  atomicAdd(&count, 1); // expected-warning {{[ptxguard-missing-barrier]}}
  __syncthreads();
  out[threadIdx.x] = count;
}

__global__ void readTooSoon(const int *in, int *out) {
  __shared__ int sum;
  if (threadIdx.x == 0) sum = 0;
  __syncthreads();
  if (in[threadIdx.x] < 0) return;
  atomicAdd(&sum, in[threadIdx.x]);
  BARRIER;
  out[threadIdx.x] = sum; // expected-warning {{this read}}
}

__global__ void withinAWarp(int *data) {
  __shared__ int row[32];
  row[threadIdx.x] = data[threadIdx.x];
  BARRIER;
  data[threadIdx.x] = row[threadIdx.x ^ 1]; // expected-warning {{this read}}
}

__global__ void warpBarrierIsTooWeak(int *data) {
  __shared__ int row[128];
  __syncthreads();
  row[threadIdx.x] = data[threadIdx.x];
  __syncwarp();
  BARRIER;
  data[threadIdx.x] = row[(threadIdx.x + 1) % 128]; // expected-warning {{this read}}
}

__global__ void lengthsAreData(const int *lengths, int *data) {
  __shared__ int row[128];
  if (!lengths[blockIdx.x]) return;
  for (int k = 0; k < lengths[blockIdx.x]; ++k) {
    row[threadIdx.x] = data[k]; // expected-warning {{this write}}
    __syncthreads();
    data[threadIdx.x] += row[0];
    BARRIER;
  }
}

__global__ void fillThenUpdate(int *data) {
  __shared__ int row[1024];
  row[threadIdx.x] = data[threadIdx.x];
  BARRIER;
  row[1023 - threadIdx.x] *= 2; // expected-warning {{this read}}
  __syncthreads();
  data[threadIdx.x] = row[threadIdx.x];
}

__global__ void butterflies(int *data) {
  __shared__ int row[512];
  for (int stride = 256; stride; stride /= 2) {
    int at = 2 * threadIdx.x - (threadIdx.x & (stride - 1)), a = row[at], b = row[at + stride];
    row[at] = a + b, row[at + stride] = a - b; // expected-warning {{[ptxguard-missing-barrier]}}
    BARRIER;
  }
}

__global__ void greatest(int *data) {
  __shared__ int best[128];
  int t = threadIdx.x;
  best[t] = data[t];
  __syncthreads();
  if (t < 64 && best[t] < best[t + 64]) best[t] = best[t + 64];
  BARRIER;
  data[t] = best[63]; // expected-warning {{this read}}
}
