//===- LaunchFootprints.cpp - What one launch can reach -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/LaunchFootprints.h"

using namespace ptxguard;
using namespace ptxguard::host;
using namespace ptxguard::ABI;

bool LaunchFootprints::reset(const ManifestView &New) {
  Manifest = New;
  HasResults = false;
  return Results.resize(New.Header.NumSteps) &&
         ResultsOfPart.resize(New.Header.NumSteps) &&
         Whole.Pointers.resize(New.Header.NumPointers) &&
         Parts.Pointers.resize(New.Header.NumPointers) && Windows.reset(New);
}

static Range readInput(const Step &S, const LaunchShape &Shape,
                       void *const *Parameters) {
  if (S.Operation != Op::Argument) {
    uint32_t Fields[sizeof Shape / sizeof(uint32_t)];
    std::memcpy(Fields, &Shape, sizeof Shape);
    int64_t Extent = Fields[S.Immediate];
    return S.Operation == Op::Index ? Range::between(0, Extent - 1)
                                    : Range::of(Extent);
  }
  // Every CUDA host is little-endian.
  uint64_t Bits = 0;
  std::memcpy(&Bits, static_cast<char *>(Parameters[S.Parameter]) + S.Immediate,
              (S.Bits + 7) / 8);
  unsigned Spare = 64 - S.Bits;
  return Range::of(int64_t(Bits << Spare) >> Spare);
}

void LaunchFootprints::update(const LaunchShape &Shape,
                              void *const *Parameters) {
  bool IsSame = HasResults && Shape.SharedBytes == LastSharedBytes;
  // The inputs come first.
  for (uint32_t I = 0; I < Manifest.Header.NumSteps; ++I) {
    const Step &S = Manifest.Steps[I];
    if (S.isInput()) {
      Range Input = readInput(S, Shape, Parameters);
      IsSame = IsSame && Input.Low == Results[I].Low &&
               Input.High == Results[I].High;
      Results[I] = Input;
    } else if (IsSame) {
      return;
    } else {
      Results[I] = ABI::evaluate(S, Results.begin());
    }
  }
  Whole.clear(Manifest);
  Whole.add(Manifest, Results.begin(), Shape.SharedBytes);
  PartsDone = 0;
  Windows.forget();
  LastSharedBytes = Shape.SharedBytes;
  HasResults = true;
}

void LaunchFootprints::Summary::clear(const ManifestView &Manifest) {
  for (uint32_t I = 0; I < Pointers.size(); ++I) {
    Pointers[I] = {{}, Range::none()};
    if (!Manifest.Pointers[I].IsCovered)
      Pointers[I].Reached.Possible = Range::any();
  }
  OfOtherObjects = Proof::Whole;
}

void LaunchFootprints::Summary::add(const ManifestView &Manifest,
                                    const Range *Results,
                                    uint32_t SharedBytes) {
  for (uint32_t I = 0; I < Manifest.Header.NumFootprints; ++I) {
    const Footprint &F = Manifest.Footprints[I];
    if (F.Window)
      continue;
    Range Bytes = F.bytes(Results);
    if (F.Object >= Pointers.size()) {
      uint64_t Size =
          F.Object == Footprint::Static ? F.StaticSize : SharedBytes;
      if (F.IsAssumed && !isWithin(Bytes, {0, Size}))
        OfOtherObjects = std::min(
            OfOtherObjects, F.IsCheckedByPlain && Manifest.Header.PlainIfProved
                                ? Proof::ForPlain
                                : Proof::None);
      continue;
    }
    auto &[Reached, Assumed] = Pointers[F.Object];
    Reached.Possible = Range::join(Reached.Possible, Bytes);
    if (F.IsBounded && Bytes.hasLow() && Bytes.hasHigh())
      Reached.Evident = Range::join(Reached.Evident, Bytes);
    if (F.IsAssumed)
      Assumed = Range::join(Assumed, Bytes);
  }
}

