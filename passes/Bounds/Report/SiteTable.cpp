//===- SiteTable.cpp - The places and objects that reports name -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/Report/SiteTable.h"
#include "Bounds/Preserve/Places.h"
#include "Support/SourcePlace.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Function.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/xxhash.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::bounds;

static constexpr size_t MaxText = sizeof ABI::FaultRecord::Text[0] - 1;

template <typename T> static StringRef bytesOf(ArrayRef<T> Records) {
  static_assert(std::has_unique_object_representations_v<T>,
                "padding would make the output vary");
  return {reinterpret_cast<const char *>(Records.data()),
          Records.size() * sizeof(T)};
}

SiteTable::SiteTable() {
  ABI::Object Any{sizeof Any, -1, ABI::Space::Global, false};
  add(bytesOf(ArrayRef(Any)), alignof(ABI::Object));
  addString("a buffer");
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

uint32_t SiteTable::addObject(const ObjectDescription &Object) {
  ABI::Object Record{addString(Object.phrase()), int16_t(Object.Parameter),
                     Object.Where,
                     Object.Kind == ABI::ObjectKind::DynamicShared};
  return add(bytesOf(ArrayRef(Record)), alignof(ABI::Object));
}

/// The inlined calls that lead from the user's place to the access, and those
/// that lead to that place.
static SmallVector<std::string> inlinedChain(const DILocation *Loc) {
  auto NameOf = [](const DILocation *At) {
    return At->getScope()->getSubprogram()->getName().split('<').first;
  };
  SmallVector<std::string> Lines;
  const DILocation *User = userPlace(Loc);
  for (; Loc != User; Loc = Loc->getInlinedAt())
    if (Loc->getLine())
      Lines.push_back(formatv("  inside {0} at {1}:{2}\n", NameOf(Loc),
                              sys::path::filename(Loc->getFilename()),
                              Loc->getLine()));
  std::reverse(Lines.begin(), Lines.end());
  for (; Loc && Loc->getInlinedAt(); Loc = Loc->getInlinedAt())
    if (const DILocation *Call = Loc->getInlinedAt();
        Call->getLine() && !isSystemFile(Call->getFile()))
      Lines.push_back(formatv("  {0} was called at {1}\n", NameOf(Loc),
                              toSourceLocation(Call).str()));
  return Lines;
}

ABI::Site SiteTable::describe(const Access &A) {
  const Instruction &I = *A.instruction();
  SmallVector<SourceLocation, 1> Places = placesOf(I);
  SourceLocation Place = Places.empty() ? SourceLocation() : Places.front();

  SmallVector<std::string> Lines = inlinedChain(I.getDebugLoc());
  for (const SourceLocation &Other : Places)
    if (Other.Line != Place.Line)
      Lines.push_back("  or at " + Other.str() +
                      ", since the optimiser merged the two\n");
  std::string Inlined;
  for (const std::string &Line : Lines)
    if (Inlined.size() + Line.size() <= MaxText)
      Inlined += Line;

  auto [Name, IsNew] = FunctionNames.try_emplace(I.getFunction());
  if (IsNew)
    Name->second = addString(displayName(*I.getFunction()));
  std::string Key = Place.Line ? Place.str() : Bytes.c_str() + Name->second;
  ABI::Site Site{};
  Site.Identity = std::max<uint32_t>(xxh3_64bits(Key + nameOf(A.Kind)), 1);
  Site.File = addString(Place.File);
  Site.Line = Place.Line;
  Site.Column = Place.Column;
  Site.Function = Name->second;
  Site.Inlined = addString(Inlined);
  Site.Kind = A.Kind;
  return Site;
}

uint32_t SiteTable::addSites(MutableArrayRef<ABI::Site> Sites) {
  Sites.back().IsLastOfTest = true;
  return add(bytesOf<ABI::Site>(Sites), alignof(ABI::Site));
}
