//===- Launcher.cpp - Choosing and starting an entry ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A launch on a stream runs once, with the arguments that it has now, so the
// host works out their bounds and proves what it can. A node of a graph runs at
// any later time, and anyone may change its arguments or free them meanwhile.
// It gets the entry that keeps the kernel's signature and trusts nothing of
// this moment.
//
//===----------------------------------------------------------------------===//

#include "host/core/Runtime.h"

using namespace ptxguard;
using namespace ptxguard::host;

class Runtime::Launcher {
public:
  Launcher(Runtime &Guard, Kernel &K, const LaunchRequest &Request,
           FunctionRef<CUresult(CUfunction, void **)> Submit)
      : Guard(Guard), K(K), Header(K.Manifest.Header), Request(Request),
        Submit(Submit), Parameters(Request.Parameters),
        IsCaptured(!Request.IsGraphNode && Guard.isCaptured(Request.Stream)),
        IsNode(Request.IsGraphNode || IsCaptured) {}

  LaunchResult run() {
    if (IsCaptured && !isValidShape())
      return {cu::InvalidValue, Kernel::Plain, false};
    if (K.MayRecurse && Guard.Options.GrowStack) {
      if (IsNode) {
        K.loadGraphEntry();
        K.Home.Stacks.keep();
      }
      Result.LacksStack = !K.Home.Stacks.grow(K, Guard.Options.StackBudget);
    }
    if (K.Pooled.User.FrameBytes) {
      Lock Held(Guard.SetUpMutex);
      Result.Shortage = K.Home.LocalArrays.prepare(
          K.Pooled, {Request.Shape, Request.Stream, Request.IsCooperative,
                     Guard.Options.PoolBudget});
    }
    if (Result.Shortage.Blocks)
      Result.Status = cu::OutOfMemory;
    else
      choose();
    return Result;
  }

private:
  void choose() {
    if (IsNode)
      K.Home.Copier.settle();
    else
      Result.Status = K.Home.Copier.precede(Request.Stream);
    if (Result.Status)
      return;
    if (Header.NumParameters && !Parameters)
      return startUnchecked();

    bool NeedsCurrent = Header.HasGraph || Header.ReadsCurrentTable;
    if (Header.HasChecked
            ? !IsNode || freezesBounds()
            : !IsNode && !NeedsCurrent && Header.hasOtherEntries())
      startWithBounds();
    else if (IsNode && isProvedForGood())
      start(Kernel::Plain);
    else if (NeedsCurrent)
      startWithOwnSignature();
    else
      startUnchecked();
  }

  /// A launch that fails spoils a capture, so one that the driver would refuse
  /// is left to the caller, and no other entry is tried after the first.
  bool isValidShape() const {
    constexpr uint32_t MostInGrid = 65535, MostInBlockZ = 64;
    auto [Grid, Block, Asked] = Request.Shape;
    size_t SharedBytes = K.withMovedShared(Asked);
    const Kernel::Entry &Plain = K.Entries[Kernel::Plain];
    int MostShared = 0;
    K.loadGraphEntry();
    K.copyAttributes();
    return Grid.volume() && Grid.X <= INT32_MAX && Grid.Y <= MostInGrid &&
           Grid.Z <= MostInGrid && Block.volume() && Block.Z <= MostInBlockZ &&
           std::any_of(
               K.Entries, std::end(K.Entries),
               [&](auto &E) { return E.fits(Request.Shape.Block.volume()); }) &&
           (!SharedBytes ||
            Guard.CUDA.FuncGetAttribute(
                &MostShared, cu::FunctionMaxDynamicShared, Plain.Function) ||
            SharedBytes <= uint32_t(MostShared));
  }

  bool isResident(CUfunction Entry) const {
    const Driver &CUDA = Guard.CUDA;
    int Device = 0, Processors = 0, Blocks = 0;
    return CUDA.CtxGetDevice(&Device) ||
           CUDA.DeviceGetAttribute(&Processors, cu::DeviceProcessors, Device) ||
           CUDA.OccupancyMaxActiveBlocks(
               &Blocks, Entry, int(Request.Shape.Block.volume()),
               K.withMovedShared(Request.Shape.SharedBytes), 0) ||
           Request.Shape.Grid.volume() <= uint64_t(Processors) * Blocks;
  }

  /// Returns whether that is the end of the launch.
  bool start(Kernel::EntryKind Kind) {
    auto Start = [&, Entry = K.Entries[Kind].Function.load()] {
      CUresult Status = Submit(Entry, Parameters);
      // Code built without the plugin may have set an attribute unseen.
      return Status && !IsCaptured && K.copyAttributes()
                 ? Submit(Entry, Parameters)
                 : Status;
    };
    Result.Started = Kind;
    Result.Status = Request.From ? record(Kind, Start) : Start();
    return !Result.Status || IsCaptured;
  }

