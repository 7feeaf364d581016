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

  /// Zeroed memory that the runtime is told of, as by its cudaMalloc hook.
  template <typename T = int> T *allocate(size_t Count) {
    CUdeviceptr Address = 0;
    EXPECT_EQ(CUDA.MemAlloc(&Address, Count * sizeof(T)), cu::Success);
    Guard->withAllocations([&](Allocations &Known) {
      Known.noteAllocated(Address, Count * sizeof(T));
    });
    T *Memory = reinterpret_cast<T *>(Address);
    std::fill_n(Memory, Count, T());
    return Memory;
  }

  void release(void *Memory) {
    Guard->withAllocations(
        [&](Allocations &Known) { Known.noteFreed(CUdeviceptr(Memory)); });
    EXPECT_EQ(CUDA.MemFree(CUdeviceptr(Memory)), cu::Success);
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
