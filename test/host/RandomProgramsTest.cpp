//===- RandomProgramsTest.cpp - Random host programs on the stand-in ------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A few programs share a process, so that what the runtime remembers of one can
// mislead it in the next. gpu/driver/random_programs.cu runs them on a GPU.
//
//===----------------------------------------------------------------------===//

#include "Executor/Device.h"
#include "Random/HostProgram.h"
#include "host/process/Process.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/MemoryBuffer.h"
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace ptxguard;
using namespace ptxguard::host;
using namespace ptxguard::host::random;
namespace cl = llvm::cl;

static cl::opt<uint64_t> FirstSeed("seed", cl::init(0),
                                   cl::desc("The seed of the first program"));
static cl::opt<unsigned> Programs("programs", cl::init(1000),
                                  cl::desc("How many random programs to run"));
static cl::opt<unsigned>
    Together("together", cl::init(10),
             cl::desc("How many share a process, as on a GPU"));
static cl::opt<unsigned> Jobs("jobs", cl::init(4),
                              cl::desc("How many of them to run at once"));
static cl::opt<unsigned> MostFailures("failures", cl::init(3),
                                      cl::desc("Stop after this many fail"));

PTXGUARD_HOOK(cudaMalloc, void **, size_t);
PTXGUARD_HOOK(cudaMallocHost, void **, size_t);
PTXGUARD_HOOK(cudaMallocAsync, void **, size_t, CUstream);
PTXGUARD_HOOK(cudaFree, void *);
PTXGUARD_HOOK(cudaFreeHost, void *);
PTXGUARD_HOOK(cudaFreeAsync, void *, CUstream);
PTXGUARD_HOOK(cudaLaunchKernel, const void *, ABI::Dim3, ABI::Dim3, void **,
              size_t, CUstream);
PTXGUARD_HOOK(cudaGraphAddKernelNode, CUgraphNode *, CUgraph,
              const CUgraphNode *, size_t, const RuntimeKernelNode *);
PTXGUARD_HOOK(cudaGraphKernelNodeGetParams, CUgraphNode, RuntimeKernelNode *);
PTXGUARD_HOOK(cudaGraphKernelNodeSetParams, CUgraphNode,
              const RuntimeKernelNode *);
PTXGUARD_HOOK(cudaGraphExecKernelNodeSetParams, CUgraphExec, CUgraphNode,
              const RuntimeKernelNode *);
PTXGUARD_HOOK(cudaGraphInstantiate, CUgraphExec *, CUgraph, unsigned long long);
PTXGUARD_HOOK(cudaGraphExecUpdate, CUgraphExec, CUgraph, void *);
PTXGUARD_HOOK(cudaGraphLaunch, CUgraphExec, CUstream);
extern "C" int PTXGUARD_ENTRY(cudaDeviceReset)(int (*)(), FunctionFinder *);
extern "C" void PTXGUARD_ENTRY(poll)();

static const TestDriver &API = exec::Device::CUDA;
static std::optional<exec::Device> GPU;

/// A kernel's symbol is its name.
static CUfunction find(const void *Symbol) {
  return GPU->function(static_cast<const char *>(Symbol));
}

/// A call as the plugin routes it.
template <typename Hook, typename Function, typename... Types>
static int route(Hook *Routed, Function Real, Types... Values) {
  int Result = Routed(Values..., Real, find);
  PTXGUARD_ENTRY(poll)();
  return Result;
}

/// For a call that the host runtime must not have to leave to CUDA.
static constexpr auto Unreached = [](auto...) { return cu::NotFound; };

static CUdeviceptr *asAddress(void **Pointer) {
  return reinterpret_cast<CUdeviceptr *>(Pointer);
}

namespace {
/// Plays the part of the CUDA runtime library.
class StandInBackend : public Backend {
public:
  explicit StandInBackend(exec::Program &Kernels) : Kernels(Kernels) {
    GPU.emplace(Kernels);
  }

  /// Forgets the reports, in place of having copies of the kernels.
  bool takeUnreportedKernels() override {
    return !Process::get()->Guard.currentContext()->clearFaults();
  }

  void enterThread() override { CUDA.CtxPushCurrent(GPU->Context); }

