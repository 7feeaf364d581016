//===- ArgumentCopies.cpp - Device copies of large arguments --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/ArgumentCopies.h"
#include "host/core/Context.h"

using namespace ptxguard;
using namespace ptxguard::host;
using ABI::LargeArgument;

/// Once queued launches hold this much in copies of one size, the next waits
/// for the oldest, as it does when the driver's own queue is full.
static constexpr uint64_t QueueBudget = 64 << 20;

/// How many of the latest copies a node's argument is compared with.
static constexpr unsigned MaxCompared = 16;

struct ArgumentCopies::Copy {
  enum Holder {
    /// Free for another launch once Done has happened.
    Stream,
    /// A call of lend().
    Launcher,
    /// Returns to Stream when the graph and all its instances are gone.
    Graph,
    /// A node whose end nothing announces.
    Unknown,
  };

  std::atomic<Holder> HeldBy{Launcher};
  uint64_t Bytes = 0, Alignment = 0;
  CUdeviceptr Allocation = 0, Address = 0;
  CUevent Done = nullptr;
  /// The tag and the argument. Kept only while the holder is Unknown.
  Array<char> Image;

  bool suits(const LargeArgument &A) const {
    return Bytes == A.Bytes && Alignment == A.Alignment;
  }

  bool holds(const void *Value) const {
    return !Image.empty() &&
           !std::memcmp(Image.begin() + sizeof ABI::CopyTag, Value, Bytes);
  }
};

ArgumentCopies::Copy *ArgumentCopies::findShared(const LargeArgument &Argument,
                                                 const void *Value,
                                                 bool IsForGood) {
  Lock Held(ListMutex);
  // Parameters that were read back from a node have the address of its copy in
  // place of the argument.
  CUdeviceptr Start = 0;
  std::memcpy(&Start, Value, sizeof Start);
  for (Copy *Each : Copies) {
    Copy::Holder Holder = Copy::Graph;
    if (Each->Address == Start &&
        (Each->HeldBy.compare_exchange_strong(Holder, Copy::Unknown) ||
         Holder == Copy::Unknown))
      return Each;
  }

  // A program may set a node again and again for the sake of other arguments.
  unsigned Compared = 0;
  for (size_t I = Copies.size(); IsForGood && I-- && Compared < MaxCompared;) {
    if (Copies[I]->HeldBy != Copy::Unknown || !Copies[I]->suits(Argument))
      continue;
    if (Copies[I]->holds(Value))
      return Copies[I];
    ++Compared;
  }
  return nullptr;
}

ArgumentCopies::Copy *ArgumentCopies::reclaim(const LargeArgument &Argument,
                                              bool IsLastResort) {
  Lock Held(ListMutex);
  auto IsQueued = [&](const Copy *C) {
    return C->HeldBy == Copy::Stream && C->suits(Argument);
  };
  auto IsIdle = [&](const Copy *C) {
    return IsQueued(C) && Owner.CUDA.EventQuery(C->Done) != cu::NotReady;
  };
  Copy **Chosen = std::find_if(Copies.begin(), Copies.end(), IsQueued);
  if (Chosen == Copies.end())
    return nullptr;
  if (!IsIdle(*Chosen)) {
    uint64_t Queued = std::count_if(Chosen, Copies.end(), IsQueued);
    if (!IsLastResort && (Queued < 2 || Queued * Argument.Bytes < QueueBudget))
      return nullptr;
    if (Copy **Later = std::find_if(Chosen, Copies.end(), IsIdle);
        Later != Copies.end())
      Chosen = Later;
  }
  Copy *Claimed = *Chosen;
  Claimed->HeldBy = Copy::Launcher;
  Copies.erase(Chosen, Chosen + 1);
  Copies.append(Claimed);
  return Claimed;
}

CUresult ArgumentCopies::allocate(const LargeArgument &Argument,
                                  Copy *&Allocated) {
  const Driver &CUDA = Owner.CUDA;
  auto *New = create<Copy>();
  if (!New)
    return cu::OutOfMemory;
  New->Bytes = Argument.Bytes;
  New->Alignment = Argument.Alignment;
  // The argument ends where the allocation does, so its bounds are exact there.
  CUresult Result =
      CUDA.MemAlloc(&New->Allocation, Argument.Alignment + Argument.Bytes);
  New->Address =
      (New->Allocation / Argument.Alignment + 1) * Argument.Alignment;
  if (!Result)
    Result = CUDA.EventCreate(&New->Done, cu::EventDisableTiming);
  if (!Result) {
    Lock Held(ListMutex);
    Result = Copies.append(New) ? cu::Success : cu::OutOfMemory;
  }
  if (Result)
    discard(New);
  else
    Allocated = New;
  return Result;
}

