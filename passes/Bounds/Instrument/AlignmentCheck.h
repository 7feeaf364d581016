//===- AlignmentCheck.h - Checks of alignment -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Alignment is checked along with bounds, on the same branch. Where all that a
// kernel adds to a pointer is a multiple, as in `p[i]`, only the pointer is
// checked, and the first such check serves for the accesses that it dominates.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_INSTRUMENT_ALIGNMENTCHECK_H
#define PTXGUARD_BOUNDS_INSTRUMENT_ALIGNMENTCHECK_H

#include "Bounds/Instrument/ShadowBounds.h"
#include "Bounds/Prove/Multiples.h"

namespace ptxguard::bounds {

struct AlignmentNeed {
  /// 1 if there is nothing to check.
  llvm::Align Needed;
  /// The address is as far from Pointer as its offset is from PointerOffset.
  /// Pointer is null if it is known to be aligned.
  llvm::Value *Pointer = nullptr, *PointerOffset = nullptr;
  /// That distance is a multiple.
  bool OnlyPointer = false;
  /// As in ABI::SiteRecord.
  uint32_t Suspects = 0;

  bool operator==(const AlignmentNeed &Other) const {
    return Needed == Other.Needed && Pointer == Other.Pointer &&
           PointerOffset == Other.PointerOffset &&
           OnlyPointer == Other.OnlyPointer;
  }
};

class AlignmentNeeds {
public:
  AlignmentNeeds(llvm::Function &F, ShadowBounds &Shadows, SiteTable &Sites,
                 LocalNames &Names)
      : F(F), Shadows(Shadows), Sites(Sites), Names(Names), Sources(F),
        Forms(Sources, F.getDataLayout()) {}

  /// For an access that lies at a constant distance from \p Base, which has
  /// bounds.
  AlignmentNeed of(const Access &A, llvm::Value *Base);

private:
  std::string nameSuspects(llvm::ArrayRef<Product> Products);

  llvm::Function &F;
  ShadowBounds &Shadows;
  SiteTable &Sites;
  LocalNames &Names;
  Origins Sources;
  LinearForms Forms;
};

/// The bits of \p Address that \p Needed rules out, as an i32.
llvm::Value *emitLowBits(llvm::IRBuilderBase &Builder, llvm::Value *Address,
                         llvm::Align Needed);

struct EmittedAlignment {
  llvm::Value *IsAligned;
  /// The ABI::Phase of the offset.
  llvm::Value *Phase;
};

/// Checks the access that starts \p Lead bytes after \p Offset.
EmittedAlignment emitAlignment(llvm::IRBuilderBase &Builder,
                               const AlignmentNeed &Need, llvm::Value *Offset,
                               int64_t Lead = 0);

/// \p Phase for an offset that lies \p Distance further.
llvm::Value *emitMovedPhase(llvm::IRBuilderBase &Builder, llvm::Value *Phase,
                            llvm::Value *Distance);

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_INSTRUMENT_ALIGNMENTCHECK_H
