//===- GraphHooks.cpp - Kernel nodes of graphs ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// When a hook cannot do the work it calls the real function, so that the
// errors are CUDA's own.
//
//===----------------------------------------------------------------------===//

#include "host/process/Hook.h"
#include "host/process/Process.h"
#include <iterator>

using namespace ptxguard::host;

// Weak, since it came with CUDA 13.1.
extern "C" __attribute__((weak)) int
cudaExecutionCtxGetId(void *, unsigned long long *);

namespace {
/// A kernel node as the program wants it.
struct WantedNode {
  WantedNode(const RuntimeKernelNode *Launch) : Launch(Launch) {}
  WantedNode(const RuntimeAnyNode *Any)
      : Launch(Any && Any->Type == cu::GraphNodeKernel ? &Any->Kernel.Launch
                                                       : nullptr),
        Any(Any) {}

  const char *whyNotGuarded(const Context &Current) const;

  /// Null for a node of another type.
  const RuntimeKernelNode *Launch;
  const RuntimeAnyNode *Any = nullptr;
};

/// A program may set a node to the arguments that it read from it, which lie in
/// the node's own storage. That is not safe where the node's function changes,
/// as it does, unknown to the program, from one entry to another.
class SavedArguments {
public:
  /// Points \p Launch at copies of its arguments, if its kernel is known.
  SavedArguments(RuntimeKernelNode &Launch, FunctionFinder *Find);

private:
  Array<char> Bytes;
  Array<void *> Pointers;
};
} // namespace

SavedArguments::SavedArguments(RuntimeKernelNode &Launch,
                               FunctionFinder *Find) {
  Process *P = Process::get();
  Kernel *K =
      P && Launch.Parameters ? P->kernelOf(Launch.Symbol, Find) : nullptr;
  if (!K || !K->Manifest.Header.hasCheckedCopy())
    return;
  size_t Count = K->Manifest.Header.NumParameters, Offset = 0, Size = 0;
  auto Locate = [&](size_t Index) {
    return !P->CUDA.FuncGetParamInfo(K->Entries[Kernel::Plain].Function, Index,
                                     &Offset, &Size);
  };
  if (!Count || !Locate(Count - 1) || !Bytes.resize(Offset + Size) ||
      !Pointers.resize(Count))
    return;
  for (size_t I = 0; I < Count; ++I)
    // A large argument is larger than its parameter, and is copied later.
    Pointers[I] = K->Manifest.isLarge(I) || !Locate(I)
                      ? Launch.Parameters[I]
                      : std::memcpy(&Bytes[Offset], Launch.Parameters[I], Size);
  Launch.Parameters = Pointers.begin();
}

/// What would be lost if the node were set through the driver, or null.
const char *WantedNode::whyNotGuarded(const Context &Current) const {
  if (Launch->Extra)
    return "has its arguments in 'extra'";
  if (!Any)
    return nullptr;
  auto IsSet = [](int Value) { return Value != 0; };
  if (unsigned(Any->Kernel.HandleType) > RuntimeKernelNodeV2::IsFunction ||
      std::any_of(Any->Reserved, std::end(Any->Reserved), IsSet) ||
      std::any_of(Any->Rest, std::end(Any->Rest), IsSet))
    return "sets a field that ptxguard does not know";
  // CUDA has no way to turn an execution context into one of the driver's.
  unsigned long long Id = 0;
  if (void *Named = Any->Kernel.Context;
      Named && (!cudaExecutionCtxGetId || cudaExecutionCtxGetId(Named, &Id) ||
                !Current.is(Id)))
    return "names another context than the current one";
  return nullptr;
}

__attribute__((noinline)) static int
setNode(WantedNode Node, FunctionFinder *Find,
        FunctionRef<CUresult(const Driver &, const KernelNode &)> Submit,
        FunctionRef<int()> Real, CUgraph Graph = nullptr) {
  const RuntimeKernelNode *Wanted = Node.Launch;
  Process *P = Process::get();
  Kernel *K = P && Wanted ? P->kernelOf(Wanted->Symbol, Find) : nullptr;
  if (!K)
    return Real();
  CallTrace Here = P->trace();
  LaunchRequest Request{Wanted->Shape, Wanted->Parameters};
  Request.IsGraphNode = true;
  Request.Graph = Graph;
  Request.From = &Here;
  auto SubmitEntry = [&](CUfunction Entry, void **All) {
    ptxguard::ABI::LaunchShape Whole = Wanted->Shape;
    Whole.SharedBytes = K->withMovedShared(Whole.SharedBytes);
    return Submit(P->CUDA, {Entry, Whole, All, nullptr, nullptr, nullptr});
  };
  if (const char *Reason = Node.whyNotGuarded(K->Home))
    P->leaveNodeToCUDA(*K, Reason);
  else if (P->accept(*K, P->Guard.launch(*K, Request, SubmitEntry)))
    return 0;
  // A program may try to update a node, and make it anew if that fails.
  return Graph ? P->noteRefusedLaunch("a graph's node", K,
                                      {Wanted->Shape, nullptr, nullptr, 0},
                                      Real())
               : Real();
}

