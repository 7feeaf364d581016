//===- GraphMemory.cpp - What graphs allocate for themselves --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/GraphMemory.h"

using namespace ptxguard;
using namespace ptxguard::host;
using ABI::TableEntry;

static void listAllocations(const Driver &CUDA, CUgraph Graph,
                            Array<TableEntry> &Out) {
  size_t Count = 0;
  Array<CUgraphNode> Nodes;
  if (CUDA.GraphGetNodes(Graph, nullptr, &Count) || !Count ||
      !Nodes.resize(Count) || CUDA.GraphGetNodes(Graph, Nodes.begin(), &Count))
    return;
  for (CUgraphNode Node : Nodes) {
    int Type = 0;
    AllocationNode Made{};
    if (CUDA.GraphNodeGetType(Node, &Type) || Type != cu::GraphNodeAllocation)
      continue;
    // With one left out, another might seem to have its address alone.
    if (CUDA.GraphMemAllocNodeGetParams(Node, &Made) ||
        !Out.append({Made.Address, Made.Bytes, 0, 0, 0, ABI::Use::OfGraph}))
      return Out.clear();
  }
}

static void joinOverlapping(Array<TableEntry> &Ranges) {
  std::sort(Ranges.begin(), Ranges.end(),
            [](auto &A, auto &B) { return A.Begin < B.Begin; });
  TableEntry *Last = Ranges.begin();
  for (const TableEntry &Next : Ranges)
    if (Next.Begin <= Last->Begin || Next.Begin < Last->end())
      Last->Size = std::max(Last->end(), Next.end()) - Last->Begin;
    else
      *++Last = Next;
  Ranges.erase(Last + 1, Ranges.end());
}

GraphMemory::Owner *GraphMemory::inspect(const Driver &CUDA, CUgraph Graph) {
  auto *New = create<Owner>();
  if (New)
    listAllocations(CUDA, Graph, New->Ranges);

  // The driver calls this on a thread of its own, perhaps after the library
  // that has the runtime was unloaded.
  auto *End =
      reinterpret_cast<void (*)(void *)>(reinterpret_cast<uintptr_t>(sem_post));
  CUuserObject Reference = nullptr;
  if (!New || New->Ranges.empty() || sem_init(&New->Gone, 0, 0) ||
      CUDA.UserObjectCreate(&Reference, &New->Gone, End, 1,
                            cu::UserObjectNoDestructorSync)) {
    destroy(New);
    return nullptr;
  }
  joinOverlapping(New->Ranges);
  return CUDA.GraphRetainUserObject(Graph, Reference, 1,
                                    cu::GraphUserObjectMove)
             ? nullptr
             : New;
}

void GraphMemory::add(Owner *New) {
  Owners.eraseIf(
      [](Owner *Each) { return Each->isGone() && (destroy(Each), true); });
  Owners.append(New);
}

std::optional<TableEntry> GraphMemory::find(uint64_t Address) const {
  for (size_t I = Owners.size(); I-- > 0;)
    for (const TableEntry &Each : Owners[I]->Ranges)
      if (Each.holds(Address) && !Owners[I]->isGone())
        return Each;
  return std::nullopt;
}
