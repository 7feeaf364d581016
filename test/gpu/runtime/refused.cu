// Each call that CUDA refuses draws one warning with its line and cause, and the program sees
// CUDA's own error.
// EXPECT: clean
#include "said.h"

__global__ void plain(int *p) { *p = 1; }
__global__ __launch_bounds__(128) void bounded(int *p) { *p = 1; }
__global__ void __cluster_dims__(2) paired(int *p) { *p = 1; }

__device__ int table[50];

void refused(int error, const char *cause, int line = __builtin_LINE()) {
  REQUIRE(error && error == cudaGetLastError());
  expect_said({"warning: CUDA refused", "refused.cu:" + std::to_string(line), cause}, line);
  CHECK(cudaDeviceSynchronize());
}

#define LAUNCH(...) (__VA_ARGS__, cudaPeekAtLastError())

int in_clusters(int *p, unsigned blocks, unsigned size) {
  cudaLaunchAttribute cluster{cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {size, 1, 1};
  cudaLaunchConfig_t config{blocks, 32, 0, nullptr, &cluster, 1};
  return cudaLaunchKernelEx(&config, plain, p);
}

void launches() {
  int *p = zeros<int>(1);
  void *arguments[] = {&p};
  refused(LAUNCH(plain<<<0, 1>>>(p)), "the grid has 0 blocks along x");
  refused(LAUNCH(plain<<<dim3(1, 70000), 1>>>(p)), "along y, and the limit is 65535");
  refused(LAUNCH(plain<<<1, dim3(1, 1, 65)>>>(p)), "65 threads along z");
  refused(LAUNCH(plain<<<1, dim3(64, 32)>>>(p)), "= 2048 threads");
  refused(LAUNCH(bounded<<<1, 256>>>(p)), "launch bounds allow 128");
  refused(LAUNCH(plain<<<1, 1, 300000>>>(p)), "300000 bytes");
  refused(LAUNCH(plain<<<1, 1, size_t(-4)>>>(p)), "-4 bytes");
  refused(LAUNCH(paired<<<3, 1>>>(p)), "no multiple of the 2");
  refused(in_clusters(p, 32, 32), "a cluster has 32 blocks");
  refused(cudaLaunchCooperativeKernel(plain, 100000, 256, arguments), "must run at once");
  refused(cudaLaunchKernel(launches, 1, 1, arguments), "no kernel at that address");
  auto limit = cudaFuncAttributeMaxDynamicSharedMemorySize;
  refused(cudaFuncSetAttribute(plain, limit, 1 << 20), "1048576 bytes");

  for (int round = 0; round < 3; ++round) plain<<<round, 2000>>>(p);
  refused(cudaPeekAtLastError(), "0 blocks", __LINE__ - 1);
}

// A buffer of 512 bytes is padded, and one of 200 is not.
void transfers(size_t size) {
  std::string has = "which has " + std::to_string(size) + " bytes";
  char *p = zeros<char>(size), *large = zeros<char>(4000), *locked = pinned<char>(size), host[600];
  auto in = cudaMemcpyHostToDevice, out = cudaMemcpyDeviceToHost;
  int errors[] = {
      cudaMemset(p, 1, size + 1),
      cudaMemsetAsync(p + 8, 1, size - 7),
      cudaMemset2D(p, size / 2 + 1, 1, size / 2, 2),
      cudaMemset3D({p, size / 2 + 1, size / 2, 1}, 1, {size / 2, 1, 2}),
      cudaMemcpy(p, host, size + 1, in),
      cudaMemcpyAsync(host, p, size + 1, out),
      cudaMemcpy(large, locked, size + 1, cudaMemcpyDefault),
      cudaMemcpy2D(host, 300, p, size / 2 + 1, size / 2, 2, out),
      cudaMemcpyPeer(p, 0, large, 0, size + 1),
      cudaMemcpyFromSymbol(p + size - 3, table, 4, 0, cudaMemcpyDeviceToDevice),
  };
  for (int error : errors) REQUIRE(error == cudaErrorInvalidValue);
  cudaMemcpy3DParms volume{};
  volume.srcPtr = {host, 300, 300, 1};
  volume.dstPtr = {p, size / 2 + 1, size / 2, 1};
  volume.extent = {size / 2, 1, 2};
  volume.kind = in;
  REQUIRE(cudaMemcpy3D(&volume) == cudaErrorInvalidValue);
  REQUIRE(cudaGetLastError() == cudaErrorInvalidValue);
  REQUIRE(from_device(p, size) == std::vector<char>(size));

  std::string text = said();
  int count = 0;
  for (size_t at = 0; (at = text.find(has, at)) != text.npos; ++at) ++count;
  // The second time, each line has had its warning.
  REQUIRE(count == (size == 512 ? 11 : 0));
  CHECK(cudaMemset(p, 1, size));
  CHECK(cudaMemcpy(large, locked, size, in));
}

void mix_ups() {
  int *p = zeros<int>(50), *locked = pinned<int>(1), host[60] = {};
  refused(cudaMemcpy(host, p, 4, cudaMemcpyHostToDevice), "seem swapped");
  refused(cudaMemcpy(&p, host, 4, cudaMemcpyHostToDevice), "an & too many");
  refused(cudaMemcpy(table, host, 4, cudaMemcpyHostToDevice), "cudaGetSymbolAddress");
  refused(cudaMemcpy(p, nullptr, 4, cudaMemcpyHostToDevice), "its source is null");
  refused(cudaMemcpy2D(p, 10, host, 50, 20, 2, cudaMemcpyHostToDevice), "is only 10");
  refused(cudaMemcpyToSymbol(table, host, 8, 196), "from byte 196 of the variable, which has 200");
  refused(cudaMemcpyToSymbol("table", host, 4), "not its name");
  refused(cudaMemcpyToSymbol(table, host, 4, 0, cudaMemcpyDeviceToHost), "fit its destination");
  refused(cudaMalloc(&locked, size_t(-400)), "-400 bytes");
  locked = pinned<int>(1);
  refused(cudaFree(p + 2), "is byte 8 of an allocation of 200 bytes");
  refused(cudaFree(host), "ordinary host memory");
  refused(cudaFree(locked), "which cudaFreeHost frees");
  refused(cudaFreeHost(p), "which cudaFree frees");
  CHECK(cudaFree(p));
  refused(cudaFree(p), ("refused.cu:" + std::to_string(__LINE__ - 1) + ",").c_str());
  refused(cudaMemset(p, 0, 4), "has been freed");
}

void in_a_capture() {
  cudaStream_t stream;
  cudaGraph_t graph;
  CHECK(cudaStreamCreate(&stream));
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  REQUIRE(cudaDeviceSynchronize() == cudaErrorStreamCaptureUnsupported);
  REQUIRE(cudaStreamEndCapture(stream, &graph) == cudaErrorStreamCaptureInvalidated);
  expect_said({"cudaDeviceSynchronize at", "while a stream is being captured"});
}

int main() {
  launches();
  transfers(512);
  transfers(200);
  mix_ups();
  in_a_capture();
  void *huge;
  REQUIRE(cudaMalloc(&huge, size_t(1) << 50) == cudaErrorMemoryAllocation);
  expect_said({});
  return verdict();
}
