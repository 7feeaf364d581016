//===- Races.h - The stages of the check for races ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_RACES_RACES_H
#define PTXGUARD_RACES_RACES_H

#include "Kernel/SiteTable.h"
#include "llvm/IR/PassManager.h"

namespace ptxguard::races {

// Twin.cpp

/// The kernels that use shared memory, and have no twin yet.
llvm::SmallVector<llvm::Function *> kernelsToCheck(llvm::Module &M);

/// Why \p Kernel can have no twin; empty if it can.
llvm::StringRef obstacleToTwin(llvm::Function &Kernel);

/// A copy of \p Kernel with its calls inlined and its scalars in registers. It
/// still has each access that its source has, and no other.
llvm::Function &makeTwin(llvm::Function &Kernel,
                         llvm::FunctionAnalysisManager &FAM);

/// For the middle of the optimiser, by when it has unrolled the loops of known
/// length. It cannot unroll others that have checks, and would warn of each
/// `#pragma unroll`. By then it also shows which kernels need many registers.
/// Returns whether a twin has changed.
bool settleTwins(llvm::Module &M);

// Accesses.cpp

/// What an access means to other threads.
enum class Role {
  Read,
  Write,
  /// A write that expects others like it: an atomic, a store to a flag, a bulk
  /// copy.
  Update,
  /// A read that expects those.
  Poll,
  /// A look at a flag that the thread is about to set, or at the word around
  /// the bytes that it wants.
  Unchecked
};

struct ClassifiedAccess {
  Access A;
  Role Is;
  /// Of ABI::RaceAccess.
  uint32_t Flags = 0;
  bool MayBeShared = false;
  /// Another thread may learn by it what this one has done, or the reverse.
  bool Releases = false, Acquires = false;
};

/// The accesses of \p F that may be of shared memory or order threads, by their
/// instructions' order in the function.
std::vector<ClassifiedAccess> classifyAccesses(llvm::Function &F);

// Plan.cpp

/// Something by which threads are ordered, or end.
struct Event {
  enum KindType {
    // These come before their instruction,
    Commit,
    Wait,
    Release,
    BeforeWarp,
    Leave,
    // and these after it.
    Barrier,
    AfterWarp,
    Acquire
  };

  KindType Kind;
  llvm::Instruction *At;
  /// A mask, the number of a barrier, or how many groups are not waited for.
  llvm::Value *Operand = nullptr;
  /// For a release or an acquire through memory.
  std::optional<Access> Through = std::nullopt;
  /// It happens only if its instruction yields something other than 0.
  bool OnSuccess = false;

  bool comesFirst() const { return Kind <= Leave; }
};

struct Plan {
  /// Dynamic shared memory comes last.
  llvm::SmallVector<llvm::GlobalVariable *> Variables;
  ABI::RacePlan Shadow{};
  std::vector<ClassifiedAccess> Checks;
  /// Those of one instruction are in order.
  std::vector<Event> Events;
  /// Why lanes of one warp are not held against each other; or empty.
  llvm::StringRef InStep;
  /// What may reach shared memory, and has no check.
  llvm::SmallVector<llvm::Instruction *> Unchecked;
};

Plan planChecks(llvm::Function &Twin);

// Instrument.cpp

/// \p Table is to hold \p Sites.
void instrument(llvm::Function &Twin, const Plan &P, SiteTable &Sites,
                llvm::GlobalVariable &Table);

} // namespace ptxguard::races

#endif // PTXGUARD_RACES_RACES_H
