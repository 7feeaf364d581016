//===- Contract.h - What both drivers must do -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The behaviour of the driver that the host runtime relies on. ContractTest.cpp
// holds the stand-in to it, and gpu/driver/contract.cu the real driver.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_STANDIN_CONTRACT_H
#define PTXGUARD_HOST_STANDIN_CONTRACT_H

#include "TestDriver.h"
#include <cstdio>
#include <cstring>
#include <iterator>

namespace ptxguard::host {

/// \p Image has a 4-byte variable `word`, a kernel `store(unsigned *,
/// unsigned)` that stores its second argument through its first, and a kernel
/// `die()` that traps.
class Contract {
public:
  explicit Contract(const void *Image) : Image(Image) {}

  /// Prints each breach. The calling thread must have no context.
  bool holds() {
    CUdeviceptr Nowhere = 0;
    expect(CUDA.Init(0), cu::Success);
    expect(CUDA.MemAlloc(&Nowhere, 1), cu::InvalidContext);
    expect(CUDA.CtxCreate(&Context, 0, 0), cu::Success);
    expect(CUDA.ModuleLoadData(&Module, Image), cu::Success);
    expect(CUDA.ModuleGetFunction(&Store, Module, "store"), cu::Success);
    expect(CUDA.StreamCreate(&Stream, cu::StreamNonBlocking), cu::Success);
    expect(CUDA.StreamCreate(&Side, cu::StreamNonBlocking), cu::Success);
    expect(CUDA.EventCreate(&Event, cu::EventDisableTiming), cu::Success);
    expect(CUDA.MemAlloc(&Word, sizeof(unsigned)), cu::Success);
    if (!Holds)
      return false;
    allocations();
    copies();
    modules();
    launches();
    pinnedMemory();
    pool();
    temporaries();
    captures();
    graphs();
    contexts();
    death();
    return Holds;
  }

private:
  void expect(long long Actual, long long Wanted, int Line = __builtin_LINE()) {
    if (Actual == Wanted)
      return;
    std::fprintf(stderr, "Contract.h:%d: got %lld, not %lld\n", Line, Actual,
                 Wanted);
    Holds = false;
  }

  CUresult store(unsigned Value, unsigned Threads = 1, unsigned Shared = 0) {
    // A pointer too many is never read.
    void *Parameters[] = {&Word, &Value, nullptr};
    LaunchConfig Config{
        {{1, 1, 1}, {Threads, 1, 1}, Shared}, Stream, nullptr, 0};
    return CUDA.LaunchKernelEx(&Config, Store, Parameters, nullptr);
  }

  unsigned word() {
    unsigned Value = 0;
    expect(CUDA.MemcpyDtoHAsync(&Value, Word, sizeof Value, Stream),
           cu::Success);
    return Value;
  }

  size_t sizeAt(CUdeviceptr Address) {
    CUdeviceptr Begin = 0;
    size_t Size = 0;
    return CUDA.MemGetAddressRange(&Begin, &Size, Address) ? 0 : Size;
  }

  unsigned long long idAt(CUdeviceptr Address) {
    unsigned long long Id = 0;
    int Name = cu::PointerBufferId;
    void *Value = &Id;
    expect(CUDA.PointerGetAttributes(1, &Name, &Value, Address), cu::Success);
    return Id;
  }

  bool isOfHost(CUdeviceptr Address) {
    unsigned Type = 0;
    int Name = cu::PointerMemoryType;
    void *Value = &Type;
    expect(CUDA.PointerGetAttributes(1, &Name, &Value, Address), cu::Success);
    return Type == cu::MemoryOfHost;
  }

