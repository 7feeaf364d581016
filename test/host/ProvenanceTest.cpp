//===- ProvenanceTest.cpp - The host calls that a report names ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fixture.h"
#include "llvm/Support/JSON.h"
#include <thread>

using namespace ptxguard;
using namespace ptxguard::host;

namespace {
class ProvenanceTest : public RuntimeTest {
protected:
  ProvenanceTest() {
    RuntimeOptions Options;
    Options.HaltOnError = false;
    restart(Options);
  }

  static CallTrace at(uint32_t Line) {
    static ABI::CallSite Sites[100];
    static std::once_flag Once;
    std::call_once(Once, [] {
      for (uint32_t I = 0; I < std::size(Sites); ++I)
        Sites[I] = {nullptr, "a.cu", I, 1, 0};
    });
    return {{Line ? &Sites[Line] : nullptr}};
  }

  int *noteAt(uint32_t Line, int *Memory) {
    Guard->PastAllocations.noteAllocated(*Guard->Known.find(uint64_t(Memory)),
                                         at(Line));
    return Memory;
  }
  int *allocateAt(uint32_t Line, size_t Count) {
    return noteAt(Line, allocate(Count));
  }
  void freeAt(uint32_t Line, int *Memory) {
    auto Free = [&] { return CUDA.MemFree(CUdeviceptr(Memory)); };
    EXPECT_EQ(Guard->freeNow(uint64_t(Memory), Free, at(Line)), cu::Success);
  }

  template <typename... Types>
  void launchAt(uint32_t Line, Kernel &K, const LaunchConfig &Config,
                Types... Values) {
    void *Parameters[] = {static_cast<void *>(&Values)...};
    CallTrace From = at(Line);
    EXPECT_EQ(Guard->launch(K, Config, Parameters, nullptr, 0, &From).Status,
              cu::Success);
  }

  void await(std::optional<CUstream> Stream = std::nullopt) {
    uint64_t Moment = Guard->PastLaunches.now();
    EXPECT_EQ(Stream ? CUDA.StreamSynchronize(*Stream) : CUDA.CtxSynchronize(),
              cu::Success);
    Guard->PastLaunches.retire(*Guard->currentContext(), Stream, Moment);
  }

  /// What the one new report says of the host.
  std::string calls(bool AsJSON = false) {
    CUDA.CtxSynchronize();
    Text Lines;
    int Count = 0;
    Context &Home = *Guard->currentContext();
    Home.takeNewFaults([&](const Fault &F) {
      Provenance Calls;
      Guard->explain(F, Home, Calls);
      AsJSON ? describeFaultAsJSON(F, Lines, &Calls) : Calls.describe(Lines);
      ++Count;
    });
    EXPECT_EQ(Count, 1);
    return Lines.str();
  }
};
} // namespace

TEST_F(ProvenanceTest, PicksTheLaunchWhoseArgumentsCanFault) {
  Kernel &Fill = open("fill");
  int *Long = allocateAt(1, 9), *Short = allocateAt(2, 8),
      *Twin = allocateAt(3, 8);
  launchAt(10, Fill, block(32), Long, 9, 7);
  launchAt(11, Fill, block(32), Twin, 8, 7);
  launchAt(12, Fill, block(32), Short, 9, 7);
  launchAt(13, Fill, block(32), Short, 8, 7);
  EXPECT_EQ(calls(), "  launched at a.cu:12\n  allocated at a.cu:2\n");
}

TEST_F(ProvenanceTest, PicksTheLaunchWithAnOddPointer) {
  Kernel &Fill = open("fill");
  auto *Bytes = reinterpret_cast<char *>(allocateAt(1, 8));
  launchAt(10, Fill, block(1), Bytes, 1, 7);
  launchAt(11, Fill, block(1), Bytes + 2, 1, 7);
  launchAt(12, Fill, block(1), Bytes + 4, 1, 7);
  EXPECT_EQ(calls(), "  launched at a.cu:11\n  allocated at a.cu:1\n");
}

