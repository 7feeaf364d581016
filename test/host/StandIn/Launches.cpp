//===- Launches.cpp - Modules, launches and graphs of the stand-in --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "StandIn/State.h"
#include <algorithm>
#include <memory>
#include <numeric>

namespace ptxguard::host {
using namespace standin;

static constexpr int DefaultDynamicShared = 48 << 10;
static constexpr int FunctionCarveOut = 9;

CUresult cuModuleLoadData(CUmodule *Loaded, const void *Data) {
  DRIVER_CALL(Acquires);
  const auto &Contents = *static_cast<const Image *>(Data);
  *Loaded = &Current.Context->Modules.emplace_back(
      Module_{Current.Context, Contents, newBufferId()});
  for (const auto &[Name, Code] : Contents.Functions)
    (*Loaded)->Functions.emplace(
        Name, Function_{*Loaded,
                        Name,
                        Code,
                        {{cu::FunctionMaxDynamicShared, DefaultDynamicShared},
                         {cu::FunctionRegisters, Code.Registers},
                         {FunctionCarveOut, -1}}});
  return cu::Success;
}

/// Loads the function's code, which can run out of memory.
CUresult cuModuleGetFunction(CUfunction *Function, CUmodule Module,
                             const char *Name) {
  DRIVER_CALL(Acquires);
  auto Found = Module->Functions.find(Name);
  if (Found == Module->Functions.end())
    return cu::NotFound;
  *Function = &Found->second;
  return cu::Success;
}

CUresult cuModuleGetFunctionCount(unsigned *Count, CUmodule Module) {
  *Count = Module->Functions.size();
  return cu::Success;
}

CUresult cuModuleEnumerateFunctions(CUfunction *Functions, unsigned Count,
                                    CUmodule Module) {
  if (Count < Module->Functions.size())
    return cu::InvalidValue;
  for (auto &[Name, Function] : Module->Functions)
    *Functions++ = &Function;
  return cu::Success;
}

/// Loads the module's variables, which can run out of memory.
CUresult cuModuleGetGlobal_v2(CUdeviceptr *Address, size_t *Size,
                              CUmodule Module, const char *Name) {
  DRIVER_CALL(Acquires);
  auto Found = Module->Contents.Globals.find(Name);
  if (Found == Module->Contents.Globals.end())
    return cu::NotFound;
  *Address = CUdeviceptr(Found->second.Address);
  *Size = Found->second.Size;
  return cu::Success;
}

CUresult cuFuncGetModule(CUmodule *Module, CUfunction Function) {
  *Module = Function->Module;
  return cu::Success;
}

CUresult cuFuncGetName(const char **Name, CUfunction Function) {
  *Name = Function->Name.c_str();
  return cu::Success;
}

CUresult cuFuncGetParamInfo(CUfunction Function, size_t Index, size_t *Offset,
                            size_t *Size) {
  const std::vector<size_t> &Sizes = Function->Code.ParameterSizes;
  if (Index >= Sizes.size())
    return cu::InvalidValue;
  *Offset = std::accumulate(Sizes.data(), &Sizes[Index], size_t(0));
  *Size = Sizes[Index];
  return cu::Success;
}

CUresult cuFuncGetAttribute(int *Value, int Attribute, CUfunction Function) {
  DRIVER_CALL(NeedsContext);
  *Value = Attribute == cu::FunctionMaxThreadsPerBlock
               ? Function->Code.MaxThreads
               : Function->Attributes[Attribute];
  return cu::Success;
}

CUresult cuFuncSetAttribute(CUfunction Function, int Attribute, int Value) {
  DRIVER_CALL(NeedsContext);
  if (Attribute < cu::FunctionMaxDynamicShared ||
      (Attribute == cu::FunctionMaxDynamicShared && Value > MostSharedBytes))
    return cu::InvalidValue;
  Function->Attributes[Attribute] = Value;
  return cu::Success;
}

/// The setting is a hint, which nothing can read back.
CUresult cuFuncSetCacheConfig(CUfunction, int Config) {
  return Config >= 0 && Config <= 3 ? cu::Success : cu::InvalidValue;
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
    int *Blocks, CUfunction, int Threads, size_t, unsigned) {
  if (Threads <= 0)
    return cu::InvalidValue;
  *Blocks = std::min(2048 / Threads, 32);
  return cu::Success;
}

CUresult GraphNode_::set(const KernelNode &Wanted) {
  Function_ &Function = *Wanted.Function;
  const ABI::LaunchShape &Shape = Wanted.Shape;
  const std::vector<size_t> &Sizes = Function.Code.ParameterSizes;
  if (!Shape.Grid.volume() || !Shape.Block.volume() ||
      Shape.Grid.X > INT32_MAX ||
      std::max(Shape.Grid.Y, Shape.Grid.Z) > 65535 ||
      Shape.Block.volume() > 1024 || Shape.Block.Z > 64 ||
      int64_t(Shape.SharedBytes) >
          Function.Attributes[cu::FunctionMaxDynamicShared] ||
      (!Sizes.empty() && !Wanted.Parameters) ||
      // The real driver crashes.
      std::count(Wanted.Parameters, Wanted.Parameters + Sizes.size(), nullptr))
    return cu::InvalidValue;
  if (Shape.Block.volume() > uint64_t(Function.Code.MaxThreads))
    return cu::OutOfResources;

  // Nothing promises that the old arguments outlive the old function.
  if (&Function != Launch.Function)
    for (std::vector<char> &Old : Values)
      std::fill(Old.begin(), Old.end(), -1);
  std::vector<std::vector<char>> Copies;
  Pointers.clear();
  for (size_t Size : Sizes) {
    auto *Value = static_cast<char *>(Wanted.Parameters[Copies.size()]);
    Pointers.push_back(Copies.emplace_back(Value, Value + Size).data());
  }
  Values = std::move(Copies);
  Launch = Wanted;
  Launch.Parameters = Pointers.data();
  return cu::Success;
}

CUresult GraphNode_::run() {
  return Launch.Function->Code.Run(Launch.Shape, Launch.Parameters);
}

static CUresult enqueue(CUstream Stream, const KernelNode &Launch) {
  if (CUgraph Graph = Stream->Capture) {
    CUresult Result =
        cuGraphAddKernelNode_v2(&Graph->Latest, Graph, nullptr, 0, &Launch);
    Stream->IsCaptureSpoiled |= Result != cu::Success;
    return Result;
  }
  auto Node = std::make_shared<GraphNode_>();
  CUresult Result = Node->set(Launch);
  if (!Result)
    Stream->enqueue([Node] { return Node->run(); }, /*IsKernel=*/true);
  return Result;
}

CUresult cuLaunchKernelEx(const LaunchConfig *Config, CUfunction Function,
                          void **Parameters, void **) {
  DRIVER_CALL(NeedsContext);
  CUstream Stream = Current.Context->resolve(Config->Stream);
  if (Function->Module->Home != Stream->Home)
    return cu::InvalidHandle;
  return enqueue(
      Stream, {Function, Config->Shape, Parameters, nullptr, nullptr, nullptr});
}

CUresult cuGraphCreate(CUgraph *Graph, unsigned) {
  *Graph = new Graph_;
  return cu::Success;
}

CUresult cuGraphDestroy(CUgraph Graph) {
  DRIVER_CALL(Plain);
  delete Graph;
  return cu::Success;
}

CUresult cuUserObjectCreate(CUuserObject *Created, void *Object,
                            void (*Destroy)(void *), unsigned References,
                            unsigned Flags) {
  if (References != 1 || Flags != cu::UserObjectNoDestructorSync)
    return cu::InvalidValue;
  *Created = new UserObject_{std::shared_ptr<void>(Object, Destroy)};
  return cu::Success;
}

CUresult cuGraphRetainUserObject(CUgraph Graph, CUuserObject Object, unsigned,
                                 unsigned Flags) {
  DRIVER_CALL(Plain);
  Graph->Retained.push_back(Object->Reference);
  if (Flags & cu::GraphUserObjectMove)
    delete Object;
  return cu::Success;
}

/// Nodes run in the order in which they were added, which meets any dependency.
CUresult cuGraphAddKernelNode_v2(CUgraphNode *Added, CUgraph Graph,
                                 const CUgraphNode *, size_t,
                                 const KernelNode *Wanted) {
  DRIVER_CALL(NeedsContext);
  GraphNode_ Node{};
  CUresult Result = Node.set(*Wanted);
  if (!Result)
    *Added = &Graph->Nodes.emplace_back(std::move(Node));
  return Result;
}

CUresult cuGraphAddNode_v2(CUgraphNode *Added, CUgraph Graph,
                           const CUgraphNode *Dependencies, const void *,
                           size_t Count, AnyNode<KernelNode> *Wanted) {
  if (Wanted->Type != cu::GraphNodeKernel)
    return cu::InvalidValue;
  return cuGraphAddKernelNode_v2(Added, Graph, Dependencies, Count,
                                 &Wanted->Kernel);
}

CUresult cuGraphGetNodes(CUgraph Graph, CUgraphNode *Nodes, size_t *Count) {
  DRIVER_CALL(Plain);
  *Count = Nodes ? std::min(*Count, Graph->Nodes.size()) : Graph->Nodes.size();
  auto Next = Graph->Nodes.begin();
  for (size_t I = 0; Nodes && I < *Count; ++I)
    Nodes[I] = &*Next++;
  return cu::Success;
}

CUresult cuGraphNodeGetType(CUgraphNode Node, int *Type) {
  *Type = Node->Allocated ? cu::GraphNodeAllocation : cu::GraphNodeKernel;
  return cu::Success;
}

CUresult cuGraphMemAllocNodeGetParams(CUgraphNode Node, AllocationNode *Held) {
  *Held = {{}, nullptr, 0, Node->AllocatedBytes, Node->Allocated};
  return Node->Allocated ? cu::Success : cu::InvalidValue;
}

CUresult cuGraphKernelNodeGetParams_v2(CUgraphNode Node, KernelNode *Held) {
  DRIVER_CALL(Plain);
  *Held = Node->Launch;
  return Node->Allocated ? cu::InvalidValue : cu::Success;
}

CUresult cuGraphKernelNodeSetParams_v2(CUgraphNode Node,
                                       const KernelNode *Wanted) {
  DRIVER_CALL(NeedsContext);
  return Node->set(*Wanted);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *Exec, CUgraph Graph,
                                     unsigned long long) {
  DRIVER_CALL(NeedsContext);
  *Exec = new GraphExec_{{}, Graph->Memory, Graph->Retained};
  for (GraphNode_ &Node : Graph->Nodes)
    if (!Node.Allocated)
      (*Exec)->Nodes.emplace_back(&Node, GraphNode_{}).second.set(Node.Launch);
  return cu::Success;
}

CUresult cuGraphExecUpdate_v2(CUgraphExec Exec, CUgraph Graph, UpdateResult *) {
  DRIVER_CALL(NeedsContext);
  constexpr CUresult UpdateFailure = 910;
  if (Graph->Nodes.size() != Exec->Nodes.size())
    return UpdateFailure;
  auto Next = Graph->Nodes.begin();
  for (auto &[Original, Copy] : Exec->Nodes)
    Copy.set(Next++->Launch);
  Exec->Retained = Graph->Retained;
  return cu::Success;
}

CUresult cuGraphExecDestroy(CUgraphExec Exec) {
  DRIVER_CALL(Plain);
  delete Exec;
  return cu::Success;
}

CUresult cuGraphExecKernelNodeSetParams_v2(CUgraphExec Exec, CUgraphNode Node,
                                           const KernelNode *Wanted) {
  DRIVER_CALL(NeedsContext);
  for (auto &[Original, Copy] : Exec->Nodes)
    if (Original == Node)
      return Copy.set(*Wanted);
  return cu::InvalidValue;
}

CUresult cuGraphLaunch(CUgraphExec Exec, CUstream Stream) {
  DRIVER_CALL(NeedsContext);
  Stream = Current.Context->resolve(Stream);
  for (auto &[Original, Copy] : Exec->Nodes)
    if (CUresult Result = enqueue(Stream, Copy.Launch))
      return Result;
  if (Exec->Memory)
    leaveAllocated(Current.Context, Exec->Memory);
  Stream->enqueue(
      [Held = Exec->Retained, Memory = Exec->Memory] { return cu::Success; });
  return cu::Success;
}

} // namespace ptxguard::host
