//===- LibrariesTest.cpp - Tests of the supervision of other runtimes -----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// This program has a host runtime of its own, as a guarded library has. That
// starts once, so each test runs in a child.
//
//===----------------------------------------------------------------------===//

#include "Executor/Device.h"
#include "host/process/Hook.h"
#include "host/process/Process.h"
#include "ptxguard/ptxguard.h"
#include "llvm/Support/FileUtilities.h"
#include "gmock/gmock.h"

using namespace ptxguard;
using namespace ptxguard::host;
using testing::ExitedWithCode;

PTXGUARD_HOOK(cudaLaunchKernel, const void *, ABI::Dim3, ABI::Dim3, void **,
              size_t, CUstream);
extern "C" void PTXGUARD_ENTRY(poll)();
extern "C" int32_t PTXGUARD_ENTRY(enter)(ABI::CallSite *);

static constexpr char Kernels[] = R"(
  target triple = "nvptx64-nvidia-cuda"
  define ptx_kernel void @fill(ptr %out) {
    %i = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
    %element = getelementptr i32, ptr %out, i32 %i
    store i32 1, ptr %element
    ret void
  }
  define ptx_kernel void @fillFirst(ptr %table) {
    %out = load ptr, ptr %table
    %i = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
    %element = getelementptr i32, ptr %out, i32 %i
    store i32 1, ptr %element
    ret void
  })";

static exec::Device *GPU;
/// What a pool allocator divides.
static CUdeviceptr Segment;

/// Launches and waits.
static void run(const char *Name, unsigned Threads, CUdeviceptr Pointer) {
  void *Parameters[] = {&Pointer};
  PTXGUARD_ENTRY(cudaLaunchKernel)(Name, {1, 1, 1}, {Threads, 1, 1}, Parameters,
                                   0, nullptr, nullptr, [](const void *Name) {
                                     return GPU->function(
                                         static_cast<const char *>(Name));
                                   });
  exec::Device::CUDA.CtxSynchronize();
  PTXGUARD_ENTRY(poll)();
}

/// The size of the buffer of the next fault, or 0 if there is none.
static uint64_t overrunBuffer() {
  bool HadFault = ptxguard_has_fault();
  ptxguard_fault *Taken = ptxguard_take_fault();
  EXPECT_EQ(HadFault, Taken != nullptr);
  uint64_t Size = Taken ? Taken->size : 0;
  ptxguard_fault_free(Taken);
  ptxguard_rearm();
  return Size;
}

[[noreturn]] static void inChild(bool Supervises, void (*Main)()) {
  if (Supervises)
    ptxguard_supervise_libraries();
  GPU = new exec::Device(*new exec::Program(
      llvm::cantFail(exec::Program::compile(Kernels, "default<O2>"))));
  exec::Device::CUDA.MemAlloc(&Segment, 4096);
  Main();
  std::exit(testing::Test::HasFailure() ? 2 : 0);
}

static void overrunAPart() {
  ptxguard_note_part(Segment, 40);
  run("fill", 11, Segment);
}

TEST(LibrariesDeathTest, AreLeftAloneUnlessThatIsAskedFor) {
  auto Main = [] { run("fill", 2, Segment + 4092); };
  EXPECT_EXIT(inChild(false, Main), ExitedWithCode(1), "^ptxguard: error: ");
}

TEST(LibrariesDeathTest, LeaveEachFaultToBeTaken) {
  auto Main = [] {
    for (int Round = 0; Round < 2; ++Round) {
      overrunAPart();
      EXPECT_EQ(overrunBuffer(), 40U);
      EXPECT_EQ(overrunBuffer(), 0U);
    }
    EXPECT_EQ(ptxguard_supervised_count(), 1U);
  };
  EXPECT_EXIT(inChild(true, Main), ExitedWithCode(0), "^$");
}

TEST(LibrariesDeathTest, NameTheirOwnLineAndTheDevice) {
  auto Main = [] {
    setenv("SLURM_PROCID", "2", 1);
    setenv("SLURM_STEP_NUM_TASKS", "4", 1);
    ABI::CallSite Site{nullptr, "extension.cu", 12, 1, 0};
    PTXGUARD_ENTRY(enter)(&Site);
    overrunAPart();
    ptxguard_fault *Taken = ptxguard_take_fault();
    ASSERT_NE(Taken, nullptr);
    std::fputs(Taken->message, stderr);
    ptxguard_fault_free(Taken);
  };
  EXPECT_EXIT(inChild(true, Main), ExitedWithCode(0),
              "\n  launched at extension.cu:12\n.*on rank 2 of 4, .*device 0");
}

TEST(LibrariesDeathTest, HaveNoFaultIfItIsSuppressed) {
  auto Main = [] {
    llvm::SmallString<64> Path;
    int File = -1;
    ASSERT_FALSE(
        llvm::sys::fs::createTemporaryFile("known", "supp", File, Path));
    llvm::FileRemover Remover(Path);
    llvm::raw_fd_ostream(File, /*shouldClose=*/true) << "kernel:fill";
    setenv("PTXGUARD_OPTIONS", ("suppressions='" + Path + "'").str().c_str(),
           1);
    overrunAPart();
    EXPECT_EQ(overrunBuffer(), 0U);
  };
  EXPECT_EXIT(inChild(true, Main), ExitedWithCode(0),
              "^ptxguard: suppressed: 1 fault by kernel:fill");
}

TEST(LibrariesDeathTest, PrintAFaultThatNobodyTakes) {
  EXPECT_EXIT(inChild(true, overrunAPart), ExitedWithCode(1),
              "^ptxguard: error: out-of-bounds global write");
}

TEST(LibrariesDeathTest, CatchUpWithThePartsBeforeALaunch) {
  auto Main = [] {
    ptxguard_note_part(Segment, 40);
    run("fill", 10, Segment);
    for (CUdeviceptr Begin : {Segment, Segment + 512, Segment + 1024}) {
      ptxguard_note_part(Begin, 8);
      ptxguard_note_part(Begin, 0);
    }
    ptxguard_note_part(Segment, 1200);
    run("fill", 300, Segment);
    EXPECT_EQ(overrunBuffer(), 0U);
    run("fill", 301, Segment);
    EXPECT_EQ(overrunBuffer(), 1200U);
    ptxguard_note_part(Segment, 0);
    run("fill", 1024, Segment);
    EXPECT_EQ(overrunBuffer(), 0U);
  };
  EXPECT_EXIT(inChild(true, Main), ExitedWithCode(0), "^$");
}

TEST(LibrariesDeathTest, HearOfEachChangeOnceTheyLookPointersUp) {
  auto Main = [] {
    CUdeviceptr Part = Segment + 1024;
    ptxguard_note_part(Segment, 8);
    ptxguard_note_part(Part, 40);
    *reinterpret_cast<CUdeviceptr *>(Segment) = Part;
    run("fillFirst", 11, Segment);
    EXPECT_EQ(overrunBuffer(), 40U);
    ptxguard_note_part(Part, 0);
    ptxguard_note_part(Part, 80);
    EXPECT_EQ(Process::get()->Guard.Known.find(Part)->Size, 80U);
  };
  EXPECT_EXIT(inChild(true, Main), ExitedWithCode(0), "^$");
}
