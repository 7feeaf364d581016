//===- SourceLineTest.cpp - Quoting the line of a fault -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/process/SourceLine.h"
#include "host/core/Text.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"
#include "gtest/gtest.h"
#include <fcntl.h>
#include <fstream>
#include <sys/stat.h>

using namespace ptxguard::host;

static std::string quote(const std::string &Source, uint32_t Line,
                         uint32_t Column, time_t Saved = 0) {
  llvm::SmallString<64> Path;
  EXPECT_FALSE(llvm::sys::fs::createTemporaryFile("ptxguard", "cu", Path));
  llvm::FileRemover Remover(Path);
  std::ofstream(Path.c_str()) << Source;
  const timespec Times[2] = {{Saved, 0}, {Saved, 0}};
  EXPECT_EQ(utimensat(AT_FDCWD, Path.c_str(), Times, 0), 0);
  Text Out;
  quoteSourceLine(Path.c_str(), Line, Column, Out);
  return Out.str();
}

TEST(SourceLine, TheCaretIsUnderTheColumn) {
  for (const char *Source : {"one\n\na[i] = 1;\nmore",
                             "one\r\n\r\na[i] = 1;\r\n", "one\r\ra[i] = 1;"})
    EXPECT_EQ(quote(Source, 3, 6), "    3 | a[i] = 1;\n"
                                   "      |      ^\n");
  EXPECT_EQ(quote("a = 1;", 1, 0), "    1 | a = 1;\n");
}

TEST(SourceLine, ColumnsCountBytesAndTheTerminalCountsCells) {
  EXPECT_EQ(quote("\xef\xbb\xbf\tx\t= 1;", 1, 7),
            "    1 |         x       = 1;\n"
            "      |                 ^\n");
  EXPECT_EQ(quote("\u65e5\u00e9 = 1;", 1, 7), "    1 | \u65e5\u00e9 = 1;\n"
                                              "      |     ^\n");
}

TEST(SourceLine, TheTerminalGetsNoControlBytes) {
  EXPECT_EQ(quote("\x1b\xe9\xc2\x9b\xe2\x80\xae=", 1, 8),
            "    1 | <U+001B><E9><U+009B><U+202E>=\n"
            "      |                             ^\n");
}

TEST(SourceLine, ALongLineIsCutAroundTheCaret) {
  std::string Half(50, 'x'), Much(100000, 'x');
  EXPECT_EQ(quote(Much + "=" + Much, 1, Much.size() + 1),
            "    1 | ..." + Half + "=" + Half.substr(1) + "...\n      | " +
                std::string(53, ' ') + "^\n");
}

TEST(SourceLine, ARelativePathMayStartAboveTheProgram) {
  // The program is in the folder bin, and is its own source here.
  Text Out;
  quoteSourceLine("bin/unit-tests", 1, 0, Out);
  EXPECT_EQ(std::string(Out.str()).substr(0, 19), "    1 | <U+007F>ELF");
}

TEST(SourceLine, AFileThatIsGoneOrHasChangedIsNotQuoted) {
  EXPECT_EQ(quote("a = 1;\n", 2, 1), "");
  EXPECT_EQ(quote("a = 1;\n", 1, 9), "");
  EXPECT_EQ(quote("a = 1;\n", 1, 2), "");
  EXPECT_EQ(quote("a = 1;\n", 1, 3, time(nullptr) + 60), "");
  Text Out;
  for (const char *Path : {"/no/such.cu", "/dev/zero", "/"})
    quoteSourceLine(Path, 1, 1, Out);
  EXPECT_EQ(Out.size(), 0U);
}
