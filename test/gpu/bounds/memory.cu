// Each kind of memory, at its last element and one past it.
// EXPECT: fault
// ENV: PTXGUARD_OPTIONS=halt_on_error=0
// OUTPUT: PASS
// FLAGS: -lcuda
// OUTPUT: ptxguard: summary:
#include "../edge.h"
#include "ptxguard/Allocator.h"
#include <cuda.h>

__global__ void put(char *p, int i) {
  p[i] = 1; // FAULT out-of-bounds global write
  finish();
}

__global__ void putThrough(char **table, int i) {
  table[0][i] = 1; // FAULT out-of-bounds global write
  finish();
}

__global__ void putFreed(char *p, int i) {
  p[i] = 1; // FAULT use-after-free global write
  finish();
}

__global__ void putNull(char *p, int i) {
  p[i] = 1; // FAULT null-pointer global write
  finish();
}

// Two mappings in one reservation. Sets the size of both.
static char *reserve(int &bytes) {
  CUmemAllocationProp kind{};
  kind.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  kind.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  size_t page;
  CUdeviceptr base;
  CHECK(cuMemGetAllocationGranularity(&page, &kind, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
  CHECK(cuMemAddressReserve(&base, 2 * page, 0, 0, 0));
  for (size_t at : {size_t(0), page}) {
    CUmemGenericAllocationHandle memory;
    CHECK(cuMemCreate(&memory, page, &kind, 0));
    CHECK(cuMemMap(base + at, page, 0, memory, 0));
  }
  CUmemAccessDesc access{kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CHECK(cuMemSetAccess(base, 2 * page, &access, 1));
  bytes = 2 * page;
  return (char *)base;
}

int main() {
  char *p, *q;
  for (int bytes : {100, 512, 2 << 20}) {
    CHECK(cudaMalloc(&p, bytes));
    CHECK(cudaMalloc(&q, bytes));
    EDGE(bytes - 1, put<<<1, 1>>>(p, i));
    EDGE(9, put<<<1, 1>>>(q + bytes - 10, i));
    CHECK(cudaMallocAsync(&p, bytes, nullptr));
    CHECK(cudaMallocAsync(&q, bytes, nullptr));
    EDGE(bytes - 1, put<<<1, 1>>>(p, i));
    CHECK(cudaMallocHost(&p, bytes));
    CHECK(cudaMallocHost(&q, bytes));
    EDGE(bytes - 1, put<<<1, 1>>>(p, i));
  }

  size_t pitch;
  CHECK(cudaMallocPitch(&p, &pitch, 100, 3));
  EDGE(3 * pitch - 1, put<<<1, 1>>>(p, i));

  cudaPitchedPtr volume;
  CHECK(cudaMalloc3D(&volume, {100, 3, 2}));
  char **table = to_device(std::vector{(char *)volume.ptr});
  EDGE(6 * volume.pitch - 1, putThrough<<<1, 1>>>(table, i));

  // The runtime does not see the driver's calls, nor those of code built without the plugin.
  CHECK(cuMemAlloc((CUdeviceptr *)&p, 100));
  EDGE(99, put<<<1, 1>>>(p, i));

  int reserved;
  p = reserve(reserved);
  EDGE(reserved - 1, put<<<1, 1>>>(p, i));

  char *pool = zeros<char>(1000);
  ptxguard_declare_allocation(pool + 100, 50);
  EDGE(49, put<<<1, 1>>>(pool + 100, i));
  ptxguard_forget_allocation(pool + 100);
  EDGE(899, put<<<1, 1>>>(pool + 100, i));

  CHECK(cudaFree(pool));
  REQUIRE(!finishes([&](int i) { putFreed<<<1, 1>>>(pool, i); }, 0));
  REQUIRE(!finishes([&](int i) { putNull<<<1, 1>>>(nullptr, i); }, 8));
  puts("PASS");
}
