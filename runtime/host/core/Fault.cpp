//===- Fault.cpp - A fault as data ----------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/Fault.h"
#include <algorithm>
#include <utility>

using namespace ptxguard;
using namespace ptxguard::ABI;

host::Fault::Fault(const LoggedFault &Logged, const SiteTableHeader *Table)
    : Record(Logged), Table(Table) {
  if (Record.Version != ManifestVersion) {
    readVersion1();
    return;
  }
  Record.Strings.Text[sizeof Record.Strings.Text - 1] = 0;
  const char *Base = Record.Table ? reinterpret_cast<const char *>(Table)
                                  : reinterpret_cast<char *>(&Record.Strings);
  size_t Size = !Record.Table ? sizeof Record.Strings
                : Table       ? Table->Bytes
                              : 0;
  // The program that faulted may have written over any of this.
  auto Text = [&](uint32_t At) { return At < Size ? Base + At : ""; };
  auto Read = [&](uint64_t At, auto Value) {
    if (At + sizeof Value <= Size)
      memcpy(&Value, Base + At, sizeof Value);
    return Value;
  };
  auto ReadAccess = [&](uint32_t At, FaultingAccess &Out) {
    SiteRecord Site = Read(At, SiteRecord{});
    Out.Kind = Site.Kind, Out.Bytes = Site.Bytes ? Site.Bytes : Record.Bytes;
    Out.NumFrames = std::min(Site.NumFrames, MaxFrames);
    for (size_t I = 0; I < Out.NumFrames; ++I)
      Out.Frames[I] =
          Read(Site.Frames + I * sizeof(FrameRecord), FrameRecord{}).map(Text);
    return Site;
  };
  SiteRecord Site = ReadAccess(Record.Site, *this);
  CanStopAlone = Site.CanStopAlone, Recovers = Site.Recovers;
  Reached = Record.Reached;
  Indexed = Site.Indexed, OtherIndices = Record.Bytes;
  if (Site.isMisaligned(Record.Low, Record.Bytes) && Reached.holds(Bytes)) {
    Misaligned = {Site.Alignment, Record.Low.ofAddress(Site.Alignment),
                  Record.Low.ofPointer(Site.Alignment),
                  Site.Suspects ? Text(Site.Suspects) : "", Site.Sized};
    // The back end would have fused it with its neighbours.
    if (Site.Sized == AlignedSize::No)
      Bytes = std::max<uint64_t>(Bytes, Site.Alignment);
  }
  Block = Record.Block, Thread = Record.Thread, Launch = Record.Launch;
  Part = Indexed.Axis ? Text(Site.Part) : "";
  Function = Text(Site.Function), Kernel = Site.Kernel;
  Kernels = Record.Table && Site.Kernels ? Text(Site.Kernels) : "";
  Object = Read(Record.Object, ObjectRecord{}).Info.map(Text);
  if (Object.Kind == ObjectKind::Stack)
    Depth = std::exchange(Bytes, Reached.Size);
  if (!Record.Rival.Site || !Launch.Block.volume())
    return;
  ReadAccess(Record.Rival.Site, Rival.emplace());
  uint32_t Index = Record.Rival.Thread;
  auto [X, Y, Z] = Launch.Block;
  Rival->Thread = {Index % X, Index / X % Y, Index / X / Y};
  IsRivalInFlight = Record.Rival.IsInFlight;
}
