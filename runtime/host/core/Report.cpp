//===- Report.cpp - The wording of a fault --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/Report.h"
#include "host/core/Provenance.h"
#include "host/core/Text.h"
#include <cinttypes>
#include <initializer_list>

using namespace ptxguard;
using namespace ptxguard::ABI;
using host::Fault;
using host::Text;

static const char *plural(uint64_t Count) { return Count == 1 ? "" : "s"; }

const char *host::nameOf(ObjectKind Kind) {
  static constexpr const char *Names[] = {
      "buffer", "argument", "argument-field", "by-value-argument", "loaded",
      "malloc", "array",    "variable",       "dynamic-shared",    "stack"};
  return Names[static_cast<int>(Kind)];
}

namespace {
/// The faulting thread, with all threads counted along one line.
struct GridPosition {
  uint64_t Index, Threads, PerBlock;

  GridPosition(uint64_t Block, uint64_t Thread, uint64_t Blocks,
               uint64_t PerBlock)
      : Index(Block * PerBlock + Thread), Threads(Blocks * PerBlock),
        PerBlock(PerBlock) {}

  /// Whether the grid is \p Count rounded up to whole blocks.
  bool justCovers(uint64_t Count) const {
    return Count <= Threads && Count + PerBlock > Threads;
  }
};
} // namespace

static GridPosition flatThread(const Fault &F) {
  return {F.Block.X, F.Thread.X, F.Launch.Grid.volume(),
          F.Launch.Block.volume()};
}

static bool hasSpareThreads(const Fault &F) {
  uint64_t Unit = F.Indexed.Axis ? 1 : F.Bytes;
  auto IsSpare = [&](GridPosition At) {
    return F.Reached.Offset == At.Index * Unit && F.Reached.Size % Unit == 0 &&
           At.justCovers(F.Reached.Size / Unit);
  };
  if (!F.Indexed.Axis)
    return Unit && IsSpare(flatThread(F));
  for (uint32_t Dim3::*Along : {&Dim3::X, &Dim3::Y, &Dim3::Z})
    if (IsSpare({F.Block.*Along, F.Thread.*Along, F.Launch.Grid.*Along,
                 F.Launch.Block.*Along}))
      return true;
  return false;
}

/// Says where the odd part of the address comes from.
static const char *adviseOnAlignment(const Fault &F, Text &Out) {
  auto [Needed, OfAddress, OfPointer, Suspects, Sized] = F.Misaligned;
  const char *Code = "misaligned-offset";
  if (!OfAddress && Sized == AlignedSize::OfMatrix) {
    Out.add("the stride of the matrix is no multiple of %u bytes; CUDA asks "
            "for one of 16",
            Needed);
    Code = "matrix-stride";
  } else if (!OfAddress) {
    Out.add("the size of a bulk copy must be a multiple of %u bytes", Needed);
    Code = "bulk-size";
  } else if (F.Object.Kind >= ObjectKind::Array &&
             (F.Reached.Offset - OfAddress) % Needed) {
    Out.add("the object itself is not aligned; declare it with __align__(%u)",
            Needed);
    return "misaligned-object";
  } else if (!OfPointer) {
    Out.add("the pointer is aligned, but the offset that the kernel adds to it "
            "is no multiple of %u bytes",
            Needed);
  } else {
    Out.add("the pointer was already %u byte%s past a multiple of %u when it "
            "reached this function; look where it was computed",
            OfPointer, plural(OfPointer), Needed);
    return "misaligned-pointer";
  }
  if (*Suspects)
    Out.add("; it depends on %s", Suspects);
  return Code;
}

static const char *adviseOnRace(const Fault &F,
                                const host::FaultingAccess &Rival,
                                const Terms &Spelling, Text &Out) {
  if (F.IsRivalInFlight) {
    Out.add("%s", "the thread that starts a copy has to wait for it, before "
                  "any barrier that is to publish it");
    return "wait-for-copy";
  }
  auto WarpOf = [&](Dim3 Thread) {
    return (Thread.X +
            F.Launch.Block.X * (Thread.Y + F.Launch.Block.Y * Thread.Z)) /
           32;
  };
  const Frame *One = F.place(), *Other = Rival.place();
  bool IsOneLine = One && Other && One->Line == Other->Line &&
                   !strcmp(One->File, Other->File);
  if (IsOneLine && F.Kind == Rival.Kind && One->Column == Other->Column) {
    Out.add("%s", "threads store different values in one place; give each its "
                  "own, or use an atomic");
    return "one-writer";
  }
  Out.add("put %s between the two, where all threads reach it",
          Spelling.Barrier);
  if (WarpOf(F.Thread) == WarpOf(Rival.Thread))
    Out.add("; these two are of one warp, for which %s will do",
            Spelling.WarpBarrier);
  if (IsOneLine)
    Out.add("%s", "; if threads update one element, use an atomic");
  return "add-barrier";
}

