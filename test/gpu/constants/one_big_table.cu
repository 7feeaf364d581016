// Scrambles ticket numbers through a table built at compile time.
// The table alone takes 80,000 bytes, more than the 64 KiB constant bank.
// EXPECT: runs
#include "../check.h"
#include <vector>

constexpr int ENTRIES = 10000;
using u64 = unsigned long long;
struct Table {
  u64 word[ENTRIES];
};

constexpr Table build_table() {
  Table t{};
  for (int i = 0; i < ENTRIES; ++i) t.word[i] = (i + 1ull) * 0x9e3779b97f4a7c15ull;
  return t;
}
__constant__ Table scramble = build_table();

__global__ void encode(u64 *code, int n, int step) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) code[i] = scramble.word[i * step % ENTRIES] ^ i;
}

int main() {
  const int n = ENTRIES, step = 7;
  std::vector<u64> want(n);
  for (int i = 0; i < n; ++i) want[i] = ((i * step % ENTRIES + 1ull) * 0x9e3779b97f4a7c15ull) ^ i;
  u64 *code;
  CHECK(cudaMalloc(&code, n * sizeof(u64)));
  encode<<<(n + 127) / 128, 128>>>(code, n, step);
  CHECK(cudaGetLastError());
  CHECK(cudaDeviceSynchronize());
  std::vector<u64> got(want.size());
  CHECK(cudaMemcpy(got.data(), code, got.size() * sizeof(u64), cudaMemcpyDeviceToHost));
  puts(got == want ? "PASS" : "FAIL");
  return got != want;
}
