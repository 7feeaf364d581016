// Adds a row to each row of a matrix, dividing by a reciprocal that the host has prepared.
#include "benchmark.h"

struct Divisor {
  explicit Divisor(unsigned value)
      : value(value), shift(std::ceil(std::log2(value))),
        multiplier((((1ull << shift) - value) << 32) / value + 1) {}
  __device__ unsigned remainder(unsigned n) const {
    return n - ((__umulhi(n, multiplier) + n) >> shift) * value;
  }

  unsigned value, shift, multiplier;
};

__global__ void addRow(const float *matrix, const float *row, float *out, unsigned count,
                       Divisor columns) {
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
    out[i] = matrix[i] + row[columns.remainder(i)];
}

struct Broadcast : Benchmark {
  static constexpr int rows = 8000, columns = 3000;
  Array<float> matrix{rows * columns, uniform(1)}, row{columns, uniform(2)}, out{rows * columns};

  void launch() override {
    addRow<<<8192, 256>>>(matrix.device, row.device, out.device, rows * columns, Divisor(columns));
  }
  bool correct() override {
    return matches(out, [&](size_t i) { return matrix[i] + row[i % columns]; }, 0);
  }
};

BENCHMARK("broadcast", Broadcast);
