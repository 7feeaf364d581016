// The second of two matrix products reads what other blocks wrote in the first, and a block barrier
// is all that stands between them.
// EXPECT: warning
#include "check.h"
#include <algorithm>

constexpr int kN = 64, kTile = 16;

struct Matrix {
  float *data;
  int rows, columns, stride;
  __device__ float &operator()(int row, int col) const { return data[col * stride + row]; }
};

__device__ void multiply(Matrix a, Matrix b, Matrix c) {
  int row = blockIdx.x * kTile + threadIdx.x, col = blockIdx.y * kTile + threadIdx.y;
  if (row < c.rows && col < c.columns) {
    float sum = 0;
    for (int k = 0; k < a.columns; ++k) sum += a(row, k) * b(k, col);
    c(row, col) = sum;
  }
}

#ifdef FIXED
__global__ void product(Matrix a, Matrix b, Matrix c) { multiply(a, b, c); }
#else
__global__ void cube(Matrix a, Matrix square, Matrix result) {
  multiply(a, a, square);
  __syncthreads(); // WARN
  multiply(square, a, result);
}
#endif

int main() {
  float host[kN * kN];
  std::fill_n(host, kN * kN, 1);
  Matrix a{nullptr, kN, kN, kN}, square = a, result = a;
  for (Matrix *matrix : {&a, &square, &result}) CHECK(cudaMalloc(&matrix->data, sizeof host));
  CHECK(cudaMemcpy(a.data, host, sizeof host, cudaMemcpyHostToDevice));

  dim3 grid(kN / kTile, kN / kTile), block(kTile, kTile);
#ifdef FIXED
  product<<<grid, block>>>(a, a, square);
  product<<<grid, block>>>(square, a, result);
#else
  cube<<<grid, block>>>(a, square, result);
#endif

  CHECK(cudaMemcpy(host, result.data, sizeof host, cudaMemcpyDeviceToHost));
  int wrong = 0;
  for (float value : host) wrong += value != kN * kN;
  return verdict(wrong);
}
