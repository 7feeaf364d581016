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

/// The result is never one of the keys that DenseMap reserves.
static uint64_t mix(uint64_t Hash, uint64_t Part) {
  return ((Hash ^ Hash >> 32 ^ Part) * 0x9e3779b97f4a7c15) >> 1;
}

History::Launch::Launch(const KernelRef &Kernel, const ABI::LaunchShape &Shape,
                        ArrayRef<ArrayInfo> Arrays)
    : Kernel(Kernel), Shape(flatten(Shape)), Arrays(Arrays) {
  Looks.Rough = Kernel->FunctionHash;
  for (uint32_t Part : this->Shape)
    Looks.Rough = mix(Looks.Rough, Part);
  Looks.Close = mix(Looks.Rough, Arrays.size());
  Hash = mix(Looks.Rough, Kernel->Id);
  for (const ArrayInfo &Each : Arrays) {
    Looks.Close = mix(Looks.Close, Each.Elements.Bytes);
    for (const Numbers *Parts :
         {&Each.Elements.Shape, &Each.Elements.Strides, &Each.ViewShape})
      for (int64_t Part : *Parts)
        Hash = mix(Hash, Part);
  }
}

void History::addKernel(const KernelRef &Kernel) {
  std::lock_guard Held(Mutex);
  erase_if(Kernels, [](const auto &Each) { return Each.expired(); });
  Kernels.push_back(Kernel);
}

const History::Entry *History::find(const Launch &Wanted) const {
  auto IsSame = [](const ArrayInfo &A, const ArrayInfo &B) {
    return A.key() == B.key();
  };
  for (const auto &[Hash, Each] : make_range(Seen.equal_range(Wanted.Hash)))
    if (Each.KernelId == Wanted.Kernel->Id && Each.Shape == Wanted.Shape &&
        equal(Each.Arrays, Wanted.Arrays, IsSame))
      return &Each;
  return nullptr;
}

void History::forgetIf(function_ref<bool(const Entry &)> IsOver) {
  erase_if(Launches, [&](Entry *Each) {
    if (Each->Submitters || !IsOver(*Each))
      return false;
    for (uint64_t Key : {Each->Looks.Rough, Each->Looks.Close})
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
      It = It->second.Kernel ? std::next(It) : Seen.erase(It);
}

void History::add(const Launch &New, StreamId Stream, bool IsCaptured,
                  function_ref<void()> Submit) {
  std::unique_lock Held(Mutex);
  makeRoom();
  auto *Found = const_cast<Entry *>(find(New));
  if (!Found) {
    Entry First{New.Kernel->Id, New.Shape, New.Arrays, New.Looks};
    Found = &Seen.emplace(New.Hash, std::move(First))->second;
  }
  if (!Found->Kernel) {
    Found->Kernel = New.Kernel;
    Found->Stream = Stream;
    Found->IsCaptured = false;
    Launches.push_back(Found);
    ++NumAlike[New.Looks.Rough];
    ++NumAlike[New.Looks.Close];
  }
  if (Found->Stream != Stream)
    Found->Stream.reset();
  Found->IsCaptured |= IsCaptured;
  ++Found->Submitters;
  Held.unlock();
  Submit();
  Held.lock();
  --Found->Submitters;
  Found->SubmittedAt = ++Clock;
}

void History::addUndescribed(const KernelInfo &Kernel) {
  std::lock_guard Held(Mutex);
  Unlisted[Kernel.Home][Kernel.Function] = true;
}

bool History::isRoutine(const Launch &New) const {
  std::lock_guard Held(Mutex);
  const Entry *Found = find(New);
  if (!Found)
    return false;
  unsigned Alike =
      NumAlike.lookup(HasWaited ? New.Looks.Rough : New.Looks.Close);
  return Found->Kernel ? Alike == 1
                       : !Alike && Launches.size() < MaxLaunches / 2;
}

void History::forgetFinished(const host::Context &Home, StreamId Stream,
                             function_ref<bool()> Drain) {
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
  for (const Entry &L : make_pointee_range(Launches)) {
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
