// The hooks fit the toolkit of the build, and the calls that clang itself makes.
// REQUIRES: cuda
// RUN: %check-hooks %cuda-own 2>&1 | grep -v MultiDevice | FileCheck %s --check-prefix=API --implicit-check-not=warning:
// RUN: %clang --cuda-host-only -Xclang -fcuda-include-gpubinary -Xclang %s -S -emit-llvm %s -o - | FileCheck %s

// API: unused:

// CHECK-DAG: call i32 @__ptxguard_v2_cudaLaunchKernel({{.*}} @cudaLaunchKernel,
// CHECK-DAG: call void @__ptxguard_v2___cudaUnregisterFatBinary({{.*}} @__cudaUnregisterFatBinary,
__global__ void kernel() {}
void launch() { kernel<<<1, 1>>>(); }
