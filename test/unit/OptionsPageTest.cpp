//===- OptionsPageTest.cpp - docs/options.md against the code -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/RuntimeOptions.h"
#include "host/core/Text.h"
#include "ptxguard/Options.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MemoryBuffer.h"
#include "gtest/gtest.h"
#include <map>
#include <set>

using namespace llvm;
using namespace ptxguard;

using Table = std::map<std::string, std::string>;

/// The second cell of each row that starts with a name, under \p Heading.
static Table readTable(StringRef Heading) {
  auto Page = cantFail(errorOrToExpected(
      MemoryBuffer::getFile(PTXGUARD_DOCS_FOLDER "/options.md")));
  StringRef Section = Page->getBuffer()
                          .split(("\n## " + Heading + "\n").str())
                          .second.split("\n## ")
                          .first;
  Table Rows;
  for (StringRef Line : split(Section, '\n')) {
    if (!Line.consume_front("| `"))
      continue;
    auto [Name, Rest] = Line.split('|');
    Rows[Name.trim(" `").str()] = Rest.split('|').first.trim(" `").str();
  }
  return Rows;
}

static std::set<std::string> namesIn(const Table &Rows) {
  auto Names = make_first_range(Rows);
  return {Names.begin(), Names.end()};
}

namespace ptxguard::host {
static bool operator==(const Path &A, const Path &B) {
  return StringRef(A.Characters) == B.Characters;
}
} // namespace ptxguard::host

TEST(OptionsPage, ListsEachCompileTimeOptionWithItsDefault) {
  Table Rows = readTable("Compile time");
  Options Documented;
  for (const auto &[Name, Value] : Rows)
    EXPECT_EQ(toString(Documented.set(Name, Value)), "");

  std::set<std::string> Names;
#define PTXGUARD_OPTION(Type, Field, Name, Default, Help)                      \
  Names.insert(Name);                                                          \
  EXPECT_EQ(Documented.Field, Options().Field);
#include "ptxguard/Options.def"
  EXPECT_EQ(namesIn(Rows), Names);
}

TEST(OptionsPage, ListsEachWarning) {
  std::set<std::string> Names;
#define PTXGUARD_WARNING(Id, Name, Help) Names.insert(Name);
#include "ptxguard/Options.def"
  EXPECT_EQ(namesIn(readTable("Warnings")), Names);
}

TEST(OptionsPage, ListsEachRunTimeOptionWithItsDefault) {
  Table Rows = readTable("Run time");
  host::RuntimeOptions Documented;
  for (const auto &[Name, Value] : Rows) {
    host::Text Error;
    EXPECT_TRUE(
        Documented.parse((Twine(Name) + "=" + Value).str().c_str(), Error))
        << Error.str();
  }

  std::set<std::string> Names;
#define PTXGUARD_RUNTIME_OPTION(Type, Field, Name, Default, Help)              \
  Names.insert(Name);                                                          \
  EXPECT_EQ(Documented.Field, host::RuntimeOptions().Field);
#include "host/core/RuntimeOptions.def"
  EXPECT_EQ(namesIn(Rows), Names);
}
