// Wide accesses that start in a row, and the toolkit's own arrays, under inner-bounds.
// EXPECT: clean
// FLAGS: -mllvm -ptxguard-inner-bounds=on
#include "../check.h"
#include <cub/block/block_radix_sort.cuh>
#include <cuda_pipeline.h>
#include <mma.h>

using namespace nvcuda;

__global__ void square(const __half *ones, int *out) {
  __shared__ __align__(32) __half tile[32][8];
  __shared__ __align__(32) float sums[16][16];
  unsigned lane = threadIdx.x;
  __pipeline_memcpy_async(&tile[lane][0], &ones[8 * lane], 16);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncwarp();
  wmma::fragment<wmma::matrix_a, 16, 16, 16, __half, wmma::row_major> a;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, __half, wmma::row_major> b;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> c;
  for (int k = 0; k < c.num_elements; ++k) c.x[k] = 0;
  wmma::load_matrix_sync(a, &tile[blockIdx.x][0], 16);
  wmma::load_matrix_sync(b, tile[0], 16);
  wmma::mma_sync(c, a, b, c);
  wmma::store_matrix_sync(&sums[0][blockIdx.x], c, 16, wmma::mem_row_major);
  __syncwarp();
  float4 four = *reinterpret_cast<float4 *>(&sums[lane / 4][lane % 4 * 4]);

  using Sort = cub::BlockRadixSort<int, 32, 2>;
  __shared__ Sort::TempStorage storage;
  int keys[2] = {int(four.w - lane), int(four.x + 32 - lane)};
  Sort(storage).Sort(keys);
  out[lane] = keys[0];
}

// Half of the lanes give no row, and their subscripts mean nothing.
__global__ void twoMatrices(int *out) {
  __shared__ __align__(16) short tile[8][16];
  unsigned lane = threadIdx.x, a, b;
  for (unsigned i = lane; i < 128; i += 32) tile[i / 16][i % 16] = short(i);
  __syncwarp();
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0,%1}, [%2];"
               : "=r"(a), "=r"(b)
               : "r"(unsigned(__cvta_generic_to_shared(&tile[lane % 8][lane / 8 * 8])))
               : "memory");
  out[lane] = short(b) - short(a);
}

int main() {
  __half *ones;
  CHECK(cudaMallocHost(&ones, 256 * sizeof(__half)));
  for (int k = 0; k < 256; ++k) ones[k] = 1.0f;
  int *out;
  CHECK(cudaMallocHost(&out, 32 * sizeof(int)));
  square<<<1, 32>>>(ones, out);
  CHECK(cudaDeviceSynchronize());
  for (int lane = 0; lane < 32; ++lane) REQUIRE(out[lane] == 2 * lane - 15);
  twoMatrices<<<1, 32>>>(out);
  CHECK(cudaDeviceSynchronize());
  for (int lane = 0; lane < 32; ++lane) REQUIRE(out[lane] == 8);
  puts("PASS");
}
