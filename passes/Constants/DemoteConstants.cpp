//===- DemoteConstants.cpp - Make the constant bank fit -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// All `__constant__` variables of a module share one bank of 64 KiB. Where they
// need more, this pass moves some to global memory under their own names, so
// that the host finds them as before:
//
//   @table = addrspace(4) constant [20000 x float] ...
//   %x = load float, ptr addrspace(4) %p
//
// becomes
//
//   @table = addrspace(1) constant [20000 x float] ... "ptxguard-demoted"
//   %x = load float, ptr addrspace(1) %p, !invariant.load !{}
//
//===----------------------------------------------------------------------===//

#include "Analysis/CallTree.h"
#include "Constants/Demotion.h"
#include "Kernel/Entries.h"
#include "NVPTX/Target.h"
#include "Support/Annotations.h"
#include "Support/Diagnostics.h"
#include "Support/SourcePlace.h"
#include "ptxguard/Annotations.h"
#include "ptxguard/abi/Manifest.h"
#include "llvm/Analysis/OptimizationRemarkEmitter.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace ptxguard;

static constexpr char PassName[] = "ptxguard-demote-constants";

/// A front end's phrase for what a variable copies: "a global of the script".
static constexpr StringLiteral CapturedAttribute = "ptxguard-captured";

/// Further moves share one warning.
static constexpr size_t MaxSeparateWarnings = 8;

static std::string overflow(const DemotionPlan &Plan, uint64_t Bytes) {
  return formatv("the module's constants take {0} and the constant bank holds "
                 "{1}",
                 formatBytes(Bytes), formatBytes(Plan.Limit));
}

static std::string whyItMoves(const ConstantVerdict &Verdict,
                              const DemotionPlan &Plan) {
  switch (Verdict.Reason) {
  case MoveReason::Annotated:
    return "it is marked PTXGUARD_DEMOTED";
  case MoveReason::TooLarge:
    return "the constant bank holds " + formatBytes(Plan.Limit);
  case MoveReason::PerThread:
    return "it is indexed per thread";
  case MoveReason::Evicted:
    return overflow(Plan, Plan.BytesBefore) +
           (Verdict.IsPerThread    ? ", and this one is indexed per thread"
            : Verdict.UniformReads ? ", and this one costs least to move"
                                   : ", and no code here reads this one");
  case MoveReason::None:
    break;
  }
  llvm_unreachable("the variable stays");
}

static StringRef whyItStays(Pin Why) {
  switch (Why) {
  case Pin::Annotated:
    return "it is marked PTXGUARD_KEEP_CONSTANT";
  case Pin::DefinedElsewhere:
    return "another module defines it";
  case Pin::ConstantAddress:
    return "its address is used as an offset into the bank; read it through an "
           "ordinary pointer";
  case Pin::NamedInPTX:
    return "inline PTX names it; pass its address as an operand of a generic "
           "load";
  case Pin::None:
    break;
  }
  llvm_unreachable("the variable can move");
}

namespace {
/// Tells the user of a plan, before it is carried out.
class PlanReporter {
public:
  PlanReporter(Module &M, const Options &Opts, const DemotionPlan &Plan)
      : M(M), Plan(Plan), Diags(M, Opts) {}

  void report() {
    SmallVector<const ConstantVerdict *> Unasked;
    for (const ConstantVerdict &Verdict : Plan.Verdicts) {
      if (is_contained({MoveReason::TooLarge, MoveReason::Evicted},
                       Verdict.Reason))
        Unasked.push_back(&Verdict);
      if (Verdict.moves())
        remarkOnMove(Verdict);
      else if (Verdict.Pinned != Pin::None)
        reportPin(Verdict);
      else if (Verdict.IsPerThread)
        suggestMove(Verdict);
    }
    warnOfMoves(Unasked);
  }

private:
  /// "'table' (80,000 bytes)"
  std::string nameAndSize(const ConstantVerdict &Verdict) const {
    return formatv("'{0}' ({1})", Diags.nameOf(*Verdict.Object.Variable),
                   formatBytes(Verdict.Object.Bytes));
  }

  /// What the front end says of where a variable comes from, and its advice.
  std::string sourceAndCure(const ConstantVerdict *Verdict) const {
    StringRef Source =
        Verdict ? Verdict->Object.Variable->getAttribute(CapturedAttribute)
                      .getValueAsString()
                : "";
    StringRef Cure = Diags.language().Spelling.ConstantCure;
    return (Source.empty() ? "" : "; it is a copy of " + Source.str()) +
           (Cure.empty() ? "" : "; " + Cure.str());
  }

