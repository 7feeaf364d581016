// The random host programs of test/host/Random, on a GPU and in one process. The arguments are the
// first seed and the number of programs.
// EXPECT: clean
#include "../../host/Random/HostProgram.h"
#include <unistd.h>

STORE_KERNELS(0)
STORE_KERNELS(1)
STORE_KERNELS(2)
STORE_KERNELS(3)
STORE_KERNELS(4)
STORE_KERNELS(5)
STORE_KERNELS(6)
STORE_KERNELS(7)

#define COPY(n) {direct##n, indexed##n, loaded##n}
static void (*const copies[][3])(int *, StoreSlot *, int, int) = {
    COPY(0), COPY(1), COPY(2), COPY(3), COPY(4), COPY(5), COPY(6), COPY(7)};

// The host counts the gates that it has opened.
struct Gates {
  volatile unsigned opened, timedOut;
};

__global__ void gate(Gates *gates, unsigned number) {
  for (int naps = 0; gates->opened < number; ++naps) {
    if (naps == 30000) {
      gates->timedOut = 1;
      return;
    }
    __nanosleep(100000);
  }
}

// In here, CUDA's types are those that the host runtime declares for itself.
namespace ptxguard::host::random {
template <class To, class From> static To as(From handle) { return reinterpret_cast<To>(handle); }

struct GPUBackend : Backend {
  GPUBackend() { begin(); }

  int begin() {
    copy = 0;
    if (int error = cudaMallocHost(&gates, sizeof *gates)) return error;
    gates->opened = gates->timedOut = 0;
    return 0;
  }

  void enterThread() override { cudaSetDevice(0); }
  int reset() override {
    int error = cudaDeviceReset();
    return error ? error : begin();
  }
  int synchronize() override { return cudaDeviceSynchronize(); }

  int allocate(Memory kind, void **pointer, size_t size, CUstream stream) override {
    if (kind == Memory::Device) return cudaMalloc(pointer, size);
    if (kind == Memory::Pinned) return cudaMallocHost(pointer, size);
    return cudaMallocAsync(pointer, size, as<cudaStream_t>(stream));
  }
  int release(Memory kind, void *pointer, CUstream stream) override {
    if (kind == Memory::Device) return cudaFree(pointer);
    if (kind == Memory::Pinned) return cudaFreeHost(pointer);
    return cudaFreeAsync(pointer, as<cudaStream_t>(stream));
  }

  const void *symbolOf(StoreKernel kernel) override {
    return as<const void *>(copies[copy][static_cast<int>(kernel)]);
  }
  bool takeUnreportedKernels() override { return ++copy < std::size(copies); }
  int launch(const RuntimeKernelNode &wanted, CUstream stream) override {
    return cudaLaunchKernel(wanted.Symbol, 1, wanted.Shape.Block.X, wanted.Parameters, 0,
                            as<cudaStream_t>(stream));
  }

  int beginCapture(CUstream stream, int mode) override {
    return cudaStreamBeginCapture(as<cudaStream_t>(stream), cudaStreamCaptureMode(mode));
  }
  int endCapture(CUstream stream, CUgraph *graph) override {
    return cudaStreamEndCapture(as<cudaStream_t>(stream), as<cudaGraph_t *>(graph));
  }
  int addNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies, size_t count,
              const RuntimeKernelNode &wanted) override {
    return cudaGraphAddKernelNode(as<cudaGraphNode_t *>(node), as<cudaGraph_t>(graph),
                                  as<const cudaGraphNode_t *>(dependencies), count,
                                  as<const cudaKernelNodeParams *>(&wanted));
  }
  int getNode(CUgraphNode node, RuntimeKernelNode &held) override {
    return cudaGraphKernelNodeGetParams(as<cudaGraphNode_t>(node),
                                        as<cudaKernelNodeParams *>(&held));
  }
  int setNode(CUgraphNode node, const RuntimeKernelNode &wanted) override {
    return cudaGraphKernelNodeSetParams(as<cudaGraphNode_t>(node),
                                        as<const cudaKernelNodeParams *>(&wanted));
  }
  int setNode(CUgraphExec exec, CUgraphNode node, const RuntimeKernelNode &wanted) override {
    return cudaGraphExecKernelNodeSetParams(as<cudaGraphExec_t>(exec), as<cudaGraphNode_t>(node),
                                            as<const cudaKernelNodeParams *>(&wanted));
  }
  int instantiate(CUgraphExec *exec, CUgraph graph) override {
    return cudaGraphInstantiate(as<cudaGraphExec_t *>(exec), as<cudaGraph_t>(graph));
  }
  int update(CUgraphExec exec, CUgraph graph) override {
    cudaGraphExecUpdateResultInfo why;
    return cudaGraphExecUpdate(as<cudaGraphExec_t>(exec), as<cudaGraph_t>(graph), &why);
  }
  int replay(CUgraphExec exec, CUstream stream) override {
    return cudaGraphLaunch(as<cudaGraphExec_t>(exec), as<cudaStream_t>(stream));
  }
  int destroy(CUgraphExec exec) override { return cudaGraphExecDestroy(as<cudaGraphExec_t>(exec)); }
  int destroy(CUgraph graph) override { return cudaGraphDestroy(as<cudaGraph_t>(graph)); }

  void closeGate(CUstream stream) override {
    gate<<<1, 1, 0, as<cudaStream_t>(stream)>>>(gates, gates->opened + 1);
  }
  bool openGate() override {
    gates->opened = gates->opened + 1;
    return !gates->timedOut && !cudaGetLastError();
  }

  size_t copy = 0;
  Gates *gates = nullptr;
};
} // namespace ptxguard::host::random

int main(int argc, char **argv) {
  using namespace ptxguard::host::random;
  uint64_t first = argc > 1 ? strtoull(argv[1], nullptr, 10) : 0;
  uint64_t count = argc > 2 ? strtoull(argv[2], nullptr, 10) : 40;
  Log reports;
  Tally totals;
  GPUBackend gpu;
  Session session{gpu, reports, totals, /*PrintsSteps=*/false};
  for (uint64_t seed = first; seed < first + count; ++seed) {
    alarm(60);
    HostProgram(session, seed).run();
  }
  printf("%sPASS\n", totals.describe().c_str());
}
