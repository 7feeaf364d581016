//===- Graph.h - A random graph, and the ways to change it ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_RANDOM_GRAPH_H
#define PTXGUARD_HOST_RANDOM_GRAPH_H

#include "Store.h"

namespace ptxguard::host::random {

/// A chain of kernel nodes, with one executable graph.
class Graph {
public:
  struct Node {
    CUgraphNode Handle;
    /// An update reaches one of the two.
    Store InGraph, InExec;
    /// If not null, the node keeps to this allocation of the graph's own.
    const Allocation *Temporary;
    /// What it was last aimed at.
    const Allocation *Meant;
  };

  Graph(Trial &T, Dice &Roll, Buffers &Owned, int Thread)
      : T(T), Roll(Roll), Owned(Owned), Thread(Thread) {}

  /// The last node has the aim \p How, and any others are correct.
  void create(Store::Aim How, bool IsAlone) {
    // Nothing can be allocated during a capture but the graph's own memory.
    std::vector<const Allocation *> Targets(Roll.between(1, 3));
    for (const Allocation *&Each : Targets)
      Each = &Owned.any().Is;
    if (Roll.oneIn(4))
      build(Targets, How);
    else
      capture(Targets, How, IsAlone);
    instantiate();
  }

  void destroy() {
    T.require(T.Runtime.destroy(Exec), "cudaGraphExecDestroy");
    T.require(T.Runtime.destroy(Handle), "cudaGraphDestroy");
  }

  /// Aims \p N anew, with a list of arguments that is the program's own.
  void update(Node &N, Store::Aim How) {
    bool IsSeen = Roll.oneIn(2);
    N.Meant = N.Temporary ? N.Temporary : &Owned.any().Is;
    Store New = Store::choose(
        T, Roll, IsSeen ? anyKernel(Roll) : N.InGraph.Kernel, *N.Meant, How);
    T.trace("%d: new arguments: %s", Thread, New.describe(*N.Meant).c_str());
    set(N, New, IsSeen,
        [List = New.arguments()](void **) mutable { return List.data(); });
  }

  /// Sets \p N to the arguments that it holds, or to nearly those.
  void readBack(Node &N) {
    Store New = N.InGraph;
    if (Roll.oneIn(2))
      New.Threads = 1;
    bool ChangesValue = Roll.oneIn(2);
    New.Value += ChangesValue;
    T.trace("%d: the arguments that were read, for %u threads%s", Thread,
            New.Threads, ChangesValue ? ", but the last" : "");
    std::array<void *, 5> Mixed = New.arguments();
    set(N, New, /*IsSeen=*/Roll.oneIn(2), [&](void **Held) {
      std::copy_n(Held, 3, Mixed.begin());
      return ChangesValue ? Mixed.data() : Held;
    });
  }

  /// Changes what a node reads from memory, of which CUDA knows nothing.
  void redirect(Node &N, const Allocation &To) {
    Store &Old = N.InExec;
    if (Old.Kernel == StoreKernel::Direct || N.Temporary ||
        To.Size < Old.Threads * sizeof(int))
      return;
    size_t Words = To.Size / sizeof(int);
    int *Last = reinterpret_cast<int *>(To.Begin) + Words - Old.Threads;
    bool IsLoaded = Old.Kernel == StoreKernel::Loaded;
    if (!To.holds(uint64_t(IsLoaded ? Last - Old.First : Old.Target), 0))
      return;
    awaitReplays();
    if (IsLoaded)
      Old.Slot->target = Last - Old.First;
    else
      Old.Slot->first = int(Last - Old.Target);
    T.trace("%d: through memory: %s", Thread, Old.describe(To).c_str());
  }

  void replay(CUstream On, bool IsSeen) {
    if (Stream)
      Owned.order(*Stream, On);
    T.Truth.noteReplay();
    Stream = On;
    HasRun = true;
    T.trace("%d: replay %p, %s, stream %s", Thread, static_cast<void *>(Handle),
            IsSeen ? "seen" : "unseen", Owned.nameOf(On));
    T.require(IsSeen ? T.Runtime.replay(Exec, On)
                     : T.CUDA.GraphLaunch(Exec, On),
              "launching a graph");
  }

