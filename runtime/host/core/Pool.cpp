//===- Pool.cpp - The host's part of the pool of local arrays -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/Pool.h"
#include "host/core/Context.h"
#include "host/core/Text.h"
#include <cinttypes>
#include <iterator>

using namespace ptxguard;
using namespace ptxguard::host;

/// How much the pool takes by default of what local memory would. With its
/// bookkeeping and the driver's rounding, that stays within a quarter.
static constexpr uint64_t DefaultPercent = 24;

void PoolShortage::describe(Text &Message, const char *Kernel) const {
  Message.add("the local arrays of %s need %" PRIu64 " bytes for %" PRIu64
              " block%s, and %" PRIu64 " bytes are free",
              Kernel, Blocks * SlotBytes, Blocks, Blocks == 1 ? "" : "s",
              FreeBytes);
  if (Budget)
    Message.add("; pool_budget is %" PRIu64 " bytes", Budget);
}

/// Launches on other streams may still be running, and should not hold this one
/// up for want of slots. Those that will end by themselves add up to no more
/// than \p Useful pages. One that waits may be waiting for this one, which
/// fills the GPU with \p Full.
uint64_t Pool::withOtherStreams(Demand Latest, uint64_t Useful, uint64_t Full) {
  Demand *Own =
      std::find_if(Recent, std::end(Recent) - 1,
                   [&](const Demand &D) { return D.Stream == Latest.Stream; });
  std::copy_backward(Recent, Own, Own + 1);
  Recent[0] = Latest;
  uint64_t Passing = Latest.Pages, Held = 0;
  for (const Demand *D = Recent + 1; D != std::end(Recent); ++D) {
    (D->FullPages ? Held : Passing) += D->Pages;
    Full = std::max(Full, D->FullPages);
  }
  return std::min(std::min(Passing, Useful) + Held, Full);
}

uint64_t Pool::slots(const PoolLink &Kernel, uint64_t SlotPages) const {
  uint64_t Slots = Kernel.User.StaticPages / SlotPages;
  for (const Chunk &C : Chunks)
    Slots += C.Pages / SlotPages;
  return Slots;
}

/// Running kernels may follow the link at once, so \p To must be complete.
bool Pool::link(CUdeviceptr From, const Chunk &To) const {
  return !Home.Copier.write(From + offsetof(ABI::Chunk, Next), &To.Start,
                            sizeof To.Start);
}

bool Pool::addChunk(uint64_t Pages) {
  uint64_t Bytes = ABI::chunkBytes(Pages) + ABI::ChunkAlignment;
  Array<char> Head;
  Chunk New{0, 0, Pages};
  if (!Head.resize(ABI::leasesOffset(Pages)) ||
      Home.CUDA.MemAlloc(&New.Allocation, Bytes))
    return false;
  New.Start =
      ABI::divideUp(New.Allocation, ABI::ChunkAlignment) * ABI::ChunkAlignment;
  std::memset(Head.begin(), 0, Head.size());
  std::memcpy(&Head[offsetof(ABI::Chunk, Pages)], &Pages, sizeof Pages);
  if (Home.Copier.write(New.Start, Head.begin(), Head.size()) ||
      !Chunks.append(New)) {
    Home.CUDA.MemFree(New.Allocation);
    return false;
  }
  // A chunk that the device cannot find must not count.
  if (Chunks.size() > 1 && !link(Chunks.end()[-2].Start, New)) {
    Chunks.erase(Chunks.end() - 1, Chunks.end());
    Home.CUDA.MemFree(New.Allocation);
    return false;
  }
  HeldBytes += Bytes;
  return true;
}

/// Free memory is only an estimate of what can be had in one piece.
void Pool::grow(uint64_t SlotPages, uint64_t Least, uint64_t Most) {
  Least = std::max<uint64_t>(Least, 1);
  while (Most >= Least && !addChunk(Most * SlotPages) && Most > Least)
    Most = std::max(Most / 2, Least);
}

uint64_t Pool::residentBlocks(uint64_t Threads) {
  if (!MostThreads) {
    const Driver &CUDA = Home.CUDA;
    int Device = 0, Processors = 0, ThreadsEach = 0, BlocksEach = 0;
    CUDA.CtxGetDevice(&Device);
    CUDA.DeviceGetAttribute(&Processors, cu::DeviceProcessors, Device);
    CUDA.DeviceGetAttribute(&ThreadsEach, cu::DeviceThreadsPerProcessor,
                            Device);
    CUDA.DeviceGetAttribute(&BlocksEach, cu::DeviceBlocksPerProcessor, Device);
    MostThreads = uint64_t(Processors) * ThreadsEach;
    MostBlocks = uint64_t(Processors) * BlocksEach;
  }
  uint64_t Warps = ABI::divideUp(Threads, ABI::WarpLanes);
  return std::min(MostThreads / (Warps * ABI::WarpLanes), MostBlocks);
}