const char *host::advise(const Fault &F, Text &Out, const Terms &Spelling,
                         int IndexBase) {
  auto Say = [&](const char *Code, auto... Parts) {
    (Out.add("%s", Parts), ...);
    return Code;
  };
  if (F.Rival)
    return adviseOnRace(F, *F.Rival, Spelling, Out);
  if (F.cause() == Cause::Misaligned)
    return adviseOnAlignment(F, Out);
  if (F.cause() == Cause::StackOverflow)
    return Say("stack-overflow",
               "if the recursion is meant to go this deep, give the stacks "
               "more memory, as with PTXGUARD_OPTIONS=stack_budget=40G; a "
               "thread can have up to 500 KiB");
  if (F.cause() == Cause::Freed)
    return Say("freed", "the memory was freed before this launch");
  if (F.cause() == Cause::Host)
    return Say(
        "host-memory",
        "this device cannot reach ordinary host memory; pass a copy made with ",
        Spelling.DeviceCopy, ", or use ", Spelling.MappedMemory);
  if (F.cause() == Cause::Null)
    return Say("null-pointer",
               "the pointer was never set, or its allocation failed");

  auto [Offset, Size] = F.Reached;
  uint64_t Bytes = F.Bytes, PerBlock = F.Launch.Block.volume();
  bool IsDynamicShared = F.Object.Kind == ObjectKind::DynamicShared;
  if (IsDynamicShared && F.Launch.SharedBytes == 0)
    return Say(
        "no-dynamic-shared",
        "the launch asked for no dynamic shared memory; give its size as ",
        Spelling.SharedSize);
  if (int64_t(Offset) < 0)
    return F.Indexed.Wraps ? ""
                           : Say("negative-index", "the index is ",
                                 IndexBase ? "less than 1" : "negative");
  if (IsDynamicShared && !F.Indexed.Axis && F.Kind == AccessKind::Use) {
    Out.add("the array needs %" PRIu64 " bytes of dynamic shared memory; ",
            Offset + Bytes);
    return Say("too-little-shared", "give at least that as ",
               Spelling.SharedSize);
  }
  if (IsDynamicShared && F.Launch.SharedBytes == PerBlock && Bytes > 1)
    return Say("shared-size-in-elements",
               "the size equals the number of threads in a block; ",
               Spelling.SharedSize, " is in bytes, not elements");

  bool IsGlobal = F.Object.Where == Space::Global;
  if (IsGlobal && !*F.Part && hasSpareThreads(F))
    return Say("spare-threads", "the grid has more threads than the ",
               F.Indexed.isLinear() ? "array"
               : F.Indexed.Axis     ? "axis"
                                    : "buffer",
               " has elements; return early from the spare ones, as in `",
               Spelling.EarlyReturn, "`");
  if (IsGlobal && !F.Indexed.Axis && Bytes > 1 && F.Launch.Grid.volume() > 1 &&
      Offset == flatThread(F).Index * Bytes && flatThread(F).justCovers(Size))
    return Say("size-in-elements",
               "the buffer has about one byte for each thread; was its size "
               "given in elements, without sizeof?");
  if (Offset < Size)
    return Say("straddles-end",
               "the access starts inside the object and runs past its end");
  if (IsDynamicShared && !F.Indexed.Axis)
    return Say("too-little-shared",
               "if the index is right, give more bytes as ",
               Spelling.SharedSize);
  return "";
}

void host::addReached(const Fault &F, const char *Object, Text &Out) {
  if (F.Rival) {
    Out.add("byte %" PRIu64 " of %s", F.Reached.Offset, Object);
  } else if (F.cause() == Cause::Misaligned) {
    if (F.Reached.isUnknown())
      Out.add("some byte of %s", Object);
    else
      Out.add("byte %" PRIu64 " of %s", F.Reached.Offset, Object);
    if (F.Misaligned.OfAddress)
      Out.add(", which is %u past the multiple of %u that it needs",
              F.Misaligned.OfAddress, F.Misaligned.Needed);
  } else if (F.cause() == Cause::OutOfBounds)
    Out.add("byte %" PRId64 " of %s, which has %" PRIu64 " byte%s",
            int64_t(F.Reached.Offset), Object, F.Reached.Size,
            plural(F.Reached.Size));
  else
    Out.add("address 0x%" PRIx64 ", meant for %s", F.Reached.address(), Object);
}

