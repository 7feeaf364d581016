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
         Pointers.resize(New.Header.NumPointers) && Windows.reset(New);
}

static int64_t readInput(const Step &S, const LaunchShape &Shape,
                         void *const *Parameters) {
  if (S.Operation == Op::Shape) {
    uint32_t Fields[sizeof Shape / sizeof(uint32_t)];
    std::memcpy(Fields, &Shape, sizeof Shape);
    return Fields[S.Immediate];
  }
  // Every CUDA host is little-endian.
  uint64_t Bits = 0;
  std::memcpy(&Bits, static_cast<char *>(Parameters[S.Parameter]) + S.Immediate,
              (S.Bits + 7) / 8);
  unsigned Spare = 64 - S.Bits;
  return int64_t(Bits << Spare) >> Spare;
}

void LaunchFootprints::update(const LaunchShape &Shape,
                              void *const *Parameters) {
  bool IsSame = HasResults && Shape.SharedBytes == LastSharedBytes;
  // The inputs come first.
  for (uint32_t I = 0; I < Manifest.Header.NumSteps; ++I) {
    const Step &S = Manifest.Steps[I];
    if (S.isInput()) {
      Range Input = Range::of(readInput(S, Shape, Parameters));
      IsSame = IsSame && Input.Low == Results[I].Low &&
               Input.High == Results[I].High;
      Results[I] = Input;
    } else if (IsSame) {
      return;
    } else {
      Results[I] = ABI::evaluate(S, Results.begin());
    }
  }
  summarize(Shape.SharedBytes);
  Windows.forget();
  LastSharedBytes = Shape.SharedBytes;
  HasResults = true;
}

void LaunchFootprints::summarize(uint32_t SharedBytes) {
  for (uint32_t I = 0; I < Pointers.size(); ++I) {
    Pointers[I] = {{}, Range::none()};
    if (!Manifest.Pointers[I].IsCovered)
      Pointers[I].Reached.Possible = Range::any();
  }
  StaticObjectsAreSafe = true;
  for (uint32_t I = 0; I < Manifest.Header.NumFootprints; ++I) {
    const Footprint &F = Manifest.Footprints[I];
    if (F.Window)
      continue;
    Range Bytes = F.bytes(Results.begin());
    if (F.Object >= Pointers.size()) {
      uint64_t Size =
          F.Object == Footprint::Static ? F.StaticSize : SharedBytes;
      StaticObjectsAreSafe &= !F.IsAssumed || isWithin(Bytes, {0, Size});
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

bool LaunchFootprints::evaluate(const LaunchShape &Shape,
                                void *const *Parameters, PerPointer *Out) {
  Lock Held(ResultsMutex);
  update(Shape, Parameters);
  std::copy(Pointers.begin(), Pointers.end(), Out);
  return StaticObjectsAreSafe;
}

void LaunchFootprints::findWindows(const LaunchShape &Shape,
                                   void *const *Parameters,
                                   const Bounds *Reachable, Window *Out) {
  Lock Held(ResultsMutex);
  update(Shape, Parameters);
  std::copy_n(Windows.find(Results.begin(), Reachable, Shape.SharedBytes),
              Manifest.NumWindows, Out);
}
