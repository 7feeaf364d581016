// REQUIRES: cuda
// RUN: %device -O2 -Rpass=ptxguard -Rpass-missed=ptxguard %s -o /dev/null 2>&1 | FileCheck %s
#include "ptxguard/Annotations.h"

// CHECK: remark: gather({{.*}}): 1 accesses proved, 3 checked (2 provable at launch, 0 only if the runtime has seen the allocation), 0 unchecked
__device__ int scale[1024];
__global__ void gather(int *out, const int *in, const int *index) {
  out[threadIdx.x] = in[index[threadIdx.x]] * scale[threadIdx.x];
}

// CHECK: remark: rows({{.*}}): 0 accesses proved, 2 checked (1 provable at launch, 1 only if
__global__ void rows(int **table) { table[blockIdx.x][threadIdx.x] = 0; }

// CHECK: remarks.cu:[[@LINE+1]]:{{.*}} access not checked: it or its function is exempt
PTXGUARD_UNCHECKED __device__ void put(int *p) { p[threadIdx.x] = 1; }

// CHECK: remark: exempt({{.*}} 1 unchecked
__global__ void exempt(int *p) { put(p); }

// CHECK: remarks.cu:[[@LINE+3]]:{{.*}} access not checked: ptxguard does not know what this instruction accesses
// CHECK: remark: opaque({{.*}} 1 unchecked
__global__ void opaque(unsigned long long texture) {
  asm volatile("sust.b.1d.b32.trap [%0, {0}], 1;" ::"l"(texture));
}

// A direct call brings the launch's bounds along. Any other leaves a look-up.
__device__ __noinline__ void direct(int *p) { p[threadIdx.x] = 1; }
__device__ __noinline__ void either(int *p) { p[threadIdx.x] = 2; }
__device__ void (*chosen)(int *) = either;

// CHECK: remark: calls({{.*}} 1 checked (0 provable at launch, 0 only if {{.*}} 0 unchecked
__global__ void calls(int *p) { direct(p); }

// CHECK: remark: dispatches({{.*}} 1 checked (0 provable at launch, 1 only if
__global__ void dispatches(int *p, bool known) { known ? either(p) : chosen(p); }
