//===- History.cpp - The launches that may yet fault ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "CAPI/History.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Support/xxhash.h"
#include <numeric>

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::capi;

static constexpr size_t MaxLaunches = 4096;

static std::array<uint32_t, 7> flatten(const ABI::LaunchShape &Shape) {
  auto [Grid, Block, SharedBytes] = Shape;
  return {Grid.X, Grid.Y, Grid.Z, Block.X, Block.Y, Block.Z, SharedBytes};
}

/// The result is never one of the keys that DenseMap reserves.
static uint64_t mix(uint64_t Hash, uint64_t Part) {
  return ((Hash ^ Hash >> 32 ^ Part) * 0x9e3779b97f4a7c15) >> 1;
}

/// All that a fault could be told of \p New, but for its kernel.
static void spell(const History::Launch &New, SmallVectorImpl<uint64_t> &Out) {
  append_range(Out, flatten(New.Shape));
  Out.push_back(reinterpret_cast<uintptr_t>(New.Site));
  for (const ptxguard_array &Each : New.Arrays) {
    StringRef Name = Each.name;
    ArrayRef Strides(Each.strides, Each.strides ? Each.rank : 0);
    Out.append({Each.parameter, Each.offset, Each.argument, Each.element_size,
                Each.rank, Strides.size(), Each.view_rank, Name.size()});
    append_range(Out, ArrayRef(Each.shape, Each.rank));
    append_range(Out, Strides);
    append_range(Out, ArrayRef(Each.view_shape, Each.view_rank));
    append_range(Out, Name);
  }
}

void History::addKernel(const KernelRef &Kernel) {
  std::lock_guard Held(Mutex);
  erase_if(Kernels, [](const auto &Each) { return Each.expired(); });
  Kernels.push_back(Kernel);
}

Expected<std::pair<History::Entry *, bool>>
History::recall(const Launch &New, Describer Describe) {
  SmallVector<uint64_t, 128> Key;
  spell(New, Key);
  const KernelInfo &Kernel = *New.Kernel;
  uint64_t Same =
      mix(Kernel.FunctionHash,
          xxh3_64bits(ArrayRef(reinterpret_cast<uint8_t *>(Key.data()),
                               Key.size_in_bytes())));
  uint64_t Hash = mix(Same, Kernel.Id);
  for (auto &[_, Each] : make_range(Seen.equal_range(Hash)))
    if (Each.KernelId == Kernel.Id && ArrayRef(Each.Key) == ArrayRef(Key))
      return std::pair(&Each, false);

  Entry First{Kernel.Id, ArrayRef(Key), flatten(New.Shape), New.Site};
  if (Error E = Describe(First.Arrays))
    return E;
  uint64_t Rough = std::accumulate(First.Shape.begin(), First.Shape.end(),
                                   Kernel.FunctionHash, mix);
  uint64_t Close = mix(Rough, reinterpret_cast<uintptr_t>(New.Site));
  for (const ArrayInfo &Each : First.Arrays)
    Close = mix(Close, Each.Elements.Bytes);
  First.Looks = {Rough, Close, Same};
  return std::pair(&Seen.emplace(Hash, std::move(First))->second, true);
}

void History::forgetIf(function_ref<bool(const Entry &)> IsOver) {
  erase_if(Launches, [&](Entry *Each) {
    if (Each->Submitters || !IsOver(*Each))
      return false;
    for (uint64_t Key :
         {Each->Looks.Rough, Each->Looks.Close, Each->Looks.Same})
      if (!--NumAlike[Key])
        NumAlike.erase(Key);
    Each->Kernel.reset();
    return true;
  });
}

void History::makeRoom() {
  if (Launches.size() >= MaxLaunches)
    forgetIf([&](const Entry &Old) {
      Unlisted[Old.Kernel->Home][Old.Kernel->Function] |= Old.IsCaptured;
      return true;
    });
  if (Seen.size() >= 2 * MaxLaunches)
    for (auto It = Seen.begin(); It != Seen.end();)
      It = It->second.Kernel || It->second.Submitters ? std::next(It)
                                                      : Seen.erase(It);
}

bool History::isRoutine(const Entry &Again) const {
  if (!Again.Kernel && Launches.size() >= MaxLaunches / 2)
    return false;
  if (HasWaited)
    return NumAlike.lookup(Again.Looks.Rough) == (Again.Kernel ? 1 : 0);
  return NumAlike.lookup(Again.Looks.Close) ==
         NumAlike.lookup(Again.Looks.Same);
}

void History::hold(Entry &Held, const Launch &New) {
  if (!Held.Kernel) {
    Held.Kernel = New.Kernel;
    Held.Stream = New.Stream;
    Held.IsCaptured = false;
    Launches.push_back(&Held);
    for (uint64_t Key : {Held.Looks.Rough, Held.Looks.Close, Held.Looks.Same})
      ++NumAlike[Key];
  }
  if (Held.Stream != New.Stream)
    Held.Stream.reset();
  Held.IsCaptured |= New.IsCaptured;
}

