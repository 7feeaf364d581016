// The one flag of plain clang keeps a cluster's size. clang 21 does not know the attribute.
// REQUIRES: cuda
// UNSUPPORTED: llvm-21
// RUN: %device -O2 %s -o - 2>&1 | FileCheck %s --implicit-check-not=warning:
// CHECK: .reqnctapercluster 2, 1, 1
template <int N> __global__ void __cluster_dims__(N, 1, 1) paired() {}
template __global__ void paired<2>();
