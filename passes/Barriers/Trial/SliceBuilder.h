//===- SliceBuilder.h - Gathering what some accesses depend on ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BARRIERS_TRIAL_SLICEBUILDER_H
#define PTXGUARD_BARRIERS_TRIAL_SLICEBUILDER_H

#include "Barriers/Trial/Trial.h"
#include "NVPTX/MemoryAccess.h"

namespace ptxguard::barriers {

/// A parameter and an offset in it, or a variable.
using InputName = std::pair<const llvm::Value *, int64_t>;

/// Names \p V if the host passes it, as a parameter or as a field of one.
std::optional<InputName> parameterName(const llvm::Value *V);

/// The same, but only for a pointer or for an integer that is no flag.
std::optional<InputName> inputName(const llvm::Value *V);

/// The pointer to which the integer \p Address adds offsets, or null.
const llvm::Value *pointerIn(const llvm::Value *Address, unsigned Depth = 6);

AddressSlice::AddressUse useOf(const Access &A);

/// Whether \p I may order threads in a way that is not a wait of the kernel's
/// own: in code that is out of sight, or by retrying an update.
bool mayOrderThreads(llvm::Instruction &I, const CallContext &Context);

class SliceBuilder {
public:
  explicit SliceBuilder(const CallContext &Context) : Context(Context) {
    Slice.Kernel = &Context.F;
  }
  virtual ~SliceBuilder() = default;

  void addAccess(const llvm::Instruction &I,
                 const AddressSlice::AddressUse &Use);
  void addBarrier(const llvm::Instruction &I);
  void addWait(const llvm::Instruction &I);

  /// Adds all that those depend on.
  AddressSlice finish();

protected:
  /// Called for each value whose result is needed, perhaps more than once.
  virtual void need(const llvm::Value *V);
  void include(const llvm::Value *V);
  unsigned numberOf(InputName Name) {
    return InputNumbers.try_emplace(Name, InputNumbers.size()).first->second;
  }

  const CallContext &Context;
  AddressSlice Slice;

private:
  llvm::DenseMap<InputName, unsigned> InputNumbers;
  llvm::SmallVector<const llvm::Instruction *> Pending;
};

} // namespace ptxguard::barriers

#endif // PTXGUARD_BARRIERS_TRIAL_SLICEBUILDER_H