void host::addRecursion(const Fault &F, Text &Out) {
  Out.add("the recursion of %s ", F.Function);
  if (F.Depth)
    Out.add("is %" PRIu64 " calls deep, and ", F.Depth);
  Out.add("has filled the thread's stack of %" PRIu64 " bytes", F.Bytes);
}

void host::addIndex(const Fault &F, Text &Out, int IndexBase) {
  Out.add("index %" PRId64 " is out of bounds for ",
          int64_t(uint64_t(F.Indexed.asWritten(F.Reached)) + IndexBase));
  if (*F.Part)
    Out.add("%s with size %" PRIu64, F.Part, F.Reached.Size);
  else if (F.Indexed.isLinear())
    Out.add("%" PRIu64 " element%s", F.Reached.Size, plural(F.Reached.Size));
  else
    Out.add("axis %d with size %" PRIu64, F.Indexed.axis() + IndexBase,
            F.Reached.Size);
}

void host::addHelp(const Fault &F, const char *Advice, const Terms &Spelling,
                   Text &Out) {
  if (*Advice)
    Out.add("  help: %s\n", Advice);
  if (!F.place())
    addLineTablesHelp(Spelling.LineTables, Out);
}

static void addPlace(const Fault &F, Text &Out) {
  addPlace(F.Frames, F.Frames + F.NumFrames, F.Function, Out);
}

static void addRival(const Fault &F, const host::FaultingAccess &Rival,
                     Text &Out) {
  Out.add("  nothing orders it with the %s%s of %" PRIu64
          " byte%s by thread (%u,%u,%u) ",
          F.IsRivalInFlight ? "unfinished asynchronous " : "",
          nameOf(Rival.Kind), Rival.Bytes, plural(Rival.Bytes), Rival.Thread.X,
          Rival.Thread.Y, Rival.Thread.Z);
  addPlace(Rival.Frames, Rival.Frames + Rival.NumFrames, F.Function, Out);
  Out.add("\n");
  addCalls(Rival.Frames, Rival.Frames + Rival.NumFrames, Out);
}

/// As a launch spells it.
static void addExtent(Dim3 Extent, Text &Out) {
  if (Extent.Z > 1)
    Out.add("(%u,%u,%u), ", Extent.X, Extent.Y, Extent.Z);
  else if (Extent.Y > 1)
    Out.add("(%u,%u), ", Extent.X, Extent.Y);
  else
    Out.add("%u, ", Extent.X);
}

void host::describeFault(const Fault &F, Text &Out, const Provenance *Calls) {
  Out.add("ptxguard: error: %s %s %s of %" PRIu64 " byte%s ", nameOf(F.cause()),
          nameOf(F.Object.Where), nameOf(F.Kind), F.Bytes, plural(F.Bytes));
  addPlace(F, Out);
  Out.add("\n");
  addCalls(F.Frames, F.Frames + F.NumFrames, Out);
  Out.add("  in %s, block (%u,%u,%u), thread (%u,%u,%u), launched as <<<",
          F.Function, F.Block.X, F.Block.Y, F.Block.Z, F.Thread.X, F.Thread.Y,
          F.Thread.Z);
  addExtent(F.Launch.Grid, Out);
  addExtent(F.Launch.Block, Out);
  Out.add("%u>>>\n", F.Launch.SharedBytes);

  Text Phrase, Advice;
  addObject(F.Object, Phrase);
  if (F.cause() == Cause::StackOverflow) {
    Out.add("  ");
    addRecursion(F, Out);
  } else if (F.Indexed.Axis) {
    Out.add("  ");
    addIndex(F, Out);
    Out.add(", in %s", Phrase.str());
  } else {
    Out.add("  the access is at ");
    addReached(F, Phrase.str(), Out);
  }
  Out.add("\n");
  if (F.Rival)
    addRival(F, *F.Rival, Out);
  if (Calls)
    Calls->describe(Out);
  advise(F, Advice);
  addHelp(F, Advice.str(), {}, Out);
}

