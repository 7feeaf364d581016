//===- Plan.cpp - The programs that do what nvcc would --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The steps are nvcc's own: PTX for each virtual architecture, ptxas for each
// GPU, fatbinary, and then the host code, which embeds the result. Relocatable
// device code has nvcc's format, so objects link with nvcc's and with NVIDIA's
// device libraries, and a build may leave its device link to the real nvcc.
//
//===----------------------------------------------------------------------===//

#include "NVCC/Plan.h"
#include "Compiler/Message.h"
#include "NVCC/Cache.h"
#include "NVCC/DeviceLink.h"
#include "NVCC/FrontEnd.h"
#include "NVCC/KeptPTX.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/xxhash.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::nvcc;

namespace {
class Planner {
public:
  Planner(Invocation Request, const Installation &Tools, ScratchFolder &Scratch)
      : Request(std::move(Request)), Tools(Tools), Scratch(Scratch) {}
  Expected<std::vector<Step>> plan();

private:
  Error adoptHostCompiler();
  std::string outputFor(StringRef Source, StringRef Extension) const;
  bool wantsDependencies(StringRef Flag) const;
  CommandLine hostSide(const Input &Source) const;
  CommandLine linkerInputs(bool ForDevice) const;
  std::vector<std::string> cubinsOf(const Architecture &Target) const;
  void deliver(const CommandLine &Parts, const std::string &Output,
               bool Executable = false);

  // Each of these returns the temporary file that its steps make.
  std::string planClang(CommandLine Line, const Input &Source, StringRef Mode,
                        const Twine &Name);
  std::string planPTX(const Input &Source, const Architecture &Target);
  std::string planCubin(const std::string &PTX, const std::string &GPU);
  std::string planFatbin(const Input &Source);
  /// With a \p Path, clang writes that in place of a temporary file.
  std::string planObject(const Input &Source, const std::string &Path = "");
  std::string planDeviceLink();

  void planPreprocessing(const Input &Source);
  Error planCacheKey(const Input &Source);
  void addDependencyFlags(CommandLine &Line) const;
  void planDependencyFile(const std::string &Target);
  Error planSource(const Input &Source);
  Error planArchive();
  void planLink();

  Invocation Request;
  const Installation &Tools;
  ScratchFolder &Scratch;
  std::string Linker = Tools.Clang;
  Cache Caller = callingCache();
  std::vector<Step> Steps;
  /// The runs of clang on the source in hand, as indices of Steps.
  std::vector<size_t> ClangSteps;
  /// How its fat binary is made.
  KeptPTX Recipe;
  std::vector<std::string> Outputs;
  /// By this file, the runs of clang give each warning once.
  std::string Journal = Scratch.newPath("warnings");
};
} // namespace

/// Links with the compiler that -ccbin names, and compiles against its C++
/// library.
Error Planner::adoptHostCompiler() {
  std::string Name = Request.HostCompiler;
  if (Name.empty())
    return Error::success();
  if (sys::fs::is_directory(Name))
    Name = resolvePath(Name, "g++");
  ErrorOr<std::string> Path = sys::findProgramByName(Name);
  if (!Path || !sys::fs::can_execute(*Path))
    return createStringError("-ccbin: '" + Name + "' is not a program");
  Linker = *Path;
  // It may be the driver for C.
  append(Request.RuntimeLibraries, {"-lstdc++", "-lm"});

  Expected<std::string> Start =
      captureProgram({Linker, "-print-file-name=libstdc++.so"});
  if (!Start)
    return Start.takeError();
  std::string Folder = sys::path::parent_path(*Start).str();
  if (!Folder.empty() && sys::fs::exists(Folder + "/crtbegin.o"))
    Request.SourceFlags.push_back("--gcc-install-dir=" + Folder);

  // conda's compilers bring a C library of their own.
  Expected<std::string> Root = captureProgram({Linker, "-print-sysroot"});
  if (!Root)
    consumeError(Root.takeError());
  else if (sys::fs::is_directory(*Root + "/usr/include"))
    Request.SourceFlags.insert(Request.SourceFlags.begin(),
                               "--sysroot=" + *Root);
  return Error::success();
}

