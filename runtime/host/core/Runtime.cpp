//===- Runtime.cpp - Guarded launches over the driver API -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/Runtime.h"

using namespace ptxguard;
using namespace ptxguard::host;

Runtime::~Runtime() {
  for (Context *Each = Contexts; Each;)
    destroy(std::exchange(Each, Each->Next));
}

Context *Runtime::currentContext() {
  CUcontext Handle = nullptr;
  unsigned long long Id = 0;
  if (CUDA.CtxGetCurrent(&Handle) || !Handle || CUDA.CtxGetId(Handle, &Id))
    return nullptr;
  Lock Held(LaunchMutex);
  for (Context *Each = Contexts; Each; Each = Each->Next)
    if (Each->is(Id))
      return Each;
  auto *New = create<Context>(CUDA, Handle, Id);
  if (New) {
    New->Next = Contexts;
    Contexts = New;
  }
  return New;
}

CUresult Runtime::openKernel(CUfunction Function, Kernel *&Opened) {
  Opened = nullptr;
  Context *Home = currentContext();
  if (!Home)
    return cu::InvalidContext;
  auto *New = create<Kernel>(*Home);
  if (!New)
    return cu::OutOfMemory;
  Lock Held(LaunchMutex);
  RelaxedCapture Relaxed(CUDA);
  CUresult Result = New->load(Function, !Options.HaltOnError);
  if (Result)
    destroy(New);
  else
    Opened = New;
  return Result;
}

static const GivenBounds *findGiven(const LaunchRequest &Request,
                                    const ABI::PointerSlot &Slot) {
  for (size_t I = 0; I < Request.NumGiven; ++I)
    if (Request.Given[I].Parameter == Slot.Parameter &&
        Request.Given[I].Offset == Slot.Offset)
      return &Request.Given[I];
  return nullptr;
}

bool Runtime::runsOnlyNow(const LaunchRequest &Request) const {
  int IsCapturing = 1;
  return !Request.IsGraphNode &&
         !CUDA.StreamIsCapturing(Request.Stream, &IsCapturing) && !IsCapturing;
}

void Runtime::findBounds(Kernel &K, const LaunchRequest &Request,
                         ABI::LaunchBounds &Found) {
  const ABI::Manifest &Header = K.Manifest.Header;
  K.Footprints.evaluate(Request.Shape, Request.Parameters);
  for (uint32_t I = 0; I < Header.NumPointers; ++I) {
    const ABI::PointerSlot &Slot = K.Manifest.Pointers[I];
    uint64_t Pointer = 0;
    std::memcpy(&Pointer,
                static_cast<char *>(Request.Parameters[Slot.Parameter]) +
                    Slot.Offset,
                sizeof Pointer);
    const GivenBounds *Given =
        K.Manifest.isLarge(Slot.Parameter) ? nullptr : findGiven(Request, Slot);
    Found.Pointers[I] = Given
                            ? ABI::Bounds{Pointer - Given->Begin, Given->Size}
                            : boundsOfArgument(Pointer, K.Footprints.reachOf(I),
                                               Known, K.Home.ReachesHostMemory);
    if (Header.LooksUpPointers)
      Known.noteInUse(Pointer);
  }
}

LaunchResult
Runtime::launch(Kernel &K, const LaunchRequest &Request,
                FunctionRef<CUresult(CUfunction, void **)> Submit) {
  if (!K.Manifest.Header.NumLarge || !Request.Parameters)
    return launchBestEntry(K, Request, Submit);
  LaunchResult Result{cu::Success, Kernel::Plain, false, /*LacksCopies=*/true};
  auto Launch = [&](void **Parameters) {
    LaunchRequest WithCopies = Request;
    WithCopies.Parameters = Parameters;
    Result = launchBestEntry(K, WithCopies, Submit);
    return Result.Status;
  };
  Result.Status = K.Home.Copies.lend(
      K.Manifest, Request.Parameters,
      {Request.Stream, Request.IsGraphNode, Request.Graph}, Launch);
  return Result;
}

