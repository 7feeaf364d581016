// EXPECT: fault shared read
// NVCC: --ptxguard-races=on --ptxguard-missing-barrier=off
// ENV: PTXGUARD_OPTIONS=halt_on_error=0
// OUTPUT: nothing orders it with the unfinished asynchronous write of 4 bytes
// OUTPUT: the thread that starts a copy has to wait for it
#include "races.h"
#include <cooperative_groups.h>
#include <cuda/barrier>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <mma.h>

namespace cg = cooperative_groups;

__global__ void neverWaits(const int *in, int *out) {
  __shared__ int row[64];
  __pipeline_memcpy_async(&row[threadIdx.x], &in[threadIdx.x], sizeof(int));
  __pipeline_commit();
  NEEDED(__pipeline_wait_prior(0));
  __syncthreads();
  out[threadIdx.x] = row[63 - threadIdx.x]; // FAULT
}

__global__ void waitsAlone(const int *in, int *out) {
  __shared__ int row[64];
  __pipeline_memcpy_async(&row[threadIdx.x], &in[threadIdx.x], sizeof(int));
  __pipeline_commit();
  __pipeline_wait_prior(0);
  int own = row[threadIdx.x];
  NEEDED(__syncthreads());
  out[threadIdx.x] = own + row[63 - threadIdx.x]; // FAULT
}

__global__ void waitsForTooFew(const int *in, int *out) {
  constexpr int kStages = 3, kRounds = 20;
  __shared__ int stage[kStages][64];
  auto start = [&](int round) {
    __pipeline_memcpy_async(&stage[round % kStages][threadIdx.x], &in[round], sizeof(int));
    __pipeline_commit();
  };
  start(0);
  start(1);
  int sum = 0;
  for (int round = 0; round < kRounds; ++round) {
    __pipeline_wait_prior(2 NEEDED(-1));
    __syncthreads();
    sum += stage[round % kStages][63 - threadIdx.x]; // FAULT
    __syncthreads();
    start(round + 2);
  }
  __pipeline_wait_prior(0);
  out[threadIdx.x] = sum;
}

using Barrier = cuda::barrier<cuda::thread_scope_block>;

// With an alignment of 16 this is one bulk copy, and with less a copy by each thread.
template <int Alignment> __device__ void copyBehind(Barrier &done, int *to, const int *in) {
  if (threadIdx.x == 0) init(&done, blockDim.x);
  __syncthreads();
  cuda::memcpy_async(cg::this_thread_block(), to, in, cuda::aligned_size_t<Alignment>(512), done);
}

__global__ void bulkCopy(const int *in, int *out) {
  __shared__ __align__(16) int row[128];
  __shared__ Barrier done;
  copyBehind<16>(done, row, in);
  NEEDED(done.arrive_and_wait());
  out[threadIdx.x] = row[127 - threadIdx.x]; // FAULT
  done.arrive_and_wait();
}

__global__ void smallCopies(const int *in, int *out) {
  __shared__ int row[128];
  __shared__ Barrier done;
  copyBehind<4>(done, row, in);
  NEEDED(done.arrive_and_wait());
  out[threadIdx.x] = row[127 - threadIdx.x]; // FAULT
  done.arrive_and_wait();
}

// The two warps' results lie side by side, so their lines alternate.
__global__ void matrices(const int *in, int *out) {
  using namespace nvcuda::wmma;
  __shared__ __align__(32) float result[16][32];
  fragment<accumulator, 16, 16, 16, float> sum;
  int warp = threadIdx.x / 32;
  fill_fragment(sum, float(in[warp + 1]));
  store_matrix_sync(&result[0][16 * warp], sum, 32, mem_row_major);
  int own = result[threadIdx.x % 16][16 * warp + 3];
  NEEDED(__syncthreads());
  out[threadIdx.x] = own * 10 + result[15][31 - 16 * warp]; // FAULT
}

int main() {
  run(neverWaits, 64, [](int t) { return 63 - t; });
  run(waitsAlone, 64, [](int) { return 63; });
  run(waitsForTooFew, 64, [](int) { return 190; });
  run(bulkCopy, 128, [](int t) { return 127 - t; });
  run(smallCopies, 128, [](int t) { return 127 - t; });
  run(matrices, 64, [](int t) { return t < 32 ? 12 : 21; });
  puts("PASS");
}