PTXGUARD_HOOK(cudaGraphAddKernelNode, CUgraphNode *Node, CUgraph Graph,
              const CUgraphNode *Dependencies, size_t NumDependencies,
              const RuntimeKernelNode *Wanted) {
  auto Submit = [&](const Driver &CUDA, const KernelNode &Guarded) {
    return CUDA.GraphAddKernelNode(Node, Graph, Dependencies, NumDependencies,
                                   &Guarded);
  };
  return setNode(
      Wanted, Find, Submit,
      [&] { return Real(Node, Graph, Dependencies, NumDependencies, Wanted); },
      Graph);
}

PTXGUARD_HOOK(cudaGraphKernelNodeSetParams, CUgraphNode Node,
              const RuntimeKernelNode *Wanted) {
  auto Submit = [&](const Driver &CUDA, const KernelNode &Guarded) {
    return CUDA.GraphKernelNodeSetParams(Node, &Guarded);
  };
  if (!Wanted)
    return Real(Node, Wanted);
  RuntimeKernelNode Own = *Wanted;
  SavedArguments Saved(Own, Find);
  return setNode(&Own, Find, Submit, [&] { return Real(Node, &Own); });
}

PTXGUARD_HOOK(cudaGraphExecKernelNodeSetParams, CUgraphExec Graph,
              CUgraphNode Node, const RuntimeKernelNode *Wanted) {
  auto Submit = [&](const Driver &CUDA, const KernelNode &Guarded) {
    return CUDA.GraphExecKernelNodeSetParams(Graph, Node, &Guarded);
  };
  return setNode(Wanted, Find, Submit,
                 [&] { return Real(Graph, Node, Wanted); });
}

// The same three, as the calls that take a node of any type.

static int addNode(CUgraphNode *Node, CUgraph Graph,
                   const CUgraphNode *Dependencies, const void *Edges,
                   size_t NumDependencies, const RuntimeAnyNode *Wanted,
                   FunctionFinder *Find, FunctionRef<int()> Real) {
  auto Submit = [&](const Driver &CUDA, const KernelNode &Guarded) {
    AnyNode<KernelNode> Any{cu::GraphNodeKernel, {}, Guarded, {}};
    return CUDA.GraphAddNode(Node, Graph, Dependencies, Edges, NumDependencies,
                             &Any);
  };
  return setNode(Wanted, Find, Submit, Real, Graph);
}

#define ADD_NODE_HOOK(Name)                                                    \
  PTXGUARD_HOOK(Name, CUgraphNode *Node, CUgraph Graph,                        \
                const CUgraphNode *Dependencies, const void *Edges,            \
                size_t NumDependencies, RuntimeAnyNode *Wanted) {              \
    return addNode(Node, Graph, Dependencies, Edges, NumDependencies, Wanted,  \
                   Find, [&] {                                                 \
                     return Real(Node, Graph, Dependencies, Edges,             \
                                 NumDependencies, Wanted);                     \
                   });                                                         \
  }

// CUDA 13 gave the plain name to what had been the second form.
ADD_NODE_HOOK(cudaGraphAddNode)
ADD_NODE_HOOK(cudaGraphAddNode_v2)

PTXGUARD_HOOK(cudaGraphAddNode_in_12, CUgraphNode *Node, CUgraph Graph,
              const CUgraphNode *Dependencies, size_t NumDependencies,
              RuntimeAnyNode *Wanted) {
  return addNode(
      Node, Graph, Dependencies, /*Edges=*/nullptr, NumDependencies, Wanted,
      Find,
      [&] { return Real(Node, Graph, Dependencies, NumDependencies, Wanted); });
}

PTXGUARD_HOOK(cudaGraphNodeSetParams, CUgraphNode Node,
              RuntimeAnyNode *Wanted) {
  auto Submit = [&](const Driver &CUDA, const KernelNode &Guarded) {
    return CUDA.GraphKernelNodeSetParams(Node, &Guarded);
  };
  if (!WantedNode(Wanted).Launch)
    return Real(Node, Wanted);
  RuntimeAnyNode Own = *Wanted;
  SavedArguments Saved(Own.Kernel.Launch, Find);
  return setNode(&Own, Find, Submit, [&] { return Real(Node, &Own); });
}

