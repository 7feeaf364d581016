//===- Footprints.h - The offsets that each access can reach --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_PROVE_FOOTPRINTS_H
#define PTXGUARD_BOUNDS_PROVE_FOOTPRINTS_H

#include "Bounds/Preserve/IndexWitness.h"
#include "Bounds/Prove/IndexRanges.h"
#include "Bounds/Prove/Multiples.h"
#include "Bounds/Verdicts.h"

namespace ptxguard::bounds {

/// One access of one object: bytes [Begin, End) from each of Offsets.
struct AccessRange {
  Origin Object;
  StepId Offsets;
  int64_t Begin, End;
  /// In bounds in every launch.
  bool IsProved;
  /// The host can be expected to prove it for a correct launch.
  bool IsProvable;
};

struct InstructionRanges {
  llvm::Instruction *I;
  llvm::SmallVector<AccessRange, 1> Accesses;
  /// The ranges describe all that the instruction accesses.
  bool IsComplete = true;
  /// Checking it takes bounds from the host.
  bool NeedsHost = false;
  /// The accesses are aligned in a launch in which these fit, unless that is
  /// open. Each is the low bits of some value, in an object of one byte.
  llvm::SmallVector<AccessRange, 1> LowBits = {};
  bool IsAlignmentOpen = false;

  bool isInBounds() const;
  bool isProved() const {
    return isInBounds() && LowBits.empty() && !IsAlignmentOpen;
  }
  /// Whether a launch can show it to be in bounds.
  bool isProvable() const;
};

/// An access that the host can prove while \p Loaded lies in a window. That is
/// an index, or else the pointer that the access starts from.
struct WindowedAccess {
  llvm::Instruction *I;
  llvm::LoadInst *Loaded;
  /// The index is from a table that a launch may lack, as in `ids ? ids[i] :
  /// i`, and the access happens without it too.
  bool IsOptional;
  llvm::SmallVector<AccessRange, 1> Accesses;
  /// What they need of a pointer that is loaded.
  llvm::Align Alignment;
};

class FootprintAnalysis {
public:
  /// For \p Ignored, see Conditions.
  FootprintAnalysis(llvm::Function &F, const llvm::DominatorTree &DT,
                    const llvm::LoopInfo &Loops,
                    const FailurePaths *Ignored = nullptr);

  const RangeProgram &program() const { return Ranges.Program; }

  /// Those among the instructions that no launch can prove by itself.
  std::vector<WindowedAccess> findWindowed();

  /// Each instruction with an access that has no verdict.
  std::vector<InstructionRanges> Instructions;
  /// The kernel's pointers that also reach accesses which have no range.
  llvm::SmallVector<ArgumentField> Uncovered;
  bool CallsUserCode = false;

private:
  void describe(const Access &A, InstructionRanges &Out);
  void addRanges(const Access &A, InstructionRanges &Out);
  /// Returns whether \p Loaded, a pointer, has to be aligned too.
  bool addAlignment(const Access &A, InstructionRanges &Out,
                    llvm::Value *Loaded = nullptr);
  void describeIndex(const IndexWitness &W, InstructionRanges &Out);
  void markUncovered(llvm::Value *Address);

  const llvm::DominatorTree &DT;
  Origins Sources;
  IndexRanges Ranges;
  llvm::SmallPtrSet<llvm::Value *, 16> SeenUncovered;
};

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_PROVE_FOOTPRINTS_H