/// How many more slots fit if the chunks may take \p Bytes in all.
uint64_t Pool::slotsWithin(uint64_t Bytes, uint64_t SlotPages) const {
  // A chunk of several slots takes no more than as many chunks of one.
  uint64_t Cost = ABI::chunkBytes(SlotPages) + ABI::ChunkAlignment;
  return Bytes > HeldBytes ? (Bytes - HeldBytes) / Cost : 0;
}

void Pool::attach(PoolLink &Kernel) const {
  if (Kernel.IsAttached || Chunks.empty())
    return;
  RelaxedCapture Relaxed(Home.CUDA);
  // Another copy of the runtime may have come first. Its list must stay, since
  // running blocks know their slots by their place in it. That is too rare to
  // wait for other kernels over.
  auto Static = reinterpret_cast<CUdeviceptr>(Kernel.User.Static);
  ABI::Chunk Head{};
  CUresult Result =
      Home.Copier.read({&Head, Static, sizeof Head}, /*Milliseconds=*/100);
  Kernel.IsAttached = (!Result || Result == cu::NotReady) &&
                      (Head.Next || link(Static, Chunks[0]));
  if (Kernel.IsAttached && !Head.Next)
    Home.noteLink(Static + offsetof(ABI::Chunk, Next));
}

PoolShortage Pool::prepare(PoolLink &Kernel, const PoolRequest &Request) {
  // A shape that cannot run is for the driver to refuse.
  uint64_t Threads = Request.Shape.Block.volume();
  uint64_t Grid = Request.Shape.Grid.volume();
  if (!Threads || Threads > ABI::MaxBlockThreads || !Grid)
    return {};
  uint64_t Resident = residentBlocks(Threads);
  if (Request.IsCooperative && Grid > Resident)
    return {};

  const ABI::PoolUser &User = Kernel.User;
  uint64_t SlotPages = ABI::slotPages(User.FrameBytes, Threads);
  uint64_t SlotBytes = SlotPages * ABI::PageBytes;

  // From here on, the unit is a slot.
  uint64_t Share =
      MostThreads * User.FrameBytes / 100 * DefaultPercent / SlotBytes;
  bool WantsAll = Request.IsCooperative || User.BlocksMayWait;
  uint64_t Useful =
      WantsAll || Request.Budget ? Resident : std::min(Resident, Share);
  uint64_t Needed = Request.IsCooperative && User.BlocksMayWait ? Grid : 1;
  uint64_t Full = Resident * SlotPages;
  Demand Own{Request.Stream, std::min(Grid, Useful) * SlotPages,
             WantsAll ? Full : 0};
  uint64_t Wanted = std::max(
      Needed, ABI::divideUp(withOtherStreams(Own, Useful * SlotPages, Full),
                            SlotPages));

  size_t Free = 0, Total = 0;
  if (uint64_t Have = slots(Kernel, SlotPages); Have < Wanted) {
    RelaxedCapture Relaxed(Home.CUDA);
    Home.CUDA.MemGetInfo(&Free, &Total);
    uint64_t Least = Needed > Have ? Needed - Have : 0;
    // Growing by a quarter at least keeps the list of chunks short.
    uint64_t Most = std::max(Wanted, std::min(Have + Have / 4, Useful)) - Have;
    uint64_t Available = Free + HeldBytes;
    if (Request.Budget)
      Most = std::min(Most, slotsWithin(Request.Budget, SlotPages));
    else if (!WantsAll || Most > slotsWithin(Available, SlotPages))
      // The program keeps half of what it would have without the pool.
      Most = std::clamp(slotsWithin(Available / 2, SlotPages), Least, Most);
    grow(SlotPages, Least, Most);
  }

  attach(Kernel);
  if ((Kernel.IsAttached ? slots(Kernel, SlotPages)
                         : User.StaticPages / SlotPages) >= Needed)
    return {};
  return {Needed, SlotBytes, Free, Request.Budget};
}

void Pool::release() {
  for (const Chunk &C : Chunks)
    Home.CUDA.MemFree(C.Allocation);
  Chunks.clear();
  HeldBytes = 0;
}
