//===- Kernel.cpp - A kernel's manifest and entries -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/Kernel.h"
#include "host/core/Context.h"
#include "host/core/Text.h"
#include "ptxguard/abi/Version1.h"
#include <cstdio>

using namespace ptxguard;
using namespace ptxguard::host;

const char *Kernel::suffixOf(EntryKind Kind) {
  return Kind == Proved    ? ABI::ProvedSuffix
         : Kind == Checked ? ABI::CheckedSuffix
         : Kind == Narrow  ? ABI::NarrowSuffix
         : Kind == Graph   ? ABI::GraphSuffix
                           : "";
}

CUresult Kernel::readVariable(const char *Suffix, Array<char> &Out) const {
  return Home.Variables.read(Module, Name, Suffix, Out);
}

CUresult Kernel::loadManifest(CUfunction Function) {
  CUresult Result = Home.Variables.recall(Function, ManifestBytes)
                        ? cu::Success
                        : readVariable(ABI::ManifestSuffix, ManifestBytes);
  if (!Result &&
      (ManifestBytes.empty() || ManifestBytes[0] == ABI::V1::Version))
    Result = upgradeManifest();
  if (Result || ManifestBytes.empty())
    return Result;
  if (!Manifest.read(ManifestBytes.begin(), ManifestBytes.size()))
    return cu::InvalidImage;
  Pooled.User = Manifest.Header.Pool;
  return Footprints.reset(Manifest) ? cu::Success : cu::OutOfMemory;
}

CUresult Kernel::loadEntry(EntryKind Kind, CUfunction Function) {
  Array<char> Symbol;
  if (!joinName(Name, suffixOf(Kind), Symbol))
    return cu::OutOfMemory;
  int MaxThreads = 0;
  CUresult Result = cu::Success;
  if (!Function)
    Result = Home.CUDA.ModuleGetFunction(&Function, Module, Symbol.begin());
  if (!Result)
    Result = Home.CUDA.FuncGetAttribute(
        &MaxThreads, cu::FunctionMaxThreadsPerBlock, Function);
  if (Result)
    return Result;
  Entries[Kind].MaxThreads = MaxThreads;
  Entries[Kind].Function = Function;
  return cu::Success;
}

bool Kernel::loadGraphEntry() {
  if (!Manifest.Header.HasGraph || Entries[Graph].Function)
    return Manifest.Header.HasGraph;
  Lock Held(GraphMutex);
  RelaxedCapture Relaxed(Home.CUDA);
  if (!Entries[Graph].Function && loadEntry(Graph))
    return false;
  copyAttributes();
  if (CacheConfig)
    Home.CUDA.FuncSetCacheConfig(Entries[Graph].Function, *CacheConfig);
  return true;
}

CUresult Kernel::load(CUfunction Function, bool GoOn) {
  CUresult Result = Home.CUDA.FuncGetModule(&Module, Function);
  if (!Result)
    Result = Home.CUDA.FuncGetName(&Name, Function);
  Identity = ABI::kernelIdentity(Name);
  if (!Result)
    Result = Home.prepare(GoOn, Module);
  if (!Result)
    Result = loadManifest(Function);
  const ABI::Manifest &Header = Manifest.Header;
  if (!Result)
    Result = Home.connect(Module, CUdeviceptr(Header.Sites));
  if (!Result)
    Result = loadEntry(Plain, Function);
  Home.CUDA.FuncGetAttribute(&StaticSharedBytes, cu::FunctionStaticShared,
                             Function);
  CUdeviceptr Mark = 0;
  size_t Bytes = 0;
  MayRecurse =
      Header.StackMargin &&
      (!Header.RecursesElsewhere ||
       !Home.CUDA.ModuleGetGlobal(&Mark, &Bytes, Module, ABI::RecursesName));

  // A function that is loaded while other kernels run cannot start before they
  // end. So whatever a later launch may need is loaded with the first.
  if (!Result && Header.HasProved)
    Result = loadEntry(Proved);
  if (!Result && Header.hasCheckedCopy())
    Result = loadEntry(Header.HasChecked ? Checked : Graph);
  if (!Result && Header.HasNarrow &&
      Entries[Checked].MaxThreads < ABI::MaxBlockThreads)
    Result = loadEntry(Narrow);
  if (!Result && Header.hasOtherEntries())
    copyAttributes();
  if (!Result && Header.RaceSites)
    Result = loadTwin(GoOn);
  return Result;
}

