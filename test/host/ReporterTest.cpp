//===- ReporterTest.cpp - Suppressions, jobs and terminals ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A process starts its runtime once, so each test runs in a child.
//
//===----------------------------------------------------------------------===//

#include "Fixture.h"
#include "host/process/Hook.h"
#include "host/process/Process.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"
#include <fcntl.h>
#include <fstream>
#include <sys/wait.h>

using namespace ptxguard;
using namespace ptxguard::host;
using testing::AllOf;
using testing::ContainsRegex;
using testing::ExitedWithCode;
using testing::HasSubstr;
using testing::Not;

extern "C" int32_t PTXGUARD_ENTRY(enter)(ABI::CallSite *);
extern "C" void PTXGUARD_ENTRY(leave)(int32_t);

static exec::Device *GPU;

static CUfunction findKernel(const void *Name) {
  return GPU->function(static_cast<const char *>(Name));
}

/// Runs a kernel of kernels/known.cu on \p Out, and waits for it.
static void launchOn(CUdeviceptr Out, const char *Name, unsigned Threads) {
  Process &P = *Process::get();
  void *Parameters[] = {&Out};
  P.Guard.launch(*P.kernelOf(Name, findKernel),
                 {{{1, 1, 1}, {Threads, 1, 1}, 0}, nullptr, nullptr, 0},
                 Parameters);
  if (CUDA.CtxSynchronize() && !P.Guard.Suppressed.empty())
    std::fputs("the context is lost\n", stderr);
  P.Reports.poll();
}

/// The buffer has room for 8 threads.
static CUdeviceptr launch(const char *Name, unsigned Threads = 11) {
  CUdeviceptr Out = 0;
  CUDA.MemAlloc(&Out, 8 * sizeof(int));
  Process::get()->Guard.Known.noteAllocated(Out, 8 * sizeof(int));
  launchOn(Out, Name, Threads);
  return Out;
}

static auto launching(const std::vector<const char *> &Names) {
  return [Names] {
    for (const char *Name : Names)
      launch(Name);
  };
}

static const exec::Program &kernelsAt(const std::string &Level) {
  static std::map<std::string, exec::Program> Compiled;
  if (!Compiled.count(Level))
    Compiled.emplace(Level, llvm::cantFail(exec::Program::compileFile(
                                "known", "default<" + Level + ">", "")));
  return Compiled.at(Level);
}

namespace {
/// Each child works in a folder of its own test.
class ReporterDeathTest : public testing::Test {
protected:
  ReporterDeathTest() {
    EXPECT_FALSE(llvm::sys::fs::createUniqueDirectory("ptxguard", Folder));
  }
  ~ReporterDeathTest() override {
    EXPECT_FALSE(llvm::sys::fs::remove_directories(Folder));
  }

  std::string pathOf(const std::string &Name) const {
    return (Folder + "/" + Name).str();
  }
  std::string contentsOf(const std::string &Name) const {
    auto File = llvm::MemoryBuffer::getFile(pathOf(Name));
    return File ? (*File)->getBuffer().str() : "no such file";
  }

  [[noreturn]] void run(const std::string &Options,
                        llvm::function_ref<void()> Main) {
    clearenv();
    for (const std::string &Each : Environment)
      putenv(const_cast<char *>(Each.c_str()));
    setenv("PTXGUARD_OPTIONS", Options.c_str(), /*overwrite=*/1);
    GPU = new exec::Device(*Kernels);
    if (!chdir(Folder.c_str()))
      Main();
    std::exit(0);
  }

  [[noreturn]] void suppress(const char *Lines, llvm::function_ref<void()> Main,
                             const std::string &Options = "") {
    std::ofstream(pathOf("known.supp")) << Lines;
    run("suppressions=known.supp:" + Options, Main);
  }

  llvm::SmallString<64> Folder;
  std::vector<std::string> Environment;
  const exec::Program *Kernels = &kernelsAt("O2");
};
} // namespace

