// For kernels that are correct with -DFIXED, and otherwise lack one way to order their threads.
#pragma once

#include "../check.h"

#ifdef FIXED
#define NEEDED(...) __VA_ARGS__
#else
#define NEEDED(...)
#endif

// Each thread of one block writes a result, which `expected` gives if the kernel is correct.
template <class Expected>
void run(void (*kernel)(const int *, int *), int threads, Expected expected, int shared = 0) {
  constexpr int kCount = 4096;
  std::vector<int> numbers(kCount);
  for (int i = 0; i < kCount; ++i) numbers[i] = i;
  int *out = zeros<int>(kCount);
  kernel<<<1, threads, shared>>>(to_device(numbers), out);
  CHECK(cudaGetLastError());
  std::vector<int> results = from_device(out, threads);
  for (int t = 0; t < threads; ++t) {
    [[maybe_unused]] int wanted = expected(t);
    NEEDED(REQUIRE(results[t] == wanted));
  }
}
