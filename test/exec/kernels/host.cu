// Kernels for the tests of the host runtime.
#include "builtins.h"

KERNEL fill(int *out, int n, int value) {
  int i = globalIndex();
  if (i < n) out[i] = value;
}

KERNEL fillBackwards(int *end, int value) { end[-1 - int(threadIdx.x)] = value; }

KERNEL fillFromOne(int *beforeStart, int value) { beforeStart[threadIdx.x + 1] = value; }

KERNEL storeThrough(int **table, int i, int value) { table[0][i] = value; }

KERNEL twoSites(int *out, int n) {
  if (threadIdx.x < n)
    out[threadIdx.x + 100] = 1;
  else
    atomicAdd((unsigned *)out - threadIdx.x, 1);
}

KERNEL stage(int *out, int i) {
  extern __shared__ volatile int staged[];
  staged[i] = i;
  *out = staged[i];
}

// Uses the pool, the table of allocations and the fault log in one launch.
KERNEL everything(int **table, int i) {
  volatile int big[8192];
  big[i] = i;
  table[0][globalIndex() + i] = big[i];
}

KERNEL gatherSum(int *sum, const int *values, const int *index, int first, int end) {
  int total = 0;
  for (int k = first + threadIdx.x; k < end; k += 32) total += values[index[k]];
  *sum = total;
}

KERNEL markRows(int *out, int rows, int rowsInBatch, int width) {
  int row = threadIdx.x;
  if (row >= rows) return;
  int batch = row / rowsInBatch, within = row % rowsInBatch;
  *(out + batch * rowsInBatch * width + within * width) = 1;
}

KERNEL markPlanes(int *out, int width, int height, int planes) {
  int x = threadIdx.x % 8, y = threadIdx.x / 8;
  int at = y * width + x;
  for (int plane = 0; plane < planes; ++plane, at += width * height) {
    if (x < width && y < height) out[at] = plane;
    __syncthreads();
  }
}

struct Reciprocal {
  unsigned multiplier, shift, divisor;
};

KERNEL markCyclically(int *out, Reciprocal r) {
  unsigned i = threadIdx.x, quotient = (__nvvm_mulhi_ui(i, r.multiplier) + i) >> r.shift;
  out[i - quotient * r.divisor] = 1;
}

struct Extras {
  const int *scale;
  bool isScaled;
};

KERNEL withOptions(int *out, const int *bias, Extras extras) {
  int value = bias ? bias[threadIdx.x] : 1;
  if (extras.isScaled) value *= extras.scale[threadIdx.x];
  out[threadIdx.x] = value;
}

// A block has 4 by 4 cells, but the last along each axis has what is left.
KERNEL markTiles(int *out, int width, int height) {
  int columns = blockIdx.x == gridDim.x - 1 ? width - 4 * blockIdx.x : 4;
  int rows = blockIdx.y == gridDim.y - 1 ? height - 4 * blockIdx.y : 4;
  if ((int)threadIdx.x >= columns) return;
  for (int y = 0; y < rows; ++y)
    out[(4 * blockIdx.y + y) * width + 4 * blockIdx.x + threadIdx.x] = 1;
}

// Only the launch could show that the staged reads fit, and it cannot.
KERNEL stagePairs(int *out, int n) {
  __shared__ int staged[8];
  int t = threadIdx.x;
  staged[t] = t;
  __syncthreads();
  if (t * t < n) out[t] = staged[t + 1];
}

KERNEL sumRow(int *out, const int *rows, const int *ids, int width) {
  int row = ids ? ids[blockIdx.x] : blockIdx.x, sum = 0;
  for (int i = 0; i < width; ++i) sum += rows[row * width + i];
  out[blockIdx.x] = sum;
}

// The barrier leaves a branch round each check.
KERNEL sumRowInStep(int *out, const int *rows, const int *ids, int width) {
  int row = ids ? ids[blockIdx.x] : blockIdx.x, sum = 0;
  for (int i = 0; i < width; ++i) {
    sum += rows[row * width + i];
    __syncthreads();
  }
  out[blockIdx.x] = sum;
}

KERNEL sumPages(int *out, const int *rows, const int *pages, int count, int width, int first) {
  int sum = 0;
  for (int p = 0; p < count; ++p)
    for (int i = 0, page = pages[p]; i < width; ++i) sum += rows[(page - first) * width + i];
  *out = sum;
}

KERNEL sumUnless(int *out, const int *rows, const int *id, int width) {
  int sum = 0;
  for (int i = 0, row = *id; i < width && row >= 0; ++i) sum += rows[row * width + i];
  *out = sum;
}

KERNEL sumPacked(int *out, const int *rows, const int *id, int width) {
  int sum = 0;
  for (int i = 0, row = *id / 8; i < width; ++i) sum += rows[row * width + i];
  *out = sum;
}

KERNEL sumThrough(int *out, const int *const *table, int width) {
  int sum = 0;
  const int *row = *table;
  for (int i = 0; i < width; ++i) sum += row[i - 1];
  *out = sum;
}

KERNEL manyTiles(int *out, const int *index, int stride) {
  extern __shared__ int tiles[];
#pragma unroll
  for (int i = 0; i < 140; ++i) ((volatile int *)tiles)[threadIdx.x * stride + i] = i;
  out[index[index[0]]] = tiles[0] + 1;
}

__attribute__((device, always_inline)) static int &checked(int *a, long i, long count) {
  if ((unsigned long)i >= (unsigned long)count) __builtin_trap();
  return a[i];
}

// As in a language that checks each index by itself.
KERNEL selfChecked(int *out, int *in, long rows, long columns, long count) {
  long i = threadIdx.x % 8, j = threadIdx.x / 8;
  if (i < 2 || i >= rows - 2 || j < 2 || j >= columns - 2) return;
  int sum = 0;
#pragma unroll
  for (long k = 0; k < 25; ++k) sum += checked(in, i + k % 5 - 2 + rows * (j + k / 5 - 2), count);
  checked(out, i + rows * j, count) = sum;
}

// Tiles of 16 overlap, so that they stand out at both ends.
KERNEL clampedTile(int *out, int width, int steps) {
  int t = threadIdx.x, origin = 12 * blockIdx.x - 2;
  int low = -origin > 0 ? -origin : 0;
  int high = width - 1 - origin < 15 ? width - 1 - origin : 15;
  bool live = false;
  for (int step = 0; step < steps; ++step) {
    live = t >= low && t <= high && t >= step;
    if (live) out[(step + 1) * width + origin + t] = 1;
    __syncthreads();
  }
  if (live) out[origin + t] = 2;
}

__attribute__((device)) volatile int tallies[4];

__attribute__((device, always_inline)) static void tally(int i) { tallies[i] = 1; }

__attribute__((device, noinline)) void tallyOutOfLine(int i) { tally(i); }

KERNEL callsOut(int i) { tallyOutOfLine(i); }
