// The built-in variables are values of nvcc's types, and clusters are there.
// EXPECT: clean
// NVCC: -arch=sm_90 --expt-relaxed-constexpr
#include "../check.h"

#include <algorithm>
#include <cooperative_groups.h>

namespace cg = cooperative_groups;

static __noinline__ __device__ unsigned digits(const uint3 &v) {
  return v.x + 10 * v.y + 100 * v.z;
}

static __global__ void describe(unsigned *out) {
  auto block = blockIdx;
  auto [x, y, z] = threadIdx;
  if (x != 3 || y != 2 || z != 1 || block.x != 1 || block.y != 2) return;
  block.z += 7;
  out[0] = digits(threadIdx);
  out[1] = digits(block);
  out[2] = digits(x > y ? blockDim : gridDim);
  out[3] = digits(gridDim);
  out[4] = std::min(blockDim.y, gridDim.x) + 10 * max(threadIdx.z, 5u);
}

static __global__ void exchange(unsigned *out) {
  __shared__ unsigned mine;
  cg::cluster_group cluster = cg::this_cluster();
  mine = 10 * blockIdx.x;
  cluster.sync();
  out[blockIdx.x] =
      *cluster.map_shared_rank(&mine, cluster.block_rank() ^ 1) + cluster.num_blocks();
  cluster.sync();
}

int main() {
  unsigned *out = zeros<unsigned>(5);
  describe<<<dim3(2, 3), dim3(6, 5, 4)>>>(out);
  REQUIRE(from_device(out, 5) == std::vector<unsigned>({123, 721, 456, 132, 52}));

  cudaLaunchAttribute pairs = {cudaLaunchAttributeClusterDimension};
  pairs.val.clusterDim = {2, 1, 1};
  cudaLaunchConfig_t config = {4, 1, 0, nullptr, &pairs, 1};
  CHECK(cudaLaunchKernelEx(&config, exchange, out));
  REQUIRE(from_device(out, 4) == std::vector<unsigned>({12, 2, 32, 22}));
  puts("PASS");
}