PTXGUARD_HOOK(cudaGraphExecNodeSetParams, CUgraphExec Graph, CUgraphNode Node,
              RuntimeAnyNode *Wanted) {
  auto Submit = [&](const Driver &CUDA, const KernelNode &Guarded) {
    return CUDA.GraphExecKernelNodeSetParams(Graph, Node, &Guarded);
  };
  return setNode(Wanted, Find, Submit,
                 [&] { return Real(Graph, Node, Wanted); });
}

/// Takes out of \p Shape what the runtime has added for the kernel \p Symbol.
static void hideMovedShared(ptxguard::ABI::LaunchShape &Shape,
                            const void *Symbol, FunctionFinder *Find) {
  if (Kernel *K = Process::get()->kernelOf(Symbol, Find))
    Shape.SharedBytes -=
        std::min(Shape.SharedBytes, K->Manifest.Header.MovedSharedBytes);
}

/// Shows the program its own kernel where the node holds another entry.
PTXGUARD_HOOK(cudaGraphKernelNodeGetParams, CUgraphNode Node,
              RuntimeKernelNode *Out) {
  Process *P = Process::get();
  KernelNode Held{};
  const void *Symbol =
      P && Out && !P->CUDA.GraphKernelNodeGetParams(Node, &Held)
          ? P->symbolOf(Held.Function)
          : nullptr;
  if (!Symbol)
    return Real(Node, Out);
  *Out = {Symbol, Held.Shape, Held.Parameters, Held.Extra};
  hideMovedShared(Out->Shape, Symbol, Find);
  return 0;
}

PTXGUARD_HOOK(cudaGraphNodeGetParams, CUgraphNode Node, RuntimeAnyNode *Out) {
  int Result = Real(Node, Out);
  Process *P = Process::get();
  KernelNode Held{};
  if (Result || !P || Out->Type != cu::GraphNodeKernel ||
      P->CUDA.GraphKernelNodeGetParams(Node, &Held))
    return Result;
  if (const void *Symbol = P->symbolOf(Held.Function)) {
    Out->Kernel.Launch.Symbol = Symbol;
    Out->Kernel.HandleType = RuntimeKernelNodeV2::IsSymbol;
    hideMovedShared(Out->Kernel.Launch.Shape, Symbol, Find);
  }
  return 0;
}

/// Comes before the call that makes or updates an instance, which then keeps
/// the graph's memory known.
static void noteGraph(CUgraph Graph) {
  Process *P = Graph ? Process::get() : nullptr;
  if (Context *Home = P ? P->Guard.currentContext() : nullptr) {
    P->Guard.Known.noteGraph(Graph);
    Home->Stacks.keep();
    if (Home->HasGraphNodes)
      Home->publishForGraphs();
  }
}

#define INSTANTIATE_HOOK(Name, Settings)                                       \
  PTXGUARD_HOOK(Name, CUgraphExec *Instance, CUgraph Graph, Settings With) {   \
    noteGraph(Graph);                                                          \
    return Real(Instance, Graph, With);                                        \
  }

INSTANTIATE_HOOK(cudaGraphInstantiate, unsigned long long)
INSTANTIATE_HOOK(cudaGraphInstantiateWithFlags, unsigned long long)
INSTANTIATE_HOOK(cudaGraphInstantiateWithParams, void *)
INSTANTIATE_HOOK(cudaGraphInstantiateWithParams_ptsz, void *)

PTXGUARD_HOOK(cudaGraphExecUpdate, CUgraphExec Instance, CUgraph Graph,
              void *Outcome) {
  noteGraph(Graph);
  return Real(Instance, Graph, Outcome);
}

static int launchGraph(CUstream Stream, FunctionRef<int()> Real) {
  Process *P = Process::ifStarted();
  if (!P)
    return Real();
  int Result = 0;
  CallTrace Here = P->trace();
  if (!P->Guard.launchGraph(Stream, [&] { Result = Real(); }, &Here) && !Result)
    P->sayGraphLacksTable();
  return Result;
}

#define GRAPH_LAUNCH_HOOK(Name, Default)                                       \
  PTXGUARD_HOOK(Name, CUgraphExec Instance, CUstream Stream) {                 \
    return launchGraph(resolve(Stream, DefaultStream::Default),                \
                       [&] { return Real(Instance, Stream); });                \
  }

GRAPH_LAUNCH_HOOK(cudaGraphLaunch, Legacy)
GRAPH_LAUNCH_HOOK(cudaGraphLaunch_ptsz, PerThread)
