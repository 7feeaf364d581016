//===- Buffers.h - One thread's memory and streams ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_RANDOM_BUFFERS_H
#define PTXGUARD_HOST_RANDOM_BUFFERS_H

#include "../../exec/Random/Dice.h"
#include "Trial.h"
#include <cstring>
#include <list>
#include <map>
#include <utility>

namespace ptxguard::host::random {

using exec::random::Dice;

struct Buffer {
  Allocation &Is;
  /// The one that has used it last.
  CUstream Stream;
  /// By address.
  std::map<uint64_t, int> Written = {};
  /// A graph that other code has launched may be about to use it.
  bool IsInUnseenReplay = false;
};

/// Keeps the program free of races: a buffer moves to another stream only after
/// an event or a wait. Its contents are copied out before it is freed.
class Buffers {
public:
  Buffers(Trial &T, Dice &Roll, int Thread)
      : T(T), Roll(Roll), Thread(Thread) {}

  /// For each new context.
  void begin() {
    Live.clear();
    // The legacy stream cannot be captured, and is the first thread's alone.
    Streams.assign(Thread ? 2 : 3, nullptr);
    for (int I = 0; I < 2; ++I)
      T.require(T.CUDA.StreamCreate(&Streams[I], cu::StreamNonBlocking),
                "cuStreamCreate");
    T.require(T.CUDA.EventCreate(&Event, cu::EventDisableTiming),
              "cuEventCreate");
  }

  void end() {
    for (int I = 0; I < 2; ++I)
      T.require(T.CUDA.StreamDestroy(Streams[I]), "cuStreamDestroy");
    T.require(T.CUDA.EventDestroy(Event), "cuEventDestroy");
  }

  CUstream anyStream() { return Roll.pick(Streams); }
  CUstream streamToCapture() { return Streams[Roll.below(2)]; }
  const char *nameOf(CUstream Stream) const {
    return !Stream ? "legacy" : Stream == Streams[0] ? "A" : "B";
  }

  /// Many would touch the next allocation, or come within a few bytes of it.
  size_t anySize() {
    if (Roll.oneIn(30))
      return Roll.pick({1 << 20, 2 << 20, (2 << 20) - 4});
    if (Roll.oneIn(3))
      return Roll.between(4, 700);
    size_t Granules = Roll.pick({1, 1, 1, 2, 3, 8, 128});
    return Granules * 512 - Roll.pick({0, 0, 0, 0, 4, 12, 16, 20});
  }

  Memory anyKind() {
    return Roll.pick({Memory::Device, Memory::Device, Memory::Device,
                      Memory::Pooled, Memory::Pooled, Memory::Pooled,
                      Memory::Pinned});
  }

  Buffer &allocate(Memory Kind, size_t Size, bool IsSeen, CUstream Stream) {
    Allocation &New = allocateBare(Kind, Size, IsSeen, Stream);
    T.trace("%d: #%zu = %zu bytes of %s memory at %#llx, %s, stream %s", Thread,
            New.Number, Size, random::nameOf(Kind), CUdeviceptr(New.Begin),
            IsSeen ? "seen" : "unseen", nameOf(Stream));
    return Live.emplace_back(Buffer{New, Stream});
  }

  Buffer &allocate(Memory Kind) {
    size_t Size = anySize();
    bool IsSeen = !Roll.oneIn(5);
    return allocate(Kind, Size, IsSeen, anyStream());
  }

  /// Launches a graph that allocates a buffer, and does not free it.
  void allocateInGraph() {
    std::lock_guard Held(T.Capturing);
    CUstream On = streamToCapture();
    CUgraph Graph = nullptr;
    CUgraphExec Exec = nullptr;
    T.require(T.Runtime.beginCapture(On, cu::CaptureModeThreadLocal),
              "cudaStreamBeginCapture");
    allocate(Memory::LeftByGraph, anySize(), /*IsSeen=*/true, On);
    T.require(T.Runtime.endCapture(On, &Graph), "cudaStreamEndCapture");
    T.require(T.Runtime.instantiate(&Exec, Graph), "cudaGraphInstantiate");
    T.Truth.noteReplay();
    T.require(T.Runtime.replay(Exec, On), "cudaGraphLaunch");
    T.require(T.Runtime.destroy(Exec), "cudaGraphExecDestroy");
    T.require(T.Runtime.destroy(Graph), "cudaGraphDestroy");
  }