  void allocations() {
    CUdeviceptr First = 0, Second = 0, Begin = 0;
    size_t Size = 0, Free = 0;
    expect(CUDA.MemAlloc(&First, 0), cu::InvalidValue);
    expect(CUDA.MemGetInfo(&Free, &Size), cu::Success);
    expect(CUDA.MemAlloc(&First, Size + 1), cu::OutOfMemory);
    expect(CUDA.MemAlloc(&First, 512), cu::Success);
    expect(CUDA.MemAlloc(&Second, 101), cu::Success);
    expect(First % 512, 0);
    expect(Second - First, 512);

    expect(CUDA.MemGetAddressRange(&Begin, &Size, Second + 100), cu::Success);
    expect(Begin, Second);
    expect(Size, 101);
    expect(CUDA.MemGetAddressRange(&Begin, &Size, Second + 101), cu::NotFound);
    expect(CUDA.MemGetAddressRange(&Begin, &Size, CUdeviceptr(&Size)),
           cu::NotFound);

    void *Pool = nullptr;
    unsigned IsOrdinary = 0;
    int Names[] = {cu::PointerRangeStart, cu::PointerMemoryPool,
                   cu::PointerIsLegacyIpcCapable, cu::PointerRangeSize};
    void *Values[] = {&Begin, static_cast<void *>(&Pool), &IsOrdinary, &Size};
    expect(CUDA.PointerGetAttributes(4, Names, Values, First + 7), cu::Success);
    expect(Begin, First);
    expect(Size, 512);
    expect(Pool == nullptr && IsOrdinary, true);

    unsigned long long Id = idAt(First);
    expect(Id && Id == idAt(First + 511) && Id != idAt(Second), true);

    expect(CUDA.MemFree(First + 1), cu::InvalidValue);
    expect(CUDA.MemFree(First), cu::Success);
    expect(CUDA.MemFree(First), cu::InvalidValue);
    expect(CUDA.MemGetAddressRange(&Begin, &Size, First), cu::NotFound);
    Size = 0;
    expect(CUDA.PointerGetAttributes(4, Names, Values, First), cu::Success);
    expect(Size, 0);
    expect(CUDA.MemAlloc(&Begin, 512), cu::Success);
    expect(Begin, First);
    expect(idAt(First) > Id, true);
  }

  /// Copies of it happen in their turn, not during the call.
  void pinnedMemory() {
    void *Memory = nullptr;
    expect(CUDA.MemHostAlloc(&Memory, 100, 0), cu::Success);
    expect(sizeAt(CUdeviceptr(Memory) + 99), 100);
    expect(sizeAt(CUdeviceptr(Memory) + 100), 0);
    expect(isOfHost(CUdeviceptr(Memory)) && !isOfHost(Word), true);
    expect(store(20), cu::Success);
    expect(CUDA.EventRecord(Event, Stream), cu::Success);
    expect(CUDA.StreamWaitEvent(Side, Event, 0), cu::Success);
    expect(CUDA.MemcpyDtoHAsync(Memory, Word, sizeof(unsigned), Side),
           cu::Success);
    expect(CUDA.StreamSynchronize(Side), cu::Success);
    expect(*static_cast<unsigned *>(Memory), 20);
    expect(CUDA.MemFreeHost(Memory), cu::Success);
    expect(sizeAt(CUdeviceptr(Memory)), 0);
    expect(store(7), cu::Success);
  }

  /// Queries answer for the order of the calls, not for that of the stream.
  void pool() {
    CUdeviceptr First = 0, Second = 0, Again = 0;
    expect(CUDA.MemAllocAsync(&First, 512, Stream), cu::Success);
    expect(CUDA.MemAllocAsync(&Second, 101, Stream), cu::Success);
    expect(Second - First, 512);
    expect(sizeAt(Second + 100), 101);
    expect(sizeAt(Second + 101), 0);
    unsigned long long Id = idAt(First);
    expect(CUDA.MemFreeAsync(First, Stream), cu::Success);
    expect(sizeAt(First), 0);
    expect(CUDA.MemAllocAsync(&Again, 200, Stream), cu::Success);
    expect(Again, First);
    expect(sizeAt(First), 200);
    expect(idAt(First) != Id, true);
    expect(CUDA.StreamSynchronize(Stream), cu::Success);
    expect(CUDA.MemFree(First), cu::Success);
    expect(sizeAt(First), 0);
    expect(CUDA.MemFreeAsync(Second, Stream), cu::Success);
  }

