// One branch gets three warnings, and notes for the rest.
// REQUIRES: cuda
// RUN: %device -O2 %s -o /dev/null 2>&1 | FileCheck %s --implicit-check-not=ptxguard-

__global__ void many(int *data, int n) {
  if (threadIdx.x >= n) return;
  // CHECK: repeats.cu:[[#@LINE+2]]:3: warning: {{.*}} [ptxguard-exit-before-barrier]
  // CHECK: note: if the launch rules this out, say so in the kernel, as with __builtin_assume(
  __syncthreads();
  // CHECK: repeats.cu:[[#@LINE+1]]:3: warning: {{.*}} [ptxguard-exit-before-barrier]
  __syncthreads();
  // CHECK: repeats.cu:[[#@LINE+1]]:3: warning: {{.*}} [ptxguard-exit-before-barrier]
  __syncthreads();
  // CHECK: repeats.cu:[[#@LINE+1]]:3: note: the same goes for this barrier
  __syncthreads();
  // CHECK: repeats.cu:[[#@LINE+2]]:3: note: the same goes for this barrier
  // CHECK: note: keep every thread
  __syncthreads();
  if (data[threadIdx.x]) {
    // CHECK: repeats.cu:[[#@LINE+2]]:5: warning: {{.*}} [ptxguard-divergent-barrier]
    // CHECK-NOT: if the launch
    __syncthreads();
  }
  data[0] = 0;
}
