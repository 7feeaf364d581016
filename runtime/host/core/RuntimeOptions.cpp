//===- RuntimeOptions.cpp - PTXGUARD_OPTIONS ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/RuntimeOptions.h"
#include "host/core/Text.h"
#include <cstring>
#include <string_view>

using namespace ptxguard::host;
using std::string_view;

/// The value of an option that is only named.
static constexpr char NoValue[] = "";

// Each parser returns what it expected, or null if Value was good.

static const char *parseValue(string_view Value, bool &Result) {
  if (Value.data() == NoValue || Value == "1" || Value == "on" ||
      Value == "true")
    Result = true;
  else if (Value == "0" || Value == "off" || Value == "false")
    Result = false;
  else
    return "0 or 1";
  return nullptr;
}

static const char *parseValue(string_view Value, uint64_t &Result) {
  const char *Expected = "a whole number, such as 500, 64K, 16M or 1G";
  size_t Unit =
      Value.empty() ? string_view::npos : string_view("KMG").find(Value.back());
  if (Unit != string_view::npos)
    Value.remove_suffix(1);
  uint64_t Number = 0;
  for (char Digit : Value)
    if (Digit < '0' || Digit > '9' ||
        __builtin_mul_overflow(Number, 10, &Number) ||
        __builtin_add_overflow(Number, Digit - '0', &Number))
      return Expected;
  if (Value.empty() ||
      __builtin_mul_overflow(Number, 1ULL << (10 * (Unit + 1)), &Number))
    return Expected;
  Result = Number;
  return nullptr;
}

static const char *parseValue(string_view Value, uint8_t &Result) {
  uint64_t Number = 0;
  if (parseValue(Value, Number) || Number > 255)
    return "a number from 0 to 255";
  Result = Number;
  return nullptr;
}

static const char *parseValue(string_view Value, Path &Result) {
  if (Value.data() == NoValue)
    return "a path";
  if (Value.size() >= sizeof Result.Characters)
    return "a shorter path";
  std::memcpy(Result.Characters, Value.data(), Value.size());
  Result.Characters[Value.size()] = 0;
  return nullptr;
}

static bool set(RuntimeOptions &Options, string_view Name, string_view Value,
                Text &Error) {
  auto Accept = [&](const char *Spelling, const char *Expected) {
    if (Expected)
      Error.add("option '%s' takes %s, not '%.*s'", Spelling, Expected,
                int(Value.size()), Value.begin());
    return !Expected;
  };
#define PTXGUARD_RUNTIME_OPTION(Type, Field, Spelling, Default, Help)          \
  if (Name == (Spelling))                                                      \
    return Accept(Spelling, parseValue(Value, Options.Field));
#include "host/core/RuntimeOptions.def"

  Error.add("unknown option '%.*s'; the options are:", int(Name.size()),
            Name.begin());
#define PTXGUARD_RUNTIME_OPTION(Type, Field, Spelling, Default, Help)          \
  Error.add(" " Spelling);
#include "host/core/RuntimeOptions.def"
  return false;
}

static string_view takeUntil(const char *&Rest, const char *Stops) {
  string_view Taken(Rest, std::strcspn(Rest, Stops));
  Rest += Taken.size();
  return Taken;
}

bool RuntimeOptions::parse(const char *List, Text &Error) {
  while (*(List += std::strspn(List, ": \t\r\n"))) {
    string_view Name = takeUntil(List, "=:"), Value = NoValue;
    if (*List == '=' && (List[1] == '"' || List[1] == '\'')) {
      const char Quote[] = {List[1], 0};
      Value = takeUntil(List += 2, Quote);
      if (!*List++) {
        Error.add("the value of '%.*s' has no closing quote", int(Name.size()),
                  Name.begin());
        return false;
      }
    } else if (*List == '=') {
      Value = takeUntil(++List, ":\r\n");
    }
    if (!set(*this, Name, Value, Error))
      return false;
  }
  return true;
}
