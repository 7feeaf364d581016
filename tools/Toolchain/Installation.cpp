//===- Installation.cpp - The programs and files that a build needs -------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Toolchain/Installation.h"
#include "Compiler/Message.h"
#include "Toolchain/Files.h"
#include "Toolchain/Process.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"

using namespace llvm;
using namespace ptxguard;

Expected<std::string> ptxguard::findClang() {
  std::string Named = sys::Process::GetEnv("PTXGUARD_CLANG").value_or("");
  std::string Versioned = "clang++-" + std::to_string(LLVM_VERSION_MAJOR);
  SmallVector<StringRef> Candidates = {PTXGUARD_CLANG, Versioned};
  if (!Named.empty())
    Candidates = {Named};
  for (StringRef Candidate : Candidates)
    if (ErrorOr<std::string> Path = sys::findProgramByName(Candidate);
        Path && sys::fs::can_execute(*Path))
      return *Path;
  if (!Named.empty())
    return createStringError("PTXGUARD_CLANG is '" + Named +
                             "', which is not a program");
  return createStringError("found no " + Versioned +
                           "; install it, or set PTXGUARD_CLANG to its path");
}

Expected<std::string> ptxguard::findOwnFile(StringRef Relative) {
  std::string Program = sys::fs::getMainExecutable("", nullptr);
  std::string Path = resolvePath(
      sys::path::parent_path(sys::path::parent_path(Program)), Relative);
  if (!sys::fs::exists(Path))
    return createStringError("'" + Path +
                             "' is missing; the folders bin and "
                             "lib of ptxguard belong together");
  return Path;
}

Expected<VersionTuple> ptxguard::readVersion(const Toolkit &CUDA) {
  std::string PTXAS = CUDA.path("bin/ptxas"), Banner;
  if (Error E = captureProgram({PTXAS, "--version"}).moveInto(Banner))
    return E;
  VersionTuple Version;
  if (Version.tryParse(StringRef(Banner).split(", V").second.split('\n').first))
    return errorIn(PTXAS, "it names no release of CUDA");
  return Version;
}

static Expected<std::vector<std::string>> readTargets(const Toolkit &CUDA) {
  std::string PTXAS = CUDA.path("bin/ptxas"), Help;
  if (Error E = captureProgram({PTXAS, "--help"}).moveInto(Help))
    return E;
  std::vector<std::string> Targets;
  for (StringRef Quoted : split(Help, '\''))
    if (Quoted.consume_front("sm_") && !is_contained(Targets, Quoted))
      Targets.push_back(Quoted.str());
  if (Targets.empty())
    return errorIn(PTXAS, "it names no GPU");
  return Targets;
}

Expected<Installation> Installation::find(StringRef NVCC) {
  Installation Found;
  if (Error E = findClang().moveInto(Found.Clang))
    return E;
  if (Error E = findOwnFile(PluginPath).moveInto(Found.Plugin))
    return E;
  if (Error E =
          findOwnFile("lib/libPTXGuardDialect.so").moveInto(Found.Dialect))
    return E;
  if (Error E = findOwnFile("lib/ptxguard").moveInto(Found.Headers))
    return E;
  if (std::optional<Toolkit> Own = Toolkit::around(NVCC))
    Found.CUDA = *Own;
  else if (Error E = Toolkit::find().moveInto(Found.CUDA))
    return E;
  if (Error E = readVersion(Found.CUDA).moveInto(Found.CUDAVersion))
    return E;
  if (Error E = readTargets(Found.CUDA).moveInto(Found.Targets))
    return E;
  return Found;
}
