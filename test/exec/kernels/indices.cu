// A front end's arrays, written in C++. Each kernel reads element [1][at] of a 3 by 5 array.
#include "builtins.h"

extern "C" inline __device__ long __ptxguard_index(long index, long, int, const void *, int) {
  return index;
}

struct Matrix {
  int *data;
  long rows, columns;

  __device__ int &operator()(long row, long column) const {
    long y = __ptxguard_index(row, rows, 0, data, 0);
    return data[y * columns + __ptxguard_index(column, columns, 1, data, 0)];
  }
};

__device__ int seen;
__constant__ int table[15] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14};

__attribute__((noinline)) __device__ int far(int *data, long at) {
  return Matrix{data, 3, 5}(1, at);
}

__device__ void fill(int *cells) {
  for (int k = 0; k < 15; ++k) cells[k] = k;
}

KERNEL argument(int *data, long at) { seen = Matrix{data, 3, 5}(1, at); }
KERNEL argumentInCall(int *data, long at) { seen = far(data, at); }
KERNEL constant(int *, long at) { seen = Matrix{table, 3, 5}(1, at); }
KERNEL constantInCall(int *, long at) { seen = far(table, at); }

KERNEL shared(int *, long at) {
  __shared__ int cells[15];
  fill(cells);
  seen = Matrix{cells, 3, 5}(1, at);
}

KERNEL local(int *, long at) {
  int cells[15];
  fill(cells);
  seen = Matrix{cells, 3, 5}(1, at);
}

KERNEL localInCall(int *, long at) {
  int cells[15];
  fill(cells);
  seen = far(cells, at);
}

KERNEL gathered(int *data, long at) { seen = Matrix{data, 3, 5}(1, data[0] + at); }

struct Position {
  long row, column;
};

__device__ Position secondRow(int *data, long at) {
  return {1, __ptxguard_index(at, 5, 1, data, 0)};
}

KERNEL returned(int *data, long at) {
  Position p = secondRow(data, at);
  seen = data[p.row * 5 + p.column];
}

KERNEL walked(int *data, long at) {
  int last = 0;
  for (long k = 0; k <= at; ++k) last = last > Matrix{data, 3, 5}(1, k) ? last : data[5 + k];
  seen = last;
}

// The address past the end of a row is no access.
KERNEL toTheEnd(int *data, long at) {
  Matrix m{data, 3, 5};
  for (int *each = &m(1, 0), *end = &m(1, at); each != end; ++each) seen = *each;
}

KERNEL fromTheEnd(int *data, long at) { seen = (&Matrix{data, 3, 5}(1, at))[-1]; }

// An extent that is wrong leaves the check of the address.
KERNEL overstated(int *data, long at) { seen = Matrix{data, 3, 50}(0, data[0] + at); }
