// nvcc's atomics give the right values under contention.
// EXPECT: clean
// NVCC: -arch=sm_90
#include "../check.h"

constexpr int Threads = 256;

struct alignas(16) Pair {
  long count, sum;
};

struct Totals {
  Pair pair;
  int sum, least, locked, lock;
  unsigned most, bits, most_in_block, least_in_block;
  unsigned long long most_in_system;
  double halves;
  unsigned short narrow;
  unsigned char bytes[2];
};

static __global__ void contend(Totals *t) {
  const int i = threadIdx.x;
  __nv_atomic_sub(&t->sum, i, __NV_ATOMIC_RELAXED, __NV_THREAD_SCOPE_BLOCK);
  __nv_atomic_fetch_min(&t->least, 5 - i, __NV_ATOMIC_ACQUIRE, __NV_THREAD_SCOPE_CLUSTER);
  __nv_atomic_fetch_max(&t->most, 5 - i, __NV_ATOMIC_RELEASE, __NV_THREAD_SCOPE_DEVICE);
  __nv_atomic_fetch_or(&t->bits, 1 << i % 8, __NV_ATOMIC_SEQ_CST);
  __nv_atomic_fetch_add(&t->halves, 0.5, __NV_ATOMIC_ACQ_REL);
  __nv_atomic_fetch_add(&t->narrow, 3, __NV_ATOMIC_RELAXED);
  if (i < 200) __nv_atomic_add(&t->bytes[i % 2], 1, __NV_ATOMIC_RELAXED);

  // These have the sign bit set in some threads.
  atomicMax_block(&t->most_in_block, unsigned(i) << 24);
  atomicMin_block(&t->least_in_block, unsigned(i | 1) << 24);
  atomicMax_system(&t->most_in_system, (unsigned long long)i << 56);

  // A thread fails only when another succeeds, which bounds the attempts.
  Pair seen = {};
  for (int attempt = 0; attempt <= Threads; ++attempt) {
    Pair before = atomicCAS(&t->pair, seen, Pair{seen.count + 1, seen.sum + i});
    if (before.count == seen.count) break;
    seen = before;
  }

  for (int attempt = 0; attempt < 1 << 20; ++attempt)
    if (int free = 0; __nv_atomic_compare_exchange_n(&t->lock, &free, 1, false, __NV_ATOMIC_ACQUIRE,
                                                     __NV_ATOMIC_RELAXED)) {
      ++t->locked;
      __nv_atomic_store_n(&t->lock, 0, __NV_ATOMIC_RELEASE);
      break;
    }
}

int main() {
  Totals start = {};
  start.least_in_block = ~0u;
  Totals *totals = to_device(std::vector{start});
  contend<<<1, Threads>>>(totals);
  const Totals t = from_device(totals, 1)[0];
  REQUIRE(t.sum == -32640 && t.least == -250 && t.most == ~0u && t.bits == 255);
  REQUIRE(t.halves == 128 && t.narrow == 768 && t.bytes[0] == 100 && t.bytes[1] == 100);
  REQUIRE(t.most_in_block == 255u << 24 && t.least_in_block == 1u << 24);
  REQUIRE(t.most_in_system == 255ull << 56);
  REQUIRE(t.pair.count == Threads && t.pair.sum == 32640 && t.locked == Threads);
  puts("PASS");
}
