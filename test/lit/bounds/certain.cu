// Accesses that are wrong whenever they run, and near misses.
// REQUIRES: cuda
// RUN: %device -O0 -Wno-array-bounds -Wno-c++20-attribute-extensions %s -o /dev/null 2>&1 | FileCheck %s --implicit-check-not=warning:
// RUN: %device -O3 -Wno-array-bounds -Wno-c++20-attribute-extensions %s -o /dev/null 2>&1 | FileCheck %s --implicit-check-not=warning:

__constant__ int table[4];

__global__ void wrong(int *out) {
  __shared__ int tile[8];
  int last = 8;
  // CHECK: certain.cu:[[@LINE+1]]:{{.*}} warning: this write of 4 bytes is at byte 32 of shared array 'tile', which has 32 bytes [ptxguard-out-of-bounds]
  tile[last] = 1;
  for (int i = 0; i <= 4; ++i)
    // CHECK: certain.cu:[[@LINE+1]]:{{.*}} warning: in the last iteration of its loop, this read of 4 bytes is at byte 16 of {{.*}}'table'
    out[i] = table[i] + tile[i];
}

template <int N> __global__ void right(int *out) {
  int values[N] = {}, count = N;
  if (count > 4) values[4] = 1;
  bool isLong = count > 4, both = isLong && out[0];
  if (isLong) values[4] = 2;
  if (both) values[4] = 3;
  if (__builtin_expect(count > 4, 0)) values[4] = 6;
  if (count > 4) [[unlikely]]
    values[4] = 7;
  switch (count) {
  case 5:
    values[4] = 4;
  }
  for (int i = 0; i <= N; ++i) {
    if (i == N) break;
    out[i] = values[i];
  }
  {
    // Leaving the scope of a variable is a switch in optimised code.
    int last = out[0];
    if (count <= 4) return;
    out[1] = last;
  }
  values[4] = 5;
}
template __global__ void right<4>(int *);

__global__ void undecided(int *out) {
  int values[4] = {};
  if (__builtin_constant_p(*out)) values[4] = 1;
  *out = values[*out];
}