std::string Planner::outputFor(StringRef Source, StringRef Extension) const {
  if (!Request.Output.empty())
    return Request.Output;
  return resolvePath(Request.OutputDirectory,
                     (sys::path::stem(Source) + Extension).str());
}

bool Planner::wantsDependencies(StringRef Flag) const {
  return any_of(Request.DependencyFlags,
                [&](StringRef Given) { return Given.starts_with(Flag); });
}

std::vector<std::string> Planner::cubinsOf(const Architecture &Target) const {
  // nvlink and -cubin need one, also where only PTX is asked for.
  bool NeedsOne = Request.Device.Relocatable || Request.Stop == Goal::Cubin ||
                  Request.Stop == Goal::DeviceLink;
  auto HasIt = [&](const Architecture &Other) {
    return is_contained(Other.Cubins, Target.Suffix);
  };
  if (NeedsOne && Target.Cubins.empty() &&
      none_of(Request.Architectures, HasIt))
    return {Target.Suffix};
  return Target.Cubins;
}

void Planner::deliver(const CommandLine &Parts, const std::string &Output,
                      bool Executable) {
  Outputs.push_back(Output);
  if (Parts.front() != Output)
    Steps.push_back(Step::deliver(Parts, Output, Executable));
}

std::string Planner::planClang(CommandLine Line, const Input &Source,
                               StringRef Mode, const Twine &Name) {
  // Plain C++ gets the plugin too, since it may launch kernels and wait for
  // them. clang 21 reads -mllvm before it loads a pass plugin, but after
  // -fplugin.
  append(Line, {"-fpass-plugin=" + Tools.Plugin, "-fplugin=" + Tools.Plugin});
  // An image by itself is for a launcher that has no host runtime.
  if (Request.Stop < Goal::Object)
    append(Line, {"-mllvm", "-ptxguard-device-reports=on"});
  for (const std::string &Setting : Request.Device.PassOptions)
    append(Line, {"-mllvm", "-ptxguard-" + Setting});
  std::string Marker;
  if (Source.Type == Input::CUDA) {
    Marker = Scratch.newPath("marker");
    append(Line, {"-fplugin-arg-ptxguard-marker=" + Marker,
                  "-fplugin-arg-ptxguard-journal=" + Journal});
    if (Request.Device.Relocatable)
      append(Line, {"-mllvm", "-ptxguard-relocatable=on"});
    // By this, host and device code agree on names for what is static.
    Line.push_back("-cuid=" + utohexstr(xxh3_64bits(Request.ID + Source.Text)));
  }
  std::string Output = Scratch.newPath(Name);
  append(Line, {Source.Text, Mode.str(), "-o", Output});
  ClangSteps.push_back(Steps.size());
  Steps.emplace_back(std::move(Line)).Marker = Marker;
  return Output;
}

std::string Planner::planPTX(const Input &Source, const Architecture &Target) {
  CommandLine Line = deviceFrontEnd(Request, Tools);
  append(Line, targetFlags(Target.Suffix));
  for (const std::string &Flag : Request.BackEndFlags)
    append(Line, {"-mllvm", Flag});
  std::string PTX = planClang(Line, Source, "-S", Target.name() + ".ptx");

  // Inline PTX may use all that the toolkit has, which clang need not know.
  CommandLine Directives;
  if (nearestKnownToClang(Target.Suffix) != Target.Suffix)
    Directives.push_back(".target " + Target.name());
  if (VersionTuple CUDA = Tools.CUDAVersion; CUDA.getMajor() >= 13)
    Directives.push_back(
        formatv(".version {0}.{1}", CUDA.getMajor() - 4, *CUDA.getMinor()));
  else if (CUDA >= VersionTuple(12, 9))
    Directives.emplace_back(".version 8.8");
  Steps.push_back(Step::fitToToolkit(PTX, Directives));
  return PTX;
}