  Buffer &any() {
    if (Live.empty())
      return allocate(MayWait ? anyKind() : Memory::Pooled);
    return Roll.oneIn(2) ? Live.back()
                         : *std::next(Live.begin(), Roll.below(Live.size()));
  }

  void release(Buffer &Old, bool IsSeen) {
    copyOut(Old);
    Memory Kind = asUsual(Old.Is.Kind);
    // The host runtime would have seen nothing of either, and may report that:
    // see "Reports that may surprise" in docs/bounds.md.
    if (Kind == Memory::Pooled && Old.IsInUnseenReplay)
      IsSeen = true;
    if (Kind == Memory::Pooled && MayWait && Roll.oneIn(6)) {
      // cudaFree takes pooled memory too, but does not wait for it.
      synchronize(Old.Stream);
      Kind = Memory::Device;
    } else if (Kind == Memory::Pooled && Roll.oneIn(4)) {
      moveTo(anyStream(), Old);
    }
    T.trace("%d: free #%zu, %s, stream %s", Thread, Old.Is.Number,
            IsSeen ? "seen" : "unseen",
            Kind == Memory::Pooled ? nameOf(Old.Stream) : "none");
    releaseBare(Old.Is, Kind, IsSeen, Old.Stream);
    Dead.push_back(&Old.Is);
    Live.remove_if([&](const Buffer &Each) { return &Each == &Old; });
  }

  /// Mostly by the code that has made it.
  void release(Buffer &Old) { release(Old, Old.Is.IsSeen != Roll.oneIn(8)); }

  /// As a container does. The new buffer often has the address of the old.
  void regrow(Buffer &Old) {
    const Allocation &Was = Old.Is;
    CUstream Stream = Old.Stream;
    bool IsSeen = Roll.oneIn(2);
    release(Old, IsSeen);
    size_t Size = Roll.oneIn(4) ? anySize() : Was.Size + Roll.between(4, 200);
    if (allocate(asUsual(Was.Kind), Size, IsSeen, Stream).Is.Begin == Was.Begin)
      T.count(Tally::Regrown);
  }

  /// Makes many allocations that no kernel uses, and later frees them.
  void toggleCrowd() {
    if (!Crowd.empty())
      return disperseCrowd();
    CrowdStream = anyStream();
    Memory Kind = Roll.pick({Memory::Device, Memory::Pooled});
    Crowd.resize(Roll.pick({10, 40, 300}));
    T.trace("%d: a crowd of %zu allocations of %s memory", Thread, Crowd.size(),
            random::nameOf(Kind));
    for (Allocation *&Each : Crowd)
      Each = &allocateBare(Kind, Roll.between(4, 600), /*IsSeen=*/true,
                           CrowdStream);
  }

  void releaseAll() {
    while (!Live.empty())
      release(any());
    disperseCrowd();
  }

  /// Comes before a reset, which frees all but stream-ordered memory.
  void abandonAll() {
    while (!Live.empty())
      if (Buffer &Old = Live.front(); Old.Is.isPooled()) {
        release(Old);
      } else {
        copyOut(Old);
        Dead.push_back(&Old.Is);
        Live.pop_front();
      }
    if (!Crowd.empty() && Crowd.front()->isPooled())
      disperseCrowd();
    Crowd.clear();
  }

  void synchronize(CUstream Stream) {
    T.trace("%d: synchronise stream %s", Thread, nameOf(Stream));
    T.require(T.CUDA.StreamSynchronize(Stream), "cuStreamSynchronize");
  }