static void addField(const char *Name, const char *Value, Text &Out) {
  Out.add(",\"%s\":", Name);
  Out.addQuoted(Value);
}

static void addField(const char *Name, Dim3 Value, Text &Out) {
  Out.add(",\"%s\":[%u,%u,%u]", Name, Value.X, Value.Y, Value.Z);
}

static void addPlaceFields(const host::FaultingAccess &A, Text &Out) {
  if (const Frame *Place = A.place()) {
    addField("file", Place->File, Out);
    Out.add(",\"line\":%u,\"column\":%u", Place->Line, Place->Column);
  }
}

static void openJSON(const char *Event, const Fault &F, Text &Out) {
  Out.add("{\"version\":1,\"event\":\"%s\",\"kind\":\"%s\"", Event,
          nameOf(F.Kind));
  addField("function", F.Function, Out);
  addPlaceFields(F, Out);
}

void host::describeFaultAsJSON(const Fault &F, Text &Out,
                               const Provenance *Calls) {
  openJSON("fault", F, Out);
  Out.add(",\"cause\":\"%s\",\"space\":\"%s\",\"bytes\":%" PRIu64,
          nameOf(F.cause()), nameOf(F.Object.Where), F.Bytes);
  Text Phrase, Advice;
  addObject(F.Object, Phrase);
  addField("object", Phrase.str(), Out);
  if (F.Indexed.Axis)
    Out.add(",\"axis\":%d,\"axis_index\":%" PRId64 ",\"axis_size\":%" PRIu64,
            F.Indexed.axis(), F.Indexed.asWritten(F.Reached), F.Reached.Size);
  else if (F.cause() == Cause::OutOfBounds || F.Rival ||
           (F.cause() == Cause::Misaligned && !F.Reached.isUnknown()))
    Out.add(",\"offset\":%" PRId64 ",\"size\":%" PRIu64,
            int64_t(F.Reached.Offset), F.Reached.Size);
  else if (F.cause() == Cause::StackOverflow)
    Out.add(",\"depth\":%" PRIu64, F.Depth);
  else if (F.cause() != Cause::Misaligned)
    Out.add(",\"address\":\"0x%" PRIx64 "\"", F.Reached.address());
  if (*F.Part)
    addField("part", F.Part, Out);
  if (F.cause() == Cause::Misaligned)
    Out.add(",\"alignment\":%u,\"misalignment\":%u", F.Misaligned.Needed,
            F.Misaligned.OfAddress);
  if (F.Rival) {
    Out.add(",\"other\":{\"kind\":\"%s\",\"bytes\":%" PRIu64,
            nameOf(F.Rival->Kind), F.Rival->Bytes);
    addPlaceFields(*F.Rival, Out);
    addField("thread", F.Rival->Thread, Out);
    Out.add("}");
  }
  addField("block", F.Block, Out);
  addField("thread", F.Thread, Out);
  addField("grid_dim", F.Launch.Grid, Out);
  addField("block_dim", F.Launch.Block, Out);
  Out.add(",\"shared_bytes\":%u", F.Launch.SharedBytes);
  if (const char *Code = advise(F, Advice); *Code) {
    addField("help", Advice.str(), Out);
    addField("advice", Code, Out);
  }
  addField("object_kind", nameOf(F.Object.Kind), Out);
  if (*F.Object.Name)
    addField("name", F.Object.Name, Out);
  if (F.Object.Member && *F.Object.Member)
    addField("member", F.Object.Member, Out);
  if (F.Object.Parameter >= 0)
    Out.add(",\"argument\":%d", F.Object.Parameter + 1);
  if (Calls)
    Calls->describeAsJSON(Out);
  Out.add("}\n");
}

void host::describeTally(const Fault &F, uint64_t Threads, bool AsJSON,
                         Text &Out) {
  if (AsJSON) {
    openJSON("summary", F, Out);
    Out.add(",\"count\":%" PRIu64 "}\n", Threads);
    return;
  }
  Out.add(F.Rival      ? "ptxguard: summary: %" PRIu64
                         " time%s, a race was seen with the %s "
          : F.Recovers ? "ptxguard: summary: %" PRIu64
                         " time%s, a thread skipped the %s "
                       : "ptxguard: summary: %" PRIu64
                         " thread%s stopped by the %s ",
          Threads, plural(Threads), nameOf(F.Kind));
  addPlace(F, Out);
  Out.add("\n");
}
