//===- StackFrame.cpp - The local objects of a function -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Locals/StackFrame.h"
#include "Support/Markers.h"
#include "ptxguard/Annotations.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::locals;

static Request requestOf(const IntrinsicInst &Annotation) {
  StringRef Text;
  if (Annotation.getIntrinsicID() != Intrinsic::var_annotation ||
      !getConstantStringInfo(Annotation.getArgOperand(1), Text))
    return Request::None;
  return StringSwitch<Request>(Text)
      .Case(PTXGUARD_POOLED_ANNOTATION, Request::Pool)
      .Case(PTXGUARD_KEEP_LOCAL_ANNOTATION, Request::KeepLocal)
      .Default(Request::None);
}

StackFrame::StackFrame(Function &F) {
  SmallDenseMap<const Value *, Request> Requests;
  for (Instruction &I : instructions(F)) {
    if (auto *Alloca = dyn_cast<AllocaInst>(&I); Alloca && !isSpillSlot(I)) {
      std::optional<TypeSize> Size =
          Alloca->getAllocationSize(F.getDataLayout());
      if (Alloca->isStaticAlloca() && Size && Size->isFixed())
        Objects.push_back({Alloca, Size->getFixedValue(), Request::None});
      else
        Dynamic.push_back(Alloca);
    } else if (auto *Call = dyn_cast<IntrinsicInst>(&I)) {
      if (Request Asked = requestOf(*Call); Asked != Request::None)
        Requests[getUnderlyingObject(Call->getArgOperand(0))] = Asked;
    }
  }
  stable_sort(Objects, [](const LocalObject &A, const LocalObject &B) {
    return A.Bytes > B.Bytes;
  });

  auto IsScoped = [](const AllocaInst *Alloca) {
    return any_of(Alloca->users(), IsaPred<LifetimeIntrinsic>);
  };
  SmallVector<const AllocaInst *> Scoped;
  for (LocalObject &Object : Objects) {
    Object.Asked = Requests.lookup(Object.Alloca);
    if (IsScoped(Object.Alloca))
      Scoped.push_back(Object.Alloca);
  }
  Lifetimes.resize(Objects.size());
  if (Scoped.size() < 2)
    return;
  StackLifetime Liveness(F, Scoped, StackLifetime::LivenessType::May);
  Liveness.run();
  for (auto [Object, Lifetime] : zip_equal(Objects, Lifetimes))
    if (IsScoped(Object.Alloca))
      Lifetime = Liveness.getLiveRange(Object.Alloca);
}

StackFrame::Layout
StackFrame::pack(function_ref<bool(const LocalObject &)> Include,
                 Align Least) const {
  struct Space {
    uint64_t Offset;
    StackLifetime::LiveRange Busy;
  };
  SmallVector<Space> Shareable;
  Layout Result;
  for (auto [Object, Live] : zip_equal(Objects, Lifetimes)) {
    if (!Include(Object))
      continue;
    // Earlier objects are larger, so any space of theirs is large enough.
    Align Alignment = std::max(Least, Object.Alloca->getAlign());
    const auto &Lifetime = Live;
    Space *Free = find_if(Shareable, [&](const Space &S) {
      return Lifetime && isAligned(Alignment, S.Offset) &&
             !S.Busy.overlaps(*Lifetime);
    });
    if (Free != Shareable.end()) {
      Free->Busy.join(*Lifetime);
      Result.Offsets[&Object] = Free->Offset;
      continue;
    }
    uint64_t Offset = alignTo(Result.Bytes, Alignment);
    Result.Offsets[&Object] = Offset;
    Result.Bytes = SaturatingAdd(Offset, Object.Bytes);
    if (Lifetime)
      Shareable.push_back({Offset, *Lifetime});
  }
  return Result;
}

uint64_t Frames::wholeFrameBytes(const CallTree &Tree) {
  auto All = [](const LocalObject &) { return true; };
  return Tree.stack([&](Function &F) { return (*this)[F].pack(All).Bytes; })
      .Bytes;
}
