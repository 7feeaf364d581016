// A graph keeps the large arguments it was built with, for as long as it or an instance lives.
// EXPECT: runs
#include "../check.h"

constexpr int N = 10000;

struct Table {
  int entry[N];
};

__global__ void add(int *sum, Table table) { atomicAdd(sum, table.entry[N - 1]); }

Table table;
cudaStream_t stream;
int *sum;

Table &holding(int value) {
  table.entry[N - 1] = value;
  return table;
}

// Takes and overwrites any copy that was given up too early, then runs the graph twice.
bool adds(cudaGraphExec_t instance, int expected) {
  for (int i = 0; i < 8; ++i) add<<<1, 1, 0, stream>>>(sum + 1, holding(-1));
  CHECK(cudaMemsetAsync(sum, 0, sizeof *sum, stream));
  CHECK(cudaGraphLaunch(instance, stream));
  CHECK(cudaGraphLaunch(instance, stream));
  CHECK(cudaStreamSynchronize(stream));
  return *sum == 2 * expected;
}

cudaGraph_t capture(int first, int second) {
  cudaGraph_t graph;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  add<<<1, 1, 0, stream>>>(sum, holding(first));
  add<<<1, 1, 0, stream>>>(sum, holding(second));
  CHECK(cudaStreamEndCapture(stream, &graph));
  return graph;
}

cudaGraphExec_t instantiate(cudaGraph_t graph) {
  cudaGraphExec_t instance;
  CHECK(cudaGraphInstantiate(&instance, graph));
  return instance;
}

void capturedGraphs() {
  cudaGraph_t graph = capture(1, 20), clone;
  size_t nodes;
  CHECK(cudaGraphGetNodes(graph, nullptr, &nodes));
  REQUIRE(nodes == 2);
  CHECK(cudaGraphClone(&clone, graph));
  CHECK(cudaGraphDestroy(graph));
  cudaGraphExec_t instance = instantiate(clone);
  CHECK(cudaGraphDestroy(clone));
  REQUIRE(adds(instance, 21));

  cudaGraphExecUpdateResultInfo result;
  graph = capture(300, 4000);
  CHECK(cudaGraphExecUpdate(instance, graph, &result));
  CHECK(cudaGraphDestroy(graph));
  REQUIRE(adds(instance, 4300));
  CHECK(cudaGraphExecDestroy(instance));
}

void builtGraphs() {
  cudaGraph_t graph;
  cudaGraphNode_t node, second;
  void *arguments[] = {(void *)&sum, &holding(5)};
  cudaKernelNodeParams launch = {(void *)add, 1, 1, 0, arguments};
  CHECK(cudaGraphCreate(&graph, 0));
  CHECK(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &launch));
  cudaGraphExec_t instance = instantiate(graph);
  REQUIRE(adds(instance, 5));

  holding(6);
  CHECK(cudaGraphKernelNodeSetParams(node, &launch));
  REQUIRE(adds(instantiate(graph), 6));
  REQUIRE(adds(instance, 5));

  // Changing an instance leaves the launches that are already queued alone.
  *sum = 0;
  for (int i = 1; i <= 100; ++i) {
    holding(i);
    CHECK(cudaGraphExecKernelNodeSetParams(instance, node, &launch));
    CHECK(cudaGraphLaunch(instance, stream));
  }
  CHECK(cudaStreamSynchronize(stream));
  REQUIRE(*sum == 5050);

  cudaKernelNodeParams read;
  CHECK(cudaGraphKernelNodeGetParams(node, &read));
  read.gridDim = 3;
  CHECK(cudaGraphKernelNodeSetParams(node, &read));
  REQUIRE(adds(instantiate(graph), 18));

  cudaGraphNodeParams any = {cudaGraphNodeTypeKernel};
  any.kernel.func = (void *)add;
  any.kernel.gridDim = any.kernel.blockDim = dim3(1);
  any.kernel.kernelParams = arguments;
  holding(100);
#if CUDART_VERSION < 13000
  CHECK(cudaGraphAddNode(&second, graph, nullptr, 0, &any));
#else
  CHECK(cudaGraphAddNode(&second, graph, nullptr, nullptr, 0, &any));
#endif
  REQUIRE(adds(instantiate(graph), 118));
}

int main() {
  sum = pinned<int>(2);
  CHECK(cudaStreamCreate(&stream));
  capturedGraphs();
  builtGraphs();
  puts("PASS");
}
