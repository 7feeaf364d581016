// Bulk copies, barriers in memory, short matrix loads and the shared memory of a cluster.
// A kernel with a wait loses its context at a fault, so these wait for nothing that could fail.
// EXPECT: fault
// ENV: PTXGUARD_OPTIONS=halt_on_error=0
// OUTPUT: the size of a bulk copy must be a multiple of 16 bytes
// OUTPUT: index 1 is out of bounds for a cluster with size 1
// OUTPUT: PASS
#include "../edge.h"

static __device__ __forceinline__ unsigned shared(const void *p) {
  return __cvta_generic_to_shared(p);
}

#define STORE(to, from, bytes)                                                                     \
  asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;"                       \
               "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::"l"(to),                \
               "r"(shared(from)), "r"(bytes)                                                       \
               : "memory")

__global__ void pastBuffer(int4 *p, int i) {
  __shared__ int4 tile[8];
  STORE(p, tile, 16 * i); // FAULT global write
  finish();
}

__global__ void pastTile(int4 *p, int i) {
  __shared__ int4 tile[2];
  STORE(p, tile + i, 16); // FAULT shared read
  finish();
}

__global__ void oddSize(int4 *p, int i) {
  __shared__ int4 tile[2];
  STORE(p, tile, 4 * i); // FAULT shared read
  finish();
}

__global__ void oddAddress(int *p, int i) {
  __shared__ int4 tile[2];
  STORE(p + i, tile, 16); // FAULT global write
  finish();
}

__global__ void barrier(int i) {
  __shared__ unsigned long long gates[2];
  asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(shared(gates + i))); // FAULT shared write
  finish();
}

// The addresses of the upper lanes are far out of bounds, and unused.
__global__ void twoMatrices(int i) {
  __shared__ int4 rows[4];
  unsigned from = shared(rows) + 16 * i + 1024 * (threadIdx.x / 16);
  int v[2];
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0,%1}, [%2];" // FAULT shared read
               : "=r"(v[0]), "=r"(v[1])
               : "r"(from));
  if (threadIdx.x == 0) finish(v[0]);
}

// A block is the only one of its cluster.
__global__ void mapped(int i) {
  __shared__ int tile[4];
  auto *far = (volatile int *)__cluster_map_shared_rank(tile, 0);
  far[i] = 1; // FAULT shared write
  finish();
}

__global__ void mappedInline(int i) {
  __shared__ int tile[4];
  unsigned far;
  asm("mapa.shared::cluster.u32 %0, %1, 0;" : "=r"(far) : "r"(shared(tile + i)));
  asm volatile("st.shared::cluster.u32 [%0], 1;" ::"r"(far)); // FAULT shared write
  finish();
}

__global__ void pastCluster(int rank) {
  __shared__ int cell;
  *(volatile int *)__cluster_map_shared_rank(&cell, rank) = 1; // FAULT shared write
  finish();
}

int main() {
  int4 *four = zeros<int4>(4);
  EDGE(4, pastBuffer<<<1, 1>>>(four, i));
  EDGE(1, pastTile<<<1, 1>>>(four, i));
  EDGE(4, oddSize<<<1, 1>>>(four, i));
  EDGE(4, oddAddress<<<1, 1>>>((int *)four, i));
  EDGE(1, barrier<<<1, 1>>>(i));
  EDGE(3, mapped<<<1, 1>>>(i));
  EDGE(3, mappedInline<<<1, 1>>>(i));
  EDGE(0, pastCluster<<<1, 1>>>(i));
  EDGE(3, twoMatrices<<<1, 32>>>(i));
  puts("PASS");
}
