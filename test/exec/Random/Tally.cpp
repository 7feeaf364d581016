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

void Tally::add(const Trial &T, const Launcher &Route) {
  ++Launches;
  bool IsClean = T.staysInBounds();
  std::string Entry = Route.entry(), Helper = K->Name + "_helper";
  count(Route.wasProved()                              ? "proved launch"
        : Entry == K->Name                             ? "plain entry"
        : StringRef(Entry).ends_with(ABI::GraphSuffix) ? "graph entry"
                                                       : "hosted entry",
        IsClean);
  if (Route.wasCorrected())
    count("stale bounds", IsClean);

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
    OS << formatv("{0,-16}{1,6} clean {2,6} stopped\n", Name, Count.Clean,
                  Count.Stopped)
              .str();
  return OS;
}

} // namespace ptxguard::exec::random
