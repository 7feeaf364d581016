//===- Recoverable.cpp - Where a thread can go on after a fault -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/Instrument/Recovery.h"
#include "Bounds/Preserve/Preserve.h"
#include "NVPTX/InlinePTX.h"
#include "Support/Markers.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/NVPTXAddrSpace.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace ptxguard;
using namespace ptxguard::bounds;

bool bounds::hasOwnAddress(const Access &A) {
  auto *Call = dyn_cast<CallBase>(A.instruction());
  unsigned Uses = 0;
  for (const PTXStatement &S : inlinePTXOf(*A.instruction()))
    for (StringRef Operand : S.Operands)
      Uses += inlinePTXArgument(*Call,
                                Operand.trim("[] ").split('+').first.trim()) ==
              A.Address;
  return Uses <= 1;
}

static bool canRedirect(const BoundedAccess &C) {
  const Access &A = C.A;
  Instruction &I = *A.instruction();
  auto *Address = dyn_cast<PointerType>(A.address()->getType());
  // Code may rely on a loaded pointer or range, which a zero would break.
  return Address &&
         Address->getAddressSpace() <= NVPTXAS::ADDRESS_SPACE_GLOBAL &&
         !isWitness(I) && !isAccessMarker(I) && !A.hasAlignedSize() &&
         !A.MeantByte && !A.WordBytes &&
         !I.hasMetadata(LLVMContext::MD_range) &&
         !I.getType()->isPtrOrPtrVectorTy() && A.Size.isConstant() &&
         A.Size.Bytes <= HarmlessBytes && A.Alignment <= HarmlessBytes &&
         hasOwnAddress(A);
}

/// Whether \p V is computed from the launch alone.
static bool isFromLaunch(Value *V, unsigned Depth = 0) {
  auto *I = dyn_cast<Instruction>(V);
  return !I ||
         (Depth < 8 && !isa<PHINode>(I) && !I->mayReadOrWriteMemory() &&
          all_of(
              I->operands(),
              [&](Value *Part) { return isFromLaunch(Part, Depth + 1); }));
}

/// Whether \p Condition stops being \p Truth after some iterations of \p L,
/// whatever the loop or earlier code has read.
static bool runsOut(Value *Condition, bool Truth, const Loop &L,
                    ScalarEvolution &SE) {
  Value *A = nullptr, *B = nullptr;
  if (Truth ? match(Condition, m_LogicalAnd(m_Value(A), m_Value(B)))
            : match(Condition, m_LogicalOr(m_Value(A), m_Value(B))))
    return runsOut(A, Truth, L, SE) || runsOut(B, Truth, L, SE);
  if (!match(Condition, m_ICmp(m_Value(A), m_Value(B))))
    return false;
  if (L.isLoopInvariant(A))
    std::swap(A, B);
  const auto *Counter = dyn_cast<SCEVAddRecExpr>(SE.getSCEV(A));
  return Counter && Counter->getLoop() == &L && Counter->isAffine() &&
         L.isLoopInvariant(B) &&
         (cast<ICmpInst>(Condition)->isRelational() ||
          !isa<SCEVCouldNotCompute>(SE.getSymbolicMaxBackedgeTakenCount(&L))) &&
         !SCEVExprContains(Counter->getStepRecurrence(SE),
                           [](const SCEV *Part) {
                             const auto *Leaf = dyn_cast<SCEVUnknown>(Part);
                             return Leaf && !isFromLaunch(Leaf->getValue());
                           });
}

bool bounds::isCounted(const Loop &L, const FunctionAnalyses &Analyses) {
  SmallVector<BasicBlock *> Exiting, Latches;
  L.getExitingBlocks(Exiting);
  L.getLoopLatches(Latches);
  return any_of(Exiting, [&](BasicBlock *Block) {
    auto *Branch = dyn_cast<BranchInst>(Block->getTerminator());
    return Branch &&
           all_of(Latches,
                  [&](BasicBlock *Latch) {
                    return Analyses.DT.dominates(Block, Latch);
                  }) &&
           runsOut(Branch->getCondition(), L.contains(Branch->getSuccessor(0)),
                   L, Analyses.SE);
  });
}

bool bounds::canRecover(Function &F, ArrayRef<BoundedAccess> Accesses,
                        const FunctionAnalyses &Analyses) {
  // The address space of inline PTX may be narrower than its operand's.
  Origins Sources(F);
  auto IsGlobal = [&](const BoundedAccess &C) {
    Roots All = Sources.rootsOf(C.A.address());
    return C.A.address()->getType()->getPointerAddressSpace() ==
               NVPTXAS::ADDRESS_SPACE_GLOBAL ||
           !isa<CallInst>(C.A.instruction()) ||
           All.Kinds == 1 << Origin::Launch;
  };
  ReversePostOrderTraversal<Function *> Order(&F);
  return all_of(Accesses, canRedirect) && all_of(Accesses, IsGlobal) &&
         !findMarkedLease(F) &&
         !containsIrreducibleCFG<BasicBlock *>(Order, Analyses.Loops);
}
