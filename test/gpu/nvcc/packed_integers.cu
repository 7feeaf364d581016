// __vadd4, __vmaxs2 and all their kin give in each lane what plain arithmetic gives.
// EXPECT: clean
// NVCC: -std=c++17
#include "../check.h"
#include "packed_reference.h"

static __device__ __noinline__ void report(int *failed, const char *name, unsigned a, unsigned b,
                                           unsigned got, unsigned expected) {
  if (!atomicExch(failed, 1)) printf("%s(%#x, %#x) is %#x, not %#x\n", name, a, b, got, expected);
}

static __global__ void compare(int *failed) {
  unsigned a, b;
  operands(blockIdx.x * blockDim.x + threadIdx.x, a, b);
  const auto wrong = [=](int number, auto... details) { report(failed + number, details...); };
  check_all(a, b, wrong);
  // Both LLVM and ptxas choose other instructions for a constant.
  check_all(a, 0x80007f01, wrong);
  check_all(0, b, wrong);
}

int main() {
  int *failed = zeros<int>(function_count);
  compare<<<case_count / 256, 256>>>(failed);
  CHECK(cudaGetLastError());
  REQUIRE(from_device(failed, function_count) == std::vector<int>(function_count));
  puts("PASS");
}
