// Correct kernels that order their threads by other means than a block's barrier, or need not.
// EXPECT: clean
// NVCC: --ptxguard-races=on --ptxguard-barriers=off -DFIXED
// ENV: PTXGUARD_OPTIONS=sample_races=0:verbose=1
// OUTPUT: $races
#include "races.h"
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_scan.cuh>
#include <cuda/atomic>
#include <cuda/pipeline>

namespace cg = cooperative_groups;

__global__ void allStoreAndRead(const int *in, int *out) {
  __shared__ int count, table[32];
  count = in[9];
  table[threadIdx.x % 32] = in[threadIdx.x % 32];
  __syncwarp();
  out[threadIdx.x] = count + table[31 - threadIdx.x % 32];
}

__global__ void looksFirst(const int *in, int *out) {
  __shared__ int found, most, sum;
  if (threadIdx.x == 0) found = most = sum = 0;
  __syncthreads();
  int value = in[threadIdx.x];
  if (!found) found = 1;
  if (value > most) atomicMax(&most, value);
  for (int old = sum, seen; seen = old, old = atomicCAS(&sum, seen, seen + 1), old != seen;);
  __syncthreads();
  out[threadIdx.x] = found + most + sum;
}

__global__ void inStep(const int *in, int *out) {
  __shared__ volatile int part[64];
  part[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  if (threadIdx.x < 32)
    for (int gap = 32; gap; gap /= 2)
      if (threadIdx.x < gap) part[threadIdx.x] += part[threadIdx.x + gap];
  __syncthreads();
  out[threadIdx.x] = part[0];
}

__global__ void underLock(const int *, int *out) {
  __shared__ int lock, total;
  if (threadIdx.x == 0) lock = total = 0;
  __syncthreads();
  if (threadIdx.x % 16 == 0) {
    long long limit = clock64() + 4'000'000'000;
    while (atomicCAS(&lock, 0, 1) && clock64() < limit);
    __threadfence_block();
    total += 1;
    __threadfence_block();
    lock = 0;
  }
  __syncthreads();
  out[threadIdx.x] = total;
}

__global__ void behindFlag(const int *in, int *out) {
  __shared__ int data[32];
  __shared__ volatile int ready;
  if (threadIdx.x == 0) ready = 0;
  __syncthreads();
  if (threadIdx.x < 32) {
    data[threadIdx.x] = in[threadIdx.x];
    __threadfence_block();
    __syncwarp();
    if (threadIdx.x == 0) ready = 1;
  }
  for (long long limit = clock64() + 4'000'000'000; !ready && clock64() < limit;);
  __threadfence_block();
  out[threadIdx.x] = data[31 - threadIdx.x % 32];
}

__global__ void lastWarpAdds(const int *in, int *out) {
  __shared__ int parts[8], arrived, total;
  if (threadIdx.x == 0) arrived = 0;
  __syncthreads();
  if (threadIdx.x % 32 == 0) {
    parts[threadIdx.x / 32] = in[threadIdx.x / 32];
    if (cuda::atomic_ref<int, cuda::thread_scope_block>(arrived).fetch_add(1) == 7) {
      total = arrived = 0;
      for (int part : parts) total += part;
    }
  }
  __syncthreads();
  out[threadIdx.x] = total;
}

// Lanes reach the checks from different calls and rounds.
__global__ void byLevels(const int *in, int *out) {
  __shared__ int level[256], grew;
  level[threadIdx.x] = threadIdx.x ? -1 : 0;
  __syncthreads();
  for (int round = 0; round < 20; ++round) {
    bool isInFront = level[threadIdx.x] == round;
    __syncthreads();
    for (int edge = 0; isInFront && edge < 3; ++edge)
      if (int next = (in[threadIdx.x] * 3 + edge) % 256; level[next] < 0) {
        level[next] = round + 1;
        grew = 1;
      }
    __syncthreads();
  }
  out[threadIdx.x] = level[threadIdx.x] >= 0 && grew;
}

__global__ void besideNarrowAtomic(const int *, int *out) {
  __shared__ __align__(4) short pair[2];
  if (threadIdx.x == 0) pair[0] = 0;
  __syncthreads();
  cuda::atomic_ref<short, cuda::thread_scope_block>(pair[0]).fetch_add(1,
                                                                       cuda::memory_order_relaxed);
  if (threadIdx.x == 100) pair[1] = 5;
  __syncthreads();
  out[threadIdx.x] = pair[0] + pair[1];
}

__global__ void someLeave(const int *in, int *out) {
  __shared__ int row[128];
  row[threadIdx.x] = in[threadIdx.x];
  if (threadIdx.x >= 40) return;
  __syncthreads();
  out[threadIdx.x] = row[127 - threadIdx.x];
}

// Lane 0 is ordered before lane 2 only by way of lane 1.
__global__ void overlappingMasks(const int *in, int *out) {
  __shared__ int word;
  if (threadIdx.x == 0) word = in[6];
  if (threadIdx.x < 2) __syncwarp(0b011);
  if (threadIdx.x == 1 || threadIdx.x == 2) __syncwarp(0b110);
  if (threadIdx.x == 2) out[2] = word;
}

__global__ void wideTiles(const int *in, int *out) {
  __shared__ int row[256];
  auto tile = cg::tiled_partition<128>(cg::this_thread_block());
  row[threadIdx.x] = in[threadIdx.x];
  tile.sync();
  out[threadIdx.x] = cg::reduce(tile, row[threadIdx.x ^ 64], cg::plus<int>());
}

__global__ void pipelined(const int *in, int *out) {
  __shared__ int stage[2][128];
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  auto block = cg::this_thread_block();
  auto pipe = cuda::make_pipeline(block, &state);
  int sum = 0;
  for (int fetched = 0, round = 0; round < 12; ++round) {
    for (; fetched < 12 && fetched < round + 2; ++fetched) {
      pipe.producer_acquire();
      cuda::memcpy_async(block, stage[fetched % 2], in + 128 * fetched, sizeof stage[0], pipe);
      pipe.producer_commit();
    }
    pipe.consumer_wait();
    sum += stage[round % 2][127 - threadIdx.x];
    pipe.consumer_release();
  }
  out[threadIdx.x] = sum;
}

__global__ void groupCopy(const int *in, int *out) {
  __shared__ int row[128];
  auto block = cg::this_thread_block();
  cg::memcpy_async(block, row, in, sizeof row);
  cg::wait(block);
  out[threadIdx.x] = row[127 - threadIdx.x];
}

__global__ void library(const int *in, int *out) {
  using Sort = cub::BlockRadixSort<int, 128, 1>;
  using Scan = cub::BlockScan<int, 128>;
  __shared__ union {
    Sort::TempStorage sort;
    Scan::TempStorage scan;
  } storage;
  int keys[] = {in[127 - threadIdx.x]};
  Sort(storage.sort).Sort(keys);
  __syncthreads();
  Scan(storage.scan).InclusiveSum(keys[0], out[threadIdx.x]);
}

__global__ void __cluster_dims__(2, 1, 1) inCluster(const int *in, int *out) {
  __shared__ int row[64];
  auto cluster = cg::this_cluster();
  row[threadIdx.x] = in[threadIdx.x + 64 * blockIdx.x];
  cluster.sync();
  int other = cluster.map_shared_rank(row, 1 - blockIdx.x)[threadIdx.x];
  out[threadIdx.x + 64 * blockIdx.x] = other + row[63 - threadIdx.x];
  cluster.sync();
}

__global__ void acrossGrid(int *out) {
  __shared__ int row[256];
  row[threadIdx.x] = threadIdx.x;
  cg::this_grid().sync();
  atomicAdd(out, row[255 - threadIdx.x] == 255 - threadIdx.x);
}

static void runAcrossGrid() {
  int blocks = 0, processors = 0, *count = zeros<int>(1);
  CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, acrossGrid, 256, 0));
  CHECK(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0));
  void *arguments[] = {&count};
  CHECK(cudaLaunchCooperativeKernel(acrossGrid, blocks * processors, 256, arguments));
  REQUIRE(from_device(count, 1)[0] == blocks * processors * 256);
}

