// A binary search for each thread: each index depends on the element that was read before.
#include "benchmark.h"

__global__ void lowerBound(const int *sorted, int size, const int *keys, int *found) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, key = keys[i], low = 0, high = size;
  while (low < high) {
    int middle = (low + high) / 2;
    if (sorted[middle] < key)
      low = middle + 1;
    else
      high = middle;
  }
  found[i] = low;
}

struct BinarySearch : Benchmark {
  static constexpr int size = 1 << 14, count = 1 << 22;
  Array<int> sorted{size, [](size_t i) { return 3 * i; }}, keys{count, below(3 * size)},
      found{count};

  void launch() override {
    lowerBound<<<count / 256, 256>>>(sorted.device, size, keys.device, found.device);
  }
  bool correct() override {
    return matches(found, [&](size_t i) { return (keys[i] + 2) / 3; }, 0);
  }
};

BENCHMARK("binary_search", BinarySearch);
