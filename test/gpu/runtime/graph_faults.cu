// A node of a graph is checked against the allocations of each replay.
// EXPECT: fault global write
// ENV: PTXGUARD_OPTIONS=halt_on_error=0
// OUTPUT: use-after-free
// OUTPUT: which has 1000 bytes
// OUTPUT: which has 2400 bytes
// OUTPUT: which has 44 bytes
#include "host.h"

// clang-format off
__global__ void replayed_after_free(int *p) { *p = 1; } // FAULT
__global__ void past_temporary(int *p) { p[threadIdx.x] = 1; } // FAULT
__global__ void past_loaded(int **p) { (*p)[threadIdx.x] = 1; } // FAULT
__global__ void updated_unseen(int *p) { p[threadIdx.x] = 1; } // FAULT
__global__ void launched_unseen(int *p) { p[threadIdx.x] = 1; } // FAULT
// clang-format on

int main() {
  cudaStream_t stream = new_stream();
  int **slot = zeros<int *>(1), *large = zeros<int>(1000), *small = zeros<int>(11);
  auto graph_of = [&](auto work) { return instantiate(capture(stream, work)); };

  CHECK(cudaGraphLaunch(graph_of([&] {
                          int *p;
                          CHECK(cudaMallocAsync(&p, 1000, stream));
                          past_temporary<<<1, 251, 0, stream>>>(p);
                          CHECK(cudaFreeAsync(p, stream));
                        }),
                        stream));

  cudaGraphExec_t loads = graph_of([&] { past_loaded<<<1, 601, 0, stream>>>(slot); });
  int *later = zeros<int>(600);
  CHECK(cudaMemcpyAsync(slot, &later, sizeof later, cudaMemcpyHostToDevice, stream));
  CHECK(cudaGraphLaunch(loads, stream));

  cudaGraph_t graph = capture(stream, [&] { updated_unseen<<<1, 12, 0, stream>>>(large); });
  cudaGraphExec_t updated = instantiate(graph);
  cudaGraphNode_t node;
  size_t one = 1;
  CUDA_KERNEL_NODE_PARAMS launch;
  void *list[] = {&small};
  CHECK(cudaGraphGetNodes(graph, &node, &one));
  CHECK(DRIVER(cuGraphKernelNodeGetParams)(node, &launch));
  launch.kernelParams = list;
  CHECK(DRIVER(cuGraphExecKernelNodeSetParams)(updated, node, &launch));
  CHECK(cudaGraphLaunch(updated, stream));

  int *last = zeros<int>(5);
  CHECK(
      DRIVER(cuGraphLaunch)(graph_of([&] { launched_unseen<<<1, 6, 0, stream>>>(last); }), stream));

  cudaGraphExec_t replayed = graph_of([&] { replayed_after_free<<<1, 1, 0, stream>>>(large); });
  CHECK(cudaGraphLaunch(replayed, stream));
  CHECK(cudaFree(large));
  CHECK(cudaGraphLaunch(replayed, stream));
  CHECK(cudaDeviceSynchronize());
}
