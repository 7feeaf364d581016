//===- Invocation.cpp - What an nvcc command line means -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Reading a flag claims it. Whatever is unclaimed at the end was not honoured,
// and is named to the user.
//
//===----------------------------------------------------------------------===//

#include "NVCC/Invocation.h"
#include "NVCC/Flags.h"
#include "NVCC/HostFlags.h"
#include "Toolchain/Files.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/xxhash.h"

using namespace llvm;
using namespace llvm::opt;
using namespace ptxguard;
using namespace ptxguard::nvcc;

namespace {
class Reader {
public:
  Reader(const ArgList &Args, const Installation &Tools, StringRef Directory)
      : Args(Args), Tools(Tools), Directory(Directory) {}
  Expected<Invocation> read();

private:
  void fail(const Twine &Text);
  StringRef choice(Flag Id, ArrayRef<StringRef> Values);
  bool boolean(Flag Id, bool Default);
  void readGoal();
  void addInput(StringRef Path, StringRef Language);
  void addUnknown(const Arg &A);
  void addWarningAsError(StringRef Kind);
  void readInOrder();
  void readLanguage();
  void readDeviceCode();
  void readLinking();
  void nameUnclaimed();

  const ArgList &Args;
  const Installation &Tools;
  StringRef Directory;
  Invocation Result;
  /// What nvcc would give to its host compiler.
  CommandLine HostWords;
  /// The first error.
  std::string Failure;
};
} // namespace

/// nvcc hands such a list to a shell, which also splits it at spaces.
static CommandLine splitWords(StringRef Value) {
  CommandLine Words;
  for (StringRef Item : splitList(Value)) {
    if (Item.size() > 1 && Item.count('"') == 2 && Item.front() == '"' &&
        Item.back() == '"')
      Item = Item.trim('"');
    append(Words, splitCommand(Item));
  }
  return Words;
}

static CommandLine allWords(const ArgList &Args, Flag Id) {
  CommandLine Words;
  for (const std::string &Value : Args.getAllArgValues(Id))
    append(Words, splitWords(Value));
  return Words;
}

void Reader::fail(const Twine &Text) {
  if (Failure.empty())
    Failure = Text.str();
}

/// The value of a flag that takes one of \p Values, the first being the
/// default.
StringRef Reader::choice(Flag Id, ArrayRef<StringRef> Values) {
  StringRef Value = Args.getLastArgValue(Id, Values.front());
  if (!is_contained(Values, Value))
    fail("'" + Args.getLastArg(Id)->getAsString(Args) +
         "': the value must be " + join(Values, " or "));
  return Value;
}

bool Reader::boolean(Flag Id, bool Default) {
  if (!Args.hasArg(Id))
    return Default;
  StringRef Value = Args.getLastArgValue(Id);
  return Value == "1" ||
         (Value != "0" && choice(Id, {"true", "false"}) == "true");
}

void Reader::readGoal() {
  // Where several are given, the first here wins.
  static constexpr std::pair<Flag, Goal> Goals[] = {

      {OPT_version, Goal::Version},
      {OPT_list_code, Goal::ListCodes},
      {OPT_list_arch, Goal::ListArchitectures},
      {OPT_M, Goal::Dependencies},
      {OPT_MM, Goal::Dependencies},
      {OPT_preprocess, Goal::Preprocess},
      {OPT_ptx, Goal::PTX},
      {OPT_cubin, Goal::Cubin},
      {OPT_fatbin, Goal::Fatbin},
      {OPT_dlink, Goal::DeviceLink},
      {OPT_compile, Goal::Object},
      {OPT_dc, Goal::Object},
      {OPT_dw, Goal::Object},
      {OPT_lib, Goal::Archive},
      {OPT_run, Goal::Run},
      {OPT_link, Goal::Link}};
  for (auto [Id, Stop] : reverse(Goals))
    if (Args.hasArg(Id))
      Result.Stop = Stop;
  Result.Output = Args.getLastArgValue(OPT_output);
  Result.OutputDirectory = Args.getLastArgValue(OPT_output_directory);
  Result.DryRun = Args.hasArg(OPT_dryrun);
  Result.PrintCommands = Args.hasArg(OPT_verbose, OPT_dryrun);
  Result.HostCompiler = Args.getLastArgValue(OPT_ccbin);
  Result.RunArguments = allWords(Args, OPT_run_args);
  choice(OPT_machine, {"64"});
}

