// Each way to a misaligned address, beside an aligned one. The context survives them all.
// EXPECT: fault
// ENV: PTXGUARD_OPTIONS=halt_on_error=0
// OUTPUT: error: misaligned global read of 16 bytes
// OUTPUT: the pointer is aligned, but the offset
// OUTPUT: the pointer was already 4 bytes past a multiple of 8
// OUTPUT: the stride of the matrix is no multiple of 4 bytes
// OUTPUT: PASS
#include "../edge.h"
#include <mma.h>

__global__ void row(const float *p, int pitch) {
  float4 v = *(const float4 *)(p + 3 * pitch); // FAULT global read
  finish(int(v.x + v.y + v.z + v.w));
}

#if __clang_major__ >= 22
#define FIELDS(v) ((v)->x + (v)->y + (v)->w)
#else
#define FIELDS(v) ((v)->x + (v)->y + (v)->z)
#endif

// The back end loads the field between these too.
__global__ void threeFields(const float4 *v) {
  finish(int(FIELDS(v))); // FAULT global read
}

__global__ void element(double *p) {
  p[threadIdx.x] = 1; // FAULT global write
  finish();
}

__global__ void counter(char *p, int at) {
  finish(atomicAdd((int *)(p + at), 1)); // FAULT global atomic
}

__global__ void carved(int ints) {
  extern __shared__ int bytes[];
  auto *wide = (volatile double *)(bytes + ints);
  *wide = 1; // FAULT shared write
  finish();
}

__global__ void asyncCopy(const int *p, int i) {
  __shared__ int4 tile;
  unsigned to = __cvta_generic_to_shared(&tile);
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), // FAULT global read
               "l"(p + i));
  asm volatile("cp.async.wait_all;" ::: "memory");
  finish(tile.x);
}

using namespace nvcuda::wmma;

__global__ void matrixStart(float *p) {
  fragment<accumulator, 16, 16, 16, float> f;
  fill_fragment(f, 0);
  store_matrix_sync(p, f, 16, mem_row_major); // FAULT global write
  finish();
}

__global__ void matrixStride(const half *p, int stride) {
  fragment<matrix_a, 16, 16, 16, half, row_major> f;
  load_matrix_sync(f, p, stride); // FAULT global read
  finish(int(f.x[0]));
}

// ptxas must get through this at -O0 too.
__global__ void halfAtomic(half *p) { atomicAdd(p, __float2half(1)); }

// The hardware needs less of this than its type promises.
__global__ void oneField(const float *p) { finish(int(((const float4 *)p)->x)); }

int main() {
  float *data = zeros<float>(300);
  EDGE(4, row<<<1, 1>>>(data, i));
  EDGE(4, threeFields<<<1, 1>>>((float4 *)(data + 2 * (i - 2))));
  EDGE(2, element<<<1, 1>>>((double *)(data + i)));
  EDGE(4, counter<<<1, 1>>>((char *)data, i));
  EDGE(2, carved<<<1, 1, 64>>>(i));
  EDGE(4, asyncCopy<<<1, 1>>>((int *)data, i));
  EDGE(8, matrixStart<<<1, 32>>>(data + i));
  EDGE(16, matrixStride<<<1, 32>>>((half *)data, i));
  REQUIRE(finishes([&](int i) { oneField<<<1, 1>>>(data + i); }, 1));
  puts("PASS");
}
