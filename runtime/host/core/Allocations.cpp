//===- Allocations.cpp - What the host knows of memory --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/Allocations.h"

#include <sys/uio.h>
#include <unistd.h>

using namespace ptxguard;
using namespace ptxguard::host;
using ABI::Use;
using Entry = Allocations::Entry;

/// Padding costs a granule, or a little more where fewer then fit a page.
static constexpr uint64_t LargestPadded = 512 << 10, MostPaddedBytes = 64 << 20;

/// The size of each allocation whose end the driver does not know. Those of
/// other sizes need no lock.
static uint64_t marked(uint64_t Size) {
  return (Size + Granule - 2) / Granule * Granule + 1;
}

/// The driver reserves device addresses in the process too, but unreadably.
bool host::isHostMemory(uint64_t Address) {
  char Byte = 0;
  iovec To{&Byte, 1}, From{reinterpret_cast<void *>(Address), 1};
  return process_vm_readv(getpid(), &To, 1, &From, 1, 0) == 1;
}

std::optional<Allocations::Told>
Allocations::askDriver(uint64_t Address) const {
  CUdeviceptr Begin = 0;
  size_t Size = 0;
  unsigned long long Id = 0;
  void *Pool = nullptr;
  unsigned IsOrdinary = 0;
  int Names[] = {cu::PointerRangeStart, cu::PointerRangeSize,
                 cu::PointerBufferId, cu::PointerMemoryPool,
                 cu::PointerIsLegacyIpcCapable};
  void *Values[] = {&Begin, &Size, &Id, static_cast<void *>(&Pool),
                    &IsOrdinary};
  if (CUDA.PointerGetAttributes(std::size(Names), Names, Values, Address) ||
      Address - Begin >= Size)
    return std::nullopt;

  // What a graph has left allocated is freed in stream order too, and has no
  // pool. So all but ordinary memory counts as pooled, unless it was seen made.
  Told Found{{Begin, Size, 0, 0, uint32_t(Id), Use::Allocated, !IsOrdinary}};
  Found.HasPool = Pool;
  constexpr uint64_t SmallestPage = 64 << 10;
  if ((Begin | Size) % SmallestPage)
    return Found;

  // A range of whole pages may hold many allocations. In a reservation, this
  // gives one mapped segment, and the program may use them all as one array.
  bool IsMapped = !CUDA.MemGetAddressRange(&Begin, &Size, Address);
  Found.MayBeReserved =
      !Pool && !(IsMapped && (IsOrdinary || (Begin | Size) % SmallestPage));
  if (Found.MayBeReserved)
    return Found;
  Found.Begin = Begin;
  Found.Size = Size;
  return IsMapped ? std::optional(Found) : std::nullopt;
}

/// \p Found as the program asked for it.
std::optional<Entry> Allocations::wholeOf(const Told &Found) const {
  auto IsIt = [](const Entry &Known, const Entry &Live) {
    return Known.Begin == Live.Begin && Known.Id == Live.Id &&
           Known.Size + Known.Padding == Live.Size;
  };
  auto FindSeen = [&](const Entry &Live) {
    const Entry *Known = Tree.find(Live.Begin);
    return Known && Known->WasSeen && IsIt(*Known, Live) ? Known : nullptr;
  };
  if (const Entry *Seen = FindSeen(Found))
    return *Seen;
  for (const Entry &Each : Own)
    if (IsIt(Each, Found))
      return std::nullopt;
  if (!Found.MayBeReserved)
    return Found;

  auto Continuation = [&](uint64_t Address) {
    std::optional<Told> Next = askDriver(Address);
    return Next && Next->MayBeReserved && !FindSeen(*Next) ? Next
                                                           : std::nullopt;
  };
  uint64_t Begin = Found.Begin, End = Found.end();
  while (std::optional<Told> Before = Continuation(Begin - 1))
    Begin = Before->Begin;
  while (std::optional<Told> After = Continuation(End))
    End = After->end();
  // Each segment has an id of its own.
  return Entry{Begin, End - Begin, 0, 0, 0, Use::Allocated, true};
}

std::optional<Entry>
Allocations::findLive(uint64_t Address,
                      const std::optional<Told> &Found) const {
  if (const Entry *Part = HasParts ? Tree.find(Address) : nullptr;
      Part && Part->Is == Use::Declared &&
      (!Part->Id || (Found && Found->Id == Part->Id)))
    return *Part;
  std::optional<Entry> Whole = Found ? wholeOf(*Found) : std::nullopt;
  return Whole && Whole->holds(Address) ? Whole : std::nullopt;
}

