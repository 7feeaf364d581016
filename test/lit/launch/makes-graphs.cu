// The runtime can tell whether a program makes graphs, and links either way.
// REQUIRES: cuda
// RUN: ptxguard-nvcc -arch=sm_90 %s -o %t.without
// RUN: llvm-nm %t.without | FileCheck %s --check-prefix=WITHOUT
// RUN: ptxguard-nvcc -arch=sm_90 -DGRAPHS %s -o %t.with
// RUN: llvm-nm %t.with | FileCheck %s --check-prefix=WITH
// WITHOUT-NOT: W __ptxguard_makes_graphs
// WITH: W __ptxguard_makes_graphs
int main() {
#ifdef GRAPHS
  cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal);
#endif
  return cudaDeviceSynchronize();
}
