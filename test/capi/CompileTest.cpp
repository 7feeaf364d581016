//===- CompileTest.cpp - Tests of the C API for compiling -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ptxguard/ptxguard.h"
#include "llvm-c/BitWriter.h"
#include "llvm-c/Core.h"
#include "llvm-c/IRReader.h"
#include "llvm/Config/llvm-config.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include <atomic>
#include <csignal>
#include <string>
#include <thread>
#include <vector>

using testing::HasSubstr;
using testing::Not;

namespace {

/// Compiles on construction, for sm_90 unless an option says otherwise.
class Compiled {
public:
  explicit Compiled(const std::vector<std::string> &Modules,
                    std::vector<const char *> Options = {}) {
    std::vector<ptxguard_input> Inputs;
    Inputs.reserve(Modules.size());
    for (const std::string &Text : Modules)
      Inputs.push_back({"in.ll", Text.data(), Text.size()});
    Options.insert(Options.begin(), "arch=sm_90");
    ptxguard_result *Result = nullptr;
    Status = ptxguard_compile(Inputs.data(), Inputs.size(), Options.data(),
                              Options.size(), &Result);
    size_t Size = 0;
    const char *Start = ptxguard_result_output(Result, &Size);
    Output.assign(Start, Size);
    Log = ptxguard_result_log(Result);
    ptxguard_result_free(Result);
  }

  ptxguard_status Status;
  std::string Output, Log;
};

const std::string Triple = "target triple = \"nvptx64-nvidia-cuda\"\n";

/// A kernel `k(float *p)` as LLVM 7 wrote it.
std::string kernel(const std::string &Body, const std::string &Rest = "") {
  return Triple + "define void @k(float* %p) {\n" + Body + "\nret void\n}\n" +
         Rest + R"(
         !nvvm.annotations = !{!0}
         !0 = !{void (float*)* @k, !"kernel", i32 1})";
}

const std::string Simple = kernel("store float 1.0, float* %p");

std::string applying(const std::string &Function) {
  return kernel("%x = load float, float* %p\n%y = call float @" + Function +
                    "(float %x)\nstore float %y, float* %p",
                "declare float @" + Function + "(float)");
}

TEST(Compile, ReadsTypedPointers) {
  Compiled C({Simple});
  ASSERT_EQ(C.Status, PTXGUARD_SUCCESS) << C.Log;
  EXPECT_THAT(C.Output, HasSubstr(".entry k("));
  EXPECT_THAT(C.Output, HasSubstr(".target sm_90"));
  EXPECT_EQ(C.Log, "");
}

std::string callingInBothBranches(const std::string &Callee) {
  std::string Arm = " = call i32 " + Callee + "()\nbr label %end\n";
  std::string Head = R"(%t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
                        %low = icmp ult i32 %t, 5
                        br i1 %low, label %a, label %b
                        )";
  std::string End =
      "end: %m = phi i32 [%x, %a], [%y, %b]\nstore i32 %m, ptr %p";
  return kernel(Head + "a: %x" + Arm + "b: %y" + Arm + End,
                "declare i32 @activemask()");
}

TEST(Compile, KeepsWarpOperationsInTheirBranches) {
  for (const char *Callee :
       {R"(asm sideeffect "activemask.b32 $0;", "=r")", "@activemask"}) {
    Compiled C({callingInBothBranches(Callee)}, {"bounds=off", "emit=ir"});
    EXPECT_THAT(C.Output, HasSubstr("br i1 %low")) << C.Log;
  }
}

TEST(Compile, ReadsItsOwnBitcode) {
  Compiled Bitcode({Simple}, {"emit=bitcode"});
  EXPECT_THAT(Compiled({Bitcode.Output}).Output, HasSubstr(".entry k("));
}

TEST(Compile, TakesEveryArchitectureOfTheToolkit) {
  for (std::string Arch : {"sm_75", LLVM_VERSION_MAJOR > 21 ? "sm_88" : "sm_87",
                           "sm_90a", "sm_100", "sm_120"})
    EXPECT_THAT(Compiled({Simple}, {("arch=" + Arch).c_str()}).Output,
                HasSubstr(".target " + Arch));
}

