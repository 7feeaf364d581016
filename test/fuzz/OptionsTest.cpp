//===- OptionsTest.cpp - Fuzzing the three parsers of options -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ptxguard/Options.h"
#include "Executor/Buffer.h"
#include "Executor/Pipeline.h"
#include "NVCC/Plan.h"
#include "Rounds.h"
#include "host/core/RuntimeOptions.h"
#include "host/core/Text.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/SourceMgr.h"
#include <gtest/gtest.h>

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::fuzz;

static std::string someOf(ArrayRef<StringRef> Items, StringRef Separator,
                          Dice &D) {
  std::string List;
  for (int Count = D.between(1, 3); Count > 0; --Count)
    List += (Items[D.below(Items.size())] + Separator).str();
  return List;
}

/// Gives each option something to decide.
static constexpr StringLiteral Subject = R"(
@table = addrspace(4) global [64 x i32] zeroinitializer
define ptx_kernel void @k(ptr %out, i64 %i) {
  %array = alloca [8192 x i32]
  %from = getelementptr i32, ptr addrspace(4) @table, i64 %i
  %value = load i32, ptr addrspace(4) %from
  %to = getelementptr i32, ptr %array, i64 %i
  store i32 %value, ptr %to
  %first = load i32, ptr %array
  store i32 %first, ptr %out
  ret void
})";

TEST(Fuzz, CompileTimeOptionsAreRefusedOrWork) {
  static constexpr StringRef Items[] = {
      "constant-limit=64", "local-threshold=16K", "static-pool=1M",
      "static-pool=4096",  "bounds=off",          "per-thread-tables",
      "warnings=error",    "local-promoted=off"};
  static constexpr StringRef Words[] = {";",   "=", " ",  "<",     ">",     "K",
                                        "MiB", "G", "on", "error", "locals"};
  constexpr unsigned Usual = 200;
  unsigned Accepted = 0;
  forEachRound(Usual, [&](Dice &D) {
    std::string List = mutate(someOf(Items, ";", D), Words, D);
    show(List);
    Options Opts;
    Opts.OnDiagnostic = [](const Diagnostic &Said) {
      EXPECT_NE(Said.Message, "");
    };
    if (Error E = Opts.parse(List)) {
      EXPECT_TRUE(
          StringRef(toString(std::move(E))).contains("ptxguard option '"));
      return;
    }
    ++Accepted;
    LLVMContext Context;
    SMDiagnostic Unused;
    std::unique_ptr<Module> M = parseAssemblyString(Subject, Unused, Context);
    EXPECT_EQ(toString(exec::runPipeline(*M, "ptxguard", Opts)), "");
  });
  EXPECT_TRUE(Accepted > Usual / 10 || !isFullRun(Usual));
}

TEST(Fuzz, RunTimeOptionsAreRefusedWithAReasonOrTaken) {
  static constexpr StringRef Items[] = {
      "halt_on_error=0",  "exitcode=42",      "log_path=faults.txt",
      "log_path='a:b'",   "log_path=\"a b\"", "json",
      "exit_wait_ms=500", "pool_budget=16M"};
  static constexpr StringRef Words[] = {":",  "=", " ", "\n",   "'",
                                        "\"", "K", "G", "%s%n", "verbose"};
  constexpr unsigned Usual = 20000;
  unsigned Accepted = 0;
  forEachRound(Usual, [&](Dice &D) {
    std::string List = mutate(someOf(Items, ":", D), Words, D);
    show(List);
    exec::Buffer AtGuardPage(List.size() + 1, /*Alignment=*/1);
    copy(List, AtGuardPage.data());
    host::RuntimeOptions Opts;
    host::Text Reason;
    bool IsGood =
        Opts.parse(reinterpret_cast<char *>(AtGuardPage.data()), Reason);
    Accepted += IsGood;
    EXPECT_EQ(IsGood, Reason.size() == 0) << Reason.str();
    EXPECT_TRUE(StringRef(List).contains(Opts.LogPath.Characters));
  });
  EXPECT_TRUE(Accepted > Usual / 10 || !isFullRun(Usual));
}

