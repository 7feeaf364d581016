//===- Trial.h - Finding races by trial launches --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The launch and the arguments are unknown, so the evidence asked for is the
// same race in each of several launches that suit the kernel. Geometry reads
// what the kernel says of its launch, AddressSlice picks the instructions that
// decide addresses, TrialProgram runs them, BlockFit finds which blocks fill
// the kernel's tiles, and CrossBlock chooses the launches and judges them.
// For shared memory, Dependences finds what decides each access, LikelyBlocks
// proposes blocks, MissingBarrier chooses launches and RaceJudge judges them.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BARRIERS_TRIAL_TRIAL_H
#define PTXGUARD_BARRIERS_TRIAL_TRIAL_H

#include "Barriers/Uniformity/Divergence.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringMap.h"
#include <array>

namespace ptxguard::barriers {

/// A write and a later access by another block, with only a block barrier
/// between them.
struct CrossBlockRace {
  const llvm::Instruction *Barrier;
  const llvm::Instruction *Write;
  const llvm::Instruction *Access;
};

/// The block barriers of a kernel that are all that separates a write to
/// global memory from another block's read of it.
llvm::SmallVector<CrossBlockRace, 1>
findCrossBlockRaces(const CallContext &Context);

inline constexpr unsigned Axes = 3;
using Dim3 = std::array<unsigned, Axes>;

inline unsigned volume(const Dim3 &Extents) {
  return Extents[0] * Extents[1] * Extents[2];
}

/// Two accesses of one place in shared memory, by different threads, with no
/// barrier between them.
struct SharedRace {
  struct Side {
    const llvm::Instruction *Access;
    bool Writes;
    Dim3 Thread;
  };
  Side Earlier, Later;
  /// The later access is in the next iteration of a loop.
  bool CrossesIterations;
  /// The earlier access is an asynchronous copy.
  bool FollowsCopy;
  Dim3 Block;
};

/// The first race in each stretch between two barriers of a kernel. \p
/// StepsTaken has the work done so far for each template, whose instances share
/// a budget.
llvm::SmallVector<SharedRace, 0>
findMissingBarriers(const CallContext &Context,
                    llvm::StringMap<int64_t> &StepsTaken);

/// The axis of \p V if it reads the register \p Name, such as "tid".
std::optional<unsigned> axisOfRegister(const llvm::Value &V,
                                       llvm::StringRef Name);

/// What a kernel's index arithmetic says of one axis of its launch.
struct AxisGeometry {
  /// How much an index grows from one block to the next.
  struct Step {
    int64_t Fixed = 0;
    /// In multiples of blockDim.
    int64_t Scaled = 0;

    int64_t at(unsigned Extent) const { return Fixed + Scaled * Extent; }
    explicit operator bool() const { return Fixed || Scaled; }
  };

  /// An index into the whole problem, such as a row or a column.
  struct Coordinate {
    Step PerBlock;
    /// The N of `i < N`, `i % N` or `N - 1 - i`, if that is a constant.
    uint64_t Length;
  };

  /// Whether trials have several threads, and several blocks, along it.
  bool HasThreads = false, HasBlocks = false;
  /// Some index grows by a multiple of blockDim from block to block.
  bool FollowsBlockDim = false;
  /// Some index grows by a constant, as that of a tile does.
  bool HasFixedStep = false;
  /// Some coordinate is held against a length.
  bool IsBounded = false;
  llvm::SmallVector<Coordinate> Coordinates;
  /// Each N of `blockIdx * N + threadIdx`, of `N - 1 - threadIdx`, of `i / N`
  /// and of a `shared[N]` that threadIdx indexes; and each extent at which a
  /// multiple of blockDim equals such a constant.
  llvm::SmallSetVector<unsigned, 2> NamedExtents;
  /// Those of the first kind that lead to a store.
  llvm::SmallSetVector<unsigned, 2> StoreSteps;

  /// How much of the problem a block of this extent covers.
  uint64_t span(unsigned Extent) const;
  /// How many such blocks the kernel's constants call for.
  uint64_t statedBlocks(unsigned Extent) const;
};

using Geometry = std::array<AxisGeometry, Axes>;

/// The part of a kernel that decides which addresses some accesses touch.
struct AddressSlice {
  struct AddressUse {
    const llvm::Value *Address;
    bool Reads, Writes;
    uint64_t Bytes;
    /// What inline PTX adds to the address.
    int64_t Displacement = 0;
    /// If set, the access happens only when this is not zero.
    const llvm::Value *Guard = nullptr;
  };

  /// A value that comes from memory, and that a trial may make up.
  struct Datum {
    enum : uint8_t {
      /// The same for the whole block, and its input's value.
      Scalar,
      /// The same for the whole block, and rising along its array in steps of
      /// its input's value, as the offsets of rows do.
      Offset,
      /// The same, but in shared memory, where the first thread may have put
      /// it.
      SharedScalar,
      Pointer,
      /// Arbitrary, and less than its input's value.
      PerThread
    } Kind;
    unsigned Input;
    Variation Varies;
  };

