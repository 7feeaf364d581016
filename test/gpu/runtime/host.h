#pragma once

#include "../check.h"

#include <cuda.h>

// Calls the driver as a library without the plugin would, unseen by the host runtime.
#define DRIVER(name)                                                                               \
  [] {                                                                                             \
    void *found = nullptr;                                                                         \
    CHECK(cudaGetDriverEntryPointByVersion(#name, &found, 12040, cudaEnableDefault));              \
    return reinterpret_cast<decltype(&(name))>(found);                                             \
  }()

inline cudaStream_t new_stream() {
  cudaStream_t stream;
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

template <class T> T *on_device(T value) {
  T *p = to_device(std::vector<T>{value});
  CHECK(cudaStreamSynchronize(nullptr));
  return p;
}

template <class T> T value_at(const T *p) {
  CHECK(cudaDeviceSynchronize());
  return from_device(p, 1)[0];
}

template <class Work> cudaGraph_t capture(cudaStream_t stream, Work work) {
  cudaGraph_t graph;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  work();
  CHECK(cudaStreamEndCapture(stream, &graph));
  return graph;
}

inline cudaGraphExec_t instantiate(cudaGraph_t graph) {
  cudaGraphExec_t instance;
  CHECK(cudaGraphInstantiate(&instance, graph));
  return instance;
}

// Holds a stream until the host opens it, or for three seconds.
struct Gate {
  volatile int is_open, has_timed_out;
};

static __global__ void hold(Gate *gate) {
  for (int naps = 0; !gate->is_open; ++naps) {
    if (naps == 3000) {
      gate->has_timed_out = 1;
      return;
    }
    __nanosleep(1000000);
  }
}

inline Gate *closed_gate(cudaStream_t stream) {
  Gate *gate = pinned<Gate>(1);
  gate->is_open = gate->has_timed_out = 0;
  hold<<<1, 1, 0, stream>>>(gate);
  return gate;
}

inline void open_gate(Gate *gate) {
  gate->is_open = 1;
  CHECK(cudaDeviceSynchronize());
  REQUIRE(!gate->has_timed_out);
}
