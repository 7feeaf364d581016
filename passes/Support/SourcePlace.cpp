//===- SourcePlace.cpp - From IR to the user's source ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Support/SourcePlace.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/GlobalVariable.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Regex.h"

using namespace llvm;
using namespace ptxguard;

static SmallString<128> joinPath(StringRef Directory, StringRef File) {
  SmallString<128> Path;
  if (!sys::path::is_absolute(File))
    Path = Directory;
  sys::path::append(Path, File);
  return Path;
}

/// Whether \p Root, the folder above an `include`, is where only a toolkit, a
/// compiler or the system is put. This also serves for IR of another machine.
static bool isSystemRoot(StringRef Root) {
  static const Regex Places(
      "^/usr(/local)?$|^/(usr/local|usr/lib|opt)/cuda[-.0-9]*$|"
      "/targets/[a-z0-9_]+-linux$|/lib(64)?/clang/[.0-9]+$|"
      "-packages/nvidia/[^/]+$|/nvidia/cuda_cccl$");
  return Places.match(Root);
}

static bool isSystemPath(StringRef Path) {
  for (StringRef Part : {"/include/c++/", "/include/cccl/",
                         "/site-packages/numba", "/dist-packages/numba"})
    if (Path.contains(Part))
      return true;
  // A toolkit may be anywhere, and any project may have a `cuda/include`.
  for (StringRef Folder = sys::path::parent_path(Path); !Folder.empty();
       Folder = sys::path::parent_path(Folder)) {
    auto Has = [&](StringRef File) {
      return sys::fs::exists(Folder + "/" + File);
    };
    if (sys::path::filename(Folder) == "include" &&
        (isSystemRoot(sys::path::parent_path(Folder)) ||
         Has("cuda_device_runtime_api.h") || Has("crt/host_defines.h")))
      return true;
    if (Folder.ends_with("/lib/ptxguard") && Has("../libPTXGuard.so"))
      return true;
  }
  return false;
}

bool ptxguard::isSystemFile(const DIFile *File) {
  if (!File)
    return false;
  // Debug info does not say which headers came from a system directory, so go
  // by how toolkits, compilers and Python packages lay out their files.
  SmallString<128> Path = joinPath(File->getDirectory(), File->getFilename());
  sys::path::remove_dots(Path, /*remove_dot_dot=*/true);
  // This is asked for each instruction, and the answer may need the disk.
  static thread_local StringMap<bool> Known;
  auto [Entry, IsNew] = Known.try_emplace(Path);
  if (IsNew)
    Entry->second = isSystemPath(Path);
  return Entry->second;
}

const DILocation *ptxguard::userPlace(const DILocation *Loc) {
  for (const DILocation *At = Loc; At; At = At->getInlinedAt())
    if (At->getLine() && !isSystemFile(At->getFile()))
      return At;
  return Loc;
}

SourceLocation ptxguard::toSourceLocation(const DILocation *Loc) {
  if (!Loc || !Loc->getLine())
    return {};
  return {Loc->getFilename().str(), Loc->getDirectory().str(), Loc->getLine(),
          Loc->getColumn()};
}

std::string ptxguard::pathOnDisk(const SourceLocation &Location) {
  return std::string(joinPath(Location.Directory, Location.File));
}

std::string SourceLocation::str() const {
  return formatv("{0}:{1}:{2}", File, Line, Column);
}

std::string ptxguard::displayName(const GlobalValue &Symbol) {
  // The compiler adds what follows a '.' in a mangled name, and the passes add
  // a word after a '$'.
  StringRef Mangled = Symbol.getName();
  if (auto [Stem, Word] = Mangled.rsplit('$');
      isa<Function>(Symbol) && !Word.empty() && all_of(Word, isLower))
    Mangled = Stem;
  if (Mangled.starts_with("_Z"))
    // With -fgpu-rdc, clang adds a hash to a static kernel or variable.
    for (StringRef Addition : {".", "_$_", "__intern__", "__static__"})
      Mangled = Mangled.split(Addition).first;
  std::string Name = demangle(Mangled);
  if (!isa<GlobalVariable>(Symbol) || !Mangled.starts_with("_ZZ"))
    return Name;
  // A function's static variable demangles as `function(parameters)::name`.
  StringRef Last = StringRef(Name).rsplit("::").second;
  return Last.empty() ? Name : Last.str();
}

std::string ptxguard::formatBytes(uint64_t Bytes) {
  return formatv("{0:N} {1}", Bytes, Bytes == 1 ? "byte" : "bytes");
}
