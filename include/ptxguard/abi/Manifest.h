//===- Manifest.h - What a module tells its launcher ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Kernel `k` has a variable `k$manifest` if a launcher can do better than start
// `k` itself. It holds a Manifest, then that many PointerSlot, Step, Footprint
// and LargeArgument records.
//
// The steps are a program. From a launch's arguments and shape it computes the
// range of each footprint: the bytes of an object that some accesses can reach.
// The passes run the same program on the widest launch, to find the accesses
// that are always safe.
//
// A footprint may depend on a value that the kernel loads. The host then finds
// that value's window: the indices, or the bounds of a pointer, for which the
// footprint fits. The kernel holds the value against its window once.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_ABI_MANIFEST_H
#define PTXGUARD_ABI_MANIFEST_H

#include "ptxguard/abi/Faults.h"
#include "ptxguard/abi/LargeArguments.h"
#include "ptxguard/abi/Pool.h"
#include "ptxguard/abi/Range.h"

namespace ptxguard::ABI {

inline constexpr char ManifestSuffix[] = "$manifest";
/// Takes a LaunchBounds after the kernel's parameters, and checks every access.
inline constexpr char CheckedSuffix[] = "$checked";
/// The entry that has all checks, held to the registers of a large block.
inline constexpr char NarrowSuffix[] = "$narrow";
/// The checked entry without the checks that the assumed footprints cover.
inline constexpr char ProvedSuffix[] = "$proved";
/// Has the kernel's own parameters, and checks every access against the current
/// table. A node of a graph runs later, with arguments that anyone may change.
inline constexpr char GraphSuffix[] = "$graph";

/// A variable with the names and sizes of the moved shared arrays, as text.
inline constexpr char MovedSharedSuffix[] = "$moved";
/// A variable that each relocatable file with recursion defines.
inline constexpr char RecursesName[] = "__ptxguard_recurses";
/// One that tells ptxguard-nvcc to leave the constants of a file in the bank.
inline constexpr char KeepsConstantsName[] = "__ptxguard_keeps_constants";

/// The shared memory that a kernel may declare, or use without opting in.
inline constexpr uint32_t PortableSharedBytes = 48 << 10;

inline constexpr uint32_t MaxSteps = 1024, MaxWindows = 8;

/// The proved entry takes these after the bounds of its pointers. An index has
/// to be one of Count from First on; a pointer has to reach those bytes. If
/// the footprints fit in no window, every Count is 0.
struct Window {
  int64_t First;
  uint64_t Count;
};
static_assert(sizeof(Window) == sizeof(Bounds));

struct Manifest {
  uint32_t Version;
  uint32_t NumParameters;
  uint32_t NumPointers, NumSteps, NumFootprints;
  bool HasChecked, HasNarrow, HasProved;
  /// `k` itself misses nothing once the assumed footprints that it does not
  /// check are in bounds.
  bool PlainIfProved;
  /// Some checks look up pointers that are not among the arguments.
  bool LooksUpPointers;
  bool HasGraph;
  /// The kernel can reach a function that reads FaultLog::Current.
  bool ReadsCurrentTable;
  /// A block may wait for another, and so need it to be resident.
  bool BlocksMayWait;
  uint32_t NumLarge;
  /// Null if nothing in the kernel's module can fail a check.
  SiteTableHeader *Sites;
  /// The table in which the twin's races have their sites.
  SiteTableHeader *RaceSites;
  /// FrameBytes is 0 if the kernel has no pooled arrays.
  PoolUser Pool;
  RacePlan Races;
  /// What a launch has to add to its dynamic shared memory, for the static
  /// arrays that lie at the end of that.
  uint32_t MovedSharedBytes;
  /// If the kernel may recurse, the bytes of stack that its checks keep free.
  uint32_t StackMargin : 31;
  /// It does so only if another file of its module has RecursesName.
  uint32_t RecursesElsewhere : 1;

