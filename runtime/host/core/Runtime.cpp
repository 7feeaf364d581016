//===- Runtime.cpp - Guarded launches over the driver API -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/Runtime.h"

using namespace ptxguard;
using namespace ptxguard::host;

Runtime::~Runtime() {
  stopAnswering();
  for (Context *Each = Contexts; Each;)
    destroy(std::exchange(Each, Each->Next));
}

Context *Runtime::currentContext() {
  CUcontext Handle = nullptr;
  unsigned long long Id = 0;
  if (CUDA.CtxGetCurrent(&Handle) || !Handle || CUDA.CtxGetId(Handle, &Id))
    return nullptr;
  auto Find = [&] {
    Context *Each = Contexts;
    while (Each && !Each->is(Id))
      Each = Each->Next;
    return Each;
  };
  if (Context *Found = Find())
    return Found;

  Lock Held(SetUpMutex);
  if (Context *Found = Find())
    return Found;
  auto *New = create<Context>(CUDA, Known, Suppressed, Handle, Id);
  if (!New)
    return nullptr;
  // Other code may have reset the device.
  Known.verifyAll();
  New->Next = Contexts;
  Contexts = New;
  return New;
}

void Runtime::prepareFor(CUkernel Unloaded) {
  CUlibrary Library = nullptr;
  CUmodule Module = nullptr;
  Context *Home = currentContext();
  RelaxedCapture Relaxed(CUDA);
  if (!Home || !CUDA.KernelGetLibrary || !CUDA.LibraryGetModule ||
      CUDA.KernelGetLibrary(&Library, Unloaded) ||
      CUDA.LibraryGetModule(&Module, Library))
    return;
  Lock Held(SetUpMutex);
  Home->prepare(!Options.HaltOnError, Module);
}

CUresult Runtime::openKernel(CUfunction Function, Kernel *&Opened) {
  Opened = nullptr;
  Context *Home = currentContext();
  if (!Home)
    return cu::InvalidContext;
  auto *New = create<Kernel>(*Home);
  if (!New)
    return cu::OutOfMemory;
  Lock Held(SetUpMutex);
  RelaxedCapture Relaxed(CUDA);
  CUresult Result = New->load(Function, !Options.HaltOnError);
  if (Result)
    destroy(New);
  else
    Opened = New;
  return Result;
}

bool Runtime::isCaptured(CUstream Stream) const {
  int IsCapturing = 0;
  CUresult Result = CUDA.StreamIsCapturing(Stream, &IsCapturing);
  // The call that is about to be made sets these up.
  return Result ? Result != cu::NotInitialized && Result != cu::InvalidContext
                : IsCapturing;
}

/// One question is seldom the last, and the thread that asks holds up the rest.
long Runtime::answerQuestions(void *Self) {
  auto &This = *static_cast<Runtime *>(Self);
  constexpr long Eager = 20, Idle = 5000;
  for (Context *Each = This.Contexts; Each; Each = Each->Next)
    if (Each->answer())
      This.NumEagerLooks = Idle / Eager;
  if (!This.NumEagerLooks)
    return Idle;
  --This.NumEagerLooks;
  return Eager;
}

bool Runtime::launchGraph(CUstream Stream, FunctionRef<void()> Launch,
                          const CallTrace *From) {
  Context *Home = currentContext();
  bool RunsNow = Home && !isCaptured(Stream) && !Home->Copier.precede(Stream);
  if (RunsNow)
    Home->Stacks.restore();
  auto Replay = [&] {
    if (!RunsNow || !From)
      return Launch();
    PastLaunches.record(
        {Home, *From, 0, {}, Stream, LaunchHistory::Replay, false}, {}, [&] {
          Launch();
          return cu::Success;
        });
  };
  if (!RunsNow || !Home->HasGraphNodes) {
    Replay();
    return true;
  }
  bool HasRoom = false;
  Home->lendTable(AllocationTable::AsCurrent, Stream, [&](ABI::TableView View) {
    HasRoom = View.Table;
    Replay();
  });
  return HasRoom;
}

int Runtime::freeNow(uint64_t Pointer, FunctionRef<int()> Free,
                     const CallTrace &From) {
  return Known.noteFreed(Pointer, [&](const Allocations::Entry *Freed) {
    int Result = Free();
    if (Freed && !Result)
      PastAllocations.noteFreed(*Freed, From);
    return Result;
  });
}

