// The checks of the plain entry must not cost it a block size that it had without them.
// REQUIRES: cuda
// RUN: %device -O2 %s -o %t.ptx -Rpass-missed=ptxguard 2>&1 | FileCheck %s --check-prefix=REMARK --implicit-check-not=remark:
// RUN: grep -v "maxnreg.*graph" %t.ptx | FileCheck %s --implicit-check-not=.maxnreg

template <int Words> __device__ __forceinline__ unsigned churn(const unsigned *p, int rounds) {
  unsigned state[Words], sum = 0;
#pragma unroll
  for (int k = 0; k < Words; ++k) state[k] = threadIdx.x + k;
#pragma unroll 1
  while (rounds--) {
    unsigned key = p[state[0]];
#pragma unroll
    for (int k = 0; k < Words; ++k) state[k] = state[k] * key + state[(k + 1) % Words];
  }
#pragma unroll
  for (int k = 0; k < Words; ++k) sum ^= state[k];
  return sum;
}

__device__ unsigned table[64];

// CHECK-LABEL: .entry light(
// CHECK: __ptxguard_fault_kernel
extern "C" __global__ void light(int rounds) { *table = churn<4>(table, rounds); }

// CHECK-LABEL: .entry tight(
// CHECK: .maxnreg 64
// CHECK: __ptxguard_fault_kernel
extern "C" __global__ void tight(int rounds) { *table = churn<56>(table, rounds); }

// CHECK-LABEL: .entry needsHost(
extern "C" __global__ void needsHost(unsigned *p, int rounds) { *p = churn<56>(p, rounds); }

// CHECK-LABEL: .entry bounded(
// CHECK: __ptxguard_fault_kernel
extern "C" __global__ __launch_bounds__(512) void bounded(int rounds) {
  *table = churn<100>(table, rounds);
}

// CHECK-LABEL: .entry heavy(
// CHECK-NOT: __ptxguard_fault
// REMARK: :[[@LINE+1]]:{{.*}} remark: heavy is checked only when ptxguard launches it
extern "C" __global__ void heavy(int rounds) { *table = churn<100>(table, rounds); }

// No block of over 256 threads ever fitted this one.
// CHECK-LABEL: .entry huge(
// CHECK: __ptxguard_fault_kernel
extern "C" __global__ void huge(int rounds) { *table = churn<210>(table, rounds); }

__device__ __noinline__ unsigned callee(int rounds) { return churn<100>(table, rounds); }

// CHECK-LABEL: .entry calls(
// CHECK: call.uni {{.*}}callee{{.*}}$unchecked
// REMARK: :[[@LINE+1]]:{{.*}} remark: calls is checked only when ptxguard launches it
extern "C" __global__ void calls(int rounds) { *table = callee(rounds); }

// CHECK-LABEL: .entry heavy$checked(
// CHECK: __ptxguard_fault_hosted
