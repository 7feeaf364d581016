// Code that works on the aligned word around a byte, at the last byte of an object and one past it.
// EXPECT: fault
// ENV: PTXGUARD_OPTIONS=halt_on_error=0
// OUTPUT: PASS
#include "../edge.h"
#include <cuda/atomic>

__device__ signed char variable[7];

__global__ void allocation(signed char *p, int i) {
  finish(cuda::atomic_ref<signed char>(p[i]).fetch_min(-3)); // FAULT global atomic
}

__global__ void deviceVariable(int i) {
  finish(cuda::atomic_ref<signed char>(variable[i]).exchange(1)); // FAULT global atomic
}

__global__ void sharedArray(int i) {
  __shared__ unsigned char before[1], counts[5];
  before[i / 8] = counts[i / 2] = 0;
  __syncthreads();
  cuda::atomic_ref<unsigned char, cuda::thread_scope_block> count(counts[i]);
  finish(count.fetch_add(1) + before[0]); // FAULT shared atomic
}

__global__ void halfWord(short *p, int i) {
  short *address = p + i;
  auto *word = (unsigned *)((char *)address - (size_t(address) & 2));
  unsigned old = *word, assumed, one = size_t(address) & 2 ? 1 << 16 : 1;
  do {
    assumed = old;
    old = atomicCAS(word, assumed, assumed + one); // FAULT global atomic
  } while (old != assumed);
  finish();
}

__global__ void localWords(int n) {
  alignas(4) char text[7] = "abcdef";
  text[n & 3] = 0;
  int sum = 0;
  for (auto *word = (int *)(size_t(text + n % 3) & ~size_t(3)); (char *)word < text + n; ++word)
    sum += *word; // FAULT local read
  finish(sum);
}

int main() {
  auto *bytes = zeros<signed char>(7);
  short *halves = zeros<short>(3);
  EDGE(6, allocation<<<1, 1>>>(bytes, i));
  REQUIRE(from_device(bytes, 7)[6] == -3);
  EDGE(2, halfWord<<<1, 1>>>(halves, i));
  REQUIRE(from_device(halves, 3)[2] == 1);
  REQUIRE(finishes([](int i) { deviceVariable<<<1, 1>>>(i); }, 0));
  EDGE(6, deviceVariable<<<1, 1>>>(i));
  REQUIRE(finishes([](int i) { sharedArray<<<1, 1>>>(i); }, 0));
  EDGE(4, sharedArray<<<1, 1>>>(i));
  EDGE(8, localWords<<<1, 1>>>(i));
  puts("PASS");
}
