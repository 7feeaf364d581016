// Correct block barriers that a careless checker would flag.
// REQUIRES: cuda
// RUN: %verify -O0 %s
// RUN: %verify -O3 %s
// expected-no-diagnostics

#include <cassert>

__device__ void neverCalled() {
  if (threadIdx.x) __syncthreads();
}

template <bool Debug> __device__ void trace(bool verbose) {
  if (threadIdx.x == 0 && (Debug || verbose)) __syncthreads();
}
__global__ void deadCode(int *out) {
  trace<false>(false);
  for (int half = 16; half > 32; half /= 2)
    if (threadIdx.x < half) __syncthreads();
}

__global__ void aborts(int *data) {
  assert(data[threadIdx.x] > 0);
  if (data[threadIdx.x] == 1) asm volatile("trap;");
  if (data[threadIdx.x] == 2) {
    for (int k = 0; k < data[0]; ++k) printf("%d\n", k);
    __trap();
  }
  __syncthreads();
}

__global__ void workQueue(int *next, int *data, int n) {
  __shared__ int item;
  while (true) {
    if (threadIdx.x == 0) item = atomicAdd(next, 1);
    __syncthreads();
    if (item >= n) return;
    for (int k = 0; k < data[item]; ++k) __syncthreads();
  }
}

__global__ void neverEnds(volatile int *data) {
  for (;;) {
    if (threadIdx.x == 0) {
      while (!data[0]) data[1] = 1;
    } else {
      data[threadIdx.x] = 2;
    }
    __syncthreads();
  }
}

struct Timer {
  int *log;
  __device__ ~Timer() { log[threadIdx.x]++; }
};
// clang routes the `break` and the `continue` through one block.
__global__ void sharedCleanup(int *data, int n) {
  for (int k = 0;; ++k) {
    Timer timer{data};
    int mine = data[threadIdx.x];
    __syncthreads();
    if (k == n) break;
    if (mine == 0) continue;
    data[threadIdx.x] = k;
  }
  __syncthreads();
}

__device__ bool finished(int *data, int k) {
  if (k == 9) return true;
  if (data[threadIdx.x]) return false;
  data[threadIdx.x] = 1;
  return false;
}
__global__ void sameOnBothSides(int *data) {
  for (int k = 0; !finished(data, k); ++k) __syncthreads();
}

__global__ void countsOnBothSides(int *data, int n) {
  for (int k = 0; k < n;) {
    __syncthreads();
    if (data[threadIdx.x]) {
      ++k;
      continue;
    }
    data[threadIdx.x] = k++;
  }
}

__device__ int pick(int *data, unsigned which) {
  switch (which) {
  case 0:
    return data[3];
  case 1:
    return data[7];
  }
  return 0;
}
__global__ void impossibleCase(int *data) {
  data[0] = pick(data, threadIdx.x & 1);
  __syncthreads();
}

__global__ void indexCancels(int *data, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  for (; i - threadIdx.x < n; i += gridDim.x * blockDim.x) __syncthreads();
  if (threadIdx.x < blockDim.x) __syncthreads();
  int padded = (n + blockDim.x - 1) / blockDim.x * blockDim.x;
  for (int k = threadIdx.x; k < padded; k += blockDim.x) __syncthreads();
  for (int k = threadIdx.x; k < 1024; k += 256) __syncthreads();
  if ((blockIdx.x * blockDim.x + threadIdx.x) / blockDim.x == 2) __syncthreads();
}

__global__ void __launch_bounds__(96) bounded(int *data) {
  if (threadIdx.x >= 96) return;
  for (int k = threadIdx.x; k < 960; k += 96) __syncthreads();
}

__global__ void __launch_bounds__(32) oneWarp(int *data) {
  while (__any_sync(~0u, data[threadIdx.x]--)) __syncthreads();
}

__global__ void assertsMultiple(int *data, int n) {
  assert(blockDim.x == 128 && n % 128 == 0);
  if (blockIdx.x * blockDim.x + threadIdx.x >= n) return;
  __syncthreads();
}

struct Tile {
  int rounds, values[8];
};
__global__ void fieldBesideArray(int *data, int k) {
  Tile tile;
  tile.rounds = k;
  for (int i = 0; i < 8; ++i) tile.values[i] = data[threadIdx.x + i];
  for (int r = 0; r < tile.rounds; ++r) __syncthreads();
  data[threadIdx.x] = tile.values[k];
}

struct Place {
  int rounds, thread;
};
struct Job {
  Place place;
};
__device__ void assign(Place &to, const Place &from) { to = from; }
__device__ Job makeJob(int n) { return {{n, (int)threadIdx.x}}; }
__device__ Job passOn(Job job) { return job; }
__device__ Place pick(Place a, Place b) {
  Place copy = a;
  return copy;
}
__global__ void fieldsOfCopies(int *data, int n) {
  Place place;
  assign(place, pick(passOn(makeJob(n)).place, {}));
  for (int r = 0; r < place.rounds; ++r) __syncthreads();
  data[place.thread] = 0;
}

__device__ float warpTotal(float v) {
  for (int gap = 16; gap; gap /= 2) v += __shfl_xor_sync(~0u, v, gap);
  return v;
}
__global__ void everyThreadHasTheTotal(float *data) {
  __shared__ float part[32];
  for (float total = 1; total > 0.5f;) {
    part[threadIdx.x / 32] = warpTotal(data[threadIdx.x] /= 2);
    __syncthreads();
    total = warpTotal(threadIdx.x % 32 < blockDim.x / 32 ? part[threadIdx.x % 32] : 0);
    __syncthreads();
  }
}

__global__ void captured(int *data, int n) {
  int mine = data[threadIdx.x];
  auto step = [&] {
    for (int k = 0; k < n; ++k) __syncthreads();
    data[threadIdx.x] = mine;
  };
  step();
}

__device__ int descend(int depth, int mine) {
  if (depth == 0) return mine;
  __syncthreads();
  return descend(depth - 1, mine + 1);
}
__global__ void recurses(int *out, int n) { out[0] = descend(n, threadIdx.x); }

// Each thread has a range of its own, and all ranges are of one length.
__global__ void ownRanges(float *out, const int *starts, int n) {
  for (int first = threadIdx.x * n, i = first; i < first + n; ++i) __syncthreads();
  for (int first = starts[threadIdx.x], i = first; i < first + 4; ++i) __syncthreads();
  float *end = out + threadIdx.x + n * blockDim.x;
  for (float *at = out + threadIdx.x; at != end; at += blockDim.x) __syncthreads();
  __shared__ float rows[256][4];
  for (float &each : rows[threadIdx.x]) each = __syncthreads_count(1);
}

__global__ void roundedByRemainder(int *out, int n) {
  for (int i = threadIdx.x; i < n - n % blockDim.x; i += blockDim.x) __syncthreads();
  for (int i = threadIdx.x; i < n + (32 - n % 32) % 32; i += blockDim.x) __syncwarp();
}

struct Settings {
  bool verbose;
  int lanes;
};
__device__ void traceWith(Settings settings) {
  if (settings.verbose && threadIdx.x == 0) __syncthreads();
}
__global__ void constantsInBraces() {
  Settings settings = {false, 32};
  if (threadIdx.x < settings.lanes) __syncwarp();
  traceWith(settings);
}
