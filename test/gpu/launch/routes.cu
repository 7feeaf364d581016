// Each way to start a kernel passes its bounds.
// EXPECT: fault
// ENV: PTXGUARD_OPTIONS=halt_on_error=0
// OUTPUT: PASS
// FLAGS: -Xclang -fgpu-default-stream=per-thread
#include "../edge.h"
#include <thread>

__global__ void put(int *p, int i) {
  p[i] = 1; // FAULT global write
  finish();
}

static void replay(cudaGraph_t graph) {
  cudaGraphExec_t ready;
  CHECK(cudaGraphInstantiate(&ready, graph));
  CHECK(cudaGraphLaunch(ready, nullptr));
}

static void captured(int *p, int i) {
  cudaGraph_t graph;
  CHECK(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
  put<<<1, 1>>>(p, i);
  CHECK(cudaStreamEndCapture(cudaStreamPerThread, &graph));
  replay(graph);
}

enum class Update { None, Node, Instance };

static void built(int *p, int i, Update update) {
  int first = update == Update::None ? i : 0;
  void *before[] = {&p, &first}, *after[] = {&p, &i};
  cudaKernelNodeParams kernel{(void *)put, 1, 1, 0, before, nullptr};
  cudaGraph_t graph;
  cudaGraphNode_t node;
  CHECK(cudaGraphCreate(&graph, 0));
  CHECK(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &kernel));
  CHECK(cudaGraphKernelNodeGetParams(node, &kernel));
  REQUIRE(kernel.func == (void *)put);
  kernel.kernelParams = after;
  if (update == Update::Node) CHECK(cudaGraphKernelNodeSetParams(node, &kernel));
  if (update != Update::Instance) return replay(graph);
  cudaGraphExec_t ready;
  CHECK(cudaGraphInstantiate(&ready, graph));
  CHECK(cudaGraphExecKernelNodeSetParams(ready, node, &kernel));
  CHECK(cudaGraphLaunch(ready, nullptr));
}

// A program that captures again and updates needs the same entry or one that may replace it.
static void recaptured(int *p, int i) {
  cudaGraphExec_t ready = nullptr;
  for (int index : {0, i}) {
    cudaGraph_t graph;
    cudaGraphExecUpdateResultInfo info;
    CHECK(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
    put<<<1, 1>>>(p, index);
    CHECK(cudaStreamEndCapture(cudaStreamPerThread, &graph));
    CHECK(ready ? cudaGraphExecUpdate(ready, graph, &info) : cudaGraphInstantiate(&ready, graph));
  }
  CHECK(cudaGraphLaunch(ready, nullptr));
}

int main() {
  int *p = zeros<int>(10);
  EDGE(9, captured(p, i));
  EDGE(9, put<<<1, 1>>>(p, i));
  EDGE(9, void *all[] = {&p, &i}; CHECK(cudaLaunchKernel((void *)put, 1, 1, all)));
  EDGE(9, void *all[] = {&p, &i}; CHECK(cudaLaunchCooperativeKernel((void *)put, 1, 1, all)));
  EDGE(9, cudaLaunchConfig_t config{1, 1}; CHECK(cudaLaunchKernelEx(&config, put, p, i)));
  cudaKernel_t handle;
  CHECK(cudaGetKernel(&handle, (void *)put));
  EDGE(9, void *all[] = {&p, &i}; CHECK(cudaLaunchKernel((void *)handle, 1, 1, all, 0, nullptr)));
  EDGE(9, std::thread([&] { put<<<1, 1>>>(p, i); }).join());
  EDGE(9, recaptured(p, i));
  for (Update update : {Update::None, Update::Node, Update::Instance}) EDGE(9, built(p, i, update));

  CHECK(cudaFuncSetAttribute(put, cudaFuncAttributeMaxDynamicSharedMemorySize, 60 << 10));
  EDGE(9, put<<<1, 1, 60 << 10>>>(p, i));

  put<<<1, 2048>>>(p, 0);
  REQUIRE(cudaGetLastError() != cudaSuccess);
  puts("PASS");
}
