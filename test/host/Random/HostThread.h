//===- HostThread.h - The steps that one thread of a random program takes -===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Each step is chosen when it is taken, since what is correct depends on the
// addresses that CUDA has given out.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_RANDOM_HOSTTHREAD_H
#define PTXGUARD_HOST_RANDOM_HOSTTHREAD_H

#include "Graph.h"

namespace ptxguard::host::random {

class HostThread {
public:
  HostThread(Trial &T, uint64_t Seed, int Number)
      : T(T), Roll(Seed), Owned(T, Roll, Number), Number(Number) {}

  /// For each new context.
  void begin() {
    Owned.begin();
    IsWarm = false;
  }

  /// Leaves the device with nothing of this thread's but its streams.
  void releaseAll() {
    destroyGraphs();
    Owned.releaseAll();
  }

  void end() { Owned.end(); }

  void prepareForReset() {
    destroyGraphs();
    Owned.abandonAll();
  }

  /// \p IsAlone says that no other thread is running.
  void takeCorrectStep(bool IsAlone) {
    uint64_t Choice = Roll.below(100);
    auto Chosen = [&](uint64_t Share) {
      return std::exchange(Choice, Choice - Share) < Share;
    };
    if (Chosen(17))
      Owned.allocate(Owned.anyKind());
    else if (Chosen(1))
      Owned.allocateInGraph();
    else if (Chosen(9))
      Owned.release(Owned.any());
    else if (Chosen(9))
      Owned.regrow(Owned.any());
    else if (Chosen(3))
      Owned.toggleCrowd();
    else if (Chosen(3))
      Owned.synchronize(Owned.anyStream());
    else if (Chosen(3))
      query();
    else if (Chosen(3) && IsAlone)
      workBehindAGate();
    else if (Chosen(4))
      newGraph(Store::Within, IsAlone);
    else if (Chosen(9))
      change(anyGraph(IsAlone));
    else if (Chosen(13))
      replay(anyGraph(IsAlone));
    else
      launch(anyKernel(Roll));
  }

  /// Makes one fault, unless it would come under a limit.
  void takeBadStep() {
    Store::Aim Outside = Roll.pick({Store::PastTheEnd, Store::BeforeTheStart});
    switch (Roll.below(8)) {
    case 0:
      return replayOnce(newGraph(Outside, /*IsAlone=*/true));
    case 1:
      return updateAndReplay(anyGraph(/*IsAlone=*/true), Outside);
    case 2:
      return replayAfterFree(anyGraph(/*IsAlone=*/true));
    case 3:
    case 4:
      return launchAfterFree();
    default:
      Buffer &B = Owned.any();
      return launch(
          {Store::choose(T, Roll, anyKernel(Roll), B.Is, Outside), &B.Is});
    }
  }

  void launchAfterFree() {
    if (Owned.Dead.empty() || Roll.oneIn(4))
      Owned.release(Owned.any());
    // Most freed addresses are soon in use again, so look for one that is not.
    AimedStore S{};
    for (int Try = 0; Try < 4; ++Try) {
      S.Meant = Roll.pick(Owned.Dead);
      S.Arguments =
          Store::choose(T, Roll, anyKernel(Roll), *S.Meant, Store::Freed);
      if (!T.Truth.isAllocated(S.Arguments.pointer()))
        break;
    }
    launch(S);
  }

private:
  struct AimedStore {
    Store Arguments;
    const Allocation *Meant;
  };

  Buffer *bufferOf(const Allocation *A) {
    for (Buffer &Each : Owned.Live)
      if (&Each.Is == A)
        return &Each;
    return nullptr;
  }

  static std::vector<Tally::Event> kindsOf(const BadAccess &Bad) {
    const Allocation &Meant = *Bad.Meant;
    std::vector<Tally::Event> Kinds = {
        Meant.State == Allocation::LostInReset ? Tally::UseAfterReset
        : Bad.IsAfterFree
            ? Bad.IsInGraph ? Tally::ReplayAfterFree : Tally::UseAfterFree
        : Bad.Address < Meant.Begin ? Tally::Underrun
                                    : Tally::Overrun};
    if (Bad.IsInGraph)
      Kinds.push_back(Meant.Kind == Memory::OfGraph ? Tally::FaultInTemporary
                                                    : Tally::FaultInGraph);
    return Kinds;
  }

