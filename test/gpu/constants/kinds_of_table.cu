// Tables that point at each other, many small ones, and those that the compiler puts in the bank.
// EXPECT: runs
#include "../check.h"
#include <utility>

template <int N> struct Table {
  int entry[N];
  constexpr Table(int seed) : entry() {
    for (int i = 0; i < N; ++i) entry[i] = seed + 3 * i;
  }
  constexpr const int &operator[](int i) const { return entry[i]; }
};

constexpr int BIG = 17000, SMALL = 500, COUNT = 40;

__constant__ Table<BIG> big(1);
__constant__ Table<4> tiny(2);
__constant__ const int *stays[2] = {&big.entry[10], tiny.entry};
struct Linked {
  const int *next[2];
  int padding[BIG];
};
__constant__ Linked moves = {{tiny.entry + 1, big.entry}, {}};
__device__ const int *fromGlobal = &big.entry[20];

constexpr Table<BIG> atNamespaceScope(3);
struct Holder {
  static constexpr Table<BIG> member{4};
};
template <int I> __constant__ Table<SMALL> small(I);

template <int... I> __device__ int sumOfSmall(int i, std::integer_sequence<int, I...>) {
  return (small<I>[i] + ...);
}

__global__ void read(int (*out)[8]) {
  static constexpr Table<BIG> inFunction(5);
  int i = threadIdx.x, far = BIG - 1 - i;
  out[i][0] = stays[i % 2][i % 3];
  out[i][1] = moves.next[i % 2][i % 3];
  out[i][2] = fromGlobal[i];
  out[i][3] = atNamespaceScope[far];
  out[i][4] = Holder::member[far];
  out[i][5] = inFunction[far];
  out[i][6] = sumOfSmall(i, std::make_integer_sequence<int, COUNT>());
  out[i][7] = stays[0] - big.entry;
}

int main() {
  auto *out = pinned<int[8]>(SMALL);
  read<<<1, SMALL>>>(out);
  CHECK(cudaDeviceSynchronize());
  for (int i = 0; i < SMALL; ++i) {
    int far = 3 * (BIG - 1 - i);
    REQUIRE(out[i][0] == (i % 2 ? 2 : 31) + 3 * (i % 3));
    REQUIRE(out[i][1] == (i % 2 ? 1 : 5) + 3 * (i % 3));
    REQUIRE(out[i][2] == 61 + 3 * i);
    REQUIRE(out[i][3] == 3 + far && out[i][4] == 4 + far && out[i][5] == 5 + far);
    REQUIRE(out[i][6] == COUNT * (COUNT - 1) / 2 + COUNT * 3 * i);
    REQUIRE(out[i][7] == 10);
  }
  puts("PASS");
}
