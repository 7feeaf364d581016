// Groups of lanes within a warp, and warps that span several rows.
// REQUIRES: cuda
// RUN: %verify -O0 %s
// RUN: %verify -O3 %s

constexpr unsigned All = ~0u;

__global__ void groupsLeaveTogether(int *data, int rows, int k) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, lane = threadIdx.x % 32, v = data[i];
  if (i / 8 >= rows) return;
  for (int gap = 4; gap; gap /= 2) v += __shfl_down_sync(All, v, gap, 8);
  for (int gap = 4; gap; gap /= 2) v += __shfl_down_sync(All, v, gap);
  for (int gap = 1; gap < 8; gap *= 2) v += __shfl_xor_sync(All, v, gap);
  for (int step = 0; step < 3; ++step) v += __shfl_xor_sync(All, v, 1 << step);
  v += __shfl_xor_sync(All, v, 4) + __shfl_sync(All, v, k, 8) + __shfl_sync(All, v, 3, 4);
  v += __shfl_sync(All, v, (lane & ~7) + k) + __shfl_sync(All, v, lane / 8 * 8);
  v += __shfl_sync(All, v, lane ^ 1) + __shfl_sync(All, v, lane / 8 * 8 + (lane + 1) % 8);
  for (int from = 0; from < 8; ++from) v += __shfl_sync(All, v, lane / 8 * 8 + from);
  data[i] = v;
}

__global__ void widthIsAnArgument(int *data, int rows, int width) {
  if (threadIdx.x / width >= rows) return;
  data[threadIdx.x] = __shfl_down_sync(All, data[threadIdx.x], 1, width);
}

__global__ void readsTheNextGroup(int *data, int rows) {
  int v = data[threadIdx.x];
  if (threadIdx.x / 8 >= rows) return;
  for (int gap = 8; gap; gap /= 2)
    v += __shfl_down_sync(All, v, gap, 16); // expected-warning {{names lanes}}
  for (int gap = 1; gap <= 8; gap *= 2)
    v += __shfl_xor_sync(All, v, gap); // expected-warning {{names lanes}}
  data[threadIdx.x] = __shfl_sync(All, v, 31); // expected-warning {{names lanes}}
}

__global__ void groupsStayBehind(int *data, int rows) {
  int v = data[threadIdx.x];
  if (threadIdx.x / 8 < rows)
    v += __shfl_xor_sync(All, v, 1, 8); // expected-warning {{names lanes}}
  data[threadIdx.x] = v;
}

__global__ void nested(int *data) {
  if ((threadIdx.x + 4 * (threadIdx.y + 4 * threadIdx.z)) / 32 == 0) __syncwarp();
  data[0] = 0;
}

__global__ void spelledOut(int *data) {
  if (threadIdx.z * 64 + threadIdx.y * 8 + threadIdx.x < 32) __syncwarp();
  data[0] = 0;
}

__global__ void anyHeight(int *data) {
  if (((threadIdx.z * blockDim.y + threadIdx.y) * 8 + threadIdx.x) >> 5 == 1) __syncwarp();
  data[0] = 0;
}

__global__ void rowsStraddleWarps(int *data) {
  int flat = threadIdx.x + 12 * threadIdx.y + 48 * threadIdx.z;
  if (flat / 32 == 0) __syncwarp();
  if (flat / 16 == 0) __syncwarp(); // expected-warning {{names lanes}}
  if (flat / 32 == 0) __syncthreads(); // expected-warning {{only some threads}}
  data[0] = 0;
}

__global__ void namesALaneOfTheNextGroup(int *data, int rows) {
  int lane = threadIdx.x % 32, v = data[threadIdx.x];
  if (threadIdx.x / 8 >= rows) return;
  v += __shfl_sync(All, v, lane ^ 8); // expected-warning {{names lanes}}
  v += __shfl_sync(All, v, lane / 8 * 8 + 8); // expected-warning {{names lanes}}
  data[threadIdx.x] = v;
}
