//===- Wording.h - The phrases for objects and places ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The host runtime words a report. The passes need these parts of it too: for
// warnings, and for kernels that print their own report.
//
// A Sink has a method `add` that takes the arguments of printf.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_ABI_WORDING_H
#define PTXGUARD_ABI_WORDING_H

#include "ptxguard/abi/Faults.h"
#include <string.h>

namespace ptxguard::ABI {

using ObjectInfo = BasicObject<const char *>;
using Frame = BasicFrame<const char *>;

/// A phrase such as "shared array 'tile'".
template <typename Sink> void addObject(const ObjectInfo &Object, Sink &Out) {
  auto Argument = [&](const char *Before) {
    Out.add("%sargument %d", Before, Object.Parameter + 1);
    if (*Object.Name)
      Out.add(" ('%s')", Object.Name);
  };
  auto Named = [&](const char *Space, const char *What) {
    if (*Object.Name)
      Out.add("%s %s '%s'", Space, What, Object.Name);
    else
      Out.add("a %s %s", Space, What);
  };
  auto Placed = [&](const char *What) {
    Out.add("%s", What);
    if (Object.Line)
      Out.add(" at %s:%u", Object.File, Object.Line);
    if (Object.Line && Object.Column)
      Out.add(":%u", Object.Column);
  };
  const char *Space =
      Object.Where == Space::Global ? "device" : nameOf(Object.Where);
  switch (Object.Kind) {
  case ObjectKind::Argument:
    return Argument("the buffer of ");
  case ObjectKind::ArgumentField:
    if (Object.Member && *Object.Member)
      return Out.add("the buffer of '%s%s' in argument %d", Object.Name,
                     Object.Member, Object.Parameter + 1);
    Out.add("the buffer of the pointer at byte %u", Object.FieldOffset);
    return Argument(" of ");
  case ObjectKind::ByValueArgument:
    return Argument("by-value ");
  case ObjectKind::Loaded:
    return Placed("the buffer of the pointer read");
  case ObjectKind::Malloc:
    return Placed("the block from malloc");
  case ObjectKind::Array:
    return Named(Space, "array");
  case ObjectKind::Variable:
    return Named(Space, "variable");
  case ObjectKind::DynamicShared:
    return *Object.Name ? Named("dynamic shared", "memory")
                        : Out.add("%s", "dynamic shared memory");
  case ObjectKind::Stack:
    return Out.add("%s", "the stack");
  default:
    return Out.add("%s", "a buffer");
  }
}

/// The frame of the user's line, or \p End without line tables.
inline const Frame *placeAmong(const Frame *Begin, const Frame *End) {
  while (Begin != End && Begin->Role != FrameRole::User)
    ++Begin;
  return Begin;
}

/// "at FILE:LINE:COL", or "in FUNCTION" without line tables.
template <typename Sink>
void addPlace(const Frame *Begin, const Frame *End, const char *Function,
              Sink &Out) {
  if (const Frame *Place = placeAmong(Begin, End); Place != End)
    Out.add("at %s:%u:%u", Place->File, Place->Line, Place->Column);
  else
    Out.add("in %s", Function);
}

template <typename Sink> void addLineTablesHelp(const char *How, Sink &Out) {
  Out.add("  help: %s to see the line\n", How);
}

/// A line for each inlined call that leads from the user's place to the access,
/// and then for each that leads to that place.
template <typename Sink>
void addCalls(const Frame *Begin, const Frame *End, Sink &Out) {
  const Frame *Place = placeAmong(Begin, End);
  for (const Frame *Each = Place; Each != Begin;)
    if (const char *Slash = strrchr((--Each)->File, '/'); Each->Line)
      Out.add("  inside %s at %s:%u\n", Each->Function,
              Slash ? Slash + 1 : Each->File, Each->Line);
  for (const Frame *Each = Place == End ? End : Place + 1; Each != End; ++Each)
    if (Each->Role == FrameRole::Merged)
      Out.add("  or at %s:%u:%u, since the optimiser merged the two\n",
              Each->File, Each->Line, Each->Column);
    else if (Each->Role == FrameRole::Access)
      Out.add("  the access is at %s:%u%s%.0u\n", Each->File, Each->Line,
              Each->Column ? ":" : "", Each->Column);
    else if (Each->Role == FrameRole::User && Each->Line)
      Out.add("  %s was called at %s:%u%s%.0u\n", Each[-1].Function, Each->File,
              Each->Line, Each->Column ? ":" : "", Each->Column);
}

} // namespace ptxguard::ABI

#endif // PTXGUARD_ABI_WORDING_H