TEST_F(ProvenanceTest, RulesOutOtherKernelsAndShapes) {
  int **Table = tableOf(allocateAt(1, 8));
  allocateAt(2, 8);
  Kernel &Store = open("storeThrough");
  launchAt(10, open("fill"), block(1), *Table, 1, 7);
  launchAt(11, Store, block(2), Table, 0, 7);
  launchAt(12, Store, block(1), Table, 8, 7);
  EXPECT_EQ(calls(), "  launched at a.cu:12\n  allocated at a.cu:1\n");
}

TEST_F(ProvenanceTest, ListsWhatItCannotTellApart) {
  int **Table = tableOf(allocateUnseen(8));
  Guard->Known.noteInUse(uint64_t(*Table));
  Kernel &Store = open("storeThrough");
  launchAt(10, Store, block(1), Table, 0, 7);
  launchAt(11, Store, block(1), Table, 8, 7);
  launchAt(0, Store, block(1), Table, 1, 7);
  EXPECT_EQ(calls(), "  launched at a.cu:10\n    or launched at a.cu:11\n"
                     "    or launched at an unknown line\n");
}

TEST_F(ProvenanceTest, AWaitRulesOutOnlyWhatItHasSeenEnd) {
  int **Table = tableOf(allocateAt(1, 8));
  Kernel &Store = open("storeThrough");
  CUstream First = newStream(), Second = newStream();
  launchAt(10, Store, block(1, First), Table, 0, 7);
  await();
  launchAt(11, Store, block(1, First), Table, 8, 7);
  launchAt(12, Store, block(1, Second), Table, 0, 7);
  await(Second);
  EXPECT_EQ(calls(), "  launched at a.cu:11\n  allocated at a.cu:1\n");
}

TEST_F(ProvenanceTest, AFaultInAFunctionIsOfTheKernelThatCallsIt) {
  launchAt(10, open("fill"), block(1), allocate(2), 2, 7);
  launchAt(11, open("callsOut"), block(1), 4);
  EXPECT_EQ(calls(), "  launched at a.cu:11\n");
}

TEST_F(ProvenanceTest, AUseAfterFreeNamesTheBufferOfItsOwnTime) {
  freeAt(2, allocateAt(1, 8));
  int *Freed = allocateAt(3, 8);
  Kernel &Fill = open("fill");
  freeAt(4, Freed);
  launchAt(10, Fill, block(1), Freed, 1, 7);
  ASSERT_EQ(allocateAt(5, 8), Freed);
  EXPECT_EQ(
      calls(),
      "  launched at a.cu:10\n  allocated at a.cu:3\n  freed at a.cu:4\n");
}

TEST_F(ProvenanceTest, SoDoesOneThroughALoadedPointer) {
  int **Table = tableOf(allocateAt(1, 8));
  Kernel &Store = open("storeThrough");
  launchAt(9, Store, block(1), Table, 0, 7);
  await();
  freeAt(2, *Table);
  launchAt(10, Store, block(1), Table, 0, 7);
  EXPECT_EQ(
      calls(),
      "  launched at a.cu:10\n  allocated at a.cu:1\n  freed at a.cu:2\n");
}

TEST_F(ProvenanceTest, TheHostMayHaveFreedAnOverrunBufferSince) {
  CUstream Stream = newStream();
  int *First = noteAt(1, allocateInStream(8, Stream));
  launchAt(10, open("fill"), block(9, Stream), First, 9, 7);
  releaseInStream(First, Stream);
  ASSERT_EQ(noteAt(2, allocateInStream(8, Stream)), First);
  EXPECT_EQ(calls(), "  launched at a.cu:10\n  allocated at a.cu:1\n");
}

TEST_F(ProvenanceTest, OtherCodesBufferGetsNoLineOfAnEarlierOne) {
  Kernel &Fill = open("fill");
  int *Old = allocateAt(1, 8);
  CUDA.MemFree(CUdeviceptr(Old));
  ASSERT_EQ(allocateUnseen(8), Old);
  launchAt(10, Fill, block(9), Old, 9, 7);
  EXPECT_EQ(calls(), "  launched at a.cu:10\n");
}

