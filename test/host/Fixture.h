//===- Fixture.h - A device with the host tests' kernels ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_FIXTURE_H
#define PTXGUARD_HOST_FIXTURE_H

#include "Executor/Device.h"
#include "host/core/Report.h"
#include "host/core/Runtime.h"
#include "host/core/Text.h"
#include <gmock/gmock.h>

namespace ptxguard::host {

inline const TestDriver &CUDA = exec::Device::CUDA;

/// kernels/host.cu as it is when freshly loaded. Each device needs its own.
inline exec::Program &freshKernels(int Device = 0) {
  static std::map<int, exec::Program> Compiled;
  if (!Compiled.count(Device))
    Compiled.emplace(Device, llvm::cantFail(exec::Program::compileFile(
                                 "host", "default<O2>", "static-pool=1M")));
  Compiled.at(Device).reset();
  return Compiled.at(Device);
}

/// One runtime, and a current context that it has not seen yet.
class RuntimeTest : public testing::Test {
protected:
  RuntimeTest() { restart(); }
  ~RuntimeTest() override {
    stop();
    standin::settings() = {};
  }

  void stop() {
    for (Kernel *K : std::exchange(Opened, {}))
      destroy(K);
    Guard.reset();
  }

  void restart(const RuntimeOptions &Options = {}) {
    stop();
    GPU.reset();
    GPU.emplace(freshKernels());
    Guard.emplace(CUDA, Options);
  }

  Kernel &open(const char *Name) { return open(GPU->function(Name)); }
  Kernel &open(CUfunction Function) {
    Kernel *&K = Opened.emplace_back();
    EXPECT_EQ(Guard->openKernel(Function, K), cu::Success);
    return *K;
  }

  /// Memory that other code has allocated.
  template <typename T = int> static T *allocateUnseen(size_t Count) {
    CUdeviceptr Address = 0;
    EXPECT_EQ(CUDA.MemAlloc(&Address, Count * sizeof(T)), cu::Success);
    return reinterpret_cast<T *>(Address);
  }

  /// Zeroed memory that the runtime is told of, as by its cudaMalloc hook but
  /// without padding.
  template <typename T = int> T *allocate(size_t Count) {
    T *Memory = allocateUnseen<T>(Count);
    Guard->Known.noteAllocated(uint64_t(Memory), Count * sizeof(T));
    std::fill_n(Memory, Count, T());
    return Memory;
  }

  void release(void *Memory) {
    auto Free = [&](auto *) { return CUDA.MemFree(CUdeviceptr(Memory)); };
    EXPECT_EQ(Guard->Known.noteFreed(uint64_t(Memory), Free), cu::Success);
  }

  int *allocateInStream(size_t Count, CUstream Stream) {
    CUdeviceptr Address = 0;
    EXPECT_EQ(CUDA.MemAllocAsync(&Address, Count * sizeof(int), Stream),
              cu::Success);
    if (!Guard->isCaptured(Stream))
      Guard->Known.noteAllocated(Address, Count * sizeof(int));
    return reinterpret_cast<int *>(Address);
  }

  void releaseInStream(void *Memory, CUstream Stream) {
    auto Free = [&] { return CUDA.MemFreeAsync(CUdeviceptr(Memory), Stream); };
    EXPECT_EQ(Guard->freeInStream(uint64_t(Memory), Stream, Free), cu::Success);
  }

  int **tableOf(int *Entry) {
    int **Table = allocate<int *>(1);
    *Table = Entry;
    return Table;
  }

  static LaunchConfig block(unsigned Threads, CUstream Stream = nullptr) {
    return {{{1, 1, 1}, {Threads, 1, 1}, 0}, Stream, nullptr, 0};
  }

  static CUstream newStream() {
    CUstream Stream = nullptr;
    EXPECT_EQ(CUDA.StreamCreate(&Stream, cu::StreamNonBlocking), cu::Success);
    return Stream;
  }

  template <typename... Types>
  LaunchResult launch(Kernel &K, const LaunchConfig &Config, Types... Values) {
    void *Parameters[] = {static_cast<void *>(&Values)...};
    return Guard->launch(K, Config, Parameters);
  }

  /// Waits for the current context, and gives its new reports. A kernel that
  /// dies without one shows too.
  std::string reports() {
    CUresult Result = CUDA.CtxSynchronize();
    Text Lines;
    const Context *Current = Guard->currentContext();
    Guard->forEachContext([&](Context &Each) {
      if (&Each == Current)
        Each.takeNewFaults([&](const Fault &F) { describeFault(F, Lines); });
    });
    return Result && !Lines.size() ? "a kernel died in silence" : Lines.str();
  }

  std::optional<exec::Device> GPU;
  std::optional<Runtime> Guard;
  std::vector<Kernel *> Opened;
};

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_FIXTURE_H