TEST(Compile, LinksModules) {
  std::string Library = Triple + R"(define float @twice(float %x) {
    %y = fadd float %x, %x
    ret float %y })";
  Compiled Whole({applying("twice"), Library});
  EXPECT_THAT(Whole.Output, HasSubstr("add.f32"));
  EXPECT_THAT(Whole.Output, Not(HasSubstr("twice")));
  EXPECT_THAT(Compiled({applying("twice"), Library}, {"relocatable"}).Output,
              HasSubstr(".visible .func  (.param .b32 func_retval0) twice("));

  Compiled Clash({Library, Library});
  EXPECT_EQ(Clash.Status, PTXGUARD_INVALID_INPUT);
  EXPECT_THAT(Clash.Log, HasSubstr("'twice': symbol multiply defined"));
}

TEST(Compile, LinksLibdeviceInTheModeAskedFor) {
  std::string Root = applying("__nv_sqrtf");
  Compiled Precise({Root});
  if (Precise.Log.find("found no CUDA toolkit") != std::string::npos)
    GTEST_SKIP() << Precise.Log;
  EXPECT_THAT(Precise.Output, HasSubstr("sqrt.rn.f32"));
  EXPECT_THAT(Compiled({Root}, {"prec-sqrt=off", "ftz"}).Output,
              HasSubstr("sqrt.approx.ftz.f32"));
}

TEST(Compile, RoundsAsLibNVVMDoes) {
  struct Case {
    std::string Code;
    std::vector<const char *> Options;
    const char *Instruction;
  };
  const char *Divide = "%z = fdiv float %x, %y";
  const char *Root = "%z = call float @llvm.nvvm.sqrt.f(float %x)";
  const char *MultiplyAdd = "%m = fmul contract float %x, %y\n"
                            "%z = fadd contract float %m, %x";
  const char *Unmarked = "%m = fmul float %x, %y\n%z = fadd float %m, %x";
  const Case Cases[] = {
      {Divide, {}, "div.rn.f32"},
      {Divide, {"prec-div=off"}, "div.full.f32"},
      {Divide, {"prec-div=off", "ftz"}, "div.full.ftz.f32"},
      {"%z = fdiv float 1.0, %y", {"prec-div=off"}, "rcp.approx.f32"},
      {Root, {}, "sqrt.rn.f32"},
      {Root, {"prec-sqrt=off"}, "sqrt.approx.f32"},
      {MultiplyAdd, {}, "fma.rn.f32"},
      {MultiplyAdd, {"fma=off"}, "mul.rn.f32"},
      {MultiplyAdd, {"fma=marked"}, "fma.rn.f32"},
      {Unmarked, {}, "fma.rn.f32"},
      {Unmarked, {"fma=marked"}, "mul.rn.f32"},
  };
  for (const Case &Each : Cases) {
    Compiled C({kernel("%x = load volatile float, ptr %p\n"
                       "%y = load volatile float, ptr %p\n" +
                       Each.Code + "\nstore float %z, ptr %p")},
               Each.Options);
    EXPECT_THAT(C.Output, HasSubstr(Each.Instruction)) << C.Log;
  }
}

TEST(Compile, NamesAMissingLibdevice) {
  EXPECT_THAT(Compiled({applying("__nv_sinf")}, {"libdevice=/no/such"}).Log,
              HasSubstr("__nv_sinf needs libdevice: '/no/such'"));
}

TEST(Compile, ClearsAHugeArrayAtOnce) {
  Compiled C({kernel(R"(
    %a = alloca [200000 x float]
    store [200000 x float] zeroinitializer, [200000 x float]* %a
    call void @use([200000 x float]* %a))",
                     "declare void @use([200000 x float]*)")},
             {"emit=ir", "locals=off"});
  EXPECT_THAT(C.Output, HasSubstr("i8 0, i64 800000"));
}