/// For a virtual \p GPU, ptxas only checks the PTX.
std::string Planner::planCubin(const std::string &PTX, const std::string &GPU) {
  std::string Cubin = Scratch.newPath(GPU + ".cubin");
  CommandLine Line = {Tools.CUDA.path("bin/ptxas"), "-m64", "-arch=" + GPU};
  if (!Request.Device.OptLevel)
    append(Line, {"-g", "--dont-merge-basicblocks", "--return-at-end"});
  if (Request.Device.Relocatable)
    Line.emplace_back("-c");
  append(Line, Request.PTXASFlags);
  append(Line, {PTX, "-o", Cubin});
  Recipe.Sources[PTX];
  Recipe.Outputs.push_back(Cubin);
  Recipe.Commands.emplace_back(Line.begin() + 1, Line.end());
  Steps.emplace_back(std::move(Line));
  return Cubin;
}

static std::string imageFlag(StringRef Kind, StringRef GPU, StringRef Path) {
  return formatv("--image3=kind={0},sm={1},file={2}", Kind, GPU, Path);
}

std::string Planner::planFatbin(const Input &Source) {
  Recipe = {Source.Text, {}, {}, {}};
  std::string Fatbin = Scratch.newPath("device.fatbin");
  CommandLine Pack = {Tools.CUDA.path("bin/fatbinary"), "-64", "--create",
                      Fatbin};
  if (!Request.Device.OptLevel)
    Pack.emplace_back("-g");
  if (Request.Device.Relocatable)
    Pack.emplace_back("--device-c");
  // A kernel's entries are much alike. -no-compress overrules this.
  Pack.emplace_back("--compress-all");
  append(Pack, Request.FatbinaryFlags);
  for (const Architecture &Target : Request.Architectures) {
    std::string PTX = planPTX(Source, Target);
    std::vector<std::string> GPUs = cubinsOf(Target);
    for (const std::string &GPU : GPUs)
      Pack.push_back(imageFlag("elf", GPU, planCubin(PTX, "sm_" + GPU)));
    if (GPUs.empty())
      planCubin(PTX, "compute_" + Target.Suffix);
    if (Target.PTX)
      Pack.push_back(imageFlag("ptx", Target.Suffix, PTX));
  }
  Recipe.Outputs.push_back(Fatbin);
  Recipe.Commands.emplace_back(Pack.begin() + 1, Pack.end());
  Steps.emplace_back(std::move(Pack));
  return Fatbin;
}

CommandLine Planner::hostSide(const Input &Source) const {
  CommandLine Line = hostFrontEnd(Request, Tools, Source.Type);
  if (Source.Type == Input::CUDA)
    append(Line,
           {"--cuda-host-only",
            "--cuda-gpu-arch=sm_" +
                nearestKnownToClang(Request.Architectures.back().Suffix)});
  return Line;
}

std::string Planner::planObject(const Input &Source, const std::string &Path) {
  CommandLine Line = hostSide(Source);
  if (Source.Type == Input::CUDA)
    append(Line, {"-Xclang", "-fcuda-include-gpubinary", "-Xclang",
                  planFatbin(Source)});
  std::string Object =
      planClang(Line, Source, "-c", sys::path::stem(Source.Text) + ".o");
  if (!Path.empty())
    Object = Steps.back().Line.back() = Path;
  if (Source.Type == Input::CUDA && Request.Device.Relocatable)
    Steps.emplace_back(CommandLine{"true"}, [Object, Kept = Recipe] {
      return keepPTX(Kept, Object);
    });
  return Object;
}

void Planner::addDependencyFlags(CommandLine &Line) const {
  append(Line, Request.DependencyFlags);
  for (const std::string &Path : ignoreLists(Request.Device))
    append(Line, {"-Xclang", "-fdepfile-entry=" + Path});
}