std::optional<Entry> Allocations::find(uint64_t Address) const {
  std::optional<Told> Found = askDriver(Address);
  if (!HasParts &&
      (!Found ||
       (!Found->MayBeReserved && Found->Size != marked(Found->Size) &&
        (Found->Begin < FirstVariable || Found->Begin > LastVariable))))
    return Found;
  Lock Held(TreeMutex);
  return findLive(Address, Found);
}

static bool isFreed(const Entry &Listed) {
  return Listed.Is == Use::Freed || Listed.Is == Use::FreedLongAgo;
}

std::optional<Entry> Allocations::findWhole(uint64_t Address) const {
  std::optional<Told> Found = askDriver(Address);
  Lock Held(TreeMutex);
  return Found ? wholeOf(*Found) : std::nullopt;
}

std::optional<Entry> Allocations::findFreed(uint64_t Address) const {
  Lock Held(TreeMutex);
  const Entry *Found = Tree.find(Address);
  return Found && isFreed(*Found) ? std::optional(*Found) : std::nullopt;
}

std::optional<Entry> Allocations::findOnSamePage(uint64_t Address) const {
  Lock Held(TreeMutex);
  auto [Below, Above] = Tree.around(Address);
  for (uint64_t Edge : {Below ? Below->end() - 1 : 0, Above ? Above->Begin : 0})
    if (Edge / DriverPage == Address / DriverPage)
      if (std::optional<Entry> Live = findLive(Edge); Live && Live->WasSeen)
        return Live;
  return std::nullopt;
}

void Allocations::keepForGraphs(Entry Part) {
  if (!HasNodes || Part.Is != Use::Declared)
    return;
  for (const Entry *Old; (Old = PartsOfGraphs.firstFrom(Part.Begin)) &&
                         Old->Begin < Part.end();) {
    uint64_t End = std::max(Part.end(), Old->end());
    Part.Begin = std::min(Part.Begin, Old->Begin);
    Part.Size = End - Part.Begin;
    PartsOfGraphs.erase(Old->Begin);
  }
  PartsOfGraphs.put(Part);
}

void Allocations::noteIfVanished(const Entry &Old) {
  if (Old.Is == Use::Allocated && Old.IsPooled)
    Vanished[NumVanished++ % std::size(Vanished)] = Old;
}

void Allocations::forgetVanished(uint64_t First, uint64_t Last) {
  constexpr uint64_t Kept = sizeof Vanished / sizeof *Vanished;
  for (First = std::max(First + Kept, NumVanished) - Kept; First < Last;
       ++First)
    Vanished[First % Kept] = {};
}

/// Nothing else can start in the granule in which an allocation ends.
static uint64_t endOfGranule(const Entry &Of) {
  uint64_t End = Of.end() + Of.Padding;
  return Of.Is == Use::Declared || Of.Is == Use::Host || Of.Begin % Granule
             ? End
             : End + -End % Granule;
}

static Entry freed(const Entry &Old, Use Now) {
  return {Old.Begin,   endOfGranule(Old) - Old.Begin, 0, 0, Old.Id, Now,
          Old.IsPooled};
}

/// Replaces whatever overlaps \p New, but for the rest of freed memory.
void Allocations::add(Entry New) {
  uint64_t FreeFrom = New.isLive() ? endOfGranule(New) : New.end();
  for (uint64_t From = New.Begin; From < FreeFrom;) {
    const Entry *Found = Tree.firstFrom(From);
    if (!Found || Found->Begin >= FreeFrom)
      break;
    Entry Old = *Found, Rest = Old;
    From = Old.end();
    bool IsKept = isFreed(Old);
    if (!IsKept && Old.Begin >= New.end())
      continue;
    if (New.isLive()) {
      noteIfVanished(Old);
      keepForGraphs(Old);
    }
    Rest.Is = Old.IsPooled ? Use::FreedLongAgo : Old.Is;
    Rest.Size = New.Begin - Old.Begin;
    if (IsKept && Old.Begin < New.Begin)
      Tree.put(Rest);
    else if (Old.Begin != New.Begin)
      Tree.erase(Old.Begin);
    Rest.Begin = FreeFrom;
    Rest.Size = Old.end() - FreeFrom;
    if (IsKept && Old.end() > FreeFrom)
      Tree.put(Rest);
  }
  for (std::atomic<uint64_t> &Slot : Watched)
    if (Slot - New.Begin < FreeFrom - New.Begin)
      Slot = 0;
  if (New.Size)
    Tree.put(New);
}