  /// What a graph allocates and frees for itself, no query knows. What it
  /// leaves allocated is known from its launch on.
  void temporaries() {
    CUdeviceptr First = 0, Second = 0, Kept = 0;
    CUgraph Graph = nullptr;
    CUgraphExec Exec = nullptr;
    expect(CUDA.StreamBeginCapture(Stream, cu::CaptureModeGlobal), cu::Success);
    expect(CUDA.MemAllocAsync(&First, 200, Stream), cu::Success);
    expect(sizeAt(First), 0);
    expect(CUDA.MemFreeAsync(First, Stream), cu::Success);
    expect(CUDA.MemAllocAsync(&Second, 100, Stream), cu::Success);
    expect(Second, First);
    expect(CUDA.MemAllocAsync(&Kept, 300, Stream), cu::Success);
    expect(CUDA.MemFreeAsync(Second, Stream), cu::Success);
    expect(CUDA.StreamEndCapture(Stream, &Graph), cu::Success);
    CUgraphNode Nodes[8] = {};
    size_t Count = std::size(Nodes), Bytes = 0;
    expect(CUDA.GraphGetNodes(Graph, Nodes, &Count), cu::Success);
    for (size_t I = 0; I < Count; ++I) {
      int Type = 0;
      AllocationNode Made{};
      expect(CUDA.GraphNodeGetType(Nodes[I], &Type), cu::Success);
      if (Type == cu::GraphNodeAllocation)
        expect(CUDA.GraphMemAllocNodeGetParams(Nodes[I], &Made), cu::Success);
      Bytes += Made.Address == First ? Made.Bytes : 0;
    }
    expect(Bytes, 200 + 100);
    expect(CUDA.GraphInstantiate(&Exec, Graph, 0), cu::Success);
    expect(sizeAt(Kept), 0);
    expect(CUDA.GraphLaunch(Exec, Stream), cu::Success);
    expect(sizeAt(First), 0);
    expect(sizeAt(Kept), 300);
    void *Pool = nullptr, *Value = static_cast<void *>(&Pool);
    int Name = cu::PointerMemoryPool;
    expect(CUDA.PointerGetAttributes(1, &Name, &Value, Kept) || Pool, false);
    expect(CUDA.MemFreeAsync(Kept, Stream), cu::Success);
    expect(sizeAt(Kept), 0);
    expect(CUDA.StreamSynchronize(Stream), cu::Success);
    expect(sizeAt(First), 0);
    expect(CUDA.GraphExecDestroy(Exec), cu::Success);
    expect(CUDA.GraphDestroy(Graph), cu::Success);
  }

  void copies() {
    unsigned Source[2] = {5, 5};
    expect(CUDA.MemcpyHtoDAsync(Word, Source, sizeof *Source, Stream),
           cu::Success);
    Source[0] = 6;
    expect(word(), 5);
    expect(CUDA.MemcpyHtoDAsync(Word, Source, sizeof Source, Stream),
           cu::InvalidValue);
  }

  void modules() {
    CUfunction Missing = nullptr;
    CUmodule Owner = nullptr;
    CUdeviceptr Address = 0;
    size_t Size = 0;
    const char *Name = "";
    expect(CUDA.ModuleGetFunction(&Missing, Module, "store$checked"),
           cu::NotFound);
    expect(CUDA.ModuleGetGlobal(&Address, &Size, Module, "store$manifest"),
           cu::NotFound);
    expect(CUDA.ModuleGetGlobal(&Address, &Size, Module, "word"), cu::Success);
    expect(Size, 4);
    expect(sizeAt(Address + 3) >= 4 && idAt(Address), true);
    expect(CUDA.FuncGetModule(&Owner, Store), cu::Success);
    expect(Owner == Module, true);
    expect(CUDA.FuncGetName(&Name, Store), cu::Success);
    expect(std::strcmp(Name, "store"), 0);

    unsigned Count = 0;
    CUfunction All[2] = {};
    expect(CUDA.ModuleGetFunctionCount(&Count, Module), cu::Success);
    expect(Count, 2);
    expect(CUDA.ModuleEnumerateFunctions(All, 2, Module), cu::Success);
    expect(All[0] == Store || All[1] == Store, true);
  }

  /// The attributes by which a refusal is explained are the true limits.
  void extents() {
    unsigned Value = 0;
    void *Parameters[] = {&Word, &Value};
    for (int Axis = 0; Axis < 6; ++Axis) {
      uint32_t Extents[] = {1, 1, 1, 1, 1, 1};
      auto Launch = [&](uint32_t Extent) {
        LaunchConfig Config{{}, Stream, nullptr, 0};
        Extents[Axis] = Extent;
        std::memcpy(&Config.Shape, Extents, sizeof Extents);
        return CUDA.LaunchKernelEx(&Config, Store, Parameters, nullptr);
      };
      int Most = 0;
      int Name = (Axis < 3 ? cu::DeviceGridX : cu::DeviceBlockX) + Axis % 3;
      expect(CUDA.DeviceGetAttribute(&Most, Name, 0), cu::Success);
      expect(Launch(0), cu::InvalidValue);
      expect(Launch(Most + 1U), cu::InvalidValue);
      // Two billion blocks take too long.
      if (Axis)
        expect(Launch(Most), cu::Success);
    }
  }