  bool hasCheckedCopy() const { return HasChecked || HasGraph; }
  bool hasOtherEntries() const {
    return hasCheckedCopy() || HasNarrow || HasProved;
  }
};

/// A pointer among the kernel's arguments, which gets bounds at launch.
struct PointerSlot {
  /// Where it lies in a parameter that is a struct.
  uint32_t Offset;
  uint16_t Parameter;
  /// The footprints cover every access through it.
  bool IsCovered;
  uint8_t Padding;
};

/// In the order of the fields of LaunchShape.
enum class ShapeField : uint8_t {
  GridX,
  GridY,
  GridZ,
  BlockX,
  BlockY,
  BlockZ,
  SharedBytes
};

/// A and B stand for the results of earlier steps.
enum class Op : uint8_t {
  Constant,   ///< Immediate
  Argument,   ///< the signed Bits at byte Immediate of parameter Parameter
  Shape,      ///< the ShapeField in Immediate
  Any,        ///< every integer
  Add,        ///< A + B
  Multiply,   ///< A * B
  Divide,     ///< A / B
  Remainder,  ///< A % B
  ShiftRight, ///< A >> Bits
  PowerOfTwo, ///< 1 << A
  And,        ///< A & B
  Or,         ///< A | B or A ^ B
  Min,        ///< min(A, B)
  Max,        ///< max(A, B)
  Join,       ///< A or B
  Meet,       ///< both A and B
  AtMost,     ///< anything up to A
  AtLeast,    ///< anything from A on
  Signed,     ///< A wrapped to a signed integer of Bits
  Unsigned,   ///< A wrapped to an unsigned integer of Bits
  IfSigned,   ///< A if B fits a signed integer of Bits, else Any
  IfUnsigned, ///< A if B fits an unsigned integer of Bits, else Any
  Loaded,     ///< a signed index of Bits, in window Immediate
  Index,      ///< a block's or a thread's, below the ShapeField in Immediate
};

struct Step {
  Op Operation;
  uint8_t Bits;
  uint16_t Parameter;
  uint16_t A, B;
  int64_t Immediate;

  bool isInput() const {
    return Operation == Op::Argument || Operation == Op::Shape ||
           Operation == Op::Index;
  }
  bool hasOperands() const {
    return Operation > Op::Any && Operation < Op::Loaded;
  }
};

/// The result of a step that is no input. \p Earlier holds the results so far.
inline Range evaluate(const Step &S, const Range *Earlier) {
  if (!S.hasOperands())
    return S.Operation == Op::Constant ? Range::of(S.Immediate) : Range::any();
  const Range &A = Earlier[S.A], &B = Earlier[S.B];
  auto WrapTo = [&](const Range &Type) { return A.fitsIn(Type) ? A : Type; };
  switch (S.Operation) {
  case Op::Add:
    return A + B;
  case Op::Multiply:
    return A * B;
  case Op::Divide:
    return A.dividedBy(B);
  case Op::Remainder:
    return A.remainderBy(B);
  case Op::ShiftRight:
    return A.shiftedRight(S.Bits);
  case Op::PowerOfTwo:
    return A.powersOfTwo();
  case Op::And:
    return Range::both(A, B);
  case Op::Or:
    return Range::either(A, B);
  case Op::Min:
    return Range::min(A, B);
  case Op::Max:
    return Range::max(A, B);
  case Op::Join:
    return Range::join(A, B);
  case Op::Meet:
    return Range::meet(A, B);
  case Op::AtMost:
    return A.isEmpty() ? A : Range::between(-Range::Infinity, A.High);
  case Op::AtLeast:
    return A.isEmpty() ? A : Range::between(A.Low, Range::Infinity);
  case Op::Signed:
    return WrapTo(Range::ofSigned(S.Bits));
  case Op::Unsigned:
    return WrapTo(Range::ofUnsigned(S.Bits));
  case Op::IfSigned:
    return B.fitsIn(Range::ofSigned(S.Bits)) ? A : Range::any();
  case Op::IfUnsigned:
    return B.fitsIn(Range::ofUnsigned(S.Bits)) ? A : Range::any();
  default:
    return Range::any();
  }
}

struct Footprint {
  /// Objects that are not behind a PointerSlot.
  static constexpr uint16_t Static = 0xffff, DynamicShared = 0xfffe;
  /// What the pointer of the footprint's window leads to.
  static constexpr uint16_t Loaded = 0xfffd;

  /// The bytes [Begin, End) are reached from each offset that the step gives.
  int64_t Begin, End;
  uint64_t StaticSize;
  uint16_t Offsets;
  /// The index of a PointerSlot, or one of the constants above.
  uint16_t Object;
  /// The proved entry does not check these accesses.
  bool IsAssumed;
  /// The launch decides the range, rather than data that the kernel reads.
  bool IsBounded;
  /// From 1, the window that the footprint depends on; or 0.
  uint8_t Window;
  bool IsCheckedByPlain;

  /// From the first byte reached to the last.
  Range bytes(const Range *Results) const {
    return Results[Offsets] + Range::between(Begin, End - 1);
  }
};

template <typename Iterator>
uint32_t countWindows(Iterator Footprints, Iterator End) {
  uint32_t Count = 0;
  for (; Footprints != End; ++Footprints)
    Count = std::max<uint32_t>(Count, Footprints->Window);
  return Count;
}

/// Whether a pointer with bounds \p B can reach all of \p Bytes.
inline bool isWithin(const Range &Bytes, Bounds B) {
  if (Bytes.isEmpty() || B.isUnknown())
    return true;
  return Bytes.hasLow() && Bytes.hasHigh() &&
         Bounds{B.Offset + Bytes.Low, B.Size}.holds(Bytes.High - Bytes.Low + 1);
}

} // namespace ptxguard::ABI

#endif // PTXGUARD_ABI_MANIFEST_H
