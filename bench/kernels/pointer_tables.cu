// Small matrix products whose operands come from tables of 12,000 pointers, as in a batched BLAS.
#include "benchmark.h"
#include <deque>

__global__ void multiplyEach(const float *const *as, const float *const *bs, float *const *cs,
                             int n) {
  const float *a = as[blockIdx.x], *b = bs[blockIdx.x];
  int row = threadIdx.y, col = threadIdx.x;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + col];
  cs[blockIdx.x][row * n + col] = sum;
}

struct PointerTables : Benchmark {
  static constexpr int count = 4000, n = 16;
  std::deque<Array<float>> matrices;
  Array<float *> table() {
    return {count,
            [&](size_t) { return matrices.emplace_back(n * n, uniform(matrices.size())).device; }};
  }
  Array<float *> as = table(), bs = table(), cs = table();

  void launch() override {
    multiplyEach<<<count, dim3(n, n)>>>(as.device, bs.device, cs.device, n);
  }
  bool correct() override {
    for (int each : {0, count / 3, count - 1})
      if (!matches(matrices[2 * count + each], [&](size_t i) {
            double sum = 0;
            for (int k = 0; k < n; ++k)
              sum += matrices[each][i / n * n + k] * matrices[count + each][k * n + i % n];
            return sum;
          }))
        return false;
    return true;
  }
};

BENCHMARK("pointer_tables", PointerTables);
