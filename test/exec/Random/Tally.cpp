//===- Tally.cpp - What a run of random kernels put to the test -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Random/Tally.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace ptxguard::exec::random {

void Tally::beginKernel(const Source &Next, ArrayRef<Remark> OfModule) {
  K = &Next;
  Remarks = OfModule;
  CountedForKernel.clear();
  ++KernelCount;
}

void Tally::count(const std::string &Name, bool IsClean) {
  if (CountedForKernel.emplace(Name, IsClean).second)
    ++(IsClean ? Counts[Name].Clean : Counts[Name].Stopped);
}

void Tally::countFlaws(const Trial &T, const Launcher &Route) {
  bool IsClean = T.isCorrect();
  auto Count = [&](const std::string &Name, Flaw Wanted, auto IsAtRisk) {
    if (IsClean ? none_of(T.trace(), IsAtRisk)
                : T.hasBadAccess([&](const Access &A) { return !T.hasOnly(Wanted, A); }))
      return;
    count(Name, IsClean);
    if (Route.wasProved())
      count(Name + ", proved", IsClean);
    else if (Route.entry() == K->Name)
      count(Name + ", plain", IsClean);
  };
  Count("bounds", Flaw::Outside, [](const Access &) { return true; });
  Count("alignment", Flaw::Misaligned, [&](const Access &A) { return T.Skews[A.Object] != 0; });
  Count("index", Flaw::Index, [&](const Access &A) { return T.ChecksIndices && A.Picked; });
}

void Tally::addRecovery(const Trial &T) {
  std::set<unsigned> Lines;
  for (const Access &A : T.trace()) {
    if (!T.isBad(A))
      continue;
    Lines.insert(A.Line);
    for (auto [Name, Holds] :
         {std::pair("bounds", T.hasOnly(Flaw::Outside, A)),
          {"alignment", T.hasOnly(Flaw::Misaligned, A)},
          {"index", T.hasOnly(Flaw::Index, A)},
          {"read", A.Is == Access::Read},
          {"write", A.Is == Access::Write},
          {"atomic", A.Is == Access::Atomic},
          {"shared", K->Objects[A.Object].In == Home::Shared},
          {"local", K->Objects[A.Object].In == Home::Local},
          {"several sites", Lines.size() > 1}})
      if (Holds)
        count(std::string("recovered: ") + Name, /*IsClean=*/false);
  }
}

void Tally::add(const Trial &T, const Launcher &Route) {
  ++Launches;
  bool IsClean = T.isCorrect();
  std::string Entry = Route.entry(), Helper = K->Name + "_helper";
  count(Route.wasProved()                              ? "proved launch"
        : Entry == K->Name                             ? "plain entry"
        : StringRef(Entry).ends_with(ABI::GraphSuffix) ? "graph entry"
                                                       : "hosted entry",
        IsClean);
  if (Route.wasCorrected())
    count("stale bounds", IsClean);

  countFlaws(T, Route);

  std::set<unsigned> Deciding, OfBuffers;
  for (const Access &A : T.trace()) {
    if (IsClean || T.isBad(A))
      Deciding.insert(A.Line);
    if (K->Objects[A.Object].isBuffer())
      OfBuffers.insert(A.Line);
  }
  std::map<std::string, std::set<unsigned>> Optimised;
  for (const Remark &R : Remarks) {
    if (!Deciding.count(R.Line) ||
        (R.Function != Entry && !StringRef(R.Function).starts_with(Helper)))
      continue;
    Optimised[R.Name].insert(R.Line);
    // No range is known to fit a buffer, so an earlier check covered this.
    if (R.Name == "Implied" && OfBuffers.count(R.Line))
      Optimised["Duplicate"].insert(R.Line);
  }
  for (const auto &[Name, Lines] : Optimised)
    if (IsClean || Lines == Deciding)
      count(Name, IsClean);
}

Tally::Kernels Tally::of(StringRef Name) const {
  auto Found = Counts.find(Name);
  return Found == Counts.end() ? Kernels() : Found->second;
}

std::ostream &operator<<(std::ostream &OS, const Tally &Seen) {
  OS << Seen.KernelCount << " kernels, " << Seen.Launches << " launches\n";
  for (const auto &[Name, Count] : Seen.Counts)
    OS << formatv("{0,-26}{1,6} clean {2,6} stopped\n", Name, Count.Clean,
                  Count.Stopped)
              .str();
  return OS;
}

} // namespace ptxguard::exec::random
