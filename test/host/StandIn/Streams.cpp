//===- Streams.cpp - Streams and events of the stand-in -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "StandIn/State.h"
#include <future>
#include <utility>

namespace ptxguard::host {
using namespace standin;
using namespace std::chrono_literals;

static bool IsKernelRunning;
static thread_local uint64_t Waits;
/// Since the thread last queued anything.
static thread_local unsigned FruitlessQueries;

uint64_t standin::waits() { return Waits; }

void standin::noteWait() { ++Waits; }

Progress Stream_::queued() {
  Progress All;
  // The legacy stream and the blocking streams wait for each other.
  Stream_ *Legacy = &Home->Streams.front();
  for (Stream_ &Each : Home->Streams)
    if (!Each.Queue.empty() &&
        (&Each == this || (IsBlocking && Each.IsBlocking &&
                           (this == Legacy || &Each == Legacy))))
      All[&Each] = Each.Completed + Each.Queue.size();
  return All;
}

void Stream_::enqueue(std::function<CUresult()> Work, bool IsKernel) {
  FruitlessQueries = 0;
  Progress Awaits = queued();
  Awaits.erase(this);
  Queue.push_back({std::move(Work), std::move(Awaits), IsKernel});
}

void Stream_::follow(const Progress &Others) {
  Queue.push_back({[] { return cu::Success; }, Others, /*IsKernel=*/false});
}

void Stream_::complete(CUresult Result) {
  if (!Home->Error)
    Home->Error = Result;
  Queue.pop_front();
  ++Completed;
}

void Stream_::runKernel() {
  const Operation &Kernel = Queue.front();
  CUresult Result = cu::Success;
  {
    Unlocked Meanwhile;
    Result = Kernel.Work();
  }
  IsRunning = IsKernelRunning = false;
  complete(Result);
}

void Stream_::advance(bool MayWait) {
  const Operation &First = Queue.front();
  for (auto [Other, Count] : First.Awaits)
    if (Other->Completed < Count)
      return Other->advance(MayWait);

  if (!MayWait &&
      (First.IsKernel ? settings().Stalled : settings().AreCopiesStalled)) {
    constexpr unsigned Polling = 100;
    Waits += ++FruitlessQueries == Polling;
    return;
  }
  if (!IsRunning && (Home->Error || !First.IsKernel))
    return complete(Home->Error ? Home->Error : First.Work());
  // The executor runs one kernel at a time.
  if (IsKernelRunning) {
    if (MayWait) {
      Unlocked Meanwhile;
      std::this_thread::sleep_for(50us);
    }
    return;
  }
  IsRunning = IsKernelRunning = true;
  if (MayWait)
    return runKernel();

  // The kernel may come to wait for something that the caller holds.
  std::packaged_task<void()> Run([this] {
    Call Current;
    runKernel();
  });
  std::future<void> Done = Run.get_future();
  Unlocked Meanwhile;
  std::thread Runner(std::move(Run));
  if (Done.wait_for(20ms) == std::future_status::ready)
    Runner.join();
  else
    Runner.detach();
}

void standin::await(const Progress &Wanted) {
  for (auto [Stream, Count] : Wanted) {
    Waits += Stream->Completed < Count;
    while (Stream->Completed < Count)
      Stream->advance(/*MayWait=*/true);
  }
}

static CUresult query(const Progress &Wanted) {
  for (auto [Stream, Count] : Wanted)
    if (Stream->Completed < Count) {
      Stream->advance(/*MayWait=*/false);
      return cu::NotReady;
    }
  return cu::Success;
}

CUresult Stream_::drain() {
  await(queued());
  return Home->Error;
}

CUstream Context_::newStream(bool IsBlocking) {
  static unsigned long long LastId;
  return &Streams.emplace_back(Stream_{this, ++LastId, IsBlocking});
}

CUstream Context_::resolve(CUstream Handle) {
  if (uintptr_t(Handle) < cu::StreamPerThread)
    return &Streams.front();
  if (uintptr_t(Handle) > cu::StreamPerThread)
    return Handle;
  CUstream &Own = PerThreadStreams[std::this_thread::get_id()];
  return Own ? Own : Own = newStream(/*IsBlocking=*/true);
}

CUresult Context_::drain() {
  noteWait();
  for (Stream_ &Stream : Streams)
    Stream.drain();
  return Error;
}

CUresult cuStreamCreate(CUstream *Created, unsigned Flags) {
  DRIVER_CALL(Acquires);
  *Created = Current.Context->newStream(!(Flags & cu::StreamNonBlocking));
  return cu::Success;
}

CUresult cuStreamDestroy_v2(CUstream Stream) {
  DRIVER_CALL(NeedsContext);
  return std::exchange(Stream->IsDestroyed, true) ? cu::InvalidHandle
                                                  : cu::Success;
}

CUresult cuStreamGetId(CUstream Stream, unsigned long long *Id) {
  DRIVER_CALL(NeedsContext);
  *Id = Current.Context->resolve(Stream)->Id;
  return cu::Success;
}

CUresult cuStreamQuery(CUstream Stream) {
  DRIVER_CALL(Unsafe);
  Stream = Current.Context->resolve(Stream);
  if (Stream->Capture) {
    Stream->IsCaptureSpoiled = true;
    return cu::CaptureUnsupported;
  }
  return query(Stream->queued());
}

CUresult cuStreamSynchronize(CUstream Stream) {
  DRIVER_CALL(Unsafe);
  Stream = Current.Context->resolve(Stream);
  if (!Stream->Capture)
    return Stream->drain();
  Stream->IsCaptureSpoiled = true;
  return cu::CaptureUnsupported;
}

CUresult cuStreamBeginCapture_v2(CUstream Stream, int Mode) {
  DRIVER_CALL(NeedsContext);
  Stream->CaptureMode = Mode;
  Stream->CapturingThread = std::this_thread::get_id();
  Stream->IsCaptureSpoiled = false;
  return cuGraphCreate(&Stream->Capture, 0);
}

CUresult cuStreamEndCapture(CUstream Stream, CUgraph *Graph) {
  DRIVER_CALL(NeedsContext);
  *Graph = std::exchange(Stream->Capture, nullptr);
  return Stream->IsCaptureSpoiled ? cu::CaptureInvalidated : cu::Success;
}

CUresult cuStreamIsCapturing(CUstream Stream, int *Status) {
  DRIVER_CALL(NeedsContext);
  Stream = Current.Context->resolve(Stream);
  *Status = Stream->Capture ? 1 + Stream->IsCaptureSpoiled : 0;
  return cu::Success;
}

CUresult cuStreamGetCaptureInfo_v3(CUstream Stream, int *Status, uint64_t *,
                                   CUgraph *Graph, const CUgraphNode **Latest,
                                   const void **, size_t *Count) {
  DRIVER_CALL(NeedsContext);
  if (CUgraph Capture = Current.Context->resolve(Stream)->Capture) {
    if (Graph)
      *Graph = Capture;
    if (Latest)
      *Latest = &Capture->Latest;
    if (Count)
      *Count = Capture->Latest != nullptr;
  }
  return cuStreamIsCapturing(Stream, Status);
}

CUresult cuStreamWaitEvent(CUstream Stream, CUevent Event, unsigned) {
  DRIVER_CALL(NeedsContext);
  Stream = Current.Context->resolve(Stream);
  if (Stream->Capture) {
    Stream->IsCaptureSpoiled = true;
    return cu::CaptureIsolation;
  }
  Stream->follow(Event->Awaits);
  return cu::Success;
}

CUresult cuEventCreate(CUevent *Created, unsigned) {
  DRIVER_CALL(Acquires);
  *Created = new Event_{Current.Context};
  ++Current.Context->Events;
  return cu::Success;
}

CUresult cuEventDestroy_v2(CUevent Event) {
  DRIVER_CALL(NeedsContext);
  --Event->Home->Events;
  delete Event;
  return cu::Success;
}

CUresult cuEventRecord(CUevent Event, CUstream Stream) {
  DRIVER_CALL(NeedsContext);
  Stream = Current.Context->resolve(Stream);
  if (Stream->Home != Event->Home)
    return cu::InvalidHandle;
  Event->Awaits = Stream->queued();
  return cu::Success;
}

CUresult cuCtxRecordEvent(CUcontext Context, CUevent Event) {
  DRIVER_CALL(NeedsContext);
  for (Stream_ &Stream : Context->Streams)
    Event->Awaits[&Stream] = Stream.Completed + Stream.Queue.size();
  return cu::Success;
}

CUresult cuEventSynchronize(CUevent Event) {
  DRIVER_CALL(Unsafe);
  // Another thread may record it again meanwhile.
  await(Progress(Event->Awaits));
  return Current.Context->Error;
}

CUresult cuEventQuery(CUevent Event) {
  DRIVER_CALL(Unsafe);
  return query(Event->Awaits);
}

} // namespace ptxguard::host
