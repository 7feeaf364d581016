// The calls that take a node of any type pass bounds too, in the forms of each CUDA.
// EXPECT: fault
// ENV: PTXGUARD_OPTIONS=halt_on_error=0
// OUTPUT: PASS
#include "../edge.h"

__global__ void put(int *p, int i) {
  p[i] = 1; // FAULT global write
  finish();
}

struct Graph {
  // The node starts out with the index `first`, and `now` has `later`.
  Graph(int *p, int first, int later) : p(p), first(first), later(later) {
    CHECK(cudaGraphCreate(&graph, 0));
    any.kernel.func = (void *)put;
    any.kernel.gridDim = any.kernel.blockDim = dim3(1);
    any.kernel.kernelParams = before;
  }

  Graph &add() {
#if CUDART_VERSION < 13000
    CHECK(cudaGraphAddNode(&node, graph, nullptr, 0, &any));
#else
    CHECK(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &any));
#endif
    any.kernel.kernelParams = now;
    return *this;
  }

  void run(bool updateInstance = false) {
    cudaGraphExec_t ready;
    CHECK(cudaGraphInstantiate(&ready, graph));
    if (updateInstance) CHECK(cudaGraphExecNodeSetParams(ready, node, &any));
    CHECK(cudaGraphLaunch(ready, nullptr));
  }

  int *p, first, later;
  void *before[2] = {&p, &first}, *now[2] = {&p, &later};
  cudaGraph_t graph;
  cudaGraphNode_t node;
  cudaGraphNodeParams any{cudaGraphNodeTypeKernel};
};

// The node goes from its checked entry to a proved one, with an argument that it holds itself.
static void resetToOwnArgument(int *p, int i) {
  Graph g(p, 10, i);
  cudaKernelNodeParams held;
  CHECK(cudaGraphKernelNodeGetParams(g.add().node, &held));
  g.now[0] = held.kernelParams[0];
  held.kernelParams = g.now;
  CHECK(cudaGraphKernelNodeSetParams(g.node, &held));
  g.run();
}

#if CUDART_VERSION >= 13020
static void laterFields(int *p) {
  EDGE(9, Graph g(p, i, 0); CHECK(cudaGetKernel(&g.any.kernel.kern, put));
       g.any.kernel.functionType = cudaKernelFunctionTypeKernel; g.add().run());
  EDGE(9, Graph g(p, i, 0); CHECK(cudaGetFuncBySymbol(&g.any.kernel.cuFunc, (void *)put));
       g.any.kernel.functionType = cudaKernelFunctionTypeFunction; g.add().run());

  int driver = 0;
  CHECK(cudaDriverGetVersion(&driver));
  if (driver < 13020) return (void)puts("skipped: what needs a driver for CUDA 13.2");
  EDGE(9, Graph g(p, i, 0); CHECK(cudaDeviceGetExecutionCtx(&g.any.kernel.ctx, 0)); g.add().run());
  // What is read from a node names the program's kernel, and can be set again.
  EDGE(9, Graph g(p, 10, i); cudaGraphNodeParams held{};
       CHECK(cudaGraphNodeGetParams(g.add().node, &held)); REQUIRE(held.kernel.func == (void *)put);
       held.kernel.kernelParams = g.now; CHECK(cudaGraphNodeSetParams(g.node, &held)); g.run());
}
#endif

int main() {
  int *p = zeros<int>(10);
  EDGE(9, Graph(p, i, 0).add().run());
  EDGE(9, Graph g(p, 0, i); g.add(); CHECK(cudaGraphNodeSetParams(g.node, &g.any)); g.run());
  EDGE(9, Graph(p, 0, i).add().run(/*updateInstance=*/true));
  EDGE(9, resetToOwnArgument(p, i));
#if CUDART_VERSION < 13000
  EDGE(9, Graph g(p, i, 0);
       CHECK(cudaGraphAddNode_v2(&g.node, g.graph, nullptr, nullptr, 0, &g.any)); g.run());
#elif CUDART_VERSION >= 13020
  laterFields(p);
#endif
  puts("PASS");
}
