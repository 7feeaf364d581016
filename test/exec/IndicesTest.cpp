//===- IndicesTest.cpp - Marked indices, at the ends of their axes --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Random/Launchers.h"
#include <gmock/gmock.h>
#include <numeric>

using namespace llvm;
using namespace ptxguard::exec;
using testing::HasSubstr;

namespace {
/// A pipeline, and its options.
using Setting = std::pair<const char *, const char *>;

class Indices : public testing::TestWithParam<Setting> {
protected:
  void SetUp() override {
    std::iota(Data->data<int>(), Data->data<int>() + 15, 0);
  }

  /// What the kernel read, or the report.
  std::string run(random::Launcher &&Launcher, int64_t At) {
    Launcher.prepare(Data);
    uint64_t Address = Data->address();
    Outcome Result = Launcher.launch({1, 1}, {&Address, &At});
    WasProved = Launcher.wasProved();
    return Result.finished() ? std::to_string(*Code.global("seen")->data<int>())
                             : Result.Output;
  }
  std::string run(const char *Kernel, int64_t At) {
    return run(random::HostedLauncher(Code, Kernel, {}, {}), At);
  }

  Program Code = cantFail(
      Program::compileFile("indices", GetParam().first, GetParam().second));
  std::shared_ptr<Buffer> Data = std::make_shared<Buffer>(60, 16, 0);
  bool WasProved = false;
};
} // namespace

INSTANTIATE_TEST_SUITE_P(
    Levels, Indices,
    testing::Values(Setting{"default<O0>", "inner-bounds=on"},
                    Setting{"default<O2>", "inner-bounds=on"},
                    Setting{"default<O2>", "inner-bounds=on;local-threshold=0;"
                                           "constant-limit=0"}));

TEST_P(Indices, AnIndexStaysWithinItsAxis) {
  for (const ptxguard::Diagnostic &Warning : Code.warnings())
    EXPECT_THAT(Warning.Id, testing::AnyOf(ptxguard::Warning::LocalPromoted,
                                           ptxguard::Warning::ConstantDemoted))
        << Warning.Message;
  for (auto [Kernel, Object] :
       {std::pair("argument", "the buffer of argument 1"),
        {"argumentInCall", "the buffer of argument 1"},
        {"gathered", "the buffer of argument 1"},
        {"returned", "the buffer of argument 1"},
        {"walked", "the buffer of argument 1"},
        {"constant", "constant array 'table'"},
        {"constantInCall", "constant array 'table'"},
        {"shared", "shared array 'cells'"},
        {"local", "local array"},
        {"localInCall", "local array"}}) {
    SCOPED_TRACE(Kernel);
    EXPECT_EQ(run(Kernel, 0), "5");
    EXPECT_EQ(run(Kernel, 4), "9");
    EXPECT_THAT(
        run(Kernel, 5),
        testing::AllOf(
            HasSubstr(" read of 4 bytes at "),
            HasSubstr(
                "\n  index 5 is out of bounds for axis 1 with size 5, in "),
            HasSubstr(Object)));
  }
  EXPECT_THAT(run("argument", -1), HasSubstr("index -1 is out of bounds"));
}

TEST_P(Indices, ALaunchIsProvedOnlyIfEachIndexFits) {
  run("argument", 4);
  EXPECT_TRUE(WasProved);
  run("argument", 5);
  EXPECT_FALSE(WasProved);
}

TEST_P(Indices, OnlyAnAccessIsAFault) {
  EXPECT_EQ(run("toTheEnd", 5), "9");
  EXPECT_EQ(run("fromTheEnd", 5), "9");
}

TEST_P(Indices, TheAddressIsCheckedToo) {
  EXPECT_EQ(run("overstated", 14), "14");
  EXPECT_THAT(run("overstated", 15), HasSubstr("at byte 60 of"));
}

TEST_P(Indices, AKernelReportsUnderAnotherLauncher) {
  EXPECT_EQ(run(random::PlainLauncher(Code, "shared", {}), 4), "9");
  EXPECT_THAT(run(random::PlainLauncher(Code, "shared", {}), -2),
              HasSubstr("\n  index -2 is out of bounds for axis 1 with size 5, "
                        "in shared array 'cells'\n"));
}
