//===- ProcessTest.cpp - What a guarded program prints and returns --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A process starts its runtime once, and a fault ends it, so each test runs in
// a child. The child calls the hooks as code built with the plugin does, and
// this file plays the part of the CUDA runtime library.
//
//===----------------------------------------------------------------------===//

#include "host/process/Process.h"
#include "Fixture.h"
#include "host/process/Hook.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"
#include <future>
#include <thread>

using namespace ptxguard;
using namespace ptxguard::host;
using testing::AllOf;
using testing::ExitedWithCode;
using testing::HasSubstr;
using testing::Not;

PTXGUARD_HOOK(cudaLaunchKernel, const void *, ABI::Dim3, ABI::Dim3, void **,
              size_t, CUstream);
PTXGUARD_HOOK(cudaMalloc, void **, size_t);
PTXGUARD_HOOK(cudaMallocManaged, void **, size_t, unsigned);
PTXGUARD_HOOK(cudaMalloc3D, PitchedPointer *, ArraySize);
PTXGUARD_HOOK(cudaGetKernel, void **, const void *);
PTXGUARD_HOOK(cudaFree, void *);
extern "C" int PTXGUARD_ENTRY(cudaDeviceReset)(int (*)(), FunctionFinder *);
PTXGUARD_HOOK(cudaGetFuncBySymbol, CUfunction *, const void *);
PTXGUARD_HOOK(cudaKernelSetAttributeForDevice, const void *, int, int, int);
PTXGUARD_HOOK(cudaGraphAddNode_in_12, CUgraphNode *, CUgraph,
              const CUgraphNode *, size_t, RuntimeAnyNode *);
PTXGUARD_HOOK(cudaGraphKernelNodeSetParams, CUgraphNode,
              const RuntimeKernelNode *);
PTXGUARD_HOOK(cudaGraphNodeGetParams, CUgraphNode, RuntimeAnyNode *);
extern "C" void PTXGUARD_ENTRY(__cudaUnregisterFatBinary)(void **,
                                                          void (*)(void **),
                                                          FunctionFinder *);
extern "C" FunctionFinder PTXGUARD_ENTRY(find);
extern "C" void PTXGUARD_ENTRY(poll)();

static exec::Device *GPU;
/// The library, or a function of it, that the runtime is not to find.
static const char *Hidden;

extern "C" {
/// A kernel's symbol is its name.
int cudaGetFuncBySymbol(CUfunction *Function, const void *Symbol) {
  *Function = GPU->function(static_cast<const char *>(Symbol));
  return *Function ? cu::Success : cu::NotFound;
}
/// An execution context points at its id.
int cudaExecutionCtxGetId(void *Context, unsigned long long *Id) {
  *Id = *static_cast<unsigned long long *>(Context);
  return 0;
}
int cudaGetLastError() { return 0; }
int cudaPeekAtLastError() { return 0; }

/// Takes the lock of each stream, as that of glibc 2.38 does.
int __wrap_fcloseall() { return std::fflush(nullptr); }

void *__real_dlopen(const char *Name, int Flags);
void *__real_dlsym(void *Library, const char *Name);
void *__wrap_dlopen(const char *Name, int Flags) {
  return Name && Hidden && !std::strcmp(Hidden, Name)
             ? nullptr
             : __real_dlopen(Name, Flags);
}
// A sanitizer calls this before it has started.
#ifdef __clang__
[[clang::disable_sanitizer_instrumentation]]
#endif
void *__wrap_dlsym(void *Library, const char *Name) {
  return Hidden && !std::strcmp(Hidden, Name) ? nullptr
                                              : __real_dlsym(Library, Name);
}
}

static int *allocate(size_t Count) {
  void *Memory = nullptr;
  PTXGUARD_ENTRY(cudaMalloc)(
      &Memory, Count * sizeof(int),
      [](void **Out, size_t Size) {
        return CUDA.MemAlloc(reinterpret_cast<CUdeviceptr *>(Out), Size);
      },
      PTXGUARD_ENTRY(find));
  return static_cast<int *>(Memory);
}

static void release(void *Memory) {
  PTXGUARD_ENTRY(cudaFree)(
      Memory, [](void *Old) { return CUDA.MemFree(CUdeviceptr(Old)); },
      PTXGUARD_ENTRY(find));
}

