// A block counts letters in shared memory, and reads the counts while other threads still add.
// Which bin a thread adds to depends on data, so only a run can show the race.
// EXPECT: fault shared read
// FLAGS: -mllvm -ptxguard-races=on -mllvm -ptxguard-missing-barrier=off
#include "check.h"

__global__ void countLetters(const char *text, int length, int *counts) {
  __shared__ int bins[26];
  if (threadIdx.x < 26) bins[threadIdx.x] = 0;
  __syncthreads();
  for (int i = threadIdx.x; i < length; i += blockDim.x) atomicAdd(&bins[text[i] - 'a'], 1);
#ifdef FIXED
  __syncthreads();
#endif
  if (threadIdx.x < 26) counts[threadIdx.x] = bins[threadIdx.x]; // FAULT
}

int main() {
  constexpr int kLength = 26 * 40;
  char letters[kLength], *text;
  int result[26], *counts;
  for (int i = 0; i < kLength; ++i) letters[i] = char('a' + i % 26);
  CHECK(cudaMalloc(&text, sizeof letters));
  CHECK(cudaMalloc(&counts, sizeof result));
  CHECK(cudaMemcpy(text, letters, sizeof letters, cudaMemcpyHostToDevice));

  countLetters<<<1, 128>>>(text, kLength, counts);

  CHECK(cudaMemcpy(result, counts, sizeof result, cudaMemcpyDeviceToHost));
  int wrong = 0;
  for (int count : result) wrong += count != 40;
  return verdict(wrong);
}
