// nvcc's built-in variables and functions compile to the instructions that nvcc gives them.
// REQUIRES: cuda
// RUN: ptxguard-nvcc -arch=sm_90 -ptx %s -o %t.ptx --ptxguard-bounds=false
// RUN: FileCheck %s < %t.ptx --implicit-check-not=.extern --implicit-check-not=fence
// RUN: ptxguard-nvcc -arch=sm_100 -ptx %s -o - --use_fast_math | FileCheck %s --check-prefix=FAST
// RUN: ptxguard-nvcc -arch=sm_90 -G -rdc=true %s -o %t -run 2> %t.log | grep PASS
// RUN: FileCheck %s --check-prefix=BARRIER --implicit-check-not=warning: < %t.log
// RUN: not ptxguard-nvcc -arch=sm_75 -ptx %s -o - -DREFUSED 2>&1 | FileCheck %s --check-prefix=REFUSED

#include <cstdio>
#include <sm_60_atomic_functions.h>
#include <type_traits>

static_assert(std::is_same_v<decltype(threadIdx), const uint3>);
static_assert(std::is_same_v<decltype(gridDim), const dim3>);

// CHECK-LABEL: .entry copies(
// CHECK-NOT: .local
// CHECK-DAG: %ctaid.y
// CHECK-DAG: %tid.z
// CHECK-DAG: %ntid.x
extern "C" __global__ void copies(unsigned *out) {
  auto block = blockIdx;
  const uint3 &thread = threadIdx;
  auto [x, y, z] = blockDim;
  *out = block.y + thread.z + x;
}

// With -rdc, clang takes this for a use by the host.
__host__ __device__ unsigned width() {
#ifdef __CUDA_ARCH__
  return blockDim.x;
#else
  return 1;
#endif
}

// The passes tell one register from another through a copy.
extern "C" __global__ void barriers() {
  auto block = blockIdx;
  if (block.x < width()) __syncthreads();
  auto thread = threadIdx;
  if (thread.x < 7)
    // BARRIER: nvcc-builtins.cu:[[@LINE+1]]:{{.*}} warning:
    __syncthreads();
}
// BARRIER: 1 warning generated

#ifdef REFUSED
// REFUSED-DAG: changing 16 bytes atomically needs sm_90
// REFUSED-DAG: an atomic min needs an integer
__global__ void refused(int4 *wide, float *real) {
  __nv_atomic_compare_exchange(wide, wide + 1, wide + 2, false, __NV_ATOMIC_RELAXED,
                               __NV_ATOMIC_RELAXED);
  __nv_atomic_min(real, 1, __NV_ATOMIC_RELAXED);
}
#else
// CHECK-LABEL: .entry atomics(
// CHECK: atom.acq_rel.gpu.add.u32
// CHECK: atom.release.cluster.min.s64
// CHECK: ld.acquire.cta.b32
// CHECK: fence.sc.sys
// CHECK: st.relaxed.sys.b64
// CHECK: atom.acq_rel.sys.cas.b32
// CHECK: atom.relaxed.cta.exch.b128
// CHECK: atom.cta.max.u32
// CHECK: atom.relaxed{{.*}}.cas.b32
extern "C" __global__ void atomics(int *i, long *l, unsigned *u, int4 *wide) {
  __nv_atomic_fetch_sub(i, 1, __NV_ATOMIC_ACQ_REL, __NV_THREAD_SCOPE_DEVICE);
  __nv_atomic_min(l, 1, __NV_ATOMIC_RELEASE, __NV_THREAD_SCOPE_CLUSTER);
  int seen = __nv_atomic_load_n(i, __NV_ATOMIC_CONSUME, __NV_THREAD_SCOPE_THREAD);
  __nv_atomic_store_n(l, 2, __NV_ATOMIC_SEQ_CST);
  __nv_atomic_compare_exchange_n(i, &seen, 3, false, __NV_ATOMIC_RELEASE, __NV_ATOMIC_ACQUIRE);
  atomicExch_block(wide, int4{});
  atomicMax_block(u, 4);
  atomicCAS(u, 5, 6);
}
#endif

// Each read reaches memory, as a loop that polls needs.
// CHECK-LABEL: .entry polls(
// CHECK-COUNT-2: ld.global.cg.s32
// CHECK: suld
// CHECK: sust
// CHECK: suld
extern "C" __global__ void polls(int *flag, cudaSurfaceObject_t surface) {
  flag[1] = __ldcg(flag) - __ldcg(flag);
  surf1Dwrite(surf1Dread<int>(surface, 0) + 1, surface, 0);
  flag[2] = surf1Dread<int>(surface, 0);
}

// CHECK-LABEL: .entry functions(
// CHECK: %clock64
// CHECK: tld4.b.2d
// FAST-LABEL: .entry functions(
// FAST-NOT: fma.rn.ftz.f32
// FAST-DAG: tanh.approx.f32
// FAST-DAG: lg2.approx.ftz.f32
// FAST-DAG: ex2.approx.ftz.f32
// FAST: fma.rm.ftz.f32x2
extern "C" __global__ void functions(float *x, float2 *pair, cudaTextureObject_t texture) {
  static_assert(std::is_same_v<decltype(std::pow(x[0], 2)), double>);
  x[0] = clock();
  x[1] = tanhf(x[1]);
  x[2] = __builtin_powf(x[2], x[3]);
  bool is_resident;
  x[4] = tex2Dgather<float4>(texture, 0, 0, &is_resident, 2).x;
#if __CUDA_ARCH__ >= 1000
  pair[0] = __ffma2_rd(pair[1], pair[2], pair[3]);
#endif
}

// nvcc leaves these names to the program.
int temper;
__device__ double powi(double x, int) { return x; }
__device__ float __shfl(float x, int lane, int width = 32) {
  return __shfl_sync(~0u, x, lane, width);
}
template <class T> __device__ T __ldcs(const T *p) { return *p; }

int main() {
  static_assert(std::is_same_v<decltype(erfinv(0.5f)), float>);
  float sine, cosine;
  sincos(0.0f, &sine, &cosine);
  bool passed = cosine == 1 && umin(-1, 2) == 2 && llmax(-1, -2) == -1 && sinpi(0.5) == 1 &&
                __nv_bswap32(1) == 1 << 24 && __viaddmax_s32(1, 2, -3) == 3 &&
                __vimin3_u16x2(0x10005, 0x20004, 0x30006) == 0x10004;
  std::puts(passed ? "PASS" : "FAIL");
}
