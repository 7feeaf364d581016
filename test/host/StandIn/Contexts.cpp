//===- Contexts.cpp - Contexts and devices of the stand-in ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "StandIn/State.h"
#include <algorithm>
#include <mutex>
#include <utility>

namespace ptxguard::host {
using namespace standin;

static constexpr int DeviceCount = 2;
static constexpr CUresult ContextIsDestroyed = 709;

static std::list<Context_> &Contexts = *new std::list<Context_>;
// These stay usable in exit handlers, which run after thread-local destructors.
static thread_local CUcontext Stack[16];
static thread_local unsigned Depth;
static thread_local int CaptureMode = cu::CaptureModeGlobal;

Settings &standin::settings() {
  static Settings Current;
  return Current;
}

static bool spoilCaptures() {
  bool Any = false;
  for (Context_ &Context : Contexts)
    for (Stream_ &Stream : Context.Streams)
      if (Stream.Capture && Stream.CaptureMode != cu::CaptureModeRelaxed &&
          (Stream.CaptureMode == cu::CaptureModeGlobal ||
           Stream.CapturingThread == std::this_thread::get_id()))
        Any = Stream.IsCaptureSpoiled = true;
  return Any;
}

static std::mutex DriverLock;
static thread_local unsigned OpenCalls;

// ThreadSanitizer defines these.
extern "C" {
using Annotation = void(const char *File, int Line);
[[gnu::weak]] Annotation AnnotateIgnoreSyncBegin, AnnotateIgnoreSyncEnd,
    AnnotateIgnoreWritesBegin, AnnotateIgnoreWritesEnd;
}

standin::Unobserved::Unobserved() {
  if (!AnnotateIgnoreSyncBegin)
    return;
  AnnotateIgnoreSyncBegin(__FILE__, __LINE__);
  AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
}

standin::Unobserved::~Unobserved() {
  if (!AnnotateIgnoreSyncEnd)
    return;
  AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
  AnnotateIgnoreSyncEnd(__FILE__, __LINE__);
}

Unlocked::Unlocked() : Calls(std::exchange(OpenCalls, 0)) {
  DriverLock.unlock();
}

Unlocked::~Unlocked() {
  DriverLock.lock();
  OpenCalls = Calls;
}

Call::~Call() {
  if (!--OpenCalls)
    DriverLock.unlock();
}

Call::Call(unsigned Traits) : Context(Depth ? Stack[Depth - 1] : nullptr) {
  if (!OpenCalls++)
    DriverLock.lock();
  auto Has = [&](unsigned Trait) { return (Traits & Trait) == Trait; };
  unsigned &Countdown = settings().FailingCall;
  if (!Has(NeedsContext))
    return;
  if (!Context)
    Status = cu::InvalidContext;
  else if (Context->IsDestroyed)
    Status = ContextIsDestroyed;
  else if (Context->Error)
    Status = Context->Error;
  else if (Has(Unsafe) && CaptureMode != cu::CaptureModeRelaxed &&
           spoilCaptures())
    Status = cu::CaptureUnsupported;
  else if (Has(Acquires) && Countdown)
    Status = --Countdown ? cu::Success : cu::OutOfMemory;
}

CUresult cuInit(unsigned Flags) {
  return Flags ? cu::InvalidValue : cu::Success;
}

CUresult cuCtxCreate_v2(CUcontext *Created, unsigned, int Device) {
  DRIVER_CALL(Plain);
  static unsigned long long LastId;
  if (Device < 0 || Device >= DeviceCount)
    return cu::InvalidDevice;
  // The real driver also hands out the address of a destroyed context again.
  auto Slot = std::find_if(Contexts.begin(), Contexts.end(),
                           [](const Context_ &C) { return C.IsDestroyed; });
  *Created =
      Slot == Contexts.end() ? &Contexts.emplace_back(Context_{}) : &*Slot;
  **Created = {Device, ++LastId};
  (*Created)->newStream(/*IsBlocking=*/true);
  return cuCtxPushCurrent_v2(*Created);
}

CUresult cuCtxDestroy_v2(CUcontext Context) {
  DRIVER_CALL(Plain);
  if (Context == Current.Context)
    --Depth;
  while (std::any_of(Context->Streams.begin(), Context->Streams.end(),
                     [](const Stream_ &Each) { return Each.IsRunning; })) {
    Unlocked Meanwhile;
    std::this_thread::yield();
  }
  releaseMemoryOf(Context);
  *Context = {Context->Device, Context->Id, /*IsDestroyed=*/true};
  return cu::Success;
}

CUresult cuCtxPushCurrent_v2(CUcontext Context) {
  if (!Context || Depth == std::size(Stack))
    return cu::InvalidValue;
  Stack[Depth++] = Context;
  return cu::Success;
}

CUresult cuCtxPopCurrent_v2(CUcontext *Popped) {
  if (!Depth)
    return cu::InvalidContext;
  *Popped = Stack[--Depth];
  return cu::Success;
}

CUresult cuCtxGetCurrent(CUcontext *Context) {
  *Context = Call().Context;
  return cu::Success;
}

CUresult cuCtxGetId(CUcontext Context, unsigned long long *Id) {
  DRIVER_CALL(Plain);
  if (!Context)
    Context = Current.Context;
  if (!Context)
    return cu::InvalidContext;
  if (Context->IsDestroyed)
    return ContextIsDestroyed;
  *Id = Context->Id;
  return cu::Success;
}

CUresult cuCtxGetDevice(int *Device) {
  DRIVER_CALL(NeedsContext);
  *Device = Current.Context->Device;
  return cu::Success;
}

CUresult cuCtxSynchronize() {
  DRIVER_CALL(Unsafe);
  return Current.Context->drain();
}

CUresult cuDeviceGetCount(int *Count) {
  *Count = settings().VisibleDevices;
  return cu::Success;
}

CUresult cuDeviceGetPCIBusId(char *Id, int Size, int Device) {
  if (Device < 0 || Device >= DeviceCount)
    return cu::InvalidDevice;
  std::snprintf(Id, Size, "0000:%02X:00.0", 0x1a + Device);
  return cu::Success;
}

CUresult cuDeviceGetAttribute(int *Value, int Attribute, int Device) {
  if (Device < 0 || Device >= DeviceCount)
    return cu::InvalidDevice;
  // A small device, to match the few blocks that the executor has in flight.
  const std::map<int, int> Attributes = {
      {cu::DeviceThreadsPerBlock, 1024},
      {cu::DeviceBlockX, 1024},
      {cu::DeviceBlockX + 1, 1024},
      {cu::DeviceBlockX + 2, 64},
      {cu::DeviceGridX, INT32_MAX},
      {cu::DeviceGridX + 1, 65535},
      {cu::DeviceGridX + 2, 65535},
      {cu::DeviceRegistersPerBlock, 65536},
      {cu::DeviceMajor, 9},
      {cu::DeviceMinor, 0},
      {cu::DeviceSharedOptIn, MostSharedBytes},
      {cu::DeviceProcessors, 2},
      {cu::DeviceThreadsPerProcessor, 2048},
      {cu::DeviceBlocksPerProcessor, 4},
      {cu::DevicePageableMemoryAccess, settings().ReachesPageableMemory}};
  if (!Attributes.count(Attribute))
    return cu::InvalidValue;
  *Value = Attributes.at(Attribute);
  return cu::Success;
}

CUresult cuThreadExchangeStreamCaptureMode(int *Mode) {
  std::swap(*Mode, CaptureMode);
  return cu::Success;
}

} // namespace ptxguard::host
