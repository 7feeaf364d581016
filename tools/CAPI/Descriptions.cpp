//===- Descriptions.cpp - A caller's front end and arrays -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "CAPI/Descriptions.h"
#include "Support/SourcePlace.h"
#include "llvm/ADT/StringSet.h"
#include <map>
#include <mutex>

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::capi;

Error capi::checkStructSize(const size_t &StructSize, size_t Least,
                            size_t Known) {
  // No struct will come near this, and a size that was never set may.
  constexpr size_t Largest = 4096;
  if (StructSize < Least || StructSize > Largest)
    return createStringError("its struct_size is %zu, not %zu", StructSize,
                             Known);
  StringRef Bytes(reinterpret_cast<const char *>(&StructSize), StructSize);
  if (Bytes.find_first_not_of('\0', Known) != StringRef::npos)
    return createStringError("it uses members of a later version of ptxguard");
  return Error::success();
}

const char *capi::intern(StringRef Text) {
  static std::mutex Mutex;
  static auto *All = new StringSet<>;
  std::lock_guard Held(Mutex);
  return All->insert(Text).first->getKeyData();
}

const ptxguard_frame *capi::internSite(StringRef File, unsigned Line) {
  static std::mutex Mutex;
  static auto &All =
      *new std::map<std::pair<StringRef, unsigned>, ptxguard_frame>;
  ptxguard_frame Site{"", intern(File), Line, 0, PTXGUARD_FRAME_USER};
  std::lock_guard Held(Mutex);
  return &All.try_emplace({Site.file, Line}, Site).first->second;
}

static Error setTerm(Terms &Spelling, StringRef Name, StringRef Value) {
  std::string Keys;
#define PTXGUARD_TERM(Field, Key, Default)                                     \
  if (Name == (Key)) {                                                         \
    Spelling.Field = intern(Value);                                            \
    return Error::success();                                                   \
  }                                                                            \
  Keys += Keys.empty() ? (Key) : ", " Key;
#include "ptxguard/Terms.def"
  return createStringError("'" + Name + "' is no term; the terms are " + Keys);
}

static bool hasNull(const ptxguard_field *Fields, size_t Count) {
  return Count && (!Fields || any_of(ArrayRef(Fields, Count), [](auto Field) {
           return !Field.key || !Field.value;
         }));
}

static Error copyFrontEnd(const ptxguard_front_end &Passed, FrontEndInfo &Out) {
  ptxguard_front_end Given;
  if (Error E =
          readStruct(Passed, offsetof(ptxguard_front_end, numbers_arguments))
              .moveInto(Given))
    return E;
  if (Given.index_base != 0 && Given.index_base != 1)
    return createStringError("its index_base is %d, not 0 or 1",
                             Given.index_base);
  if (hasNull(Given.terms, Given.term_count) ||
      hasNull(Given.names, Given.name_count))
    return createStringError("a term or a name is null");
  for (size_t I = 0; I < Given.library_path_count; ++I) {
    if (!Given.library_paths || StringRef(Given.library_paths[I]).empty())
      return createStringError("a library path is null or empty");
    Out.LibraryPaths.emplace_back(Given.library_paths[I]);
  }
  for (auto [Key, Value] : ArrayRef(Given.terms, Given.term_count))
    if (Error E = setTerm(Out.Spelling, Key, Value))
      return E;
  for (auto [Symbol, Name] : ArrayRef(Given.names, Given.name_count))
    for (bool IsFunction : {false, true})
      Out.Names.try_emplace(displayName(Symbol, IsFunction), Name);
  Out.HiddenFirst = Given.hidden_first;
  Out.HiddenLast = Given.hidden_last;
  Out.IndexBase = Given.index_base;
  Out.IsColumnMajor = Given.column_major;
  Out.NumbersArguments = Given.numbers_arguments;
  Out.BlocksPerProgram = Given.blocks_per_program;
  return Error::success();
}

Expected<FrontEndInfo> FrontEndInfo::read(const ptxguard_front_end *Given) {
  FrontEndInfo Out;
  if (Error E = Given ? copyFrontEnd(*Given, Out) : Error::success())
    return createStringError("bad front end: " + toString(std::move(E)));
  return Out;
}

bool FrontEndInfo::wordsLike(const FrontEndInfo &Other) const {
#define PTXGUARD_TERM(Field, Key, Default)                                     \
  if (StringRef(Spelling.Field) != Other.Spelling.Field)                       \
    return false;
#include "ptxguard/Terms.def"
  return HiddenFirst == Other.HiddenFirst && HiddenLast == Other.HiddenLast &&
         NumbersArguments == Other.NumbersArguments &&
         BlocksPerProgram == Other.BlocksPerProgram &&
         IndexBase == Other.IndexBase && IsColumnMajor == Other.IsColumnMajor;
}

Expected<ptxguard_array> capi::readArray(const ptxguard_array &Passed) {
  constexpr uint32_t MaxRank = 64;
  ptxguard_array Given;
  if (Error E = readStruct(Passed, offsetof(ptxguard_array, view_shape))
                    .moveInto(Given))
    return E;
  if (Given.rank > MaxRank)
    return createStringError("its rank is %u, and the most is %u", Given.rank,
                             MaxRank);
  if (Given.rank && !Given.shape)
    return createStringError("its shape is null");
  if (Given.view_rank > MaxRank || (Given.view_rank && !Given.view_shape))
    return createStringError("its view has no shape, or a rank past %u",
                             MaxRank);
  return Given;
}

Expected<ArrayInfo> ArrayInfo::read(const ptxguard_array &Passed,
                                    bool IsColumnMajor) {
  ptxguard_array Given;
  if (Error E = readArray(Passed).moveInto(Given))
    return E;
  Expected<Layout> Elements =
      Layout::make({Given.shape, Given.rank},
                   {Given.strides, Given.strides ? Given.rank : 0},
                   Given.element_size, IsColumnMajor);
  if (!Elements)
    return Elements.takeError();
  return ArrayInfo{Given.parameter,
                   Given.offset,
                   Given.argument,
                   StringRef(Given.name).str(),
                   std::move(*Elements),
                   Numbers(ArrayRef(Given.view_shape, Given.view_rank))};
}
