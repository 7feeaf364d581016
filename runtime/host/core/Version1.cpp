//===- Version1.cpp - Reading what version 1 wrote ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// It described a kernel in three variables, and its fault records hold finished
// phrases. Both are turned into today's form.
//
//===----------------------------------------------------------------------===//

#include "ptxguard/abi/Version1.h"
#include "host/core/Allocations.h"
#include "host/core/Fault.h"
#include "host/core/Kernel.h"

using namespace ptxguard;
using namespace ptxguard::ABI;
using host::Fault;

/// Ends \p Text at the first \p Mark, and returns what follows that, or null.
static char *cut(char *Text, const char *Mark) {
  char *Found = strstr(Text, Mark);
  if (!Found)
    return nullptr;
  *Found = 0;
  return Found + strlen(Mark);
}

/// Takes `:NUMBER` off the end of \p Text.
static uint32_t cutNumber(char *Text) {
  char *Colon = strrchr(Text, ':');
  if (!Colon)
    return 0;
  *Colon = 0;
  return std::strtoul(Colon + 1, nullptr, 10);
}

static Frame readPlace(char *Text, FrameRole Role) {
  uint32_t Column = Role == FrameRole::Library ? 0 : cutNumber(Text);
  return {"", Text, cutNumber(Text), Column, Role};
}

static void readObject(char *Phrase, ObjectInfo &Out) {
  auto Has = [&](const char *Words) { return strstr(Phrase, Words); };
  bool IsPlaced = Has("pointer read at ") || Has("from malloc at ");
  if (char *Place = IsPlaced ? cut(Phrase, " at ") : nullptr) {
    Frame At = readPlace(Place, FrameRole::User);
    Out.File = At.File, Out.Line = At.Line, Out.Column = At.Column;
  } else if (char *Name = cut(Phrase, "'")) {
    if (char *End = strrchr(Name, '\''))
      *End = 0;
    Out.Name = Name;
  }
  if (const char *Number = Has("argument "))
    Out.Parameter = std::strtol(strchr(Number, ' '), nullptr, 10) - 1;
  if (const char *Number = Has("byte "))
    Out.FieldOffset = std::strtoul(strchr(Number, ' '), nullptr, 10);
  Out.Kind = Has("by-value")   ? ObjectKind::ByValueArgument
             : Has("byte")     ? ObjectKind::ArgumentField
             : Has("argument") ? ObjectKind::Argument
             : Has("read")     ? ObjectKind::Loaded
             : Has("malloc")   ? ObjectKind::Malloc
             : Has("array")    ? ObjectKind::Array
             : Has("variable") ? ObjectKind::Variable
             : Has("dynamic")  ? ObjectKind::DynamicShared
                               : ObjectKind::Buffer;
}

/// \p Lines go inwards from the one frame that \p Out has, and then outwards.
static void readCalls(char *Lines, Fault &Out) {
  for (char *Next; Out.NumFrames < MaxFrames && (Next = cut(Lines, "\n"));
       Lines = Next) {
    char *Place = cut(Lines, " at ");
    if (!Place)
      continue;
    Frame *End = Out.Frames + Out.NumFrames++;
    if (cut(Lines, " was called")) {
      End[-1].Function = Lines + strlen("  ");
      *End = readPlace(Place, FrameRole::User);
    } else if (const char *Callee = cut(Lines, "  inside ")) {
      std::copy_backward(Out.Frames, End, End + 1);
      Out.Frames[0] = readPlace(Place, FrameRole::Library);
      Out.Frames[0].Function = Callee;
    } else {
      cut(Place, ", since the optimiser");
      *End = readPlace(Place, FrameRole::Merged);
    }
  }
}