  /// Tells the trial what \p Stores will do on \p Stream. Returns false, and
  /// they must not run, if a bad one might go ahead.
  bool announce(const std::vector<AimedStore> &Stores, bool IsInGraph,
                CUstream Stream) {
    auto Judge = [&](const AimedStore &S, unsigned Thread) {
      return T.Truth.judge({S.Meant, S.Arguments.Kernel, IsInGraph,
                            S.Arguments.pointer(),
                            S.Arguments.address(Thread)});
    };
    for (const AimedStore &S : Stores)
      for (unsigned Thread = 0; Thread < S.Arguments.Threads; ++Thread)
        if (std::optional<BadAccess> Bad = Judge(S, Thread))
          if (std::optional<Tally::Event> Limit =
                  Limits(T.Truth, *Bad, /*HasRun=*/false).first()) {
            T.count(*Limit);
            return false;
          }
    for (const AimedStore &S : Stores) {
      Buffer *B = bufferOf(S.Meant);
      if (B)
        Owned.moveTo(Stream, *B);
      else if (S.Meant->State != Allocation::Live)
        Owned.orderAllBefore(Stream);
      for (unsigned Thread = 0; Thread < S.Arguments.Threads; ++Thread)
        if (std::optional<BadAccess> Bad = Judge(S, Thread)) {
          T.expectReport(*Bad, kindsOf(*Bad));
        } else {
          T.expectToFinish(S.Arguments.Slot);
          if (B)
            B->Written[S.Arguments.address(Thread)] =
                S.Arguments.Value + int(Thread);
        }
    }
    return true;
  }

  void launch(AimedStore S) {
    CUstream Stream = Owned.anyStream();
    if (!announce({S}, /*IsInGraph=*/false, Stream))
      return;
    T.trace("%d: launch %s, stream %s", Number,
            S.Arguments.describe(*S.Meant).c_str(), Owned.nameOf(Stream));
    std::array<void *, 5> List = S.Arguments.arguments();
    T.require(T.Runtime.launch({T.Runtime.symbolOf(S.Arguments.Kernel),
                                S.Arguments.shape(), List.data(), nullptr},
                               Stream),
              "a launch");
  }

  void launch(StoreKernel Kernel) {
    const Allocation &In = Owned.any().Is;
    launch({Store::choose(T, Roll, Kernel, In, Store::Within), &In});
  }

  /// On the stand-in, this lets one stream get ahead of the others.
  void query() {
    CUstream Stream = Owned.anyStream();
    T.trace("%d: query stream %s", Number, Owned.nameOf(Stream));
    for (int Left = 3; Left && T.CUDA.StreamQuery(Stream) == cu::NotReady;)
      --Left;
  }

  void workBehindAGate() {
    // CUDA itself may wait while it loads a kernel.
    if (!std::exchange(IsWarm, true))
      for (StoreKernel Kernel :
           {StoreKernel::Direct, StoreKernel::Indexed, StoreKernel::Loaded})
        launch(Kernel);
    CUstream Stream = Owned.anyStream();
    T.trace("%d: close a gate on stream %s", Number, Owned.nameOf(Stream));
    T.Runtime.closeGate(Stream);
    Owned.MayWait = false;
    for (int64_t Left = Roll.between(2, 10); Left--;) {
      Buffer &B = Owned.any();
      if (Roll.oneIn(3))
        Owned.allocate(Roll.pick({Memory::Device, Memory::Pooled}));
      else if (Roll.oneIn(4) && B.Is.Kind == Memory::Pooled)
        Owned.release(B);
      else if (Roll.oneIn(3) && !Graphs.empty() && Graphs.back().isWarm() &&
               !staleNode(Graphs.back()))
        replay(Graphs.back());
      else
        launch(anyKernel(Roll));
    }
    Owned.MayWait = true;
    T.trace("%d: open the gate", Number);
    if (!T.Runtime.openGate())
      T.fail("a call waited for the device behind a gate");
    T.count(Tally::Gate);
  }