/// Has the last two runs of clang list what they read, since host and device
/// code may include different files.
void Planner::planDependencyFile(const std::string &Target) {
  std::vector<size_t> Runs = std::exchange(ClangSteps, {});
  if (!wantsDependencies("-MD") && !wantsDependencies("-MMD"))
    return;
  CommandLine Parts;
  for (size_t Index : ArrayRef(Runs).take_back(2)) {
    CommandLine &Line = Steps[Index].Line;
    addDependencyFlags(Line);
    append(Line, {"-MF", Parts.emplace_back(Scratch.newPath("rule.d"))});
    if (!wantsDependencies("-MT"))
      append(Line, {"-MQ", Target});
    // In its depend mode, ccache hashes these files and never runs -E.
    if (Caller == Cache::CCache)
      for (const std::string &Path : compilerFiles(Tools))
        append(Line, {"-Xclang", "-fdepfile-entry=" + Path});
  }
  SmallString<128> File(Target);
  sys::path::replace_extension(File, "d");
  deliver(Parts, Request.DependencyFile.empty() ? std::string(File)
                                                : Request.DependencyFile);
}

void Planner::planPreprocessing(const Input &Source) {
  CommandLine Line = hostFrontEnd(Request, Tools, Source.Type);
  if (Source.Type == Input::CUDA) {
    Line = deviceFrontEnd(Request, Tools);
    append(Line, targetFlags(Request.Architectures.back().Suffix));
  }
  std::string Output = Request.Output.empty() ? "-" : Request.Output;
  std::string Object = resolvePath(Request.OutputDirectory,
                                   sys::path::stem(Source.Text).str() + ".o");
  if (Request.Stop == Goal::Dependencies) {
    addDependencyFlags(Line);
    if (!wantsDependencies("-MT"))
      append(Line, {"-MQ", Object});
    if (!Request.DependencyFile.empty())
      Output = Request.DependencyFile;
  }
  deliver({planClang(Line, Source, "-E", "preprocessed")}, Output);
  if (Request.Stop == Goal::Preprocess)
    planDependencyFile(Request.Output.empty() ? Object : Output);
}

/// Answers a cache's -E with the text of every side, where nvcc's has only that
/// of one GPU, and with the identity of the compiler.
Error Planner::planCacheKey(const Input &Source) {
  // sccache asks for no line numbers, but reports hold them.
  erase(Request.SourceFlags, "-P");
  CommandLine Parts;
  if (Source.Type == Input::CUDA)
    for (const Architecture &Target : Request.Architectures) {
      CommandLine Line = deviceFrontEnd(Request, Tools);
      append(Line, targetFlags(Target.Suffix));
      Parts.push_back(planClang(Line, Source, "-E", "device"));
    }
  Parts.push_back(planClang(hostSide(Source), Source, "-E", "host"));
  std::string Identity;
  if (Error E = describeCompiler(Request, Tools).moveInto(Identity))
    return E;
  if (Error E = writeFile(Parts.emplace_back(Scratch.newPath("key")), Identity))
    return E;
  deliver(Parts, Request.Output.empty() ? "-" : Request.Output);
  planDependencyFile(outputFor(Source.Text, ".o"));
  return Error::success();
}

