// Several steps of a shortest-path sweep in one launch, on tiles that are clamped to the edges.
#include "benchmark.h"
#include <algorithm>

constexpr int kTile = 256;

__global__ void sweep(const int *cost, int *out, int width, int steps) {
  __shared__ int best[kTile];
  int t = threadIdx.x, origin = (kTile - 2 * steps) * blockIdx.x - steps;
  int first = max(0, -origin), last = min(kTile, width - origin) - 1;
  best[t] = 0;
  bool valid = false;
  for (int step = 0; step < steps; ++step) {
    __syncthreads();
    valid = first <= t && t <= last && step < t && t < kTile - 1 - step;
    int next = 0;
    if (valid)
      next = cost[step * width + origin + t] +
             min(best[t], min(best[max(t - 1, first)], best[min(t + 1, last)]));
    __syncthreads();
    best[t] = next;
  }
  if (valid) out[origin + t] = best[t];
}

struct ClampedTile : Benchmark {
  static constexpr int width = 1'600'000, steps = 16;
  Array<int> cost{steps * width, below(100)}, out{width};

  void launch() override {
    sweep<<<ceilDiv(width, kTile - 2 * steps), kTile>>>(cost.device, out.device, width, steps);
  }
  bool correct() override {
    std::vector<int> best(width), next(width);
    for (int step = 0; step < steps; ++step, best.swap(next))
      for (int x = 0; x < width; ++x)
        next[x] = cost[step * width + x] +
                  std::min({best[std::max(x - 1, 0)], best[x], best[std::min(x + 1, width - 1)]});
    return out.fetch() == best;
  }
};

BENCHMARK("clamped_tile", ClampedTile);