TEST_F(ReporterDeathTest, ASuppressedFaultIsOnlyCounted) {
  for (const char *Level : {"O0", "O2"}) {
    Kernels = &kernelsAt(Level);
    for (std::string Rule :
         {"kernel:kno*", "function:known", "function:put", "function:lib::put",
          "file:known.cu", "file:known.cu:5", "out-of-bounds:known"})
      EXPECT_EXIT(
          suppress(("#\n" + Rule).c_str(), launching({"known", "known"})),
          ExitedWithCode(0),
          AllOf(testing::StartsWith("ptxguard: suppressed: 6 faults by " +
                                    Rule + " (known.supp:2)\n"),
                ContainsRegex("\nptxguard: note: [^\n]*recover[^\n]*"
                              "ignorelist[^\n]*\n$")));
  }
}

TEST_F(ReporterDeathTest, AFaultThatNoLineNamesStillHalts) {
  for (const char *Rule : {"kernel:put", "kernel:know", "function:lib::*x",
                           "file:known.cu:6", "file:own.cu", "null-pointer:*"})
    EXPECT_EXIT(suppress(Rule, launching({"known", "callsOut"}), "exitcode=7"),
                ExitedWithCode(7), "^ptxguard: error: [^\n]*\n(  [^\n]*\n)+$");
}

TEST_F(ReporterDeathTest, ASuppressedKernelDoesNotHideAnotherAtItsSite) {
  EXPECT_EXIT(suppress("kernel:known", launching({"known", "fresh"})),
              ExitedWithCode(1),
              "^ptxguard: error: .*  in fresh, .*3 faults by kernel:known");
}

TEST_F(ReporterDeathTest, ASuppressedCauseDoesNotHideAnotherAtItsSite) {
  auto Main = [] {
    launch("known");
    launchOn(0, "known", 1);
  };
  EXPECT_EXIT(suppress("out-of-bounds:known", Main), ExitedWithCode(1),
              "^ptxguard: error: null-pointer");
}

TEST_F(ReporterDeathTest, ASuppressedMisalignmentDoesNotHideAnOverrun) {
  auto Main = [] {
    launchOn(launch("atByte", 1) + 1, "atByte", 1);
    launch("atByte");
  };
  EXPECT_EXIT(suppress("misaligned:atByte", Main), ExitedWithCode(1),
              "^ptxguard: error: out-of-bounds.* 1 fault by misaligned:atByte");
}

TEST_F(ReporterDeathTest, AThreadThatRecoversGoesOnToItsNextFault) {
  exec::Program Recovering = llvm::cantFail(
      exec::Program::compileFile("known", "default<O2>", "recover"));
  Kernels = &Recovering;
  EXPECT_EXIT(suppress("function:put", launching({"known"})), ExitedWithCode(0),
              "^ptxguard: suppressed: 3 faults[^\n]*\n$");
  auto Main = [] { launchOn(launch("known", 1) + 32, "twoFaults", 1); };
  EXPECT_EXIT(suppress("function:put", Main), ExitedWithCode(1),
              "^ptxguard: error: [^\n]*known.cu:42:");
}

TEST_F(ReporterDeathTest, ARefusedCallCanBeSuppressedByItsPlace) {
  auto Main = [] {
    static ABI::CallSite Sites[] = {{nullptr, "vendor/a.cu", 7, 1, 0},
                                    {nullptr, "main.cu", 9, 1, 0}};
    for (int Index : {0, 0, 1}) {
      Process &P = *Process::get();
      int32_t Depth = PTXGUARD_ENTRY(enter)(&Sites[Index]);
      P.noteRefusal("cudaMemset", nullptr, 1, [](Text &Why, Provenance &) {
        Why.add("too long");
        return true;
      });
      PTXGUARD_ENTRY(leave)(Depth);
    }
  };
  EXPECT_EXIT(suppress("file:vendor", Main), ExitedWithCode(0),
              "^ptxguard: warning: [^\n]*main.cu:9: too long\n"
              "ptxguard: suppressed: 2 refused calls by file:vendor[^\n]*\n$");
}

TEST_F(ReporterDeathTest, ASiteIsStillReportedOnce) {
  EXPECT_EXIT(suppress("kernel:other", launching({"known", "fresh"}),
                       "halt_on_error=0"),
              ExitedWithCode(1),
              "^ptxguard: error: [^\n]*\n(  [^\n]*\n)+[^\n]* 6 threads "
              "stopped[^\n]*\n$");
}