  CUresult record(Kernel::EntryKind Kind, FunctionRef<CUresult()> Start) {
    const Array<LaunchHistory::Doubt> None;
    bool ChecksArguments = Kind != Kernel::Plain || !Header.hasCheckedCopy();
    return Guard.PastLaunches.record(
        {&K.Home, *Request.From, K.Identity, Request.Shape, Request.Stream,
         Kind == Kernel::Graph ? LaunchHistory::LookingUp
                               : LaunchHistory::WithBounds,
         IsNode},
        ChecksArguments ? Doubts : None, Start);
  }

  bool tryToStart(Kernel::EntryKind Kind) {
    const Kernel::Entry &Entry = K.Entries[Kind];
    return Entry.fits(Request.Shape.Block.volume()) &&
           (!IsCaptured || !Request.IsCooperative ||
            isResident(Entry.Function)) &&
           start(Kind);
  }

  /// Bounds that the caller gives are frozen in a node, and so are those of
  /// version 1, which has no other way.
  bool freezesBounds() const { return Request.NumGiven || K.IsOfVersion1; }

  /// If no entry fits, the driver is left to say so.
  void startUnchecked() {
    start(Kernel::Plain);
    Result.LostChecks = Header.hasCheckedCopy();
    Result.LacksGraphEntry =
        IsNode && Header.HasChecked && !Header.HasGraph && !freezesBounds();
  }

  uint64_t pointerAt(const ABI::PointerSlot &Slot) const {
    uint64_t Pointer = 0;
    std::memcpy(&Pointer,
                static_cast<char *>(Parameters[Slot.Parameter]) + Slot.Offset,
                sizeof Pointer);
    return Pointer;
  }

  void noteArguments() const {
    for (uint32_t I = 0; I < Header.NumPointers; ++I)
      Guard.Known.noteInUse(pointerAt(K.Manifest.Pointers[I]));
  }

  void withTable(AllocationTable::Form Wanted,
                 FunctionRef<void(ABI::TableView)> Launch) {
    auto Note = [&](ABI::TableView View) {
      Result.LacksTable = !View.Table;
      Launch(View);
    };
    noteArguments();
    if (!Guard.Answerer.start())
      Note({});
    else
      K.Home.lendTable(Wanted, Request.Stream, Note);
  }

  /// For a node, which a later free may break.
  void doubtAll() {
    Doubts.clear();
    for (uint32_t I = 0; I < Header.NumPointers; ++I) {
      const ABI::PointerSlot &Slot = K.Manifest.Pointers[I];
      std::optional<Allocations::Entry> Buffer =
          Guard.Known.find(pointerAt(Slot));
      if (!Buffer)
        Buffer = Guard.Known.findFreed(pointerAt(Slot));
      Doubts.append({Slot.Parameter,
                     Slot.Offset,
                     Buffer.value_or(Allocations::Entry{}),
                     {},
                     0,
                     0});
    }
  }

  void startWithOwnSignature() {
    auto Start = [&](ABI::TableView) {
      if (!K.loadGraphEntry() || !tryToStart(Kernel::Graph))
        startUnchecked();
    };
    for (uint32_t I = 0; I < Header.NumPointers && !K.Home.ReachesHostMemory;
         ++I)
      if (uint64_t Pointer = pointerAt(K.Manifest.Pointers[I]);
          !Guard.Known.find(Pointer) && !Guard.Known.find(Pointer - 1) &&
          !Guard.Known.find(Pointer + ABI::OneBasedSlack) &&
          !Guard.Known.wasFreed(Pointer) && isHostMemory(Pointer))
        Guard.Known.noteUnreachable(Pointer);
    if (IsNode && Request.From)
      doubtAll();
    if (!IsNode)
      return withTable(AllocationTable::AsCurrent, Start);
    noteArguments();
    Result.LacksTable = !Guard.Answerer.start() || !K.Home.publishForGraphs();
    Start({});
  }

  const GivenBounds *findGiven(const ABI::PointerSlot &Slot) const {
    for (size_t I = 0; I < Request.NumGiven; ++I)
      if (Request.Given[I].Parameter == Slot.Parameter &&
          Request.Given[I].Offset == Slot.Offset &&
          !K.Manifest.isLarge(Slot.Parameter))
        return &Request.Given[I];
    return nullptr;
  }

  ABI::Bounds boundsOf(const ABI::PointerSlot &Slot,
                       const ReachedBytes &Reached) {
    uint64_t Pointer = pointerAt(Slot);
    const GivenBounds *Given = findGiven(Slot);
    // An array may keep its shape when its memory is taken away.
    if (Given && Given->Size && !Pointer)
      Given = nullptr;
    ArgumentBounds Chosen =
        Given ? ArgumentBounds({Pointer - Given->Begin, Given->Size})
              : boundsOfArgument(Pointer, Reached, Guard.Known,
                                 K.Home.ReachesHostMemory);
    K.Home.Choices.note(Request.Shape, Slot, Chosen);
    if (const Range &Bytes = Reached.Possible;
        Request.From && (Pointer % LaunchHistory::WidestAccess ||
                         !isWithin(Bytes, Chosen.Checked)))
      Doubts.append({Slot.Parameter, Slot.Offset, Chosen.Buffer, Chosen.Likely,
                     Bytes.hasLow() ? Bytes.Low : INT64_MIN,
                     Bytes.hasHigh() ? Bytes.High : INT64_MAX});
    return Chosen.Checked;
  }

