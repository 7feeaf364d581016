// What the host runtime adds to launching, allocating and freeing, as allocations pile up.
// An argument lowers the most allocations that are tried.
// COMPARE: stock
#include "driver/benchmark.h"
#include "driver/figures.h"
#include <atomic>
#include <deque>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <utility>

// Not a multiple of the driver's granule, so that a stock build survives a short overrun.
constexpr int kWords = 25;
constexpr size_t kBytes = kWords * sizeof(int);

template <int Id> __global__ void add(const int *a, const int *b, int *sum, int n) {
  if (int i = threadIdx.x; i < n) sum[i] = a[i] + b[i] + Id;
}

struct Links {
  int *volatile source, *volatile target;
  unsigned finished;
};

// Reaches both buffers through pointers that it loads.
__global__ void relay(Links *links, int *temporary, int at) {
  links->target = temporary;
  links->target[0] = links->source[at];
  ++links->finished;
}

static auto zero = [](size_t) { return 0; };

// A stream, and all that its launches need.
struct Lane {
  Lane() {
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    readFrom(a.device);
  }

  void readFrom(int *source) {
    Links fresh{source, nullptr, launched = 0};
    CHECK(cudaMemcpy(links.device, &fresh, sizeof fresh, cudaMemcpyHostToDevice));
    CHECK(cudaDeviceSynchronize());
  }
  template <int Id = 0> void launchAdd() {
    add<Id><<<1, 32, 0, stream>>>(a.device, b.device, sum.device, kWords);
  }
  double launchRelay(int *temporary, int at = 0) {
    ++launched;
    return microseconds([&] { relay<<<1, 1, 0, stream>>>(links.device, temporary, at); });
  }
  unsigned stopped() {
    CHECK(cudaDeviceSynchronize());
    return launched - links.fetch()[0].finished;
  }

  cudaStream_t stream = nullptr;
  Array<int> a{kWords, zero}, b{kWords, zero}, sum{kWords};
  Array<Links> links{1};
  unsigned launched = 0;
};

template <int... Ids> static double launchEach(std::integer_sequence<int, Ids...>) {
  Lane lane;
  return microseconds([&] {
    for (auto launch : {&Lane::launchAdd<Ids>...}) (lane.*launch)();
    CHECK(cudaDeviceSynchronize());
  });
}

// Each sample takes a new process, so this comes before any other use of CUDA.
static void firstLaunches() {
  std::vector<double> samples(3);
  for (double &sample : samples) {
    int ends[2];
    if (pipe(ends)) exit(1);
    if (!fork()) {
      sample = launchEach(std::make_integer_sequence<int, 200>());
      CHECK(cudaGetLastError());
      _exit(write(ends[1], &sample, sizeof sample) != sizeof sample);
    }
    close(ends[1]);
    if (read(ends[0], &sample, sizeof sample) != sizeof sample) exit(1);
    close(ends[0]);
    wait(nullptr);
  }
  figure("First launches of 200 kernels, ms", median(samples) / 1000);
}

// Microseconds in which each of the threads queues one launch.
template <class Launch> static double inThreads(std::deque<Lane> &lanes, Launch launch) {
  constexpr int kLaunches = 200;
  std::vector<double> rounds(11);
  for (double &round : rounds) {
    std::atomic<size_t> ready{0};
    std::atomic<long> total{0};
    std::vector<std::thread> threads;
    threads.reserve(lanes.size());
    for (Lane &lane : lanes)
      threads.emplace_back([&, &lane = lane] {
        // A thread's first call binds it to the context.
        launch(lane);
        for (++ready; ready < lanes.size();) std::this_thread::yield();
        total += long(microseconds([&] {
          for (int i = 0; i < kLaunches; ++i) launch(lane);
        }));
        CHECK(cudaGetLastError());
      });
    for (std::thread &thread : threads) thread.join();
    CHECK(cudaDeviceSynchronize());
    round = double(total) / double(kLaunches * lanes.size());
  }
  return median(rounds);
}