/// Plans a goal that makes one output of each source.
Error Planner::planSource(const Input &Source) {
  Goal Stop = Request.Stop;
  if (Stop == Goal::Preprocess && Caller != Cache::None)
    return planCacheKey(Source);
  if (Stop == Goal::Preprocess || Stop == Goal::Dependencies) {
    planPreprocessing(Source);
    return Error::success();
  }
  if (Stop != Goal::Object && Source.Type != Input::CUDA)
    return errorIn(Source.Text, "it has no device code; is -x cu missing?");

  std::string Made, Output;
  if (Stop == Goal::Object) {
    Output = outputFor(Source.Text, ".o");
    Made = planObject(Source, Request.WritesBesideObject ? Output : "");
  } else if (Stop == Goal::Fatbin) {
    Output = outputFor(Source.Text, ".fatbin");
    Made = planFatbin(Source);
  } else {
    const Architecture &Target = Request.Architectures.front();
    if (Request.Architectures.size() > 1 ||
        (Stop == Goal::Cubin && Target.Cubins.size() > 1))
      return createStringError("-ptx and -cubin take one architecture");
    Output = outputFor(Source.Text, Stop == Goal::PTX ? ".ptx" : ".cubin");
    Made = planPTX(Source, Target);
    if (Stop == Goal::Cubin)
      Made = planCubin(Made, "sm_" + cubinsOf(Target).front());
  }
  planDependencyFile(Output);
  deliver({Made}, Output);
  return Error::success();
}

CommandLine Planner::linkerInputs(bool ForDevice) const {
  CommandLine Line;
  StringRef Previous;
  for (const Input &Item : Request.Inputs) {
    StringRef Text = Item.Text;
    bool MayHoldDeviceCode =
        Item.Type == Input::Object
            ? !Text.ends_with(".so") &&
                  !sys::path::filename(Text).contains(".so.")
            : Previous != "-Xlinker" &&
                  (Text.starts_with("-l") || Text.starts_with("-L"));
    if (!ForDevice || MayHoldDeviceCode)
      Line.push_back(Item.Text);
    Previous = Text;
  }
  append(Line, {"-L" + Tools.CUDA.libraries() + "/stubs",
                "-L" + Tools.CUDA.libraries()});
  return Line;
}

/// Links the relocatable device code of the inputs into an object, which
/// registers it with the CUDA runtime.
std::string Planner::planDeviceLink() {
  std::string Registration = Scratch.newPath("registration.c");
  std::string Fatbin = Scratch.newPath("fatbin.c");
  std::string Object = Scratch.newPath("device.o");
  CommandLine Pack = {Tools.CUDA.path("bin/fatbinary"), "-64", "-link",
                      "--embedded-fatbin=" + Fatbin};
  append(Pack, Request.FatbinaryFlags);
  std::vector<std::string> GPUs;
  for (const Architecture &Target : Request.Architectures)
    append(GPUs, cubinsOf(Target));
  if (GPUs.empty())
    GPUs.push_back(Request.Architectures.back().Suffix);
  for (const std::string &GPU : GPUs) {
    std::string Cubin = Scratch.newPath("linked.cubin");
    CommandLine Line = {Tools.CUDA.path("bin/nvlink"),
                        "-m64",
                        "--arch=sm_" + GPU,
                        "--register-link-binaries=" + Registration,
                        "-o",
                        Cubin};
    CommandLine Inputs = linkerInputs(/*ForDevice=*/true);
    append(Inputs, Request.NVLinkFlags);
    Steps.push_back(linkDeviceCode(Line, Inputs, Request.Device.PassOptions,
                                   Tools, Scratch));
    Pack.push_back(imageFlag("elf", GPU, Cubin));
  }
  Steps.emplace_back(std::move(Pack));
  Steps.emplace_back(CommandLine{
      Tools.Clang, "-c", "-fPIC", "-w", "-DFATBINFILE=\"" + Fatbin + "\"",
      "-DREGISTERLINKBINARYFILE=\"" + Registration + "\"",
      "-D__NV_EXTRA_INITIALIZATION=", "-D__NV_EXTRA_FINALIZATION=",
      "-D__CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__",
      "-I" + Tools.CUDA.headers(), "-x", "c++",
      Tools.CUDA.path("bin/crt/link.stub"), "-o", Object});
  return Object;
}

