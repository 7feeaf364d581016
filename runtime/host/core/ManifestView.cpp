//===- ManifestView.cpp - Reading a manifest ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/ManifestView.h"

using namespace ptxguard::host;
using namespace ptxguard::ABI;

/// Whether the bytes can lie within one parameter.
static bool fitsParameter(uint64_t Offset, uint64_t Bytes) {
  return Offset <= MaxParameterBytes - Bytes;
}

/// Reading a bool that is neither 0 nor 1 is undefined.
static bool areBools(std::initializer_list<const bool *> Fields) {
  return std::all_of(Fields.begin(), Fields.end(), [](const bool *Field) {
    return *reinterpret_cast<const unsigned char *>(Field) <= 1;
  });
}

static bool isValid(const Step &S, uint32_t Index, uint32_t NumParameters) {
  if (S.hasOperands() && (S.A >= Index || S.B >= Index))
    return false;
  switch (S.Operation) {
  case Op::Argument:
    return S.Parameter < NumParameters && S.Bits >= 1 && S.Bits <= 64 &&
           fitsParameter(S.Immediate, (S.Bits + 7) / 8);
  case Op::Shape:
    return uint64_t(S.Immediate) <= uint64_t(ShapeField::SharedBytes);
  case Op::Index:
    return uint64_t(S.Immediate) <= uint64_t(ShapeField::BlockZ);
  case Op::ShiftRight:
    return S.Bits < 64;
  case Op::Loaded:
    return uint64_t(S.Immediate) < MaxWindows && S.Bits >= 1 && S.Bits <= 64;
  case Op::Signed:
  case Op::Unsigned:
  case Op::IfSigned:
  case Op::IfUnsigned:
    return S.Bits >= 1 && S.Bits <= 64;
  default:
    return S.Operation <= Op::IfUnsigned;
  }
}

static bool isValid(const LargeArgument &A, uint32_t NumParameters) {
  return A.Parameter < NumParameters && A.Bytes >= sizeof(void *) &&
         A.Alignment >= sizeof CopyTag && !(A.Alignment & (A.Alignment - 1)) &&
         (A.Bytes | A.Alignment) >> 48 == 0;
}

bool ManifestView::isLarge(uint64_t Parameter) const {
  return std::any_of(
      Large, Large + Header.NumLarge,
      [&](const LargeArgument &A) { return A.Parameter == Parameter; });
}

bool ManifestView::read(const void *Bytes, size_t Size) {
  *this = {};
  if (Size < sizeof Header)
    return false;
  const auto &H = *static_cast<const Manifest *>(Bytes);
  if (H.Version != ManifestVersion || H.NumPointers > MaxLaunchPointers ||
      H.NumSteps > MaxSteps || H.NumParameters > UINT16_MAX ||
      !areBools({&H.HasChecked, &H.HasNarrow, &H.HasProved, &H.PlainIfProved,
                 &H.LooksUpPointers, &H.HasGraph, &H.ReadsCurrentTable,
                 &H.BlocksMayWait, &H.Races.HasDynamic, &H.Races.HasAtomics,
                 &H.Races.HasAsyncCopies, &H.Races.BlocksWait}) ||
      H.Races.GranuleBits > 2 ||
      Size != sizeof H + H.NumPointers * sizeof(PointerSlot) +
                  H.NumSteps * sizeof(Step) +
                  H.NumFootprints * sizeof(Footprint) +
                  H.NumLarge * sizeof(LargeArgument))
    return false;

  ManifestView View{H, reinterpret_cast<const PointerSlot *>(&H + 1)};
  View.Steps = reinterpret_cast<const Step *>(View.Pointers + H.NumPointers);
  View.Footprints =
      reinterpret_cast<const Footprint *>(View.Steps + H.NumSteps);
  View.Large = reinterpret_cast<const LargeArgument *>(View.Footprints +
                                                       H.NumFootprints);
  for (uint32_t I = 0; I < H.NumLarge; ++I)
    if (!isValid(View.Large[I], H.NumParameters))
      return false;
  for (uint32_t I = 0; I < H.NumPointers; ++I)
    if (const PointerSlot &Slot = View.Pointers[I];
        Slot.Parameter >= H.NumParameters ||
        !fitsParameter(Slot.Offset, sizeof(uint64_t)) ||
        !areBools({&Slot.IsCovered}))
      return false;
  for (uint32_t I = 0; I < H.NumSteps; ++I)
    if (!isValid(View.Steps[I], I, H.NumParameters) ||
        (I && View.Steps[I].isInput() && !View.Steps[I - 1].isInput()))
      return false;
  for (uint32_t I = 0; I < H.NumFootprints; ++I) {
    const Footprint &F = View.Footprints[I];
    if (F.Offsets >= H.NumSteps || F.Begin >= F.End ||
        !areBools({&F.IsAssumed, &F.IsBounded, &F.IsCheckedByPlain}) ||
        F.Window > MaxWindows ||
        (F.Object >= H.NumPointers &&
         F.Object < (F.Window ? Footprint::Loaded : Footprint::DynamicShared)))
      return false;
  }
  View.NumWindows =
      countWindows(View.Footprints, View.Footprints + H.NumFootprints);
  *this = View;
  return true;
}
