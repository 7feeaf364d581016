//===- StressTest.cpp - llvm-stress modules through every pass ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// llvm-stress writes one function of odd types, constants and loops, whose
// pointers are parameters and small allocas. It is made a kernel, and given the
// objects, indices and barriers that the passes look for.
//
//===----------------------------------------------------------------------===//

#include "Executor/Pipeline.h"
#include "Rounds.h"
#include "Toolchain/Files.h"
#include "ptxguard/Options.h"
#include "ptxguard/abi/Manifest.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/Module.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Support/NVPTXAddrSpace.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/SourceMgr.h"
#include <gtest/gtest.h>

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::fuzz;

namespace {
class KernelMaker {
public:
  KernelMaker(Function &F, Dice &D)
      : F(F), M(*F.getParent()), D(D), Builder(F.getContext()) {}

  void run() {
    SmallVector<Instruction *> Original(make_pointer_range(instructions(F)));
    beginScope(F);
    // Each block of llvm-stress dominates those after it.
    for (Instruction *I : Original) {
      Builder.SetInsertPoint(I);
      if (!isa<AllocaInst>(I))
        disturb(*I);
      offer(I);
    }
    if (D.oneIn(2))
      F.setCallingConv(CallingConv::PTX_Kernel);
    else
      addCaller();
  }

private:
  void offer(Value *V) {
    if (V->getType()->isPointerTy())
      Pointers.push_back(V);
    else if (V->getType()->isIntegerTy())
      Integers.push_back(V);
  }

  void beginScope(Function &In) {
    Pointers.clear();
    Integers.clear();
    Builder.SetInsertPoint(&In.front(), In.front().begin());
    offer(Builder.CreateAlloca(someArray()));
    for (Argument &A : In.args())
      offer(&A);
    offer(Builder.CreateIntrinsic(Intrinsic::nvvm_read_ptx_sreg_tid_x, {}));
    offer(Builder.CreateIntrinsic(Intrinsic::nvvm_read_ptx_sreg_ctaid_x, {}));
  }

  Type *someArray() {
    Type *Element = Builder.getIntNTy(D.pick({1, 8, 32, 64}));
    return ArrayType::get(Element, D.pick({0, 1, 7, 300, 20000}));
  }

  Value *newVariable() {
    unsigned Space =
        D.pick({NVPTXAS::ADDRESS_SPACE_GLOBAL, NVPTXAS::ADDRESS_SPACE_SHARED,
                NVPTXAS::ADDRESS_SPACE_CONST});
    Type *T = someArray();
    Constant *Contents = D.oneIn(4) ? nullptr
                         : Space == NVPTXAS::ADDRESS_SPACE_SHARED
                             ? PoisonValue::get(T)
                             : Constant::getNullValue(T);
    auto Linkage = Contents && D.oneIn(2) ? GlobalValue::InternalLinkage
                                          : GlobalValue::ExternalLinkage;
    return new GlobalVariable(M, T, /*isConstant=*/false, Linkage, Contents,
                              "variable", nullptr, GlobalValue::NotThreadLocal,
                              Space);
  }

  Value *somePointer() {
    Value *P = D.oneIn(8) ? newVariable() : D.pickRecent(Pointers);
    Value *Index = D.pickRecent(Integers);
    if (D.oneIn(2))
      P = Builder.CreateGEP(Builder.getIntNTy(D.pick({8, 32, 128})), P, Index);
    P = Builder.CreateAddrSpaceCast(P, Builder.getPtrTy());
    switch (D.below(16)) {
    case 0:
      return Builder.CreateIntToPtr(
          Builder.CreateAdd(Builder.CreatePtrToInt(P, Index->getType()), Index),
          P->getType());
    case 1:
      return Builder.CreateLoad(P->getType(), P);
    case 2:
      return Builder.CreateSelect(Builder.CreateIsNull(Index), P,
                                  D.pick(Pointers));
    case 3:
      return Builder.CreateExtractElement(Builder.CreateVectorSplat(2, P),
                                          Index);
    default:
      return P;
    }
  }

  void disturb(Instruction &I) {
    // A branch on a constant would leave little that can run.
    if (auto *Branch = dyn_cast<BranchInst>(&I);
        Branch && Branch->isConditional() && D.oneIn(2)) {
      Value *Left = D.pickRecent(Integers), *Right = D.pick(Integers);
      Right = Builder.CreateSExtOrTrunc(Right, Left->getType());
      Branch->setCondition(Builder.CreateICmp(
          D.pick({CmpInst::ICMP_NE, CmpInst::ICMP_SLT, CmpInst::ICMP_UGE}),
          Left, Right));
    }
    for (Use &Operand : I.operands())
      if (Operand->getType()->isPointerTy() && D.oneIn(2)) {
        Operand = somePointer();
        offer(Operand);
      }
    switch (D.below(48)) {
    case 0:
      Builder.CreateIntrinsic(Intrinsic::nvvm_barrier_cta_sync_aligned_all,
                              {Builder.getInt32(0)});
      break;
    case 1:
      Builder.CreateIntrinsic(
          Intrinsic::nvvm_bar_warp_sync,
          {Builder.CreateZExtOrTrunc(D.pick(Integers), Builder.getInt32Ty())});
      break;
    case 2: {
      std::array Operands{somePointer(), somePointer(), D.pick(Integers)};
      Builder.CreateMemMove(
          Operands[0], Align(1), Operands[1], Align(1),
          Builder.CreateZExtOrTrunc(Operands[2], Builder.getInt64Ty()));
      break;
    }
    case 3:
      offer(Builder.CreateAtomicRMW(AtomicRMWInst::Add, somePointer(),
                                    Builder.getInt32(1), Align(4),
                                    AtomicOrdering::Monotonic));
      break;
    case 4: {
      std::array Operands{somePointer(), somePointer()};
      Builder.CreateStore(Operands[0], Operands[1]);
      break;
    }
    case 5:
    case 6:
      addInductionVariable(*I.getParent());
      break;
    default:
      break;
    }
  }