static int launchUnguarded(const void *Symbol, ABI::Dim3 Grid, ABI::Dim3 Block,
                           void **Parameters, size_t Shared, CUstream Stream) {
  std::fputs("launched by CUDA\n", stderr);
  LaunchConfig Config{{Grid, Block, uint32_t(Shared)}, Stream, nullptr, 0};
  return CUDA.LaunchKernelEx(&Config,
                             GPU->function(static_cast<const char *>(Symbol)),
                             Parameters, nullptr);
}

template <typename... Types>
static void launch(const char *Name, unsigned Threads, Types... Values) {
  void *Parameters[] = {static_cast<void *>(&Values)...};
  PTXGUARD_ENTRY(cudaLaunchKernel)(Name, {1, 1, 1}, {Threads, 1, 1}, Parameters,
                                   0, nullptr, launchUnguarded,
                                   PTXGUARD_ENTRY(find));
}

static void synchronize() {
  CUDA.CtxSynchronize();
  PTXGUARD_ENTRY(poll)();
  std::fputs("went on\n", stderr);
}

static void overrun() {
  launch("fill", 64, allocate(8), 64, 7);
  synchronize();
}

namespace {
class ProcessDeathTest : public testing::Test {
protected:
  [[noreturn]] void run(const std::string &Options,
                        llvm::function_ref<void()> Main) {
    setenv("PTXGUARD_OPTIONS", Options.c_str(), /*overwrite=*/1);
    GPU = new exec::Device(Kernels);
    Main();
    std::exit(0);
  }

  const exec::Program &Kernels = freshKernels();
};
} // namespace

TEST_F(ProcessDeathTest, ACorrectProgramHearsNothing) {
  auto Main = [] {
    launch("fill", 8, allocate(8), 8, 7);
    synchronize();
  };
  EXPECT_EXIT(run("", Main), ExitedWithCode(0), "^went on\n$");
}

TEST_F(ProcessDeathTest, TheFirstFaultEndsItWithOneReport) {
  EXPECT_EXIT(run("", overrun), ExitedWithCode(1),
              "^ptxguard: error: out-of-bounds global write of 4 bytes at "
              "[^\n]*host.cu:[0-9:]+\n(  [^\n]*\n)+$");
  EXPECT_EXIT(run("exitcode=42", overrun), ExitedWithCode(42), "error");
}

TEST_F(ProcessDeathTest, GoingOnCountsEachSiteAndStillFails) {
  auto Main = [] {
    for (int Round = 0; Round < 2; ++Round)
      launch("twoSites", 8, allocate(8) + 1, 3);
    synchronize();
  };
  EXPECT_EXIT(run("halt_on_error=0", Main), ExitedWithCode(1),
              AllOf(HasSubstr("went on"),
                    HasSubstr("6 threads stopped by the write"),
                    HasSubstr("10 threads stopped by the atomic")));
}

TEST_F(ProcessDeathTest, ManyThreadsGetOneReportAndOneCount) {
  auto Work = [] {
    CUDA.CtxPushCurrent(GPU->Context);
    auto **Table = reinterpret_cast<int **>(allocate(2));
    for (int Round = 0; Round < 10; ++Round) {
      int *Out = *Table = allocate(8);
      launch("everything", 8, Table, 0);
      launch("fill", 9, Out, 9, 7);
      CUDA.CtxSynchronize();
      PTXGUARD_ENTRY(poll)();
      release(Out);
    }
  };
  auto Main = [&] {
    std::array<std::thread, 6> Threads;
    for (std::thread &Each : Threads)
      Each = std::thread(Work);
    for (std::thread &Each : Threads)
      Each.join();
  };
  EXPECT_EXIT(
      run("halt_on_error=0", Main), ExitedWithCode(1),
      "^ptxguard: error: out-of-bounds global write[^\n]*\n(  [^\n]*\n)+"
      "[^\n]* 60 threads stopped by the write[^\n]*\n$");
}

