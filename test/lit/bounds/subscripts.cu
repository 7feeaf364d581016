// Subscripts that are wrong whenever they run, and those that need no check.
// REQUIRES: cuda
// DEFINE: %{inner} = %device -Wno-array-bounds -mllvm -ptxguard-inner-bounds
// RUN: %{inner} -O0 %s -o /dev/null 2>&1 | FileCheck %s --implicit-check-not=warning:
// RUN: %{inner} -O3 %s -o /dev/null 2>&1 | FileCheck %s --implicit-check-not=warning:
// RUN: %device -Wno-array-bounds -O2 %s -o /dev/null 2>&1 | count 0

// The optimiser makes subscripts of pointer arithmetic.
// RUN: %stock -Wno-array-bounds -O1 --cuda-device-only -emit-llvm -S %s -o %t.ll
// RUN: %opt -passes='ptxguard<inner-bounds>' -disable-output %t.ll 2>&1 | FileCheck %s --check-prefix=LATE
// LATE: rows and fields are not checked in IR that has been optimised

// Array types mean no bounds in the IR of other front ends.
// RUN: %stock -Wno-array-bounds -O1 -Xclang -disable-llvm-passes --cuda-device-only -emit-llvm -S %s -o %t.ll
// RUN: %opt -passes='ptxguard<inner-bounds>' -disable-output %t.ll 2>&1 | FileCheck %s --check-prefix=CLANG
// RUN: sed 's/"stack-protector-buffer-size"="8"//' %t.ll | %opt -passes='ptxguard<inner-bounds>' -disable-output 2>&1 | count 0
// CLANG: index 8 of a row, which has 8 elements

// RUN: %opt -passes='print<ptxguard-bounds><inner-bounds>' -disable-output %t.ll 2>&1 | FileCheck %s --check-prefix=LEFT

#include <array>
#include <cuda/std/array>

struct Bucket {
  int count, items[4], spare[2];
};
__device__ Bucket buckets[4];

__global__ void wrong(Bucket *given, int i) {
  __shared__ int tile[4][8];
  // CHECK: subscripts.cu:[[@LINE+1]]:{{.*}} warning: this write of 4 bytes is at index 8 of a row{{.*}}, which has 8 elements [ptxguard-out-of-bounds]
  tile[0][8] = 1;
  // CHECK: subscripts.cu:[[@LINE+1]]:{{.*}} warning: this write of 4 bytes is at index -1 of a row of 'tile', which has 8 elements
  tile[i][-1] = 1;
  // CHECK: subscripts.cu:[[@LINE+1]]:{{.*}} warning: this read of 4 bytes is at index 4 of a field of 'Bucket', which has 4 elements
  given->count = buckets[1].items[4];
  for (int k = 0; k <= 4; ++k)
    // CHECK: subscripts.cu:[[@LINE+1]]:{{.*}} warning: in the last iteration of its loop, this write of 4 bytes is at index 4 of field 'Bucket::items', which has 4 elements
    given[i].items[k] = tile[i][k];
}

template <int N> __device__ int fifth(Bucket &bucket) {
  int n = N;
  return n > 4 ? bucket.items[4] : 0;
}

__global__ void right(Bucket *given, int **end, int n) {
  *end = &given->items[4];
  given->spare[5] = fifth<4>(*given) + (&given->items[0])[4];
  for (int k = 0; k < 8; ++k)
    if (k < n) given->items[k] = 0;
}

// LEFT-LABEL: Bounds of '{{.*}}product
// LEFT-NOT: index on
__device__ float results[16][16];
__global__ void product() {
  __shared__ float tile[16][17];
  unsigned x = threadIdx.x % 16, y = threadIdx.x / 16 % 16;
  float sums[2][2] = {};
  tile[y][x] = results[y][x];
  __syncthreads();
  for (int k = 0; k < 16; ++k) sums[k % 2][x % 2] += tile[y][k] * tile[k][x];
  results[y][x] = sums[0][0] + sums[1][1];
}

// LEFT-LABEL: Bounds of '{{.*}}standard
// LEFT: index on a std::array in the buffer of argument 2
// LEFT: index on a std::array in the buffer of argument 1
__global__ void standard(std::array<int, 4> *to, cuda::std::array<int, 4> *from, int i, int j) {
  (*to)[i] = (*from)[j];
}
