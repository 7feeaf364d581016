// Reports name parameters, members and captures, with no more than line tables.
// REQUIRES: cuda
// RUN: %device -O0 -emit-llvm %s -o - | FileCheck %s --implicit-check-not=global.annotations
// RUN: %device -O2 -emit-llvm %s -o - | FileCheck %s
// RUN: %device -O2 -emit-llvm -g %s -o - | FileCheck %s
// RUN: ptxguard-nvcc -arch=sm_90 --extended-lambda -cubin %s -o %t.cubin
// RUN: llvm-strings %t.cubin | FileCheck %s

#include <cuda/std/array>

__global__ void declared(float *, const float *other_name);
// CHECK-DAG: the buffer of argument 2 ('bias')
__global__ void declared(float *out, const float *bias) { out[threadIdx.x] = bias[threadIdx.x]; }

struct Base {
  int count;
  float *weights;
};
struct Params : Base {
  struct {
    float *rows[2];
  } inner;
  union {
    float *either;
    int *other;
  };
  cuda::std::array<float *, 2> pair;
};

// CHECK-DAG: the buffer of 'params.weights' in argument 2
// CHECK-DAG: the buffer of 'params.inner.rows[1]' in argument 2
// CHECK-DAG: the buffer of the pointer at byte 32 of argument 2 ('params')
// CHECK-DAG: the buffer of 'params.pair[1]' in argument 2
__global__ void members(int i, Params params) {
  params.weights[i] = params.inner.rows[1][i] + params.either[i] + params.pair[1][i];
}

template <class Body> __global__ void each(Body body) { body(threadIdx.x); }
// CHECK-DAG: the buffer of 'body.sums' in argument 1
void launch(int scale, int *sums) {
  each<<<1, 1>>>([=] __device__(int i) { sums[i] = scale; });
}

template <class T> __global__ void special(T *general) {}
// CHECK-DAG: the buffer of argument 1 ('particular')
template <> __global__ void special(char *particular) { particular[threadIdx.x] = 1; }
