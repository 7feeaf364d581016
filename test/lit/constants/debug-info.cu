// A debugger is told of the space to which a variable moved.
// REQUIRES: cuda
// RUN: %device -g -O0 %s -o - | FileCheck %s

// CHECK: .b8 5 // DW_AT_address_class
// CHECK-NOT: DW_AT_address_class
// CHECK: .b64 moves
__constant__ float moves[20000];

// CHECK: .b8 4 // DW_AT_address_class
// CHECK-NOT: DW_AT_address_class
// CHECK: .b64 stays
__constant__ float stays[4];

__global__ void kernel(float *out, int i) { *out = moves[i] + stays[i]; }
