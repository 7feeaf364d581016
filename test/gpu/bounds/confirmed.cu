// Half of each warp fails a check on stale bounds, carries on, and meets the rest for wmma and a
// barrier.
// EXPECT: clean
#include "../stale.h"
#include <mma.h>

using namespace nvcuda;
constexpr int blocks = 200, threads = 128, count = 64;

__global__ void multiply(float *out, const float *direct, float *const *slot) {
  __shared__ alignas(32) half tile[threads / 32][256];
  __shared__ alignas(32) float product[threads / 32][256];
  int warp = threadIdx.x / 32, lane = threadIdx.x % 32, at = lane % 2 ? count - lane : lane;
  for (int i = lane; i < 256; i += 32) tile[warp][i] = 1;
  __syncthreads();
  wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> b;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> c;
  wmma::load_matrix_sync(a, tile[warp], 16);
  wmma::load_matrix_sync(b, tile[warp], 16);
  wmma::fill_fragment(c, direct[at] + (*slot)[at]);
  wmma::mma_sync(c, a, b, c);
  wmma::store_matrix_sync(product[warp], c, 16, wmma::mem_row_major);
  float sum = 0;
  for (int i = 0; i < at; ++i) sum += (*slot)[i];
  __syncthreads();
  out[blockIdx.x * threads + threadIdx.x] = product[warp ^ 1][threadIdx.x] + sum - at;
}

int main() {
  float *ones = to_device(std::vector<float>(count, 1)), *out = zeros<float>(blocks * threads);
  float **slot = to_device(std::vector<float *>{ones});
  float *other = to_device(std::vector<float>(count, 1));
  auto verify = [&] {
    for (float each : from_device(out, blocks * threads)) REQUIRE(each == 18);
    CHECK(cudaMemset(out, 0, blocks * threads * sizeof(float)));
    CHECK(cudaDeviceSynchronize());
  };
  // Loading a kernel may wait for the device, so not behind the gate.
  multiply<<<blocks, threads>>>(out, other, slot);
  verify();
  with_stale_table(ones, count * sizeof(float), [&](cudaStream_t stream) {
    multiply<<<blocks, threads, 0, stream>>>(out, other, slot);
  });
  verify();

  cudaStream_t captured;
  cudaGraph_t graph;
  cudaGraphExec_t ready;
  CHECK(cudaStreamCreate(&captured));
  CHECK(cudaStreamBeginCapture(captured, cudaStreamCaptureModeGlobal));
  multiply<<<blocks, threads, 0, captured>>>(out, ones, slot);
  CHECK(cudaStreamEndCapture(captured, &graph));
  CHECK(cudaGraphInstantiate(&ready, graph));
  CHECK(cudaGraphLaunch(ready, captured));
  verify();
  with_stale_table(ones, count * sizeof(float),
                   [&](cudaStream_t stream) { CHECK(cudaGraphLaunch(ready, stream)); });
  verify();
  puts("PASS");
}
