//===- Options.cpp - Parsing compile-time options -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ptxguard/Options.h"
#include "Support/IgnoreList.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/CheckedArithmetic.h"

using namespace llvm;
using namespace ptxguard;

// Each parser returns what it expected, or nothing if Text was good.

static std::optional<StringRef> parseValue(StringRef Text, bool &Result) {
  if (is_contained({"", "1", "on", "true"}, Text))
    Result = true;
  else if (is_contained({"0", "off", "false"}, Text))
    Result = false;
  else
    return "on or off";
  return std::nullopt;
}

static std::optional<StringRef> parseValue(StringRef Text, Severity &Result) {
  if (is_contained({"", "1", "on", "warn"}, Text))
    Result = Severity::Warning;
  else if (is_contained({"0", "off"}, Text))
    Result = Severity::Off;
  else if (Text == "error")
    Result = Severity::Error;
  else
    return "off, warn or error";
  return std::nullopt;
}

static std::optional<StringRef> parseValue(StringRef Text, CheckedIndices &Result) {
  if (Text == "marked")
    Result = CheckedIndices::Marked;
  else if (bool IsOn = false; !parseValue(Text, IsOn))
    Result = IsOn ? CheckedIndices::All : CheckedIndices::None;
  else
    return "on, off or marked";
  return std::nullopt;
}

static std::optional<StringRef> parseValue(StringRef Text, uint64_t &Result) {
  uint64_t Count = 0;
  bool IsNumber = !Text.consumeInteger(10, Count);
  uint64_t Unit = StringSwitch<uint64_t>(Text)
                      .Case("", 1)
                      .CaseLower("k", 1 << 10)
                      .CaseLower("kib", 1 << 10)
                      .CaseLower("m", 1 << 20)
                      .CaseLower("mib", 1 << 20)
                      .CaseLower("g", 1 << 30)
                      .CaseLower("gib", 1 << 30)
                      .Default(0);
  std::optional<uint64_t> Product = checkedMulUnsigned(Count, Unit);
  if (!IsNumber || !Unit || !Product)
    return "a whole number, such as 4096, 64K, 16M or 1G";
  Result = *Product;
  return std::nullopt;
}

static std::optional<StringRef> parseValue(StringRef Text,
                                           std::string &Result) {
  Result = Text;
  return std::nullopt;
}

template <typename T>
static std::optional<StringRef> parseValue(StringRef Text,
                                           std::optional<T> &Result) {
  T Value{};
  if (Text == "auto")
    Result.reset();
  else if (!parseValue(Text, Value))
    Result = Value;
  else
    return std::is_same_v<T, bool> ? "on, off or auto"
                                   : "a whole number, or auto";
  return std::nullopt;
}

template <typename T>
static Error assign(StringRef Name, StringRef Text, T &Field) {
  if (std::optional<StringRef> Expected = parseValue(Text, Field))
    return createStringError("ptxguard option '" + Name + "' takes " +
                             *Expected + ", not '" + Text + "'");
  return Error::success();
}

/// No path empties the lists.
static Error assign(StringRef, StringRef Path, IgnoreLists &Lists) {
  if (Path.empty()) {
    Lists.clear();
    return Error::success();
  }
  auto List = IgnoreList::read(Path);
  if (List)
    Lists.push_back(std::move(*List));
  return List.takeError();
}

static Error unknownOption(StringRef Name) {
  static constexpr StringRef Names[] = {
#define PTXGUARD_OPTION(Type, Field, Name, Default, Help) Name,
#define PTXGUARD_WARNING(Id, Name, Help) Name,
#include "ptxguard/Options.def"
  };
  StringRef Nearest = *min_element(Names, [&](StringRef A, StringRef B) {
    return Name.edit_distance(A) < Name.edit_distance(B);
  });
  std::string Advice = Name.edit_distance(Nearest) <= 3
                           ? ("did you mean '" + Nearest + "'?").str()
                           : "the options are " + join(ArrayRef(Names), ", ");
  return createStringError("unknown ptxguard option '" + Name + "'; " + Advice);
}

Error Options::set(StringRef Name, StringRef Value) {
  auto SetSeverity = [&](Warning Id) -> Error {
    Severity Level = Severity::Warning;
    if (Error E = assign(Name, Value, Level))
      return E;
    Severities[Id] = Level;
    return Error::success();
  };
#define PTXGUARD_OPTION(Type, Field, Spelling, Default, Help)                  \
  if (Name == (Spelling))                                                      \
    return assign(Name, Value, Field);
#define PTXGUARD_WARNING(Id, Spelling, Help)                                   \
  if (Name == (Spelling))                                                      \
    return SetSeverity(Warning::Id);
#include "ptxguard/Options.def"
  return unknownOption(Name);
}

Error Options::parse(StringRef List) {
  for (StringRef Item : split(List, ';')) {
    if (Item.trim().empty())
      continue;
    auto [Name, Value] = Item.split('=');
    if (Error E = set(Name.trim(), Value.trim()))
      return E;
  }
  return Error::success();
}

Severity Options::severityOf(Warning Id) const {
  auto It = Severities.find(Id);
  return It == Severities.end() ? AllWarnings : It->second;
}

std::string FrontEnd::nameOf(const std::string &Demangled) const {
  auto It = Names.find(Demangled);
  // LLVM appends a number to tell two symbols of one name apart.
  if (It == Names.end())
    It = Names.find(Demangled.substr(0, Demangled.rfind('.')));
  return It == Names.end() ? Demangled : It->second;
}
