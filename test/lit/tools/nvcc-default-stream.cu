// `<<<>>>` follows --default-stream, and goes through the host runtime.
// REQUIRES: cuda
// RUN: ptxguard-nvcc -arch=sm_90 --default-stream per-thread -c %s -o %t.o
// RUN: llvm-nm -u %t.o | FileCheck %s
// CHECK: U cudaLaunchKernel_ptsz
__global__ void kernel() {}
void launch() { kernel<<<1, 1>>>(); }