void Reader::addInput(StringRef Path, StringRef Language) {
  StringRef Extension = sys::path::extension(Path);
  if (is_contained({".o", ".obj", ".a", ".lib", ".so"}, Extension) ||
      sys::path::filename(Path).contains(".so."))
    return Result.Inputs.push_back({Input::Object, Path.str()});
  auto Type = StringSwitch<std::optional<Input::Kind>>(
                  Language.empty() ? Extension.substr(1) : Language)
                  .Case("cu", Input::CUDA)
                  .Case("c++", Input::CXX)
                  .Case("cpp", Input::CXX)
                  .Case("cxx", Input::CXX)
                  .Case("cc", Input::CXX)
                  .Case("C", Input::CXX)
                  .Case("c", Input::C)
                  .Default(std::nullopt);
  if (Type)
    Result.Inputs.push_back({*Type, Path.str()});
  else if (is_contained({".ptx", ".cubin", ".fatbin"}, Extension))
    fail("'" + Path + "' is compiled already and cannot be guarded; use nvcc");
  else
    fail("cannot tell what '" + Path + "' holds; name its language with -x");
}

void Reader::addUnknown(const Arg &A) {
  std::string Word = A.getAsString(Args);
  if (Args.hasArg(OPT_forward_to_compiler, OPT_forward_to_both))
    return HostWords.push_back(Word);
  if (Args.hasArg(OPT_forward_to_linker))
    return Result.Inputs.push_back({Input::LinkerFlag, Word});
  std::string Nearest;
  fail("unknown option '" + Word + "'; " +
       (flagTable().findNearest(Word, Nearest) <= 2
            ? "did you mean '" + Nearest + "'?"
            : "to give it to clang, write -Xcompiler before it"));
}

void Reader::addWarningAsError(StringRef Kind) {
  if (Kind == "all-warnings") {
    Result.SourceFlags.emplace_back("-Werror");
    std::vector<std::string> &Settings = Result.Device.PassOptions;
    Settings.insert(Settings.begin(), "warnings=error");
  } else if (Kind == "reorder" || Kind == "deprecated-declarations") {
    Result.CXXFlags.push_back(("-Werror=" + Kind).str());
  } else if (Kind != "cross-execution-space-call") {
    // In clang, such a call always is an error.
    Result.Warnings.push_back(("'-Werror " + Kind + "' is ignored").str());
  }
}

/// Reads the flags whose order among each other matters.
void Reader::readInOrder() {
  StringRef Language =
      Args.hasArg(OPT_language) ? choice(OPT_language, {"c", "c++", "cu"}) : "";
  for (const Arg *A : Args) {
    auto AddEach = [&](const char *Spelling) {
      for (const std::string &Item : splitList(A->getValue()))
        append(Result.SourceFlags, {Spelling, Item});
    };
    auto LinkEach = [&](const char *Spelling) {
      for (const std::string &Item : splitList(A->getValue()))
        Result.Inputs.push_back({Input::LinkerFlag, Spelling + Item});
    };
    switch (A->getOption().getID()) {
    case OPT_INPUT:
      addInput(A->getValue(), Language);
      break;
    case OPT_UNKNOWN:
      addUnknown(*A);
      break;
    case OPT_define:
      AddEach("-D");
      break;
    case OPT_undefine:
      AddEach("-U");
      break;
    case OPT_include_path:
      AddEach("-I");
      break;
    case OPT_system_include:
      AddEach("-isystem");
      break;
    case OPT_pre_include:
      AddEach("-include");
      break;
    case OPT_library:
      LinkEach("-l");
      break;
    case OPT_library_path:
      LinkEach("-L");
      break;
    case OPT_Xlinker:
      for (const std::string &Word : splitWords(A->getValue()))
        append_range(Result.Inputs,
                     ArrayRef<Input>{{Input::LinkerFlag, "-Xlinker"},
                                     {Input::LinkerFlag, Word}});
      break;
    case OPT_Xcompiler:
      append(HostWords, splitWords(A->getValue()));
      break;
    case OPT_optimize:
      HostWords.push_back(std::string("-O") + A->getValue());
      break;
    case OPT_Xcudafe:
      // Most only silence nvcc's front end, which does not run.
      if (!StringRef(A->getValue()).contains("diag_suppress") &&
          !StringRef(A->getValue()).contains("error_number"))
        continue;
      break;
    case OPT_Werror:
      for (const std::string &Kind : splitList(A->getValue()))
        addWarningAsError(Kind);
      break;
    case OPT_ptxguard:
      Result.Device.PassOptions.push_back(
          resolveSetting(Directory, A->getValue()));
      if (Error E = checkPassOption(Result.Device.PassOptions.back()))
        fail(toString(std::move(E)));
      break;
    default:
      continue;
    }
    A->claim();
  }
  if (Error E = sortHostFlags(HostWords, Tools, Result))
    fail(toString(std::move(E)));
}

