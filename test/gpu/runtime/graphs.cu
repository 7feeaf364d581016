// A graph's nodes are changed, and its buffers replaced, in every way that leaves it correct.
// EXPECT: clean
#include "host.h"

__global__ void count(int *p, const int *n) {
  for (int i = threadIdx.x; i < *n; i += blockDim.x) p[i] = i;
}

__global__ void copy_last(const int *from, int n, int *out) { *out = from[n - 1]; }

cudaStream_t stream;

cudaGraphNode_t only_node(cudaGraph_t graph) {
  cudaGraphNode_t node;
  size_t one = 1;
  CHECK(cudaGraphGetNodes(graph, &node, &one));
  return node;
}

void buffer_regrown(bool is_seen) {
  int *n = on_device(1010), *p = zeros<int>(1000), *grown;
  cudaGraphExec_t graph = instantiate(capture(stream, [&] { count<<<1, 128, 0, stream>>>(p, n); }));
  CHECK(cudaFree(p));
  CHECK(cudaMalloc(&grown, 4040));
  REQUIRE(grown == p);
  CHECK(is_seen ? int(cudaGraphLaunch(graph, stream)) : int(DRIVER(cuGraphLaunch)(graph, stream)));
  REQUIRE(value_at(p + 1009) == 1009);
}

void new_list_through_the_driver() {
  int *n = on_device(5000), *small = zeros<int>(10), *large = zeros<int>(5000);
  cudaGraph_t graph = capture(stream, [&] { count<<<1, 128, 0, stream>>>(small, n); });
  cudaGraphExec_t instance = instantiate(graph);
  CUDA_KERNEL_NODE_PARAMS node;
  CHECK(DRIVER(cuGraphKernelNodeGetParams)(only_node(graph), &node));
  void *list[] = {&large, &n, nullptr};
  node.kernelParams = list;
  node.blockDimX = 1024;
  CHECK(DRIVER(cuGraphExecKernelNodeSetParams)(instance, only_node(graph), &node));
  CHECK(cudaGraphLaunch(instance, stream));
  REQUIRE(value_at(large + 4999) == 4999);
}

void temporaries_that_share_an_address() {
  int *sizes = to_device<int>({100, 3000, 50}), *out = zeros<int>(3);
  CHECK(cudaDeviceSynchronize());
  cudaGraphExec_t graph = instantiate(capture(stream, [&] {
    int step = 0;
    for (int n : {100, 3000, 50}) {
      int *p;
      CHECK(n == 3000 ? int(DRIVER(cuMemAllocAsync)((CUdeviceptr *)&p, n * sizeof(int), stream))
                      : int(cudaMallocAsync(&p, n * sizeof(int), stream)));
      count<<<1, 128, 0, stream>>>(p, sizes + step);
      copy_last<<<1, 1, 0, stream>>>(p, n, out + step++);
      CHECK(cudaFreeAsync(p, stream));
    }
  }));
  for (int replay = 0; replay < 2; ++replay) CHECK(cudaGraphLaunch(graph, stream));
  REQUIRE(value_at(out) == 99 && value_at(out + 1) == 2999 && value_at(out + 2) == 49);
}

__global__ void stage(int *out, const int *at) {
  extern __shared__ int staged[];
  staged[*at] = 7;
  *out = staged[*at];
}

void attribute_set_unseen() {
  int *out = zeros<int>(1), *at = on_device(20000);
  cudaFunction_t function;
  capture(stream, [&] { stage<<<1, 1, 4, stream>>>(out, at); });
  CHECK(cudaGetFuncBySymbol(&function, (void *)stage));
  CHECK(
      DRIVER(cuFuncSetAttribute)(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 90000));
  CHECK(cudaGraphLaunch(
      instantiate(capture(stream, [&] { stage<<<1, 1, 90000, stream>>>(out, at); })), stream));
  REQUIRE(value_at(out) == 7);
}

// The error is that of the launch, and not of a capture that an earlier attempt has spoilt.
void refused_while_capturing(int blocks, int threads) {
  int *p = zeros<int>(1), *n = on_device(1);
  cudaGraph_t graph;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  count<<<blocks, threads, 0, stream>>>(p, n);
  cudaError_t error = cudaGetLastError();
  REQUIRE(error == cudaErrorInvalidValue || error == cudaErrorInvalidConfiguration);
  cudaStreamEndCapture(stream, &graph);
  cudaGetLastError();
}

// Loading a function would make it wait for the gate.
void captured_beside_a_running_kernel() {
  int *p = zeros<int>(1), *n = on_device(1);
  count<<<1, 1>>>(p, n);
  CHECK(cudaDeviceSynchronize());
  Gate *gate = closed_gate(new_stream());
  CHECK(cudaGraphLaunch(instantiate(capture(stream, [&] { count<<<1, 1, 0, stream>>>(p, n); })),
                        stream));
  CHECK(cudaStreamSynchronize(stream));
  open_gate(gate);
}

int main() {
  stream = new_stream();
  captured_beside_a_running_kernel();
  buffer_regrown(true);
  buffer_regrown(false);
  new_list_through_the_driver();
  temporaries_that_share_an_address();
  attribute_set_unseen();
  refused_while_capturing(0, 1);
  refused_while_capturing(1, 2048);
  puts("PASS");
}
