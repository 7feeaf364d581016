//===- SuppressionsTest.cpp - The file, and its patterns ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/Suppressions.h"
#include "host/core/Patterns.h"
#include "host/core/Text.h"
#include "gtest/gtest.h"

using namespace ptxguard::host;
using Patterns = std::initializer_list<const char *>;

static void expectMatches(bool (*Matches)(const char *, const char *),
                          const char *Name, Patterns Good, Patterns Bad) {
  for (const char *Each : Good)
    EXPECT_TRUE(Matches(Each, Name)) << Each << " is " << Name;
  for (const char *Each : Bad)
    EXPECT_FALSE(Matches(Each, Name)) << Each << " is not " << Name;
}

TEST(Patterns, AFunctionIsKnownByEachShortFormOfItsName) {
  expectMatches(matchesFunction,
                "void lib::fast::scan<std::pair<int, float>, 4>(float*, int)",
                {"void lib::fast::scan<std::pair<int, float>, 4>(float*, int)",
                 "scan", "fast::scan", "lib::*", "sc?n", "[rs]can",
                 "scan<*, 4>", "scan<std::pair<int,float>,4>",
                 "scan(float *, int)", "*can*"},
                {"sca", "can", "lib", "v*", "other::scan", "scan<*, 8>", "pair",
                 "scan(int)", "std::*"});
  expectMatches(matchesFunction, "(anonymous namespace)::k(float (*) [4])",
                {"k", "(anonymous namespace)::k", "k(float (*) [4])"},
                {"float"});
  expectMatches(
      matchesFunction, "Grid<int>::operator[](int) const",
      {"Grid::operator[]", "operator[]", "Grid<int>::*", "Grid::operator*"},
      {"Grid", "operator()", "const"});
  expectMatches(matchesFunction, "bool operator< <int>(A<int>, A<int>)",
                {"operator<*"}, {"A"});
  expectMatches(matchesFunction,
                "run(int)::'lambda'(int)::operator()(int) const",
                {"run::*", "operator()", "run::'lambda'::operator()"}, {"run"});
  expectMatches(matchesFunction,
                "decltype(fp[fp0] + 1) lib::at<int>(int*, int)",
                {"at", "lib::*", "at(int*, int)"}, {"decltype", "fp"});
  expectMatches(matchesFunction, "void k<(3 > 2)>[abi:v1](int)", {"k"},
                {"abi"});
}

TEST(Patterns, AnInlinedFunctionHasOnlyItsBareName) {
  expectMatches(matchesBareFunction, "load",
                {"load", "lo*", "lib::load", "int lib::load<4>(int*)"},
                {"lib::*", "lib::l*", "loa", "load::inner"});
}

TEST(Patterns, AFileIsKnownByTheEndOfItsPathOrByAFolder) {
  expectMatches(matchesFile, "/src/app/../vendor/blas/./dot [old].cuh",
                {"dot [old].cuh", "blas/dot*", "./vendor/*", "vendor/",
                 "/src/*", "*.cuh", "*/blas/*", "/src//vendor",
                 "../vendor/blas"},
                {"ot*", "/vendor", "app", "las", "dot", "*.cu"});
  expectMatches(matchesFile, "vendor/dot.cuh",
                {"dot.cuh", "vendor", "*/vendor/*", "/far/vendor/dot.cuh"},
                {"/far/vendor/*", "/far/vendor", "/far/other/*", "/far/*",
                 "other/dot.cuh", "/dot.cuh", "."});
  EXPECT_FALSE(matchesFile("*", ""));
}

/// The rules of \p Contents, or why it is refused.
static std::string parsed(const std::string &Contents) {
  Suppressions Known;
  Text Out;
  RuntimeOptions Options;
  Options.PrintUnusedSuppressions = true;
  if (Known.parse("f", Contents.data(), Contents.size(), Out))
    Known.summarize(Options, [&](Text &Line) {
      Out.add("%s", std::strstr(Line.str(), "by ") + 3);
    });
  return Out.str();
}

TEST(Suppressions, AFileMayBeSavedOrTypedInAnyUsualWay) {
  for (const char *Contents :
       {"# known\nkernel:a b\nfile:c.cu:3\n",
        "\xef\xbb\xbf# known\r\nkernel:a b\r\nfile:c.cu:3",
        "\rkernel:a b\rsrc:c.cu:3\r",
        " \t\n  Kernel : a b\t# see the tracker\nFILE:\tc.cu:3  \n\n"})
    EXPECT_EQ(parsed(Contents), "kernel:a b (f:2)\nfile:c.cu:3 (f:3)\n");
  EXPECT_EQ(parsed(""), "");
}

TEST(Suppressions, AMalformedLineIsNamed) {
  const std::pair<std::string, const char *> Cases[] = {
      {"scan", "expected TYPE:PATTERN"},
      {"lib::scan", "expected TYPE:PATTERN"},
      {"leak:scan", "unknown type 'leak'"},
      {"kernel: # none", "has no pattern"},
      {"kernel:scan:12", "only a file has lines"},
      {"file:a.cu:0", "one line number"},
      {"file:a.cu:3-9", "one line number"},
      {"fun:_Z4scanPf", "is mangled"},
      {"file:\"a b.cu\"", "no quotes"},
      {"kernel:scan[ab", "has no ']'"},
      {{"k\0e\0", 4}, "UTF-16"}};
  for (const auto &[Line, Cause] : Cases) {
    std::string Said = parsed("kernel:good\r\n\n" + Line + "\n");
    EXPECT_EQ(Said.rfind("f:3: ", 0), 0U) << Said;
    EXPECT_NE(Said.find(Cause), std::string::npos) << Said;
  }
}

TEST(Suppressions, ARefusedCallIsKnownByItsPlace) {
  Suppressions Known;
  Text Out;
  std::string Lines =
      "kernel:*\nrefused:a.cu:7:3\nfile:vendor/\nout-of-bounds:*";
  ASSERT_TRUE(Known.parse("f", Lines.data(), Lines.size(), Out));
  EXPECT_TRUE(Known.takeRefusal("/src/a.cu", 7));
  EXPECT_FALSE(Known.takeRefusal("/src/a.cu", 3));
  EXPECT_TRUE(Known.takeRefusal("vendor/b.cu", 1));
  EXPECT_FALSE(Known.takeRefusal("", 0));
  Known.summarize({}, [&](Text &Line) { Out.add("%s", Line.str()); });
  EXPECT_STREQ(
      Out.str(),
      "ptxguard: suppressed: 1 refused call by refused:a.cu:7:3 (f:2)\n"
      "ptxguard: suppressed: 1 refused call by file:vendor/ (f:3)\n");
}
