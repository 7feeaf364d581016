// Applies a tone curve through a generic for-each kernel, twice, with different curves.
// The function object carries its 40,000-byte curve by value; the limit is 32,764 bytes.
// EXPECT: runs
#include "../check.h"
#include <vector>

constexpr int LEVELS = 10000;

struct ApplyCurve {
  int *pixel;
  int curve[LEVELS];
  __device__ void operator()(int i) const { pixel[i] = curve[pixel[i]]; }
};

template <class Body> __global__ void for_each_index(int n, const Body body) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) body(i);
}

int main() {
  const int n = 12000;
  std::vector<int> want(n);
  for (int i = 0; i < n; ++i) want[i] = i % LEVELS;
  static ApplyCurve body;
  body.pixel = to_device(want);
  for (int pass = 0; pass < 2; ++pass) { // each launch must see its own copy of the curve
    for (int v = 0; v < LEVELS; ++v) body.curve[v] = (v * (3 + 4 * pass) + 11) % LEVELS;
    for_each_index<<<(n + 255) / 256, 256>>>(n, body);
    for (int &p : want) p = body.curve[p];
  }
  CHECK(cudaGetLastError());
  CHECK(cudaDeviceSynchronize());
  std::vector<int> got(want.size());
  CHECK(cudaMemcpy(got.data(), body.pixel, got.size() * sizeof(int), cudaMemcpyDeviceToHost));
  puts(got == want ? "PASS" : "FAIL");
  return got != want;
}