CUresult Kernel::loadTwin(bool GoOn) {
  Array<char> Symbol;
  Twin = create<Kernel>(Home);
  if (!Twin || !joinName(Name, ABI::RacesSuffix, Symbol))
    return cu::OutOfMemory;
  CUfunction Function = nullptr;
  CUresult Result =
      Home.connect(Module, CUdeviceptr(Manifest.Header.RaceSites));
  if (!Result)
    Result = Home.CUDA.ModuleGetFunction(&Function, Module, Symbol.begin());
  return Result ? Result : Twin->load(Function, GoOn);
}

bool Kernel::copyAttributes(CUfunction From) const {
  const Driver &CUDA = Home.CUDA;
  bool Changed = false;
  for (int Attribute : cu::FunctionSettings) {
    int Wanted = 0, Held = 0;
    if (CUDA.FuncGetAttribute(&Wanted, Attribute, From))
      continue;
    for (const Entry &Each : Entries)
      if (CUfunction Other = Each.Function;
          Other && Other != From &&
          !CUDA.FuncGetAttribute(&Held, Attribute, Other) && Held != Wanted)
        Changed |= !CUDA.FuncSetAttribute(Other, Attribute, Wanted);
  }
  return Changed;
}

void Kernel::setCacheConfig(int Config) {
  Lock Held(GraphMutex);
  CacheConfig = Config;
  for (int Kind = 0; Kind < Plain; ++Kind)
    if (Entries[Kind].Function)
      Home.CUDA.FuncSetCacheConfig(Entries[Kind].Function, Config);
}

void Kernel::limitOccupancy(int &Blocks, int Threads, size_t SharedBytes,
                            unsigned Flags) {
  // The entry for graphs has the most registers, and would shrink the grid of
  // every launch.
  bool CountsGraph = Manifest.Header.BlocksMayWait && loadGraphEntry();
  for (int Kind = 0; Kind < Plain; ++Kind) {
    int Own = 0;
    if ((Kind != Graph || CountsGraph) && Entries[Kind].fits(Threads) &&
        !Home.CUDA.OccupancyMaxActiveBlocks(
            &Own, Entries[Kind].Function, Threads, withMovedShared(SharedBytes),
            Flags) &&
        Own)
      Blocks = Blocks ? std::min(Blocks, Own) : Own;
  }
  if (Twin && Manifest.Header.Races.BlocksWait) {
    Twin->copyAttributes(Entries[Plain].Function);
    if (int Own = Twin->residentBlocks(Threads, SharedBytes))
      Blocks = std::min(Blocks, Own);
  }
}

int Kernel::residentBlocks(int Threads, size_t SharedBytes) {
  int Blocks = 0;
  Home.CUDA.OccupancyMaxActiveBlocks(&Blocks, Entries[Plain].Function, Threads,
                                     withMovedShared(SharedBytes), /*Flags=*/0);
  limitOccupancy(Blocks, Threads, SharedBytes, /*Flags=*/0);
  return Blocks;
}

bool Kernel::allowShared(size_t Bytes) {
  Bytes = withMovedShared(Bytes);
  if (Bytes + StaticSharedBytes <= ABI::PortableSharedBytes ||
      Bytes > INT32_MAX)
    return false;
  CUfunction Function = Entries[Plain].Function;
  Lock Held(SharedMutex);
  int Limit = 0;
  if (Home.CUDA.FuncGetAttribute(&Limit, cu::FunctionMaxDynamicShared,
                                 Function) ||
      int(Bytes) <= Limit ||
      Home.CUDA.FuncSetAttribute(Function, cu::FunctionMaxDynamicShared,
                                 int(Bytes)))
    return false;
  copyAttributes();
  return true;
}

bool Kernel::explainMovedShared(size_t Bytes, Text &Out) const {
  int Device = 0, Most = 0;
  size_t All = withMovedShared(Bytes) + StaticSharedBytes;
  Array<char> List;
  RelaxedCapture Relaxed(Home.CUDA);
  if (!Manifest.Header.MovedSharedBytes || Bytes > INT32_MAX ||
      Home.CUDA.CtxGetDevice(&Device) ||
      Home.CUDA.DeviceGetAttribute(&Most, cu::DeviceSharedOptIn, Device) ||
      All <= size_t(Most) || readVariable(ABI::MovedSharedSuffix, List))
    return false;
  Out.add("it needs %zu bytes of shared memory, and a block of this device can "
          "have %d: %.*s",
          All, Most, int(List.size()), List.begin());
  if (Bytes)
    Out.add(", and %zu dynamic bytes", Bytes);
  return true;
}

bool Kernel::hasEntry(CUfunction Function) const {
  return std::any_of(Entries, Entries + NumEntries,
                     [&](const Entry &E) { return E.Function == Function; });
}