TEST_F(ProcessDeathTest, AnExitWithoutWaitingStillReports) {
  auto Main = [] { launch("fill", 9, allocate(8), 9, 7); };
  EXPECT_EXIT(run("", Main), ExitedWithCode(1), "at byte 32");
  Hidden = "cuCtxRecordEvent";
  EXPECT_EXIT(run("", Main), ExitedWithCode(1), "at byte 32");
  Hidden = {};
}

TEST_F(ProcessDeathTest, AnExitDoesNotWaitForEver) {
  auto Main = [] {
    standin::settings().Stalled = true;
    launch("fill", 8, allocate(8), 8, 7);
  };
  EXPECT_EXIT(run("exit_wait_ms=2", Main), ExitedWithCode(0),
              "a kernel is still running");
}

TEST_F(ProcessDeathTest, AFailingExitWritesOutTheStreams) {
  auto Main = [] {
    std::fputs("buffered\n", fdopen(dup(STDERR_FILENO), "w"));
    overrun();
  };
  EXPECT_EXIT(run("halt_on_error=0", Main), ExitedWithCode(1), "buffered");
}

TEST_F(ProcessDeathTest, AFailingExitDoesNotWaitForABlockedReader) {
  auto Main = [] {
    overrun();
    std::promise<void> IsLocked;
    std::thread([&] {
      flockfile(stdin);
      IsLocked.set_value();
      pause();
    }).detach();
    IsLocked.get_future().wait();
    alarm(30);
  };
  EXPECT_EXIT(run("halt_on_error=0", Main), ExitedWithCode(1), "summary");
}

TEST_F(ProcessDeathTest, AResetReportsWhatWasStillQueued) {
  auto Main = [] {
    launch("fill", 9, allocate(8), 9, 7);
    PTXGUARD_ENTRY(cudaDeviceReset)(
        [] { return CUDA.CtxDestroy(GPU->Context); }, PTXGUARD_ENTRY(find));
  };
  EXPECT_EXIT(run("", Main), ExitedWithCode(1), "at byte 32");
}

TEST_F(ProcessDeathTest, TheHooksKnowWhatWasFreed) {
  auto Main = [] {
    int *Memory = allocate(8);
    launch("fill", 8, Memory, 8, 7);
    release(Memory);
    launch("fill", 8, Memory, 8, 7);
  };
  EXPECT_EXIT(run("", Main), ExitedWithCode(1), "use-after-free");
}

TEST_F(ProcessDeathTest, PaddingKeepsSmallAllocationsApartAndIsNotTheirs) {
  auto Main = [] {
    int *First = allocate(128), *Second = allocate(128);
    std::fputs(First + 128 == Second ? "touching\n" : "apart\n", stderr);
    launch("fill", 1, First + 128, 1, 7);
    synchronize();
  };
  EXPECT_EXIT(run("", Main), ExitedWithCode(1),
              "^apart.*at byte 512 .*has 512 bytes");
  EXPECT_EXIT(run("pad_allocations=0", Main), ExitedWithCode(0), "^touching");
}

TEST_F(ProcessDeathTest, ManagedMemoryKeepsItsSize) {
  auto Main = [] {
    void *Memory = nullptr;
    PTXGUARD_ENTRY(cudaMallocManaged)(
        &Memory, 4096, /*Flags=*/1,
        [](void **Out, size_t Size, unsigned) {
          std::fprintf(stderr, "%zu bytes\n", Size);
          return CUDA.MemAlloc(reinterpret_cast<CUdeviceptr *>(Out), Size);
        },
        PTXGUARD_ENTRY(find));
  };
  EXPECT_EXIT(run("", Main), ExitedWithCode(0), "^4096 bytes");
}

TEST_F(ProcessDeathTest, ALoadedPointerToTheEndOfAPaddedBufferIsChecked) {
  auto Main = [] {
    auto **Table = reinterpret_cast<int **>(allocate(2));
    *Table = allocate(128) + 128;
    launch("storeThrough", 1, Table, -1, 7);
    synchronize();
    launch("storeThrough", 1, Table, 0, 7);
  };
  EXPECT_EXIT(run("", Main), ExitedWithCode(1),
              "went on.*at byte 512 .*has 512 bytes");
}

