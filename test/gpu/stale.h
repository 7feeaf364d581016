// Runs a launch whose table of allocations is out of date by the time it starts.
#pragma once

#include "check.h"
#include <atomic>
#include <chrono>
#include <ptxguard/Allocator.h>

// `launch` is given a stream. Its table says that `buffer` has only half of its `bytes`.
template <class Launch> void with_stale_table(void *buffer, size_t bytes, Launch launch) {
  std::atomic<bool> open{false};
  cudaHostFn_t gate = [](void *flag) {
    auto limit = std::chrono::steady_clock::now() + std::chrono::seconds(10);
    while (!*static_cast<std::atomic<bool> *>(flag))
      REQUIRE(std::chrono::steady_clock::now() < limit);
  };
  cudaStream_t stream;
  CHECK(cudaStreamCreate(&stream));
  ptxguard_declare_allocation(buffer, bytes / 2);
  CHECK(cudaLaunchHostFunc(stream, gate, &open));
  launch(stream);
  ptxguard_declare_allocation(buffer, bytes);
  open = true;
  CHECK(cudaStreamSynchronize(stream));
  ptxguard_forget_allocation(buffer);
  CHECK(cudaStreamDestroy(stream));
}