  int reset() override {
    int Result = route(PTXGUARD_ENTRY(cudaDeviceReset), [] {
      GPU.reset();
      return cu::Success;
    });
    Kernels.reset();
    GPU.emplace(Kernels);
    return Result;
  }

  int synchronize() override {
    int Result = CUDA.CtxSynchronize();
    PTXGUARD_ENTRY(poll)();
    return Result;
  }

  int allocate(Memory Kind, void **Pointer, size_t Size,
               CUstream Stream) override {
    auto OnDevice = [](void **Out, size_t Size) {
      return API.MemAlloc(asAddress(Out), Size);
    };
    auto Pinned = [](void **Out, size_t Size) {
      return API.MemHostAlloc(Out, Size, 0);
    };
    auto Pooled = [](void **Out, size_t Size, CUstream Stream) {
      return API.MemAllocAsync(asAddress(Out), Size, Stream);
    };
    if (Kind == Memory::Device)
      return route(PTXGUARD_ENTRY(cudaMalloc), OnDevice, Pointer, Size);
    if (Kind == Memory::Pinned)
      return route(PTXGUARD_ENTRY(cudaMallocHost), Pinned, Pointer, Size);
    return route(PTXGUARD_ENTRY(cudaMallocAsync), Pooled, Pointer, Size,
                 Stream);
  }

  int release(Memory Kind, void *Pointer, CUstream Stream) override {
    auto OnDevice = [](void *Old) { return API.MemFree(CUdeviceptr(Old)); };
    auto Pooled = [](void *Old, CUstream Stream) {
      return API.MemFreeAsync(CUdeviceptr(Old), Stream);
    };
    if (Kind == Memory::Device)
      return route(PTXGUARD_ENTRY(cudaFree), OnDevice, Pointer);
    if (Kind == Memory::Pinned)
      return route(PTXGUARD_ENTRY(cudaFreeHost), CUDA.MemFreeHost, Pointer);
    return route(PTXGUARD_ENTRY(cudaFreeAsync), Pooled, Pointer, Stream);
  }

  const void *symbolOf(StoreKernel Kernel) override { return nameOf(Kernel); }

  int launch(const RuntimeKernelNode &Launch, CUstream Stream) override {
    return route(PTXGUARD_ENTRY(cudaLaunchKernel), Unreached, Launch.Symbol,
                 Launch.Shape.Grid, Launch.Shape.Block, Launch.Parameters,
                 size_t(0), Stream);
  }

  int beginCapture(CUstream Stream, int Mode) override {
    return CUDA.StreamBeginCapture(Stream, Mode);
  }
  int endCapture(CUstream Stream, CUgraph *Graph) override {
    return CUDA.StreamEndCapture(Stream, Graph);
  }
  int addNode(CUgraphNode *Node, CUgraph Graph, const CUgraphNode *Dependencies,
              size_t Count, const RuntimeKernelNode &Launch) override {
    return route(PTXGUARD_ENTRY(cudaGraphAddKernelNode), Unreached, Node, Graph,
                 Dependencies, Count, &Launch);
  }
  int getNode(CUgraphNode Node, RuntimeKernelNode &Launch) override {
    return route(PTXGUARD_ENTRY(cudaGraphKernelNodeGetParams), Unreached, Node,
                 &Launch);
  }
  int setNode(CUgraphNode Node, const RuntimeKernelNode &Launch) override {
    return route(PTXGUARD_ENTRY(cudaGraphKernelNodeSetParams), Unreached, Node,
                 &Launch);
  }
  int setNode(CUgraphExec Exec, CUgraphNode Node,
              const RuntimeKernelNode &Launch) override {
    return route(PTXGUARD_ENTRY(cudaGraphExecKernelNodeSetParams), Unreached,
                 Exec, Node, &Launch);
  }
  int instantiate(CUgraphExec *Exec, CUgraph Graph) override {
    return route(PTXGUARD_ENTRY(cudaGraphInstantiate), CUDA.GraphInstantiate,
                 Exec, Graph, 0ULL);
  }
  int update(CUgraphExec Exec, CUgraph Graph) override {
    UpdateResult Why{};
    auto Real = [](CUgraphExec Exec, CUgraph Graph, void *Why) {
      return API.GraphExecUpdate(Exec, Graph, static_cast<UpdateResult *>(Why));
    };
    return route(PTXGUARD_ENTRY(cudaGraphExecUpdate), Real, Exec, Graph, &Why);
  }
  int replay(CUgraphExec Exec, CUstream Stream) override {
    return route(PTXGUARD_ENTRY(cudaGraphLaunch), CUDA.GraphLaunch, Exec,
                 Stream);
  }
  int destroy(CUgraphExec Exec) override { return CUDA.GraphExecDestroy(Exec); }
  int destroy(CUgraph Graph) override { return CUDA.GraphDestroy(Graph); }

