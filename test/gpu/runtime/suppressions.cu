// Suppressed faults keep the context, and neither hide a new one nor take its record.
// EXPECT: fault global write
// ENV: PTXGUARD_OPTIONS=suppressions=/proc/self/fd/100:exitcode=7
// ENV: SLURM_PROCID=3
// STATUS: 7
// OUTPUT: the context has lasted
// OUTPUT: in fresh(int*)
// OUTPUT: on rank 3, host
// OUTPUT: , device 0 (
// OUTPUT: suppressed: 48 faults by kernel:known (
// OUTPUT: suppressed: 70 faults by function:one_of_many (
// OUTPUT: suppressed: 24 faults by kernel:calls_* (
#include "host.h"

#include <sys/mman.h>
#include <unistd.h>

__device__ __forceinline__ void put(int *out) {
  out[threadIdx.x] = 1; // FAULT
}

__global__ void known(int *out) { put(out); }
__global__ void fresh(int *out) { put(out); }

__device__ __noinline__ void put_out_of_line(int *out) { out[threadIdx.x] = 2; }
__global__ void calls_out(int *out) { put_out_of_line(out); }

template <int N> __device__ __noinline__ void one_of_many(int *out) { out[8 + N] = N; }

template <int N> __device__ __forceinline__ void dispatch(int *out) {
  if (threadIdx.x == N) one_of_many<N>(out);
  if constexpr (N > 0) dispatch<N - 1>(out);
}
__global__ void many_sites(int *out) { dispatch<69>(out); }

__attribute__((constructor(101))) static void write_suppressions() {
  dup2(memfd_create("suppressions", 0), 100);
  dprintf(100, "kernel:known\nfunction:one_of_many\nkernel:calls_*\n");
}

int main() {
  int *out = zeros<int>(8);
  known<<<2, 32>>>(out);
  many_sites<<<1, 70>>>(out);
  calls_out<<<1, 32>>>(out);
  REQUIRE(value_at(out + 7) == 2);
  puts("the context has lasted");
  fresh<<<1, 32>>>(out);
  cudaDeviceSynchronize();
  puts("PASS");
}
