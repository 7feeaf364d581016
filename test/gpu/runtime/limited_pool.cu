// A pool of a fixed size holds as many buffers as it would without ptxguard.
// EXPECT: clean
#include "host.h"

int main() {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.maxSize = 32 << 20;
  cudaMemPool_t pool;
  CHECK(cudaMemPoolCreate(&pool, &properties));
  for (size_t used = 0; used < properties.maxSize; used += 4096) {
    void *buffer;
    CHECK(cudaMallocFromPoolAsync(&buffer, 4096, pool, nullptr));
  }
  puts("PASS");
}
