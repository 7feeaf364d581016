//===- PromoteLocals.cpp - Moving large frames to a pool ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The driver reserves a kernel's frame for every thread that the GPU can hold,
// however small the launch, and refuses a frame of more than 512 KiB. This pass
// moves large arrays to a bounded pool in global memory, in which only the
// blocks that are running have a slot.
//
//   %a = alloca [8192 x i32]
//   %p = getelementptr i32, ptr %a, i64 %i
//   store i32 1, ptr %p
//   ret void
//
// becomes, in outline,
//
//   %lease = call ptr @__ptxguard_acquire_slot(...)
//   %frame = call i64 @__ptxguard_frame(ptr %lease, i64 32768)
//   %a = inttoptr i64 %frame to ptr
//   %p = getelementptr i32, ptr %a, i64 %i
//   store i32 1, ptr addrspace(1) (%p * 32 + %laneid * 4)
//   call void @__ptxguard_release_slot(ptr %lease)
//   ret void
//
// The lanes of a warp are interleaved, as in local memory, so that their
// accesses coalesce. Pointers keep their meaning: %a is a logical address,
// which the program may offset, compare, store and pass on. Only accesses
// translate it, and one that may also get ordinary addresses first checks its
// tag.
//
//===----------------------------------------------------------------------===//

#include "Kernel/EmbeddedRuntime.h"
#include "Kernel/Entries.h"
#include "Locals/Promotion.h"
#include "NVPTX/Target.h"
#include "Support/Signature.h"
#include "ptxguard/Passes.h"
#include "llvm/ADT/SetVector.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::locals;

namespace ptxguard::bitcode {
StringRef PoolRuntime(); // NOLINT(readability-identifier-naming)
} // namespace ptxguard::bitcode

PreservedAnalyses PromoteLocalsPass::run(Module &M, ModuleAnalysisManager &) {
  if (!isDeviceModule(M))
    return PreservedAnalyses::all();

  Diagnostics Diags(M, Opts);
  LocalNames Names;
  Frames Known;
  if (none_of(M, [](Function &F) { return isUserCode(F) && isKernel(F); })) {
    for (Function &F : make_filter_range(M, isUserCode))
      reportWithoutKernel(Known[F], Opts.LocalThreshold, Names, Diags);
    return PreservedAnalyses::all();
  }

  SmallVector<KernelPlan, 0> Plans;
  for (Function &F : make_filter_range(M, needsPlan))
    Plans.push_back(planKernel(F, Known, Opts.LocalThreshold));

  uint64_t StaticPages = chooseStaticPages(Plans, Opts.StaticPoolBytes);
  for (const KernelPlan &Plan : Plans)
    if (&originalOf(*Plan.Kernel) == Plan.Kernel)
      reportPlan(Plan, Opts.LocalThreshold, StaticPages, Names, Diags);
  erase_if(Plans, [](const KernelPlan &Plan) { return Plan.Moves.empty(); });
  if (Plans.empty())
    return PreservedAnalyses::all();

  SmallVector<Constant *> PoolUsers = addStaticPool(M, Plans, StaticPages);
  SetVector<Function *> Replaced;
  for (auto [Plan, PoolUser] : zip_equal(Plans, PoolUsers)) {
    applyPlan(Plan, *PoolUser, Names, Opts.CheckBounds);
    Replaced.insert_range(Plan.Copies);
  }
  Replaced.insert_range(linkAndInlineRuntime(M, bitcode::PoolRuntime()));
  eraseReplaced(Replaced.getArrayRef());
  return PreservedAnalyses::none();
}