TEST_F(ProcessDeathTest, ALoadedPointerHasTheBoundsOfItsVolume) {
  auto Allocate = [](PitchedPointer *Out, ArraySize Size) {
    *Out = {nullptr, 16, Size.Width, Size.Height};
    return CUDA.MemAlloc(reinterpret_cast<CUdeviceptr *>(&Out->Pointer),
                         Out->Pitch * Size.Height * Size.Depth);
  };
  auto Main = [&] {
    PitchedPointer Volume{};
    PTXGUARD_ENTRY(cudaMalloc3D)(&Volume, {10, 3, 2}, Allocate,
                                 PTXGUARD_ENTRY(find));
    auto **Table = reinterpret_cast<int **>(allocate(2));
    *Table = static_cast<int *>(Volume.Pointer);
    launch("storeThrough", 1, Table, 23, 7);
    synchronize();
    launch("storeThrough", 1, Table, 24, 7);
  };
  EXPECT_EXIT(run("", Main), ExitedWithCode(1),
              "went on.*at byte 96 .*has 96 bytes");
}

/// A handle for \p Symbol, at a lower address than any symbol on the stack.
static const char *handleOf(const char *Symbol) {
  static char Opaque[] = "no symbol";
  void *Handle = nullptr;
  PTXGUARD_ENTRY(cudaGetKernel)(
      &Handle, Symbol,
      [](void **Out, const void *) {
        *Out = Opaque;
        return 0;
      },
      PTXGUARD_ENTRY(find));
  return static_cast<const char *>(Handle);
}

TEST_F(ProcessDeathTest, AKernelIsKnownByItsHandleToo) {
  auto Main = [] { launch(handleOf("fill"), 9, allocate(8), 9, 7); };
  EXPECT_EXIT(run("", Main), ExitedWithCode(1), "at byte 32");
}

// A program finds the nodes of a graph by comparing their kernels with symbols.
TEST_F(ProcessDeathTest, AHandleDoesNotReplaceTheSymbolOfAKernel) {
  auto Main = [] {
    const char Symbol[] = "fill";
    launch(Symbol, 8, allocate(8), 8, 7);
    launch(handleOf(Symbol), 8, allocate(8), 8, 7);
    if (Process::get()->symbolOf(GPU->function(Symbol)) == Symbol)
      std::fputs("kept its symbol\n", stderr);
  };
  EXPECT_EXIT(run("", Main), ExitedWithCode(0), "kept its symbol");
}

TEST_F(ProcessDeathTest, AnUnloadedLibraryTakesOnlyItsOwnKernels) {
  auto Main = [] {
    const char Elsewhere[] = "twoSites";
    Process &P = *Process::get();
    for (const char *Symbol : {"fill", +Elsewhere})
      P.kernelOf(Symbol, PTXGUARD_ENTRY(find));
    PTXGUARD_ENTRY(__cudaUnregisterFatBinary)(
        nullptr, [](void **) {}, PTXGUARD_ENTRY(find));
    for (const char *Name : {"fill", "twoSites"})
      if (P.symbolOf(GPU->function(Name)))
        std::fprintf(stderr, "knows %s\n", Name);
  };
  EXPECT_EXIT(run("", Main), ExitedWithCode(0), "^knows twoSites\n$");
}

TEST_F(ProcessDeathTest, TheLastLibraryToGoLeavesNothingInTheDriver) {
  static standin::Inventory Before;
  // As for a library that is closed, this runs after the runtime's handler.
  auto Unload = [] {
    auto Extra = [] {
      standin::Inventory Now = standin::inventory();
      return Now.Allocations + Now.Registrations + Now.Streams + Now.Events -
             Before.Allocations - Before.Registrations - Before.Streams -
             Before.Events;
    };
    std::fputs(Extra() ? "holds some\n" : "holds none\n", stderr);
    PTXGUARD_ENTRY(__cudaUnregisterFatBinary)(
        nullptr, [](void **) {}, PTXGUARD_ENTRY(find));
    std::fputs(Extra() ? "holds some\n" : "holds none\n", stderr);
    if (static_cast<ABI::ModuleState *>(
            GPU->Image.Globals.at(ABI::StateName).Address)
            ->Log)
      std::fputs("left a pointer to its log\n", stderr);
  };
  auto Main = [&] {
    std::atexit(Unload);
    auto **Table = reinterpret_cast<int **>(allocate(2));
    *Table = allocate(70);
    Before = standin::inventory();
    launch("everything", 64, Table, 6);
  };
  EXPECT_EXIT(run("", Main), ExitedWithCode(0), "^holds some\nholds none\n$");
}

