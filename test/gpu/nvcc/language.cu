// What nvcc's language has and clang's lacks keeps its meaning.
// EXPECT: clean
// NVCC: -Xcompiler -Wall,-Wextra,-Werror
#include "../check.h"

#include <cuda/barrier>

#ifdef __NVCC__
#define BOTH __host__ __device__
#endif
BOTH inline unsigned twice(unsigned x) { return 2 * x; }

#define READ(name, to) asm volatile("mov.u32 %0, %" #name ";" : "=r"(to))

struct Registers {
  __device__ static unsigned lane() {
    unsigned value = 0;
    asm("{ .reg .u32 %own; mov.u32 %own, %laneid; mov.u32 %0, %%tid.y; add.u32 %0, %0, %own; }"
        : "=r"(value));
    return value;
  }
};

__global__ void __cluster_dims__(4, 1, 1) describe(unsigned *out) {
  if (threadIdx.x == 37 && blockIdx.x == 6) {
    READ(cluster_nctarank, out[0]);
    READ(cluster_ctarank, out[1]);
    out[2] = twice(Registers::lane());
  }
}

template <cuda::thread_scope Scope> __global__ void __maxnreg__(40) reverse(unsigned *out) {
  __shared__ cuda::barrier<Scope> arrived;
  __shared__ unsigned values[64];
  // A lambda does not copy a shared variable.
  auto wait = [=] { arrived.arrive_and_wait(); };
  if (threadIdx.x == 0) init(&arrived, blockDim.x);
  __syncthreads();
  values[threadIdx.x] = threadIdx.x;
  wait();
  out[threadIdx.x] = values[63 - threadIdx.x];
}

__global__ void pun(unsigned *bits, float *number, unsigned *out) {
  *bits = 0;
  *number = 1;
  *out = *bits;
}

// A variable's initialiser may launch a kernel.
static unsigned *const out = [] {
  auto *buffer = zeros<unsigned>(64);
  pun<<<1, 1>>>(buffer, reinterpret_cast<float *>(buffer), buffer + 1);
  return buffer;
}();

int main() {
  REQUIRE(from_device(out, 2)[1] == 0x3f800000);

  // clang-format off
  describe << <8, 64 >> > (out);
  // clang-format on
  REQUIRE(from_device(out, 3) == (std::vector<unsigned>{4, 2, 10}));

  auto *kernel = reverse<cuda::thread_scope_block>;
  kernel<<<1, 64>>>(out);
  auto reversed = from_device(out, 64);
  for (unsigned i = 0; i < 64; ++i) REQUIRE(reversed[i] == 63 - i);
  puts("PASS");
}
