// A count that stays in memory, beside its array or in another, keeps reads from running.
// REQUIRES: cuda
// RUN: %verify -O0 %s
// RUN: %verify -O3 %s

struct Set {
  int items[8];
  int n = 0;
  __device__ bool has(int v) const {
    for (int i = 0; i < n; ++i)
      if (items[i] == v) return true;
    return false;
  }
  __device__ void add(int v) {
    if (!has(v)) items[n++] = v;
  }
  __device__ void insert(int v) {
    int j = n < 8 ? n++ : 7;
    for (; j > 0 && items[j - 1] > v; --j) items[j] = items[j - 1];
    items[j] = v;
  }
  __device__ int firstOr(int other) const {
    int first = items[0];
    return n ? first : other;
  }
};

__global__ void beside(int *io) {
  Set added, sorted, empty, early;
  added.add(io[0]);
  added.add(io[1]);
  sorted.insert(io[0]);
  sorted.insert(io[1]);
  io[2] = added.n + sorted.items[0] + empty.has(io[3]) + early.firstOr(3);
}

__global__ void inAnotherArray(int bucket, int *io) {
  int items[4][8], counts[4] = {};
  for (int i = 0; i < counts[bucket]; ++i) io[i] = items[bucket][i];
}

__global__ void inSharedMemory(int *io) {
  __shared__ struct {
    int items[8], n;
  } queue;
  if (threadIdx.x == 0) queue.n = 0;
  __syncthreads();
  for (int i = 0; i < queue.n; ++i) io[i] = queue.items[i];
}

__global__ void firstOrHigher(const float *in, int n, float *out) {
  float highest[4];
  for (int k = 0; k < n; ++k)
    for (int i = 0; i < 4; ++i)
      if ((k == 0) | (in[4 * k + i] > highest[i])) highest[i] = in[4 * k + i];
  *out = highest[n & 3];
}

__global__ void faults(int n, int *io) {
  struct {
    int items[8], n;
  } given, ignored, never;
  given.n = n;
  for (int i = 0; i < given.n; ++i)
    io[i] += given.items[i]; // expected-warning {{variable 'given'}}
  ignored.n = 0;
  io[8] = ignored.items[n] + ignored.n; // expected-warning {{variable 'ignored'}}
  for (int i = 0; i < never.n; ++i) io[i] = never.items[i]; // expected-warning {{variable 'never'}}

  int far[4];
  for (int k = 0; k < n; ++k)
    if ((io[k] > far[k]) | (io[k] < -far[k])) far[k] = io[k]; // expected-warning {{'far'}}
  io[9] = far[n & 3];
}
