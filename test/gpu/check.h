#pragma once

#include <cstdio>
#include <cstdlib>
#include <vector>

#define REQUIRE(condition)                                                                         \
  do {                                                                                             \
    if (!(condition)) {                                                                            \
      printf("FAIL at %s:%d: %s\n", __FILE__, __LINE__, #condition);                               \
      exit(3);                                                                                     \
    }                                                                                              \
  } while (0)

#define CHECK(call)                                                                                \
  do {                                                                                             \
    if (int error = (call)) {                                                                      \
      printf("FAIL at %s:%d: CUDA error %d\n", __FILE__, __LINE__, error);                         \
      exit(2);                                                                                     \
    }                                                                                              \
  } while (0)

template <class T> T *to_device(const std::vector<T> &v) {
  T *p;
  CHECK(cudaMalloc(&p, v.size() * sizeof(T)));
  CHECK(cudaMemcpy(p, v.data(), v.size() * sizeof(T), cudaMemcpyHostToDevice));
  return p;
}

template <class T> T *pinned(size_t count) {
  T *p;
  CHECK(cudaMallocHost(&p, count * sizeof(T)));
  return p;
}

template <class T> T *zeros(size_t count) { return to_device(std::vector<T>(count)); }

template <class T> std::vector<T> from_device(const T *p, size_t count) {
  std::vector<T> v(count);
  CHECK(cudaMemcpy(v.data(), p, count * sizeof(T), cudaMemcpyDeviceToHost));
  return v;
}
