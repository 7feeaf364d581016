// The toolkit's libraries set what they are given, and are trusted with their own storage.
// REQUIRES: cuda
// RUN: %verify -O2 %s

#include <cub/block/block_load.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cuda/std/array>
#include <cuda_pipeline_primitives.h>

using Load = cub::BlockLoad<int, 64, 4, cub::BLOCK_LOAD_TRANSPOSE>;
using Scan = cub::BlockScan<int, 64>;
using Reduce = cub::BlockReduce<int, 64>;

__global__ void correct(int *data, int n) {
  __shared__ union {
    Load::TempStorage load;
    Scan::TempStorage scan;
  } storage;
  __shared__ int staged[64];
  int items[4], sums[4];
  Load(storage.load).Load(data, items, n);
  __pipeline_memcpy_async(staged + threadIdx.x, data + threadIdx.x, sizeof(int));
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
  Scan(storage.scan).ExclusiveSum(items, sums);
  data[threadIdx.x] = sums[3] + staged[0];
}

__global__ void forgotten(int *data) {
  __shared__ Reduce::TempStorage storage;
  int items[4];
  cuda::std::array<int, 4> wrapped;
  data[0] = Reduce(storage).Sum(items); // expected-warning {{which nothing has set}}
  data[1] = wrapped[threadIdx.x]; // expected-warning {{'wrapped'}}
}