Proof LaunchFootprints::Summary::proof(const Bounds *Reachable) const {
  for (const PerPointer &Each : Pointers)
    if (!isWithin(Each.Assumed, *Reachable++))
      return Proof::None;
  return OfOtherObjects;
}

/// Into how many parts the blocks of a step fall, which is 1 for other steps.
static uint32_t partsOf(const Step &S, const Range &Blocks) {
  return S.Operation == Op::Index && S.Immediate <= int64_t(ShapeField::GridZ)
             ? std::clamp<int64_t>(Blocks.High + 1, 1, 3)
             : 1;
}

uint32_t LaunchFootprints::countParts() const {
  // Only a damaged manifest has two steps for one axis.
  constexpr uint32_t MostParts = 3 * 3 * 3;
  uint32_t Count = 1;
  for (uint32_t I = 0; I < Results.size() && Manifest.Steps[I].isInput(); ++I) {
    Count *= partsOf(Manifest.Steps[I], Results[I]);
    if (Count > MostParts)
      return 1;
  }
  return Count;
}

void LaunchFootprints::addPart(uint32_t Number) {
  for (uint32_t I = 0; I < Results.size(); ++I) {
    const Step &S = Manifest.Steps[I];
    if (!S.isInput()) {
      ResultsOfPart[I] = ABI::evaluate(S, ResultsOfPart.begin());
      continue;
    }
    // The last block is the likeliest to fail, and so end the search.
    int64_t Last = Results[I].High;
    Range Choices[] = {Range::of(Last), Range::of(0),
                       Range::between(1, Last - 1)};
    uint32_t Count = partsOf(S, Results[I]);
    ResultsOfPart[I] = Count > 1 ? Choices[Number % Count] : Results[I];
    Number /= Count;
  }
  Parts.add(Manifest, ResultsOfPart.begin(), LastSharedBytes);
}

Proof LaunchFootprints::proveInParts(const LaunchShape &Shape,
                                     void *const *Parameters,
                                     const Bounds *Reachable, Proof Known) {
  Lock Held(ResultsMutex);
  update(Shape, Parameters);
  uint32_t Count = countParts();
  if (Count == 1)
    return Known;
  if (!PartsDone)
    Parts.clear(Manifest);
  while (PartsDone < Count && Parts.proof(Reachable) > Known)
    addPart(PartsDone++);
  return std::max(Known, Parts.proof(Reachable));
}

Proof LaunchFootprints::evaluate(const LaunchShape &Shape,
                                 void *const *Parameters, PerPointer *Out) {
  Lock Held(ResultsMutex);
  update(Shape, Parameters);
  std::copy(Whole.Pointers.begin(), Whole.Pointers.end(), Out);
  return Whole.OfOtherObjects;
}

void LaunchFootprints::findWindows(const LaunchShape &Shape,
                                   void *const *Parameters,
                                   const Bounds *Reachable, Window *Out) {
  Lock Held(ResultsMutex);
  update(Shape, Parameters);
  std::copy_n(Windows.find(Results.begin(), Reachable, Shape.SharedBytes),
              Manifest.NumWindows, Out);
}

bool RecentFootprints::reset(const ManifestView &New) {
  Manifest = New;
  return std::all_of(Kept, Kept + NumKept,
                     [&](LaunchFootprints &Each) { return Each.reset(New); });
}

LaunchFootprints &RecentFootprints::of(const LaunchShape &Shape,
                                       void *const *Parameters) {
  uint64_t Hash = Shape.SharedBytes;
  for (uint32_t I = 0;
       I < Manifest.Header.NumSteps && Manifest.Steps[I].isInput(); ++I)
    Hash = (Hash + readInput(Manifest.Steps[I], Shape, Parameters).High) *
           0x9e3779b97f4a7c15;
  auto *Found = std::find(Hashes, Hashes + NumKept, Hash);
  if (Found == Hashes + NumKept) {
    Found = &Hashes[NumMisses++ % NumKept];
    *Found = Hash;
  }
  return Kept[Found - Hashes];
}