Error History::add(const Launch &New, Describer Describe, Drainer Drain,
                   Submitter Submit) {
  std::unique_lock Held(Mutex);
  auto Recalled = recall(New, Describe);
  if (!Recalled)
    return Recalled.takeError();
  auto [Found, IsNew] = *Recalled;
  ++Found->Submitters;
  if (New.Stream && (IsNew || !isRoutine(*Found))) {
    Held.unlock();
    forgetFinished(*New.Kernel->Home, New.Stream, Drain);
    Held.lock();
  }
  makeRoom();
  hold(*Found, New);
  Held.unlock();
  Submit(Found->Arrays);
  Held.lock();
  --Found->Submitters;
  Found->SubmittedAt = ++Clock;
  return Error::success();
}

void History::addUndescribed(const KernelInfo &Kernel) {
  std::lock_guard Held(Mutex);
  Unlisted[Kernel.Home][Kernel.Function] = true;
}

void History::forgetFinished(const host::Context &Home, StreamId Stream,
                             Drainer Drain) {
  std::unique_lock Held(Mutex);
  // What another thread submits from here on may still be running below.
  uint64_t Start = Clock;
  HasWaited = false;
  Held.unlock();
  if (!Drain())
    return;
  Held.lock();
  forgetIf([&](const Entry &Each) {
    return Each.Kernel->Home == &Home && (!Stream || Each.Stream == Stream) &&
           !Each.IsCaptured && Each.SubmittedAt <= Start;
  });
  if (Stream)
    return;
  auto &Functions = Unlisted[&Home];
  for (auto It = Functions.begin(); It != Functions.end();)
    It = It->second ? std::next(It) : Functions.erase(It);
}

/// A fault has only the start of a long name.
static bool isNamed(StringRef Function, StringRef Name) {
  return Name.consume_back("...") ? Function.starts_with(Name)
                                  : Function == Name;
}

std::string History::usersName(StringRef Function) const {
  std::lock_guard Held(Mutex);
  for (const auto &Each : Kernels)
    if (KernelRef K = Each.lock(); K && isNamed(K->Function, Function))
      return K->Language.nameOf(K->Function);
  return "";
}

/// Whether the bounds that \p F has can be those of \p Given.
static bool fits(const ArrayInfo &Given, const host::Fault &F) {
  if (F.Indexed.Axis || (F.Misaligned.Needed && F.Reached.isUnknown()))
    return true;
  return (F.cause() == ABI::Cause::OutOfBounds || F.Misaligned.Needed) &&
         uint64_t(Given.Elements.Bytes) == F.Reached.Size;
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
  Out.KernelName = unanimous(Suspects, [&](const KernelInfo *K) {
                     return isNamed(K->Function, F.Function)
                                ? K->Language.nameOf(K->Function)
                                : "";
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
        K && K->Home == &Home && isNamed(K->Function, F.Function))
      Named.push_back(K);

  std::pair<uint32_t, uint32_t> Pointer(F.Object.Parameter,
                                        F.Object.FieldOffset);
  bool IsArgument = F.Object.Kind == ABI::ObjectKind::Argument ||
                    F.Object.Kind == ABI::ObjectKind::ArgumentField;
  // Each launch that fits, with what it has described of the argument.
  SmallVector<std::pair<const Entry *, const ArrayInfo *>> Fitting;
  for (const Entry &L : make_pointee_range(Launches)) {
    // Any kernel may have called a function that is not itself one.
    if (L.Kernel->Home != &Home || L.Shape != flatten(F.Launch) ||
        !(Named.empty() || is_contained(Named, L.Kernel)))
      continue;
    auto It =
        find_if(L.Arrays, [&](auto &A) { return A.pointer() == Pointer; });
    const ArrayInfo *Given =
        !IsArgument || It == L.Arrays.end() ? nullptr : &*It;
    if ((IsArgument && !is_contained(L.Kernel->Pointers, Pointer)) ||
        (Given && !fits(*Given, F)))
      continue;
    Fitting.emplace_back(&L, Given);
  }
  // An array without that axis was indexed only if a view of it was.
  auto LacksAxis = [&](auto Each) {
    return Each.second &&
           !Each.second->Elements.hasAxis(F.Indexed, F.Reached.Size);
  };
  if (F.Indexed.Axis && !F.Indexed.IsView && !all_of(Fitting, LacksAxis))
    erase_if(Fitting, LacksAxis);

  SmallVector<const KernelInfo *> Suspects;
  SmallVector<const ArrayInfo *> Arrays;
  SmallSetVector<const ptxguard_frame *, 4> Sites;
  for (auto [L, Given] : Fitting) {
    Suspects.push_back(L->Kernel.get());
    Arrays.push_back(Given);
    Sites.insert(L->Site);
  }
  if (Suspects.empty())
    for (const KernelRef &K : Named)
      Suspects.push_back(K.get());
  if (auto It = Unlisted.find(&Home); It != Unlisted.end())
    for (const std::string &Function : make_first_range(It->second))
      if (Named.empty() || isNamed(Function, F.Function)) {
        Arrays.push_back(nullptr);
        Sites.insert(nullptr);
      }

  Attribution Out;
  Out.Device = Home.Device;
  describeKernel(Suspects, F, Out);
  describeArray(Arrays, Out);
  if (!Sites.contains(nullptr))
    append_range(Out.LaunchSites, make_pointee_range(Sites));
  return Out;
}