TEST(Compile, LowersTheIntrinsicsOfLibNVVM) {
  auto Shuffle = [](const std::string &Mode) {
    return kernel("%x = load i32, i32* %p\n"
                  "%s = call {i32, i1} @llvm.nvvm.shfl.sync.i32(i32 -1, i32 " +
                      Mode + R"(, i32 %x, i32 1, i32 31)
      %in = extractvalue {i32, i1} %s, 1
      %v = call {i32, i1} @llvm.nvvm.vote.sync(i32 -1, i32 3, i1 %in)
      %ballot = extractvalue {i32, i1} %v, 0
      store i32 %ballot, i32* %p)",
                  R"(
      declare {i32, i1} @llvm.nvvm.shfl.sync.i32(i32, i32, i32, i32, i32)
      declare {i32, i1} @llvm.nvvm.vote.sync(i32, i32, i1))");
  };
  Compiled C({Shuffle("2")});
  EXPECT_THAT(C.Output, HasSubstr("shfl.sync.down.b32"));
  EXPECT_THAT(C.Output, HasSubstr("vote.sync.ballot.b32"));
  EXPECT_THAT(Compiled({Shuffle("%x")}).Log, HasSubstr("not a constant"));
}

TEST(Compile, RefusesBadInputWithoutPrinting) {
  std::string Bitcode = Compiled({Simple}, {"emit=bitcode"}).Output;
  const std::pair<std::string, std::string> Cases[] = {
      {"", "is empty"},
      {" \r\n", "is empty"},
      {std::string("\177ELF\0\0\1", 7), "binary data"},
      {std::string("\xFF\xFEt\0", 4), "UTF-16"},
      {Simple.substr(0, 70), "cut off"},
      {Bitcode.substr(0, Bitcode.size() / 8 * 4), "cut off"},
      {"define void @f() { ret void }", "names no target"},
      {"target triple = \"x86_64-linux\"", "is for x86_64"},
      {Triple + "@g = global " + std::string(100000, '{'), "more than 256"},
      {applying("llvm.nvvm.unheard.of"), "LLVM does not have"},
      {kernel("%a = add i32 %b, 1\n%b = add i32 %a, 1",
              "!llvm.module.flags = !{!1}\n"
              "!1 = !{i32 2, !\"Debug Info Version\", i32 3}"),
       "does not dominate"},
  };
  for (const auto &[Text, Cause] : Cases) {
    testing::internal::CaptureStderr();
    Compiled C({Text});
    EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
    EXPECT_EQ(C.Status, PTXGUARD_INVALID_INPUT) << Cause;
    EXPECT_THAT(C.Log, testing::StartsWith("in.ll:"));
    EXPECT_THAT(C.Log, HasSubstr(Cause));
    EXPECT_EQ(C.Output, "");
  }
}

TEST(Compile, TakesAByteOrderMarkAndATerminator) {
  EXPECT_EQ(Compiled({"\xEF\xBB\xBF" + Simple + '\0'}).Output,
            Compiled({Simple}).Output);
}

TEST(Compile, NeverWritesAVersionOfPTXThatLacksTheArchitecture) {
  Compiled C({Simple}, {"arch=sm_90", "ptx=7.0"});
  if (LLVM_VERSION_MAJOR == 21) {
    EXPECT_THAT(C.Output, HasSubstr(".version 7.8"));
  } else {
    EXPECT_EQ(C.Status, PTXGUARD_INVALID_ARGUMENT);
    EXPECT_THAT(C.Log, HasSubstr("error: "));
  }
}

TEST(Compile, RefusesBadArguments) {
  for (const char *Option :
       {"arch=sm_13", "arch=90", "opt-level=4", "ptx=8", "ptx=9.9", "ptx=0.0",
        "ptx=8.5.1", "emit=elf", "ftz=maybe", "bonds=off",
        static_cast<const char *>(nullptr)}) {
    Compiled C({Simple}, {Option});
    EXPECT_EQ(C.Status, PTXGUARD_INVALID_ARGUMENT) << Option;
    EXPECT_THAT(C.Log, HasSubstr("error: "));
  }
  EXPECT_EQ(Compiled({}).Status, PTXGUARD_INVALID_ARGUMENT);
  EXPECT_EQ(ptxguard_compile(nullptr, 0, nullptr, 0, nullptr),
            PTXGUARD_INVALID_ARGUMENT);
}

TEST(Compile, TellsItsOwnOptionsFromThoseOfThePasses) {
  EXPECT_EQ(ptxguard_is_compiler_option("opt-level"), 1);
  EXPECT_EQ(ptxguard_is_compiler_option("bounds"), 0);
  EXPECT_EQ(ptxguard_is_compiler_option(nullptr), 0);
}

