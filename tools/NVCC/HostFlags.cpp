//===- HostFlags.cpp - The flags for nvcc's host compiler -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// nvcc's host compiler also preprocesses device code, but generates none of it.
// So a flag reaches device code only if it decides what the source says.
//
//===----------------------------------------------------------------------===//

#include "NVCC/HostFlags.h"
#include "NVCC/OpenMP.h"
#include "clang/Driver/Driver.h"
#include "llvm/Option/ArgList.h"
#include "llvm/Support/Regex.h"

using namespace llvm;
using namespace llvm::opt;
using namespace ptxguard;
using namespace ptxguard::nvcc;
// The table of options is in one of these in clang 21, and the other in 22.
using namespace clang;
using namespace clang::driver;

/// Groups of warnings, and a noisy member that each has in clang only.
static constexpr std::pair<StringRef, StringRef> WiderInClang[] = {
    {"-Wall", "missing-braces"},
    {"-Wconversion", "sign-conversion"},
    {"-Wextra-semi", "c++98-compat-extra-semi"}};

static bool reachesDeviceCode(const Arg &Flag, StringRef Text) {
  static const Regex Shared(
      // Headers and macros.
      "^-(D|U|I|i|nostd|stdlib=|-sysroot|-gcc-|Wp,-[DUI]|pthread$|[PC]$|d[DM]$|"
      "march=|f(macro|file|debug)-prefix-map|f(file|debug)-compilation-dir|"
      // The language, and the layout of its types.
      "f(no-)?(rtti|exceptions|(un)?signed-char|short-|pack-struct|char8_t|ms-|"
      "gnu-keywords|operator-names|constexpr-|template-|bracket-|aligned-|"
      "sized-dealloc|access-control|elide-constr|dollars|input-charset|"
      "clang-abi|delayed-template|declspec)|"
      // How diagnostics look, and their absence.
      "w$|Wno-|f(no-)?(diagnostics|color|caret|message-len|error-limit)|"
      // g++ has none of these, so they are meant for clang as a whole.
      "R|mllvm|X(clang|arch)|-(no-)?(cuda|gpu|offload)|"
      "f(no-)?(cuda|gpu|discard-value|pass-plugin|plugin|verify-))");
  return Shared.match(Text) ||
         Flag.getOption().matches(options::OPT_m_x86_Features_Group);
}

/// Whether \p Text makes a file that is named after the object.
static bool writesBesideObject(StringRef Text) {
  static const Regex Beside(
      "^-(-?coverage|fprofile-arcs|ftest-coverage|"
      "gsplit-dwarf|fstack-usage|ftime-trace|MM?D|Wp,-M)");
  return Beside.match(Text);
}

static Error addOpenMP(const Installation &Tools, Invocation &Request) {
  Expected<OpenMPFlags> Flags = OpenMPFlags::find(Tools.Clang);
  if (!Flags)
    return Flags.takeError();
  append(Request.HostFlags, Flags->Host);
  append(Request.DeviceFlags, Flags->Device);
  append(Request.RuntimeLibraries, Flags->Link);
  return Error::success();
}

Error nvcc::sortHostFlags(const CommandLine &Words, const Installation &Tools,
                          Invocation &Request) {
  SmallVector<const char *> Raw;
  for (const std::string &Word : Words)
    Raw.push_back(Word.c_str());
  unsigned Incomplete = 0, Missing = 0;
  InputArgList Args = getDriverOptTable().ParseArgs(
      Raw, Incomplete, Missing, opt::Visibility(options::ClangOption));
  if (Missing)
    return createStringError("-Xcompiler: '" + Words[Incomplete] +
                             "' needs a value");

  StringRef OpenMP;
  for (auto At = Args.begin(); At != Args.end(); ++At) {
    const Arg &Flag = **At;
    const Option &Kind = Flag.getOption();
    auto Next = std::next(At);
    CommandLine Given(Words.begin() + Flag.getIndex(),
                      Next == Args.end() ? Words.end()
                                         : Words.begin() + (*Next)->getIndex());
    StringRef Text = Words[Flag.getIndex()];
    if (Kind.matches(options::OPT_UNKNOWN) ||
        Kind.hasFlag(options::Unsupported)) {
      Request.Warnings.push_back(
          "'" + Flag.getAsString(Args) +
          "' is ignored, as clang compiles the host code "
          "and has no such flag");
      if (!Request.HostCompiler.empty())
        append(Request.LinkFlags, Given);
    } else if (Kind.matches(options::OPT_flto_EQ)) {
      Request.Warnings.push_back(
          ("'" + Text + "' is ignored, as only clang could link the objects")
              .str());
    } else if (Text == "-fopenmp" || Text == "-fno-openmp" ||
               Text.starts_with("-fopenmp=")) {
      OpenMP = Text;
    } else if (Kind.matches(options::OPT_Xcuda_ptxas)) {
      Request.PTXASFlags.emplace_back(Flag.getValue());
    } else if (Kind.matches(options::OPT_INPUT)) {
      Request.Inputs.push_back({Input::LinkerFlag, Text.str()});
    } else {
      append(Kind.matches(options::OPT_std_EQ)
                 ? (Text.contains("++") ? Request.CXXFlags : Request.CFlags)
             : reachesDeviceCode(Flag, Text) ? Request.SourceFlags
                                             : Request.HostFlags,
             Given);
      append(Request.LinkFlags, Given);
      for (auto [Group, Extra] : WiderInClang)
        if (Text == Group && !is_contained(Words, ("-W" + Extra).str()))
          Request.HostFlags.push_back(("-Wno-" + Extra).str());
      Request.WritesBesideObject |= writesBesideObject(Text);
    }
  }

  if (OpenMP == "-fopenmp" || OpenMP == "-fopenmp=libgomp")
    return addOpenMP(Tools, Request);
  if (OpenMP.starts_with("-fopenmp=")) {
    Request.HostFlags.push_back(OpenMP.str());
    Request.LinkFlags.push_back(OpenMP.str());
    Request.DeviceFlags.emplace_back("-D_OPENMP=202011");
  }
  return Error::success();
}
