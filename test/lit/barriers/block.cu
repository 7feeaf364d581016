// Block barriers that threads reach unevenly.
// REQUIRES: cuda
// RUN: %verify -O0 %s
// RUN: %verify -O3 %s

__global__ void everyForm(int *out) {
  if (threadIdx.x % 2) return;
  out[0] = __syncthreads_count(1); // expected-warning {{[ptxguard-exit-before-barrier]}}
  out[1] = __syncthreads_and(1); // expected-warning {{may exit}}
  out[2] = __syncthreads_or(1); // expected-warning {{may exit}}
  if (threadIdx.y) return;
  __barrier_sync(3); // expected-warning {{may exit}}
  asm volatile("bar.sync 0;"); // expected-warning {{may exit}}
}

__global__ void wholeWarps(int *out) {
  if (threadIdx.x / 32 == 1) __syncthreads(); // expected-warning {{[ptxguard-divergent-barrier]}}
  if (threadIdx.y == 0) __syncthreads(); // expected-warning {{only some threads}}
  if (threadIdx.x < blockDim.x / 2) __syncthreads(); // expected-warning {{only some threads}}
  out[0] = 1;
}

__global__ void bothSides(int *out) {
  if (threadIdx.x < 32) {
    __syncthreads(); // expected-warning {{only some threads}}
    out[0] = 1;
  } else {
    __syncthreads(); // expected-warning {{only some threads}}
  }
}

__global__ void lastIf(int *out, int n) {
  if (threadIdx.x < n && threadIdx.y < n) {
    out[0] = 1;
    __syncthreads(); // expected-warning {{[ptxguard-divergent-barrier]}}
  }
}

__global__ void lastIfWithElse(int *out, int n) {
  if (threadIdx.x < n)
    __syncthreads(); // expected-warning {{[ptxguard-divergent-barrier]}}
  else
    out[0] = 1;
}

__global__ void leavesInThreeWays(int *out, int n) {
  bool inside = threadIdx.z < n;
  if (threadIdx.x >= n || threadIdx.y >= n) return;
  if (!inside) {
    out[0] = 1;
    return;
  }
  __syncthreads(); // expected-warning {{[ptxguard-exit-before-barrier]}}
}

__global__ void gridStride(int *data, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    __syncthreads(); // expected-warning {{equally often}}
}

__global__ void leavesLoop(int *data, int n) {
  int iterations = 0;
  for (; iterations < n; ++iterations) {
    __syncthreads(); // expected-warning {{equally often}}
    if (data[threadIdx.x] == iterations) break;
  }
  __syncthreads();
  if (iterations == 3) __syncthreads(); // expected-warning {{only some threads}}
  data[0] = 0;
}

__global__ void skipsIteration(int *data, int n) {
  for (int k = 0; k < n; ++k) {
    __syncthreads();
    if (data[threadIdx.x] == k) continue;
    __syncthreads(); // expected-warning {{only some threads}}
  }
}

__global__ void switches(int *data) {
  switch (data[threadIdx.x]) {
  case 1:
    __syncthreads(); // expected-warning {{only some threads}}
    break;
  case 2:
    data[0] = 2;
  }
  __syncthreads();
}

__global__ void sources(int *data) {
  if (atomicAdd(data, 1) == 0) __syncthreads(); // expected-warning {{only some threads}}
  if (clock64() & 1) __syncthreads(); // expected-warning {{only some threads}}
  if (__any_sync(~0u, data[threadIdx.x])) __syncthreads(); // expected-warning {{only some}}
  if (__shfl_sync(~0u, data[threadIdx.x], 0)) __syncthreads(); // expected-warning {{only some}}
  if (sinf(threadIdx.x) > 0) __syncthreads(); // expected-warning {{only some threads}}
  unsigned lane;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  if (lane) __syncthreads(); // expected-warning {{only some threads}}
  bool flag = false;
  if (threadIdx.x == 0) flag = true;
  if (flag) __syncthreads(); // expected-warning {{only some threads}}
  data[0] = 0;
}

__global__ void throughLocalArray(int *data, int k) {
  int mine[8];
  for (int i = 0; i < 8; ++i) mine[i] = data[threadIdx.x * 8 + i];
  if (mine[k]) __syncthreads(); // expected-warning {{only some threads}}
  data[0] = 0;
}

__global__ void exitsInPTX(int *data) {
  if (data[threadIdx.x]) asm volatile("exit;");
  __syncthreads(); // expected-warning {{may exit}}
}

__device__ void waitIf(bool condition) {
  if (condition) __syncthreads(); // expected-warning {{only some threads}}
}
__device__ void waitWhen(const bool &condition) {
  if (condition) __syncthreads();
}
__global__ void callSites(int n) {
  waitIf(n > 0);
  waitIf(threadIdx.x > 0);
  waitWhen(n > 0);
}

template <int N> __global__ void onceForAllInstances(int *data) {
  if (threadIdx.x < N) __syncthreads(); // expected-warning 1 {{only some threads}}
  data[0] = N;
}
template __global__ void onceForAllInstances<1>(int *);
template __global__ void onceForAllInstances<2>(int *);

__device__ int descend(int depth) {
  if (depth == 0) return 0;
  __syncthreads(); // expected-warning {{only some threads}}
  return descend(depth - 1) + 1; // expected-warning {{only some threads}}
}
__global__ void recurses(int *out) { out[0] = descend(threadIdx.x); }

__device__ void wait() { __syncthreads(); } // expected-warning {{only some threads}}
__device__ void callIf(bool condition, void (*f)()) {
  if (condition) f();
}
__global__ void throughPointer(int *out) {
  callIf(threadIdx.x, wait);
  out[0] = 0;
}

__global__ void __launch_bounds__(64) narrowBlock(int *out) {
  if (threadIdx.x < 32) __syncthreads(); // expected-warning {{only some threads}}
  out[0] = 0;
}

// A start in common does not make the lengths alike.
__global__ void ownRanges(const int *sizes, int n) {
  int first = threadIdx.x * n;
  for (int i = first; i < first + sizes[threadIdx.x]; ++i)
    __syncthreads(); // expected-warning {{[ptxguard-divergent-barrier]}}
  for (int i = first; i < first + n; i += threadIdx.x + 1)
    __syncthreads(); // expected-warning {{[ptxguard-divergent-barrier]}}
  for (int i = 0; i < first; i += first)
    __syncthreads(); // expected-warning {{[ptxguard-divergent-barrier]}}
  int found = first;
  while (sizes[found]) ++found;
  if (found < first + n) __syncthreads(); // expected-warning {{[ptxguard-divergent-barrier]}}
  for (int i = threadIdx.x; i < n - n % 32; i += blockDim.x)
    __syncthreads(); // expected-warning {{[ptxguard-divergent-barrier]}}
  __syncthreads();
}

__device__ void one() {}
__device__ void other() {}
__device__ bool precedes(void *a, void *b) { return a < b; }
__global__ void comparesFunctions() {
  if (precedes((void *)one, (void *)other) && threadIdx.x % 2)
    __syncwarp(); // expected-warning {{[ptxguard-divergent-warp-op]}}
  __syncthreads();
}
