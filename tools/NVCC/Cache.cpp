//===- Cache.cpp - Builds that go through ccache or sccache ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A cache hashes the compiler's file, the command line and the output of -E.
// It knows nothing of the plugins, of clang, of ignore lists or of the
// environment, so when a cache asks, the output of -E ends with a hash of
// those.
//
//===----------------------------------------------------------------------===//

#include "NVCC/Cache.h"
#include "Compiler/Message.h"
#include "Toolchain/Files.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/xxhash.h"
#include <cstdlib>
#include <filesystem>
#include <unistd.h>

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::nvcc;

static std::string readProcessFile(const Twine &Path) {
  auto File = MemoryBuffer::getFileAsStream(Path);
  return File ? (*File)->getBuffer().str() : "";
}

/// A command that is not to be cached, such as the user's own -E, has no such
/// ancestor: ccache replaces itself with it, and sccache runs it from the
/// client, which unlike the server has arguments.
Cache nvcc::callingCache() {
  for (pid_t Process = getppid(); Process > 0;) {
    std::string Folder = "/proc/" + std::to_string(Process);
    std::error_code Unreadable;
    std::string Name =
        std::filesystem::read_symlink(Folder + "/exe", Unreadable).filename();
    if (StringRef(Name).starts_with("ccache"))
      return Cache::CCache;
    if (StringRef(Name).starts_with("sccache") &&
        count(readProcessFile(Folder + "/cmdline"), '\0') == 1)
      return Cache::SCCache;
    std::string Status = readProcessFile(Folder + "/status");
    if (StringRef(Status).split("\nPPid:\t").second.consumeInteger(10, Process))
      break;
  }
  return Cache::None;
}

Expected<int> nvcc::runThroughCache(StringRef Program, StringRef NVCC,
                                    ArrayRef<const char *> Arguments) {
  ErrorOr<std::string> Path = sys::findProgramByName(Program);
  if (!Path || !sys::fs::can_execute(*Path))
    return createStringError("'" + Program + "' is not a program");
  // A cache would take nvcc's path for a second source, and store nothing.
  if (std::optional<Toolkit> Own = Toolkit::around(NVCC))
    setenv("CUDA_HOME", Own->Root.c_str(), /*replace=*/1);
  CommandLine Line = {*Path, sys::fs::getMainExecutable("", nullptr)};
  append_range(Line, Arguments);
  return runProgram(Line);
}

std::vector<std::string> nvcc::compilerFiles(const Installation &Tools) {
  std::vector<std::string> Files = {sys::fs::getMainExecutable("", nullptr),
                                    Tools.Plugin, Tools.Dialect, Tools.Clang,
                                    Tools.CUDA.path("bin/ptxas")};
  if (auto Adapter = expectedToOptional(findOwnFile(OpenMPAdapterPath)))
    Files.push_back(*Adapter);
  return Files;
}

Expected<std::string> nvcc::describeCompiler(const Invocation &Request,
                                             const Installation &Tools) {
  std::string Markers = "\n", Identity = Request.Settings;
  std::vector<std::string> Files = compilerFiles(Tools);
  append_range(Files, ignoreLists(Request.Device));
  for (const std::string &Path : Files) {
    auto File = MemoryBuffer::getFile(Path, /*IsText=*/false,
                                      /*RequiresNullTerminator=*/false);
    if (!File)
      return errorIn(Path, "cannot read it: " + File.getError().message());
    Identity += " " + utohexstr(xxh3_64bits((*File)->getBuffer()));
    // sccache would hash the path, and installations could share nothing.
    if (callingCache() == Cache::CCache)
      Markers += "# 1 \"" + Path + "\"\n";
  }
  // In its direct mode, ccache answers without running -E, and so would miss a
  // change to NVCC_APPEND_FLAGS. It leaves that mode if a file that a marker
  // names holds the word __TIME__, as this program does by the next line.
  return Markers + "# 1 \"<ptxguard, no __TIME__, " +
         utohexstr(xxh3_64bits(Identity)) + ">\"\n";
}
