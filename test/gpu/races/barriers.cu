// EXPECT: fault
// FLAGS: -mllvm -ptxguard-races=on -mllvm -ptxguard-missing-barrier=off
// ENV: PTXGUARD_OPTIONS=halt_on_error=0
// OUTPUT: the access is at byte 4 of shared array 'pair'
// OUTPUT: nothing orders it with the write of 4 bytes by thread (33,0,0) at
// OUTPUT: these two are of one warp, for which __syncwarp() will do
// OUTPUT: threads store different values in one place
#include "races.h"
#include <cooperative_groups.h>

namespace cg = cooperative_groups;

__global__ void onePair(const int *in, int *out) {
  __shared__ int pair[2];
  if (threadIdx.x == 33) pair[1] = in[7];
  NEEDED(__syncthreads());
  if (threadIdx.x == 0) out[0] = pair[1]; // FAULT race shared read
}

// The tiles are all alike, so no value ever changes.
__global__ void nextRound(const int *in, int *out) {
  extern __shared__ int tile[];
  int sum = 0;
  for (int round = 0; round < in[3]; ++round) {
    tile[threadIdx.x] = in[1];
    __syncthreads();
    sum += tile[blockDim.x - 1 - threadIdx.x]; // FAULT race shared read
    NEEDED(__syncthreads());
  }
  out[threadIdx.x] = sum;
}

__global__ void clearThenCount(const int *in, int *out) {
  __shared__ int bins[8];
  if (threadIdx.x < 8) bins[threadIdx.x] = 0;
  NEEDED(__syncthreads());
  atomicAdd(&bins[in[threadIdx.x] / 16], 1); // FAULT race shared atomic
  __syncthreads();
  out[threadIdx.x] = bins[threadIdx.x % 8];
}

// The first loop outlasts its share of the checks.
__global__ void countThenRead(const int *in, int *out) {
  __shared__ int bins[8];
  if (threadIdx.x < 8) bins[threadIdx.x] = 0;
  __syncthreads();
  for (int i = 0; i < 2000; ++i) atomicAdd(&bins[in[i] % 8], 1);
  NEEDED(__syncthreads());
  for (int i = 0; i < in[8]; ++i) out[threadIdx.x] += bins[i]; // FAULT race shared read
}

__global__ void oneByte(const int *in, int *out) {
  __shared__ __align__(4) unsigned char bytes[64];
  bytes[threadIdx.x] = in[threadIdx.x];
  NEEDED(__syncwarp());
  out[threadIdx.x] = bytes[threadIdx.x ^ 1]; // FAULT race shared read
}

// A tile's barrier does not order its neighbour.
__global__ void otherTile(const int *in, int *out) {
  __shared__ int row[32];
  row[threadIdx.x] = in[threadIdx.x];
  cg::tiled_partition<8>(cg::this_thread_block()).sync();
  int near = row[threadIdx.x ^ 1];
  NEEDED(__syncwarp());
  out[threadIdx.x] = near + row[threadIdx.x ^ 8]; // FAULT race shared read
}

__global__ void differentValues(const int *in, int *out) {
  __shared__ int last;
  NEEDED(if (threadIdx.x == 5))
  last = in[threadIdx.x]; // FAULT race shared write
  __syncthreads();
  out[threadIdx.x] = last;
}

// Each half of the block has a barrier of its own.
__global__ void otherGroup(const int *in, int *out) {
  __shared__ int row[128];
  row[threadIdx.x] = in[threadIdx.x];
  asm volatile("bar.sync %0, 64;" ::"r"(1 + threadIdx.x / 64) : "memory");
  int near = row[threadIdx.x ^ 32];
  NEEDED(asm volatile("bar.sync 3, 128;" :: : "memory"));
  out[threadIdx.x] = near + row[threadIdx.x ^ 64]; // FAULT race shared read
}

// The producer has to hear that its buffer is free again.
__global__ void producerRunsAhead(const int *in, int *out) {
  __shared__ int buffer[32];
  int sum = 0;
  for (int round = 0; round < 3; ++round)
    if (threadIdx.x < 32) {
      buffer[threadIdx.x] = in[round];
      asm volatile("bar.sync 1, 64;" ::: "memory");
      NEEDED(asm volatile("bar.sync 2, 64;" :: : "memory"));
    } else {
      asm volatile("bar.sync 1, 64;" ::: "memory");
      sum += buffer[threadIdx.x - 32]; // FAULT race shared read
      NEEDED(asm volatile("bar.arrive 2, 64;" :: : "memory"));
    }
  out[threadIdx.x] = sum;
}

struct Quad {
  int parts[4];
};

__device__ __noinline__ Quad fetch(const Quad *from) {
  return *from; // FAULT race shared read
}

__global__ void __launch_bounds__(1024, 2) inCallee(const int *in, int *out) {
  __shared__ Quad quads[1024];
  quads[threadIdx.x] = reinterpret_cast<const Quad *>(in)[threadIdx.x];
  NEEDED(__syncthreads());
  out[threadIdx.x] = fetch(&quads[1023 - threadIdx.x]).parts[2];
}

int main() {
  run(onePair, 64, [](int t) { return t ? 0 : 7; });
  run(nextRound, 96, [](int) { return 3; }, 96 * sizeof(int));
  run(clearThenCount, 128, [](int) { return 16; });
  run(countThenRead, 64, [](int) { return 64 * 2000; });
  run(oneByte, 64, [](int t) { return t ^ 1; });
  run(otherTile, 32, [](int t) { return (t ^ 1) + (t ^ 8); });
  run(differentValues, 32, [](int) { return 5; });
  run(otherGroup, 128, [](int t) { return (t ^ 32) + (t ^ 64); });
  run(producerRunsAhead, 64, [](int t) { return t < 32 ? 0 : 3; });
  run(inCallee, 1024, [](int t) { return (1023 - t) * 4 + 2; });
  puts("PASS");
}
