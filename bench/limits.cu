// What it costs to leave shared memory and the stack to ptxguard. The stock build does by hand what
// a program otherwise has to.
// COMPARE: stock
// GUARDED: -DSTATIC_TILES
#include "driver/benchmark.h"
#include "driver/figures.h"

constexpr int kSide = 4096, kTile = 64, kRows = 8;
using Tiles = double[2][kTile][kTile + 1];

__global__ void addTransposes(const double *a, const double *b, double *out) {
#ifdef STATIC_TILES
  __shared__ Tiles tiles;
#else
  extern __shared__ double tiles[][kTile][kTile + 1];
#endif
  int x = threadIdx.x, left = blockIdx.x * kTile, top = blockIdx.y * kTile;
  for (int y = threadIdx.y; y < kTile; y += kRows) {
    tiles[0][y][x] = a[(top + y) * kSide + left + x];
    tiles[1][y][x] = b[(top + y) * kSide + left + x];
  }
  __syncthreads();
  for (int y = threadIdx.y; y < kTile; y += kRows)
    out[(left + y) * kSide + top + x] = tiles[0][x][y] + tiles[1][x][y];
}

__host__ __device__ static unsigned hashOfTree(unsigned node, int depth) {
  if (!depth) return node * 2654435761U;
  return (hashOfTree(2 * node, depth - 1) * 31) ^ (hashOfTree(2 * node + 1, depth - 1) >> 3);
}

__global__ void hashTrees(unsigned *out, int depth) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = hashOfTree(i, depth);
}

template <class Launch> static void time(const std::string &name, Launch launch) {
  constexpr int kLaunches = 8;
  double all = untilDone([&] {
    for (int i = 0; i < kLaunches; ++i) launch();
  });
  CHECK(cudaGetLastError());
  figure(name + ", µs", all / kLaunches);
}

// These return 1 if the result is wrong.
static int timeTiles() {
  size_t dynamicBytes = 0;
#ifndef STATIC_TILES
  dynamicBytes = sizeof(Tiles);
  CHECK(cudaFuncSetAttribute(addTransposes, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             sizeof(Tiles)));
#endif
  constexpr int kCount = kSide * kSide;
  Array<double> a(kCount, [](int i) { return i; }), b(kCount, [](int i) { return i % 7; });
  Array<double> out(kCount);
  time("two tiles of 33 KB", [&] {
    addTransposes<<<dim3(kSide / kTile, kSide / kTile), dim3(kTile, kRows), dynamicBytes>>>(
        a.device, b.device, out.device);
  });
  auto expected = [](int i) {
    int from = i % kSide * kSide + i / kSide;
    return from + from % 7;
  };
  return !matches(out, expected, 0);
}

static int timeRecursion() {
  constexpr int kTrees = 1 << 18, kDepth = 8;
  CHECK(cudaDeviceSetLimit(cudaLimitStackSize, 4096));
  Array<unsigned> out(kTrees);
  time("a recursion that does nothing else",
       [&] { hashTrees<<<kTrees / 256, 256>>>(out.device, kDepth); });
  auto expected = [](int i) { return hashOfTree(i, kDepth); };
  return !matches(out, expected, 0);
}

int main() {
  int wrong = timeTiles();
  return verdict(wrong + timeRecursion());
}
