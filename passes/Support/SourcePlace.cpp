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
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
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

static constexpr StringLiteral LibraryMark = "ptxguard.library";

static SmallString<128> pathOf(const DIFile &File) {
  SmallString<128> Path = joinPath(File.getDirectory(), File.getFilename());
  sys::path::remove_dots(Path, /*remove_dot_dot=*/true);
  return Path;
}

/// A relative \p Folder may lie anywhere.
static bool liesIn(StringRef Path, SmallString<128> Folder) {
  sys::path::remove_dots(Folder, /*remove_dot_dot=*/true);
  std::string Whole = ("/" + Path.ltrim('/') + "/").str();
  size_t At = Whole.find(("/" + Folder.str().trim('/') + "/").str());
  return sys::path::is_absolute(Folder) ? At == 0 : At != std::string::npos;
}

PreservedAnalyses MarkLibrariesPass::run(Module &M, ModuleAnalysisManager &) {
  SmallVector<StringRef> Folders(split(Opts.LibraryPaths, ':'));
  append_range(Folders, Opts.Language.LibraryPaths);
  SmallPtrSet<DIFile *, 16> Seen{nullptr};
  SmallPtrSet<DIFile *, 4> OfKernels;
  for (Function &F : M)
    if (F.getCallingConv() == CallingConv::PTX_Kernel && F.getSubprogram())
      OfKernels.insert(F.getSubprogram()->getFile());
  auto IsLibrary = [&](DIFile *File) {
    SmallString<128> Path = pathOf(*File);
    // Julia gives the whole path of each file but those of its own Base.
    if (Path.ends_with(".jl") && sys::path::is_relative(Path))
      return !OfKernels.contains(File);
    return any_of(Folders, [&](StringRef Folder) {
      return !Folder.empty() && liesIn(Path, Folder);
    });
  };
  auto Mark = [&](DIFile *File) {
    if (!Seen.insert(File).second || !IsLibrary(File))
      return;
    LLVMContext &C = M.getContext();
    MDNode *Node = MDNode::get(C, {MDString::get(C, LibraryMark), File});
    NamedMDNode *Marks = M.getOrInsertNamedMetadata(LibraryMark);
    if (!is_contained(Marks->operands(), Node))
      Marks->addOperand(Node);
  };
  for (Function &F : M)
    for (Instruction &I : instructions(F))
      for (DILocation *At = I.getDebugLoc(); At; At = At->getInlinedAt())
        Mark(At->getFile());
  return PreservedAnalyses::all();
}

bool ptxguard::isInLibraryPaths(const DIFile *File) {
  // A file does not know its module, but its context has one node at most for
  // these operands.
  return File &&
         MDNode::getIfExists(File->getContext(),
                             {MDString::get(File->getContext(), LibraryMark),
                              const_cast<DIFile *>(File)});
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
  if (Path.contains("/include/c++/") || Path.contains("/include/cccl/"))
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
  if (!File || isInLibraryPaths(File))
    return File;
  // Debug info does not say which headers came from a system directory, so go
  // by how toolkits and compilers lay out their files.
  SmallString<128> Path = pathOf(*File);
  // This is asked for each instruction, and the answer may need the disk.
  static thread_local StringMap<bool> Known;
  auto [Entry, IsNew] = Known.try_emplace(Path);
  if (IsNew)
    Entry->second = isSystemPath(Path);
  return Entry->second;
}

const DILocation *ptxguard::usersLine(const DILocation *Loc) {
  for (const DILocation *At = Loc; At; At = At->getInlinedAt())
    if (At->getLine() && !isSystemFile(At->getFile()))
      return At;
  return nullptr;
}

const DILocation *ptxguard::userPlace(const DILocation *Loc) {
  const DILocation *Line = usersLine(Loc);
  return Line ? Line : Loc;
}

DILocation *ptxguard::headOf(const Function &F) {
  DISubprogram *Scope = F.getSubprogram();
  return Scope ? DILocation::get(F.getContext(), Scope->getLine(), 1, Scope)
               : nullptr;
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

std::string ptxguard::displayName(const DISubprogram &Function) {
  // Julia ends the name of an inlined function with a ';'.
  StringRef Name = Function.getName().rtrim(';'), Rest = Name;
  // The arguments of a template are left out, but not the `<` of an operator.
  if (Rest.consume_front("operator"))
    for (StringRef Symbol : {"<=>", "<<", "<"})
      if (Rest.consume_front(Symbol))
        break;
  return Name.drop_back(Rest.drop_until([](char C) { return C == '<'; }).size())
      .str();
}

/// NAME in Julia's `julia_NAME_NUMBER`, which has `_` for `!` and the like.
static StringRef juliaName(StringRef Symbol) {
  static const Regex Form("^julia_(.+)_[0-9]+([.$].*)?$");
  SmallVector<StringRef, 3> Parts;
  return Form.match(Symbol, &Parts) ? Parts[1] : "";
}

std::string ptxguard::displayName(const GlobalValue &Symbol) {
  if (const auto *F = dyn_cast<Function>(&Symbol);
      F && F->getSubprogram() && !juliaName(F->getName()).empty())
    return displayName(*F->getSubprogram());
  return displayName(Symbol.getName(), isa<Function>(Symbol));
}

std::string ptxguard::displayName(StringRef Symbol, bool IsFunction) {
  // The compiler adds what follows a '.' in a mangled name, and the passes add
  // words that each follow a '$'.
  StringRef Mangled = Symbol;
  while (IsFunction) {
    auto [Stem, Word] = Mangled.rsplit('$');
    if (Word.empty() || !all_of(Word, isLower))
      break;
    Mangled = Stem;
  }
  if (Mangled.starts_with("_Z"))
    // With -fgpu-rdc, clang adds a hash to a static kernel or variable.
    for (StringRef Addition : {".", "_$_", "__intern__", "__static__"})
      Mangled = Mangled.split(Addition).first;
  if (StringRef Name = juliaName(Mangled); IsFunction && !Name.empty())
    return Name.str();
  // Rust ends each path with a hash.
  static const Regex Hash("::h[0-9a-f]{16}$");
  std::string Name = Hash.sub("", demangle(Mangled));
  if (IsFunction || !Mangled.starts_with("_ZZ"))
    return Name;
  // A function's static variable demangles as `function(parameters)::name`.
  StringRef Last = StringRef(Name).rsplit("::").second;
  return Last.empty() ? Name : Last.str();
}

std::string ptxguard::formatBytes(uint64_t Bytes) {
  return formatv("{0:N} {1}", Bytes, Bytes == 1 ? "byte" : "bytes");
}