TEST_F(ReporterDeathTest, AKernelCoversTheFunctionsThatOnlySuchKernelsCall) {
  EXPECT_EXIT(suppress("kernel:callsOut", launching({"callsOut"})),
              ExitedWithCode(0), "3 faults by kernel:callsOut");
  EXPECT_EXIT(
      suppress("kernel:first*\nkernel:second*", launching({"firstCaller"})),
      ExitedWithCode(0), "3 faults by kernel:first");
  for (const char *Rule : {"kernel:firstCaller", "kernel:lib::*"})
    EXPECT_EXIT(suppress(Rule, launching({"secondCaller"})), ExitedWithCode(1),
                "in lib::putForBoth");
}

TEST_F(ReporterDeathTest, SuppressedSitesLeaveRoomForANewOne) {
  auto Main = [] {
    launch("manySites", 70);
    launch("fresh");
  };
  EXPECT_EXIT(suppress("function:oneOfMany", Main), ExitedWithCode(1),
              "  in fresh, .* 70 faults by function:oneOfMany");
}

TEST_F(ReporterDeathTest, CountsOutlastTheClearingOfTheLog) {
  auto Main = [] {
    for (int Round = 0; Round < 2; ++Round) {
      launch("manySites", 70);
      launch("known");
      Process::get()->Guard.currentContext()->clearFaults();
    }
  };
  EXPECT_EXIT(suppress("kernel:manySites\nkernel:known", Main),
              ExitedWithCode(0),
              "^[^\n]* 140 faults by kernel:manySites[^\n]*\n[^\n]* 6 faults");
}

TEST_F(ReporterDeathTest, ASuppressedFaultThatCostsTheContextSaysSo) {
  EXPECT_EXIT(
      suppress("kernel:waits", launching({"waits"})), ExitedWithCode(0),
      "warning: a fault that kernel:waits .known.supp:1. suppresses has "
      "cost the CUDA context.*recover.*1 fault by kernel:waits");
}

TEST_F(ReporterDeathTest, TheCountsComeAsJSONOrNotAtAll) {
  const char *Lines = "kernel:known\nfile:a\"b\n";
  EXPECT_EXIT(suppress(Lines, launching({"known"}), "print_suppressions=0"),
              ExitedWithCode(0), "^$");
  EXPECT_EXIT(
      suppress(Lines, launching({"known"}), "json:print_unused_suppressions"),
      ExitedWithCode(0),
      testing::StartsWith(
          R"({"version":1,"event":"suppressed","suppression":"kernel:known",)"
          R"("file":"known.supp","line":1,"count":3,"calls":0})"
          "\n"
          R"({"version":1,"event":"suppressed","suppression":"file:a\"b",)"
          R"("file":"known.supp","line":2,"count":0,"calls":0})"
          "\n"));
}

TEST_F(ReporterDeathTest, AnAccessOnAnIgnoreListHappensAndAnotherIsReported) {
  std::ofstream(pathOf("ignore")) << "fun:lib::put\n";
  auto Main = [] {
    CUdeviceptr Whole = 0;
    CUDA.MemAlloc(&Whole, 16 * sizeof(int));
    Process::get()->Guard.Known.declare(Whole, 8 * sizeof(int));
    auto *Values = reinterpret_cast<int *>(Whole);
    Values[10] = 0;
    launchOn(Whole, "known", 11);
    std::fprintf(stderr, "wrote %d\n", Values[10]);
    launchOn(Whole, "callsOut", 11);
  };
  for (const char *Pipeline : {"default<O0>", "default<O2>"}) {
    exec::Program Listed = llvm::cantFail(exec::Program::compileFile(
        "known", Pipeline, "ignorelist=" + pathOf("ignore")));
    Kernels = &Listed;
    EXPECT_EXIT(run("", Main), ExitedWithCode(1),
                "^wrote 1\nptxguard: error: [^\n]*known.cu:7:");
  }
}