/// The test counts the question, since a kernel takes seconds to give one up.
TEST_F(ProcessDeathTest, AQuestionThatWasGivenUpIsMentionedOnce) {
  auto Main = [] {
    launch("fill", 8, allocate(8), 8, 7);
    synchronize();
    auto *State = static_cast<ABI::ModuleState *>(
        GPU->Image.Globals.at(ABI::StateName).Address);
    __atomic_fetch_add(&State->Log->Confirmed.Host->NumAbandoned, 1,
                       __ATOMIC_RELAXED);
  };
  EXPECT_EXIT(run("", Main), ExitedWithCode(0),
              "^went on\nptxguard: warning: an access that may be out of "
              "bounds went unchecked[^\n]*\n$");
}

TEST_F(ProcessDeathTest, TheSharedMemoryModeReachesTheCheckedEntry) {
  constexpr int SharedMemoryMode = 17;
  auto Set = [](const void *, int, int Value, int) {
    return CUDA.FuncSetAttribute(GPU->function("fill"), SharedMemoryMode,
                                 Value);
  };
  auto Main = [&] {
    const char *Handle = handleOf("fill");
    launch(Handle, 8, allocate(8), 8, 7);
    PTXGUARD_ENTRY(cudaKernelSetAttributeForDevice)(Handle, 16, 3, 0, Set,
                                                    PTXGUARD_ENTRY(find));
    int Mode = 0;
    CUDA.FuncGetAttribute(&Mode, SharedMemoryMode,
                          GPU->function("fill$checked"));
    std::exit(Mode);
  };
  EXPECT_EXIT(run("", Main), ExitedWithCode(3), "^$");
}

/// Adds a node that overruns, as \p Change leaves it.
static CUgraphNode addOverrun(llvm::function_ref<void(RuntimeAnyNode &)> Change,
                              CUgraph Graph) {
  int *Out = allocate(8), Count = 9, Value = 7;
  void *Parameters[] = {static_cast<void *>(&Out), &Count, &Value};
  RuntimeAnyNode Wanted{};
  Wanted.Kernel.Launch = {
      "fill", {{1, 1, 1}, {9, 1, 1}, 0}, Parameters, nullptr};
  Change(Wanted);
  auto ByCUDA = [](CUgraphNode *, CUgraph, const CUgraphNode *, size_t,
                   RuntimeAnyNode *) {
    std::fputs("added by CUDA\n", stderr);
    return 0;
  };
  CUgraphNode Node = nullptr;
  PTXGUARD_ENTRY(cudaGraphAddNode_in_12)(&Node, Graph, nullptr, 0, &Wanted,
                                         ByCUDA, PTXGUARD_ENTRY(find));
  return Node;
}

static CUgraph newGraph() {
  CUgraph Graph = nullptr;
  CUDA.GraphCreate(&Graph, 0);
  return Graph;
}

static auto overrunInGraph(void (*Change)(RuntimeAnyNode &)) {
  return [Change] {
    CUgraph Graph = newGraph();
    addOverrun(Change, Graph);
    CUgraphExec Ready = nullptr;
    CUDA.GraphInstantiate(&Ready, Graph, 0);
    CUDA.GraphLaunch(Ready, nullptr);
  };
}

TEST_F(ProcessDeathTest, ANodeIsGuardedByAnyHandleInTheCurrentContext) {
  auto AsItIs = [](RuntimeAnyNode &) {};
  auto ByKernel = [](RuntimeAnyNode &Node) {
    Node.Kernel.Launch.Symbol = handleOf("fill");
    Node.Kernel.HandleType = RuntimeKernelNodeV2::IsKernel;
  };
  auto ByFunction = [](RuntimeAnyNode &Node) {
    CUfunction Function = nullptr;
    PTXGUARD_ENTRY(cudaGetFuncBySymbol)(&Function, "fill", cudaGetFuncBySymbol,
                                        PTXGUARD_ENTRY(find));
    Node.Kernel.Launch.Symbol = Function;
    Node.Kernel.HandleType = RuntimeKernelNodeV2::IsFunction;
  };
  auto InThisContext = [](RuntimeAnyNode &Node) {
    static unsigned long long Id;
    CUDA.CtxGetId(GPU->Context, &Id);
    Node.Kernel.Context = &Id;
  };
  for (auto *Change : {+AsItIs, +ByKernel, +ByFunction, +InThisContext})
    EXPECT_EXIT(run("", overrunInGraph(Change)), ExitedWithCode(1),
                "at byte 32");
}

