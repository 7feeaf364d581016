//===- Identity.cpp - Which compiler a file sees --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A program tells nvcc from clang by `__NVCC__` and `__CUDA__`, and what it
// does for clang is often less: CUTLASS gives up `__grid_constant__` and
// Blackwell's tensor cores. So the program's files see what `nvcc -ccbin
// clang++` shows them.
//
// The toolkit's headers and CCCL would then use built-ins that only nvcc has.
// They see clang, as does whatever they include.
//
//===----------------------------------------------------------------------===//

#include "Dialect/Dialect.h"
#include "clang/Lex/HeaderSearch.h"
#include "clang/Lex/HeaderSearchOptions.h"
#include "clang/Lex/Preprocessor.h"
#include "llvm/Support/Path.h"

using namespace clang;
using namespace ptxguard;
namespace path = llvm::sys::path;

/// Whether an #include of \p Name asks for CCCL or for ptxguard's annotations,
/// of which a program may have its own copy.
static bool namesLibraryForClang(StringRef Name) {
  std::string Rooted = ("/" + Name).str();
  return llvm::any_of(
      ArrayRef<StringRef>{"/cub/", "/thrust/", "/cuda/std/", "/nv/target",
                          "/ptxguard/Annotations.h"},
      [&](StringRef Part) { return StringRef(Rooted).contains(Part); });
}

namespace {
/// A macro that only some files see.
class Mask {
public:
  Mask(Preprocessor &PP, StringRef Name)
      : PP(PP), Name(PP.getIdentifierInfo(Name)) {}

  void hide() {
    Hidden = PP.getMacroInfo(Name);
    if (Hidden)
      PP.appendMacroDirective(
          Name, new (PP.getPreprocessorAllocator())
                    UndefMacroDirective(Hidden->getDefinitionLoc()));
  }
  void show() {
    if (Hidden)
      PP.appendDefMacroDirective(Name, std::exchange(Hidden, nullptr));
  }

private:
  Preprocessor &PP;
  IdentifierInfo *Name;
  MacroInfo *Hidden = nullptr;
};

class Identity : public PPCallbacks {
public:
  Identity(Preprocessor &PP, SourceLocation Own);

private:
  void InclusionDirective(SourceLocation, const Token &, StringRef Name, bool,
                          CharSourceRange, OptionalFileEntryRef, StringRef,
                          StringRef, const Module *, bool,
                          SrcMgr::CharacteristicKind) override {
    NextIsLibrary = namesLibraryForClang(Name);
  }
  void LexedFileChanged(FileID File, LexedFileChangeReason Reason,
                        SrcMgr::CharacteristicKind, FileID,
                        SourceLocation) override;
  bool isInFolderForClang(FileID File) const;
  void showClang(bool Clang);

  const SourceManager &Sources;
  SmallVector<std::string, 3> FoldersForClang;
  llvm::DenseSet<FileID> FilesForClang;
  Mask NVCC, CUDA;
  bool ShowsClang = true;
  bool NextIsLibrary = false;
};
} // namespace

Identity::Identity(Preprocessor &PP, SourceLocation Own)
    : Sources(PP.getSourceManager()), NVCC(PP, "__NVCC__"),
      CUDA(PP, "__CUDA__") {
  const HeaderSearch &Search = PP.getHeaderSearchInfo();
  FoldersForClang = {Search.getHeaderSearchOpts().ResourceDir + "/",
                     (path::parent_path(Sources.getFilename(Own)) + "/").str()};
  for (const DirectoryLookup &Folder : Search.search_dir_range())
    if (std::string Prefix = (Folder.getName() + "/").str();
        PP.getFileManager().getOptionalFileRef(Prefix + "crt/host_defines.h"))
      FoldersForClang.push_back(Prefix);
  NVCC.hide();
}

bool Identity::isInFolderForClang(FileID File) const {
  OptionalFileEntryRef Entry = Sources.getFileEntryRefForID(File);
  return Entry && llvm::any_of(FoldersForClang, [&](StringRef Folder) {
           return Entry->getName().starts_with(Folder);
         });
}

void Identity::LexedFileChanged(FileID File, LexedFileChangeReason Reason,
                                SrcMgr::CharacteristicKind, FileID,
                                SourceLocation) {
  if (Reason == LexedFileChangeReason::EnterFile &&
      (ShowsClang || NextIsLibrary))
    FilesForClang.insert(File);
  showClang(FilesForClang.contains(File) || isInFolderForClang(File));
}

void Identity::showClang(bool Clang) {
  if (std::exchange(ShowsClang, Clang) == Clang)
    return;
  (Clang ? NVCC : CUDA).hide();
  (Clang ? CUDA : NVCC).show();
}

void dialect::poseAsNVCC(Preprocessor &PP, SourceLocation Own) {
  // -U__NVCC__ lets every file see clang.
  if (PP.isMacroDefined("__NVCC__"))
    PP.addPPCallbacks(std::make_unique<Identity>(PP, Own));
}