TEST_F(ReporterDeathTest, ABadFileEndsItAtOnce) {
  EXPECT_EXIT(suppress("\nkernal:known", launching({"known"})),
              ExitedWithCode(2), "known.supp:2: unknown type 'kernal'");
  for (std::string Path : {"absent", "/", "/dev/zero"})
    EXPECT_EXIT(run("suppressions=" + Path, launching({"known"})),
                ExitedWithCode(2), "cannot read suppressions '" + Path + "': ");
}

TEST_F(ReporterDeathTest, TheInnermostLauncherGivesTheRank) {
  const std::pair<std::vector<std::string>, std::string> Jobs[] = {
      {{"OMPI_COMM_WORLD_RANK=3", "OMPI_COMM_WORLD_SIZE=8", "SLURM_PROCID=0"},
       "3 of 8"},
      {{"PMI_RANK=2", "PMI_SIZE=4"}, "2 of 4"},
      {{"PMIX_RANK=5"}, "5"},
      {{"SLURM_PROCID=1", "SLURM_STEP_NUM_TASKS=2", "RANK=7"}, "1 of 2"},
      {{"SLURM_PROCID=1", "SLURM_STEP_NUM_TASKS=2", "RANK=9", "WORLD_SIZE=16"},
       "9 of 16"},
      {{"SLURM_PROCID=1", "SLURM_STEP_NUM_TASKS=2", "RANK=0", "WORLD_SIZE=1"},
       "1 of 2"}};
  for (const auto &[Variables, Rank] : Jobs) {
    Environment = Variables;
    EXPECT_EXIT(run("", launching({"known"})), ExitedWithCode(1),
                "^ptxguard: error: out-of-bounds global write of 4 bytes at "
                "known.cu:5:[0-9]+\n.*\n  on rank " +
                    Rank +
                    ", host [^ ]+, pid [0-9]+, device 0 .0000:1A:00.0.\n$");
  }
}

TEST_F(ReporterDeathTest, AProcessAloneNamesOnlyOneDeviceOfSeveral) {
  Environment = {"RANK=0", "WORLD_SIZE=1", "LOCAL_RANK=0", "PMI_RANK=none"};
  EXPECT_EXIT(run("", launching({"known"})), ExitedWithCode(1),
              Not(HasSubstr("  on ")));
  auto Main = [&] {
    standin::settings().VisibleDevices = 2;
    delete GPU;
    GPU = new exec::Device(*Kernels, 1);
    launch("known");
  };
  EXPECT_EXIT(run("", Main), ExitedWithCode(1),
              "\n  on device 1 .0000:1B:00.0.\n$");
}

TEST_F(ReporterDeathTest, EachRankCanHaveAFileOfJSON) {
  Environment = {"PMI_RANK=2", "PMI_SIZE=4", "JOB=17"};
  EXPECT_EXIT(
      run("json:halt_on_error=0:log_path=%q{JOB}.%r.log", launching({"known"})),
      ExitedWithCode(1), "^$");
  std::string Log = contentsOf("17.2.log");
  llvm::SmallVector<llvm::StringRef> Lines;
  llvm::StringRef(Log).split(Lines, '\n', -1, /*KeepEmpty=*/false);
  EXPECT_EQ(Lines.size(), 2U);
  for (llvm::StringRef Line : Lines) {
    llvm::json::Value Report = llvm::cantFail(llvm::json::parse(Line));
    EXPECT_EQ(Report.getAsObject()->getInteger("rank"), 2);
    EXPECT_EQ(Report.getAsObject()->getInteger("world_size"), 4);
    EXPECT_EQ(Report.getAsObject()->getInteger("device"), 0);
    EXPECT_EQ(Report.getAsObject()->getString("host"),
              Job::ofThisProcess().Host);
  }
}

TEST_F(ReporterDeathTest, OtherPercentSignsStandForThemselves) {
  ASSERT_FALSE(llvm::sys::fs::create_directory(pathOf("50%passed")));
  EXPECT_EXIT(run("log_path=50%passed/a%20%%%%r%r%", launching({"known"})),
              ExitedWithCode(1), "^$");
  EXPECT_THAT(contentsOf("50%passed/a%20%%%r0%"), HasSubstr("error"));
  EXPECT_EXIT(run("log_path=absent/%p", launching({"known"})),
              ExitedWithCode(2), "cannot open log_path");
}

