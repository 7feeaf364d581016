// A stub that finds no configuration does not launch.
// REQUIRES: cuda
// RUN: %clang --cuda-host-only -O0 -S -emit-llvm %s -o - | FileCheck %s

// CHECK-LABEL: define {{.*}}__device_stub__kernel
// CHECK: [[STATUS:%.*]] = call i32 @__cudaPopCallConfiguration
// CHECK-NEXT: [[FAILED:%.*]] = icmp ne i32 [[STATUS]], 0
// CHECK-NEXT: br i1 [[FAILED]], label %[[QUIT:[0-9]+]],
// CHECK: {{^}}[[QUIT]]:
// CHECK-NEXT: ret void
__global__ void kernel() {}
