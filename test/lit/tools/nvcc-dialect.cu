// What nvcc declares unasked is there, and its floating-point modes carry over.
// REQUIRES: cuda
// RUN: ptxguard-nvcc -arch=sm_90 -ptx %s -o - | FileCheck %s --check-prefixes=CHECK,EXACT
// RUN: ptxguard-nvcc -arch=sm_90 -ptx %s -o - --use_fast_math | FileCheck %s --check-prefix=FAST
// RUN: ptxguard-nvcc -arch=sm_90 -fmad=false -G -rdc=true %s -o %t -run -MD -MF %t.d -MT goal \
// RUN:   %if cuda-12.9 %{ -DNO_INDIRECT_CALL %} -Xcompiler -Rpass=ptxguard 2> %t.log | grep PASS
// RUN: FileCheck %s --check-prefix=NAME < %t.log
// RUN: FileCheck %s --check-prefix=DEPENDS < %t.d
// RUN: not ptxguard-nvcc -ptx %s -o - -DMANAGED 2>&1 | grep 'error: clang has no __managed__'

// DEPENDS: goal:
// DEPENDS: nvcc-dialect.cu

#include <cstdio>

// CHECK-LABEL: .entry hints(
// CHECK: ld.global.lu.v4.f32
// CHECK: st.global.cs.v4.f32
// CHECK: ld.global.ca.s8
// CHECK: st.global.wb.s8
// CHECK-COUNT-2: {{atom|red}}{{.*}}.add.f32
extern "C" __global__ void hints(float4 *wide, char *narrow, float2 *sum) {
  __stcs(wide, __ldlu(wide + 1));
  __stwb(narrow, __ldca(narrow + 1) + 1);
  atomicAdd(sum, make_float2(1, 2));
}

// CHECK-LABEL: .entry arithmetic(
// EXACT: sqrt.rn.f32
// EXACT: div.rn.f32
// FAST: sqrt.approx.ftz.f32
// FAST: div.{{full|approx}}.ftz.f32
extern "C" __global__ void arithmetic(float *x) { x[0] = sqrtf(x[1]) / x[2]; }

// CHECK-LABEL: .entry heap(
// CHECK: malloc
extern "C" __global__ void heap(int **p) { *p = new int; }

// Each of these leaves stock clang's code with a symbol that nothing defines.
struct Shape {
  __device__ virtual double area() = 0;
};
struct Blot : Shape {
  __device__ double area() override { return nan("") + nanf(""); }
};
static __constant__ int early[4];
// NAME: remark: unresolved(Shape**, double*):
static __global__ void unresolved(Shape **shape, double *area) {
#ifndef NO_INDIRECT_CALL // docs/nvcc.md has this limit of ptxas 12.9.
  *area = shape[early[0]]->area();
#endif
  *shape = new Blot;
}
void start(const int *values) {
  cudaMemcpyToSymbol(early, values, sizeof early);
  unresolved<<<1, 1>>>(nullptr, nullptr);
}

#ifdef MANAGED
__managed__ int shared_with_host;
#endif

static __host__ __device__ int clamp(int x) { return max(0, min(x, 9)); }

int main() {
  bool passed = clamp(12) == 9 && min(3, 2U) == 2 && max(1.5f, 2.5) == 2.5 &&
                max(size_t(1), size_t(4)) == 4 && min(NAN, 1.0f) == 1 && min(1.0f, NAN) == 1 &&
                isfinite(1.0f) && rsqrtf(4) == 0.5f && clock() >= 0;
  std::puts(passed ? "PASS" : "FAIL");
}
