//===- RangeProgram.h - Building the steps of a footprint program ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_PROVE_RANGEPROGRAM_H
#define PTXGUARD_BOUNDS_PROVE_RANGEPROGRAM_H

#include "Analysis/Origins.h"
#include "ptxguard/abi/Manifest.h"
#include <map>
#include <tuple>
#include <vector>

namespace ptxguard::bounds {

using StepId = uint16_t;

/// Equal steps are stored once. When there is no room left, each new step is
/// Any, which is always true.
class RangeProgram {
public:
  static constexpr StepId Any = 0;

  RangeProgram();

  StepId constant(int64_t Value);
  StepId argument(ArgumentField Field, unsigned Bits);
  /// A loaded index that is taken to lie in the window which has \p Number.
  StepId loaded(unsigned Number, unsigned Bits);
  StepId shape(ABI::ShapeField Field);
  /// Of a block in its grid, or of a thread in its block.
  StepId index(ABI::ShapeField Extent);
  StepId unary(ABI::Op Operation, StepId A, unsigned Bits = 0);
  StepId binary(ABI::Op Operation, StepId A, StepId B, unsigned Bits = 0);

  StepId add(StepId A, int64_t Value);
  StepId scale(StepId A, int64_t Factor);
  /// Every integer from \p Low to \p High.
  StepId between(StepId Low, StepId High);

  /// What a step can be in any launch at all.
  const Range &widest(StepId Id) const { return Widest[Id]; }

  /// Whether a launch's arguments and shape should pin down both ends of the
  /// step, rather than data that the kernel reads. This only guides choices.
  bool isBounded(StepId Id) const { return hasLow(Id) && hasHigh(Id); }
  bool hasLow(StepId Id) const { return Ends[Id].Low; }
  bool hasHigh(StepId Id) const { return Ends[Id].High; }
  void assumeBounded(StepId Id);
  bool dependsOnLaunch(StepId Id) const { return HasInput[Id]; }

  static constexpr int NoLoad = -1, SeveralLoads = -2;
  /// The number of the loaded index that a step depends on, or one of those.
  int loadOf(StepId Id) const { return Loads[Id]; }

  llvm::ArrayRef<ABI::Step> steps() const { return Steps; }

private:
  struct BoundedEnds {
    bool Low, High;
  };

  StepId intern(ABI::Step New, Range Result);
  BoundedEnds endsOf(const ABI::Step &S) const;

  std::vector<ABI::Step> Steps;
  std::vector<Range> Widest;
  std::vector<BoundedEnds> Ends;
  std::vector<bool> HasInput;
  std::vector<int> Loads;
  std::map<std::tuple<ABI::Op, uint8_t, uint16_t, StepId, StepId, int64_t>,
           StepId>
      Known;
};

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_PROVE_RANGEPROGRAM_H
