// An access that is skipped after inlining gets a branch, which SROA has to know of.
// REQUIRES: cuda
// RUN: %device -O0 -mllvm -ptxguard-recover=on -emit-llvm %s -o - | FileCheck %s
// RUN: %device -O2 -mllvm -ptxguard-recover=on -mllvm -ptxguard-inner-bounds=on -emit-llvm %s -o - | FileCheck %s
// CHECK: call {{.*}}@__ptxguard_recovered

struct Pair {
  int a, b;
};
__device__ void put(int *row, int at, Pair *pair) {
  if (at > 0) {
    pair->a = at;
    row[at] = 1;
    pair->b = row[at - 1];
  }
  if (at > 2) pair->a += row[1];
}
__global__ void k(int *out, int at) {
  int row[4] = {};
  Pair pair{1, 2};
  for (int i = 0; i < at; ++i) put(row, i, &pair);
  *out = pair.a + pair.b;
}
