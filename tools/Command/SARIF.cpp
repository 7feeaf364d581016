//===- SARIF.cpp - Findings for code-scanning services --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Command/Report.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;
using namespace ptxguard;

static std::string percentEncode(StringRef Path) {
  std::string Encoded;
  for (char C : Path)
    if (isAlnum(C) || StringRef("/-._~").contains(C))
      Encoded += C;
    else
      Encoded += "%" + toHex(StringRef(&C, 1));
  return Encoded;
}

/// The working folder, with a final slash.
static std::string rootFolder() {
  return StringRef(canonicalPath(".")).rtrim('/').str() + "/";
}

/// Services match a finding to a repository's file by a relative path, and
/// GitHub shows none that is reached through a link.
static json::Value artifactOf(const Message &M) {
  std::string Storage = canonicalPath(M.path());
  StringRef Path = Storage;
  if (Path.consume_front(rootFolder()))
    return json::Object{{"uri", percentEncode(Path)}, {"uriBaseId", "ROOT"}};
  return json::Object{{"uri", "file://" + percentEncode(Path)}};
}

/// The word at the place of \p M. GitHub needs all four bounds, so the start of
/// the file or the line stands in for what is not known.
static json::Object regionOf(const Message &M) {
  std::string Line = sourceLine(M);
  size_t Bytes = std::max(M.Column, 1U) - 1;
  // A compiler counts bytes, and SARIF counts characters after the order mark.
  StringRef Before = StringRef(Line).take_front(Bytes);
  size_t Column = 1 + Bytes - Before.starts_with("\xEF\xBB\xBF") -
                  count_if(Before, [](char C) { return (C & 0xC0) == 0x80; });
  StringRef Word = StringRef(Line).substr(Bytes).take_while(
      [](char C) { return isAlnum(C) || C == '_'; });
  return json::Object{{"startLine", std::max(M.Line, 1U)},
                      {"endLine", std::max(M.Line, 1U)},
                      {"startColumn", Column},
                      {"endColumn", Column + std::max<size_t>(Word.size(), 1)}};
}

static json::Object text(StringRef Text) {
  return json::Object{{"text", jsonText(Text)}};
}

static json::Object locationOf(const Message &M) {
  json::Object Location;
  if (!M.File.empty())
    Location["physicalLocation"] = json::Object{
        {"artifactLocation", artifactOf(M)}, {"region", regionOf(M)}};
  if (!M.Function.empty())
    Location["logicalLocations"] = json::Array{json::Object{
        {"fullyQualifiedName", jsonText(M.Function)}, {"kind", "function"}}};
  return Location;
}

/// The members that a result and a notification have in common.
static json::Object describe(const Message &M) {
  return json::Object{
      {"level", M.Level == Message::Remark ? "note" : M.levelName()},
      {"message", text(M.Text)},
      {"locations", json::Array{locationOf(M)}}};
}

static json::Object resultOf(const Message &M) {
  json::Object Result = describe(M);
  if (!M.Name.empty())
    Result["ruleId"] = "ptxguard-" + M.Name;
  json::Array Related;
  for (const Message &Note : M.Notes) {
    // Advice has no place of its own, and GitHub refuses a log that says so.
    json::Object Location = locationOf(Note.Line ? Note : M);
    Location["id"] = Related.size();
    Location["message"] = text(Note.Text);
    Related.push_back(std::move(Location));
  }
  Result["relatedLocations"] = std::move(Related);
  return Result;
}

static json::Object ruleOf(const std::string &Name, const std::string &Help) {
  return json::Object{
      {"id", "ptxguard-" + Name},
      {"shortDescription", text(Help)},
      {"fullDescription", text(Help + ".")},
      {"help", text(Help + ". To accept this, give `ptxguard check` the flag " +
                    "`--option " + Name + "=off`.")}};
}

json::Value ptxguard::toSARIF(ArrayRef<Finding> Findings,
                              ArrayRef<Message> Fixed,
                              ArrayRef<Message> Failures) {
  json::Array Rules;
#define PTXGUARD_WARNING(Id, Name, Help) Rules.push_back(ruleOf(Name, Help));
#include "ptxguard/Options.def"

  json::Array Results, Notifications;
  // If one result has a state, all must.
  bool HasStates = !Fixed.empty() || any_of(Findings, [](const Finding &F) {
    return F.IsKnown.has_value();
  });
  for (const Finding &F : Findings) {
    json::Object Result = resultOf(F.Said);
    if (HasStates)
      Result["baselineState"] = F.IsKnown == false ? "new" : "unchanged";
    Results.push_back(std::move(Result));
  }
  for (const Message &M : Fixed) {
    json::Object Result = resultOf(M);
    Result["baselineState"] = "absent";
    Result["kind"] = "pass";
    Result["level"] = "none";
    Results.push_back(std::move(Result));
  }
  for (const Message &M : Failures)
    Notifications.push_back(describe(M));

  json::Object Driver{{"name", "ptxguard"},
                      {"version", PTXGUARD_VERSION},
                      {"rules", std::move(Rules)}};
  json::Object Invocation{
      {"executionSuccessful", Failures.empty()},
      {"toolExecutionNotifications", std::move(Notifications)}};
  json::Object Root{{"uri", "file://" + percentEncode(rootFolder())}};
  json::Object Run{
      {"tool", json::Object{{"driver", std::move(Driver)}}},
      {"invocations", json::Array{std::move(Invocation)}},
      {"originalUriBaseIds", json::Object{{"ROOT", std::move(Root)}}},
      {"columnKind", "unicodeCodePoints"},
      {"results", std::move(Results)}};
  return json::Object{
      {"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
      {"version", "2.1.0"},
      {"runs", json::Array{std::move(Run)}}};
}
