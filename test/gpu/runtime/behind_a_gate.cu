// While a kernel that waits for the host holds all streams, no launch may wait for the device.
// EXPECT: runs
#include "host.h"

__global__ void bump(int **slot) { atomicAdd(*slot, 1); }
__global__ void bump_at(int *p, const int *index) { atomicAdd(p + *index, 1); }

__global__ void heavy(int *out, int n) {
  int frame[20000];
  for (int i = 0; i < n; ++i) frame[i] = i;
  if (!threadIdx.x && !blockIdx.x) atomicAdd(out, frame[n / 2]);
}

struct Large {
  int values[10000];
};
__global__ void add_last(int *out, Large large, int n) { atomicAdd(out, large.values[n - 1]); }

int main() {
  int *total = zeros<int>(1), **slot = on_device(total), *zero = on_device(0), expected = 0;
  std::vector<cudaStream_t> streams(32);
  for (cudaStream_t &each : streams) each = new_stream();
  cudaEvent_t opened;
  CHECK(cudaEventCreateWithFlags(&opened, cudaEventDisableTiming));
  cudaGraphExec_t graph =
      instantiate(capture(streams[0], [&] { bump<<<1, 1, 0, streams[0]>>>(slot); }));
  static Large large;
  large.values[9999] = 1;

  // The first round has the first launch of most kernels.
  for (int round = 0; round < 2; ++round) {
    Gate *gate = closed_gate(streams[0]);
    CHECK(cudaEventRecord(opened, streams[0]));
    for (cudaStream_t each : streams) {
      CHECK(cudaStreamWaitEvent(each, opened));
      CHECK(cudaMemsetAsync(zero, 0, sizeof(int), each));
    }
    for (cudaStream_t each : streams) {
      for (int i = 0; i < 1000; ++i) {
        void *more;
        CHECK(cudaMalloc(&more, 256));
      }
      bump<<<1, 1, 0, each>>>(slot);
      bump_at<<<1, 1, 0, each>>>(total, zero);
      add_last<<<1, 1, 0, each>>>(total, large, 10000);
      expected += 3;
    }
    heavy<<<1 + 500 * round, 64, 0, streams[1]>>>(total, 2);
    CHECK(cudaGraphLaunch(graph, streams[2]));
    expected += 2;
    open_gate(gate);
    REQUIRE(value_at(total) == expected);
  }
  puts("PASS");
}