TEST(Compile, GivesThePlaceOfAnError) {
  std::string Text = Triple + "\n  nonsense\n\n@g = global i8 0\n";
  ptxguard_input Input{"a b.ll", Text.data(), Text.size()};
  ptxguard_result *Result = nullptr;
  ptxguard_compile(&Input, 1, nullptr, 0, &Result);
  const ptxguard_diagnostic *First = ptxguard_result_diagnostic(Result, 0);
  ASSERT_NE(First, nullptr);
  EXPECT_EQ(First->severity, PTXGUARD_ERROR);
  EXPECT_STREQ(First->file, "a b.ll");
  EXPECT_EQ(First->line, 3U);
  EXPECT_EQ(First->column, 3U);
  EXPECT_EQ(ptxguard_result_diagnostic(Result, 1), nullptr);
  ptxguard_result_free(Result);
}

TEST(Compile, OutlivesAFatalErrorInLLVM) {
  Compiled C({kernel("call void @llvm.x86.sse2.pause()",
                     "declare void @llvm.x86.sse2.pause()")});
  EXPECT_EQ(C.Status, PTXGUARD_INTERNAL_ERROR);
  EXPECT_THAT(C.Log, HasSubstr("Cannot select"));
  EXPECT_EQ(Compiled({Simple}).Status, PTXGUARD_SUCCESS);
}

std::string assemble(const std::string &Text) {
  LLVMContextRef Context = LLVMContextCreate();
  LLVMModuleRef Module = nullptr;
  LLVMParseIRInContext(
      Context,
      LLVMCreateMemoryBufferWithMemoryRangeCopy(Text.data(), Text.size(), ""),
      &Module, nullptr);
  LLVMMemoryBufferRef Buffer = LLVMWriteBitcodeToMemoryBuffer(Module);
  std::string Bitcode(LLVMGetBufferStart(Buffer), LLVMGetBufferSize(Buffer));
  LLVMDisposeMemoryBuffer(Buffer);
  LLVMContextDispose(Context);
  return Bitcode;
}

// Some damage makes LLVM's reader write out of bounds, which nothing outlives.
// So the input is one that does not change with the passes.
TEST(Compile, OutlivesDamagedBitcode) {
  std::string Bitcode = assemble(Simple);
  ASSERT_EQ(Compiled({Bitcode}, {"emit=none"}).Status, PTXGUARD_SUCCESS);
  unsigned Refused = 0;
  for (size_t At = 4; At < Bitcode.size(); At += Bitcode.size() / 100) {
    std::string Damaged = Bitcode;
    Damaged[At] ^= 0x55;
    Refused += Compiled({Damaged}, {"emit=none"}).Status != PTXGUARD_SUCCESS;
  }
  EXPECT_GT(Refused, 10U);
}

TEST(Compile, PassesOnTheSignalsOfItsHost) {
  static std::atomic<unsigned> Received;
  auto *Handler = +[](int) { ++Received; };
  auto *Before = std::signal(SIGFPE, Handler);
  std::atomic<bool> Done = false;
  std::thread Compiler([&] {
    EXPECT_EQ(Compiled({Simple}).Status, PTXGUARD_SUCCESS);
    Done = true;
  });
  unsigned Raised = 0;
  for (; !Done; ++Raised)
    std::raise(SIGFPE);
  Compiler.join();
  EXPECT_EQ(Received, Raised);
  EXPECT_EQ(std::signal(SIGFPE, Before), Handler);
}

TEST(Compile, RunsOnManyThreadsBesideAnotherLLVM) {
  LLVMContextRef Other = LLVMContextCreate();
  std::vector<std::string> Outputs(8);
  std::vector<std::thread> Threads;
  Threads.reserve(Outputs.size());
  for (std::string &Output : Outputs)
    Threads.emplace_back([&Output] { Output = Compiled({Simple}).Output; });
  for (std::thread &Thread : Threads)
    Thread.join();
  EXPECT_THAT(Outputs, testing::Each(Compiled({Simple}).Output));
  LLVMContextDispose(Other);
}

} // namespace
