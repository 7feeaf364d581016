// Two tiles of doubles take 66,560 bytes, and a kernel may declare 49,152.
// EXPECT: runs
// OUTPUT: to dynamic shared memory
#include "check.h"
#include <vector>

constexpr int kSide = 64;

__global__ void addTransposes(const double *a, const double *b, double *out) {
  __shared__ double left[kSide][kSide + 1], right[kSide][kSide + 1];
  int x = threadIdx.x;
  for (int y = 0; y < kSide; ++y) left[y][x] = a[y * kSide + x], right[y][x] = b[y * kSide + x];
  __syncthreads();
  for (int y = 0; y < kSide; ++y) out[y * kSide + x] = left[x][y] + right[x][y];
}

int main() {
  std::vector<double> values(size_t(kSide) * kSide);
  size_t bytes = values.size() * sizeof(double);
  for (size_t i = 0; i < values.size(); ++i) values[i] = double(i);
  double *in, *out;
  CHECK(cudaMalloc(&in, bytes));
  CHECK(cudaMalloc(&out, bytes));
  CHECK(cudaMemcpy(in, values.data(), bytes, cudaMemcpyHostToDevice));

  addTransposes<<<1, kSide>>>(in, in, out);

  CHECK(cudaMemcpy(values.data(), out, bytes, cudaMemcpyDeviceToHost));
  int wrong = 0;
  for (int y = 0; y < kSide; ++y)
    for (int x = 0; x < kSide; ++x) wrong += values[y * kSide + x] != 2 * (x * kSide + y);
  return verdict(wrong);
}