  void addInductionVariable(BasicBlock &Block) {
    SmallVector<BasicBlock *> Sources(predecessors(&Block));
    if (Sources.size() < 2)
      return;
    Value *Start = F.getArg(D.below(F.arg_size()));
    IRBuilder<> Top(&Block, Block.begin());
    PHINode *Phi = Top.CreatePHI(Start->getType(), Sources.size());
    Top.SetInsertPoint(Block.getFirstInsertionPt());
    int64_t Step = D.pick({-4, 1, 100});
    Value *Next =
        Start->getType()->isPointerTy()
            ? Top.CreatePtrAdd(Phi, Top.getInt64(Step))
            : Top.CreateAdd(Phi, ConstantInt::getSigned(Phi->getType(), Step));
    for (BasicBlock *Source : Sources)
      Phi->addIncoming(Source == Block.getPrevNode() ? Start : Next, Source);
    offer(Phi);
  }

  void addCaller() {
    F.addFnAttr(D.pick({Attribute::NoInline, Attribute::Convergent}));
    F.setLinkage(D.pick({Function::InternalLinkage, Function::ExternalLinkage,
                         Function::WeakAnyLinkage}));
    Function *Kernel = Function::Create(F.getFunctionType(),
                                        Function::ExternalLinkage, "kernel", M);
    Kernel->setCallingConv(CallingConv::PTX_Kernel);
    if (D.oneIn(2))
      Kernel->addParamAttr(
          0, Attribute::getWithByValType(M.getContext(), someArray()));
    ReturnInst::Create(M.getContext(),
                       BasicBlock::Create(M.getContext(), "", Kernel));
    beginScope(*Kernel);
    for (int Calls = D.between(1, 2); Calls > 0; --Calls) {
      SmallVector<Value *> Arguments;
      for (Type *T : F.getFunctionType()->params())
        Arguments.push_back(
            T->isPointerTy() ? somePointer()
                             : Builder.CreateZExtOrTrunc(D.pick(Integers), T));
      Builder.CreateCall(&F, Arguments);
    }
  }

  Function &F;
  Module &M;
  Dice &D;
  IRBuilder<> Builder;
  std::vector<Value *> Pointers, Integers;
};
} // namespace

static std::string print(const Module &M) {
  std::string Text;
  raw_string_ostream(Text) << M;
  return Text;
}

TEST(Stress, EveryPassLeavesAValidModule) {
  std::unique_ptr<ScratchFolder> Folder = cantFail(ScratchFolder::create());
  std::string File = Folder->newPath("stress.ll");
  constexpr unsigned Usual = 100;
  std::map<Warning, unsigned> Said;
  unsigned Checked = 0;
  forEachRound(Usual, [&](Dice &D) {
    std::string Seed = std::to_string(D.below(INT32_MAX));
    std::string Size = std::to_string(D.pick({10, 30, 60, 100}));
    ASSERT_EQ(
        sys::ExecuteAndWait(PTXGUARD_LLVM_STRESS, {"llvm-stress", "-seed", Seed,
                                                   "-size", Size, "-o", File}),
        0);
    LLVMContext Context;
    SMDiagnostic Problem;
    std::unique_ptr<Module> M = parseIRFile(File, Problem, Context);
    ASSERT_TRUE(M) << Problem.getMessage().str();
    KernelMaker(*M->begin(), D).run();

    std::string Pipeline = D.oneIn(3) ? "debugify," : "";
    Pipeline +=
        D.pick({"ptxguard", "ptxguard", "function(sroa,loop-simplify),ptxguard",
                "default<O0>", "default<O2>"});
    Options Opts;
    Opts.ConstantLimit = D.pick({0, 65536});
    Opts.LocalThreshold = D.pick({0, 16384});
    Opts.CheckRaces = D.oneIn(3);
    Opts.OnDiagnostic = [&](const Diagnostic &Each) { ++Said[Each.Id]; };
    show("; " + Pipeline +
         "<constant-limit=" + std::to_string(Opts.ConstantLimit) +
         ";local-threshold=" + std::to_string(Opts.LocalThreshold) +
         (Opts.CheckRaces ? ";races" : "") + ">\n" + print(*M));
    ASSERT_EQ(toString(exec::runPipeline(*M, Pipeline, Opts)), "");
    Checked += any_of(*M, [](Function &F) {
      return F.getName().ends_with(ABI::CheckedSuffix);
    });
  });
  if (!isFullRun(Usual))
    return;
  EXPECT_GT(Checked, 0U);
  for (Warning Id : {Warning::DivergentBarrier, Warning::ConstantDemoted,
                     Warning::LocalPromoted, Warning::OutOfBounds})
    EXPECT_GT(Said[Id], 0U) << warningName(Id).str();
}