void Allocations::learn(const Entry &Live) {
  const Entry *Known = Tree.firstFrom(Live.Begin);
  bool IsKnown = Known && Known->Begin < Live.end() && Known->Id == Live.Id &&
                 (Known->Is == Use::Declared ||
                  (Known->Is == Live.Is && Known->Begin == Live.Begin &&
                   Known->Size == Live.Size));
  if (!IsKnown && Live.Is != Use::Declared)
    add(Live);
}

uint8_t Allocations::paddingFor(uint64_t Size) const {
  uint64_t Padding = marked(Size) - Size;
  if (!Size || Size > LargestPadded || Padding > ABI::OneBasedSlack + 1)
    return 0;
  Lock Held(TreeMutex);
  return Tree.paddedBytes() + Size <= MostPaddedBytes ? Padding : 0;
}

Entry Allocations::noteAllocated(uint64_t Begin, uint64_t Size,
                                 uint8_t Padding) {
  Told New = askDriver(Begin).value_or(Told{});
  New.IsPooled = New.HasPool;
  New.Begin = Begin;
  New.Size = Size;
  New.WasSeen = true;
  New.Padding = Padding;
  Lock Held(TreeMutex);
  add(New);
  return New;
}

/// Other code can allocate and free pool memory while a kernel waits its turn,
/// and leave no trace. So a kernel takes such memory for freed only if it was
/// so at the launch, and a launch asks about few addresses.
void Allocations::watch(uint64_t Freed) {
  size_t Slot = 0;
  for (size_t I = 1; I < std::size(Watched) && Watched[Slot]; ++I)
    if (!Watched[I] || WatchedSince[I] < WatchedSince[Slot])
      Slot = I;
  WatchedSince[Slot] = NumFrees;
  uint64_t Dropped = Watched[Slot].exchange(Freed);
  if (const Entry *Old = Dropped ? Tree.find(Dropped) : nullptr;
      Old && Old->Begin == Dropped && Old->Is == Use::Freed && Old->IsPooled) {
    Entry Aged = *Old;
    Aged.Is = Use::FreedLongAgo;
    Tree.put(Aged);
  }
}

int Allocations::noteFreed(uint64_t Begin,
                           FunctionRef<int(const Entry *)> Free) {
  std::optional<Entry> Freed;
  uint64_t VanishedBefore = 0;
  if (std::optional<Told> Found = askDriver(Begin);
      Found && Found->Begin == Begin) {
    Found->MayBeReserved = false;
    Lock Held(TreeMutex);
    Freed = wholeOf(*Found);
    VanishedBefore = NumVanished;
  }
  if (int Result = Free(Freed ? &*Freed : nullptr); Result || !Freed)
    return Result;

  Lock Held(TreeMutex);
  // Such a free has waited for the device.
  if (!Freed->IsPooled)
    forgetVanished(0, VanishedBefore);
  // Another thread may have got the address by now.
  for (const Entry *Each = Tree.firstFrom(Begin);
       Each && Each->Begin < Freed->end();
       Each = Each->end() < Freed->end() ? Tree.firstFrom(Each->end())
                                         : nullptr)
    if (Each->Id && int32_t(Each->Id - Freed->Id) > 0)
      return 0;
  add(freed(*Freed, Use::Freed));
  LatestFrees[NumFrees++ % std::size(LatestFrees)] = Begin;
  if (Freed->IsPooled)
    watch(Begin);
  return 0;
}

void Allocations::noteInUse(uint64_t Address) {
  constexpr uint64_t Odd = 0x9e3779b97f4a7c15;
  std::atomic<uint64_t> &Slot = Noted[(Address * Odd >> 32) % std::size(Noted)];
  uint64_t Now = Address + Tree.numChanges() * Odd;
  if (Slot == Now)
    return;
  Lock Held(TreeMutex);
  // A program seldom leaves it to other code to free what it allocated.
  if (const Entry *Known = Tree.find(Address); Known && Known->WasSeen)
    Slot = Now;
  else if (std::optional<Entry> Live = findLive(Address))
    learn(*Live);
}

