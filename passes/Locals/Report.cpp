//===- Report.cpp - Telling the user about a plan -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Locals/Promotion.h"
#include "NVPTX/Target.h"
#include "Support/SourcePlace.h"
#include "llvm/Analysis/OptimizationRemarkEmitter.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::locals;

static constexpr char PassName[] = "ptxguard-promote-locals";

/// 132 multiprocessors of 2,048 threads. The compiler cannot know the GPU.
static constexpr uint64_t ThreadsOfH100 = 270336;

static std::string formatRoughly(double Bytes) {
  constexpr double MiB = 1 << 20, GiB = 1 << 30;
  return Bytes < GiB ? formatv("{0:F1} MiB", Bytes / MiB).str()
                     : formatv("{0:F1} GiB", Bytes / GiB).str();
}

static std::string describe(const AllocaInst &Alloca, LocalNames &Names,
                            const Diagnostics &Diags) {
  if (std::string Name = Diags.language().nameOf(Names.nameOf(Alloca));
      !Name.empty())
    return "'" + Name + "'";
  return "an array of " + Diags.nameOf(*Alloca.getFunction());
}

static std::string listMoves(ArrayRef<Move> Moves, LocalNames &Names,
                             const Diagnostics &Diags) {
  std::string List;
  for (const Move &M : Moves) {
    if (!List.empty())
      List += &M == &Moves.back() ? " and " : ", ";
    List += describe(*M.Object.Alloca, Names, Diags) + " (" +
            formatBytes(M.Object.Bytes) + ")";
  }
  return List;
}

static const DILocation *placeOf(const AllocaInst &Alloca) {
  return userPlace(placeOfLocal(Alloca));
}

static void reportMoves(const KernelPlan &Plan, uint64_t Threshold,
                        uint64_t StaticPages, LocalNames &Names,
                        Diagnostics &Diags) {
  const Function &Kernel = *Plan.Kernel;
  SmallVector<Diagnostics::Note> Notes;
  for (const Move &M : Plan.Moves)
    if (M.Escape)
      Notes.push_back({M.Escape->getDebugLoc(),
                       describe(*M.Object.Alloca, Names, Diags) +
                           " is not interleaved, and so is slower, because "
                           "its address may reach code that ptxguard cannot "
                           "rewrite"});
  if (!Plan.IndirectCalls.empty())
    Notes.push_back({Plan.IndirectCalls.front().Call->getDebugLoc(),
                     "the kernel's calls through pointers can now reach only "
                     "the functions of this file"});
  uint64_t Warps =
      StaticPages * ABI::PageBytes / (Plan.pooledBytes() * ABI::WarpLanes);
  if (Warps * ABI::WarpLanes < blockThreadLimit(Kernel))
    Notes.push_back(
        {nullptr,
         formatv("without the host runtime, the static pool of {0} holds {1} "
                 "threads of this kernel; -ptxguard-static-pool sets its size",
                 formatBytes(StaticPages * ABI::PageBytes),
                 Warps * ABI::WarpLanes),
         "static-pool"});
  if (!Kernel.getSubprogram() && any_of(Plan.Moves, [&](const Move &M) {
        return Names.nameOf(*M.Object.Alloca).empty();
      }))
    Notes.push_back(
        {nullptr, formatv("{0} to see the names and places of arrays",
                          Diags.language().Spelling.LineTables)});

  uint64_t Limit = std::min(Threshold, FrameLimit);
  std::string Reason = Plan.BytesBefore > Limit
                           ? "was over the threshold of " + formatBytes(Limit)
                           : "has an array marked PTXGUARD_POOLED";
  for (const DILocation *Place :
       placesToShow(placeOf(*Plan.Moves.front().Object.Alloca), Plan.Kernel))
    Diags.warn(
        Warning::LocalPromoted, &Kernel, Place,
        formatv(
            "moved {0} to a pool in global memory: the frame of {1} {2}, and "
            "falls from {3:N} to {4} a thread, which saves {5} of local "
            "memory on a GPU of {6:N} threads such as the H100",
            listMoves(Plan.Moves, Names, Diags), Diags.nameOf(Kernel), Reason,
            Plan.BytesBefore, formatBytes(Plan.BytesAfter),
            formatRoughly(double(Plan.BytesBefore - Plan.BytesAfter) *
                          ThreadsOfH100),
            ThreadsOfH100),
        Notes);

  OptimizationRemarkEmitter Remarks(&Kernel);
  for (const Move &M : Plan.Moves)
    Remarks.emit([&] {
      return OptimizationRemark(PassName, "Promoted",
                                DebugLoc(placeOf(*M.Object.Alloca)),
                                &Kernel.getEntryBlock())
             << "moved '" << ore::NV("Object", Names.nameOf(*M.Object.Alloca))
             << "' of " << ore::NV("Bytes", M.Object.Bytes)
             << " bytes to the pool, "
             << ore::NV("Layout", M.Escape ? "contiguous" : "interleaved");
    });
}