TEST_F(ReporterDeathTest, AForkedChildHasItsOwnFileAndASilentOneHasNone) {
  auto Main = [] {
    Process::get();
    if (pid_t Child = fork()) {
      waitpid(Child, nullptr, 0);
      std::exit(access(("log." + std::to_string(Child)).c_str(), F_OK) ||
                !access(("log." + std::to_string(getpid())).c_str(), F_OK));
    }
    if (!chdir("/"))
      Process::get()->Reports.say("note", "from the child");
  };
  EXPECT_EXIT(run("log_path=log.%p", Main), ExitedWithCode(0), "^$");
}

/// Each process writes lines of its own letter, longer than a pipe holds.
TEST_F(ReporterDeathTest, ReportsThatShareAPipeOrAFileStayWhole) {
  constexpr int Processes = 12, Each = 4;
  constexpr size_t Length = 150000;
  auto Main = [] {
    for (int Rank = 0; Rank < Processes; ++Rank)
      if (!fork()) {
        for (int Round = 0; Round < Each; ++Round)
          Process::get()->Reports.say(
              "note", "%s", std::string(Length, char('A' + Rank)).c_str());
        _exit(0);
      }
  };
  auto CountWhole = [&](std::istream &&Log) {
    int Whole = 0;
    for (std::string Line; std::getline(Log, Line);)
      Whole += !Line.empty() &&
               Line == "ptxguard: note: " + std::string(Length, Line.back());
    return Whole;
  };
  for (int Flags : {0, O_NONBLOCK}) {
    auto ThroughPipe = [&] {
      int Ends[2];
      if (pipe(Ends) || fcntl(Ends[1], F_SETFL, Flags))
        return;
      std::ifstream Reader("/proc/self/fd/" + std::to_string(Ends[0]));
      dup2(Ends[1], STDERR_FILENO);
      Main();
      close(Ends[1]);
      close(STDERR_FILENO);
      _exit(CountWhole(std::move(Reader)));
    };
    EXPECT_EXIT(run("", ThroughPipe), ExitedWithCode(Processes * Each), "");
  }
  auto ToFile = [&] {
    Main();
    while (wait(nullptr) > 0) {
    }
    _exit(CountWhole(std::ifstream("log")));
  };
  EXPECT_EXIT(run("log_path=log", ToFile), ExitedWithCode(Processes * Each),
              "^$");
}

TEST_F(ReporterDeathTest, OnlyTextOnATerminalQuotesTheSource) {
  std::ofstream(pathOf("known.cu")) << "\n\n\n\n"
                                    << std::string(90, 'x') << '\n';
  const timespec LongAgo[2] = {};
  ASSERT_EQ(utimensat(AT_FDCWD, pathOf("known.cu").c_str(), LongAgo, 0), 0);
  int Terminal = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK);
  if (Terminal < 0)
    GTEST_SKIP() << "this machine has no pseudo-terminals";
  ASSERT_EQ(unlockpt(Terminal), 0);
  std::string Path = ptsname(Terminal);
  int KeptOpen = open(Path.c_str(), O_RDWR | O_NOCTTY);
  auto Shown = [&](const std::string &Options) {
    EXPECT_EXIT(run(Options + ":log_path=" + Path, launching({"known"})),
                ExitedWithCode(1), "^$");
    // The mark shows that all before it has arrived.
    EXPECT_EQ(write(KeptOpen, "@", 1), 1);
    std::string All;
    for (char Byte = 0; Byte != '@';)
      if (read(Terminal, &Byte, 1) == 1 && Byte != '\r')
        All += Byte;
    return All;
  };
  EXPECT_THAT(Shown(""), ContainsRegex("^ptxguard: error: [^\n]*\n"
                                       "    5 \\| x{90}\n      \\| +\\^\n  "));
  EXPECT_THAT(Shown("json"), AllOf(HasSubstr("fault"), Not(HasSubstr("xxx"))));
  EXPECT_EXIT(run("", launching({"known"})), ExitedWithCode(1),
              Not(HasSubstr("xxx")));
  close(KeptOpen);
  close(Terminal);
}
