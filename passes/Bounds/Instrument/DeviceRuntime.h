//===- DeviceRuntime.h - Calls from checks into the device runtime --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The functions are in runtime/device: Faults.cpp, Lookup.cpp, Confirm.cpp and
// Iterations.cpp.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_INSTRUMENT_DEVICERUNTIME_H
#define PTXGUARD_BOUNDS_INSTRUMENT_DEVICERUNTIME_H

#include "llvm/IR/IRBuilder.h"

namespace ptxguard {
class SiteTable;
} // namespace ptxguard

namespace ptxguard::bounds {

/// A pointer with the bounds of an allocation, which are worth trying first.
struct Neighbour {
  llvm::Value *Pointer, *Offset, *Size;
};

/// Returns the vector of the offset and the size.
llvm::Value *emitLookUp(llvm::IRBuilderBase &Builder, llvm::Value *Table,
                        llvm::Value *Version, llvm::Value *Pointer,
                        Neighbour Near);

/// Tries the cache alone. Returns a vector of the offset, the size, and 0 if
/// those are right.
llvm::CallInst *emitProbe(llvm::IRBuilderBase &Builder, llvm::Value *Table,
                          llvm::Value *Version, llvm::Value *Pointer);
/// Returns the vector of the offset and the size, whether or not \p Probe has
/// found them.
llvm::Value *emitSettle(llvm::IRBuilderBase &Builder, llvm::CallInst &Probe);
/// Makes the whole look-up for the pointer of \p Probe, in a call, which
/// writes the offset and the size to \p Out.
void emitSlowLookUp(llvm::IRBuilderBase &Builder, llvm::CallInst &Probe,
                    llvm::Value *Out);

/// Returns the table and its version.
std::pair<llvm::Value *, llvm::Value *>
emitCurrentTable(llvm::IRBuilderBase &Builder);

/// Returns the true offset and size for \p Address.
std::pair<llvm::Value *, llvm::Value *>
emitConfirm(llvm::IRBuilderBase &Builder, llvm::Value *Version,
            llvm::Value *Address, llvm::Value *Offset, llvm::Value *Size);

/// Takes the arguments of the function in Iterations.cpp, and returns the
/// iteration and the offset.
std::pair<llvm::Value *, llvm::Value *>
emitFirstBadIteration(llvm::IRBuilderBase &Builder,
                      llvm::ArrayRef<llvm::Value *> Arguments);

/// What a thread does when a check fails. Each can do less than the next, and
/// costs ptxas less.
enum class Handler {
  /// Logs, and stops the kernel in a way that ptxas takes for no exit.
  Warpgroup,
  /// Logs. For an entry that only the host runtime starts.
  Hosted,
  /// Logs, or prints under another launcher.
  Kernel,
  /// The same, for code that the kernels of other files can reach.
  Anywhere
};

/// Ends the block. \p Arguments are the site, object, offset and size, the
/// bytes of an access whose size varies, and the phase.
/// With a \p Lease, the thread first gives back its share of a pool slot.
void emitFault(llvm::IRBuilderBase &Builder,
               llvm::ArrayRef<llvm::Value *> Arguments, Handler Kind,
               llvm::Value *Lease);

/// The same for a fault that the thread gets past, unless the options or the
/// launcher say otherwise.
void emitRecoveredFault(llvm::IRBuilderBase &Builder,
                        llvm::ArrayRef<llvm::Value *> Arguments, Handler Kind);

/// Whether the launch has skipped an access. If so, the host hears that a
/// thread has given up on its loop.
llvm::Value *emitGivesUp(llvm::IRBuilderBase &Builder);
/// Stops the thread or the kernel, without a report.
void emitStop(llvm::IRBuilderBase &Builder, bool Alone, llvm::Value *Lease);

/// Lets a module that already has checks gain a second table of sites.
void retireLinkedRuntime(llvm::Module &M);

/// Defines the functions that were called, and the table that they read, which
/// it returns if there is one. The calls in \p WarpSpecialised take forms that
/// ptxas accepts there.
llvm::GlobalVariable *
linkBoundsRuntime(llvm::Module &M, const SiteTable &Sites,
                  llvm::ArrayRef<llvm::Function *> WarpSpecialised,
                  bool IsRelocatable);

/// For relocatable code, where ptxas compiles each function alone, with no
/// thought for the registers that it costs every kernel which calls it. The
/// limit overrules --maxrregcount.
void limitRegisters(llvm::Function &F, unsigned Count);

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_INSTRUMENT_DEVICERUNTIME_H
