//===- Context.cpp - What the runtime keeps for a CUDA context ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/Context.h"
#include "ptxguard/abi/Version1.h"
#include <ctime>
#include <sys/mman.h>

using namespace ptxguard::host;
using namespace ptxguard::ABI;

/// Known faults must leave room for a new one.
static constexpr uint32_t RecordsWithSuppressions = 2048;
/// Room for what Allocations::allocateOwn() adds.
static constexpr size_t SpareBytes = 4096;

static size_t logBytes(uint32_t NumMore) {
  return sizeof(FaultLog) + NumMore * sizeof(FaultLog::Tally);
}

static void *mapPages(size_t Bytes) {
  void *Pages = mmap(nullptr, Bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return Pages == MAP_FAILED ? nullptr : Pages;
}

Context::Context(const Driver &CUDA, Allocations &Known,
                 Suppressions &Suppressed, CUcontext Handle,
                 unsigned long long Id)
    : CUDA(CUDA), Known(Known), Suppressed(Suppressed),
      NumMore(Suppressed.empty() ? 0 : RecordsWithSuppressions - MaxFaultSites),
      Handle(Handle), Id(Id),
      Pages(static_cast<HostPages *>(mapPages(pagesBytes() + SpareBytes))) {
  int Number = 0, Pageable = 1;
  if (CUDA.CtxGetDevice(&Number) == cu::Success) {
    CUDA.DeviceGetAttribute(&Pageable, cu::DevicePageableMemoryAccess, Number);
    Device = DeviceName::of(CUDA, Number);
  }
  ReachesHostMemory = Pageable;
}

void Context::noteLink(CUdeviceptr Address) {
  if (Variable Link = Variable::at(CUDA, Address); Link.Id)
    Links.append(Link);
}

void Context::release() {
  whileCurrent([&] {
    // A static destructor may yet launch one of their kernels.
    const CUdeviceptr Null = 0;
    for (Variable Each : Links)
      if (Variable::at(CUDA, Each.Address).Id == Each.Id)
        Copier.write(Each.Address, &Null, sizeof Null);
    Copier.settle();
    Table.release();
    Frees.release();
    Copies.release();
    LocalArrays.release();
    RaceShadows.release();
    if (Log)
      CUDA.MemFree(Log);
    if (PagesOnDevice)
      CUDA.MemHostUnregister(Pages);
    Copier.release();
  });
  markDestroyed();
}

Context::~Context() {
  release();
  if (Pages)
    munmap(Pages, pagesBytes() + SpareBytes);
  for (HeldTable *Each = Tables; Each;)
    std::free(std::exchange(Each, Each->Next));
}

bool Context::isAlive() const {
  unsigned long long IdNow = 0;
  return !IsDestroyed && !CUDA.CtxGetId(Handle, &IdNow) && IdNow == Id;
}

void Context::whileCurrent(FunctionRef<void()> Action) const {
  if (!isAlive() || CUDA.CtxPushCurrent(Handle))
    return;
  {
    RelaxedCapture Relaxed(CUDA);
    Action();
  }
  CUcontext Popped = nullptr;
  CUDA.CtxPopCurrent(&Popped);
}

CUresult Context::prepare(bool GoOn, CUmodule Module) {
  if (CUresult Result = openLog(GoOn))
    return Result;
  const SiteTableHeader *Last = nullptr;
  return Variables.readManifests(
      Module, [&](CUdeviceptr Address, const char *Bytes, size_t Size) {
        Known.noteOwnVariable(Address);
        Manifest Header{};
        std::memcpy(&Header, Bytes, std::min(Size, sizeof Header));
        // The kernel tries again when it is opened.
        if (Header.Version == ManifestVersion &&
            Header.Sites != std::exchange(Last, Header.Sites))
          connect(Module, CUdeviceptr(Header.Sites));
        if (Header.Version == ManifestVersion && Header.RaceSites)
          connect(Module, CUdeviceptr(Header.RaceSites));
      });
}

CUresult Context::allocate(size_t Bytes, CUdeviceptr &Address) {
  return Known.allocateOwn(Bytes, Address, [&](size_t Padded) {
    return CUDA.MemAlloc(&Address, Padded);
  });
}

CUresult Context::openLog(bool GoOn) {
  if (IsPrepared)
    return cu::Success;
  bool HasMemory = Pages && Outcomes.resize(NumMore ? numRecords() : 0);
  CUresult Result = HasMemory
                        ? Copier.open(Pages->Staging, sizeof Pages->Staging)
                        : cu::OutOfMemory;
  if (!Result && !Log)
    Result = allocate(logBytes(NumMore), Log);
  if (!Result && !PagesOnDevice)
    Result = Known.allocateOwn(pagesBytes(), PagesOnDevice, [&](size_t Bytes) {
      CUresult Failure =
          CUDA.MemHostRegister(Pages, Bytes, cu::HostRegisterDeviceMap);
      return Failure ? Failure
                     : CUDA.MemHostGetDevicePointer(&PagesOnDevice, Pages, 0);
    });
  if (Result)
    return Result;

  FaultLog Empty{};
  Empty.Records =
      reinterpret_cast<LoggedFault *>(PagesOnDevice + sizeof(HostPages));
  // Only the host can tell whether a fault is to end the process.
  Empty.GoOn = GoOn || NumMore;
  Empty.NumMore = NumMore;
  Empty.Confirmed.Host = reinterpret_cast<Mailbox *>(
      PagesOnDevice + offsetof(HostPages, Questions));
  Result = Copier.write(Log, &Empty, sizeof Empty);
  if (!Result)
    Result = clearMoreTallies(NumMore);
  IsPrepared = !Result;
  return Result;
}

const SiteTableHeader *Context::findTable(uint64_t Identity) const {
  for (const HeldTable *Each = Tables; Each; Each = Each->Next)
    if (Each->Header.Identity == Identity)
      return &Each->Header;
  return nullptr;
}

CUresult Context::hold(CUdeviceptr Sites) {
  Known.noteOwnVariable(Sites);
  SiteTableHeader Header{};
  CUresult Result = Copier.read({&Header, Sites, sizeof Header});
  if (!Result && !findTable(Header.Identity)) {
    // The bytes to spare end any string.
    auto *New = static_cast<HeldTable *>(
        std::calloc(1, sizeof(HeldTable) + Header.Bytes));
    Result = New ? Copier.read({&New->Header, Sites, Header.Bytes})
                 : cu::OutOfMemory;
    if (Result) {
      std::free(New);
      return Result;
    }
    New->Next = Tables;
    Tables = New;
  }
  return Result || std::exchange(Header.IsHeld, 1)
             ? Result
             : Copier.write(Sites, &Header, sizeof Header);
}

CUresult Context::writeOnce(CUdeviceptr Address,
                            FunctionRef<CUresult()> Write) {
  Variable Which = Variable::at(CUDA, Address);
  Variable *At = std::lower_bound(Connected.begin(), Connected.end(), Which);
  if (At != Connected.end() && !(Which < *At))
    return cu::Success;
  CUresult Result = Write();
  if (!Result && Which.Id)
    Connected.insert(At, Which);
  return Result;
}

CUresult Context::connect(CUmodule Module, CUdeviceptr Sites) {
  if (Sites && std::binary_search(Connected.begin(), Connected.end(),
                                  Variable::at(CUDA, Sites)))
    return cu::Success;

  // Relocatable code of both versions can be linked into one module. One in
  // which nothing can fail has neither variable.
  for (const char *Name : {StateName, V1::ModuleStateName}) {
    CUdeviceptr State = 0;
    size_t Size = 0;
    CUresult Result = CUDA.ModuleGetGlobal(&State, &Size, Module, Name);
    if (!Result && Size == sizeof(ModuleState))
      Result = writeOnce(State, [&] {
        Known.noteOwnVariable(State);
        noteLink(State + offsetof(ModuleState, Log));
        return Copier.write(State + offsetof(ModuleState, Log), &Log,
                            sizeof Log);
      });
    if (Result && Result != cu::NotFound)
      return Result;
  }
  // A kernel whose table is held counts on the log, so this comes last.
  CUresult Result =
      Sites ? writeOnce(Sites, [&] { return hold(Sites); }) : cu::Success;
  Copier.settle();
  return Result;
}

void Context::lendTable(AllocationTable::Form Wanted, CUstream Stream,
                        FunctionRef<void(TableView)> Launch) {
  HasTable = true;
  Table.lend(Wanted, Stream, Log, Launch);
}

bool Context::publishForGraphs() {
  HasGraphNodes = true;
  Known.noteNode();
  Choices.clear();
  bool HasRoom = false;
  RelaxedCapture Relaxed(CUDA);
  Copier.write([&](CUstream Own) {
    lendTable(AllocationTable::AsCurrent, Own,
              [&](TableView View) { HasRoom = View.Table; });
    return cu::Success;
  });
  Copier.settle();
  return HasRoom;
}

bool Context::answer() {
  if (!HasTable)
    return false;
  Mailbox &Box = Pages->Questions;
  uint32_t Number = __atomic_load_n(&Box.NumAsked, __ATOMIC_ACQUIRE);
  if (Number == Box.NumAnswered)
    return false;
  Box.Given = Answer::everywhere(Bounds::unknown(), 0);
  whileCurrent([&, Asked = Box.Asked] {
    Box.Given = Known.answer(Asked, {Frees, Table.oldestOvertaken(),
                                     HasGraphNodes, ReachesHostMemory});
  });
  __atomic_store_n(&Box.NumAnswered, Number, __ATOMIC_RELEASE);
  return true;
}

bool Context::takeAbandoned() {
  uint32_t Now =
      Pages ? __atomic_load_n(&Pages->Questions.NumAbandoned, __ATOMIC_RELAXED)
            : 0;
  return NumAbandoned != Now && NumAbandoned.exchange(Now) != Now;
}

bool Context::takeGivenUp() {
  return Pages &&
         __atomic_load_n(&Pages->Questions.HasGivenUp, __ATOMIC_RELAXED) &&
         __atomic_exchange_n(&Pages->Questions.HasGivenUp, 0, __ATOMIC_RELAXED);
}

RaceGap Context::takeRaceGap() {
  uint32_t *Gap = Pages ? &Pages->Questions.MissedRaces : nullptr;
  return RaceGap(Gap && __atomic_load_n(Gap, __ATOMIC_RELAXED)
                     ? __atomic_exchange_n(Gap, 0, __ATOMIC_RELAXED)
                     : 0);
}

Fault Context::fault(uint32_t Index) const {
  LoggedFault Record = Pages->records()[Index];
  const SiteTableHeader *Sites = findTable(Record.Table);
  if (ObjectInfo Object = Fault(Record, Sites).Object;
      Record.Version == ManifestVersion && Object.Parameter >= 0)
    Record.Reached = Choices.narrow(
        Record.Launch,
        {Object.FieldOffset, uint16_t(Object.Parameter), false, 0},
        Record.Reached);
  return {Record, Sites};
}

bool Context::hasNewFault() const {
  uint32_t Index = NumTaken;
  return Pages && Index < numRecords() &&
         __atomic_load_n(&Pages->records()[Index].Version, __ATOMIC_ACQUIRE);
}

/// As SiteRecord::Identity has it.
static bool haveSameSite(const Fault &A, const Fault &B) {
  auto AreSame = [&](const FaultingAccess &First,
                     const FaultingAccess &Second) {
    const Frame *One = First.place(), *Other = Second.place();
    if (First.Kind != Second.Kind || !One != !Other)
      return false;
    return One ? One->Line == Other->Line && One->Column == Other->Column &&
                     !std::strcmp(One->File, Other->File)
               : !std::strcmp(A.Function, B.Function);
  };
  return AreSame(A, B) && !A.Rival == !B.Rival &&
         (!A.Rival || AreSame(*A.Rival, *B.Rival));
}

Context::Outcome Context::judge(uint32_t Index, const Fault &F) const {
  if (Suppressions::Rule *Matched = Suppressed.match(F)) {
    // The true count is on the device, and is lost with the context.
    Suppressed.noteFirst(*Matched, F);
    return {Matched, 1, Index};
  }
  for (uint32_t I = 0; I < Index; ++I)
    if (!Outcomes[I].Matched && haveSameSite(fault(I), F))
      return {nullptr, 0, I};
  return {nullptr, 0, Index};
}

void Context::takeNewFaults(FunctionRef<void(const Fault &)> Visit) {
  // The count moves last, so that no thread finds nothing new and carries on
  // while another is still reporting.
  for (; hasNewFault(); ++NumTaken) {
    uint32_t Index = NumTaken;
    Fault F = fault(Index);
    if (NumMore)
      Outcomes[Index] = judge(Index, F);
    if (!NumMore ||
        (!Outcomes[Index].Matched && Outcomes[Index].Reported == Index))
      Visit(F);
  }
}

uint64_t
Context::countFaults(FunctionRef<void(const Fault &, uint64_t)> Visit) {
  uint32_t Count = NumTaken;
  size_t Bytes = logBytes(std::max(Count, MaxFaultSites) - MaxFaultSites);
  auto *Counts =
      static_cast<FaultLog *>(Count ? std::calloc(1, Bytes) : nullptr);
  if (!Counts)
    return 0;
  whileCurrent([&] { Copier.read({Counts, Log, Bytes}); });

  // Backwards, so that the first record of a site gathers the later ones.
  for (uint32_t I = NumMore ? Count : 0; I--;) {
    Outcome &Each = Outcomes[I];
    uint64_t Threads = Counts->tallyOf(I).Threads;
    if (Each.Matched && Threads > Each.Counted)
      Suppressions::count(*Each.Matched,
                          Threads - std::exchange(Each.Counted, Threads));
    else if (Each.Reported != I)
      Counts->tallyOf(Each.Reported).Threads += Threads;
  }
  for (uint32_t I = 0; I < Count; ++I)
    if (!NumMore || (!Outcomes[I].Matched && Outcomes[I].Reported == I))
      Visit(fault(I), Counts->tallyOf(I).Threads);
  uint64_t Unlisted = Counts->Tallies[MaxFaultSites].Threads;
  std::free(Counts);
  return Unlisted;
}

CUresult Context::clearMoreTallies(uint32_t Count) {
  Array<FaultLog::Tally> None;
  if (!None.resize(Count))
    return cu::OutOfMemory;
  std::fill(None.begin(), None.end(), FaultLog::Tally{});
  return Count ? Copier.write(Log + logBytes(0), None.begin(),
                              Count * sizeof(FaultLog::Tally))
               : cu::Success;
}

CUresult Context::clearFaults() {
  if (!NumTaken)
    return cu::Success;
  if (NumMore)
    countFaults([](const Fault &, uint64_t) {});
  // Records are claimed in order, and some may not have been taken.
  uint32_t Used = 0;
  while (Used < numRecords() &&
         (__atomic_exchange_n(&Pages->records()[Used].Version, 0,
                              __ATOMIC_RELAXED) ||
          Used < MaxFaultSites))
    ++Used;
  NumTaken = 0;
  CUresult Result = cu::Success;
  whileCurrent([&] {
    decltype(FaultLog::Tallies) None = {};
    Result = Copier.write(Log + offsetof(FaultLog, Tallies), None, sizeof None);
    if (!Result)
      Result = clearMoreTallies(Used - MaxFaultSites);
    if (!Result)
      Result = RaceShadows.reclaim();
    Copier.settle();
  });
  return Result;
}

bool Context::awaitIdle(uint64_t Milliseconds) const {
  bool IsIdle = true;
  whileCurrent([&] {
    // Synchronising has no time limit, and a program may exit while a kernel
    // runs for ever. Older drivers can only wait for the blocking streams.
    CUevent Done = nullptr;
    if (CUDA.EventCreate(&Done, cu::EventDisableTiming))
      return;
    if (!CUDA.CtxRecordEvent || CUDA.CtxRecordEvent(Handle, Done))
      CUDA.EventRecord(Done, nullptr);
    IsIdle = pollFor(Milliseconds, [&] { return CUDA.EventQuery(Done); }) !=
             cu::NotReady;
    CUDA.EventDestroy(Done);
  });
  return IsIdle;
}
