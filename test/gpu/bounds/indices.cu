// A front end's marks hold each index to its own axis.
// EXPECT: fault
// FLAGS: -mllvm -ptxguard-inner-bounds=on
// ENV: PTXGUARD_OPTIONS=halt_on_error=0
// OUTPUT: index 5 is out of bounds for axis 1 with size 5, in shared array 'tile'
// OUTPUT: PASS
#include "../edge.h"

extern "C" inline __device__ long __ptxguard_index(long index, long, int, const void *, int) {
  return index;
}

#define SECOND_ROW(data, column) (data)[5 + __ptxguard_index(column, 5, 1, data, 0)]

__global__ void argument(int *data, int at) {
  finish(SECOND_ROW(data, at)); // FAULT global read
}

__global__ void gathered(int *data, int at) {
  SECOND_ROW(data, data[0] + at) = 1; // FAULT global write
  finish();
}

__global__ void staged(int *data, int at) {
  __shared__ int tile[15];
  SECOND_ROW(tile, at) = data[0]; // FAULT shared write
  finish(tile[5 + at]);
}

int main() {
  int *data = zeros<int>(15);
  for (auto *kernel : {argument, gathered, staged}) EDGE(4, kernel<<<1, 1>>>(data, i));
  puts("PASS");
}
