// Weighted sums over sequences that lie in pages, as the values of paged attention do.
#include "benchmark.h"

__global__ void pagedSum(const float *values, const int *pageOf, const float *weight, float *out,
                         int pages, int perPage, int width) {
  int sequence = blockIdx.x;
  float sum = 0;
  for (int p = 0; p < pages; ++p) {
    const float *page = values + pageOf[sequence * pages + p] * perPage * width;
    for (int t = 0; t < perPage; ++t)
      sum += weight[p * perPage + t] * page[t * width + threadIdx.x];
  }
  out[sequence * width + threadIdx.x] = sum;
}

struct PagedSum : Benchmark {
  static constexpr int sequences = 2048, pages = 16, perPage = 16, width = 128, pool = 2048;
  Array<float> values{pool * perPage * width, uniform(1)}, weight{pages * perPage, uniform(2)},
      out{sequences * width};
  Array<int> pageOf{sequences * pages, below(pool)};

  void launch() override {
    pagedSum<<<sequences, width>>>(values.device, pageOf.device, weight.device, out.device, pages,
                                   perPage, width);
  }
  bool correct() override {
    return matches(out, [&](size_t i) {
      double sum = 0;
      for (int t = 0; t < pages * perPage; ++t)
        sum += weight[t] *
               values[(pageOf[i / width * pages + t / perPage] * perPage + t % perPage) * width +
                      i % width];
      return sum;
    });
  }
};

BENCHMARK("paged_sum", PagedSum);