  Graph &newGraph(Store::Aim How, bool IsAlone) {
    if (Graphs.size() == 2)
      destroy(Graphs.front());
    Graphs.emplace_back(T, Roll, Owned, Number).create(How, IsAlone);
    return Graphs.back();
  }

  Graph &anyGraph(bool IsAlone) {
    if (Graphs.empty())
      return newGraph(Store::Within, IsAlone);
    return Roll.oneIn(2) ? Graphs.front() : Graphs.back();
  }

  void destroy(Graph &Old) {
    Old.destroy();
    Graphs.remove_if([&](const Graph &Each) { return &Each == &Old; });
  }

  void destroyGraphs() {
    while (!Graphs.empty())
      destroy(Graphs.front());
  }

  void change(Graph &G) {
    Graph::Node &N = G.anyNode();
    if (Roll.oneIn(3))
      G.readBack(N);
    else if (Roll.oneIn(2))
      G.update(N, Store::Within);
    else
      G.redirect(N, Owned.any().Is);
  }

  /// The allocation in which the node's stores are correct now, or null.
  const Allocation *homeOf(const Graph::Node &N) const {
    if (N.Temporary)
      return N.Temporary;
    for (const Buffer &Each : Owned.Live)
      if (N.InExec.isWithin(Each.Is))
        return &Each.Is;
    return nullptr;
  }

  Graph::Node *staleNode(Graph &G) const {
    for (Graph::Node &Each : G.Nodes)
      if (!homeOf(Each))
        return &Each;
    return nullptr;
  }

  /// Updates the nodes whose buffers are gone, unless others took their place.
  void mend(Graph &G) {
    while (Graph::Node *Stale = staleNode(G))
      G.update(*Stale, Store::Within);
    for (Graph::Node &Each : G.Nodes)
      if (const Allocation *Home = homeOf(Each);
          std::exchange(Each.Meant, Home) != Home) {
        T.count(Tally::ReplayIntoNewBuffer);
        if (Owned.MayWait)
          G.redirect(Each, *Home);
      }
  }

  void replayAsItIs(Graph &G, bool IsSeen) {
    std::vector<AimedStore> Stores;
    Stores.reserve(G.Nodes.size());
    for (const Graph::Node &Each : G.Nodes)
      Stores.push_back({Each.InExec, Each.Meant});
    if (CUstream Stream = Owned.anyStream();
        announce(Stores, /*IsInGraph=*/true, Stream))
      G.replay(Stream, IsSeen);
    for (const AimedStore &S : Stores)
      if (Buffer *B = bufferOf(S.Meant))
        B->IsInUnseenReplay |= !IsSeen;
  }

  void replay(Graph &G) {
    mend(G);
    replayAsItIs(G, /*IsSeen=*/!Roll.oneIn(6));
  }

  void replayOnce(Graph &G) {
    replayAsItIs(G, /*IsSeen=*/true);
    destroy(G);
  }

  void updateAndReplay(Graph &G, Store::Aim How) {
    mend(G);
    Graph::Node &Bad = G.anyNode();
    G.update(Bad, How);
    // A new executable has lost the updates of the old one.
    for (Graph::Node &Each : G.Nodes) {
      if (&Each != &Bad)
        Each.Meant = homeOf(Each);
      if (!Each.Meant)
        return destroy(G);
    }
    replayOnce(G);
  }

  void replayAfterFree(Graph &G) {
    replay(G);
    Buffer *B = bufferOf(G.anyNode().Meant);
    // A pointer to the end of a freed buffer lies outside it.
    auto IsAtItsEnd = [&](const Graph::Node &N) {
      return N.InExec.pointer() == B->Is.end();
    };
    if (B && std::none_of(G.Nodes.begin(), G.Nodes.end(), IsAtItsEnd))
      Owned.release(*B);
    replayOnce(G);
  }

  Trial &T;
  Dice Roll;
  Buffers Owned;
  int Number;
  std::list<Graph> Graphs;
  /// Whether each kernel has been launched in this context.
  bool IsWarm = false;
};

} // namespace ptxguard::host::random

#endif // PTXGUARD_HOST_RANDOM_HOSTTHREAD_H
