// A loop behind a loaded index has no check in the proved entry, but in a copy that stays rolled.
// REQUIRES: cuda
// RUN: %device -O2 -emit-llvm %s -o - | FileCheck %s --implicit-check-not="call{{.*}}@llvm.{{sideeffect|allow}}"

// CHECK: define {{.*}} @"row$proved"({{.*}}, ptr {{.*}}byval([10 x i64])
// CHECK: [[PLACE:%.*]] = sub i64
// CHECK-NEXT: icmp ult i64 [[PLACE]]
// CHECK: !"llvm.loop.unroll.disable"
extern "C" __global__ void row(float *out, const float *rows, const int *id, int width) {
  const float *own = rows + *id * width;
  float sum = 0;
  for (int i = 0; i < width; ++i) sum += own[i];
  *out = sum;
}
