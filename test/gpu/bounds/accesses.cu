// Each kind of access, at the last place where it fits and one further.
// EXPECT: fault
// ENV: PTXGUARD_OPTIONS=halt_on_error=0
// OUTPUT: PASS
#include "../edge.h"
#include <mma.h>

__global__ void vector(const int4 *p, int i) {
  int4 v = p[i]; // FAULT global read
  finish(v.x + v.y + v.z + v.w);
}

__global__ void exchange(int *p, int i) {
  finish(atomicCAS(p + i, 0, 1)); // FAULT global atomic
}

__global__ void copy(char *to, const char *from, int bytes) {
  memcpy(to, from, bytes); // FAULT global read
  finish();
}

__global__ void fill(char *to, int bytes) {
  memset(to, 1, bytes); // FAULT global write
  finish();
}

__global__ void readOnly(const int *p, int i) {
  finish(__ldg(p + i)); // FAULT global read
}

using namespace nvcuda::wmma;

__global__ void loadMatrix(const float *p, int row) {
  fragment<accumulator, 16, 16, 16, float> f;
  load_matrix_sync(f, p + row * 16, 16, mem_row_major); // FAULT global read
  finish(int(f.x[0]));
}

__global__ void storeMatrix(float *p, int stride) {
  fragment<accumulator, 16, 16, 16, float> f;
  fill_fragment(f, 0);
  store_matrix_sync(p, f, 8 * stride, mem_col_major); // FAULT global write
  finish();
}

__global__ void asmLoad(const int *p, int i) {
  int v;
  asm volatile("ld.global.nc.u32 %0, [%1+4];" : "=r"(v) : "l"(p + i)); // FAULT global read
  finish(v);
}

__global__ void asmStore(int2 *p, int i) {
  asm volatile("st.global.v2.u32 [%0], {1, 2};" ::"l"(p + i)); // FAULT global write
  finish();
}

__global__ void asmAtom(int *p, int i) {
  int v;
  asm volatile("atom.add.u32 %0, [%1], 1;" : "=r"(v) : "l"(p + i)); // FAULT global atomic
  finish(v);
}

__global__ void asmRed(int *p, int i) {
  asm volatile("red.global.add.u32 [%0], 1;" ::"l"(p + i)); // FAULT global atomic
  finish();
}

__global__ void asyncCopy(const int4 *p, int i) {
  __shared__ int4 tile[4];
  unsigned to = __cvta_generic_to_shared(tile + i);
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(p)); // FAULT shared write
  asm volatile("cp.async.wait_all;" ::: "memory");
  finish(tile[0].x);
}

__global__ void matrixRows(int i) {
  __shared__ int4 rows[4];
  unsigned from = unsigned(__cvta_generic_to_shared(rows)) + 16 * i + 32;
  int v[4];
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];" // FAULT shared read
               : "=r"(v[0]), "=r"(v[1]), "=r"(v[2]), "=r"(v[3])
               : "r"(from));
  finish(v[0]);
}

int main() {
  int *ten = zeros<int>(10);
  char *bytes = zeros<char>(100);
  float *matrix = zeros<float>(17 * 16);
  EDGE(1, vector<<<1, 1>>>((int4 *)ten, i));
  EDGE(9, exchange<<<1, 1>>>(ten, i));
  EDGE(40, copy<<<1, 1>>>(bytes, (char *)ten, i));
  EDGE(100, fill<<<1, 1>>>(bytes, i));
  EDGE(9, readOnly<<<1, 1>>>(ten, i));
  EDGE(1, loadMatrix<<<1, 32>>>(matrix, i));
  EDGE(2, storeMatrix<<<1, 32>>>(matrix, i));
  EDGE(8, asmLoad<<<1, 1>>>(ten, i));
  EDGE(4, asmStore<<<1, 1>>>((int2 *)ten, i));
  EDGE(9, asmAtom<<<1, 1>>>(ten, i));
  EDGE(9, asmRed<<<1, 1>>>(ten, i));
  EDGE(3, asyncCopy<<<1, 1>>>((int4 *)ten, i));
  EDGE(1, matrixRows<<<1, 32>>>(i));
  puts("PASS");
}
