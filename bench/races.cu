// What races=on costs a program that launches each kernel 100 times. Run it with
// PTXGUARD_OPTIONS=sample_races=0 too, for every block of every launch. Its argument is another
// number of launches, for a slower checker.
// COMPARE: stock
// GUARDED: -mllvm -ptxguard-races=on
#include "driver/benchmark.h"
#include "driver/figures.h"

#undef BENCHMARK
#define BENCHMARK(name, Type) static_assert(true)
// NOLINTBEGIN(bugprone-suspicious-include)
#include "kernels/cub_sort.cu"
#include "kernels/histogram.cu"
#include "kernels/matmul_tiled.cu"
#include "kernels/nbody.cu"
#include "kernels/reduction.cu"
#include "kernels/scan.cu"
#include "kernels/transpose.cu"
// NOLINTEND(bugprone-suspicious-include)

static int launches = 100;

// Returns 1 if the result is wrong. The first launch is timed too, since it is always checked.
template <class Kernel> static int time(const std::string &name) {
  Kernel kernel;
  auto launch = [&](int count) {
    return microseconds([&] {
      for (int i = 0; i < count; ++i) kernel.launch();
      CHECK(cudaDeviceSynchronize());
    });
  };
  double first = launch(1);
  int wrong = !kernel.correct();
  figure(name + ": the first launch, µs", first);
  figure(name + ": all launches, µs", first + launch(launches - 1));
  return wrong;
}

__global__ void warmUp(int *out) { *out = 1; }

int main(int argc, char **argv) {
  if (argc > 1) launches = std::stoi(argv[1]);
  Array<int> word(1);
  warmUp<<<1, 1>>>(word.device);
  CHECK(cudaDeviceSynchronize());
  int wrong = time<Reduction>("reduction");
  wrong += time<Transpose>("transpose");
  wrong += time<MatmulTiled>("matmul_tiled");
  wrong += time<Histogram>("histogram");
  wrong += time<Scan>("scan");
  wrong += time<NBody>("nbody");
  wrong += time<CubSort>("cub_sort");
  return verdict(wrong);
}