TEST_F(ProvenanceTest, ANodeIsFoundByItsBuffer) {
  CUstream Stream = newStream();
  Kernel &Fill = open("fill");
  int *Right = allocateAt(1, 8), *Wrong = allocateAt(2, 8);
  CUgraph Graph = nullptr;
  CUgraphExec Exec = nullptr;
  launchAt(9, Fill, block(32, Stream), Right, 8, 7);
  CUDA.StreamBeginCapture(Stream, cu::CaptureModeGlobal);
  launchAt(10, Fill, block(32, Stream), Right, 8, 7);
  launchAt(11, Fill, block(32, Stream), Wrong, 9, 7);
  ASSERT_EQ(CUDA.StreamEndCapture(Stream, &Graph), cu::Success);
  ASSERT_EQ(CUDA.GraphInstantiate(&Exec, Graph, 0), cu::Success);
  CallTrace From = at(20);
  Guard->launchGraph(Stream, [&] { CUDA.GraphLaunch(Exec, Stream); }, &From);
  EXPECT_EQ(calls(), "  put in a graph at a.cu:11\n  replayed at a.cu:20\n  "
                     "allocated at a.cu:2\n");
  CUDA.GraphExecDestroy(Exec);
  CUDA.GraphDestroy(Graph);
}

TEST_F(ProvenanceTest, ALaunchIsNotLostBehindThousandsOfOthers) {
  launchAt(10, open("fill"), block(9), allocateAt(1, 8), 9, 7);
  auto Flood = [&](uint32_t Line) {
    for (uint32_t I = 0; I < 3 * LaunchHistory::KeptInFull; ++I)
      Guard->PastLaunches.record({Guard->currentContext(),
                                  at(Line),
                                  1,
                                  {{I, 1, 1}, {1, 1, 1}, 0},
                                  nullptr,
                                  LaunchHistory::WithBounds,
                                  false},
                                 {}, [] { return cu::Success; });
  };
  std::thread Other([&] {
    CUDA.CtxPushCurrent(GPU->Context);
    Flood(11);
  });
  Flood(12);
  Other.join();
  EXPECT_EQ(calls(), "  launched at a.cu:10\n");
}

TEST_F(ProvenanceTest, OldFreesAreForgottenAndLiveBuffersAreNot) {
  AllocationHistory &Past = Guard->PastAllocations;
  constexpr uint32_t Last = 3 * AllocationHistory::FreesKept;
  auto Buffer = [](uint32_t Id, ABI::Use Is = ABI::Use::Allocated) {
    return Allocations::Entry{4096, 8, 0, 0, Id, Is};
  };
  for (uint32_t Id = 1; Id <= Last; ++Id) {
    Past.noteAllocated(Buffer(Id), at(1));
    if (Id > 1)
      Past.noteFreed(Buffer(Id), at(2));
  }
  auto Said = [&](const Allocations::Entry &Of) {
    Provenance Calls;
    Text Lines;
    Past.explain(Of, Calls);
    Calls.describe(Lines);
    return std::string(Lines.str());
  };
  EXPECT_EQ(Said(Buffer(1)), "  allocated at a.cu:1\n");
  EXPECT_EQ(Said(Buffer(2, ABI::Use::Freed)), "");
  EXPECT_EQ(
      Said(Buffer(Last - AllocationHistory::FreesKept + 1, ABI::Use::Freed)),
      "  allocated at a.cu:1\n  freed at a.cu:2\n");
}

TEST_F(ProvenanceTest, JSONListsTheCalls) {
  launchAt(10, open("fill"), block(9), allocateAt(1, 8), 9, 7);
  llvm::json::Value Report =
      llvm::cantFail(llvm::json::parse(calls(/*AsJSON=*/true)));
  auto Call = [](int Line) -> llvm::json::Value {
    return llvm::json::Array{
        llvm::json::Object{{"is_node", false},
                           {"file", "a.cu"},
                           {"line", Line},
                           {"callers", llvm::json::Array()}}};
  };
  const llvm::json::Object &Fields = *Report.getAsObject();
  EXPECT_EQ(Fields.getInteger("argument"), 1);
  EXPECT_TRUE(*Fields.get("launched") == Call(10));
  EXPECT_TRUE(*Fields.get("allocated") == Call(1));
  EXPECT_FALSE(Fields.get("freed"));
}
