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

static constexpr size_t RecordsSize = MaxFaultSites * sizeof(LoggedFault);

static LoggedFault *mapRecords() {
  void *Pages = mmap(nullptr, RecordsSize, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return Pages == MAP_FAILED ? nullptr : static_cast<LoggedFault *>(Pages);
}

Context::Context(const Driver &CUDA, CUcontext Handle, unsigned long long Id)
    : CUDA(CUDA), Table(*this), Handle(Handle), Id(Id), Records(mapRecords()) {
  int Device = 0, Pageable = 1;
  if (CUDA.CtxGetDevice(&Device) == cu::Success)
    CUDA.DeviceGetAttribute(&Pageable, cu::DevicePageableMemoryAccess, Device);
  ReachesHostMemory = Pageable;
}

Context::~Context() {
  whileCurrent([&] {
    Table.release();
    Copies.release();
    LocalArrays.release();
    if (Log)
      CUDA.MemFree(Log);
    if (RecordsOnDevice)
      CUDA.MemHostUnregister(Records);
    if (Stream)
      CUDA.StreamDestroy(Stream);
  });
  if (Records)
    munmap(Records, RecordsSize);
  for (HeldTable *Each = Tables; Each;)
    std::free(std::exchange(Each, Each->Next));
}

void Context::whileCurrent(FunctionRef<void()> Action) const {
  unsigned long long IdNow = 0;
  if (IsDestroyed || CUDA.CtxGetId(Handle, &IdNow) != cu::Success ||
      IdNow != Id || CUDA.CtxPushCurrent(Handle) != cu::Success)
    return;
  {
    RelaxedCapture Relaxed(CUDA);
    Action();
  }
  CUcontext Popped = nullptr;
  CUDA.CtxPopCurrent(&Popped);
}

CUresult Context::prepare(bool GoOn) {
  if (IsPrepared)
    return cu::Success;
  GoesOn = GoOn;
  CUresult Result = Records ? cu::Success : cu::OutOfMemory;
  if (!Result && !Stream)
    Result = CUDA.StreamCreate(&Stream, cu::StreamNonBlocking);
  if (!Result && !Log)
    Result = CUDA.MemAlloc(&Log, sizeof(FaultLog));
  if (!Result && !RecordsOnDevice) {
    Result =
        CUDA.MemHostRegister(Records, RecordsSize, cu::HostRegisterDeviceMap);
    if (!Result)
      Result = CUDA.MemHostGetDevicePointer(&RecordsOnDevice, Records, 0);
  }
  if (!Result)
    Result = writeEmptyLog();
  IsPrepared = !Result;
  return Result;
}

CUresult Context::writeEmptyLog() const {
  FaultLog Empty{
      reinterpret_cast<LoggedFault *>(RecordsOnDevice), GoesOn, {}, {}, {}};
  return copyToDevice(Log, &Empty, sizeof Empty);
}

const SiteTableHeader *Context::findTable(uint64_t Identity) const {
  for (const HeldTable *Each = Tables; Each; Each = Each->Next)
    if (Each->Header.Identity == Identity)
      return &Each->Header;
  return nullptr;
}

CUresult Context::hold(CUdeviceptr Sites) {
  SiteTableHeader Header{};
  CUresult Result = copyToHost(&Header, Sites, sizeof Header);
  if (!Result && !findTable(Header.Identity)) {
    // The bytes to spare end any string.
    auto *New = static_cast<HeldTable *>(
        std::calloc(1, sizeof(HeldTable) + Header.Bytes));
    Result =
        New ? copyToHost(&New->Header, Sites, Header.Bytes) : cu::OutOfMemory;
    if (Result) {
      std::free(New);
      return Result;
    }
    New->Next = Tables;
    Tables = New;
  }
  return Result || std::exchange(Header.IsHeld, 1)
             ? Result
             : copyToDevice(Sites, &Header, sizeof Header);
}

CUresult Context::connect(CUmodule Module, CUdeviceptr Sites) {
  // Relocatable code of both versions can be linked into one module. One in
  // which nothing can fail has neither variable.
  for (const char *Name : {StateName, V1::ModuleStateName}) {
    CUdeviceptr State = 0;
    size_t Size = 0;
    CUresult Result = CUDA.ModuleGetGlobal(&State, &Size, Module, Name);
    if (!Result && Size == sizeof(ModuleState))
      Result =
          copyToDevice(State + offsetof(ModuleState, Log), &Log, sizeof Log);
    if (Result && Result != cu::NotFound)
      return Result;
  }
  // A kernel whose table is held counts on the log, so this comes last.
  return Sites ? hold(Sites) : cu::Success;
}

CUresult Context::copyToDevice(CUdeviceptr To, const void *From,
                               size_t Bytes) const {
  CUresult Result = CUDA.MemcpyHtoDAsync(To, From, Bytes, Stream);
  return Result ? Result : CUDA.StreamSynchronize(Stream);
}

CUresult Context::copyToHost(void *To, CUdeviceptr From, size_t Bytes) const {
  CUresult Result = CUDA.MemcpyDtoHAsync(To, From, Bytes, Stream);
  return Result ? Result : CUDA.StreamSynchronize(Stream);
}

bool Context::hasNewFault() const {
  uint32_t Index = NumTaken;
  return Records && Index < MaxFaultSites &&
         __atomic_load_n(&Records[Index].Version, __ATOMIC_ACQUIRE);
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
    whileCurrent([&] { copyToHost(&Counts, Log, sizeof Counts); });
  for (uint32_t I = 0; I < NumTaken; ++I)
    Visit(fault(I), Counts.Tallies[I].Threads);
  return Counts.Tallies[MaxFaultSites].Threads;
}

CUresult Context::clearFaults() {
  if (!NumTaken)
    return cu::Success;
  for (uint32_t I = 0; I < MaxFaultSites; ++I)
    __atomic_store_n(&Records[I].Version, 0, __ATOMIC_RELAXED);
  NumTaken = 0;
  CUresult Result = cu::Success;
  whileCurrent([&] { Result = writeEmptyLog(); });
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
    const timespec Millisecond{0, 1000000};
    for (uint64_t Waited = 0;; ++Waited) {
      IsIdle = CUDA.EventQuery(Done) != cu::NotReady;
      if (IsIdle || Waited >= Milliseconds)
        break;
      nanosleep(&Millisecond, nullptr);
    }
    CUDA.EventDestroy(Done);
  });
  return IsIdle;
}
