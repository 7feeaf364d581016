//===- KeptPTX.cpp - What an object keeps for its device link -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "NVCC/KeptPTX.h"
#include "NVCC/PTXConstants.h"
#include "llvm/ObjCopy/ConfigManager.h"
#include "llvm/ObjCopy/ObjCopy.h"
#include "llvm/Object/ObjectFile.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::nvcc;

static constexpr StringLiteral Section = ".ptxguard.ptx.v1";

static Expected<std::unique_ptr<MemoryBuffer>> load(const std::string &Path) {
  Expected<std::unique_ptr<MemoryBuffer>> File =
      errorOrToExpected(MemoryBuffer::getFile(Path, /*IsText=*/false,
                                              /*RequiresNullTerminator=*/false,
                                              /*IsVolatile=*/true));
  return File ? std::move(File) : createFileError(Path, File.takeError());
}

static Expected<std::string> edit(MemoryBufferRef Object,
                                  const objcopy::ConfigManager &Change) {
  auto Parsed = object::createBinary(Object);
  if (!Parsed)
    return Parsed.takeError();
  std::string Bytes;
  raw_string_ostream Out(Bytes);
  if (Error E = objcopy::executeObjcopyOnBinary(Change, **Parsed, Out))
    return E;
  return Bytes;
}

/// Names the files by their numbers, so that the object is the same in each
/// build.
static void renumber(KeptPTX &Kept,
                     function_ref<std::string(const Twine &)> NewPath) {
  unsigned Count = 0;
  auto Rename = [&](const std::string &Old) {
    std::string New = NewPath(Twine(Count++) + sys::path::extension(Old));
    for (CommandLine &Line : Kept.Commands)
      for (std::string &Word : Line)
        if (StringRef(Word).ends_with(Old))
          Word.replace(Word.size() - Old.size(), Old.size(), New);
    return New;
  };
  for (auto &[Path, Text] : std::exchange(Kept.Sources, {}))
    Kept.Sources[Rename(Path)] = std::move(Text);
  for (std::string &Path : Kept.Outputs)
    Path = Rename(Path);
}

Error nvcc::keepPTX(KeptPTX Kept, const std::string &Object) {
  bool HasConstants = false;
  for (auto &[Path, Text] : Kept.Sources) {
    auto File = load(Path);
    if (!File)
      return File.takeError();
    Text = json::fixUTF8((*File)->getBuffer());
    HasConstants |= !findConstants(Text).Variables.empty();
  }
  auto File = load(Object);
  if (!File)
    return File.takeError();
  if (!HasConstants)
    return Error::success();

  renumber(Kept, [](const Twine &Name) { return ("@" + Name).str(); });
  for (CommandLine &Line : Kept.Commands)
    for (std::string &Word : Line)
      Word = json::fixUTF8(Word);
  json::Object Sources;
  for (const auto &[Path, Text] : Kept.Sources)
    Sources[Path] = Text;
  std::string Record;
  raw_string_ostream(Record)
      << json::Value(json::Object{{"name", json::fixUTF8(Kept.Name)},
                                  {"sources", std::move(Sources)},
                                  {"outputs", Kept.Outputs},
                                  {"commands", Kept.Commands}});
  objcopy::ConfigManager Change;
  Change.Common.AddSection.emplace_back(Section,
                                        MemoryBuffer::getMemBuffer(Record));
  Change.Common.SetSectionFlags[Section] = {Section, objcopy::SecExclude |
                                                         objcopy::SecReadonly};
  Expected<std::string> Edited = edit(**File, Change);
  return Edited ? writeFile(Object, *Edited) : Edited.takeError();
}

std::optional<KeptPTX> nvcc::findKeptPTX(MemoryBufferRef Object) {
  auto Parsed =
      expectedToOptional(object::ObjectFile::createObjectFile(Object));
  if (!Parsed)
    return std::nullopt;
  for (const object::SectionRef &Each : (*Parsed)->sections()) {
    if (expectedToOptional(Each.getName()) != Section)
      continue;
    // One that `ld -r` has joined to another is no JSON.
    auto Record = expectedToOptional(
        json::parse(expectedToOptional(Each.getContents()).value_or("")));
    if (!Record)
      break;
    json::Path::Root Root;
    json::ObjectMapper Fields(*Record, Root);
    if (KeptPTX Kept; Fields && Fields.map("name", Kept.Name) &&
                      Fields.map("sources", Kept.Sources) &&
                      Fields.map("outputs", Kept.Outputs) &&
                      Fields.map("commands", Kept.Commands) &&
                      !Kept.Outputs.empty())
      return Kept;
  }
  return std::nullopt;
}

Expected<std::string> nvcc::rebuild(MemoryBufferRef Object, const KeptPTX &Kept,
                                    const Installation &Tools,
                                    ScratchFolder &Scratch) {
  KeptPTX Here = Kept;
  renumber(Here, [&](const Twine &Name) { return Scratch.newPath(Name); });
  for (const auto &[Path, Text] : Here.Sources)
    if (Error E = writeFile(Path, Text))
      return E;
  for (const CommandLine &Arguments : Here.Commands) {
    CommandLine Line{Tools.CUDA.path(
        &Arguments == &Here.Commands.back() ? "bin/fatbinary" : "bin/ptxas")};
    append(Line, Arguments);
    if (Error E = captureProgram(Line).takeError())
      return E;
  }
  auto Fatbin = load(Here.Outputs.back());
  if (!Fatbin)
    return Fatbin.takeError();
  objcopy::ConfigManager Change;
  Change.Common.UpdateSection.emplace_back("__nv_relfatbin",
                                           std::move(*Fatbin));
  return edit(Object, Change);
}
