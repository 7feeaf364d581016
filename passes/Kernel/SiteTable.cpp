//===- SiteTable.cpp - The places and objects that reports name -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Kernel/SiteTable.h"
#include "Analysis/CallTree.h"
#include "Kernel/Entries.h"
#include "NVPTX/Target.h"
#include "Support/SourcePlace.h"
#include "ptxguard/abi/Wording.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Function.h"
#include "llvm/Support/xxhash.h"

using namespace llvm;
using namespace ptxguard;

/// The names of template instances have no end, and a report has.
static constexpr size_t MaxText = 1023;

template <typename T> static StringRef bytesOf(ArrayRef<T> Records) {
  static_assert(std::has_unique_object_representations_v<T>,
                "padding would make the output vary");
  return {reinterpret_cast<const char *>(Records.data()),
          Records.size() * sizeof(T)};
}

SiteTable::SiteTable(bool Relocatable)
    : Bytes(AnyObject + sizeof(ABI::ObjectRecord), 0),
      Relocatable(Relocatable) {
  ABI::ObjectRecord Record = toRecord({});
  Bytes.replace(AnyObject, sizeof Record, bytesOf(ArrayRef(Record)));
}

void SiteTable::define(GlobalVariable &Variable) const {
  std::string All = Bytes + '\0';
  ABI::SiteTableHeader Header{xxh3_64bits(All) | 1, uint32_t(All.size()), 0};
  All.replace(0, sizeof Header, bytesOf(ArrayRef(Header)));
  Variable.replaceInitializer(ConstantDataArray::getString(
      Variable.getContext(), All, /*AddNull=*/false));
  Variable.setLinkage(GlobalValue::InternalLinkage);
  Variable.setAlignment(Align::Of<ABI::SiteTableHeader>());
  // The host runtime writes to its header.
  Variable.setConstant(false);
  Variable.setExternallyInitialized(true);
}

uint32_t SiteTable::add(StringRef Record, size_t Alignment) {
  auto [Known, IsNew] = Records.try_emplace(Record);
  if (IsNew || Known->second % Alignment) {
    Bytes.resize(alignTo(Bytes.size(), Alignment));
    Known->second = Bytes.size();
    Bytes += Record;
  }
  return Known->second;
}

uint32_t SiteTable::addString(StringRef Text) {
  std::string Stored = Text.str();
  if (Stored.size() > MaxText) {
    size_t End = MaxText - 3;
    // Cut between the characters of UTF-8.
    while (End && (Stored[End] & 0xc0) == 0x80)
      --End;
    Stored.replace(End, std::string::npos, "...");
  }
  return add(StringRef(Stored.c_str(), Stored.size() + 1), 1);
}

ABI::ObjectRecord SiteTable::toRecord(const ObjectDescription &Object) {
  return {Object.map([&](StringRef Text) { return addString(Text); }),
          addString(Object.phrase())};
}

uint32_t SiteTable::addObject(const ObjectDescription &Object) {
  return add(bytesOf<ABI::ObjectRecord>(toRecord(Object)),
             alignof(ABI::ObjectRecord));
}

SmallVector<SourceFrame> ptxguard::framesOf(const Instruction &I,
                                            ArrayRef<SourceLocation> Places) {
  using ABI::FrameRole;
  if (Places.empty())
    return {};
  SmallVector<SourceFrame> Frames;
  auto Add = [&](const DILocation *In, const SourceLocation &At,
                 FrameRole Role) {
    Frames.push_back({In ? displayName(*In->getScope()->getSubprogram()) : "",
                      At.File, At.Line, At.Column, Role});
  };
  const DILocation *Loc = I.getDebugLoc(), *User = userPlace(Loc);
  for (; Loc != User; Loc = Loc->getInlinedAt())
    Add(Loc, toSourceLocation(Loc), FrameRole::Library);
  Add(User, Places.front(), FrameRole::User);
  while (Loc && (Loc = Loc->getInlinedAt()))
    Add(Loc, toSourceLocation(Loc),
        isSystemFile(Loc->getFile()) ? FrameRole::Library : FrameRole::User);
  for (const SourceLocation &Other : Places)
    if (Other.Line != Places.front().Line)
      Add(nullptr, Other, FrameRole::Merged);
  return Frames;
}

