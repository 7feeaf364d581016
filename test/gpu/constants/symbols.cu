// The host reaches a moved variable by every route that reached it in the bank.
// EXPECT: runs
// OUTPUT: moved constant 'table' (80,000 bytes)
#include "../check.h"
#include <cuda.h>
#include <vector>

constexpr int N = 20000;
__constant__ int table[N];

__global__ void copy(int *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < N) out[i] = table[i];
}

__global__ void fill(int *target, int value) { target[blockIdx.x] = value + blockIdx.x; }

template <class Function> Function *driver(const char *name) {
  void *address;
  CHECK(cudaGetDriverEntryPointByVersion(name, &address, 12000, cudaEnableDefault));
  return (Function *)address;
}

bool kernelSees(int first) {
  static int *out = pinned<int>(N);
  copy<<<(N + 255) / 256, 256>>>(out);
  CHECK(cudaDeviceSynchronize());
  for (int i = 0; i < N; ++i)
    if (out[i] != first + i) return false;
  return true;
}

int main() {
  std::vector<int> host(N);
  for (int i = 0; i < N; ++i) host[i] = 5 + i;
  CHECK(cudaMemcpyToSymbolAsync(table, host.data(), sizeof table));
  REQUIRE(kernelSees(5));

  int *address;
  size_t size;
  CHECK(cudaGetSymbolAddress((void **)&address, table));
  CHECK(cudaGetSymbolSize(&size, table));
  REQUIRE(size == sizeof table);
  // The read-only cache must not carry old entries from one kernel to the next.
  fill<<<N, 1>>>(address, 70);
  REQUIRE(kernelSees(70));
  CHECK(cudaMemcpyFromSymbol(host.data(), table, sizeof table));
  REQUIRE(host[N - 1] == 70 + N - 1);

  cudaFunction_t function;
  CUmodule module;
  CUdeviceptr found;
  CHECK(cudaGetFuncBySymbol(&function, (const void *)copy));
  REQUIRE(!driver<decltype(cuFuncGetModule)>("cuFuncGetModule")(&module, function));
  REQUIRE(
      !driver<decltype(cuModuleGetGlobal)>("cuModuleGetGlobal")(&found, &size, module, "table"));
  REQUIRE(found == (CUdeviceptr)address && size == sizeof table);
  puts("PASS");
}
