// A product of quantised rows, a warp to a row, in which a table picks each token's matrix.
#include "benchmark.h"

struct Group {
  float scale;
  int packed[8];
};

__global__ void expertRows(const Group *weights, const int *expert, const int *x, float *y,
                           int rows, int groups) {
  int token = blockIdx.y, row = blockIdx.x * blockDim.y + threadIdx.y, part = threadIdx.x % 4;
  const Group *own = weights + (expert[token] * rows + row) * groups;
  float sum = 0;
  for (int g = threadIdx.x / 4; g < groups; g += 8) {
    const int *in = x + (token * groups + g) * 8;
    int dot = __dp4a(own[g].packed[part], in[part], 0);
    sum += own[g].scale * __dp4a(own[g].packed[part + 4], in[part + 4], dot);
  }
  for (int d = 16; d; d /= 2) sum += __shfl_down_sync(~0u, sum, d);
  if (threadIdx.x == 0) y[token * rows + row] = sum;
}

struct ExpertRows : Benchmark {
  static constexpr int experts = 8, tokens = 8, rows = 8192, groups = 32;
  static int smallBytes(size_t i) { return randomBits(i) & 0x0f0f0f0f; }
  Array<Group> weights{experts * rows * groups, [](size_t i) {
                         Group group{uniform(1)(i), {}};
                         for (int k = 0; k < 8; ++k) group.packed[k] = smallBytes(8 * i + k);
                         return group;
                       }};
  Array<int> expert{tokens, below(experts)}, x{tokens * groups * 8, smallBytes};
  Array<float> y{tokens * rows};

  void launch() override {
    expertRows<<<dim3(rows / 4, tokens), dim3(32, 4)>>>(weights.device, expert.device, x.device,
                                                        y.device, rows, groups);
  }
  bool correct() override {
    return matches(y, [&](size_t i) {
      double sum = 0;
      for (int g = 0; g < groups; ++g) {
        const Group &group = weights[(expert[i / rows] * rows + i % rows) * groups + g];
        for (int k = 0; k < 32; ++k)
          sum += group.scale * (group.packed[k / 4] >> k % 4 * 8 & 255) *
                 (x[(i / rows * groups + g) * 8 + k / 4] >> k % 4 * 8 & 255);
      }
      return sum;
    });
  }
};

BENCHMARK("expert_rows", ExpertRows);