uint32_t SiteTable::addKernelsThatCall(Function &F) {
  if (isKernel(F))
    return 0;
  if (Callers.empty()) {
    SmallVector<Function *> Exported;
    for (Function &Each : *F.getParent())
      if (isKernel(Each)) {
        CallTree Tree(&Each);
        for (Function *Callee : Tree.functions())
          Callers[Callee].insert(&originalOf(Each));
      } else if (Relocatable && isUserCode(Each) &&
                 (!Each.hasLocalLinkage() || Each.hasAddressTaken())) {
        Exported.push_back(&Each);
      }
    CallTree FromOutside(Exported);
    for (Function *Callee : FromOutside.functions())
      Callers[Callee].clear();
  }
  std::string Lines;
  for (Function *Kernel : Callers[&F]) {
    Lines += displayName(*Kernel) + '\n';
    if (Lines.size() > 16 * MaxText)
      return 0;
  }
  return Lines.empty() ? 0 : add(Lines + '\0', 1);
}

ABI::SiteRecord SiteTable::describe(const Access &A,
                                    SmallVector<SourceFrame> Stored,
                                    bool IsPrinted) {
  Function &F = *A.instruction()->getFunction();
  auto [Name, IsNew] = FunctionNames.try_emplace(&F);
  if (IsNew) {
    Name->second = addString(displayName(F));
    KernelLists[&F] = addKernelsThatCall(F);
  }

  // Those nearest to the user's place are kept.
  while (Stored.size() > ABI::MaxFrames &&
         Stored.front().Role == ABI::FrameRole::Library)
    Stored.erase(Stored.begin());
  Stored.truncate(std::min<size_t>(Stored.size(), ABI::MaxFrames));
  SmallVector<ABI::Frame> Frames;
  SmallVector<ABI::FrameRecord> Records;
  for (const SourceFrame &Each : Stored) {
    Frames.push_back(Each.map([](const std::string &S) { return S.c_str(); }));
    Records.push_back(Each.map([&](StringRef S) { return addString(S); }));
  }
  StringSink Place;
  ABI::addPlace(Frames.begin(), Frames.end(), Bytes.c_str() + Name->second,
                Place);

  ABI::SiteRecord Site{};
  Site.Identity =
      std::max<uint32_t>(xxh3_64bits(Place.Text + nameOf(A.Kind)), 1);
  Site.Function = Name->second;
  Site.Kernels = KernelLists[&F];
  if (const Function *Only = isKernel(F)               ? &originalOf(F)
                             : Callers[&F].size() == 1 ? Callers[&F].front()
                                                       : nullptr)
    Site.Kernel = ABI::kernelIdentity(Only->getName().str().c_str());
  Site.Frames =
      add(bytesOf<ABI::FrameRecord>(Records), alignof(ABI::FrameRecord));
  Site.NumFrames = Records.size();
  Site.Kind = A.Kind;
  Site.Bytes = A.Size.Bytes;
  Site.Part = addString("");
  Site.Alignment = 1;
  Site.Sized = A.Sized;
  if (IsPrinted) {
    Place.Text += '\n';
    ABI::addCalls(Frames.begin(), Frames.end(), Place);
    Site.Printed = add(Place.Text + '\0', 1);
    StringSink Help;
    if (Frames.empty())
      ABI::addLineTablesHelp(Terms().LineTables, Help);
    Site.PrintedHelp = addString(Help.Text);
  }
  return Site;
}

uint32_t SiteTable::addSites(MutableArrayRef<ABI::SiteRecord> Sites) {
  Sites.back().IsLastOfCheck = true;
  return add(bytesOf<ABI::SiteRecord>(Sites), alignof(ABI::SiteRecord));
}
