// A report names the lines that launched the kernel, and that allocated and freed its buffer.
// EXPECT: clean
// ENV: PTXGUARD_OPTIONS=halt_on_error=0:exitcode=0
#include "host.h"
#include "said.h"

#include <thread>
#include <thrust/device_vector.h>
#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>

struct Params {
  int count, *weights;
};

// A site reports once, so each case has its own.
// clang-format off
__global__ void queued(int *out, int i) { out[i] = 1; }
__global__ void in_field(Params params) { params.weights[params.count] = 1; }
__global__ void loaded(int **table, int i) { (*table)[i] = 1; }
__global__ void freed(int *out) { *out = 1; }
__global__ void freed_and_loaded(int **table) { **table = 1; }
__global__ void pooled(int *out, int i) { out[i] = 1; }
__global__ void pitched(char *out, size_t i) { out[i] = 1; }
__global__ void threaded(int *out, int i) { out[i] = 1; }
__global__ void replayed(int *out, int i) { out[i] = 1; }
__global__ void of_graph(int *out, int i) { out[i] = 1; }
__global__ void staged(int i) { extern __shared__ volatile int tile[]; tile[i] = 1; }
// clang-format on

// Runs a statement, and gives how a report names its line.
#define AT(verb, ...) (__VA_ARGS__, named(verb, __LINE__))

std::string named(const char *verb, int line) {
  return "\n  " + std::string(verb) + " at " __FILE_NAME__ ":" + std::to_string(line) + ",";
}

void expect_report(const std::vector<std::string> &parts, int line = __builtin_LINE()) {
  CHECK(cudaDeviceSynchronize());
  expect_said(parts, line);
}

void among_many() {
  int *twin = zeros<int>(10), *p;
  std::string made = AT("allocated", cudaMalloc(&p, 40));
  queued<<<1, 1>>>(p, 0);
  Gate *gate = closed_gate(nullptr);
  for (int i = 0; i < 400; ++i) queued<<<1, 1>>>(twin, i % 10);
  std::string launched = AT("launched", queued<<<1, 1>>>(p, 10));
  for (int i = 0; i < 400; ++i) queued<<<1, 1>>>(p, i % 10);
  open_gate(gate);
  expect_report({"('out')", made, launched});
}

void through_memory() {
  int *p, *twin = zeros<int>(10);
  std::string made = AT("allocated", cudaMallocHost(&p, 40));
  expect_report({"'params.weights'", made, AT("launched", in_field<<<1, 1>>>({10, p}))});
  made = AT("allocated", cudaMalloc(&p, 40));
  int **table = on_device(p);
  loaded<<<1, 1>>>(on_device(twin), 0);
  CHECK(cudaStreamSynchronize(nullptr));
  expect_report({made, AT("launched", loaded<<<1, 1>>>(table, 10))});
  std::string gone = AT("freed", cudaFree(p));
  expect_report({made, gone, AT("launched", freed<<<1, 1>>>(p))});
  expect_report({made, gone, AT("launched", freed_and_loaded<<<1, 1>>>(table))});
}

void other_allocators() {
  cudaStream_t stream = new_stream();
  int *p;
  std::string made = AT("allocated", cudaMallocAsync(&p, 40, stream));
  std::string launched = AT("launched", pooled<<<1, 1, 0, stream>>>(p, 10));
  CHECK(cudaFreeAsync(p, stream));
  CHECK(cudaMallocAsync(&p, 40, stream));
  expect_report({made, launched});

  char *rows;
  size_t pitch;
  made = AT("allocated", cudaMallocPitch(&rows, &pitch, 100, 3));
  expect_report({made, AT("launched", pitched<<<1, 1>>>(rows + 8, 3 * pitch - 8))});
}

void launch_from_a_thread(int *p, std::string *launched) {
  *launched = AT("launched", threaded<<<1, 1, 0, cudaStreamPerThread>>>(p, 10));
  launched->pop_back();
}

void in_threads() {
  int *p = zeros<int>(10);
  std::string launched;
  std::thread other(launch_from_a_thread, p, &launched);
  for (int i = 0; i < 1000; ++i) threaded<<<1, 1, 0, cudaStreamPerThread>>>(p, 9);
  other.join();
  expect_report({launched, "check.h:"});
}

void in_graphs() {
  cudaStream_t stream = new_stream();
  int *twin = zeros<int>(10), *p;
  std::string made = AT("allocated", cudaMalloc(&p, 40)), node;
  cudaGraphExec_t graph = instantiate(capture(stream, [&] {
    replayed<<<1, 1, 0, stream>>>(twin, 9);
    node = AT("put in a graph", replayed<<<1, 1, 0, stream>>>(p, 10));
  }));
  expect_report({made, node, AT("replayed", cudaGraphLaunch(graph, stream))});

  graph = instantiate(capture(stream, [&] {
    made = AT("allocated", cudaMallocAsync(&p, 44, stream));
    node = AT("put in a graph", of_graph<<<1, 1, 0, stream>>>(p, 11));
    CHECK(cudaFreeAsync(p, stream));
  }));
  expect_report({made, node, AT("replayed", cudaGraphLaunch(graph, stream))});
}

void in_shared_memory() {
  staged<<<1, 1, 16>>>(2);
  expect_report({AT("launched", staged<<<1, 1, 8>>>(2))});
}

void in_thrust() {
  thrust::device_vector<int> values;
  std::string made = AT("allocated", values.resize(10));
  auto clear = [sums = values.data().get()] __device__(int i) { sums[i] = 0; };
  thrust::counting_iterator<int> first(0);
  expect_report({"sums'", made, AT("launched", thrust::for_each(first, first + 11, clear))});
}

// NOLINTNEXTLINE(bugprone-exception-escape): one of Thrust's fails the test.
int main() {
  among_many();
  through_memory();
  other_allocators();
  in_threads();
  in_graphs();
  in_shared_memory();
  in_thrust();
  return verdict();
}
