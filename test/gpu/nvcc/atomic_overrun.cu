// An overrun by one of nvcc's atomic built-ins is reported at its caller.
// EXPECT: fault global atomic
// NVCC: -arch=sm_90
#include "../check.h"

static __global__ void count(int *counts, int last) {
  __nv_atomic_fetch_add(counts + last, 1, __NV_ATOMIC_ACQ_REL, __NV_THREAD_SCOPE_DEVICE); // FAULT
}

int main() {
  int *counts = zeros<int>(8);
#ifdef FIXED
  count<<<1, 1>>>(counts, 7);
#else
  count<<<1, 1>>>(counts, 8);
#endif
  REQUIRE(from_device(counts, 8)[7] == 1);
  puts("PASS");
}