void ArgumentCopies::discard(Copy *Old) const {
  if (Old->Done)
    Owner.CUDA.EventDestroy(Old->Done);
  if (Old->Allocation)
    Owner.CUDA.MemFree(Old->Allocation);
  destroy(Old);
}

CUresult ArgumentCopies::prepare(const LargeArgument &Argument,
                                 const void *Value, bool IsForGood,
                                 Copy *&Prepared) {
  Prepared = findShared(Argument, Value, IsForGood);
  if (Prepared)
    return cu::Success;
  RelaxedCapture Relaxed(Owner.CUDA);
  Prepared = reclaim(Argument, /*IsLastResort=*/false);
  CUresult Result = Prepared ? cu::Success : allocate(Argument, Prepared);
  if (Result)
    Prepared = reclaim(Argument, /*IsLastResort=*/true);
  if (Prepared)
    Result = Owner.CUDA.EventSynchronize(Prepared->Done);
  if (Result)
    return Result;

  Array<char> Scratch;
  Array<char> &Image = IsForGood ? Prepared->Image : Scratch;
  constexpr size_t TagSize = sizeof ABI::CopyTag;
  if (!Image.resize(TagSize + Argument.Bytes))
    return cu::OutOfMemory;
  std::memcpy(Image.begin(), &ABI::CopyTag, TagSize);
  std::memcpy(Image.begin() + TagSize, Value, Argument.Bytes);
  return Owner.Copier.write(Prepared->Address - TagSize, Image.begin(),
                            Image.size());
}

void ArgumentCopies::handOver(Copy &Used, const Destination &To) const {
  const Driver &CUDA = Owner.CUDA;
  if (!To.IsGraphNode) {
    Used.HeldBy =
        CUDA.EventRecord(Used.Done, To.Stream) ? Copy::Unknown : Copy::Stream;
    return;
  }
  // The driver calls this on a thread of its own, where CUDA is out of bounds.
  auto GiveBack = [](void *Self) {
    Copy::Holder Holder = Copy::Graph;
    static_cast<Copy *>(Self)->HeldBy.compare_exchange_strong(Holder,
                                                              Copy::Stream);
  };
  CUuserObject Reference = nullptr;
  Used.HeldBy = To.Graph ? Copy::Graph : Copy::Unknown;
  // If either call fails, the copy is never given back, which is safe.
  if (To.Graph && !CUDA.UserObjectCreate(&Reference, &Used, GiveBack, 1,
                                         cu::UserObjectNoDestructorSync))
    CUDA.GraphRetainUserObject(To.Graph, Reference, 1, cu::GraphUserObjectMove);
}

CUresult ArgumentCopies::lend(const ManifestView &Manifest, void **Parameters,
                              Destination To,
                              FunctionRef<CUresult(void **)> Launch) {
  if (int IsCapturing = 0;
      !To.IsGraphNode &&
      !Owner.CUDA.StreamGetCaptureInfo(To.Stream, &IsCapturing, nullptr,
                                       &To.Graph, nullptr, nullptr, nullptr))
    To.IsGraphNode = IsCapturing;

  Array<void *> Replaced;
  Array<Copy *> Lent;
  if (!Replaced.resize(Manifest.Header.NumParameters) ||
      !Lent.resize(Manifest.Header.NumLarge))
    return cu::OutOfMemory;
  std::copy_n(Parameters, Replaced.size(), Replaced.begin());
  Lent.clear();

  CUresult Result = cu::Success;
  for (const LargeArgument *A = Manifest.Large;
       !Result && A != Manifest.Large + Manifest.Header.NumLarge; ++A) {
    Copy *Prepared = nullptr;
    Result = prepare(*A, Parameters[A->Parameter], To.IsGraphNode && !To.Graph,
                     Prepared);
    if (!Prepared)
      continue;
    Replaced[A->Parameter] = &Prepared->Address;
    if (Prepared->HeldBy == Copy::Launcher)
      Lent.append(Prepared);
  }
  if (!Result)
    Result = Launch(Replaced.begin());
  for (Copy *Used : Lent) {
    if (Result) {
      Used->Image.clear();
      Used->HeldBy = Copy::Stream;
    } else {
      handOver(*Used, To);
    }
  }
  return Result;
}

void ArgumentCopies::release() {
  Lock Held(ListMutex);
  for (Copy *Each : Copies)
    if (Each->HeldBy == Copy::Stream)
      discard(Each);
  Copies.clear();
}
