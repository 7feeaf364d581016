// The larger a kernel is, the fewer copies it gets.
// REQUIRES: cuda
// RUN: %device -O2 %s -o - | FileCheck %s --implicit-check-not='$proved(' --implicit-check-not='$narrow('

// A launch can prove the reads of `index`, and no access that depends on them.
template <int Copies, bool Gathers> __device__ void smooth(float *p, const int *index, int n) {
  float sum = 0;
#pragma unroll Copies
  for (int k = 0; k < n; ++k) sum = ((sum * sum + p[Gathers ? index[k] : k]) * sum + 2) * sum + 3;
  p[*index] = sum;
}

// CHECK-DAG: .entry small$proved(
// CHECK-DAG: .entry small$checked(
extern "C" __global__ void small(float *p, const int *index, int n) {
  smooth<2, true>(p, index, n);
}

// This one is small too, until the loop is unrolled.
// CHECK-DAG: .entry unrolled$checked(
extern "C" __global__ void unrolled(float *p, const int *index, int n) {
  smooth<512, true>(p, index, n);
}

// Next to none of its checks remain after a proof.
// CHECK-DAG: .entry affine$proved(
extern "C" __global__ void affine(float *p, const int *index, int n) {
  smooth<1024, false>(p, index, n);
}

__device__ __noinline__ float gather(const float *p, const int *index) {
  float sum = 0;
#pragma unroll
  for (int k = 0; k < 8; ++k) sum += p[index[k]];
  return sum;
}

// Its checks are in its callee, where a proof does not reach.
// CHECK-DAG: .entry caller$checked(
extern "C" __global__ void caller(float *p, const int *index) { *p = gather(p, index); }
