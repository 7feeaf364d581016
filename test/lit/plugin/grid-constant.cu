// A __grid_constant__ parameter is not copied to the stack in any entry, nor when it is moved.
// REQUIRES: cuda
// RUN: %device -O2 -w %s -o %t.ptx
// RUN: sed -n '/\.entry second/,/^}/p' %t.ptx | FileCheck %s --implicit-check-not='__local_depot{{.*\[[0-9][0-9][0-9]}}'
// CHECK: .entry second(
// CHECK: cvta.param
// CHECK: .entry second$graph(
// CHECK: cvta.param
// CHECK: .entry second$checked(
// CHECK: cvta.param
// RUN: sed -n '/\.entry moved/,/^}/p' %t.ptx | FileCheck %s --check-prefix=MOVED --implicit-check-not=40000
// MOVED: cp.async.bulk.tensor
struct alignas(64) Map {
  char bytes[128];
};
struct Huge {
  char bytes[40000];
};

__device__ inline void store(const void *map) {
  asm volatile("cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%0, {%1}], [%1];" ::"l"(map),
               "r"(0));
}

extern "C" __global__ void second(int *out, const __grid_constant__ Map map) {
  store(&map);
  out[*out] = 1;
}

extern "C" __global__ void moved(const __grid_constant__ Huge huge) { store(&huge); }
