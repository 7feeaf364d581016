//===- Provenance.cpp - The host calls behind a report --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/Provenance.h"
#include <cinttypes>

using namespace ptxguard;
using namespace ptxguard::host;
using ABI::CallSite;

static constexpr const char *Verbs[] = {"launched", "replayed", "allocated",
                                        "freed"};

bool CallTrace::operator==(const CallTrace &Other) const {
  auto IsSame = [](const CallSite *A, const CallSite *B) {
    return A == B ||
           (A && B && A->Line == B->Line && !std::strcmp(A->File, B->File));
  };
  return Stack == Other.Stack &&
         std::equal(Lines, std::end(Lines), Other.Lines, IsSame);
}

void Provenance::add(Role As, const CallTrace &Trace, bool IsNode) {
  for (const Call &Each : Calls[As])
    if (Each.Trace == Trace && Each.IsNode == IsNode)
      return;
  Calls[As].append({Trace, IsNode});
}

bool Provenance::isKnown(Role As) const {
  return std::any_of(Calls[As].begin(), Calls[As].end(),
                     [](const Call &Each) { return !Each.Trace.empty(); });
}

void host::addLines(const CallTrace &Trace, Text &Out) {
  const char *Before = " at";
  for (const CallSite *Each : Trace.Lines)
    if (Each)
      Out.add("%s %s:%u", std::exchange(Before, ", called from"), Each->File,
              Each->Line);
}

void host::addStack(const CallTrace &Trace, Text &Out) {
  unsigned Number = 0;
  if (Trace.Stack)
    Trace.Stack->forEachFrame(
        [&](const HostStack::Frame &At, const char *Function) {
          Out.add("      #%u %s%s(%s+0x%" PRIxPTR ")\n", Number++, Function,
                  *Function ? " " : "", At.Module, At.Address);
        });
}

void Provenance::describe(Text &Out) const {
  constexpr size_t MostListed = 8;
  for (Role As : {Launched, Replayed, Allocated, Freed}) {
    size_t Count = isKnown(As) ? Calls[As].size() : 0;
    for (size_t I = 0; I < std::min(Count, MostListed); ++I) {
      auto [Trace, IsNode] = Calls[As][I];
      Out.add("  %s%s", I ? "  or " : "",
              IsNode ? "put in a graph" : Verbs[As]);
      addLines(Trace, Out);
      Out.add(Trace.Lines[0] ? "\n" : " at an unknown line\n");
      addStack(Trace, Out);
    }
    if (Count > MostListed)
      Out.add("    or by one of %zu more calls\n", Count - MostListed);
  }
}

static void addLineAsJSON(const CallSite &Site, Text &Out) {
  Out.add("\"file\":");
  Out.addQuoted(Site.File);
  Out.add(",\"line\":%u", Site.Line);
}

void host::addTraceAsJSON(const CallTrace &Trace, Text &Out) {
  if (Trace.Lines[0]) {
    Out.add(",");
    addLineAsJSON(*Trace.Lines[0], Out);
    Out.add(",\"callers\":[");
    for (size_t I = 1; I < std::size(Trace.Lines) && Trace.Lines[I]; ++I) {
      Out.add(I > 1 ? ",{" : "{");
      addLineAsJSON(*Trace.Lines[I], Out);
      Out.add("}");
    }
    Out.add("]");
  }
  if (!Trace.Stack)
    return;
  const char *Comma = "";
  Out.add(",\"stack\":[");
  Trace.Stack->forEachFrame(
      [&](const HostStack::Frame &At, const char *Function) {
        Out.add("%s{\"function\":", std::exchange(Comma, ","));
        Out.addQuoted(Function);
        Out.add(",\"module\":");
        Out.addQuoted(At.Module);
        Out.add(",\"address\":\"0x%" PRIxPTR "\"}", At.Address);
      });
  Out.add("]");
}

void Provenance::describeAsJSON(Text &Out) const {
  for (Role As : {Launched, Replayed, Allocated, Freed}) {
    if (!isKnown(As))
      continue;
    const char *Comma = "";
    Out.add(",\"%s\":[", Verbs[As]);
    for (const Call &Each : Calls[As]) {
      Out.add("%s{\"is_node\":%s", std::exchange(Comma, ","),
              Each.IsNode ? "true" : "false");
      addTraceAsJSON(Each.Trace, Out);
      Out.add("}");
    }
    Out.add("]");
  }
}