  void launches() {
    int Threads = 0, Shared = 0;
    expect(
        CUDA.FuncGetAttribute(&Threads, cu::FunctionMaxThreadsPerBlock, Store),
        cu::Success);
    expect(Threads, 1024);
    expect(store(1, 1025), cu::InvalidValue);
    expect(store(1, 0), cu::InvalidValue);
    extents();
    expect(CUDA.FuncGetAttribute(&Shared, cu::FunctionMaxDynamicShared, Store),
           cu::Success);
    expect(Shared, 48 << 10);
    expect(store(1, 1, Shared + 1), cu::InvalidValue);
    expect(CUDA.FuncSetAttribute(Store, cu::FunctionMaxDynamicShared, 1 << 20),
           cu::InvalidValue);
    expect(
        CUDA.FuncSetAttribute(Store, cu::FunctionMaxDynamicShared, Shared + 1),
        cu::Success);
    expect(store(7, 1, Shared + 1), cu::Success);

    expect(CUDA.EventQuery(Event), cu::Success);
    expect(CUDA.EventRecord(Event, Stream), cu::Success);
    expect(CUDA.EventSynchronize(Event), cu::Success);
    expect(CUDA.EventQuery(Event), cu::Success);
    expect(word(), 7);
  }

  void captures() {
    CUdeviceptr Memory = 0;
    CUgraph Graph = nullptr, Current = nullptr;
    int Status = 0;
    expect(CUDA.StreamBeginCapture(Stream, cu::CaptureModeGlobal), cu::Success);
    expect(CUDA.MemAlloc(&Memory, 1), cu::CaptureUnsupported);
    expect(CUDA.StreamEndCapture(Stream, &Graph), cu::CaptureInvalidated);
    expect(CUDA.StreamBeginCapture(Stream, cu::CaptureModeGlobal), cu::Success);
    expect(CUDA.StreamSynchronize(Side), cu::CaptureUnsupported);
    expect(CUDA.StreamEndCapture(Stream, &Graph), cu::CaptureInvalidated);
    expect(CUDA.StreamBeginCapture(Stream, cu::CaptureModeGlobal), cu::Success);
    expect(CUDA.EventQuery(Event), cu::CaptureUnsupported);
    expect(CUDA.StreamEndCapture(Stream, &Graph), cu::CaptureInvalidated);
    expect(CUDA.StreamBeginCapture(Stream, cu::CaptureModeGlobal), cu::Success);
    expect(store(1, 1, 1 << 20), cu::InvalidValue);
    expect(CUDA.StreamEndCapture(Stream, &Graph), cu::CaptureInvalidated);

    expect(CUDA.StreamBeginCapture(Stream, cu::CaptureModeGlobal), cu::Success);
    expect(CUDA.StreamIsCapturing(Side, &Status) || Status, false);
    expect(CUDA.StreamGetCaptureInfo(Stream, &Status, nullptr, &Current,
                                     nullptr, nullptr, nullptr),
           cu::Success);
    expect(Status, 1);
    {
      RelaxedCapture Relaxed(CUDA);
      expect(CUDA.MemAlloc(&Memory, sizeof Status), cu::Success);
      expect(CUDA.MemcpyHtoDAsync(Memory, &Status, sizeof Status, Side),
             cu::Success);
      expect(CUDA.StreamSynchronize(Side), cu::Success);
      expect(CUDA.EventQuery(Event), cu::Success);
    }
    expect(store(8), cu::Success);
    const CUgraphNode *Latest = nullptr;
    size_t Count = 0;
    KernelNode Held{};
    expect(CUDA.StreamGetCaptureInfo(Stream, &Status, nullptr, nullptr, &Latest,
                                     nullptr, &Count),
           cu::Success);
    expect(Count == 1 && !CUDA.GraphKernelNodeGetParams(*Latest, &Held), true);
    expect(Held.Function == Store, true);
    expect(CUDA.StreamEndCapture(Stream, &Graph), cu::Success);
    expect(Graph == Current, true);
    expect(word(), 7);
    CUgraphExec Exec = nullptr;
    expect(CUDA.GraphInstantiate(&Exec, Graph, 0), cu::Success);
    expect(CUDA.GraphDestroy(Graph), cu::Success);
    expect(CUDA.GraphLaunch(Exec, Stream), cu::Success);
    expect(word(), 8);
    expect(CUDA.GraphExecDestroy(Exec), cu::Success);
  }

