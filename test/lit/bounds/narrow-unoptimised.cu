// Unoptimised callees take many registers for their checks, so their kernel gets a narrow entry,
// unless the linker could refuse its limit.
// REQUIRES: cuda
// The stack's guard would give the kernel a private copy of `visible`.
// RUN: %device -O0 -mllvm -ptxguard-stack=off %s -o - | FileCheck %s --implicit-check-not='$narrow('

// The array keeps ptxguard from inlining it.
__device__ int add(const int *a, const int *b, int i) {
  int sums[64];
  return sums[i] = a[i] + b[i];
}
extern __device__ int elsewhere(int);
__device__ int visible(int i) { return i > 0 ? visible(i - 1) : i; }
static __device__ int relay(int i) { return i > 0 ? visible(i) : 0; }

extern "C" __global__ void direct(int *a, const int *b) { *a = b[threadIdx.x]; }
extern "C" __global__ void callsElsewhere(int *a) { *a = elsewhere(*a); }
extern "C" __global__ void reachesVisible(int *a) { *a = relay(*a); }
extern "C" __global__ __launch_bounds__(256) void limited(int *a) { *a = add(a, a, 1); }

// CHECK: .entry calls$narrow(
// CHECK: .maxntid 1024
extern "C" __global__ void calls(int *a, const int *b) { *a = add(a, b, threadIdx.x); }