static unsigned manyThreads() {
  std::deque<Lane> lanes(16);
  figure("16 threads, pointers as arguments: to queue, µs",
         inThreads(lanes, [](Lane &lane) { lane.launchAdd(); }));
  figure("16 threads, loaded pointers: to queue, µs",
         inThreads(lanes, [](Lane &lane) { lane.launchRelay(lane.sum.device); }));
  figure("16 threads, loaded pointers, a temporary each: to queue all three, µs",
         inThreads(lanes, [](Lane &lane) {
           int *temporary;
           CHECK(cudaMallocAsync(&temporary, kBytes, lane.stream));
           lane.launchRelay(temporary);
           CHECK(cudaFreeAsync(temporary, lane.stream));
         }));
  unsigned stopped = 0;
  for (Lane &lane : lanes) stopped += lane.stopped();
  return stopped;
}

static size_t oneSize(int) { return kBytes; }
static size_t anySize(int i) { return sizeof(int) * (1 + randomBits(i) % 4096); }

// Returns how many correct launches were stopped.
static unsigned amongAllocations(Lane &lane, const std::vector<int *> &live) {
  std::string among = std::to_string(live.size()) + " live, ";
  auto pooled = [&](size_t (*size)(int), auto use) {
    return costOf([&](int i) {
      int *temporary;
      CHECK(cudaMallocAsync(&temporary, size(i), lane.stream));
      double host = use(temporary);
      CHECK(cudaFreeAsync(temporary, lane.stream));
      return host;
    });
  };
  auto plain = [&](auto use) {
    return costOf([&](int) {
      int *temporary;
      CHECK(cudaMalloc(&temporary, kBytes));
      double host = use(temporary);
      CHECK(cudaFree(temporary));
      return host;
    });
  };
  auto launch = [&](int *temporary) { return lane.launchRelay(temporary); };
  auto nothing = [](int *) { return 0.0; };

  lane.readFrom(live.empty() ? lane.a.device : live[live.size() / 2]);
  figures(among + "pointers as arguments",
          costOf([&](int) { return microseconds([&] { lane.launchAdd(); }); }));
  figures(among + "loaded pointers", costOf([&](int) { return launch(lane.sum.device); }));
  figures(among + "a pooled temporary of one size", pooled(oneSize, launch));
  figures(among + "a pooled temporary of any size", pooled(anySize, launch));
  figures(among + "a temporary from cudaMalloc", plain(launch));
  figure(among + "cudaMallocAsync and cudaFreeAsync, µs", pooled(anySize, nothing).done);
  figure(among + "cudaMalloc and cudaFree, µs", plain(nothing).done);
  unsigned wronglyStopped = lane.stopped(), stopped = 0;

  int *temporary;
  CHECK(cudaMallocAsync(&temporary, kBytes, lane.stream));
  for (size_t quarter = 0; quarter < 4; ++quarter) {
    size_t index = live.size() * quarter / 4;
    lane.readFrom(quarter && !live.empty() ? live[index] : temporary);
    lane.launchRelay(lane.sum.device, kWords);
    stopped += lane.stopped();
  }
  CHECK(cudaFreeAsync(temporary, lane.stream));
  figure(among + "overruns stopped, of 4", stopped);
  return wronglyStopped;
}

int main(int argc, char **argv) {
  // The overruns must not end the run, nor fail it.
  const char *options = getenv("PTXGUARD_OPTIONS");
  std::string goOn = "halt_on_error=0:exitcode=0";
  setenv("PTXGUARD_OPTIONS", (options ? goOn + ":" + options : goOn).c_str(), 1);
  size_t most = argc > 1 ? strtoull(argv[1], nullptr, 10) : SIZE_MAX;

  firstLaunches();
  // Otherwise each wait gives the pool's memory back, which costs more than all that is measured.
  cudaMemPool_t pool;
  uint64_t keepAll = UINT64_MAX;
  CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
  CHECK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keepAll));
  unsigned wrong = manyThreads();

  Lane lane;
  std::vector<int *> live;
  for (size_t count : {0, 20'000, 100'000, 1'000'000}) {
    if (count > most) break;
    if (size_t added = count - live.size()) {
      double growing = microseconds([&] {
        while (live.size() < count) CHECK(cudaMalloc(&live.emplace_back(), kBytes));
      });
      std::string title = std::to_string(count) + " live, ";
      figure(title + "each cudaMalloc on the way there, µs", growing / double(added));
      lane.readFrom(live.back());
      figure(title + "the first launch after those, µs", lane.launchRelay(lane.sum.device));
      wrong += lane.stopped();
    }
    wrong += amongAllocations(lane, live);
  }
  return verdict(int(wrong));
}