void Fault::readVersion1() {
  FaultRecord Old;
  memcpy(&Old, &Record, sizeof Old);
  Kind = Old.Access.Kind, CanStopAlone = Old.Access.CanStopAlone;
  Bytes = Old.Bytes, Reached = Old.Reached;
  Block = Old.Block, Thread = Old.Thread, Launch = Old.Launch;
  // They are the file, the function, the inlined calls and the object.
  auto Text = [&](size_t Index) {
    constexpr size_t Room = sizeof Old.Text[0];
    Old.Text[Index][Room - 1] = 0;
    return strcpy(Version1Text + Index * Room, Old.Text[Index]);
  };
  Function = Text(1);
  Object.Where = Old.Origin.Where;
  readObject(Text(3), Object);
  if (!Old.Access.Line)
    return;
  Frames[NumFrames++] = {"", Text(0), Old.Access.Line, Old.Access.Column};
  readCalls(Text(2), *this);
}

host::CUresult host::Kernel::upgradeManifest() {
  Array<char> Large, Pool;
  CUresult Result = readVariable(LargeArgumentsSuffix, Large);
  if (!Result)
    Result = readVariable(PoolUserSuffix, Pool);
  if (Result || (ManifestBytes.empty() && Large.empty() && Pool.empty()))
    return Result;

  ABI::Manifest New{};
  LargeArgumentsHeader List{};
  // Leaves the records that follow the header.
  auto Take = [](Array<char> &From, void *Header, size_t Size) {
    if (From.size() < Size)
      return From.empty();
    memcpy(Header, From.begin(), Size);
    From.erase(From.begin(), From.begin() + Size);
    return true;
  };
  if (!Take(ManifestBytes, &New, sizeof(ManifestHeader)) ||
      !Take(Large, &List, sizeof List) ||
      !Take(Pool, &New.Pool, sizeof New.Pool))
    return cu::InvalidImage;
  IsOfVersion1 = true;
  New.Version = ManifestVersion;
  New.NumParameters = std::max<uint32_t>(New.NumParameters, List.NumParameters);
  New.NumLarge = List.NumLarge;
  size_t Records = ManifestBytes.size();
  if (!ManifestBytes.resize(sizeof New + Records + Large.size()))
    return cu::OutOfMemory;
  char *Rest = ManifestBytes.begin() + sizeof New;
  memmove(Rest, ManifestBytes.begin(), Records);
  memcpy(ManifestBytes.begin(), &New, sizeof New);
  std::copy(Large.begin(), Large.end(), Rest + Records);
  return cu::Success;
}

void host::Allocations::withVersion1Table(
    FunctionRef<void(AllocationTree &, uint32_t, uint16_t)> Action) {
  Lock Held(TreeMutex);
  // Such a kernel believes what it finds, so it gets only as many entries of
  // other code's, and of freed memory, as each launch can verify.
  auto &[Version, Index, Count] = Version1Table;
  Array<uint64_t> &InDoubt = InDoubtForVersion1;
  auto VerifyThoseInDoubt = [&] {
    for (uint64_t Address : InDoubt)
      if (const Entry *Each = Tree.find(Address))
        verify(*Each);
  };
  auto List = [&](Array<Allocation> &Out) {
    constexpr size_t MostInDoubt = 40;
    bool HasRoom = true;
    Out.clear();
    InDoubt.clear();
    Tree.forEach([&](const Entry &Each) {
      bool IsFreed = Each.Is == Use::Freed &&
                     std::count(LatestFrees, std::end(LatestFrees), Each.Begin);
      if (Each.WasSeen || Each.Is == Use::Declared ||
          ((IsFreed || Each.Is == Use::Allocated) &&
           InDoubt.size() < MostInDoubt && InDoubt.append(Each.Begin)))
        HasRoom &= Out.append({Each.Begin, Each.Size, IsFreed});
    });
    return HasRoom && Out.size() <= UINT16_MAX;
  };

  VerifyThoseInDoubt();
  if (uint64_t Now = Tree.publish().Version; Version != Now) {
    Array<Allocation> Listed;
    bool HasRoom = List(Listed);
    VerifyThoseInDoubt();
    if (Tree.publish().Version != Now)
      HasRoom = List(Listed);
    Count = Listed.size();
    Index = HasRoom ? Tree.attach(Listed.begin(), Count * sizeof Listed[0]) : 0;
    Version = Tree.publish().Version;
  }
  Action(Tree, Index, Count);
}
