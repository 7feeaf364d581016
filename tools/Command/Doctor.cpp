//===- Doctor.cpp - ptxguard doctor ---------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Command/Commands.h"
#include "NVCC/Plan.h"
#include "Toolchain/Devices.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;
using namespace ptxguard;

/// Prints one row, and returns whether all is well with it.
static bool show(StringRef Subject, Expected<std::string> Found) {
  bool IsWell = static_cast<bool>(Found);
  WithColor(outs(), IsWell ? raw_ostream::GREEN : raw_ostream::RED)
      << (IsWell ? "ok     " : "missing");
  outs() << formatv("  {0,-9}{1}\n", Subject,
                    IsWell ? *Found : toString(Found.takeError()));
  return IsWell;
}

static Expected<std::string> describeClang() {
  Expected<std::string> Path = findClang();
  if (!Path)
    return Path;
  Expected<std::string> Version = captureProgram({*Path, "-dumpversion"});
  if (!Version)
    return Version;
  if (StringRef(*Version).split('.').first !=
      std::to_string(LLVM_VERSION_MAJOR))
    return createStringError(*Path + " is version " + *Version +
                             ", and the plugin needs " +
                             Twine(LLVM_VERSION_MAJOR));
  return *Path + ", version " + *Version;
}

static Expected<std::string> describeToolkit(VersionTuple &Version) {
  Expected<Toolkit> CUDA = Toolkit::find();
  if (!CUDA)
    return CUDA.takeError();
  for (const std::string &Part :
       {CUDA->path("bin/ptxas"), CUDA->path("bin/fatbinary"),
        CUDA->path("bin/nvlink"), CUDA->headers() + "/cuda.h",
        CUDA->headers() + "/curand_mtgp32_kernel.h",
        CUDA->libraries() + "/libcudart_static.a"})
    if (!sys::fs::exists(Part))
      return createStringError("the toolkit lacks " + Part);
  if (Error E = readVersion(*CUDA).moveInto(Version))
    return E;
  return CUDA->Root + ", CUDA " + Version.getAsString();
}

/// Builds a program as ptxguard-nvcc would.
static Expected<std::string> tryBuild() {
  Expected<Installation> Tools = Installation::find();
  if (!Tools)
    return Tools.takeError();
  auto Scratch = ScratchFolder::create();
  if (!Scratch)
    return Scratch.takeError();
  std::string Source = (*Scratch)->newPath("trial.cu");
  if (Error E = writeFile(Source, "__global__ void k(int *p) { *p = 1; }\n"
                                  "int main() { k<<<1, 1>>>(nullptr); }\n"))
    return E;
  auto Request = nvcc::Invocation::parse(
      {Source, "-o", (*Scratch)->newPath("trial")}, *Tools);
  if (!Request)
    return Request.takeError();
  auto Steps = nvcc::plan(*Request, *Tools, **Scratch);
  if (!Steps)
    return Steps.takeError();
  for (const nvcc::Step &Next : *Steps)
    if (Error E =
            Next.Work ? Next.Work() : captureProgram(Next.Line).takeError())
      return E;
  return "a guarded program compiles and links";
}

static bool showDriver(VersionTuple Toolkit) {
  Expected<DriverReport> Driver = queryDriver();
  if (!Driver)
    return show("driver", Driver.takeError());
  std::string Supported = "supports CUDA " + Driver->Version.getAsString();
  if (Driver->Version.getMajor() < Toolkit.getMajor())
    return show("driver", createStringError(Supported + " only, which is older "
                                                        "than the toolkit"));
  show("driver", Supported);
  if (Driver->Devices.empty())
    return show("GPU", createStringError("the driver sees none"));
  for (const Device &GPU : Driver->Devices)
    show("GPU",
         formatv("{0}, {1}, {2} MiB", GPU.Name, GPU.Arch, GPU.MemoryBytes >> 20)
             .str());
  return true;
}

int ptxguard::runDoctor() {
  VersionTuple Version;
  bool CanBuild = show("plugin", findOwnFile(PluginPath));
  CanBuild &= show("clang", describeClang());
  CanBuild &= show("toolkit", describeToolkit(Version));
  CanBuild = CanBuild && show("build", tryBuild());
  bool CanRun = showDriver(Version);
  outs() << "\nThis machine " << (CanBuild ? "can" : "cannot")
         << " build guarded programs, and " << (CanRun ? "can" : "cannot")
         << " run them.\n";
  return CanBuild ? ExitSuccess : ExitFindings;
}