  Node &anyNode() { return Nodes[Roll.below(Nodes.size())]; }

  /// Whether CUDA itself launches it without a wait.
  bool isWarm() const { return HasRun && !HasTemporaries; }

  std::vector<Node> Nodes;

private:
  Node &choose(const Allocation &In, Store::Aim How) {
    Store New = Store::choose(T, Roll, anyKernel(Roll), In, How);
    T.trace("%d:   node %zu: %s", Thread, Nodes.size(),
            New.describe(In).c_str());
    return Nodes.emplace_back(Node{
        nullptr, New, New, In.Kind == Memory::OfGraph ? &In : nullptr, &In});
  }

  RuntimeKernelNode launchOf(const Store &S, void **Arguments) {
    return {T.Runtime.symbolOf(S.Kernel), S.shape(), Arguments, nullptr};
  }

  void build(const std::vector<const Allocation *> &Targets, Store::Aim How) {
    T.require(T.CUDA.GraphCreate(&Handle, 0), "cuGraphCreate");
    T.trace("%d: build a graph", Thread);
    CUgraphNode Before = nullptr;
    for (const Allocation *const &In : Targets) {
      Node &N = choose(*In, &In == &Targets.back() ? How : Store::Within);
      std::array<void *, 5> List = N.InGraph.arguments();
      T.require(T.Runtime.addNode(&N.Handle, Handle, Before ? &Before : nullptr,
                                  Before != nullptr,
                                  launchOf(N.InGraph, List.data())),
                "cudaGraphAddKernelNode");
      Before = N.Handle;
    }
  }

  void capture(const std::vector<const Allocation *> &Targets, Store::Aim How,
               bool IsAlone) {
    std::lock_guard Held(T.Capturing);
    CUstream On = Owned.streamToCapture();
    T.trace("%d: capture stream %s", Thread, Owned.nameOf(On));
    T.require(T.Runtime.beginCapture(On, IsAlone ? cu::CaptureModeGlobal
                                                 : cu::CaptureModeThreadLocal),
              "cudaStreamBeginCapture");
    HasTemporaries = Roll.oneIn(3);
    std::vector<const Allocation *> Temporaries;
    auto FreeTemporaries = [&] {
      for (const Allocation *Each : std::exchange(Temporaries, {})) {
        T.trace("%d:   free #%zu", Thread, Each->Number);
        T.require(T.Runtime.release(Memory::Pooled,
                                    reinterpret_cast<void *>(Each->Begin), On),
                  "a captured cudaFreeAsync");
      }
    };
    for (const Allocation *const &Outer : Targets) {
      const Allocation *In = Outer;
      if (HasTemporaries && !Roll.oneIn(4))
        In = Temporaries.emplace_back(&newTemporary(On));
      Node &N = choose(*In, &Outer == &Targets.back() ? How : Store::Within);
      std::array<void *, 5> List = N.InGraph.arguments();
      T.require(T.Runtime.launch(launchOf(N.InGraph, List.data()), On),
                "a captured launch");
      N.Handle = latestNode(On);
      if (Roll.oneIn(2))
        FreeTemporaries();
    }
    FreeTemporaries();
    T.require(T.Runtime.endCapture(On, &Handle), "cudaStreamEndCapture");
  }

  /// It is live whenever a node that is aimed at it runs.
  const Allocation &newTemporary(CUstream On) {
    void *Pointer = nullptr;
    size_t Size = Owned.anySize();
    T.require(T.Runtime.allocate(Memory::Pooled, &Pointer, Size, On),
              "a captured cudaMallocAsync");
    Allocation &New = T.Truth.allocated(Memory::OfGraph, /*IsSeen=*/true,
                                        uint64_t(Pointer), Size);
    New.Graph = FirstTemporary = FirstTemporary ? FirstTemporary : New.Number;
    T.trace("%d:   #%zu = %zu bytes at %p", Thread, New.Number, Size, Pointer);
    return New;
  }

