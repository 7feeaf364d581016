//===- RaceSampling.cpp - Which launches are checked for races ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A missing barrier shows in nearly every block of every launch, however the
// threads are timed. So a sample loses little, and may be the same in each run.
//
//===----------------------------------------------------------------------===//

#include "host/core/RaceSampling.h"
#include "host/core/Context.h"
#include "host/core/Kernel.h"

using namespace ptxguard;
using namespace ptxguard::host;

bool RaceSample::takes(const ABI::LaunchShape &Shape) {
  Lock Held(Guard);
  ++NumLaunches;
  uint64_t Key = uint64_t(Shape.SharedBytes) << 32 | Shape.Block.X << 21 |
                 Shape.Block.Y << 10 | Shape.Block.Z;
  uint64_t *Known = std::find_if(Shapes, std::end(Shapes), [&](uint64_t Each) {
    return !Each || Each == Key;
  });
  bool IsNew = Known != std::end(Shapes) && !std::exchange(*Known, Key);
  // A small first launch, as of one token, may run each loop only once.
  constexpr unsigned MostGrowths = 2;
  uint64_t Blocks = Shape.Grid.volume();
  bool HasGrown =
      LargestGrid && Blocks / 2 >= LargestGrid && NumGrowths++ < MostGrowths;
  if (IsNew || HasGrown)
    LargestGrid = std::max(LargestGrid, Blocks);
  return IsNew || HasGrown || NumLaunches == 16 || NumLaunches % 256 == 0;
}

const char *host::describe(ABI::RaceGap Gap) {
  return Gap == ABI::RaceGap::NoSlot
             ? "some blocks were not checked for races, since the device had "
               "no room for their shadow"
             : "some blocks were checked for races only in part, since they "
               "synchronise tens of thousands of times";
}

CUresult Shadows::clear(const ABI::ShadowArena &Arena) {
  Array<uint32_t> Free;
  if (!Free.resize(Arena.NumSlots))
    return cu::OutOfMemory;
  std::fill(Free.begin(), Free.end(), 0);
  return Home.Copier.write(Arena.Start, Free.begin(),
                           Free.size() * sizeof(uint32_t));
}

bool Shadows::add(uint32_t SlotBytes, uint32_t NumSlots) {
  if (Held.NumArenas == ABI::ShadowArenas::MaxArenas)
    return false;
  ABI::ShadowArena New{0, SlotBytes, NumSlots};
  CUdeviceptr Start = 0;
  if (Home.allocate(New.offsetOf(NumSlots), Start))
    return false;
  New.Start = Start;
  uint32_t Index = Held.NumArenas++;
  Held.Arenas[Index] = New;
  // Running kernels may take the count at once, so it comes last.
  CUdeviceptr List = Home.log() + offsetof(ABI::FaultLog, Shadows);
  return !clear(New) &&
         !Home.Copier.write(List + offsetof(ABI::ShadowArenas, Arenas) +
                                Index * sizeof New,
                            &New, sizeof New) &&
         !Home.Copier.write(List, &Held, offsetof(ABI::ShadowArenas, Arenas));
}

bool Shadows::provide(uint32_t Bytes, uint32_t Wanted) {
  uint32_t Most = 0;
  for (uint32_t I = 0; I < Held.NumArenas; ++I)
    if (Held.Arenas[I].SlotBytes >= Bytes)
      Most = std::max(Most, Held.Arenas[I].NumSlots);
  if (Most >= Wanted)
    return true;

  // An allocation can take milliseconds, so the first suits most kernels.
  uint32_t SlotBytes = Held.ChecksAll ? 64 << 10 : 512 << 10;
  while (SlotBytes < Bytes)
    SlotBytes *= 2;
  uint64_t Count =
      std::min(std::max(Wanted, 2 * Most), ABI::ShadowArena::MaxSlots);
  // The program comes first, and may yet want most of what is free.
  if (size_t Free = 0, Total = 0;
      Held.ChecksAll && !Home.CUDA.MemGetInfo(&Free, &Total))
    Count = std::min<uint64_t>(Count, Free / 4 / SlotBytes);
  return (Count > Most && add(SlotBytes, Count)) || Most;
}

const char *Shadows::prepare(Kernel &K, const ABI::LaunchShape &Shape,
                             bool ChecksAll) {
  const Driver &CUDA = Home.CUDA;
  const ABI::RacePlan &Plan = K.Manifest.Header.Races;
  K.Twin->copyAttributes(K.Entries[Kernel::Plain].Function);
  int Device = 0, Processors = 0, Resident = 0,
      Threads = int(Shape.Block.volume());
  CUDA.CtxGetDevice(&Device);
  CUDA.DeviceGetAttribute(&Processors, cu::DeviceProcessors, Device);
  CUDA.OccupancyMaxActiveBlocks(
      &Resident, K.Twin->Entries[Kernel::Plain].Function, Threads,
      K.withMovedShared(Shape.SharedBytes), 0);
  if (!Resident)
    return "its checked form cannot start in this shape";
  int Fewest = K.Twin->residentBlocks(Threads, Shape.SharedBytes), Usual = 0;
  CUDA.OccupancyMaxActiveBlocks(&Usual, K.Entries[Kernel::Plain].Function,
                                Threads, K.withMovedShared(Shape.SharedBytes),
                                0);
  // A grid that is never all resident cannot rely on that.
  if (uint64_t Blocks = Shape.Grid.volume();
      Plan.BlocksWait && Blocks > uint64_t(Processors) * Fewest &&
      Blocks <= uint64_t(Processors) * Usual)
    return "its blocks wait for each other, and would not all be resident";

  // There is room for launches on other streams too.
  constexpr uint64_t Streams = 4;
  uint64_t Wanted = Streams * ABI::SampledBlocks;
  if (ChecksAll)
    Wanted += std::min(Streams * Shape.Grid.volume(),
                       uint64_t(Processors) * (Resident + 2));
  Held.ChecksAll = ChecksAll;
  return provide(ABI::ShadowLayout::of(Plan, Threads, Shape.SharedBytes).End,
                 std::min<uint64_t>(Wanted, ABI::ShadowArena::MaxSlots))
             ? nullptr
             : "the device has no room for its shadow";
}

CUresult Shadows::reclaim() {
  CUresult Result = cu::Success;
  for (uint32_t I = 0; I < Held.NumArenas && !Result; ++I)
    Result = clear(Held.Arenas[I]);
  return Result;
}

void Shadows::release() {
  while (Held.NumArenas)
    Home.CUDA.MemFree(Held.Arenas[--Held.NumArenas].Start);
}