  /// Fills in Extra but for the table, and says how far the launch is proved.
  /// Empty if memory has run out.
  std::optional<Proof> findBounds() {
    // The view of the table takes the room of one pointer's bounds.
    static_assert(offsetof(ABI::LaunchBounds, Pointers) == sizeof(ABI::Bounds));
    Array<LaunchFootprints::PerPointer> Reach;
    if (!Extra.resize(1 + Header.NumPointers) ||
        !Reach.resize(Header.NumPointers))
      return std::nullopt;
    Footprints = &K.Footprints.of(Request.Shape, Parameters);
    Proof Found =
        Footprints->evaluate(Request.Shape, Parameters, Reach.begin());
    for (uint32_t I = 0; I < Header.NumPointers; ++I) {
      Extra[1 + I] = boundsOf(K.Manifest.Pointers[I], Reach[I].Reached);
      if (!isWithin(Reach[I].Assumed, Extra[1 + I]))
        Found = Proof::None;
    }
    if (!Guard.Options.LaunchProof)
      return Proof::None;
    return Found == Proof::Whole
               ? Found
               : Footprints->proveInParts(Request.Shape, Parameters,
                                          Extra.begin() + 1, Found);
  }

  /// Returns false if memory has run out.
  bool addWindows() {
    ABI::Window Windows[ABI::MaxWindows];
    Footprints->findWindows(Request.Shape, Parameters, Extra.begin() + 1,
                            Windows);
    return std::all_of(Windows, Windows + K.Manifest.NumWindows,
                       [&](ABI::Window W) {
                         return Extra.append({uint64_t(W.First), W.Count});
                       });
  }

  /// The kernel itself believes nothing, so a proof that has gone stale can
  /// only make it miss a fault. The user has to ask for that.
  bool isProvedForGood() {
    if (!Guard.Options.GraphProof || !Header.PlainIfProved ||
        Header.ReadsCurrentTable ||
        findBounds().value_or(Proof::None) == Proof::None)
      return false;
    // The driver knows nothing of a graph's own memory.
    return std::none_of(Extra.begin() + 1, Extra.end(),
                        [](ABI::Bounds B) { return B.isUnknown(); });
  }

  void startWithBounds() {
    Array<void *> All;
    std::optional<Proof> Found = findBounds();
    bool MayStartProved = Found == Proof::Whole && Header.HasProved;
    bool MayStartPlain = Found != Proof::None && Header.PlainIfProved;
    if (!Found || !All.resize(Header.NumParameters + 1) ||
        (MayStartProved && K.Manifest.NumWindows && !addWindows()))
      return startUnchecked();
    std::copy_n(Parameters, Header.NumParameters, All.begin());
    All[Header.NumParameters] = Extra.begin();
    Parameters = All.begin();

    auto Start = [&](ABI::TableView View) {
      Extra[0] = {View.Table, View.Version};
      if (!(MayStartProved && tryToStart(Kernel::Proved)) &&
          !(MayStartPlain && tryToStart(Kernel::Plain)) &&
          !tryToStart(Header.HasChecked ? Kernel::Checked : Kernel::Plain) &&
          !tryToStart(Kernel::Narrow))
        startUnchecked();
    };
    // A graph would outlive the table.
    if (IsNode || (!Header.LooksUpPointers && !Header.ReadsCurrentTable))
      return Start({});
    withTable(K.IsOfVersion1             ? AllocationTable::OfVersion1
              : Header.ReadsCurrentTable ? AllocationTable::AsCurrent
                                         : AllocationTable::InParameter,
              Start);
  }

  Runtime &Guard;
  Kernel &K;
  const ABI::Manifest &Header;
  const LaunchRequest &Request;
  FunctionRef<CUresult(CUfunction, void **)> Submit;
  void **Parameters;
  /// Set by findBounds().
  LaunchFootprints *Footprints = nullptr;
  /// The words of an ABI::LaunchBounds.
  Array<ABI::Bounds> Extra;
  Array<LaunchHistory::Doubt> Doubts;
  const bool IsCaptured, IsNode;
  LaunchResult Result{cu::Success, Kernel::Plain, false};
};

LaunchResult
Runtime::launchAsIs(Kernel &K, const LaunchRequest &Request,
                    FunctionRef<CUresult(CUfunction, void **)> Submit) {
  if (!K.Manifest.Header.NumLarge || !Request.Parameters)
    return Launcher(*this, K, Request, Submit).run();

  LaunchResult Result{cu::Success, Kernel::Plain, false, /*LacksCopies=*/true};
  auto Launch = [&](void **Parameters) {
    LaunchRequest WithCopies = Request;
    WithCopies.Parameters = Parameters;
    Result = Launcher(*this, K, WithCopies, Submit).run();
    return Result.Status;
  };
  Result.Status = K.Home.Copies.lend(
      K.Manifest, Request.Parameters,
      {Request.Stream, Request.IsGraphNode, Request.Graph}, Launch);
  return Result;
}
