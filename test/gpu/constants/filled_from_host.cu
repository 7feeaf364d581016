// Sums nutrients per recipe from a table the host uploads, then patches between launches.
// With 30,000 recipes the table takes 480,000 bytes, far more than the constant bank.
// EXPECT: runs
#include "../check.h"
#include <vector>

constexpr int RECIPES = 30000;
__constant__ int nutrients[RECIPES][4];

__global__ void add_energy(int *energy, int n) {
  int r = blockIdx.x * blockDim.x + threadIdx.x;
  if (r >= n) return;
  energy[r] += 4 * nutrients[r][0] + 9 * nutrients[r][1] + 2 * nutrients[r][2] + nutrients[r][3];
}

int main() {
  std::vector<int> table(RECIPES * 4), back(RECIPES * 4), want(RECIPES);
  for (int i = 0; i < RECIPES * 4; ++i) table[i] = i * 13 % 211;
  int *energy;
  CHECK(cudaMalloc(&energy, RECIPES * sizeof(int)));
  CHECK(cudaMemset(energy, 0, RECIPES * sizeof(int)));
  CHECK(cudaMemcpyToSymbol(nutrients, table.data(), table.size() * sizeof(int)));
  for (int round = 0; round < 2; ++round) {
    add_energy<<<(RECIPES + 255) / 256, 256>>>(energy, RECIPES);
    CHECK(cudaGetLastError());
    for (int r = 0; r < RECIPES; ++r)
      want[r] += 4 * table[4 * r] + 9 * table[4 * r + 1] + 2 * table[4 * r + 2] + table[4 * r + 3];
    const int from = RECIPES * 4 - 400; // revise the last hundred recipes only
    for (int i = from; i < RECIPES * 4; ++i) table[i] += 5;
    CHECK(cudaMemcpyToSymbol(nutrients, &table[from], 400 * sizeof(int), from * sizeof(int)));
  }
  CHECK(cudaMemcpyFromSymbol(back.data(), nutrients, back.size() * sizeof(int)));
  if (back != table) {
    puts("FAIL");
    return 1;
  }
  CHECK(cudaGetLastError());
  CHECK(cudaDeviceSynchronize());
  std::vector<int> got(want.size());
  CHECK(cudaMemcpy(got.data(), energy, got.size() * sizeof(int), cudaMemcpyDeviceToHost));
  puts(got == want ? "PASS" : "FAIL");
  return got != want;
}
