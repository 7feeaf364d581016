//===- Report.cpp - The wording of a fault --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/Report.h"
#include "host/core/Text.h"
#include <cinttypes>

using namespace ptxguard;
using namespace ptxguard::ABI;
using host::Text;

static const char *plural(uint64_t Count) { return Count == 1 ? "" : "s"; }

static const char *likelyCauseOfOverrun(const FaultRecord &Fault) {
  auto [Offset, Size] = Fault.Reached;
  uint64_t Bytes = Fault.Bytes, PerBlock = Fault.Launch.Block.volume();
  uint64_t Threads = Fault.Launch.Grid.volume() * PerBlock;
  if (Fault.Origin.IsDynamicShared && Size == 0)
    return "the launch asked for no dynamic shared memory; give its size as "
           "the third launch argument";
  if (int64_t(Offset) < 0)
    return "the index is negative";
  if (Fault.Origin.IsDynamicShared && Size == PerBlock && Bytes > 1)
    return "the size equals the number of threads in a block; the third launch "
           "argument is in bytes, not elements";

  uint64_t Thread = uint64_t(Fault.Block.X) * PerBlock + Fault.Thread.X;
  auto IsJustCovered = [&](uint64_t Count) {
    return Count <= Threads && Count + PerBlock > Threads;
  };
  if (Fault.Origin.Where == Space::Global && Offset == Thread * Bytes) {
    if (Size % Bytes == 0 && IsJustCovered(Size / Bytes))
      return "the grid has more threads than the buffer has elements; return "
             "early from the spare ones, as in `if (i >= n) return;`";
    if (Bytes > 1 && IsJustCovered(Size) && Threads > PerBlock)
      return "the buffer has about one byte for each thread; was its size "
             "given in elements, without sizeof?";
  }
  if (Offset < Size)
    return "the access starts inside the object and runs past its end";
  return nullptr;
}

const char *host::likelyCause(const FaultRecord &Fault) {
  switch (Fault.Reached.cause()) {
  case Cause::OutOfBounds:
    return likelyCauseOfOverrun(Fault);
  case Cause::Freed:
    return "the memory was freed before this launch";
  case Cause::Host:
    return "this device cannot reach ordinary host memory; pass a copy made "
           "with cudaMalloc and cudaMemcpy, or use cudaMallocHost";
  case Cause::Null:
    return "the pointer was never set, or its allocation failed";
  }
  return nullptr;
}

static void addPlace(const FaultRecord &Fault, Text &Out) {
  const Site &Access = Fault.Access;
  if (Access.Line)
    Out.add("at %s:%u:%u", Fault.text(Access.File), Access.Line, Access.Column);
  else
    Out.add("in %s", Fault.text(Access.Function));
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

void host::describeFault(const FaultRecord &Fault, Text &Out) {
  const Site &Access = Fault.Access;
  Out.add("ptxguard: error: %s %s %s of %" PRIu64 " byte%s ",
          nameOf(Fault.Reached.cause()), nameOf(Fault.Origin.Where),
          nameOf(Access.Kind), Fault.Bytes, plural(Fault.Bytes));
  addPlace(Fault, Out);
  Out.add("\n%s  in %s, block (%u,%u,%u), thread (%u,%u,%u), launched as <<<",
          Fault.text(Access.Inlined), Fault.text(Access.Function),
          Fault.Block.X, Fault.Block.Y, Fault.Block.Z, Fault.Thread.X,
          Fault.Thread.Y, Fault.Thread.Z);
  addExtent(Fault.Launch.Grid, Out);
  addExtent(Fault.Launch.Block, Out);
  Out.add("%u>>>\n", Fault.Launch.SharedBytes);

  const char *Object = Fault.text(Fault.Origin.Description);
  if (Fault.Reached.cause() == Cause::OutOfBounds)
    Out.add("  the access is at byte %" PRId64 " of %s, which has %" PRIu64
            " byte%s\n",
            int64_t(Fault.Reached.Offset), Object, Fault.Reached.Size,
            plural(Fault.Reached.Size));
  else
    Out.add("  the access is at address 0x%" PRIx64 ", meant for %s\n",
            Fault.Reached.address(), Object);
  if (const char *Help = likelyCause(Fault))
    Out.add("  help: %s\n", Help);
  if (!Access.Line)
    Out.add("%s", MissingLinesHelp);
}

static void addField(const char *Name, const char *Value, Text &Out) {
  Out.add(",\"%s\":", Name);
  Out.addQuoted(Value);
}

static void addField(const char *Name, Dim3 Value, Text &Out) {
  Out.add(",\"%s\":[%u,%u,%u]", Name, Value.X, Value.Y, Value.Z);
}

static void openJSON(const char *Event, const FaultRecord &Fault, Text &Out) {
  const Site &Access = Fault.Access;
  Out.add("{\"version\":1,\"event\":\"%s\",\"kind\":\"%s\"", Event,
          nameOf(Access.Kind));
  addField("function", Fault.text(Access.Function), Out);
  if (Access.Line) {
    addField("file", Fault.text(Access.File), Out);
    Out.add(",\"line\":%u,\"column\":%u", Access.Line, Access.Column);
  }
}

void host::describeFaultAsJSON(const FaultRecord &Fault, Text &Out) {
  openJSON("fault", Fault, Out);
  Out.add(",\"cause\":\"%s\",\"space\":\"%s\",\"bytes\":%" PRIu64,
          nameOf(Fault.Reached.cause()), nameOf(Fault.Origin.Where),
          Fault.Bytes);
  addField("object", Fault.text(Fault.Origin.Description), Out);
  if (Fault.Reached.cause() == Cause::OutOfBounds)
    Out.add(",\"offset\":%" PRId64 ",\"size\":%" PRIu64,
            int64_t(Fault.Reached.Offset), Fault.Reached.Size);
  else
    Out.add(",\"address\":\"0x%" PRIx64 "\"", Fault.Reached.address());
  addField("block", Fault.Block, Out);
  addField("thread", Fault.Thread, Out);
  addField("grid_dim", Fault.Launch.Grid, Out);
  addField("block_dim", Fault.Launch.Block, Out);
  Out.add(",\"shared_bytes\":%u", Fault.Launch.SharedBytes);
  if (const char *Help = likelyCause(Fault))
    addField("help", Help, Out);
  Out.add("}\n");
}

void host::describeTally(const FaultRecord &Fault, uint64_t Threads,
                         bool AsJSON, Text &Out) {
  if (AsJSON) {
    openJSON("summary", Fault, Out);
    Out.add(",\"count\":%" PRIu64 "}\n", Threads);
    return;
  }
  Out.add("ptxguard: summary: %" PRIu64 " thread%s stopped by the %s ", Threads,
          plural(Threads), nameOf(Fault.Access.Kind));
  addPlace(Fault, Out);
  Out.add("\n");
}