void Reader::readLanguage() {
  const std::tuple<Flag, CommandLine &, const char *> Equivalents[] = {
      {OPT_no_warnings, Result.SourceFlags, "-w"},
      {OPT_Wno_deprecated, Result.SourceFlags, "-Wno-deprecated-declarations"},
      {OPT_max_errors, Result.SourceFlags, "-ferror-limit="},
      {OPT_stdlib, Result.CXXFlags, "-stdlib="},
      {OPT_stdlib, Result.LinkFlags, "-stdlib="},
      {OPT_Wconversion, HostWords, "-Wconversion"},
      {OPT_compress_mode, Result.FatbinaryFlags, "--compress-mode="},
      {OPT_no_compress, Result.FatbinaryFlags, "-compress=false"},
      {OPT_Wreorder, Result.CXXFlags, "-Wreorder"},
      {OPT_std, Result.CXXFlags, "-std="},
      {OPT_no_exceptions, Result.CXXFlags, "-fno-exceptions"},
      {OPT_template_depth, Result.CXXFlags, "-ftemplate-depth="},
      {OPT_template_backtrace, Result.CXXFlags, "-ftemplate-backtrace-limit="},
      {OPT_extended_lambda, Result.CUDAFlags, "-D__CUDACC_EXTENDED_LAMBDA__"},
      {OPT_expt_extended_lambda, Result.CUDAFlags,
       "-D__CUDACC_EXTENDED_LAMBDA__"},
      {OPT_relaxed_constexpr, Result.CUDAFlags,
       "-D__CUDACC_RELAXED_CONSTEXPR__"},
      {OPT_debug, Result.HostFlags, "-g"},
      {OPT_profile, Result.HostFlags, "-pg"},
      {OPT_profile, Result.LinkFlags, "-pg"},
      {OPT_shared, Result.LinkFlags, "-shared"},
      {OPT_resource_usage, Result.PTXASFlags, "-v"},
      {OPT_M, Result.DependencyFlags, "-M"},
      {OPT_MM, Result.DependencyFlags, "-MM"},
      {OPT_MD, Result.DependencyFlags, "-MD"},
      {OPT_MMD, Result.DependencyFlags, "-MMD"},
      {OPT_MP, Result.DependencyFlags, "-MP"},
      {OPT_MT, Result.DependencyFlags, "-MT"}};
  for (const auto &[Id, Flags, Spelling] : Equivalents)
    if (const Arg *A = Args.getLastArg(Id))
      Flags.push_back(std::string(Spelling) +
                      (A->getNumValues() ? A->getValue() : ""));
  Result.DependencyFile = Args.getLastArgValue(OPT_MF);

  if (choice(OPT_default_stream, {"legacy", "null", "per-thread"}) ==
      "per-thread") {
    Result.SourceFlags.emplace_back("-DCUDA_API_PER_THREAD_DEFAULT_STREAM=1");
    // The driver hands this on for HIP alone.
    Result.CUDAFlags.emplace_back("-Xclang=-fgpu-default-stream=per-thread");
  }
}

void Reader::readDeviceCode() {
  if (Error E = readArchitectures(Args, Tools, Result.Warnings)
                    .moveInto(Result.Architectures))
    fail(toString(std::move(E)));
  // nvcc's threads each take an architecture.
  if (Result.Architectures.size() == 1)
    Args.ClaimAllArgs(OPT_threads);

  CompileOptions &Device = Result.Device;
  Device.Relocatable = boolean(OPT_rdc, Args.hasArg(OPT_dc));
  bool Fast = Args.hasArg(OPT_fast_math);
  Device.FlushDenormals = boolean(OPT_ftz, Fast);
  Device.PreciseDivision = boolean(OPT_prec_div, !Fast);
  Device.PreciseSqrt = boolean(OPT_prec_sqrt, !Fast);
  Device.FuseMultiplyAdd = boolean(OPT_fmad, true);
  // libdevice asks for its precision, and unless told, LLVM answers "low". The
  // device has no library that could convert between floats and __int128.
  Result.BackEndFlags = {
      Device.PreciseDivision ? "-nvvm-reflect-add=__CUDA_PREC_DIV=1"
      : Fast                 ? "-nvptx-prec-divf32=0"
                             : "-nvptx-prec-divf32=1",
      Device.PreciseSqrt ? "-nvvm-reflect-add=__CUDA_PREC_SQRT=1"
                         : "-nvptx-prec-sqrtf32=0",
      "-expand-fp-convert-bits=64"};
  // nvcc inlines all but huge functions, and kernels count on that to unroll
  // them and to keep their captures in registers. Loops have a limit apart.
  append(Result.BackEndFlags,
         {"-inline-threshold=2000", "-locally-hot-callsite-threshold=2000"});
  if (Fast)
    Result.CUDAFlags.emplace_back("-fgpu-approx-transcendentals");
  if (Device.FlushDenormals)
    Result.DeviceFlags.emplace_back("-fgpu-flush-denormals-to-zero");
  if (!Device.FuseMultiplyAdd) {
    Result.DeviceFlags.emplace_back("-ffp-contract=off");
    Result.PTXASFlags.emplace_back("--fmad=false");
  }
  if (Device.Relocatable)
    append(Result.CUDAFlags, {"-fgpu-rdc", "-D__CUDACC_RDC__"});

  choice(OPT_dopt, {"on"});
  if (Args.hasArg(OPT_device_debug) && !Args.hasArg(OPT_dopt)) {
    Device.OptLevel = 0;
    Result.CUDAFlags.emplace_back("-D__CUDACC_DEBUG__");
    append(Result.DeviceFlags, {"-g", "--cuda-noopt-device-debug"});
  }

  // Reports have their lines without it, and it puts the PTX in each cubin.
  if (Args.hasArg(OPT_lineinfo) && Device.OptLevel)
    Result.PTXASFlags.emplace_back("-lineinfo");

  unsigned Registers = 0;
  if (Args.getLastArgValue(OPT_maxrregcount, "0").getAsInteger(10, Registers))
    fail("-maxrregcount takes a number");
  if (Registers)
    Result.PTXASFlags.push_back("--maxrregcount=" + std::to_string(Registers));
  if (Registers && Device.Relocatable)
    Device.PassOptions.push_back("max-registers=" + std::to_string(Registers));
  append(Result.PTXASFlags, allWords(Args, OPT_Xptxas));
  append(Result.FatbinaryFlags, allWords(Args, OPT_Xfatbin));
}

