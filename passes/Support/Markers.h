//===- Markers.h - What one pass leaves in the IR for another -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A promoted array is no longer an alloca, and its accesses are split and
// interleaved. So that they can still be checked, promotion keeps each array's
// logical pointer, marks where it starts, and marks each access through it.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_SUPPORT_MARKERS_H
#define PTXGUARD_SUPPORT_MARKERS_H

#include "ptxguard/abi/Faults.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/IR/IRBuilder.h"
#include <optional>

namespace ptxguard {

struct MarkedObject {
  llvm::StringRef Name;
  uint64_t Size;
  /// In global memory, as a front end has stated. Otherwise it is a local.
  bool IsBuffer = false;
};

/// Records that \p Start stands for the first byte of an object.
void markObject(llvm::Instruction &Start, MarkedObject Object);
/// Also reads the attributes by which a front end states that a call gives the
/// first byte of a buffer. Unlike metadata, they outlast the merging of calls.
std::optional<MarkedObject> getMarkedObject(const llvm::Value &V);

/// A marker is `llvm.sideeffect` with an operand bundle, so one that no pass
/// removes still generates no code.
llvm::CallInst *emitMarker(llvm::IRBuilderBase &Builder, llvm::StringRef Tag,
                           llvm::ArrayRef<llvm::Value *> Operands);
bool isMarker(const llvm::Value &V, llvm::StringRef Tag);

/// Emits a marker that counts as an access of \p Bytes through \p Pointer at
/// the builder's debug location.
llvm::CallInst *markAccess(llvm::IRBuilderBase &Builder, llvm::Value *Pointer,
                           llvm::Value *Bytes, ABI::AccessKind Kind,
                           llvm::Align Alignment);
bool isAccessMarker(const llvm::Instruction &I);

/// Records that a thread which ends in this function has to give back \p Lease,
/// its share of a slot. The marker precedes the function's accesses.
void markLease(llvm::IRBuilderBase &Builder, llvm::Value *Lease);
llvm::Value *findMarkedLease(llvm::Function &F);

/// Stands where a recursion has filled its stack, in a block that then traps.
struct StackOverflow {
  /// Both have 32 bits. The depth is 0 if it is not known.
  llvm::Value *StackBytes, *Depth;
};
void markStackOverflow(llvm::IRBuilderBase &Builder, StackOverflow Overflow);
std::optional<StackOverflow> readStackOverflow(const llvm::Instruction &I);

/// Removes the markers of accesses and of leases.
void removeMarkers(llvm::Module &M);

/// Marks \p I as ptxguard's own, which no kind of check concerns.
void markInternal(llvm::Instruction &I);
bool isInternal(const llvm::Instruction &I);

/// An alloca for the cold paths of checks. Like the spills of ptxas, it is no
/// part of the frame that promotion plans for.
void markSpillSlot(llvm::Instruction &Alloca);
bool isSpillSlot(const llvm::Instruction &I);

/// Whether the user or a front end has asked that \p I get no checks, by a
/// plain `!nosanitize`, by `disable_sanitizer_instrumentation` or by an ignore
/// list.
bool isOptedOut(const llvm::Instruction &I);

/// Records that the accesses of \p I are in bounds, and nothing else about
/// them.
/// \p Why is a word that inBoundsReason() gives back; it is empty without one.
void markInBounds(llvm::Instruction &I, llvm::StringRef Why);
llvm::StringRef inBoundsReason(const llvm::Instruction &I);

/// The metadata of Bounds/EnclosingWord.h.
inline constexpr llvm::StringLiteral WordKind = "ptxguard.word";

/// Gives those marks of \p Old to \p New, which stands for one of its accesses.
void inheritMarks(llvm::Instruction &New, const llvm::Instruction &Old);

/// A function attribute: other blocks wait for this kernel's slots, so a fault
/// can stop a thread alone only where its lease is marked.
inline constexpr llvm::StringLiteral MustFinishAttribute =
    "ptxguard-must-finish";

/// A function attribute: this kernel can fail in a way that only the device can
/// explain.
inline constexpr llvm::StringLiteral MustPrintAttribute = "ptxguard-must-print";
/// A function attribute: this kernel stands in for one of the user's in a few
/// launches. It gets no warnings of its own, and no entries but those it needs.
inline constexpr llvm::StringLiteral TwinAttribute = "ptxguard-twin";
inline bool isTwin(const llvm::Function &F) {
  return F.hasFnAttribute(TwinAttribute);
}

/// An attribute of variables in global memory that were declared constant.
inline constexpr llvm::StringLiteral DemotedAttribute = "ptxguard-demoted";
/// An attribute of variables that an ignore list names.
inline constexpr llvm::StringLiteral IgnoredAttribute = "ptxguard-ignored";

/// An attribute of kernel parameters that point to the copy of a large
/// argument.
inline constexpr llvm::StringLiteral CopyAttribute = "ptxguard-copy";

} // namespace ptxguard

#endif // PTXGUARD_SUPPORT_MARKERS_H
