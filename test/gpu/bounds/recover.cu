// Threads go on past bad accesses, in a kernel whose barrier would otherwise cost the context.
// EXPECT: fault
// FLAGS: -mllvm -ptxguard-recover=on
// ENV: PTXGUARD_OPTIONS=halt_on_error=0
// OUTPUT: 3 times, a thread skipped the read
// OUTPUT: so its thread was stopped
// OUTPUT: PASS
#include "../check.h"

__device__ __noinline__ int get(const int *p, int i) {
  return p[i]; // FAULT global read
}

__global__ void shift(const int *in, int *out) {
  __shared__ int tile[64];
  int t = threadIdx.x, own[2] = {1, 1};
  int value = in[t + 3]; // FAULT global read
  tile[t + 1] = value; // FAULT shared write
  if (t == 0) tile[0] = 9;
  asm volatile("bar.sync 1, 64;" ::: "memory");
  int extra = own[t / 31]; // FAULT local read
  int old = atomicAdd(out + 64 + t, 0); // FAULT global atomic
  out[t] = __shfl_xor_sync(~0u, tile[t] + extra + old, 1);
}

__global__ void staged(const int4 *in, int *out) {
  __shared__ int4 tile;
  tile.x = 5;
  unsigned to = __cvta_generic_to_shared(&tile);
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), // FAULT global read
               "l"(in + 16)
               : "memory");
  asm volatile("cp.async.wait_all;" ::: "memory");
  out[0] = tile.x + 1;
}

__global__ void search(const int *in, int *out) {
  volatile int n = get(in, 64);
  while (n != 1) n = n / 2;
  out[0] = 2;
}

int main() {
  int host[64], *in = zeros<int>(64), *out = zeros<int>(64);
  for (int i = 0; i < 64; ++i) host[i] = 100 + i;
  CHECK(cudaMemcpy(in, host, sizeof host, cudaMemcpyHostToDevice));
  shift<<<1, 64>>>(in, out);
  CHECK(cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost));
  for (int t = 0; t < 64; ++t)
    REQUIRE(host[t ^ 1] == (t == 0 ? 9 : t < 62 ? 102 + t : 0) + (t < 62));
  staged<<<1, 1>>>((int4 *)in, out);
  search<<<1, 1>>>(in, out);
  CHECK(cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost));
  REQUIRE(host[0] == 1);
  puts("PASS");
}
