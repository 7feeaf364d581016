// Hashes a list from its end, by recursion. 200 calls outgrow the stack of 1 KiB, and get a larger
// one. But the last node leads back to the first, and no stack is enough for that.
// EXPECT: fault
// OUTPUT: the recursion of hashOf(int const*, int) is
#include "check.h"

__host__ __device__ unsigned hashOf(const int *next, int node) { // FAULT stack-overflow
  return node < 0 ? 1 : (hashOf(next, next[node]) ^ node) * 31;
}

__global__ void hashList(const int *next, unsigned *out) { *out = hashOf(next, 0); }

int main() {
  constexpr int kLength = 200;
  int links[kLength], *next;
  unsigned result, *out;
  for (int i = 0; i < kLength; ++i) links[i] = (i + 1) % kLength;
#ifdef FIXED
  links[kLength - 1] = -1;
#endif
  CHECK(cudaMalloc(&next, sizeof links));
  CHECK(cudaMalloc(&out, sizeof result));
  CHECK(cudaMemcpy(next, links, sizeof links, cudaMemcpyHostToDevice));

  hashList<<<1, 1>>>(next, out);

  CHECK(cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost));
  return verdict(result != hashOf(links, 0));
}
