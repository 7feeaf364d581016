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
// The toolkit's headers, CCCL and Eigen would then write what only nvcc takes.
// They see clang, as does whatever they include. For other such code,
// ptxguard-nvcc starts again with -U__NVCC__.
//
//===----------------------------------------------------------------------===//

#include "Dialect/Dialect.h"
#include "clang/Lex/HeaderSearch.h"
#include "clang/Lex/HeaderSearchOptions.h"
#include "clang/Lex/Preprocessor.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace clang;
using namespace ptxguard;
namespace path = llvm::sys::path;

/// Whether an #include of \p Name asks for a library that has to see clang,
/// wherever its copy lies.
static bool namesLibraryForClang(StringRef Name) {
  std::string Rooted = ("/" + Name).str();
  return llvm::any_of(
      ArrayRef<StringRef>{"/cub/", "/thrust/", "/cuda/std/", "/nv/target",
                          "/Eigen/", "/ptxguard/Annotations.h"},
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

struct BranchFinder : PPCallbacks {
  explicit BranchFinder(std::string Marker) : Marker(std::move(Marker)) {}

  void Defined(const Token &Name, const MacroDefinition &Macro,
               SourceRange) override {
    int Descriptor = 0;
    if (!Macro && Name.getIdentifierInfo()->isStr("__CUDA__") &&
        !llvm::sys::fs::openFileForWrite(Marker, Descriptor))
      std::ignore = llvm::sys::fs::closeFile(Descriptor);
  }
  void Ifdef(SourceLocation, const Token &Name,
             const MacroDefinition &Macro) override {
    Defined(Name, Macro, {});
  }
  void Ifndef(SourceLocation, const Token &Name,
              const MacroDefinition &Macro) override {
    Defined(Name, Macro, {});
  }

  std::string Marker;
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

void dialect::markBranchesForClang(Preprocessor &PP, std::string Marker) {
  PP.addPPCallbacks(std::make_unique<BranchFinder>(std::move(Marker)));
}