  /// Makes \p Later follow what has been queued on \p Earlier.
  void order(CUstream Earlier, CUstream Later) {
    if (Earlier == Later)
      return;
    if (MayWait && Roll.oneIn(4))
      return synchronize(Earlier);
    T.trace("%d: stream %s awaits stream %s", Thread, nameOf(Later),
            nameOf(Earlier));
    T.require(T.CUDA.EventRecord(Event, Earlier), "cuEventRecord");
    T.require(T.CUDA.StreamWaitEvent(Later, Event, 0), "cuStreamWaitEvent");
  }

  /// Otherwise a kernel on \p Later could run before a free in another stream.
  void orderAllBefore(CUstream Later) {
    for (CUstream Each : Streams)
      order(Each, Later);
  }

  void moveTo(CUstream Stream, Buffer &B) {
    order(std::exchange(B.Stream, Stream), Stream);
  }

  std::list<Buffer> Live;
  std::vector<const Allocation *> Dead;
  /// False behind a gate.
  bool MayWait = true;

private:
  static Memory asUsual(Memory Kind) {
    return Kind == Memory::LeftByGraph ? Memory::Pooled : Kind;
  }

  Allocation &allocateBare(Memory Kind, size_t Size, bool IsSeen,
                           CUstream Stream) {
    void *Pointer = nullptr;
    auto *Address = reinterpret_cast<CUdeviceptr *>(&Pointer);
    T.require(IsSeen ? T.Runtime.allocate(Kind, &Pointer, Size, Stream)
              : Kind == Memory::Device ? T.CUDA.MemAlloc(Address, Size)
              : Kind == Memory::Pinned
                  ? T.CUDA.MemHostAlloc(&Pointer, Size, 0)
                  : T.CUDA.MemAllocAsync(Address, Size, Stream),
              "allocating");
    return T.Truth.allocated(Kind, IsSeen, uint64_t(Pointer), Size);
  }

  void releaseBare(Allocation &Old, Memory As, bool IsSeen, CUstream Stream) {
    std::unique_lock Held(T.Capturing, std::defer_lock);
    if (As != Memory::Pooled)
      Held.lock();
    auto *Pointer = reinterpret_cast<void *>(Old.Begin);
    T.Truth.freed(Old, IsSeen);
    T.require(IsSeen                 ? T.Runtime.release(As, Pointer, Stream)
              : As == Memory::Device ? T.CUDA.MemFree(Old.Begin)
              : As == Memory::Pinned ? T.CUDA.MemFreeHost(Pointer)
                                     : T.CUDA.MemFreeAsync(Old.Begin, Stream),
              "freeing");
  }

  void disperseCrowd() {
    if (!Crowd.empty())
      T.trace("%d: free the crowd", Thread);
    for (Allocation *Each : std::exchange(Crowd, {}))
      releaseBare(*Each, Each->Kind, /*IsSeen=*/true, CrowdStream);
  }

  void copyOut(const Buffer &From) {
    bool IsOnHost = From.Is.Kind == Memory::Pinned;
    if (IsOnHost)
      synchronize(From.Stream);
    for (auto Next = From.Written.begin(); Next != From.Written.end();) {
      uint64_t Begin = Next->first, Bytes = 0;
      std::vector<int> Values;
      for (; Next != From.Written.end() && Next->first == Begin + Bytes;
           ++Next, Bytes += sizeof(int))
        Values.push_back(Next->second);
      int *To = T.expectCopy(Values, From.Is);
      if (IsOnHost)
        std::memcpy(To, reinterpret_cast<void *>(Begin), Bytes);
      else
        T.require(T.CUDA.MemcpyDtoHAsync(To, Begin, Bytes, From.Stream),
                  "cuMemcpyDtoHAsync");
    }
  }

  Trial &T;
  Dice &Roll;
  int Thread;
  std::vector<CUstream> Streams;
  CUevent Event = nullptr;
  std::vector<Allocation *> Crowd;
  CUstream CrowdStream = nullptr;
};

} // namespace ptxguard::host::random

#endif // PTXGUARD_HOST_RANDOM_BUFFERS_H
