//===- CompileOptions.cpp - The settings of one compilation ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Compiler/CompileOptions.h"
#include "ptxguard/Options.h"
#include "llvm/ADT/StringSwitch.h"
#include <optional>

using namespace llvm;
using namespace ptxguard;

Error ptxguard::checkPassOption(StringRef Setting) {
  auto [Name, Value] = Setting.split('=');
  return Options().set(Name, Value);
}

// Each setter returns whether the value was good.

template <bool CompileOptions::*Field>
static bool setSwitch(CompileOptions &Opts, StringRef Value) {
  Opts.*Field = is_contained({"", "1", "on", "true"}, Value);
  return Opts.*Field || is_contained({"0", "off", "false"}, Value);
}

static bool setArch(CompileOptions &Opts, StringRef Value) {
  bool IsNamed = Value.consume_front("sm_") || Value.consume_front("compute_");
  Opts.Arch = ("sm_" + Value).str();
  return IsNamed;
}

static bool setPTXVersion(CompileOptions &Opts, StringRef Value) {
  auto [First, Second] = Value.split('.');
  uint8_t Major = 0, Minor = 0;
  if (First.getAsInteger(10, Major) || Second.getAsInteger(10, Minor))
    return false;
  Opts.PTXVersion = Major * 10 + Minor;
  return Major && Minor < 10;
}

static bool setOptLevel(CompileOptions &Opts, StringRef Value) {
  return !Value.getAsInteger(10, Opts.OptLevel) && Opts.OptLevel <= 3;
}

static bool setEmit(CompileOptions &Opts, StringRef Value) {
  auto Kind = StringSwitch<std::optional<OutputKind>>(Value)
                  .Case("ptx", OutputKind::PTX)
                  .Case("ir", OutputKind::IR)
                  .Case("bitcode", OutputKind::Bitcode)
                  .Case("none", OutputKind::None)
                  .Default(std::nullopt);
  Opts.Emit = Kind.value_or(Opts.Emit);
  return Kind.has_value();
}

static bool setFusion(CompileOptions &Opts, StringRef Value) {
  Opts.FusesOnlyMarked = Value == "marked";
  return setSwitch<&CompileOptions::FuseMultiplyAdd>(
      Opts, Opts.FusesOnlyMarked ? "on" : Value);
}

static bool setLibdevice(CompileOptions &Opts, StringRef Value) {
  Opts.Libdevice = Value;
  return !Value.empty();
}

namespace {
struct OwnOption {
  StringRef Name;
  StringRef Takes;
  bool (*Set)(CompileOptions &, StringRef Value);
};
} // namespace

static constexpr OwnOption OwnOptions[] = {
    {"arch", "a GPU architecture, such as sm_90", setArch},
    {"ptx", "a PTX ISA version, such as 8.5", setPTXVersion},
    {"opt-level", "0, 1, 2 or 3", setOptLevel},
    {"optimize", "on or off", setSwitch<&CompileOptions::Optimizes>},
    {"emit", "ptx, ir, bitcode or none", setEmit},
    {"libdevice", "the path of libdevice.10.bc", setLibdevice},
    {"relocatable", "on or off", setSwitch<&CompileOptions::Relocatable>},
    {"remarks", "on or off", setSwitch<&CompileOptions::Remarks>},
    {"ftz", "on or off", setSwitch<&CompileOptions::FlushDenormals>},
    {"prec-div", "on or off", setSwitch<&CompileOptions::PreciseDivision>},
    {"prec-sqrt", "on or off", setSwitch<&CompileOptions::PreciseSqrt>},
    {"fma", "on, off or marked", setFusion},
};

static const OwnOption *findOwn(StringRef Name) {
  for (const OwnOption &Option : OwnOptions)
    if (Option.Name == Name)
      return &Option;
  return nullptr;
}

bool CompileOptions::isOwn(StringRef Name) { return findOwn(Name); }

Error CompileOptions::set(StringRef Setting) {
  auto [Name, Value] = Setting.split('=');
  if (const OwnOption *Option = findOwn(Name)) {
    if (Option->Set(*this, Value))
      return Error::success();
    return createStringError("ptxguard option '" + Name + "' takes " +
                             Option->Takes + ", not '" + Value + "'");
  }
  if (Error E = checkPassOption(Setting))
    return E;
  PassOptions.push_back(Setting.str());
  return Error::success();
}
