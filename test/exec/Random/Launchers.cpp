//===- Launchers.cpp - Ways to start a random kernel ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Random/Launchers.h"
#include "host/core/Report.h"
#include "host/core/Text.h"
#include <gtest/gtest.h>

namespace ptxguard::exec::random {

void HostedLauncher::close() {
  host::destroy(std::exchange(Opened, nullptr));
  Guard.reset();
  GPU.reset();
  Allocated.clear();
}

void HostedLauncher::prepare(llvm::ArrayRef<std::shared_ptr<Buffer>> Buffers) {
  if (!GPU) {
    P.reset();
    GPU.emplace(P).Order = Order;
    Guard.emplace(Device::CUDA, Options);
    EXPECT_EQ(Guard->openKernel(GPU->function(Kernel), Opened),
              host::cu::Success);
  }
  for (uint64_t Address : std::exchange(Allocated, {}))
    Guard->Known.noteFreed(Address, [&](const ABI::TableEntry *) {
      return Device::CUDA.MemFree(Address);
    });
  for (const std::shared_ptr<Buffer> &Memory : Buffers) {
    host::standin::adopt(Memory->data(), Memory->size());
    Guard->Known.noteAllocated(Memory->address(), Memory->size());
    Allocated.push_back(Memory->address());
  }
}

host::CUresult HostedLauncher::submit(const host::LaunchConfig &Config,
                                      host::CUfunction Entry,
                                      void **Parameters) {
  return Device::CUDA.LaunchKernelEx(&Config, Entry, Parameters, nullptr);
}

Outcome HostedLauncher::launch(Shape Size, std::vector<void *> Arguments) {
  auto Convert = [](Dim3 D) { return ABI::Dim3{D.X, D.Y, D.Z}; };
  host::LaunchConfig Config{
      {Convert(Size.Grid), Convert(Size.Block), Size.DynamicShared},
      nullptr,
      nullptr,
      0};
  host::LaunchResult Result =
      Guard->launch(*Opened, {Config.Shape, Arguments.data()},
                    [&](host::CUfunction Entry, void **All) {
                      return submit(Config, Entry, All);
                    });
  EXPECT_EQ(Result.Status, host::cu::Success);
  EXPECT_FALSE(Result.LostChecks);
  Started = Result.Started;
  Proved =
      Started == host::Kernel::Proved ||
      (Started == host::Kernel::Plain && Opened->Manifest.Header.HasChecked);

  bool IsAlive = Device::CUDA.CtxSynchronize() == host::cu::Success;
  Outcome Ran = GPU->Last;
  Opened->Home.takeNewFaults([&](const host::Fault &F) {
    host::Text Lines;
    host::describeFault(F, Lines);
    Ran.Output += Lines.str();
  });
  if (IsAlive)
    Opened->Home.clearFaults();
  else
    close();
  return Ran;
}

std::string HostedLauncher::describe() const {
  return "by the host runtime as " + entry() +
         (goesOn() ? ", with halt_on_error=0" : "");
}

} // namespace ptxguard::exec::random
