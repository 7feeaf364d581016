// One offset goes into both addresses of a bulk copy, which ptxas 13.0 can get wrong.
// EXPECT: clean
// ENV: PTXGUARD_OPTIONS=launch_proof=0
#include "../check.h"

__global__ void spread(int *out) {
  __shared__ __align__(128) int tile[128];
  tile[threadIdx.x] = threadIdx.x;
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  unsigned first = 64 * blockIdx.x, from = __cvta_generic_to_shared(tile + first);
  if (threadIdx.x == 0)
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 256;"
                 "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::"l"(out + first),
                 "r"(from)
                 : "memory");
}

int main() {
  int host[128], *out = zeros<int>(128);
  spread<<<2, 128>>>(out);
  CHECK(cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost));
  for (int i = 0; i < 128; ++i) REQUIRE(host[i] == i);
  puts("PASS");
}
