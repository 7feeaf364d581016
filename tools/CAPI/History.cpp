//===- History.cpp - The launches that may yet fault ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "CAPI/History.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::capi;

static constexpr size_t MaxLaunches = 4096;

static std::array<uint32_t, 7> flatten(const ABI::LaunchShape &Shape) {
  auto [Grid, Block, SharedBytes] = Shape;
  return {Grid.X, Grid.Y, Grid.Z, Block.X, Block.Y, Block.Z, SharedBytes};
}

History::Launch::Launch(KernelRef Kernel, const ABI::LaunchShape &Shape,
                        std::vector<ArrayInfo> Arrays)
    : Kernel(std::move(Kernel)), Shape(flatten(Shape)),
      Arrays(std::move(Arrays)) {}

void History::addKernel(const KernelRef &Kernel) {
  std::lock_guard Held(Mutex);
  erase_if(Kernels, [](const auto &Each) { return Each.expired(); });
  Kernels.push_back(Kernel);
}

void History::makeRoom() {
  for (auto It = Launches.begin(); It != Launches.end();) {
    auto Old = It++;
    if (Old->second.Submitters)
      continue;
    const KernelInfo &Kernel = *Old->first.Kernel;
    Unlisted[Kernel.Home][Kernel.Function] |= Old->second.IsCaptured;
    Launches.erase(Old);
  }
}

void History::add(Launch New, StreamId Stream, bool IsCaptured,
                  function_ref<void()> Submit) {
  std::unique_lock Held(Mutex);
  if (Launches.size() >= MaxLaunches)
    makeRoom();
  State &Entry =
      Launches.try_emplace(std::move(New), State{Stream}).first->second;
  if (Entry.Stream != Stream)
    Entry.Stream.reset();
  Entry.IsCaptured |= IsCaptured;
  ++Entry.Submitters;
  Held.unlock();
  Submit();
  Held.lock();
  --Entry.Submitters;
  Entry.SubmittedAt = ++Clock;
}

void History::addUndescribed(const KernelInfo &Kernel) {
  std::lock_guard Held(Mutex);
  Unlisted[Kernel.Home][Kernel.Function] = true;
}

bool History::repeats(const Launch &New) const {
  std::lock_guard Held(Mutex);
  auto It = Launches.find(New);
  if (It == Launches.end())
    return false;
  auto Next = std::next(It);
  return (Next == Launches.end() || Next->first.Kernel != New.Kernel) &&
         (It == Launches.begin() || std::prev(It)->first.Kernel != New.Kernel);
}

void History::forgetFinished(const host::Context &Home, StreamId Stream,
                             function_ref<bool()> Drain) {
  std::unique_lock Held(Mutex);
  // What another thread submits from here on may still be running below.
  uint64_t Start = Clock;
  Held.unlock();
  if (!Drain())
    return;
  Held.lock();
  for (auto It = Launches.begin(); It != Launches.end();) {
    const State &Entry = It->second;
    bool IsOver = It->first.Kernel->Home == &Home &&
                  (!Stream || Entry.Stream == Stream) && !Entry.IsCaptured &&
                  !Entry.Submitters && Entry.SubmittedAt <= Start;
    It = IsOver ? Launches.erase(It) : std::next(It);
  }
  if (Stream)
    return;
  auto &Functions = Unlisted[&Home];
  for (auto It = Functions.begin(); It != Functions.end();)
    It = It->second ? std::next(It) : Functions.erase(It);
}

/// A fault has only the start of a long name.
static bool isNamed(StringRef Function, const host::Fault &F) {
  StringRef Name = F.Function;
  return Name.consume_back("...") ? Function.starts_with(Name)
                                  : Function == Name;
}

/// What \p Get gives for every one of \p Items, if there is such a thing.
template <typename Range, typename Getter>
static auto unanimous(const Range &Items, Getter Get) {
  auto Values = map_range(Items, Get);
  return !Items.empty() && all_equal(Values) ? std::optional(*Values.begin())
                                             : std::nullopt;
}

