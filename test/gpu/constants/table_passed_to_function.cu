// Finds the next departure by binary search; one helper serves two constant tables and a
// global one. The long timetable takes 100,000 bytes and does not fit the constant bank.
// EXPECT: runs
#include "../check.h"
#include <algorithm>
#include <vector>

constexpr int TRAINS = 25000;
__constant__ int trains[TRAINS];
__constant__ int ferries[16];

__device__ __noinline__ int first_not_before(const int *times, int count, int when) {
  int lo = 0, hi = count;
  while (lo < hi) {
    int mid = (lo + hi) / 2;
    if (times[mid] < when)
      lo = mid + 1;
    else
      hi = mid;
  }
  return lo;
}

__global__ void plan(int *choice, const int *buses, int bus_count, int step) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, when = i * step;
  choice[i] = first_not_before(i % 3 ? trains : ferries, i % 3 ? TRAINS : 16, when) +
              100000 * first_not_before(buses, bus_count, when);
}

int main() {
  const int n = 1024, step = TRAINS * 3 / n + 1;
  std::vector<int> train(TRAINS), ferry(16), bus(100), want(n);
  for (int i = 0; i < TRAINS; ++i) train[i] = 3 * i + i % 2;
  for (int i = 0; i < 16; ++i) ferry[i] = i * (TRAINS / 6);
  for (int i = 0; i < 100; ++i) bus[i] = i * (TRAINS / 40);
  auto rank = [](const std::vector<int> &v, int when) {
    return int(std::lower_bound(v.begin(), v.end(), when) - v.begin());
  };
  for (int i = 0; i < n; ++i)
    want[i] = rank(i % 3 ? train : ferry, i * step) + 100000 * rank(bus, i * step);
  CHECK(cudaMemcpyToSymbol(trains, train.data(), TRAINS * sizeof(int)));
  CHECK(cudaMemcpyToSymbol(ferries, ferry.data(), 16 * sizeof(int)));
  int *choice = to_device(std::vector<int>(n)), *buses = to_device(bus);
  plan<<<n / 128, 128>>>(choice, buses, 100, step);
  CHECK(cudaGetLastError());
  CHECK(cudaDeviceSynchronize());
  std::vector<int> got(want.size());
  CHECK(cudaMemcpy(got.data(), choice, got.size() * sizeof(int), cudaMemcpyDeviceToHost));
  puts(got == want ? "PASS" : "FAIL");
  return got != want;
}