  void graphs() {
    CUgraph Graph = nullptr;
    CUgraphNode Node = nullptr;
    CUgraphExec Exec = nullptr;
    unsigned Value = 9;
    void *Parameters[] = {&Word, &Value};
    KernelNode Wanted{Store,      {{1, 1, 1}, {1, 1, 1}, 0},
                      Parameters, nullptr,
                      nullptr,    nullptr},
        Held{};
    expect(CUDA.GraphCreate(&Graph, 0), cu::Success);
    expect(CUDA.GraphAddKernelNode(&Node, Graph, nullptr, 0, &Wanted),
           cu::Success);
    expect(CUDA.GraphInstantiate(&Exec, Graph, 0), cu::Success);
    Value = 10;
    expect(CUDA.GraphKernelNodeSetParams(Node, &Wanted), cu::Success);
    Value = 11;
    expect(CUDA.GraphKernelNodeGetParams(Node, &Held), cu::Success);
    expect(Held.Function == Store, true);
    expect(Held.Parameters ? *static_cast<unsigned *>(Held.Parameters[1]) : 0,
           10);
    expect(CUDA.GraphLaunch(Exec, Stream), cu::Success);
    expect(word(), 9);
    expect(CUDA.GraphExecKernelNodeSetParams(Exec, Node, &Wanted), cu::Success);
    expect(CUDA.GraphLaunch(Exec, Stream), cu::Success);
    expect(word(), 11);
    UpdateResult Why{};
    expect(CUDA.GraphExecUpdate(Exec, Graph, &Why), cu::Success);
    expect(CUDA.GraphLaunch(Exec, Stream), cu::Success);
    expect(word(), 10);
    expect(CUDA.GraphExecDestroy(Exec), cu::Success);
    expect(CUDA.GraphDestroy(Graph), cu::Success);
  }

  void contexts() {
    CUcontext Other = nullptr, Current = nullptr;
    unsigned long long Ids[2] = {};
    for (unsigned long long &Id : Ids) {
      expect(CUDA.CtxCreate(&Other, 0, 0), cu::Success);
      expect(CUDA.CtxGetId(Other, &Id), cu::Success);
      unsigned Value = 0;
      void *Parameters[] = {&Word, &Value};
      LaunchConfig Config{{{1, 1, 1}, {1, 1, 1}, 0}, nullptr, nullptr, 0};
      expect(CUDA.LaunchKernelEx(&Config, Store, Parameters, nullptr),
             cu::InvalidHandle);
      expect(CUDA.CtxDestroy(Other), cu::Success);
    }
    expect(Ids[0] != Ids[1], true);
    expect(CUDA.CtxGetCurrent(&Current), cu::Success);
    expect(Current == Context, true);
  }

  void death() {
    expect(CUDA.MemHostRegister(Page, sizeof Page, cu::HostRegisterDeviceMap),
           cu::Success);
    expect(CUDA.MemHostGetDevicePointer(&Word, Page, 0), cu::Success);
    expect(store(12), cu::Success);

    CUfunction Die = nullptr;
    unsigned long long Id = 0;
    LaunchConfig Config{{{1, 1, 1}, {1, 1, 1}, 0}, Stream, nullptr, 0};
    expect(CUDA.ModuleGetFunction(&Die, Module, "die"), cu::Success);
    expect(CUDA.LaunchKernelEx(&Config, Die, nullptr, nullptr), cu::Success);
    expect(CUDA.CtxSynchronize(), cu::LaunchFailed);
    expect(store(13), cu::LaunchFailed);
    expect(CUDA.MemAlloc(&Word, 1), cu::LaunchFailed);
    expect(CUDA.EventQuery(Event), cu::LaunchFailed);
    expect(CUDA.CtxGetId(Context, &Id), cu::Success);
    expect(CUDA.CtxDestroy(Context), cu::Success);
    expect(Page[0], 12);
  }

  alignas(4096) unsigned Page[1024] = {};
  const TestDriver CUDA;
  const void *Image;
  bool Holds = true;
  CUcontext Context = nullptr;
  CUmodule Module = nullptr;
  CUfunction Store = nullptr;
  CUstream Stream = nullptr, Side = nullptr;
  CUevent Event = nullptr;
  CUdeviceptr Word = 0;
};

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_STANDIN_CONTRACT_H
