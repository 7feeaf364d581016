// Every way to launch gives a kernel its own copy of a large argument, while others are queued.
// EXPECT: runs
#include "../check.h"

constexpr int N = 30000, STREAMS = 4, ROUNDS = 50;

struct alignas(64) Table {
  int entry[N];
};

__global__ void ends(int *out, Table table) { *out = table.entry[0] + table.entry[N - 1]; }

// Gives up after some seconds, and says so, in case a launch waits for its stream.
__global__ void waitFor(volatile int *flag) {
  for (long long start = clock64(); !*flag;)
    if (clock64() - start > 5000000000) *flag = -1;
}

// Each thread changes its argument, and sees no other thread's change.
__global__ void scribble(int *out, Table a, char step, Table b) {
  a.entry[threadIdx.x % 2] += step * threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = a.entry[0] + a.entry[1] + b.entry[N - 1];
}

template <class Body> __global__ void forEach(Body body) { body(threadIdx.x); }

Table table;

Table &holding(int value) {
  table.entry[0] = value;
  table.entry[N - 1] = 1000 * value;
  return table;
}

void queuedLaunches(int *out) {
  int *flag;
  CHECK(cudaHostAlloc(&flag, sizeof *flag, cudaHostAllocMapped));
  cudaStream_t streams[STREAMS] = {cudaStreamPerThread};
  for (int s = 1; s < STREAMS; ++s)
    CHECK(cudaStreamCreateWithFlags(&streams[s], cudaStreamNonBlocking));
  // Loading a kernel waits for the device, so load both before holding it up.
  *flag = 1;
  ends<<<1, 1>>>(out, table);
  waitFor<<<1, 1>>>(flag);
  CHECK(cudaDeviceSynchronize());

  *flag = 0;
  for (cudaStream_t stream : streams) waitFor<<<1, 1, 0, stream>>>(flag);
  for (int i = 0; i < STREAMS * ROUNDS; ++i)
    ends<<<1, 1, 0, streams[i % STREAMS]>>>(out + i, holding(i));
  REQUIRE(*(volatile int *)flag == 0);
  *(volatile int *)flag = 1;
  CHECK(cudaDeviceSynchronize());
  for (int i = 0; i < STREAMS * ROUNDS; ++i) REQUIRE(out[i] == 1001 * i);
}

void otherLaunchCalls(int *out) {
  int *target = out;
  void *arguments[] = {(void *)&target, &holding(1)};
  CHECK(cudaLaunchKernel(ends, 1, 1, arguments));
  ++target, holding(2);
  CHECK(cudaLaunchCooperativeKernel(ends, 1, 1, arguments));
  cudaLaunchConfig_t config = {1, 1};
  CHECK(cudaLaunchKernelEx(&config, ends, out + 2, holding(3)));
  CHECK(cudaDeviceSynchronize());
  REQUIRE(out[0] == 1001 && out[1] == 2002 && out[2] == 3003);
}

void writesAndLambdas(int *out) {
  scribble<<<1, 64>>>(out, holding(7), 2, table);
  forEach<<<1, 64>>>(
      [out, copy = holding(8)] __device__(int i) { out[64 + i] = copy.entry[N - 1] + i; });
  CHECK(cudaDeviceSynchronize());
  for (int i = 0; i < 64; ++i) REQUIRE(out[i] == 7007 + 2 * i && out[64 + i] == 8000 + i);
}

int main() {
  int *out = pinned<int>(STREAMS * ROUNDS);
  queuedLaunches(out);
  otherLaunchCalls(out);
  writesAndLambdas(out);

  CHECK(cudaDeviceReset());
  otherLaunchCalls(pinned<int>(3));
  puts("PASS");
}