static void describeKernel(ArrayRef<const KernelInfo *> Suspects,
                           const host::Fault &F, Attribution &Out) {
  if (Suspects.empty() || !all_of(Suspects, [&](const KernelInfo *Each) {
        return Each->Language.wordsLike(Suspects[0]->Language);
      }))
    return;
  Out.Language = Suspects[0]->Language;
  Out.KernelName =
      unanimous(Suspects, [&](const KernelInfo *K) {
        return isNamed(K->Function, F) ? K->Language.nameOf(K->Function) : "";
      }).value_or("");
  Out.IsHiddenArgument =
      F.Object.Parameter >= 0 && all_of(Suspects, [&](const KernelInfo *K) {
        uint64_t Index = F.Object.Parameter;
        return Index < K->Language.HiddenFirst ||
               (K->NumParameters &&
                Index + K->Language.HiddenLast >= *K->NumParameters);
      });
}

/// A null among \p Arrays is a pointer that came with no description.
static void describeArray(ArrayRef<const ArrayInfo *> Arrays,
                          Attribution &Out) {
  if (all_of(Arrays, std::logical_not()))
    return;
  Out.IsAmbiguous = true;
  if (is_contained(Arrays, nullptr))
    return;
  Out.ArrayName =
      unanimous(Arrays, [](auto *A) { return A->Name; }).value_or("");
  Out.Argument =
      unanimous(Arrays, [](auto *A) { return A->Argument; }).value_or(0);
  Out.ViewShape = unanimous(Arrays, [](auto *A) {
                    return A->ViewShape;
                  }).value_or(Numbers());
  Out.IsAmbiguous =
      !unanimous(Arrays, [](auto *A) { return A->Elements.key(); });
  if (!Out.IsAmbiguous)
    Out.Elements = Arrays[0]->Elements;
}

Attribution History::attribute(const host::Fault &F,
                               const host::Context &Home) const {
  std::lock_guard Held(Mutex);
  SmallVector<KernelRef> Named;
  for (const auto &Each : Kernels)
    if (KernelRef K = Each.lock();
        K && K->Home == &Home && isNamed(K->Function, F))
      Named.push_back(K);

  std::pair<uint32_t, uint32_t> Pointer(F.Object.Parameter,
                                        F.Object.FieldOffset);
  bool IsArgument = F.Object.Kind == ABI::ObjectKind::Argument ||
                    F.Object.Kind == ABI::ObjectKind::ArgumentField;
  SmallVector<const KernelInfo *> Suspects;
  SmallVector<const ArrayInfo *> Arrays;
  for (const Launch &L : make_first_range(Launches)) {
    // Any kernel may have called a function that is not itself one.
    if (L.Kernel->Home != &Home || L.Shape != flatten(F.Launch) ||
        !(Named.empty() || is_contained(Named, L.Kernel)))
      continue;
    if (IsArgument) {
      auto It =
          find_if(L.Arrays, [&](auto &A) { return A.pointer() == Pointer; });
      const ArrayInfo *Given = It == L.Arrays.end() ? nullptr : &*It;
      if (!is_contained(L.Kernel->Pointers, Pointer) ||
          (Given && !F.Indexed.Axis &&
           (F.cause() != ABI::Cause::OutOfBounds ||
            uint64_t(Given->Elements.Bytes) != F.Reached.Size)))
        continue;
      Arrays.push_back(Given);
    }
    Suspects.push_back(L.Kernel.get());
  }
  // An array without that axis was indexed only if a view of it was.
  auto LacksAxis = [&](const ArrayInfo *A) {
    return A && !A->Elements.hasAxis(F.Indexed, F.Reached.Size);
  };
  if (F.Indexed.Axis && !F.Indexed.IsView && !all_of(Arrays, LacksAxis))
    erase_if(Arrays, LacksAxis);
  if (Suspects.empty())
    for (const KernelRef &K : Named)
      Suspects.push_back(K.get());
  if (auto It = Unlisted.find(&Home); It != Unlisted.end())
    for (const std::string &Function : make_first_range(It->second))
      if (Named.empty() || isNamed(Function, F))
        Arrays.push_back(nullptr);

  Attribution Out;
  describeKernel(Suspects, F, Out);
  describeArray(Arrays, Out);
  return Out;
}
