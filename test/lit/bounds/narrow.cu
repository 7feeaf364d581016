// Only a kernel that is near the registers of a full block, and has no limit, gets a narrow entry.
// REQUIRES: cuda
// RUN: %device -O2 %s -o - | FileCheck %s --implicit-check-not='$narrow('

template <int Words, int Steps = 1> __device__ void churn(unsigned *p, int rounds) {
  unsigned state[Words];
#pragma unroll
  for (int k = 0; k < Words; ++k) state[k] = p[k];
  while (rounds--) {
    unsigned key = p[state[0]];
#pragma unroll
    for (int step = 0; step < Steps; ++step)
#pragma unroll
      for (int k = 0; k < Words; ++k) state[k] = state[k] * key + state[(k + 1) % Words];
  }
  *p = state[Words / 2];
}

extern "C" __global__ void light(unsigned *p, int rounds) { churn<4>(p, rounds); }
extern "C" __global__ __launch_bounds__(256) void limited(unsigned *p, int rounds) {
  churn<50>(p, rounds);
}

// A kernel that needs nothing from the host has no checked entry. See plain-entry.cu for its limit.
// CHECK: .entry alone(
// CHECK-NOT: .maxntid
// CHECK: ret;
__device__ unsigned table[64];
extern "C" __global__ void alone(int rounds) { churn<36, 128>(table, rounds); }

// A large checked entry takes the limit itself.
// CHECK: .entry large$checked(
// CHECK-NOT: .entry
// CHECK: .maxntid 1024
extern "C" __global__ void large(unsigned *p, int rounds) { churn<36, 128>(p, rounds); }

// CHECK: .entry heavy$narrow(
// CHECK: .maxntid 1024
extern "C" __global__ void heavy(unsigned *p, int rounds) { churn<50>(p, rounds); }