TEST(Fuzz, NVCCFlagsAreRefusedWithAReasonOrPlanned) {
  static constexpr StringRef Items[] = {
      "-c",
      "-ptx",
      "-cubin",
      "-fatbin",
      "-dc",
      "-dlink",
      "-lib",
      "-run",
      "-E",
      "-M",
      "-MD -MF a.d",
      "-shared",
      "-o out",
      "-odir there",
      "-x cu",
      "b.cpp",
      "c.o",
      "-arch=sm_80",
      "-arch all-major",
      "-arch compute_80 -code sm_86,compute_80",
      "-gencode arch=compute_90,code=[sm_90,compute_90]",
      "-Xcompiler -O2,\"-g -Wall\"",
      "-Xptxas -v",
      "-Xlinker -z,now",
      "-DA=1,B",
      "-lm",
      "-G",
      "-O3",
      "-rdc=true",
      "-maxrregcount 32",
      "-std=c++17",
      "-Werror all-warnings",
      "--ptxguard-bounds=off",
      "-forward-unknown-to-host-compiler",
      "-cudart none",
      "-optf flags",
      "--options-file=flags,flags"};
  static constexpr StringRef Words[] = {" ",   "  ",  "-",      "--", "=",
                                        ",",   "\\",  "\"",     "[",  "]",
                                        "sm_", ".cu", " -optf "};
  SmallString<128> Folder, Before;
  ASSERT_FALSE(sys::fs::createUniqueDirectory("ptxguard-fuzz", Folder));
  ASSERT_FALSE(sys::fs::current_path(Before));
  ASSERT_FALSE(sys::fs::set_current_path(Folder));
  std::shared_ptr<void> Leave(nullptr, [&](void *) {
    EXPECT_FALSE(sys::fs::set_current_path(Before));
    EXPECT_FALSE(sys::fs::remove_directories(Folder));
  });
  for (StringRef Name : {"a.cu", "b.cpp", "c.o"})
    cantFail(writeFile(Name, ""));
  Installation Tools{"clang++",   "plugin.so",         "headers",
                     {},          VersionTuple(13, 0), {"75", "80", "86", "90"},
                     "dialect.so"};

  constexpr unsigned Usual = 1000;
  unsigned Planned = 0;
  forEachRound(Usual, [&](Dice &D) {
    auto Line = [&](StringRef First) {
      std::string Text = mutate(First.str() + someOf(Items, " ", D), Words, D);
      // Only this test's own files are within reach.
      erase(Text, '/');
      show(Text);
      return StringRef(Text).rtrim().str();
    };
    cantFail(writeFile("flags", Line("")));
    std::string Text = Line("a.cu ");
    std::vector<std::string> Arguments;
    for (StringRef Word : split(Text, ' '))
      Arguments.emplace_back(Word);

    Expected<nvcc::Invocation> Request =
        nvcc::Invocation::parse(Arguments, Tools, Folder);
    if (!Request) {
      EXPECT_NE(toString(Request.takeError()), "");
      return;
    }
    ASSERT_FALSE(Request->Architectures.empty());
    if (Request->Stop > nvcc::Goal::Run)
      return;
    std::unique_ptr<ScratchFolder> Scratch = cantFail(ScratchFolder::create());
    Expected<std::vector<nvcc::Step>> Commands =
        plan(*Request, Tools, *Scratch);
    if (!Commands) {
      EXPECT_NE(toString(Commands.takeError()), "");
      return;
    }
    ++Planned;
    for (const nvcc::Input &Given : Request->Inputs)
      EXPECT_TRUE(!Given.isSource() ||
                  any_of(*Commands,
                         [&](const nvcc::Step &Command) {
                           return is_contained(Command.Line, Given.Text);
                         }))
          << Given.Text << " is left out";
  });
  EXPECT_TRUE(Planned > Usual / 10 || !isFullRun(Usual)) << Planned;
}
