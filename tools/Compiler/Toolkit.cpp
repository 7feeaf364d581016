//===- Toolkit.cpp - Finding the CUDA toolkit -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Compiler/Toolkit.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"

using namespace llvm;
using namespace ptxguard;

std::string Toolkit::path(const Twine &Relative) const {
  SmallString<128> Path(Root);
  sys::path::append(Path, Relative);
  return std::string(Path);
}

std::string Toolkit::libdevice() const {
  return path("nvvm/libdevice/libdevice.10.bc");
}

std::string Toolkit::target() const {
  std::string Conda = path("targets/x86_64-linux");
  return !sys::fs::exists(path("include/cuda.h")) && sys::fs::exists(Conda)
             ? Conda
             : Root;
}

std::string Toolkit::libraries() const {
  std::string Wide = target() + "/lib64";
  return sys::fs::is_directory(Wide) ? Wide : target() + "/lib";
}

std::optional<Toolkit> Toolkit::around(StringRef Program) {
  if (Program.empty())
    return std::nullopt;
  ErrorOr<std::string> Path = sys::findProgramByName(Program);
  SmallString<128> Real;
  if (!Path || sys::fs::real_path(*Path, Real))
    return std::nullopt;
  Toolkit Found{sys::path::parent_path(sys::path::parent_path(Real)).str()};
  if (!sys::fs::exists(Found.libdevice()))
    return std::nullopt;
  return Found;
}

Expected<Toolkit> Toolkit::find() {
  for (StringRef Variable : {"CUDA_HOME", "CUDA_PATH"}) {
    Toolkit Named{sys::Process::GetEnv(Variable).value_or("")};
    if (Named.Root.empty())
      continue;
    // CMake and others name conda's folder under `targets`, whose nvcc is a
    // link into the toolkit itself.
    if (!sys::fs::exists(Named.path("bin/ptxas")))
      Named = around(Named.path("bin/nvcc")).value_or(Named);
    if (sys::fs::exists(Named.libdevice()))
      return Named;
    return createStringError(Variable + " is '" + Named.Root +
                             "', which is not a CUDA toolkit: it has no "
                             "nvvm/libdevice/libdevice.10.bc");
  }

  if (std::optional<Toolkit> OnPath = around("ptxas"))
    return *OnPath;
  for (StringRef Root : {"/usr/local/cuda", "/opt/cuda", "/usr/lib/cuda"})
    if (Toolkit Found{Root.str()}; sys::fs::exists(Found.libdevice()))
      return Found;
  return createStringError(
      "found no CUDA toolkit; install one, or set CUDA_HOME to its folder");
}
