// Which static shared arrays move, and what is said of those that cannot.
// REQUIRES: cuda
// RUN: %stock --cuda-device-only --cuda-gpu-arch=sm_90 -O1 -emit-llvm -S %s -o %t.ll
// RUN: %opt -passes='print<ptxguard-shared>' -disable-output %t.ll 2>&1 | FileCheck %s
// RUN: %opt -passes=ptxguard-move-shared -S %t.ll -o %t.moved.ll 2>&1 | FileCheck %s --check-prefix=WARN --implicit-check-not=warning:
// RUN: %opt -passes='ptxguard-move-shared<host-runtime=off>' -disable-output %t.ll 2>&1 | FileCheck %s --check-prefix=ALONE
// RUN: %opt -passes='ptxguard<shared=off>' -S %t.ll | not grep dynamic_shared

// ptxas takes the result, also where a function is shared and exported.
// RUN: %clang --cuda-device-only --cuda-gpu-arch=sm_90 -O0 -DASSEMBLES -c %s -o %t.cubin
// RUN: %clang --cuda-device-only --cuda-gpu-arch=sm_90 -O2 -DASSEMBLES -fgpu-rdc -c %s -o %t.cubin
// RUN: not %clang --cuda-device-only --cuda-gpu-arch=sm_90 -O2 -DHUGE -S %s -o %t.ptx 2>&1 | FileCheck %s --check-prefix=HUGE

template <typename... Arrays> __device__ __forceinline__ void use(int *out, Arrays &...each) {
  ((each[threadIdx.x] = *out), ...);
  __syncthreads();
  *out = (each[*out] + ...);
}

// CHECK-LABEL: Shared memory of 'exact(int*)': 49152 bytes
// CHECK-NEXT:    'all': 49152 bytes, stays: it fits
__global__ void exact(int *out) {
  __shared__ char all[49152];
  use(out, all);
}

// CHECK-LABEL: Shared memory of 'three(int*)': 90001 bytes
// CHECK-NEXT:    'odd': 40001 bytes, moves to offset 0
// CHECK-NEXT:    'wide': 32000 bytes, moves to offset 40064
// CHECK-NEXT:    'rest': 18000 bytes, stays: it fits
// WARN:  warning: {{.*}}moved 'odd' (40,001 bytes), 'wide' (32,000 bytes) to dynamic shared memory: the kernel's shared arrays take 90,001 bytes
// ALONE: warning: {{.*}}cannot move without the host runtime [ptxguard-unsupported]
__global__ void three(int *out) {
  __shared__ char odd[40001], rest[18000];
  __shared__ __align__(128) int wide[8000];
  use(out, odd, rest, wide);
}

__shared__ char common[50000];
__device__ __noinline__ void exported(int *out) { use(out, common); }
// WARN: warning: {{.*}}in first(int*): moved 'common'
__global__ void first(int *out) { exported(out); }
// WARN: warning: {{.*}}in second(int*): moved 'common'
__global__ void second(int *out) { exported(out + 1); }

#if defined(ASSEMBLES) && !defined(__CLANG_RDC__)
// With full debug information, ptxas counts the arrays of functions that nothing calls.
// RUN: %clang --cuda-device-only --cuda-gpu-arch=sm_90 -O2 -g --cuda-noopt-device-debug -DASSEMBLES -c %s -o %t.cubin
__shared__ char lonely[50000];
__device__ __attribute__((always_inline)) void inlined(int *out) { use(out, lonely); }
__device__ void uncalled(int *out) { exported(out); }
__global__ void third(int *out) { inlined(out); }
#endif

#ifndef ASSEMBLES
__device__ void (*hook)(int *) = exported;
// CHECK-LABEL: Shared memory of 'indirect(int*)'
// CHECK-NEXT:    'common': 50000 bytes, stays: a function that is called through a pointer uses it
// WARN: warning: {{.*}}'common' (50,000 bytes) cannot move to dynamic shared memory: a function that is called through a pointer uses it
__global__ void indirect(int *out) { hook(out); }

// CHECK-LABEL: Shared memory of 'words(int*)'
// CHECK-NEXT:    'all': 50000 bytes, stays: inline PTX computes with %dynamic_smem_size
// WARN: warning: {{.*}}'all' (50,000 bytes) cannot move to dynamic shared memory: inline PTX computes
__global__ void words(int *out) {
  __shared__ char all[50000];
  asm("mov.u32 %0, %%dynamic_smem_size; shr.u32 %0, %0, 2;" : "=r"(out[1]));
  use(out, all);
}
#endif

#ifdef HUGE
// HUGE: error: {{.*}}take 240,000 bytes, and no GPU has more than 232,448 bytes for a block: 'east' (200,000 bytes), 'west' (40,000 bytes)
__global__ void huge(int *out) {
  __shared__ char east[200000], west[40000];
  use(out, east, west);
}
#endif