  CUgraphNode latestNode(CUstream On) {
    int Status = 0;
    const CUgraphNode *Latest = nullptr;
    size_t Count = 0;
    T.require(T.CUDA.StreamGetCaptureInfo(On, &Status, nullptr, nullptr,
                                          &Latest, nullptr, &Count),
              "cuStreamGetCaptureInfo");
    if (Count != 1)
      T.fail("a captured launch did not end in one node");
    return *Latest;
  }

  void awaitReplays() {
    if (Stream)
      Owned.synchronize(*std::exchange(Stream, std::nullopt));
  }

  void instantiate() {
    T.Truth.noteChangeOfGraph();
    if (Exec && !HasTemporaries && Roll.oneIn(2)) {
      T.trace("%d: update the executable of %p", Thread,
              static_cast<void *>(Handle));
      T.require(T.Runtime.update(Exec, Handle), "cudaGraphExecUpdate");
    } else {
      replaceExecutable();
    }
    HasRun = false;
    for (Node &Each : Nodes)
      Each.InExec = Each.InGraph;
  }

  void replaceExecutable() {
    if (Exec) {
      // A graph that allocates has one executable at a time.
      if (HasTemporaries)
        awaitReplays();
      T.require(T.Runtime.destroy(Exec), "cudaGraphExecDestroy");
    }
    T.trace("%d: instantiate %p", Thread, static_cast<void *>(Handle));
    T.require(T.Runtime.instantiate(&Exec, Handle), "cudaGraphInstantiate");
  }

  /// \p Replace turns the arguments that were read into those of \p New.
  template <typename Function>
  void set(Node &N, const Store &New, bool IsSeen, Function Replace) {
    bool IsInExec = Roll.oneIn(2);
    T.trace("%d: set node %td of %p in the %s, through the %s", Thread,
            &N - Nodes.data(), static_cast<void *>(Handle),
            IsInExec ? "executable" : "graph", IsSeen ? "runtime" : "driver");
    auto Change = [&](auto &Held) {
      if (!N.InGraph.hasArguments(Held.Parameters) ||
          Held.Shape.Block.X != N.InGraph.Threads)
        T.fail("a node does not hold the arguments that it was given");
      Held.Parameters = Replace(Held.Parameters);
      Held.Shape = New.shape();
    };
    if (IsSeen) {
      RuntimeKernelNode Held{};
      T.require(T.Runtime.getNode(N.Handle, Held), "reading a node");
      if (Held.Symbol != T.Runtime.symbolOf(N.InGraph.Kernel))
        T.fail("a node does not hold the kernel that it was given");
      Change(Held);
      Held.Symbol = T.Runtime.symbolOf(New.Kernel);
      T.require(IsInExec ? T.Runtime.setNode(Exec, N.Handle, Held)
                         : T.Runtime.setNode(N.Handle, Held),
                "setting a node through the runtime");
    } else {
      KernelNode Held{};
      T.require(T.CUDA.GraphKernelNodeGetParams(N.Handle, &Held),
                "reading a node");
      Change(Held);
      T.require(IsInExec
                    ? T.CUDA.GraphExecKernelNodeSetParams(Exec, N.Handle, &Held)
                    : T.CUDA.GraphKernelNodeSetParams(N.Handle, &Held),
                "setting a node through the driver");
    }
    T.Truth.noteChangeOfGraph();
    T.count(Tally::NodeUpdate);
    HasRun = false;
    (IsInExec ? N.InExec : N.InGraph) = New;
    if (!IsInExec)
      instantiate();
  }

  Trial &T;
  Dice &Roll;
  Buffers &Owned;
  int Thread;
  CUgraph Handle = nullptr;
  CUgraphExec Exec = nullptr;
  /// That of the latest replay, if it may still be running.
  std::optional<CUstream> Stream;
  size_t FirstTemporary = 0;
  bool HasRun = false, HasTemporaries = false;
};

} // namespace ptxguard::host::random

#endif // PTXGUARD_HOST_RANDOM_GRAPH_H
