//===- StackFrame.h - The local objects of a function ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_LOCALS_STACKFRAME_H
#define PTXGUARD_LOCALS_STACKFRAME_H

#include "Analysis/CallTree.h"
#include "llvm/Analysis/StackLifetime.h"
#include "llvm/Support/Alignment.h"
#include <optional>

namespace ptxguard::locals {

/// What the source asks for an object, through the macros of Annotations.h.
enum class Request { None, Pool, KeepLocal };

struct LocalObject {
  llvm::AllocaInst *Alloca;
  uint64_t Bytes;
  Request Asked;
};

/// The allocas of one function, and how they pack.
class StackFrame {
public:
  explicit StackFrame(llvm::Function &F);

  /// The objects of fixed size, largest first.
  llvm::ArrayRef<LocalObject> objects() const { return Objects; }
  llvm::ArrayRef<llvm::AllocaInst *> dynamicAllocas() const { return Dynamic; }

  struct Layout {
    llvm::SmallDenseMap<const LocalObject *, uint64_t> Offsets;
    uint64_t Bytes = 0;
  };

  /// Packs the objects that \p Include accepts, each aligned to at least \p
  /// Least. Those that are never live together share space, by the rule of the
  /// back end's stack colouring.
  Layout pack(llvm::function_ref<bool(const LocalObject &)> Include,
              llvm::Align Least = {}) const;

private:
  llvm::SmallVector<LocalObject> Objects;
  /// For each object; none if it lives as long as the call.
  llvm::SmallVector<std::optional<llvm::StackLifetime::LiveRange>> Lifetimes;
  llvm::SmallVector<llvm::AllocaInst *, 0> Dynamic;
};

/// Works out each function's StackFrame once.
class Frames {
public:
  const StackFrame &operator[](llvm::Function &F) {
    return Known.try_emplace(&F, F).first->second;
  }

  /// The local memory that the objects on the deepest chain of calls take for
  /// each thread. The back end adds spills and arguments to it.
  uint64_t wholeFrameBytes(const CallTree &Tree);

private:
  std::map<const llvm::Function *, StackFrame> Known;
};

} // namespace ptxguard::locals

#endif // PTXGUARD_LOCALS_STACKFRAME_H