static std::string explain(const Refusal &R, const Diagnostics &Diags) {
  std::string Function = Diags.nameOf(*R.Alloca->getFunction());
  switch (R.Why) {
  case Obstacle::Forbidden:
    return "it is marked PTXGUARD_KEEP_LOCAL";
  case Obstacle::Recursion:
    return Function + " may call itself, and each call needs its own; move "
                      "the array to a function that does not";
  case Obstacle::DynamicSize:
    return "it is allocated at run time, on a stack that cudaLimitStackSize "
           "must make large enough; give it a fixed size";
  case Obstacle::IndirectCall:
    return Function + " is reached through a pointer; mark the array "
                      "PTXGUARD_POOLED if all that the kernel calls through "
                      "pointers is defined in this file";
  case Obstacle::LocalAddress:
    return "the program relies on its being in the local address space";
  case Obstacle::HiddenExit:
    return "a thread may exit where its part of the pool cannot be freed; "
           "return from the kernel instead";
  case Obstacle::Target:
    return "the pool needs a 64-bit target of sm_70 or later";
  case Obstacle::Size:
    return "no GPU has room for one warp of it";
  }
  llvm_unreachable("unknown obstacle");
}

static void reportRefusal(const KernelPlan &Plan, const Refusal &R,
                          LocalNames &Names, Diagnostics &Diags) {
  bool IsDynamic = R.Why == Obstacle::DynamicSize;
  std::string Size = !R.Bytes    ? "no known limit"
                     : IsDynamic ? "up to " + formatBytes(*R.Bytes)
                                 : formatBytes(*R.Bytes);
  std::string Frame =
      formatv("the frame of {0} is {1} a thread{2}", Diags.nameOf(*Plan.Kernel),
              formatBytes(Plan.BytesAfter), IsDynamic ? " without it" : "");
  if (Plan.BytesAfter > FrameLimit)
    Frame += ", and a launch fails above " + formatBytes(FrameLimit);
  SmallVector<Diagnostics::Note, 2> Notes;
  if (R.Culprit && R.Culprit->getDebugLoc())
    Notes.push_back({R.Culprit->getDebugLoc(), "it does so here"});
  Notes.push_back({nullptr, Frame});
  for (const DILocation *Place : placesToShow(placeOf(*R.Alloca), Plan.Kernel))
    Diags.warn(Warning::LocalKept, Plan.Kernel, Place,
               describe(*R.Alloca, Names, Diags) + " (" + Size +
                   ") stays in local memory because " + explain(R, Diags),
               Notes);
}

void locals::reportPlan(const KernelPlan &Plan, uint64_t Threshold,
                        uint64_t StaticPages, LocalNames &Names,
                        Diagnostics &Diags) {
  if (!Plan.Moves.empty())
    reportMoves(Plan, Threshold, StaticPages, Names, Diags);
  for (const Refusal &R : Plan.Refusals)
    reportRefusal(Plan, R, Names, Diags);
}

void locals::reportWithoutKernel(const StackFrame &Objects, uint64_t Threshold,
                                 LocalNames &Names, Diagnostics &Diags) {
  for (const LocalObject &Object : Objects.objects())
    if (Object.Asked == Request::Pool ||
        (Object.Asked == Request::None && Object.Bytes > Threshold))
      Diags.warn(Warning::LocalKept, Object.Alloca->getFunction(),
                 placeOf(*Object.Alloca),
                 describe(*Object.Alloca, Names, Diags) + " (" +
                     formatBytes(Object.Bytes) +
                     ") stays in local memory because no kernel is compiled "
                     "with it; define the function in its kernel's file");
}