Error Planner::planArchive() {
  ErrorOr<std::string> Archiver = sys::findProgramByName("ar");
  if (!Archiver)
    return createStringError("-lib needs 'ar' on PATH");
  std::string Archive = Scratch.newPath("archive.a");
  CommandLine Line = {*Archiver, "qcs", Archive};
  for (const Input &Member : Request.Inputs)
    if (Member.Type == Input::Object)
      Line.push_back(Member.Text);
  Steps.emplace_back(std::move(Line));
  deliver({Archive}, outputFor("a", ".a"));
  return Error::success();
}

void Planner::planLink() {
  std::string Linked = Scratch.newPath("linked");
  CommandLine Line = {Linker, "-o", Linked};
  if (Linker == Tools.Clang)
    append(Line, {"-Qunused-arguments", "-w"});
  append(Line, Request.LinkFlags);
  Line.emplace_back("-Wl,--start-group");
  if (Request.LinkDeviceCode)
    Line.push_back(planDeviceLink());
  append(Line, linkerInputs(/*ForDevice=*/false));
  append(Line, Request.RuntimeLibraries);
  Line.emplace_back("-Wl,--end-group");
  Steps.emplace_back(std::move(Line));
  std::string Output = outputFor("a", ".out");
  deliver({Linked}, Output, /*Executable=*/true);
  if (Request.Stop == Goal::Run) {
    Steps.emplace_back(CommandLine{resolvePath(".", Output)});
    append(Steps.back().Line, Request.RunArguments);
  }
}

static Error checkInputs(const Invocation &Request) {
  unsigned Files = 0, Sources = 0;
  for (const Input &Item : Request.Inputs) {
    if (Item.Type == Input::LinkerFlag)
      continue;
    ++Files;
    Sources += Item.isSource();
    if (std::error_code Problem =
            sys::fs::access(Item.Text, sys::fs::AccessMode::Exist))
      return errorIn(Item.Text, "cannot read it: " + Problem.message());
  }
  // As in `-o main.cu util.cu`, where the program's name was forgotten.
  if (Request.Stop >= Goal::Object && sys::fs::exists(Request.Output) &&
      is_contained({".c", ".cc", ".cpp", ".cu", ".cuh", ".cxx", ".h", ".hpp"},
                   sys::path::extension(Request.Output)))
    return errorIn(Request.Output, "it is source code, which -o would replace");
  bool OneOutputEach = Request.Stop <= Goal::Object;
  if (!(OneOutputEach ? Sources : Files))
    return createStringError("no input files; see --help");
  if (OneOutputEach && Sources > 1 && !Request.Output.empty())
    return createStringError("-o names one file, but each of the " +
                             Twine(Sources) + " sources makes one");
  return Error::success();
}

Expected<std::vector<Step>> Planner::plan() {
  if (Error E = checkInputs(Request))
    return E;
  if (Error E = adoptHostCompiler())
    return E;
  const std::vector<Input> Given = Request.Inputs;
  for (Input &Source : make_filter_range(
           Request.Inputs, [](const Input &I) { return I.isSource(); })) {
    if (Request.Stop > Goal::Object) {
      std::string Object = planObject(Source);
      planDependencyFile(outputFor(Source.Text, ".o"));
      Source = {Input::Object, Object};
    } else if (Error E = planSource(Source)) {
      return E;
    }
  }
  if (Request.Stop == Goal::DeviceLink)
    deliver({planDeviceLink()}, outputFor("a_dlink", ".o"));
  else if (Request.Stop > Goal::Archive)
    planLink();
  else if (Request.Stop == Goal::Archive)
    if (Error E = planArchive())
      return E;

  for (const std::string &Output : Outputs)
    for (const Input &Item : Given)
      if (Item.Type != Input::LinkerFlag)
        if (Error E = checkNotOutput(Item.Text, Output))
          return E;
  return Steps;
}

Expected<std::vector<Step>> nvcc::plan(Invocation Request,
                                       const Installation &Tools,
                                       ScratchFolder &Scratch) {
  return Planner(std::move(Request), Tools, Scratch).plan();
}
