// REQUIRES: cuda
// RUN: %device -O2 %s -o - | FileCheck %s
// RUN: %device -O2 %s -emit-llvm -o - | FileCheck %s --check-prefix=NAMES

// Each array of a choice gets the alignment that an access assumes.
// CHECK: .local .align 8 .b8 __local_depot
// NAMES-DAG: gr\C3\B6\C3\9Fe
// NAMES-DAG: a$b
__global__ void pick(int which, int i, double *out) {
  volatile char größe[20], a$b[20];
  größe[i] = a$b[i] = 1;
  *out = ((volatile double *)(which ? größe : a$b))[i & 1];
}

// An inlined operator keeps its name.
// NAMES-DAG: operator<<\00
struct Stream {
  int *at;
  template <class T> __device__ void operator<<(T value) { at[threadIdx.x] = value; }
};
__global__ void put(int *out) { Stream{out} << 1; }
