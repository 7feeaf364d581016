//===- StaleLauncher.cpp - Launches with a table that is out of date ------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Random/StaleLauncher.h"
#include "host/core/AllocationTree.h"
#include "llvm/Support/FormatVariadic.h"
#include <gtest/gtest.h>

using namespace llvm;

namespace ptxguard::exec::random {

/// Nothing else in these tests knows the format.
ABI::TableView StaleLauncher::buildTable() {
  host::AllocationTree Tree;
  for (const ABI::Allocation &A : Believed) {
    ABI::TableEntry Entry{A.Begin, A.Size};
    Entry.Is = A.IsFreed ? ABI::Use::Freed : ABI::Use::Allocated;
    if (A.Size)
      Tree.put(Entry);
  }
  host::AllocationTree::Snapshot Now = Tree.publish();
  Table.emplace(sizeof(ABI::LookupCache) +
                Now.NumEntries * sizeof(ABI::TableEntry));
  auto *Entries =
      reinterpret_cast<ABI::TableEntry *>(Table->data<ABI::LookupCache>() + 1);
  std::copy_n(Tree.entries(), Now.NumEntries, Entries);
  return {reinterpret_cast<uint64_t>(Entries), Now.Version};
}

void StaleLauncher::prepare(ArrayRef<std::shared_ptr<Buffer>> Buffers) {
  HostedLauncher::prepare(Buffers);
  Truth.clear();
  for (const std::shared_ptr<Buffer> &Each : Buffers)
    Truth.push_back({Each->address(), Each->size(), false});
  Believed = Truth;
  if (Distort)
    Distort(Believed);
  View = buildTable();
}

void StaleLauncher::answer() {
  if (!Answers || Mail.NumAnswered == Mail.NumAsked)
    return;
  const ABI::Question &Asked = Mail.Asked;
  EXPECT_EQ(Asked.Version, View.Version);
  bool IsFreed = Asked.Believed.cause() == ABI::Cause::Freed;
  auto Entry = find_if(Believed, [&](const ABI::Allocation &A) {
    return IsFreed ? A.IsFreed
                   : A.Begin == Asked.Address - Asked.Believed.Offset;
  });
  ABI::Bounds True = Asked.Believed;
  for (const ABI::Allocation &A : Truth)
    if (Entry != Believed.end() && Entry->Begin - A.Begin < A.Size)
      True = {Asked.Address - A.Begin, A.Size};
  IsCorrected |= True.Size != Asked.Believed.Size;
  Mail.Given = ABI::Answer::everywhere(True, Asked.Address);
  Mail.NumAnswered = Mail.NumAsked;
}

bool StaleLauncher::startsGraph() const {
  return IsGraph && P.kernel(Kernel + ABI::GraphSuffix);
}

host::CUresult StaleLauncher::submit(const host::LaunchConfig &Config,
                                     host::CUfunction Entry,
                                     void **Parameters) {
  // What the runtime has queued must not overwrite these.
  Device::CUDA.CtxSynchronize();
  Mail = {};
  IsCorrected = false;
  if (const Buffer *State = P.global(ABI::StateName))
    if (ABI::FaultLog *Log = State->data<ABI::ModuleState>()->Log) {
      Log->Current = View;
      Log->Confirmed = {&Mail, 0, 0, {}};
    }
  GPU->Order.WhileAsleep = [this] { answer(); };

  const ABI::Manifest &Header = Opened->Manifest.Header;
  for (const char *Suffix :
       {ABI::CheckedSuffix, ABI::NarrowSuffix, ABI::ProvedSuffix})
    if (const exec::Kernel *Copy = P.kernel(Kernel + Suffix);
        Copy && Header.LooksUpPointers &&
        Copy->ParameterSizes.size() > Header.NumParameters &&
        Entry == GPU->function(Kernel + Suffix))
      std::memcpy(Parameters[Header.NumParameters], &View, sizeof View);
  EXPECT_EQ(Header.HasGraph, P.kernel(Kernel + ABI::GraphSuffix) != nullptr);
  return HostedLauncher::submit(
      Config, startsGraph() ? GPU->function(entry()) : Entry, Parameters);
}

std::string StaleLauncher::entry() const {
  return startsGraph() ? Kernel + ABI::GraphSuffix : HostedLauncher::entry();
}

bool StaleLauncher::wasProved() const {
  return !startsGraph() && HostedLauncher::wasProved();
}

std::string StaleLauncher::describe() const {
  std::string Text = HostedLauncher::describe() + ", with a table of";
  for (const ABI::Allocation &A : Believed)
    Text += formatv(" {0:x}+{1}{2}", A.Begin, uint64_t(A.Size),
                    A.IsFreed ? " (freed)" : "");
  return Text;
}

} // namespace ptxguard::exec::random
