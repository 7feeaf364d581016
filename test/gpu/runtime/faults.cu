// Faults that only the host runtime's knowledge of allocations can show.
// EXPECT: fault global write
// ENV: PTXGUARD_OPTIONS=halt_on_error=0
// OUTPUT: byte 4096 of the buffer of argument 1 ('tail'), which has 4096 bytes
// OUTPUT: byte -4 of the buffer of argument 1 ('second'), which has 1024 bytes
// OUTPUT: byte 4194304 of the buffer of argument 1 ('large'), which has 4194304 bytes
// OUTPUT: byte 16000 of the buffer of argument 1 ('chunk'), which has 8000 bytes
// OUTPUT: which has 6000 bytes
// OUTPUT: which has 404 bytes
#include "host.h"

#include <pthread.h>

// clang-format off
__global__ void forwards(int *tail, int i) { tail[i] = 1; } // FAULT
__global__ void backwards(int *second, const int *i) { second[*i] = 1; } // FAULT
__global__ void past_large(int *large, const int *i) { large[*i] = 1; } // FAULT
__global__ void past_buffer(int *chunk) { chunk[threadIdx.x] = 1; } // FAULT
__global__ void long_freed(int *p) { *p = 1; } // FAULT
__global__ void long_freed_and_loaded(int **p) { **p = 1; } // FAULT
__global__ void regrown(int **p, int i) { (*p)[i] = 1; } // FAULT
__global__ void temporary(int **p, int i) { (*p)[i] = 1; } // FAULT
__global__ void freed_in_stream(int **p) { **p = 1; } // FAULT
__global__ void on_small_stack(int *p) { p[1] = 1; } // FAULT
__global__ void after_reset(int *p) { *p = 1; } // FAULT
// clang-format on

void among_neighbours() {
  past_buffer<<<1, 1>>>(zeros<int>(2000) + 4000);
  int *first = zeros<int>(1024), *second = zeros<int>(256);
  forwards<<<1, 1>>>(first + 1020, 4);
  backwards<<<1, 1>>>(second, on_device(-1));
  int *large[] = {zeros<int>(1 << 20), zeros<int>(1 << 20), zeros<int>(1 << 20)};
  past_large<<<1, 1>>>(large[1], on_device(1 << 20));
}

void after_many_frees() {
  std::vector<int *> all(3000);
  for (int *&each : all) each = zeros<int>(100);
  int **slot = on_device(all[1]);
  for (int *each : all) CHECK(cudaFree(each));
  long_freed<<<1, 1>>>(all[0]);
  long_freed_and_loaded<<<1, 1>>>(slot);
  CHECK(cudaDeviceSynchronize());
}

void regrown_by_other_code() {
  int **slot = zeros<int *>(1), *old = zeros<int>(1000);
  CUdeviceptr grown;
  CHECK(DRIVER(cuMemFree)(CUdeviceptr(old)));
  CHECK(DRIVER(cuMemAlloc)(&grown, 6000));
  REQUIRE(grown == CUdeviceptr(old));
  CHECK(cudaMemcpy(slot, &grown, sizeof grown, cudaMemcpyHostToDevice));
  regrown<<<1, 1>>>(slot, 1500);
}

// When the kernel runs, the driver has a larger buffer at its address.
void far_ahead_of_the_device() {
  cudaStream_t stream = new_stream();
  int **slot = pinned<int *>(2), *later;
  Gate *gate = closed_gate(stream);
  CHECK(cudaMallocAsync(slot + 1, 2000, stream));
  CHECK(cudaMallocAsync(slot, 404, stream));
  temporary<<<1, 1, 0, stream>>>(slot, 101);
  CHECK(cudaFreeAsync(*slot, stream));
  CHECK(cudaMallocAsync(&later, 4000, stream));
  CHECK(cudaFreeAsync(slot[1], stream));
  freed_in_stream<<<1, 1, 0, stream>>>(slot + 1);
  open_gate(gate);
}

void reported_on_a_small_stack() {
  pthread_attr_t small;
  pthread_attr_init(&small);
  REQUIRE(!pthread_attr_setstacksize(&small, 48 << 10));
  auto body = [](void *p) -> void * {
    on_small_stack<<<1, 1>>>(static_cast<int *>(p));
    CHECK(cudaDeviceSynchronize());
    return nullptr;
  };
  pthread_t thread;
  REQUIRE(!pthread_create(&thread, &small, body, zeros<int>(1)));
  pthread_join(thread, nullptr);
}

int main() {
  among_neighbours();
  after_many_frees();
  regrown_by_other_code();
  far_ahead_of_the_device();
  reported_on_a_small_stack();

  int *lost = zeros<int>(1);
  CHECK(cudaDeviceReset());
  after_reset<<<1, 1>>>(lost);
  CHECK(cudaDeviceSynchronize());
}
