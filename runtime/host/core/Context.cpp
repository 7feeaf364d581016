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

static void *mapPages(size_t Bytes) {
  void *Pages = mmap(nullptr, Bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return Pages == MAP_FAILED ? nullptr : Pages;
}

Context::Context(const Driver &CUDA, Allocations &Known, CUcontext Handle,
                 unsigned long long Id)
    : CUDA(CUDA), Known(Known), Handle(Handle), Id(Id),
      Pages(static_cast<HostPages *>(mapPages(PagesBytes))) {
  int Device = 0, Pageable = 1;
  if (CUDA.CtxGetDevice(&Device) == cu::Success)
    CUDA.DeviceGetAttribute(&Pageable, cu::DevicePageableMemoryAccess, Device);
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
    munmap(Pages, PagesBytes);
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
  return Variables.readManifests(Module, [&](const char *Bytes, size_t Size) {
    Manifest Header{};
    std::memcpy(&Header, Bytes, std::min(Size, sizeof Header));
    // The kernel tries again when it is opened.
    if (Header.Version == ManifestVersion &&
        Header.Sites != std::exchange(Last, Header.Sites))
      connect(Module, CUdeviceptr(Header.Sites));
  });
}

CUresult Context::openLog(bool GoOn) {
  if (IsPrepared)
    return cu::Success;
  CUresult Result = Pages ? Copier.open(Pages->Staging, sizeof Pages->Staging)
                          : cu::OutOfMemory;
  if (!Result && !Log)
    Result = Known.allocateOwn(sizeof(FaultLog), Log, [&](size_t Bytes) {
      return CUDA.MemAlloc(&Log, Bytes);
    });
  if (!Result && !PagesOnDevice)
    Result =
        Known.allocateOwn(sizeof(HostPages), PagesOnDevice, [&](size_t Bytes) {
          CUresult Failure =
              CUDA.MemHostRegister(Pages, Bytes, cu::HostRegisterDeviceMap);
          return Failure
                     ? Failure
                     : CUDA.MemHostGetDevicePointer(&PagesOnDevice, Pages, 0);
        });
  if (Result)
    return Result;

  FaultLog Empty{};
  Empty.Records = reinterpret_cast<LoggedFault *>(PagesOnDevice);
  Empty.GoOn = GoOn;
  Empty.Confirmed.Host = reinterpret_cast<Mailbox *>(
      PagesOnDevice + offsetof(HostPages, Questions));
  Result = Copier.write(Log, &Empty, sizeof Empty);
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

Fault Context::fault(uint32_t Index) const {
  LoggedFault Record = Pages->Records[Index];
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
  return Pages && Index < MaxFaultSites &&
         __atomic_load_n(&Pages->Records[Index].Version, __ATOMIC_ACQUIRE);
}

void Context::takeNewFaults(FunctionRef<void(const Fault &)> Visit) {
  // The count moves last, so that no thread finds nothing new and carries on
  // while another is still reporting.
  for (; hasNewFault(); ++NumTaken)
    Visit(fault(NumTaken));
}

uint64_t
Context::countFaults(FunctionRef<void(const Fault &, uint64_t)> Visit) const {
  FaultLog Counts{};
  if (NumTaken)
    whileCurrent([&] { Copier.read({&Counts, Log, sizeof Counts}); });
  for (uint32_t I = 0; I < NumTaken; ++I)
    Visit(fault(I), Counts.Tallies[I].Threads);
  return Counts.Tallies[MaxFaultSites].Threads;
}

CUresult Context::clearFaults() {
  if (!NumTaken)
    return cu::Success;
  for (uint32_t I = 0; I < MaxFaultSites; ++I)
    __atomic_store_n(&Pages->Records[I].Version, 0, __ATOMIC_RELAXED);
  NumTaken = 0;
  CUresult Result = cu::Success;
  whileCurrent([&] {
    decltype(FaultLog::Tallies) None = {};
    Result = Copier.write(Log + offsetof(FaultLog, Tallies), None, sizeof None);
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
