// Subscripts of C++. Each kernel takes a zeroed buffer of 256 bytes, and an index.
#include "builtins.h"

// In the two shapes that libraries give it.
namespace std {
template <class T, int N> struct array {
  T elements[N];
  static __device__ T &at(T (&all)[N], unsigned long index) { return all[index]; }
  __device__ T &operator[](unsigned long index) { return at(elements, index); }
};
}
namespace cuda::std {
template <class T, int N> struct array {
  T elements[N];
  __device__ T &operator[](unsigned long index) { return elements[index]; }
};
}

struct Bucket {
  int count, items[4], spare;
};
struct List {
  int count, items[4];
};
struct Matrix {
  int cells[3][4];
  __device__ int &operator()(int row, int column) { return cells[row][column]; }
};
struct Pair {
  int first, second;
};

__device__ int seen;
__device__ int grid[3][4], cube[2][4][2];
__device__ int sparse[40][4] = {{1}}, wide[2][100] = {{1}, {2}};
__device__ Bucket bucket;
__constant__ int table[3][4] = {{1, 2, 3, 4}, {5, 6, 7, 8}};

template <class T> __device__ void clear(T &object) { __builtin_memset(&object, 0, sizeof object); }
#define SHARED(type, name) __shared__ type name; clear(name)

// In each of these, `at` has to be from 0 to 3.

KERNEL sharedRow(int *, int at) {
  __shared__ int tile[3][4];
  tile[1][at] = 1;
}
KERNEL localRow(int *, int at) {
  int own[3][4] = {};
  seen = own[1][at];
}
KERNEL constantRow(int *, int at) { seen = table[1][at]; }
KERNEL firstRow(int *, int at) { grid[0][at] = 1; }
KERNEL plane(int *, int at) { cube[0][at][1] = 1; }
KERNEL sparseRow(int *, int at) { sparse[0][at] = 1; }
KERNEL wideRow(int *, int at) { wide[0][at + (at < 0 ? 0 : 96)] = 1; }
KERNEL rowPointer(int (*rows)[4], int at) { rows[1][at] = 1; }
KERNEL localRowPointer(int *data, int at) {
  int own[3][4] = {}, (*rows)[4] = own;
  seen = (rows + 1)[unsigned(*data)][at];
}
KERNEL gathered(int (*rows)[4], int at) { seen = rows[1][rows[0][0] + at]; }
KERNEL walked(int (*rows)[4], int at) {
  for (int k = at < 0 ? at : 0; k <= at; ++k) rows[1][k] = k;
}
KERNEL field(Bucket *one, int at) { one->items[at] = 1; }
KERNEL deviceField(int *, int at) { bucket.items[at] = 1; }
KERNEL lastFieldOfElement(List *lists, int at) { lists[lists->count + 1].items[at] = 1; }
KERNEL nestedField(int *data, int at) {
  struct Outer {
    int before;
    List list;
    int after;
  };
  ((Outer *)data)->list.items[at] = 1;
}
KERNEL fieldOfElement(int *, int at) {
  __shared__ Pair pairs[3][4];
  pairs[1][at].second = 1;
}
KERNEL copied(Pair (*rows)[4], int at) {
  Pair pair = rows[1][at];
  seen = pair.second;
}
KERNEL atomic(unsigned (*rows)[4], int at) { atomicAdd(&rows[1][at], 1); }
KERNEL accessor(Matrix *matrix, int at) { (*matrix)(1, at) = 1; }
KERNEL method(int *, int at) {
  struct Stack {
    int top, slots[4];
    __device__ void set(int slot) { slots[slot] = 1; }
  };
  __shared__ Stack stacks[3];
  stacks[1].set(at);
}
KERNEL stdArray(int *, int at) {
  __shared__ std::array<std::array<int, 4>, 3> rows;
  rows[0][at] = 1;
}
KERNEL stdArrayPointer(std::array<int, 4> *first, int at) { (*first)[at] = 1; }
KERNEL cudaArray(cuda::std::array<int, 4> *first, int at) { (*first)[at] = 1; }

KERNEL byValue(Bucket given, int at) { seen = given.items[at]; }

// Each of these is right with an `at` of 6.

KERNEL flattened(int *, int at) {
  SHARED(decltype(grid), tile);
  int own[3][4] = {}, *first = &tile[0][0], *row = own[0];
  seen = first[at] + row[at] + ((int *)grid)[at] + *(tile[1] + at) + (&own[at - 5][0])[at];
}
__device__ int sum(const int *begin, const int *end) {
  int total = 0;
  while (begin != end) total += *begin++;
  return total;
}
KERNEL ends(int (*rows)[4], int at) {
  seen = sum(&rows[1][0], &rows[1][at - 2]) + sum(rows[0], &rows[0][4]) + (&rows[1][at - 2])[-1];
}
KERNEL unused(int (*rows)[4], int at) {
  int &element = rows[1][at];
  if (at < 4) element = 1;
}
KERNEL spanning(int (*rows)[4], int at) {
  typedef int Four __attribute__((vector_size(16), aligned(4)));
  *(Four *)&rows[1][at - 3] = Four{};
  __builtin_memcpy(&rows[4][at - 4], &rows[0][at - 5], 40);
  __builtin_memset(&rows[1][at - 2], 0, at - 6);
}
template <int N> struct Parcel {
  int count, items[N];
};
KERNEL trailing(int *data, int at) {
  struct Flexible {
    int count, items[];
  };
  struct Nested {
    int kind;
    Parcel<2> parcel;
  };
  ((Parcel<0> *)data)->items[at] = ((Parcel<1> *)data)->items[at];
  ((Parcel<4> *)data)[0].items[at] = ((Flexible *)data)->items[at];
  ((Nested *)data)->parcel.items[at] = ((Parcel<1> *)data)[at].items[at];
}
KERNEL padded(int *data, int at) {
  struct alignas(16) Aligned {
    int count, items[2];
  };
  struct Constructed {
    __device__ Constructed() {}
    double weight;
    int items[3];
  };
  ((Aligned *)data)->items[at] = ((Constructed *)data)->items[at];
}
KERNEL trailingInStorage(int *, int at) {
  struct Stored {
    Parcel<1> parcel;
    int room[8];
  };
  SHARED(Stored, stored);
  __shared__ int room[16];
  __shared__ Parcel<2> several[4];
  several->items[at] = ((Parcel<2> *)room)->items[at] = stored.parcel.items[at];
}
union Overlay {
  int few[2];
  char many[64];
};
__device__ Overlay initialised = {{1, 2}};
KERNEL unions(Overlay *overlays, int at) {
  struct Holder {
    Overlay overlay;
    int after;
  };
  SHARED(Holder, holder);
  seen = overlays->few[at] + overlays[at - 5].few[at] + holder.overlay.few[at] + initialised.few[at];
}
KERNEL container(Bucket *buckets, int at) {
  int *end = &buckets[1].items[at - 2];
  ((Bucket *)((char *)end - __builtin_offsetof(Bucket, spare)))->count = 1;
}
namespace cub {
template <int N> __device__ int flat(int (*rows)[N], int at) { return rows[0][at]; }
}
KERNEL library(int (*rows)[4], int at) { seen = cub::flat(rows, at); }