  struct CopyStep {
    enum : uint8_t { Start, Commit, Await } Kind;
    /// How many of the latest groups are not awaited; -1 if even the copies
    /// that are in no group are.
    int Spared = 0;
  };

  /// What a value from the host is to the kernel.
  enum Role : uint8_t {
    Buffer,
    /// A multiplier that reaches addresses, and nothing that is compared.
    Stride,
    /// These three are unknown unless a launch gives them a value: a narrow
    /// integer, a wider one in memory, and the limit of each thread's own data.
    Flag,
    StoredSize,
    DataRange,
    /// An integer that is held against a block's place in the grid.
    GridSize,
    /// The n of `i / n`, which cuts the grid into rows.
    RowLength,
    /// Any other integer, which may measure something within one block.
    LocalSize
  };
  static bool isSize(Role R) { return R >= GridSize; }
  static bool isData(Role R) { return R >= Flag && R <= DataRange; }

  llvm::Function *Kernel;
  /// These two are in the order of the code.
  llvm::MapVector<const llvm::Instruction *, AddressUse> Accesses;
  llvm::SetVector<const llvm::Instruction *> Barriers;
  /// Those, and the values and branches on which they depend.
  llvm::DenseSet<const llvm::Value *> Needed;
  /// Each value that the host supplies, and its index in Roles.
  llvm::MapVector<const llvm::Value *, unsigned> Inputs;
  llvm::SmallVector<Role> Roles;
  /// The values that are computed from a stride.
  llvm::DenseSet<const llvm::Value *> Strided;
  /// The constants that could be the width of a block.
  llvm::SmallSetVector<unsigned, 4> WidthHints;

  /// Where variables lie, if that matters.
  llvm::DenseMap<const llvm::Value *, int64_t> Addresses;
  /// Where a thread may wait for others in a way that a trial cannot follow.
  llvm::DenseSet<const llvm::Instruction *> Waits;
  /// Each `cp.async`, and each instruction that commits or waits for those.
  llvm::DenseMap<const llvm::Instruction *, CopyStep> CopySteps;
  llvm::DenseMap<const llvm::Value *, Datum> Data;
  /// The writes to shared arrays from which data is read, each with its value
  /// if a trial is to compute that.
  llvm::DenseMap<const llvm::Instruction *, const llvm::Value *> DataWrites;
  /// The blocks whose branches decide whether a barrier, a wait, or a step that
  /// ends a copy runs.
  llvm::DenseSet<const llvm::BasicBlock *> BarrierControllers;
  /// For a branch on data, the way that a trial may take.
  llvm::DenseMap<const llvm::BasicBlock *, const llvm::BasicBlock *> Presumed;
  /// The BarrierControllers that branch on data, and whether that differs
  /// between threads.
  llvm::DenseMap<const llvm::BasicBlock *, bool> BarriersOnData;
};

/// What decides where an access goes, and whether it happens.
struct Dependence {
  /// A bit for each of the first 64 inputs, and for those that are a term or a
  /// factor of the address.
  uint64_t Inputs = 0, AddressInputs = 0;
  bool OnBlockDim = false;
  /// Its address depends on data that differs between threads.
  bool IsScattered = false;
  /// That, or whether it happens depends on such data.
  bool IsSpeculative = false;
  /// An atomic or volatile read decides whether it happens, and may order it
  /// after another thread's access.
  bool FollowsPoll = false;
};

/// The dependence of each access. Also sets BarriersOnData, and presumes that
/// threads enter each `if` on their own data.
llvm::SmallVector<Dependence, 0> findDependences(AddressSlice &Slice,
                                                 const ControlFlow &Flow);

struct KernelSlices {
  /// Of the buffers that are written before a barrier and read after it.
  AddressSlice Races;
  /// Of every store to global memory.
  AddressSlice Stores;
};

/// Returns nothing if no race is possible, or none could be shown.
std::optional<KernelSlices> sliceKernel(const CallContext &Context);

/// The slice of the accesses that may be to shared memory, with each input a
/// buffer, a local size or data. Returns nothing if no race is possible.
std::optional<AddressSlice> sliceSharedMemory(const CallContext &Context);

/// The blocks in which to try a slice of shared memory, the likeliest first.
llvm::SmallVector<Dim3> proposeBlocks(const AddressSlice &Slice,
                                      const CallContext &Context);

/// Sets the Roles and the Strided values of a slice that is otherwise complete.
void assignRoles(AddressSlice &Slice, const ControlFlow &Flow);

Geometry readGeometry(const KernelSlices &Slices, const BlockShape &Shape);

/// The extents of a block, along one axis, in which it fills its tile and
/// stays within it.
struct ExtentRange {
  unsigned Least = 1, Most = MaxBlockThreads;
};

using BlockFit = std::array<ExtentRange, Axes>;

/// \p Budget is the number of instructions that may still be executed.
BlockFit fitBlock(const AddressSlice &Stores, const Geometry &Along,
                  const CallContext &Context, int64_t &Budget);

} // namespace ptxguard::barriers

#endif // PTXGUARD_BARRIERS_TRIAL_TRIAL_H
