//===- MemoryAccess.h - One description of a memory access ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Loads, stores, atomics, memory intrinsics, arguments passed by value, NVVM
// intrinsics and inline PTX all come down to an address, a size, an alignment
// and a kind.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_NVPTX_MEMORYACCESS_H
#define PTXGUARD_NVPTX_MEMORYACCESS_H

#include "ptxguard/abi/Faults.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/IR/Instruction.h"

namespace ptxguard {

/// `Bytes + Count * BytesPerCount`, where Count is unsigned.
struct AccessSize {
  uint64_t Bytes = 0;
  llvm::Value *Count = nullptr;
  uint64_t BytesPerCount = 0;

  bool isConstant() const { return !Count; }
};

struct Access {
  /// The operand that holds the address: a pointer or, in inline PTX, possibly
  /// an integer.
  llvm::Use *Address;
  ABI::AccessKind Kind;
  AccessSize Size;
  /// What the instruction requires of the address, displacement included.
  llvm::Align Alignment = llvm::Align(1);
  /// Bytes that the instruction adds to the address.
  int64_t Displacement = 0;
  /// If set, the access happens only when this integer is not zero.
  llvm::Value *Guard = nullptr;
  /// Only that many lanes of a warp, from the first, give an address.
  uint8_t Lanes = 32;
  ABI::AlignedSize Sized = ABI::AlignedSize::No;
  /// The upper bits of the address may pick another block of the cluster.
  bool IsInCluster = false;
  /// Set by narrowToByte(): the address of the byte that the program means, or
  /// else the size of the word of which any byte will do.
  llvm::Value *MeantByte = nullptr;
  uint64_t WordBytes = 0;
  /// A matrix has this many lines of LineBytes, evenly spread over Size.
  uint8_t Lines = 1;
  uint16_t LineBytes = 0;

  /// A thread may run the instruction and make no use of its address.
  bool isConditional() const { return Guard || Lanes < 32; }
  bool hasAlignedSize() const { return Sized != ABI::AlignedSize::No; }
  bool isBulk() const { return Sized == ABI::AlignedSize::OfBulkCopy; }
  llvm::Value *address() const { return Address->get(); }
  llvm::Instruction *instruction() const {
    return llvm::cast<llvm::Instruction>(Address->getUser());
  }
};

struct InstructionAccesses {
  llvm::SmallVector<Access, 2> Known;
  /// The instruction also reaches memory in a way that has no description.
  bool HasUnknown = false;
};

/// What \p I itself reads and writes. A call to an ordinary function accesses
/// only its by-value arguments.
InstructionAccesses describeAccesses(llvm::Instruction &I);

/// Works round a fault of ptxas; see BulkAddresses.cpp.
void keepBulkAddressesWhole(llvm::Function &F);

} // namespace ptxguard

#endif // PTXGUARD_NVPTX_MEMORYACCESS_H
