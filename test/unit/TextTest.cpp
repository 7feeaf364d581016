//===- TextTest.cpp - Strings in the JSON of the host runtime -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/Text.h"
#include "llvm/Support/JSON.h"
#include "gtest/gtest.h"

using namespace llvm;
using ptxguard::host::Text;

/// What a reader of JSON gets back.
static std::string roundTrip(const std::string &Value) {
  Text Out;
  Out.addQuoted(Value.c_str());
  Expected<std::string> Read = json::parse<std::string>(Out.str());
  return Read ? *Read : "not JSON: " + toString(Read.takeError());
}

TEST(TextTest, UTF8IsKept) {
  std::string Value = "a\"\\\n\x7f %s \u00e9 \u65e5 \U0001f600 \U0010ffff";
  EXPECT_EQ(roundTrip(Value), Value);
}

TEST(TextTest, OtherBytesAreReplaced) {
  EXPECT_EQ(roundTrip("caf\xe9.cu"), "caf\ufffd.cu");
  EXPECT_EQ(roundTrip("cut \xe6\x97"), "cut \ufffd\ufffd");
}

/// The first two bytes decide what is overlong, a surrogate or too large.
TEST(TextTest, AgreesWithLLVMOnWhatIsUTF8) {
  for (int First = 0x80; First < 0x100; ++First)
    for (int Second = 1; Second < 0x100; ++Second)
      for (const char *Rest : {"", "\x80", "\xbf\xbf"}) {
        std::string Value = std::string{char(First), char(Second)} + Rest;
        std::string Read = roundTrip(Value);
        ASSERT_FALSE(StringRef(Read).starts_with("not JSON")) << Value;
        ASSERT_EQ(Read == Value, json::isUTF8(Value)) << Value;
      }
}

TEST(TextTest, ALongValueIsKeptWhole) {
  std::string Value;
  while (Value.size() < 100000)
    Value += "\u65e5";
  EXPECT_EQ(roundTrip(Value), Value);
}
