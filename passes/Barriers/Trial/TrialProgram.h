//===- TrialProgram.h - A slice in a form that runs fast ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Runs just the index arithmetic of a kernel, for every thread of a few blocks,
// to see which touches which address. Whatever depends on data is passed over,
// unless the launch makes that data up. That can take millions of steps, so the
// slice is first translated into operations on numbered registers.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BARRIERS_TRIAL_TRIALPROGRAM_H
#define PTXGUARD_BARRIERS_TRIAL_TRIALPROGRAM_H

#include "Barriers/Trial/Trial.h"
#include <vector>

namespace ptxguard::barriers {

/// A loop is left after this many iterations, with its results unknown.
struct IterationLimits {
  unsigned WithBarrier, Other;
  /// Further iterations of each other loop, for the threads that first ask. A
  /// thread that walks the whole array alone needs them to leave its block.
  unsigned Spare = 0;
};

struct TrialLaunch {
  /// For data that the trial is not to make up.
  static constexpr uint64_t NoValue = ~uint64_t(0);

  Dim3 Block, Grid;
  /// For each input of the slice. Buffers and strides ignore theirs.
  llvm::SmallVector<uint64_t> Sizes;
};

/// One access by one thread. Accesses and barriers are numbered as in the
/// slice.
struct TrialEvent {
  static constexpr unsigned NoBarrier = ~0U;

  uint64_t Address;
  /// How many barriers the thread had passed.
  unsigned Phase;
  /// The first block is 0.
  uint16_t Block;
  uint16_t Thread;
  unsigned Access;
  /// The next barrier that the thread came to.
  unsigned Barrier;
  /// A hash of the barriers that the thread had passed, or may have passed in
  /// code that the trial passed over. From a wait to the next barrier, no other
  /// thread has the same.
  uint32_t Interval = 0;
  /// How many iterations of loops with barriers the thread had finished.
  unsigned Iteration = 0;
};

/// Ordered by address, and then by phase.
using Trace = std::vector<TrialEvent>;

Dim3 threadIndex(unsigned Thread, const Dim3 &Block);

class TrialProgram {
public:
  TrialProgram(const AddressSlice &Slice, const ControlFlow &Flow);

  /// The highest limits with which \p Launch takes about \p Steps.
  IterationLimits limitsFor(const TrialLaunch &Launch, int64_t Steps) const;

  /// Runs a sample of the blocks. Takes the steps from
  /// \p Budget, and returns nothing if that runs out.
  std::optional<Trace> run(const TrialLaunch &Launch, IterationLimits Limits,
                           int64_t &Budget) const;

  /// Runs some \p Threads of the first block, and gives the events of one after
  /// those of another.
  std::optional<std::vector<TrialEvent>>
  runThreads(const TrialLaunch &Launch, llvm::ArrayRef<unsigned> Threads,
             IterationLimits Limits, int64_t &Budget) const;

private:
  class Translator;
  class Machine;

  /// Sign-extended from the width of its type.
  using Word = std::optional<int64_t>;

  /// The first registers. Those of a coordinate are followed by y and z.
  enum FixedRegister : uint8_t {
    Unknown,
    Lane,
    ThreadIdx,
    BlockDim = ThreadIdx + Axes,
    BlockIdx = BlockDim + Axes,
    GridDim = BlockIdx + Axes,
    FirstInput = GridDim + Axes
  };

  enum ExtraOpcode : uint8_t {
    /// The Result of these two is their number.
    Access = llvm::Instruction::OtherOpsEnd,
    Barrier,
    Wait,
    /// Makes an asynchronous copy of the last access, if that had an address.
    StartCopy,
    CommitCopies,
    /// Its Result is one more than the number of groups that it spares.
    AwaitCopies,
    /// Gives the Datum whose number is the third operand, from its address and
    /// its input.
    MakeUp,
    /// Notes the value that was just stored at an address.
    Remember,
    CountOnes,
    LeadingZeros,
    TrailingZeros,
    ReverseBits,
    MulHigh
  };

  struct Operation {
    /// One of LLVM's, or an ExtraOpcode.
    unsigned Opcode;
    unsigned Result;
    std::array<unsigned, 3> Operands;
    /// The width of the operands.
    unsigned Bits = 64;
    llvm::CmpInst::Predicate Predicate = llvm::CmpInst::BAD_ICMP_PREDICATE;
  };

  struct Edge {
    static constexpr unsigned Exit = ~0U;

    unsigned Target = Exit;
    bool IsBackEdge = false;
    bool SkipsBarrier = false;
    /// The header of a loop with a barrier, if data decides to leave it here.
    unsigned LeavesLoop = Exit;
    /// The register of each phi, and that of its value.
    llvm::SmallVector<std::pair<unsigned, unsigned>, 0> Moves;
  };

  struct Node {
    std::vector<Operation> Code;
    unsigned Condition = Unknown;
    llvm::SmallVector<std::pair<int64_t, Edge>, 0> Cases;
    Edge Default;
    /// To where the paths meet again, if the condition is unknown.
    Edge Skip;
    // For the header of a loop.
    Edge Leave;
    bool LoopHasBarrier = false;
  };

  llvm::SmallVector<AddressSlice::Role> Roles;
  llvm::SmallVector<AddressSlice::Datum, 0> Data;
  bool HasWaits;
  std::vector<Word> InitialRegisters;
  std::vector<Node> Nodes;
};

} // namespace ptxguard::barriers

#endif // PTXGUARD_BARRIERS_TRIAL_TRIALPROGRAM_H