void Reader::readLinking() {
  Result.LinkDeviceCode = !Args.hasArg(OPT_no_device_link);
  Result.NVLinkFlags = allWords(Args, OPT_Xnvlink);
  if (choice(OPT_cudadevrt, {"static", "none"}) == "static") {
    Result.RuntimeLibraries.emplace_back("-lcudadevrt");
    Result.NVLinkFlags.emplace_back("-lcudadevrt");
  }
  StringRef Runtime = choice(OPT_cudart, {"static", "shared", "none"});
  if (Runtime == "static")
    append(Result.RuntimeLibraries,
           {"-lcudart_static", "-lrt", "-lpthread", "-ldl"});
  else if (Runtime == "shared")
    Result.RuntimeLibraries.emplace_back("-lcudart");
}

void Reader::nameUnclaimed() {
  for (Flag Id : {OPT_Implied, OPT_forward_to_compiler, OPT_forward_to_linker,
                  OPT_forward_to_both})
    Args.ClaimAllArgs(Id);
  for (const Arg *A : Args) {
    if (A->isClaimed())
      continue;
    std::string Quoted = "'" + A->getAsString(Args) + "'";
    if (A->getOption().matches(OPT_Refused))
      fail(Quoted + " is not supported, as clang compiles in place of nvcc");
    Result.Warnings.push_back(Quoted + " is ignored");
  }
}

Expected<Invocation> Reader::read() {
  readGoal();
  readLanguage();
  readInOrder();
  readDeviceCode();
  readLinking();
  nameUnclaimed();
  if (!Failure.empty())
    return createStringError(Twine(Failure));
  return std::move(Result);
}

Expected<Invocation> Invocation::parse(ArrayRef<std::string> Arguments,
                                       const Installation &Tools,
                                       StringRef Directory) {
  BumpPtrAllocator Storage;
  StringSaver Saver(Storage);
  Expected<InputArgList> Args = parseFlags(Arguments, Directory, Saver);
  if (!Args)
    return Args.takeError();
  Expected<Invocation> Request = Reader(*Args, Tools, Directory).read();
  if (!Request)
    return Request;
  std::string Whole = absolutePath(Directory);
  for (const Arg *A : *Args) {
    std::string Text = " " + A->getAsString(*Args);
    Whole += Text;
    if (!is_contained({OPT_INPUT, OPT_output, OPT_MF, OPT_MT},
                      A->getOption().getID()))
      Request->Settings += Text;
  }
  Request->ID = utohexstr(xxh3_64bits(Whole));
  return Request;
}

static constexpr StringLiteral ListOption = "ignorelist=";

std::string nvcc::resolveSetting(StringRef Directory, StringRef Setting) {
  StringRef Path = Setting;
  return Path.consume_front(ListOption) && !Path.empty()
             ? ListOption.str() + resolvePath(Directory, Path)
             : Setting.str();
}

std::vector<std::string> nvcc::ignoreLists(const CompileOptions &Options) {
  std::vector<std::string> Paths;
  for (StringRef Setting : Options.PassOptions)
    if (Setting.consume_front(ListOption) && !Setting.empty())
      Paths.push_back(Setting.str());
  return Paths;
}
