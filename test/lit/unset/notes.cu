// The notes lead from the read to the array's own function, and end with a repair.
// REQUIRES: cuda
// RUN: %device -O2 %s -o /dev/null 2>&1 | FileCheck %s --implicit-check-not=note:
// RUN: %device -O2 -g0 %s -o /dev/null 2>&1 | FileCheck %s --check-prefix=NOLINES

// CHECK: notes.cu:[[#@LINE+1]]:56: warning: this reads local array 'table', which nothing has set [ptxguard-unset-read]
__device__ float at(const float *from, int i) { return from[i]; }
// CHECK: notes.cu:[[#@LINE+1]]:55: note: reached through this call
__device__ float pick(float *from) { return 1 + 2.f * at(from, threadIdx.x); }

__device__ float lookUp(float *out) {
  float table[8];
  // CHECK: notes.cu:[[#@LINE+1]]:17: note: reached through this call
  float found = pick(table);
  // CHECK: notes.cu:[[#@LINE+1]]:22: note: this write cannot come before the read
  table[threadIdx.x] = *out;
  return found;
}
// CHECK: note: local memory starts with undefined contents; store its values first

// The second call gets no warning of its own.
__global__ void twice(float *out) { out[0] = lookUp(out) + lookUp(out + 1); }

__global__ void count(int *out) {
  __shared__ int bins[8];
  // CHECK: notes.cu:[[#@LINE+1]]:10: warning: this reads shared array 'bins', which nothing has set
  *out = atomicAdd(&bins[*out], 1);
}
// CHECK: note: an update needs the old value, and shared memory starts with undefined contents; first store a starting value, such as zero, and then wait at a barrier

// NOLINES: warning: this reads a local array, which nothing has set
// NOLINES: note: in pick(float*): reached through this call
// NOLINES: note: in lookUp(float*): reached through this call
// NOLINES: note: compile with -gline-tables-only to see lines
// NOLINES: warning: this reads shared array 'bins', which nothing has set
