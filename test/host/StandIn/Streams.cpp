//===- Streams.cpp - Streams and events of the stand-in -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "StandIn/State.h"
#include <utility>

namespace ptxguard::host {
using namespace standin;

void Stream_::enqueue(std::function<CUresult()> Work) {
  // The legacy stream and the blocking streams wait for each other.
  Stream_ &Legacy = Home->Streams.front();
  for (Stream_ &Other : Home->Streams)
    if (IsBlocking && Other.IsBlocking &&
        (this == &Legacy) != (&Other == &Legacy))
      Other.drain();
  Queue.push_back(std::move(Work));
}

void Stream_::advance() {
  if (!Home->Error)
    Home->Error = Queue.front()();
  Queue.pop_front();
  ++Completed;
}

CUresult Stream_::drain() {
  while (!Queue.empty())
    advance();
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
  if (Stream->Queue.empty())
    return cu::Success;
  if (!settings().Stalled)
    Stream->advance();
  return cu::NotReady;
}

CUresult cuStreamSynchronize(CUstream Stream) {
  DRIVER_CALL(Unsafe);
  Stream = Current.Context->resolve(Stream);
  if (!Stream->Capture)
    return Stream->drain();
  Stream->IsCaptureSpoiled = true;
  return cu::CaptureUnsupported;
}

CUresult cuStreamBeginCapture_v2(CUstream Stream, int) {
  DRIVER_CALL(NeedsContext);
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
                                   CUgraph *Graph, const CUgraphNode **,
                                   const void **, size_t *) {
  DRIVER_CALL(NeedsContext);
  if (CUgraph Capture = Current.Context->resolve(Stream)->Capture;
      Capture && Graph)
    *Graph = Capture;
  return cuStreamIsCapturing(Stream, Status);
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
  Event->Awaits = {{Stream, Stream->Completed + Stream->Queue.size()}};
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
  for (auto [Stream, Count] : Event->Awaits)
    while (Stream->Completed < Count)
      Stream->advance();
  return Event->Home->Error;
}

CUresult cuEventQuery(CUevent Event) {
  DRIVER_CALL(Unsafe);
  for (auto [Stream, Count] : Event->Awaits)
    if (Stream->Completed < Count) {
      if (!settings().Stalled)
        Stream->advance();
      return cu::NotReady;
    }
  return cu::Success;
}

} // namespace ptxguard::host
