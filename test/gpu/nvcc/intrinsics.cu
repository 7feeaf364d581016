// Functions that clang lacks, or defines otherwise than nvcc, have nvcc's values.
// EXPECT: clean
// NVCC: -arch=sm_90
#include "../check.h"

struct alignas(256) Aligned {
  int value;
};

static __device__ Aligned *kept;

#define EXPECT(condition)                                                                          \
  if (!(condition)) *failed_line = __LINE__

/// The argument keeps the optimiser from working out the values.
static __global__ void compute(const __grid_constant__ int2 ones, int *failed_line) {
  const int one = ones.x;
  EXPECT(__nv_bswap16(0x1234 * one) == 0x3412 && __nv_bswap64(one) == 1ull << 56);
  EXPECT(__reduce_add_sync(~0u, -one) / 2 == -16);
  EXPECT(__dp4a(-one, 0x01020304, 1) == -9 && __dp2a_hi(0x00020003u * one, 0x05040000u, 1u) == 23);
  EXPECT(__vimax3_s32(one, -4, 9) == 9 && __tanhf(20.0f * one) == 1);
  EXPECT(scalbln(one - 1.0, 1L << 40) == 0 && scalblnf(one, 1L << 40) == INFINITY);
  EXPECT(__builtin_expf(one) == expf(one) && __builtin_fmod(1e22 * one, 7) == 4);
  EXPECT(std::pow(1e20f * one, 2) < 1.1e40 && pow(9.3e18 * one, 3) == pow(9.3e18 * one, 3.0));
  EXPECT(__isGridConstant(&ones) && !__isGridConstant(failed_line));

  const long before = clock64(), now = clock();
  EXPECT(before <= now && now <= clock64());

  if (threadIdx.x == 0) {
    kept = new Aligned{one};
    EXPECT(size_t(kept) % 256 == 0 && kept->value == 1);
    delete kept;
  }
}

int main() {
  int *failed_line = zeros<int>(1);
  compute<<<1, 32>>>({1, 1}, failed_line);
  const int line = from_device(failed_line, 1)[0];
  if (line)
    printf("FAIL at line %d\n", line);
  else
    puts("PASS");
  return line != 0;
}