  void warn(Warning Id, const ConstantVerdict &Verdict, const Twine &Message) {
    const Instruction *I = Verdict.Place;
    if (!I)
      return Diags.warn(Id, nullptr, nullptr, Message);
    SmallVector<Function *> All(make_pointer_range(M));
    for (const DILocation *Place : placesToShow(I->getDebugLoc(), All))
      Diags.warn(Id, I->getFunction(), Place, Message);
  }

  /// Starts a remark on a variable. LLVM has no remarks outside functions, so
  /// one that no code uses borrows the first.
  template <typename RemarkT>
  std::optional<RemarkT> remark(StringRef Name,
                                const ConstantVerdict &Verdict) {
    const Instruction *I = Verdict.Place;
    auto First = find_if(M, isUserCode);
    if (!OptimizationRemarkEmitter::allowExtraAnalysis(M.getContext(),
                                                       PassName) ||
        First == M.end())
      return std::nullopt;
    RemarkT Remark(PassName, Name,
                   DebugLoc(I ? userPlace(I->getDebugLoc()) : nullptr),
                   I ? I->getParent() : &First->front());
    Remark << "constant '"
           << ore::NV("Object", Diags.nameOf(*Verdict.Object.Variable)) << "' ("
           << ore::NV("Bytes", Verdict.Object.Bytes) << " bytes) ";
    return Remark;
  }

  void remarkOnMove(const ConstantVerdict &Verdict) {
    if (auto Remark = remark<OptimizationRemark>("Demoted", Verdict))
      M.getContext().diagnose(*Remark
                              << "moved to global memory: "
                              << ore::NV("Reason", whyItMoves(Verdict, Plan)));
  }

  void suggestMove(const ConstantVerdict &Verdict) {
    if (auto Remark = remark<OptimizationRemarkMissed>("PerThread", Verdict))
      M.getContext().diagnose(
          *Remark << "is indexed per thread, and constant memory serves one "
                     "address at a time; the option per-thread-tables moves it "
                     "to global memory");
  }

  void reportPin(const ConstantVerdict &Verdict) {
    bool Overflows = Plan.BytesAfter > Plan.Limit;
    if (Overflows || Verdict.IsForced)
      warn(Warning::Unsupported, Verdict,
           (Overflows ? overflow(Plan, Plan.BytesAfter) + ", but "
                      : "constant ") +
               nameAndSize(Verdict) +
               " cannot move to global memory: " + whyItStays(Verdict.Pinned));
    else if (auto Remark = remark<OptimizationRemarkMissed>("Pinned", Verdict))
      M.getContext().diagnose(*Remark
                              << "cannot move to global memory: "
                              << ore::NV("Reason", whyItStays(Verdict.Pinned)));
  }

  void warnOfMoves(MutableArrayRef<const ConstantVerdict *> Moves) {
    // Largest first, then in the order of the plan, into which these point.
    sort(Moves, [](const ConstantVerdict *A, const ConstantVerdict *B) {
      return std::pair(B->Object.Bytes, A) < std::pair(A->Object.Bytes, B);
    });
    for (const ConstantVerdict *Move : Moves.take_front(MaxSeparateWarnings))
      warn(Warning::ConstantDemoted, *Move,
           "moved constant " + nameAndSize(*Move) + " to global memory: " +
               whyItMoves(*Move, Plan) + sourceAndCure(Move));
    if (Moves.size() <= MaxSeparateWarnings)
      return;
    auto Rest = Moves.drop_front(MaxSeparateWarnings);
    auto Name = [&](const ConstantVerdict *Move) { return nameAndSize(*Move); };
    warn(Warning::ConstantDemoted, *Rest.front(),
         "to make the constant bank fit, also moved " +
             join(map_range(Rest, Name), ", ") + sourceAndCure(nullptr));
  }

  Module &M;
  const DemotionPlan &Plan;
  Diagnostics Diags;
};
} // namespace

PreservedAnalyses DemoteConstantsPass::run(Module &M,
                                           ModuleAnalysisManager &AM) {
  if (!isDeviceModule(M))
    return PreservedAnalyses::all();
  auto &FAM = AM.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager();
  DemotionPlan Plan = planDemotion(
      M, Opts, FAM,
      OptimizationRemarkEmitter::allowExtraAnalysis(M.getContext(), PassName));
  PlanReporter(M, Opts, Plan).report();

  SmallVector<GlobalVariable *> Moving;
  for (const ConstantVerdict &Verdict : Plan.Verdicts)
    if (Verdict.moves())
      Moving.push_back(Verdict.Object.Variable);
  bool IsMarked =
      Opts.Relocatable &&
      !findAnnotated(M, PTXGUARD_KEEP_CONSTANT_ANNOTATION).empty() &&
      leaveMark(M, ABI::KeepsConstantsName);
  if (Moving.empty() && !IsMarked)
    return PreservedAnalyses::all();
  moveToGlobal(Moving);
  return PreservedAnalyses::none();
}