  void closeGate(CUstream) override {
    standin::settings().Stalled = standin::settings().AreCopiesStalled = true;
    Waits = standin::waits();
  }
  bool openGate() override {
    standin::settings().Stalled = standin::settings().AreCopiesStalled = false;
    return standin::waits() == Waits;
  }

private:
  exec::Program &Kernels;
  uint64_t Waits = 0;
};

struct Child {
  uint64_t Seed;
  /// Takes what it prints.
  std::FILE *Output;
};
} // namespace

[[noreturn]] static void runChild(const Child &Self, exec::Program &Kernels,
                                  Tally &Totals) {
  dup2(fileno(Self.Output), STDERR_FILENO);
  alarm(60);
  Log Reports;
  StandInBackend Runtime(Kernels);
  Session Alone{Runtime, Reports, Totals, /*PrintsSteps=*/true};
  for (unsigned I = 0; I < Together; ++I)
    HostProgram(Alone, Self.Seed + I).run();
  std::_Exit(0);
}

static std::string describeFailure(const Child &Failed, int Status) {
  auto Output = llvm::MemoryBuffer::getOpenFile(fileno(Failed.Output), "", -1);
  std::string Text = Output ? (*Output)->getBuffer().str() : "";
  if (WIFSIGNALED(Status))
    Text += "FAIL: seed " + std::to_string(Failed.Seed) + ": " +
            strsignal(WTERMSIG(Status)) + '\n';
  return Text +
         "Repeat it with --gtest_filter='Random*' --programs=1 --together=" +
         std::to_string(Together) + " --seed=" + std::to_string(Failed.Seed);
}

TEST(RandomPrograms, AgreeWithTheOracle) {
  exec::Program Kernels =
      llvm::cantFail(exec::Program::compileFile("stores", "default<O2>"));
  void *Page = mmap(nullptr, sizeof(Tally), PROT_READ | PROT_WRITE,
                    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(Page, MAP_FAILED);
  Tally &Totals = *new (Page) Tally;

  std::map<pid_t, Child> Running;
  unsigned Started = 0, Failures = 0;
  do {
    while (Running.size() < std::max(1U, +Jobs) && Started < Programs &&
           Failures < MostFailures) {
      Child New{FirstSeed + Started, std::tmpfile()};
      Started += std::max(1U, +Together);
      ASSERT_TRUE(New.Output);
      std::fflush(stdout);
      pid_t Id = fork();
      ASSERT_GE(Id, 0);
      if (!Id)
        runChild(New, Kernels, Totals);
      Running[Id] = New;
    }
    int Status = 0;
    if (auto Ended = Running.extract(wait(&Status))) {
      if (Status) {
        ++Failures;
        ADD_FAILURE() << describeFailure(Ended.mapped(), Status);
      }
      std::fclose(Ended.mapped().Output);
    }
  } while (!Running.empty() || (Started < Programs && Failures < MostFailures));

  if (Programs.getNumOccurrences())
    std::fputs(Totals.describe().c_str(), stdout);
  // A generator that has stopped reaching something would still pass.
  if (!Failures && Programs >= Programs.getDefault().getValue()) {
    for (int Which = 0; Which < Tally::FirstLimit; ++Which)
      EXPECT_GT(Totals.Counts[Which], 0U) << Tally::nameOf(Which);
    // This one is granted only after a miss, and to many programs.
    EXPECT_LT(Totals.Counts[Tally::Overtaken] * 5,
              Totals.Counts[Tally::FaultInGraph]);
  }
  munmap(Page, sizeof(Tally));
}