void Allocations::noteUnreachable(uint64_t Address) {
  Lock Held(TreeMutex);
  add({Address, 1, 0, 0, 0, Use::Host});
}

void Allocations::noteGraph(CUgraph Graph) {
  GraphMemory::Owner *New = GraphMemory::inspect(CUDA, Graph);
  if (!New)
    return;
  Lock Held(TreeMutex);
  OfGraphs.add(New);
  for (const Entry &Each : New->Ranges)
    add(Each);
}

void Allocations::verify(Entry Believed) {
  if (std::optional<Entry> Live = findLive(Believed.Begin))
    return learn(*Live);
  if (!Believed.isLive() ||
      (Believed.Is == Use::OfGraph && OfGraphs.find(Believed.Begin)))
    return;
  noteIfVanished(Believed);
  bool LeftNoTrace = Believed.IsPooled || Believed.Is == Use::OfGraph;
  Entry Gone = freed(Believed, LeftNoTrace ? Use::FreedLongAgo : Use::Freed);
  // Another allocation may have started in its padding since.
  if (const Entry *Next = Tree.firstFrom(Believed.end()))
    Gone.Size = std::min(Gone.Size, Next->Begin - Gone.Begin);
  add(Gone);
}

void Allocations::verifyAll() {
  Lock Held(TreeMutex);
  uint64_t Before = NumVanished;
  for (uint64_t From = 0; const Entry *Each = Tree.firstFrom(From);) {
    From = Each->end();
    verify(*Each);
  }
  // No kernel is left to use what the reset has freed.
  forgetVanished(Before, NumVanished);
}

void Allocations::declare(uint64_t Begin, uint64_t Size) {
  std::optional<Told> Whole = askDriver(Begin);
  Lock Held(TreeMutex);
  HasParts = true;
  if (Size)
    add({Begin, Size, 0, 0, Whole && !Whole->MayBeReserved ? Whole->Id : 0,
         Use::Declared, Whole && Whole->IsPooled});
}

void Allocations::undeclare(uint64_t Begin) {
  Lock Held(TreeMutex);
  if (const Entry *Part = Tree.find(Begin); Part && Part->Is == Use::Declared) {
    keepForGraphs(*Part);
    Tree.erase(Part->Begin);
  }
}

void Allocations::noteOwnVariable(CUdeviceptr Address) {
  std::optional<Told> Variable = askDriver(Address);
  if (!Variable || Variable->Begin != Address)
    return;
  Lock Held(TreeMutex);
  // Elsewhere no pointer of the program's leads to it.
  const Entry *Listed = Tree.firstFrom(Address);
  if (!Listed || Listed->Begin >= Variable->end() || !isFreed(*Listed))
    return;
  Own.eraseIf([&](const Entry &Old) { return Old.Begin == Address; });
  Own.append(*Variable);
  FirstVariable = std::min<uint64_t>(FirstVariable, Address);
  LastVariable = std::max<uint64_t>(LastVariable, Address);
}

CUresult Allocations::allocateOwn(size_t Bytes, CUdeviceptr &Address,
                                  FunctionRef<CUresult(size_t)> Allocate) {
  CUresult Result = Allocate(marked(Bytes));
  if (std::optional<Told> Made = Result ? std::nullopt : askDriver(Address)) {
    Lock Held(TreeMutex);
    Own.eraseIf([&](const Entry &Old) { return Old.Begin == Address; });
    Own.append(*Made);
  }
  return Result;
}

uint64_t Allocations::refresh() {
  for (uint64_t Address : Watched)
    if (Address && askDriver(Address)) {
      Lock Held(TreeMutex);
      if (std::optional<Entry> Live = findLive(Address))
        learn(*Live);
    }

  // Nothing else shows that other code has freed an allocation, or replaced it
  // by a smaller one. This is for the first launches, and one in many later.
  constexpr uint64_t Often = 64;
  if (uint64_t Count = NumRefreshes++; Count < Often || Count % Often == 0)
    TreeMutex.ifFree([&] {
      const Entry *Next = Tree.firstFrom(NextToVerify);
      NextToVerify = Next ? Next->end() : 0;
      if (Next)
        verify(*Next);
    });
  return Tree.numChanges();
}

void Allocations::withTree(FunctionRef<void(AllocationTree &)> Action) {
  Lock Held(TreeMutex);
  Action(Tree);
}
