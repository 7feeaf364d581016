// Normalises rows. The bias is optional, and absent.
#include "benchmark.h"

__global__ void normalise(const float *in, const float *bias, float *out, int columns) {
  int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
  float squares = 0;
  for (int c = lane; c < columns; c += 32) squares += in[row * columns + c] * in[row * columns + c];
  for (int d = 16; d > 0; d /= 2) squares += __shfl_xor_sync(~0u, squares, d);
  for (int c = lane; c < columns; c += 32)
    out[row * columns + c] = in[row * columns + c] * rsqrtf(squares) + (bias ? bias[c] : 0);
}

struct OptionalBias : Benchmark {
  static constexpr int rows = 64'000, columns = 384;
  Array<float> in{rows * columns, uniform(1)}, out{rows * columns};

  void launch() override { normalise<<<rows / 8, 256>>>(in.device, nullptr, out.device, columns); }
  bool correct() override {
    return matches(out, [&](size_t i) {
      double squares = 0;
      for (int c = 0; c < columns; ++c) squares += std::pow(in[i - i % columns + c], 2);
      return in[i] / std::sqrt(squares);
    });
  }
};

BENCHMARK("optional_bias", OptionalBias);
