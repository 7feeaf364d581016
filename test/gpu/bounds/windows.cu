// An index or a pointer from memory is held against its window, and what lies outside is checked.
// EXPECT: fault
// FLAGS: -O2
// ENV: PTXGUARD_OPTIONS=halt_on_error=0:verbose=1
// OUTPUT: started shuffled$proved
// OUTPUT: started through$proved
// OUTPUT: PASS
#include "../edge.h"
#include <numeric>

constexpr int kRows = 8, kWidth = 24;

// Some lanes have a row that is outside the window, and yet in bounds.
extern "C" __global__ void shuffled(int *out, const int *rows, const int *ids, int width) {
  const int *row = rows + ids[threadIdx.x] * width;
  int sum = 0;
  for (int i = 0; i < width; ++i) sum += __shfl_xor_sync(~0u, row[i], 1);
  out[threadIdx.x] = sum;
}

__global__ void inStep(const int *rows, const int *id, int width) {
  const int *row = rows + *id * width;
  int sum = 0;
  for (int i = 0; i < width; ++i) {
    sum += row[i]; // FAULT global read
    __syncthreads();
  }
  finish(sum);
}

__global__ void alone(const int *rows, const int *id, int width) {
  int sum = 0;
  for (int i = 0, first = *id * width; i < width; ++i) sum += rows[first + i]; // FAULT global read
  finish(sum);
}

extern "C" __global__ void through(int *const *table, int width) {
  int *row = *table;
  for (int i = 0; i < width; ++i) row[i] = i; // FAULT global write
  finish(width);
}

int main() {
  std::vector<int> values(kRows * kWidth), ids(32);
  std::iota(values.begin(), values.end(), 0);
  for (int lane = 0; lane < 32; ++lane) ids[lane] = lane % kRows - 3;
  int *rows = to_device(values), *out = zeros<int>(32);
  shuffled<<<1, 32>>>(out, rows + 3 * kWidth, to_device(ids), kWidth);
  std::vector<int> sums = from_device(out, 32);
  for (int lane = 0; lane < 32; ++lane) {
    auto first = values.begin() + (ids[lane ^ 1] + 3) * kWidth;
    REQUIRE(sums[lane] == std::accumulate(first, first + kWidth, 0));
  }

  EDGE(kRows - 1, inStep<<<1, 1>>>(rows, to_device(std::vector{i}), kWidth));
  EDGE(kRows - 1, alone<<<1, 1>>>(rows, to_device(std::vector{i}), kWidth));
  int **table = to_device(std::vector{rows});
  EDGE(kRows * kWidth, through<<<1, 1>>>(table, i));
  puts("PASS");
}
