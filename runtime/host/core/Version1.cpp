//===- Version1.cpp - Reading what version 1 wrote ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Its fault records hold finished phrases, which can no longer change.
//
//===----------------------------------------------------------------------===//

#include "host/core/Fault.h"
#include <algorithm>
#include <cstdlib>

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
    cut(Name, "'");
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

void Fault::decode() {
  const Site &Access = Record.Access;
  Kind = Access.Kind, CanStopAlone = Access.CanStopAlone;
  Bytes = Record.Bytes, Reached = Record.Reached;
  Block = Record.Block, Thread = Record.Thread, Launch = Record.Launch;
  memcpy(Scratch, Record.Text, sizeof Scratch);
  Function = Scratch + Access.Function;
  Object.Where = Record.Origin.Where;
  readObject(Scratch + Record.Origin.Description, Object);
  if (!Access.Line)
    return;
  Frames[NumFrames++] = {"", Scratch + Access.File, Access.Line, Access.Column};
  readCalls(Scratch + Access.Inlined, *this);
}
