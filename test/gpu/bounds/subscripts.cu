// A row and an array in a struct are bounds of their own, in each space.
// EXPECT: fault
// FLAGS: -mllvm -ptxguard-inner-bounds=on
// ENV: PTXGUARD_OPTIONS=halt_on_error=0
// OUTPUT: index 4 is out of bounds for a row of 'tile' with size 4, in shared array 'tile'
// OUTPUT: index 4 is out of bounds for field 'Bucket::items' with size 4, in the buffer of
// OUTPUT: index 4 is out of bounds for a std::array with size 4
// OUTPUT: PASS
#include "../edge.h"
#include <array>
#include <cuda/std/array>
#include <cuda_fp16.h>

struct Bucket {
  int count, items[4], spare;
};
__constant__ int table[3][4];

__global__ void staged(int *data, int at) {
  __shared__ int tile[3][4];
  tile[1][at] = data[0]; // FAULT shared write
  finish(tile[1][at & 3]);
}

__global__ void own(int *data, int at) {
  int cells[3][4] = {{data[0]}, {data[1]}};
  finish(cells[0][at]); // FAULT local read
}

__global__ void lookedUp(int *, int at) {
  finish(table[0][at]); // FAULT constant read
}

__global__ void counted(int *data, int at) {
  atomicAdd(&((Bucket *)data)[1].items[at], 1); // FAULT global atomic
  finish();
}

__global__ void halves(int *data, int at) {
  ((__half(*)[4])data)[1][at] = 1.0f; // FAULT global write
  finish();
}

__global__ void standard(int *data, int at) {
  finish((*(std::array<int, 4> *)data)[at]); // FAULT global read
}

__global__ void nested(int *data, int at) {
  __shared__ cuda::std::array<cuda::std::array<int, 4>, 3> rows;
  rows[0][at] = data[0]; // FAULT shared write
  finish(rows[0][at & 3]);
}

__global__ void byValue(Bucket bucket, int at) {
  finish(bucket.items[at]); // FAULT local read
}

int main() {
  int *data = zeros<int>(16);
  for (auto *kernel : {staged, own, lookedUp, counted, halves, standard, nested})
    EDGE(3, kernel<<<1, 1>>>(data, i));
  EDGE(3, byValue<<<1, 1>>>({}, i));
  puts("PASS");
}