int Runtime::freeInStream(uint64_t Pointer, CUstream Stream,
                          FunctionRef<int()> Free, const CallTrace &From) {
  if (isCaptured(Stream))
    return Free();
  return Known.noteFreed(Pointer, [&](const Allocations::Entry *Freed) {
    if (Context *Home = Freed ? currentContext() : nullptr;
        Home && Home->HasTable)
      Home->Frees.add(*Freed, Stream);
    int Result = Free();
    if (Freed && !Result)
      PastAllocations.noteFreed(*Freed, From);
    return Result;
  });
}

void Runtime::explain(const Fault &F, const Context &Home,
                      Provenance &Out) const {
  using ABI::ObjectKind;
  Array<Allocations::Entry> Buffers;
  // Nobody asks the host about an access that is only misaligned.
  if (!F.Misaligned.Needed &&
      (F.isThroughArgument() ||
       (!F.Indexed.Axis && (F.Object.Kind == ObjectKind::Loaded ||
                            F.Object.Kind == ObjectKind::Buffer))))
    Known.findAskedAbout(F.Reached, Buffers);
  PastLaunches.explain(F, Home, Buffers, Out);
  for (const Allocations::Entry &Each : Buffers)
    PastAllocations.explain(Each, Out);
}

LaunchResult
Runtime::launch(Kernel &K, const LaunchRequest &Request,
                FunctionRef<CUresult(CUfunction, void **)> Submit) {
  bool HasMoved = K.Manifest.Header.MovedSharedBytes;
  bool HasRaised = (Options.SharedOptIn || HasMoved) &&
                   K.allowShared(Request.Shape.SharedBytes);
  LaunchResult Result = launchOrTwin(K, Request, Submit);
  Result.HasOptedIn =
      HasRaised && !HasMoved && !K.HasSaidOptedIn.exchange(true);
  return Result;
}

LaunchResult
Runtime::launchOrTwin(Kernel &K, const LaunchRequest &Request,
                      FunctionRef<CUresult(CUfunction, void **)> Submit) {
  if (!K.Twin)
    return launchAsIs(K, Request, Submit);
  const char *Obstacle = nullptr;
  if (Request.IsGraphNode || isCaptured(Request.Stream)) {
    if (!Options.SampleRaces || K.Sample.isEmpty())
      Obstacle = "it runs as a node of a graph";
  } else if (!Options.SampleRaces || K.Sample.takes(Request.Shape)) {
    {
      Lock Held(SetUpMutex);
      RelaxedCapture Relaxed(CUDA);
      Obstacle =
          K.Home.RaceShadows.prepare(K, Request.Shape, !Options.SampleRaces);
    }
    if (!Obstacle) {
      LaunchResult Checked = launchAsIs(*K.Twin, Request, Submit);
      Checked.ChecksRaces = true;
      if (!Checked.Status)
        return Checked;
      Obstacle = "its checked form cannot start in this shape";
    }
  }
  LaunchResult Result = launchAsIs(K, Request, Submit);
  Result.RacesUnchecked = Obstacle;
  return Result;
}

LaunchResult Runtime::launch(Kernel &K, const LaunchConfig &Config,
                             void **Parameters, const GivenBounds *Given,
                             size_t NumGiven, const CallTrace *From) {
  LaunchConfig Whole = Config;
  Whole.Shape.SharedBytes = K.withMovedShared(Config.Shape.SharedBytes);
  return launch(K,
                {Config.Shape, Parameters, Config.Stream, false, Given,
                 NumGiven, nullptr, Config.isCooperative(), From},
                [&](CUfunction Entry, void **All) {
                  return CUDA.LaunchKernelEx(&Whole, Entry, All, nullptr);
                });
}

bool Runtime::hasNewFault() const {
  for (const Context *Each = Contexts; Each; Each = Each->Next)
    if (Each->hasNewFault())
      return true;
  return false;
}

bool Runtime::takeAbandoned() {
  bool Any = false;
  for (Context *Each = Contexts; Each; Each = Each->Next)
    Any |= Each->takeAbandoned();
  return Any;
}

bool Runtime::takeGivenUp() {
  bool Any = false;
  for (Context *Each = Contexts; Each; Each = Each->Next)
    Any |= Each->takeGivenUp();
  return Any;
}

const char *Runtime::takeRaceGap() {
  for (Context *Each = Contexts; Each; Each = Each->Next)
    if (ABI::RaceGap Gap = Each->takeRaceGap();
        Gap != ABI::RaceGap::None && !HasRaceGap.exchange(true))
      return describe(Gap);
  return nullptr;
}

void Runtime::forEachContext(FunctionRef<void(Context &)> Visit) {
  Lock Held(FaultMutex);
  for (Context *Each = Contexts; Each; Each = Each->Next)
    Visit(*Each);
}