LaunchResult
Runtime::launchBestEntry(Kernel &K, const LaunchRequest &Request,
                         FunctionRef<CUresult(CUfunction, void **)> Submit) {
  if (K.Pooled.User.FrameBytes) {
    Lock Held(LaunchMutex);
    PoolShortage Shortage = K.Home.LocalArrays.prepare(
        K.Pooled, {Request.Shape, Request.Stream, Request.IsCooperative,
                   Options.PoolBudget});
    if (Shortage.Blocks)
      return {cu::OutOfMemory, Kernel::Plain, false, false, Shortage};
  }

  const ABI::Manifest &Header = K.Manifest.Header;
  Array<void *> Parameters;
  if (!Header.hasOtherEntries() ||
      (Header.NumParameters && !Request.Parameters) ||
      !Parameters.resize(Header.NumParameters + 1))
    return {Submit(K.Entries[Kernel::Plain].Function, Request.Parameters),
            Kernel::Plain, Header.HasChecked};

  ABI::LaunchBounds Bounds;
  std::copy_n(Request.Parameters, Header.NumParameters, Parameters.begin());
  Parameters[Header.NumParameters] = &Bounds;
  AllocationTable::Snapshot Table;
  bool IsProved = false;
  {
    Lock Held(LaunchMutex);
    findBounds(K, Request, Bounds);
    IsProved =
        Options.LaunchProof && K.Footprints.areSafeWithin(Bounds.Pointers);
    // A graph would outlive the snapshot.
    if (Header.LooksUpPointers && runsOnlyNow(Request))
      Table = K.Home.Table.beginLaunch(Known, Request.Stream);
  }
  Bounds.Table = reinterpret_cast<const ABI::Allocation *>(Table.entries());
  Bounds.Layout = Table.Layout;

  LaunchResult Result{cu::Success, Kernel::Plain, false};
  Result.LacksTable = Table.IsMissing;
  auto Start = [&](Kernel::EntryKind Kind) {
    const Kernel::Entry &Entry = K.Entries[Kind];
    Result.Started = Kind;
    Result.Status = Submit(Entry.Function, Parameters.begin());
    // Code built without the plugin may have set an attribute unseen.
    if (Result.Status && K.copyAttributes())
      Result.Status = Submit(Entry.Function, Parameters.begin());
    return !Result.Status;
  };
  auto Try = [&](Kernel::EntryKind Kind) {
    return K.Entries[Kind].fits(Request.Shape.Block.volume()) && Start(Kind);
  };
  // If no entry fits, the driver is left to say so.
  if (!(IsProved &&
        Try(Header.PlainIfProved ? Kernel::Plain : Kernel::Proved)) &&
      !Try(Header.HasChecked ? Kernel::Checked : Kernel::Plain) &&
      !Try(Kernel::Narrow))
    Result.LostChecks = Start(Kernel::Plain) && Header.HasChecked;

  if (Table.Address) {
    Lock Held(LaunchMutex);
    K.Home.Table.finishLaunch(Table, Request.Stream);
  }
  return Result;
}

LaunchResult Runtime::launch(Kernel &K, const LaunchConfig &Config,
                             void **Parameters, const GivenBounds *Given,
                             size_t NumGiven) {
  bool IsCooperative =
      std::any_of(Config.Attributes, Config.Attributes + Config.NumAttributes,
                  [](const LaunchAttribute &A) {
                    return A.Id == cu::LaunchCooperative && A.Value[0];
                  });
  return launch(K,
                {Config.Shape, Parameters, Config.Stream, false, Given,
                 NumGiven, nullptr, IsCooperative},
                [&](CUfunction Entry, void **All) {
                  return CUDA.LaunchKernelEx(&Config, Entry, All, nullptr);
                });
}

void Runtime::withAllocations(FunctionRef<void(Allocations &)> Action) {
  Lock Held(LaunchMutex);
  Action(Known);
}

bool Runtime::hasNewFault() const {
  for (const Context *Each = Contexts; Each; Each = Each->Next)
    if (Each->hasNewFault())
      return true;
  return false;
}

void Runtime::forEachContext(FunctionRef<void(Context &)> Visit) {
  Lock Held(FaultMutex);
  for (Context *Each = Contexts; Each; Each = Each->Next)
    Visit(*Each);
}
