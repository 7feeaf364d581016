//===- SubscriptsTest.cpp - The rows and fields of C++ --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Random/Launchers.h"
#include "llvm/Support/FormatVariadic.h"
#include <gmock/gmock.h>

using namespace llvm;
using namespace ptxguard::exec;
using testing::HasSubstr;

namespace {
class Subscripts : public testing::TestWithParam<const char *> {
protected:
  static Program compile(const char *Options) {
    return cantFail(Program::compileFile("subscripts", GetParam(), Options));
  }

  /// Returns the report, if any.
  std::string run(random::Launcher &&Launcher, int At) {
    std::fill_n(Data->data(), Data->size(), 0);
    Launcher.prepare(Data);
    uint64_t First[3] = {Data->address()};
    Outcome Result = Launcher.launch({1, 1}, {First, &At});
    EXPECT_TRUE(Result.finished() || !Result.Output.empty()) << Result;
    WasProved = Launcher.wasProved();
    return Result.Output;
  }
  std::string run(Program &Code, const char *Kernel, int At) {
    return run(random::HostedLauncher(Code, Kernel, {}, {}), At);
  }

  std::shared_ptr<Buffer> Data = std::make_shared<Buffer>(256, 16, 0);
  bool WasProved = false;
};

struct Bounded {
  const char *Kernel, *Part, *Object;
};
} // namespace

static constexpr const char *InArgument = "the buffer of argument 1";
static constexpr Bounded AllBounded[] = {
    {"sharedRow", "a row", "shared array 'tile'"},
    {"localRow", "a row", "local array"},
    {"constantRow", "a row", "constant array 'table'"},
    {"firstRow", "a row", "device array 'grid'"},
    {"plane", "a row", "device array 'cube'"},
    {"sparseRow", "a row", "'sparse'"},
    {"rowPointer", "a row", InArgument},
    {"localRowPointer", "a row", "local array"},
    {"gathered", "a row", InArgument},
    {"walked", "a row", InArgument},
    {"field", "field 'Bucket::items'", InArgument},
    {"deviceField", "field 'Bucket::items'", "device variable 'bucket'"},
    {"lastFieldOfElement", "field 'List::items'", InArgument},
    {"nestedField", "field 'List::items'", InArgument},
    {"fieldOfElement", "a row", "shared array 'pairs'"},
    {"copied", "a row", InArgument},
    {"atomic", "a row", InArgument},
    {"accessor", "a row of 'cells'", InArgument},
    {"method", "field 'Stack::slots'", "shared array 'stacks'"},
    {"stdArray", "a std::array", "shared variable 'rows'"},
    {"stdArrayPointer", "a std::array", InArgument},
    {"cudaArray", "a std::array", InArgument},
    {"byValue", "field 'Bucket::items'", "by-value argument 1"}};

INSTANTIATE_TEST_SUITE_P(Levels, Subscripts,
                         testing::Values("default<O0>", "default<O2>"));

TEST_P(Subscripts, ARowOrAFieldIsABoundAndIdiomsStayLegal) {
  Program Code = compile("inner-bounds");
  for (const ptxguard::Diagnostic &Warning : Code.warnings())
    ADD_FAILURE() << Warning.Message;
  for (auto [Kernel, Part, Object] : AllBounded) {
    SCOPED_TRACE(Kernel);
    for (int At : {0, 3})
      EXPECT_EQ(run(Code, Kernel, At), "");
    for (int At : {-1, 4})
      EXPECT_THAT(
          run(Code, Kernel, At),
          testing::AllOf(
              HasSubstr(
                  formatv("\n  index {0} is out of bounds for {1}", At, Part)),
              HasSubstr(" with size 4, in "), HasSubstr(Object)));
  }
  EXPECT_EQ(run(Code, "wideRow", 3), "");
  EXPECT_THAT(run(Code, "wideRow", 4), HasSubstr("index 100 is out of bounds"));

  run(Code, "rowPointer", 3);
  EXPECT_TRUE(WasProved);
  EXPECT_THAT(run(random::PlainLauncher(Code, "sharedRow", {}), 4),
              HasSubstr("\n  index 4 is out of bounds for a row of 'tile' with "
                        "size 4, in shared array 'tile'\n"));

  for (const char *Kernel :
       {"flattened", "ends", "unused", "spanning", "trailing", "padded",
        "trailingInStorage", "unions", "container", "library"})
    EXPECT_EQ(run(Code, Kernel, 6), "") << Kernel;
}

TEST_P(Subscripts, AreNotAmongTheMarkedIndices) {
  Program Code = compile("inner-bounds=marked");
  for (const Bounded &Each : AllBounded)
    EXPECT_EQ(run(Code, Each.Kernel, 4), "") << Each.Kernel;
}