TEST_F(ProcessDeathTest, ANodeThatTheDriverCannotBeToldOfIsLeftToCUDAAloud) {
  auto Expect = [&](void (*Change)(RuntimeAnyNode &), const char *Reason) {
    EXPECT_EXIT(run("", overrunInGraph(Change)), ExitedWithCode(0),
                std::string("^ptxguard: warning: fill runs without its checks "
                            "of global memory, since its graph node ") +
                    Reason + ".*\nadded by CUDA\n$");
  };
  static unsigned long long OtherId = -1;
  Expect([](RuntimeAnyNode &Node) { Node.Kernel.Context = &OtherId; },
         "names another context");
  Expect([](RuntimeAnyNode &Node) { Node.Kernel.HandleType = 4; },
         "sets a field");
  Expect([](RuntimeAnyNode &Node) { Node.Rest[0] = 1; }, "sets a field");
  Expect(
      [](RuntimeAnyNode &Node) {
        std::swap(Node.Kernel.Launch.Extra, Node.Kernel.Launch.Parameters);
      },
      "has its arguments in 'extra'");
}

TEST_F(ProcessDeathTest, AFunctionOfAnotherContextIsLeftToCUDA) {
  auto Foreign = [](RuntimeAnyNode &Node) {
    CUfunction Function = nullptr;
    auto Get = [](CUfunction *Out, const void *) {
      static char Other;
      *Out = reinterpret_cast<CUfunction>(&Other);
      return 0;
    };
    PTXGUARD_ENTRY(cudaGetFuncBySymbol)(&Function, "fill", Get,
                                        PTXGUARD_ENTRY(find));
    Node.Kernel.Launch.Symbol = Function;
  };
  EXPECT_EXIT(run("", overrunInGraph(Foreign)), ExitedWithCode(0),
              "added by CUDA");
}

TEST_F(ProcessDeathTest, ANodeShowsTheProgramItsOwnKernel) {
  auto Get = [](CUgraphNode Node, RuntimeAnyNode *Out) {
    KernelNode Held{};
    CUDA.GraphKernelNodeGetParams(Node, &Held);
    Out->Kernel = {{Held.Function, Held.Shape, Held.Parameters, nullptr},
                   nullptr,
                   RuntimeKernelNodeV2::IsFunction};
    return 0;
  };
  auto Main = [&] {
    RuntimeAnyNode Seen{};
    PTXGUARD_ENTRY(cudaGraphNodeGetParams)(
        addOverrun([](RuntimeAnyNode &) {}, newGraph()), &Seen, Get,
        PTXGUARD_ENTRY(find));
    std::fputs(static_cast<const char *>(Seen.Kernel.Launch.Symbol), stderr);
    std::exit(Seen.Kernel.HandleType);
  };
  EXPECT_EXIT(run("", Main), ExitedWithCode(RuntimeKernelNodeV2::IsSymbol),
              "^fill$");
}

TEST_F(ProcessDeathTest, ANodeKeepsItsOwnArgumentsWhenItsEntryChanges) {
  auto Main = [] {
    GPU->Image.Functions.at("fill$graph").MaxThreads = 9;
    CUgraphNode Node = addOverrun([](RuntimeAnyNode &) {}, newGraph());
    KernelNode Before{}, After{};
    CUDA.GraphKernelNodeGetParams(Node, &Before);
    RuntimeKernelNode Larger{
        "fill", {{1, 1, 1}, {10, 1, 1}, 0}, Before.Parameters, nullptr};
    PTXGUARD_ENTRY(cudaGraphKernelNodeSetParams)(Node, &Larger, nullptr,
                                                 PTXGUARD_ENTRY(find));
    CUDA.GraphKernelNodeGetParams(Node, &After);
    std::exit(After.Function == Before.Function
                  ? 0
                  : *static_cast<int *>(After.Parameters[2]));
  };
  EXPECT_EXIT(run("", Main), ExitedWithCode(7), "in this shape");
}

