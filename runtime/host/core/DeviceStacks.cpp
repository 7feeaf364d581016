//===- DeviceStacks.cpp - More stack for recursive kernels ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/DeviceStacks.h"
#include "host/core/Context.h"
#include "host/core/Kernel.h"

using namespace ptxguard;
using namespace ptxguard::host;

/// What a thread gets by default, and the most that the driver is asked for.
static constexpr size_t UsualBytes = 64 << 10, MostBytes = 500 << 10;

void DeviceStacks::publish(uint32_t Bytes) {
  if (std::exchange(Published, Bytes) != Bytes)
    Home.Copier.write(Home.log() + offsetof(ABI::FaultLog, StackBytes), &Bytes,
                      sizeof Bytes);
}

bool DeviceStacks::grow(const Kernel &K, uint64_t Budget) {
  const Driver &CUDA = Home.CUDA;
  Lock Held(Guard);
  RelaxedCapture Relaxed(CUDA);
  Margin = std::max<uint32_t>(Margin, K.Manifest.Header.StackMargin);
  for (const Kernel::Entry &Each : K.Entries)
    if (int Bytes = 0;
        Each.Function &&
        !CUDA.FuncGetAttribute(&Bytes, cu::FunctionLocalBytes, Each.Function))
      Frame = std::max<uint32_t>(Frame, Bytes);
  size_t Now = 0, Free = 0, Total = 0;
  CUDA.CtxGetLimit(&Now, cu::LimitOfStack);
  if (Now != Raised)
    Own = Now;
  // With less, a check could stop a program that its own limit suffices for.
  size_t Least = std::max<size_t>(Own, Frame) + Margin;
  if (Now != Raised || Now < Least) {
    int Device = 0, Processors = 0, Threads = 0;
    CUDA.CtxGetDevice(&Device);
    CUDA.DeviceGetAttribute(&Processors, cu::DeviceProcessors, Device);
    CUDA.DeviceGetAttribute(&Threads, cu::DeviceThreadsPerProcessor, Device);
    CUDA.MemGetInfo(&Free, &Total);
    uint64_t Resident = std::max(Processors * Threads, 1);
    size_t Wanted =
        Budget ? Own + Budget / Resident
               : std::min<size_t>(Now + Free / 4 / Resident,
                                  std::max({UsualBytes, 2 * Own, 2 * Least}));
    Wanted = std::min(Wanted, MostBytes) / 16 * 16;
    if (IsKept)
      Wanted = std::max<size_t>(Wanted, Raised);
    if (Wanted < Least || CUDA.CtxSetLimit(cu::LimitOfStack, Wanted)) {
      publish(0);
      return false;
    }
    Raised = Wanted;
  }
  publish(Raised - Frame);
  return true;
}

void DeviceStacks::restore() {
  if (!Raised)
    return;
  const Driver &CUDA = Home.CUDA;
  Lock Held(Guard);
  RelaxedCapture Relaxed(CUDA);
  if (size_t Now = 0;
      !CUDA.CtxGetLimit(&Now, cu::LimitOfStack) && Now < Raised) {
    Own = Now;
    CUDA.CtxSetLimit(cu::LimitOfStack, Raised);
  }
}

void DeviceStacks::yieldTo(size_t Bytes) {
  // The driver rounds an allocation up, and asking it takes as long as a small
  // one does.
  constexpr size_t Slack = 64 << 20, Small = 1 << 20;
  if (!Raised || IsKept || Bytes < Small)
    return;
  const Driver &CUDA = Home.CUDA;
  Lock Held(Guard);
  RelaxedCapture Relaxed(CUDA);
  size_t Now = 0, Free = 0, Total = 0;
  if (CUDA.MemGetInfo(&Free, &Total) || Bytes > Total ||
      Bytes + Slack <= Free || CUDA.CtxGetLimit(&Now, cu::LimitOfStack) ||
      Now != Raised || CUDA.CtxSetLimit(cu::LimitOfStack, Own))
    return;
  Raised = 0;
  publish(0);
}
