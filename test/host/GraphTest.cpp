//===- GraphTest.cpp - Kernels that run as nodes of a graph ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fixture.h"

using namespace ptxguard;
using namespace ptxguard::host;
using testing::HasSubstr;

namespace {
class Graphs : public RuntimeTest {
protected:
  ~Graphs() override {
    CUDA.GraphExecDestroy(Exec);
    CUDA.GraphDestroy(Graph);
  }

  void capture(llvm::function_ref<void()> Work) {
    CUDA.StreamBeginCapture(Stream, cu::CaptureModeGlobal);
    Work();
    ASSERT_EQ(CUDA.StreamEndCapture(Stream, &Graph), cu::Success);
    Guard->Known.noteGraph(Graph);
    ASSERT_EQ(CUDA.GraphInstantiate(&Exec, Graph, 0), cu::Success);
  }

  void fill(int *Out, int Count) {
    launch(open("fill"), block(32, Stream), Out, Count, 7);
  }

  std::string replay() {
    EXPECT_TRUE(
        Guard->launchGraph(Stream, [&] { CUDA.GraphLaunch(Exec, Stream); }));
    return reports();
  }

  CUstream Stream = newStream();
  CUgraph Graph = nullptr;
  CUgraphExec Exec = nullptr;
};
} // namespace

TEST_F(Graphs, CanHoldTheFirstLaunchOfAll) {
  int *Out = allocate(8), **Table = tableOf(allocate(8));
  capture([&] {
    launch(open("everything"), block(2, Stream), Table, 5);
    fill(Out, 9);
  });
  EXPECT_EQ(reports(), "");
  EXPECT_THAT(replay(), HasSubstr("at byte 32"));
  EXPECT_EQ((*Table)[6], 5);
}

TEST_F(Graphs, CheckPointersThatTheirNodesLoad) {
  int **Table = tableOf(allocate(10));
  capture([&] { launch(open("storeThrough"), block(1, Stream), Table, 9, 7); });
  EXPECT_EQ(replay(), "");
  *Table = allocate(9);
  EXPECT_THAT(replay(), HasSubstr("which has 36 bytes"));
}

TEST_F(Graphs, KeepThePartsThatTheirAllocatorHasHandedOutAgain) {
  int *Pool = allocate(100);
  capture([&] {
    Guard->Known.declare(uint64_t(Pool), 128);
    fill(Pool, 32);
    Guard->Known.undeclare(uint64_t(Pool));
    Guard->Known.declare(uint64_t(Pool), 16);
    fill(Pool, 4);
  });
  EXPECT_EQ(replay(), "");
  EXPECT_EQ(Pool[31], 7);
}

TEST_F(Graphs, AreCheckedAgainAtEachReplay) {
  int *Out = allocate(8);
  capture([&] { fill(Out, 8); });
  EXPECT_EQ(replay(), "");
  release(Out);
  EXPECT_THAT(replay(), HasSubstr("error: use-after-free"));
}

TEST_F(Graphs, FollowABufferThatOtherCodeRegrowsAndThenLaunches) {
  int *Out = allocate(8);
  capture([&] { fill(Out, 20); });
  CUDA.MemFree(CUdeviceptr(Out));
  ASSERT_EQ(allocateUnseen(20), Out);
  CUDA.GraphLaunch(Exec, Stream);
  EXPECT_EQ(reports(), "");
  EXPECT_EQ(Out[19], 7);
}

TEST_F(Graphs, AreNotJudgedByWhatWasAllocatedAfterTheirLaunch) {
  standin::settings().Stalled = true;
  int *Out = allocateInStream(20, Stream);
  capture([&] { fill(Out, 20); });
  Guard->launchGraph(Stream, [&] { CUDA.GraphLaunch(Exec, Stream); });
  CUDA.MemFreeAsync(CUdeviceptr(Out), Stream);
  ASSERT_EQ(allocateInStream(10, Stream), Out);
  // A graph on another stream gives the queued one a later table.
  CUstream Other = newStream();
  Guard->launchGraph(Other, [] {});
  CUDA.StreamSynchronize(Other);
  EXPECT_EQ(reports(), "");
}

TEST_F(Graphs, TakeTheProgramsOwnListOfArguments) {
  int *First = allocate(8), *Second = allocate(20), Count = 20, Value = 9;
  capture([&] { fill(First, 8); });
  CUgraphNode Node = nullptr;
  size_t One = 1;
  KernelNode Held{};
  CUDA.GraphGetNodes(Graph, &Node, &One);
  CUDA.GraphKernelNodeGetParams(Node, &Held);
  void *Own[] = {static_cast<void *>(&Second), &Count, &Value, nullptr};
  Held.Parameters = Own;
  ASSERT_EQ(CUDA.GraphExecKernelNodeSetParams(Exec, Node, &Held), cu::Success);
  EXPECT_EQ(replay(), "");
  EXPECT_EQ(Second[19], 9);
  ++Count;
  ASSERT_EQ(CUDA.GraphExecKernelNodeSetParams(Exec, Node, &Held), cu::Success);
  EXPECT_THAT(replay(), HasSubstr("which has 80 bytes"));
}

TEST_F(Graphs, AreProvedWhenTheyAreMadeOnlyIfThatIsAskedFor) {
  auto InCapture = [&](int Count) {
    int *Out = allocate(8);
    CUDA.GraphExecDestroy(Exec);
    CUDA.GraphDestroy(Graph);
    Kernel::EntryKind Started = Kernel::Narrow;
    capture([&] {
      Started = launch(open("fill"), block(32, Stream), Out, Count, 7).Started;
    });
    return Started;
  };
  EXPECT_EQ(InCapture(8), Kernel::Graph);

  RuntimeOptions Options;
  Options.GraphProof = true;
  restart(Options);
  Stream = newStream();
  EXPECT_EQ(InCapture(8), Kernel::Plain);
  EXPECT_EQ(replay(), "");
  EXPECT_EQ(InCapture(9), Kernel::Graph);
  EXPECT_THAT(replay(), HasSubstr("at byte 32"));
}

TEST_F(Graphs, BoundTheirOwnTemporaries) {
  int **Table = tableOf(nullptr), *Temporary = nullptr;
  capture([&] {
    *Table = Temporary = allocateInStream(10, Stream);
    fill(Temporary, 10);
    launch(open("storeThrough"), block(1, Stream), Table, 9, 7);
    releaseInStream(Temporary, Stream);
  });
  EXPECT_EQ(replay(), "");
  ++*Table;
  EXPECT_THAT(replay(), HasSubstr("which has 40 bytes"));
}

TEST_F(Graphs, AreNotSpoiledByAnEntryThatTheBlockIsTooLargeFor) {
  for (auto &[Name, Function] : GPU->Image.Functions)
    if (Name.find('$') != std::string::npos)
      Function.MaxThreads = 16;
  int *Out = allocate(8);
  capture([&] {
    EXPECT_TRUE(launch(open("fill"), block(32, Stream), Out, 8, 7).LostChecks);
  });
  EXPECT_EQ(replay(), "");
  EXPECT_EQ(Out[7], 7);
}
