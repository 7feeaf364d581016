// A producer, and consumers with wgmma in flight, fail checks on stale bounds and carry on.
// EXPECT: clean
// NVCC: -gencode arch=compute_90a,code=sm_90a
#include "../stale.h"

// NOLINTNEXTLINE(readability-identifier-naming)
#define main overrun
#include "warp_specialised.cu" // NOLINT(bugprone-suspicious-include)
#undef main

int main() {
  std::vector<int> positions(rounds * threads);
  for (int i = 0; i < rounds * threads; ++i) positions[i] = i % 3 ? 1 : 63;
  int *table = to_device(std::vector<int>(64, 3)), *index = to_device(positions);
  int **tables = to_device(std::vector<int *>(2, table));
  // Loading a kernel may wait for the device, so not behind the gate.
  multiply<<<1, threads>>>(zeros<float>(threads), tables, index, rounds);
  float *out = zeros<float>(threads);
  with_stale_table(table, 64 * sizeof(int), [&](cudaStream_t stream) {
    multiply<<<1, threads, 0, stream>>>(out, tables, index, rounds);
  });
  std::vector<float> got = from_device(out, threads);
  for (int i = 0; i < threads; ++i) REQUIRE(got[i] == (i < 128 ? 3 : rounds * (2 * 2 * 16 + 3)));
  puts("PASS");
}
