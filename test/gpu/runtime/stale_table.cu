// Each kernel loads a good pointer of which the table of allocations says something else.
// EXPECT: clean
#include "host.h"

__global__ void count(int **slot, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    (*slot)[i] = i;
}

__global__ void copy_last(int **slot, int n, int *out) { *out = (*slot)[n - 1]; }
__global__ void point(int **slot, int *to) {
  *slot = to;
  **slot = *to;
}

void regrown_by_other_code() {
  int **slot = zeros<int *>(1);
  for (int i = 0; i < 2000; ++i) zeros<int>(100);
  int *old = zeros<int>(1000);
  count<<<1, 1>>>(slot, 0);
  CUdeviceptr grown;
  CHECK(DRIVER(cuMemFree)(CUdeviceptr(old)));
  CHECK(DRIVER(cuMemAlloc)(&grown, 800000));
  CHECK(cudaMemcpy(slot, &grown, sizeof grown, cudaMemcpyHostToDevice));
  count<<<1000, 256>>>(slot, 200000);
  REQUIRE(value_at((int *)grown + 199999) == 199999);
}

struct Job {
  int *volatile data;
};

__global__ void work(Job *job) {
  for (int naps = 0; !job->data && naps < 3000; ++naps) __nanosleep(1000000);
  if (int *data = job->data) data[threadIdx.x] = 7;
}

void allocated_while_a_kernel_runs() {
  Job *job = pinned<Job>(1);
  job->data = nullptr;
  CHECK(cudaFree(zeros<int>(1000)));
  work<<<1, 1000, 0, new_stream()>>>(job);
  int *data;
  CHECK(cudaMalloc(&data, 4000));
  job->data = data;
  REQUIRE(value_at(data + 999) == 7);
}

// By the time that a kernel runs, the driver has forgotten its temporary.
void temporaries_far_ahead_of_the_device() {
  cudaStream_t stream = new_stream();
  int **slot = on_device<int *>(nullptr), *out = zeros<int>(40);
  CUdeviceptr *addresses = pinned<CUdeviceptr>(40);
  count<<<1, 1>>>(slot, 0);
  CHECK(cudaDeviceSynchronize());
  Gate *gate = closed_gate(stream);
  for (int step = 0; step < 40; ++step) {
    int n = 1 + step * 7919 % 3000;
    CUdeviceptr &temporary = addresses[step];
    CHECK(step % 3 ? int(cudaMallocAsync((void **)&temporary, n * sizeof(int), stream))
                   : int(DRIVER(cuMemAllocAsync)(&temporary, n * sizeof(int), stream)));
    CHECK(cudaMemcpyAsync(slot, &temporary, sizeof temporary, cudaMemcpyHostToDevice, stream));
    count<<<4, 128, 0, stream>>>(slot, n);
    copy_last<<<1, 1, 0, stream>>>(slot, n, out + step);
    CHECK(step % 4 ? int(cudaFreeAsync((void *)temporary, stream))
                   : int(DRIVER(cuMemFreeAsync)(temporary, stream)));
  }
  open_gate(gate);
  for (int step = 0; step < 40; ++step) REQUIRE(value_at(out + step) == step * 7919 % 3000);
}

void grown_into_the_next_reservation() {
  constexpr size_t step = 32 << 20;
  CUdeviceptr base, next;
  CHECK(DRIVER(cuMemAddressReserve)(&base, 4 * step, 0, 0, 0));
  CHECK(DRIVER(cuMemAddressFree)(base, 4 * step));
  CUmemAllocationProp kind{};
  kind.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  kind.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  CUmemAccessDesc access{kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  int **slot = zeros<int *>(1);
  for (size_t size = 0; size < 2 * step;) {
    CUmemGenericAllocationHandle memory;
    CHECK(DRIVER(cuMemAddressReserve)(&next, step, 0, base + size, 0));
    if (next != base + size) return (void)puts("skipped: no adjacent reservation");
    CHECK(DRIVER(cuMemCreate)(&memory, step, &kind, 0));
    CHECK(DRIVER(cuMemMap)(next, step, 0, memory, 0));
    CHECK(DRIVER(cuMemSetAccess)(next, step, &access, 1));
    size += step;
    point<<<1, 1>>>(slot, (int *)base);
    count<<<256, 256>>>(slot, int(size / 4));
    REQUIRE(value_at((int *)base + size / 4 - 1) == size / 4 - 1);
  }
}

__device__ int arena[1 << 20];
__global__ void point_at_arena(int **slot) { *slot = arena; }
__global__ void point_at_heap(int **slot) { *slot = (int *)malloc(40 << 20); }

void others_take_the_addresses_after_a_reset() {
  for (int i = 0; i < 300; ++i) zeros<int>(250000);
  CHECK(cudaDeviceReset());
  CHECK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 128 << 20));
  int **slot = zeros<int *>(1), *out = zeros<int>(1);
  for (auto *place : {point_at_arena, point_at_heap}) {
    place<<<1, 1>>>(slot);
    count<<<1024, 1024>>>(slot, 1 << 20);
    copy_last<<<1, 1>>>(slot, 1 << 20, out);
    REQUIRE(value_at(out) == (1 << 20) - 1);
  }
}

int main() {
  regrown_by_other_code();
  allocated_while_a_kernel_runs();
  temporaries_far_ahead_of_the_device();
  grown_into_the_next_reservation();
  others_take_the_addresses_after_a_reset();
  puts("PASS");
}
