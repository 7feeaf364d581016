//===- Report.cpp - Reading a fault report --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Random/Report.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace ptxguard::exec::random {

static Report parseReport(StringRef Text) {
  static const Regex Headline("^ [-a-z]+ ([a-z]+) ([a-z]+) of "
                              "([0-9]+) bytes? (at [^ ]*[.]cu:([0-9]+)|in )");
  static const Regex Culprit(
      R"(block \(([0-9]+),([0-9]+),0\), thread \(([0-9]+),([0-9]+),0\))");
  static const Regex Position(
      "at byte (-?[0-9]+) of .* which has ([0-9]+) byte");
  static const Regex Index(
      "index (-?[0-9]+) is out of bounds for a [a-z]+ with size ([0-9]+)");
  SmallVector<StringRef> What, Who, Where(3);
  if (!Headline.match(Text, &What) || !Culprit.match(Text, &Who))
    return {};

  Report R;
  if (Text.starts_with(" misaligned "))
    R.Cause = Flaw::Misaligned;
  else if (Index.match(Text, &Where))
    R.Cause = Flaw::Index;
  else if (!Text.starts_with(" out-of-bounds ") || !Position.match(Text, &Where))
    return {};
  R.Space = What[1];
  R.Kind = What[2];
  What[3].getAsInteger(10, R.Bytes);
  What[5].getAsInteger(10, R.Line);
  Who[1].getAsInteger(10, R.Block.X);
  Who[2].getAsInteger(10, R.Block.Y);
  Who[3].getAsInteger(10, R.Thread.X);
  Who[4].getAsInteger(10, R.Thread.Y);
  Where[1].getAsInteger(10, R.Offset);
  Where[2].getAsInteger(10, R.ObjectSize);
  return R;
}

std::vector<Report> parseReports(StringRef Text) {
  std::vector<Report> Reports;
  for (StringRef Each : drop_begin(split(Text, "ptxguard: error:")))
    Reports.push_back(parseReport(Each));
  return Reports;
}

} // namespace ptxguard::exec::random