int main() {
  run(allStoreAndRead, 256, [](int t) { return 40 - t % 32; });
  run(looksFirst, 128, [](int) { return 1 + 127 + 128; });
  run(inStep, 64, [](int) { return 63 * 32; });
  run(underLock, 128, [](int) { return 8; });
  run(behindFlag, 128, [](int t) { return 31 - t % 32; });
  run(lastWarpAdds, 256, [](int) { return 28; });
  run(byLevels, 256, [](int) { return 1; });
  run(besideNarrowAtomic, 128, [](int) { return 133; });
  run(someLeave, 128, [](int t) { return t < 40 ? 127 - t : 0; });
  run(overlappingMasks, 32, [](int t) { return t == 2 ? 6 : 0; });
  run(wideTiles, 256, [](int t) { return 127 * 64 + (t < 128 ? 0 : 128 * 128); });
  run(pipelined, 128, [](int t) { return 128 * 66 + 12 * (127 - t); });
  run(groupCopy, 128, [](int t) { return 127 - t; });
  run(library, 128, [](int t) { return t * (t + 1) / 2; });

  std::vector<int> numbers(128);
  for (int i = 0; i < 128; ++i) numbers[i] = i;
  int *out = zeros<int>(128);
  inCluster<<<2, 64>>>(to_device(numbers), out);
  REQUIRE(from_device(out, 128) == std::vector<int>(128, 127));
  runAcrossGrid();
  puts("PASS");
}
