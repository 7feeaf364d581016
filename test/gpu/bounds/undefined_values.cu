// Indices that the language rules out, and that the hardware computes all the same.
// EXPECT: fault
// ENV: PTXGUARD_OPTIONS=halt_on_error=0
// OUTPUT: PASS
#include "../edge.h"

__device__ int four[4], bits[32];

__global__ void hash(int *table, const int *keys, int i) {
  int key = keys[i];
  if (key < 0) key = -key;
  table[key >> 24] = 1; // FAULT global write
  finish();
}

__global__ void lowestBit(unsigned mask) {
  bits[__builtin_ctz(mask)] = 1; // FAULT global write
  finish();
}

__global__ void highestBit(unsigned mask) {
  bits[31 - __builtin_clz(mask)] = 1; // FAULT global write
  finish();
}

// The counter is below 64 in every sixteenth iteration.
__global__ void wrapping(unsigned end) {
  int iteration = 0;
  for (unsigned counter = 0; counter != end; counter += 0x10000001, ++iteration)
    if (counter < 64) atomicAdd(&four[iteration], 1); // FAULT global atomic
  finish();
}

int main() {
  int *table = zeros<int>(128), *keys = to_device(std::vector{INT_MIN + 1, INT_MIN});
  EDGE(0, hash<<<1, 1>>>(table, keys, i));
  EDGE(0, lowestBit<<<1, 1>>>(1 - i));
  EDGE(0, highestBit<<<1, 1>>>(1 - i));
  EDGE(16, wrapping<<<1, 1>>>(i * 0x10000001U));
  puts("PASS");
}
