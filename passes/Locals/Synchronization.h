//===- Synchronization.h - What a slot must allow for ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_LOCALS_SYNCHRONIZATION_H
#define PTXGUARD_LOCALS_SYNCHRONIZATION_H

namespace llvm {
class Instruction;
} // namespace llvm

namespace ptxguard::locals {

class CallTree;
class PointsTo;

/// Whether a block of the kernel may wait for another block: at a grid or
/// cluster barrier, or in a loop that only polls memory. Such a kernel can
/// deadlock if some of its resident blocks have no slot.
bool blocksMayWait(const CallTree &Tree, const PointsTo &Pointers);

/// Whether the kernel reads the registers that hold the grid barrier of a
/// cooperative launch.
bool usesGridBarrier(const CallTree &Tree);

enum class ThreadExit { Never, Always, Sometimes };

/// Whether \p I ends the thread other than as the kernel's ReturnInst does.
ThreadExit exitsThread(const llvm::Instruction &I);

} // namespace ptxguard::locals

#endif // PTXGUARD_LOCALS_SYNCHRONIZATION_H
