//===- Version1Test.cpp - Fault records of version 1 ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ptxguard/abi/Version1.h"
#include "host/core/Report.h"
#include "host/core/Text.h"
#include <gtest/gtest.h>

using namespace ptxguard;
using namespace ptxguard::ABI;

/// As the device runtime of version 1 wrote it.
static host::Fault oldFault(const char *Object, Space Where,
                            const char *Calls = "", uint32_t Line = 7) {
  FaultRecord Old{};
  Old.IsComplete = 1;
  Old.Access = {1,    0,    Line, 9, 1024, 2048, 0, 4, AccessKind::Write,
                true, true, 0};
  Old.Origin = {3072, -1, Where, false};
  Old.Reached = {400, 8};
  Old.Bytes = 4;
  Old.Thread = {3, 0, 0};
  Old.Launch = {{1, 1, 1}, {101, 1, 1}, 0};
  const char *Texts[] = {"a b/fill.cu", "fill(int*)", Calls, Object};
  for (int I = 0; I < 4; ++I)
    std::snprintf(Old.Text[I], sizeof Old.Text[I], "%s", Texts[I]);
  LoggedFault Slot;
  std::memcpy(static_cast<void *>(&Slot), &Old, sizeof Slot);
  return {Slot, nullptr};
}

TEST(Version1, EachPhraseForAnObjectBecomesData) {
  using Kind = ObjectKind;
  const std::tuple<const char *, Space, Kind, const char *, int> Objects[] = {
      {"a buffer", Space::Global, Kind::Buffer, "", -1},
      {"the buffer of argument 2", Space::Global, Kind::Argument, "", 1},
      {"the buffer of argument 12 ('byte_array')", Space::Global,
       Kind::Argument, "byte_array", 11},
      {"the buffer of the pointer at byte 24 of argument 1 ('read')",
       Space::Global, Kind::ArgumentField, "read", 0},
      {"by-value argument 3 ('p')", Space::Local, Kind::ByValueArgument, "p",
       2},
      {"the buffer of the pointer read", Space::Global, Kind::Loaded, "", -1},
      {"the buffer of the pointer read at Bob's array:1/argument 2.cu:3:4",
       Space::Global, Kind::Loaded, "", -1},
      {"the block from malloc at k.cu:5:6", Space::Global, Kind::Malloc, "",
       -1},
      {"shared array 'argument'", Space::Shared, Kind::Array, "argument", -1},
      {"a local array", Space::Local, Kind::Array, "", -1},
      {"constant variable 'Box<(char)'a'>::lid'", Space::Constant,
       Kind::Variable, "Box<(char)'a'>::lid", -1},
      {"device array 'malloc'", Space::Global, Kind::Array, "malloc", -1},
      {"dynamic shared memory 'staged'", Space::Shared, Kind::DynamicShared,
       "staged", -1}};
  for (auto [Phrase, Where, Expected, Name, Parameter] : Objects) {
    SCOPED_TRACE(Phrase);
    host::Fault F = oldFault(Phrase, Where);
    EXPECT_EQ(F.Object.Kind, Expected);
    EXPECT_STREQ(F.Object.Name, Name);
    EXPECT_EQ(F.Object.Parameter, Parameter);
    host::Text Again;
    addObject(F.Object, Again);
    EXPECT_STREQ(Again.str(), Phrase);
  }
}

TEST(Version1, AReportReadsAsItDid) {
  std::string Calls = "  inside copy at algorithm:12\n"
                      "  inside assign at detail.h:3\n"
                      "  store was called at one at a time/k.cu:20:5\n"
                      "  outer was called at k.cu:30:1\n"
                      "  or at k.cu:8:2, since the optimiser merged the two\n";
  host::Fault Original = oldFault("a buffer", Space::Global, Calls.c_str());
  host::Fault F = Original;
  EXPECT_NE(F.Function, Original.Function) << "a copy has strings of its own";
  EXPECT_EQ(F.place(), F.Frames + 2);
  host::Text Report;
  describeFault(F, Report);
  EXPECT_EQ(Report.str(),
            "ptxguard: error: out-of-bounds global write of 4 bytes at a "
            "b/fill.cu:7:9\n" +
                Calls +
                "  in fill(int*), block (0,0,0), thread (3,0,0), launched as "
                "<<<1, 101, 0>>>\n"
                "  the access is at byte 400 of a buffer, which has 8 bytes\n");
  EXPECT_EQ(oldFault("a buffer", Space::Global, "", /*Line=*/0).place(),
            nullptr);
}