TEST_F(ProcessDeathTest, ALogFileTakesTheReportAsJSON) {
  llvm::SmallString<64> Path;
  ASSERT_FALSE(llvm::sys::fs::createTemporaryFile("ptxguard", "log", Path));
  llvm::FileRemover Remover(Path);
  EXPECT_EXIT(run("json=1:log_path='" + std::string(Path) + "'", overrun),
              ExitedWithCode(1), "^$");
  llvm::json::Value Report = llvm::cantFail(
      llvm::json::parse((*llvm::MemoryBuffer::getFile(Path))->getBuffer()));
  EXPECT_EQ(Report.getAsObject()->getString("cause"), "out-of-bounds");
  EXPECT_EQ(Report.getAsObject()->getInteger("size"), 32);
  EXPECT_EQ(Report.getAsObject()->getString("object_kind"), "argument");
}

TEST_F(ProcessDeathTest, AReportThatTheLogCannotTakeGoesToStderr) {
  EXPECT_EXIT(run("log_path=/dev/full", overrun), ExitedWithCode(1),
              "^ptxguard: warning: cannot write to log_path '/dev/full': No "
              "space left.*\nptxguard: error: out-of-bounds global write");
  EXPECT_EXIT(run("json:log_path=/dev/full", overrun), ExitedWithCode(1),
              "^[{].*\"warning\".*[}]\n[{].*\"fault\".*[}]\n$");
}

TEST_F(ProcessDeathTest, TheProgramDoesNotPrintOverALogThatIsItsOutput) {
  llvm::SmallString<64> Path;
  ASSERT_FALSE(llvm::sys::fs::createTemporaryFile("ptxguard", "log", Path));
  llvm::FileRemover Remover(Path);
  auto Main = [&] {
    ASSERT_TRUE(std::freopen(Path.c_str(), "w", stdout));
    overrun();
    std::puts("the program's own line");
  };
  EXPECT_EXIT(run("halt_on_error=0:log_path=/dev/stdout", Main),
              ExitedWithCode(1), "went on");
  EXPECT_THAT((*llvm::MemoryBuffer::getFile(Path))->getBuffer().str(),
              AllOf(testing::StartsWith("ptxguard: error: out-of-bounds"),
                    HasSubstr("\nthe program's own line\n")));
}

TEST_F(ProcessDeathTest, BadOptionsEndItAtOnce) {
  EXPECT_EXIT(run("halt=0", overrun), ExitedWithCode(2),
              "unknown option 'halt'");
  EXPECT_EXIT(run("exitcode=256", overrun), ExitedWithCode(2), "0 to 255");
  EXPECT_EXIT(run("log_path=/no/such/folder/log", overrun), ExitedWithCode(2),
              "cannot open log_path");
}

TEST_F(ProcessDeathTest, WithoutAFitDriverLaunchesAreLeftToCUDA) {
  auto Main = [] { launch("fill", 8, allocate(8), 8, 7); };
  Hidden = "libcuda.so.1";
  EXPECT_EXIT(run("", Main), ExitedWithCode(0), "^launched by CUDA\n$");
  Hidden = "cuFuncGetName";
  EXPECT_EXIT(run("", Main), ExitedWithCode(0),
              "the CUDA driver has no cuFuncGetName.*launched by CUDA");
  Hidden = {};
}

TEST_F(ProcessDeathTest, WithoutDeviceMemoryALaunchRunsUncheckedAndSaysSo) {
  auto Main = [] {
    int *Out = allocate(8);
    standin::settings().MemoryBytes = 8 * sizeof(int);
    launch("fill", 8, Out, 8, 7);
    synchronize();
    std::exit(Out[7]);
  };
  EXPECT_EXIT(run("", Main), ExitedWithCode(7),
              AllOf(HasSubstr("warning: a kernel runs without its checks"),
                    Not(HasSubstr("error:"))));
}
