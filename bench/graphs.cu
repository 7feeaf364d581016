// What checks cost in a graph that is replayed. The kernels launch on the default stream, which can
// be captured only if it is the thread's own.
// COMPARE: stock
// FLAGS: -Xclang -fgpu-default-stream=per-thread
#include "driver/benchmark.h"
#include "driver/figures.h"

#undef BENCHMARK
#define BENCHMARK(name, Type) static_assert(true)
// NOLINTBEGIN(bugprone-suspicious-include)
#include "kernels/convolution.cu"
#include "kernels/gather.cu"
#include "kernels/matmul_tiled.cu"
#include "kernels/stencil.cu"
#include "kernels/transpose.cu"
#include "kernels/vector_add.cu"
// NOLINTEND(bugprone-suspicious-include)

template <class Work> static cudaGraphExec_t capture(int repeats, Work work) {
  cudaGraph_t graph;
  cudaGraphExec_t ready;
  CHECK(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
  for (int i = 0; i < repeats; ++i) work();
  CHECK(cudaStreamEndCapture(cudaStreamPerThread, &graph));
  CHECK(cudaGraphInstantiate(&ready, graph));
  CHECK(cudaGraphDestroy(graph));
  return ready;
}

static double replay(cudaGraphExec_t graph) {
  return microseconds([&] { CHECK(cudaGraphLaunch(graph, cudaStreamPerThread)); });
}

// Returns 1 if the result is wrong.
template <class Kernel> static int timeInGraph(const std::string &name) {
  Kernel kernel;
  cudaGraphExec_t once = capture(1, [&] { kernel.launch(); });
  replay(once);
  int wrong = !kernel.correct();

  constexpr int kNodes = 8;
  cudaGraphExec_t batch = capture(kNodes, [&] { kernel.launch(); });
  figure(name + " as a node, µs", untilDone([&] { replay(batch); }) / kNodes);
  CHECK(cudaGraphExecDestroy(once));
  CHECK(cudaGraphExecDestroy(batch));
  return wrong;
}

__global__ void countUp(int *counts, const int *steps, int n) {
  if (int i = threadIdx.x; i < n) counts[i] += steps[i];
}

static int timeSmallNodes() {
  constexpr int kN = 100, kNodes = 10;
  Array<int> counts(kN, [](size_t) { return 0; }), steps(kN, [](size_t i) { return int(i); });
  cudaGraphExec_t graph =
      capture(kNodes, [&] { countUp<<<1, 128>>>(counts.device, steps.device, kN); });
  int replays = 0;
  auto step = [&](int) {
    ++replays;
    return replay(graph);
  };
  figures("A graph of 10 small kernels", costOf(step));
  figures("The same, after a new allocation", costOf([&](int i) {
            void *temporary;
            CHECK(cudaMallocAsync(&temporary, 1 + randomBits(i) % 4096, cudaStreamPerThread));
            double host = step(i);
            CHECK(cudaFreeAsync(temporary, cudaStreamPerThread));
            return host;
          }));
  CHECK(cudaGraphExecDestroy(graph));
  return !matches(counts, [&](size_t i) { return double(i) * kNodes * replays; }, 0);
}

int main() {
  int wrong = timeSmallNodes();
  wrong += timeInGraph<Convolution>("convolution");
  wrong += timeInGraph<Gather>("gather");
  wrong += timeInGraph<MatmulTiled>("matmul_tiled");
  wrong += timeInGraph<Stencil>("stencil");
  wrong += timeInGraph<Transpose>("transpose");
  wrong += timeInGraph<VectorAdd>("vector_add");
  return verdict(wrong);
}
