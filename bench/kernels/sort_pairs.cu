// CUB's radix sort of pairs, whose main kernel is close to its limit of registers.
// FLAGS: -w
#include "benchmark.h"
#include <cub/device/device_radix_sort.cuh>

struct SortPairs : Benchmark {
  static constexpr int count = 1 << 24;
  // An odd factor gives each key once.
  static short valueOf(unsigned key) { return short(key * 7); }
  static unsigned keyAt(size_t i) { return i * 2654435761u % count; }
  Array<unsigned> keys{count, [](size_t i) { return keyAt(i) << 8; }}, sorted{count};
  Array<short> values{count, [](size_t i) { return valueOf(keyAt(i)); }}, moved{count};
  Array<char> scratch{sort(nullptr, 0)};

  size_t sort(void *room, size_t bytes) {
    CHECK(cub::DeviceRadixSort::SortPairs(room, bytes, keys.device, sorted.device, values.device,
                                          moved.device, count));
    return bytes;
  }

  void launch() override { sort(scratch.device, scratch.bytes()); }
  bool correct() override { return matches(moved, valueOf, 0); }
};

BENCHMARK("sort_pairs", SortPairs);
