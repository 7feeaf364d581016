//===- MarkCallSites.cpp - Which line has led to a call of CUDA -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The user's line is seldom that of the call of CUDA: a kernel's stub, a
// template of the toolkit or a dozen of Thrust's lie between. So each call in
// the user's code from which this module can reach a hook is bracketed:
//
//   %depth = call i32 @__ptxguard_v2_enter(ptr @ptxguard.site)
//   call void @_Z16__device_stub__kPi(ptr %p)
//   call void @__ptxguard_v2_leave(i32 %depth)
//
// This comes before the optimiser, which merges calls and loses their lines.
// runtime/host/process/CallSites.cpp has the other side.
//
//===----------------------------------------------------------------------===//

#include "Host/Host.h"
#include "Support/SourcePlace.h"
#include "ptxguard/abi/CallSite.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/EHPersonalities.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/xxhash.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;
using namespace ptxguard;

static SmallVector<CallBase *> callsOf(Value *Callee) {
  SmallVector<CallBase *> Calls;
  if (Callee)
    for (Use &U : Callee->uses())
      if (auto *Call = dyn_cast<CallBase>(U.getUser());
          Call && Call->isCallee(&U))
        Calls.push_back(Call);
  return Calls;
}

namespace {
class SiteMarker {
public:
  explicit SiteMarker(Module &M) : M(M), Builder(M.getContext()) {
    for (CallBase *Pop : callsOf(M.getFunction("__cudaPopCallConfiguration")))
      if (const DILocation *At = Pop->getDebugLoc())
        Stubs.insert(At->getScope()->getSubprogram());
  }

  bool run();

private:
  SetVector<CallBase *> findCalls() const;
  bool isUsers(const DISubprogram *Function) const {
    return Function && Function->isDefinition() &&
           !isSystemFile(Function->getFile()) && !Stubs.contains(Function);
  }
  const DILocation *lineOf(const CallBase &Call) const;
  Constant *describe(const CallBase &Call);
  CallBase *catchExceptions(CallBase *Call);
  void mark(CallBase *Call);
  FunctionCallee entry(StringRef Name, Type *Result, Type *Parameter);

  Module &M;
  IRBuilder<> Builder;
  /// clang gives a kernel's stub the kernel's own line.
  SmallPtrSet<const DISubprogram *, 8> Stubs;
  StringMap<Constant *> Files;
  Constant *Personality = nullptr;
  DenseMap<Function *, BasicBlock *> Cleanups;
  /// For each block that a marked invoke leads to, what it gives to `leave`.
  DenseMap<BasicBlock *, PHINode *> Depths;
};
} // namespace

/// The calls that can reach a hook.
SetVector<CallBase *> SiteMarker::findCalls() const {
  SetVector<CallBase *> Calls;
  SmallPtrSet<FunctionType *, 4> AddressTaken;
  for (Function *Real : findHooked(M)) {
    Calls.insert_range(callsOf(Real));
    // As the deleter of a smart pointer is.
    if (Real->hasAddressTaken())
      AddressTaken.insert(Real->getFunctionType());
  }
  SmallPtrSet<Function *, 16> Launchers, Reaching;
  for (CallBase *Push : callsOf(M.getFunction("__cudaPushCallConfiguration")))
    Launchers.insert(Push->getFunction());
  if (Launchers.empty() && Calls.empty() && AddressTaken.empty())
    return Calls;

  // What `<<<...>>>` calls may be a pointer, or the stub of another file.
  auto MayLaunch = [](const CallBase &Call) {
    const Function *Callee = Call.getCalledFunction();
    return Call.getType()->isVoidTy() &&
           (Callee ? isStub(*Callee) : Call.isIndirectCall());
  };
  for (Function &F : M)
    if (Launchers.contains(&F) || !AddressTaken.empty())
      for (Instruction &I : instructions(F))
        if (auto *Call = dyn_cast<CallBase>(&I);
            Call && ((Launchers.contains(&F) && MayLaunch(*Call)) ||
                     (Call->isIndirectCall() &&
                      AddressTaken.contains(Call->getFunctionType()))))
          Calls.insert(Call);

  for (size_t I = 0; I < Calls.size(); ++I) {
    Function *Caller = Calls[I]->getFunction();
    if (!Reaching.insert(Caller).second)
      continue;
    Calls.insert_range(callsOf(Caller));
    // A constructor or a destructor has a second name.
    for (User *U : Caller->users())
      if (isa<GlobalAlias>(U))
        Calls.insert_range(callsOf(U));
  }
  return Calls;
}

const DILocation *SiteMarker::lineOf(const CallBase &Call) const {
  for (const DILocation *At = Call.getDebugLoc(); At; At = At->getInlinedAt())
    if (isUsers(At->getScope()->getSubprogram()))
      return At->getLine() ? At : nullptr;
  return nullptr;
}

Constant *SiteMarker::describe(const CallBase &Call) {
  const DILocation *At = lineOf(Call);
  Constant *&File = Files[At->getFilename()];
  if (!File)
    File =
        Builder.CreateGlobalString(At->getFilename(), "ptxguard.file", 0, &M);
  auto Hash = [&](const Function *F) {
    return Builder.getInt32(F ? uint32_t(xxh3_64bits(F->getName())) | 1 : 0);
  };
  const auto *Callee = dyn_cast<Function>(
      Call.getCalledOperand()->stripPointerCastsAndAliases());
  Constant *Site = ConstantStruct::getAnon(
      {ConstantPointerNull::get(Builder.getPtrTy()), File,
       Builder.getInt32(At->getLine()), Hash(Call.getFunction()),
       Hash(Callee && isUsers(Callee->getSubprogram()) ? Callee : nullptr)});
  return new GlobalVariable(M, Site->getType(), /*isConstant=*/false,
                            GlobalValue::PrivateLinkage, Site, "ptxguard.site");
}

FunctionCallee SiteMarker::entry(StringRef Name, Type *Result,
                                 Type *Parameter) {
  FunctionCallee Entry =
      M.getOrInsertFunction((EntryPrefix + Name).str(), Result, Parameter);
  auto &Declared = *cast<Function>(Entry.getCallee());
  Declared.setDoesNotThrow();
  Declared.setWillReturn();
  Declared.setOnlyAccessesInaccessibleMemOrArgMem();
  return Entry;
}

/// A site that an exception left open would be taken for that of a later call.
CallBase *SiteMarker::catchExceptions(CallBase *Call) {
  Function &F = *Call->getFunction();
  const Function *Callee = Call->getCalledFunction();
  // CUDA's own functions throw nothing.
  if (!isa<CallInst>(Call) || Call->doesNotThrow() || F.doesNotThrow() ||
      !Personality || (Callee && Callee->isDeclaration()))
    return Call;
  BasicBlock *&Cleanup = Cleanups[&F];
  if (!Cleanup) {
    if (!F.hasPersonalityFn())
      F.setPersonalityFn(Personality);
    Cleanup = BasicBlock::Create(M.getContext(), "", &F);
    IRBuilder<> Inside(Cleanup);
    LandingPadInst *Pad = Inside.CreateLandingPad(
        StructType::get(Inside.getPtrTy(), Inside.getInt32Ty()), 0);
    Pad->setCleanup(true);
    Inside.CreateResume(Pad);
  }
  BasicBlock *Block = Call->getParent();
  changeToInvokeAndSplitBasicBlock(cast<CallInst>(Call), Cleanup);
  return cast<InvokeInst>(Block->getTerminator());
}

void SiteMarker::mark(CallBase *Call) {
  Type *Depth = Builder.getInt32Ty();
  auto Leave = [&](BasicBlock::iterator Before, Value *Entered) {
    Builder.SetInsertPoint(Before);
    Builder.SetCurrentDebugLocation(Call->getDebugLoc());
    Builder.CreateCall(entry("leave", Builder.getVoidTy(), Depth), Entered);
  };
  Builder.SetInsertPoint(Call);
  Value *Entered = Builder.CreateCall(entry("enter", Depth, Builder.getPtrTy()),
                                      describe(*Call));
  if (isa<CallInst>(Call))
    return Leave(std::next(Call->getIterator()), Entered);
  for (BasicBlock *Next : successors(Call)) {
    PHINode *&Phi = Depths[Next];
    if (!Phi) {
      Phi = PHINode::Create(Depth, 2, "", Next->begin());
      for (BasicBlock *From : predecessors(Next))
        Phi->addIncoming(ConstantInt::getSigned(Depth, ABI::NotEntered), From);
      Leave(Next->getFirstInsertionPt(), Phi);
    }
    Phi->setIncomingValueForBlock(Call->getParent(), Entered);
  }
}

bool SiteMarker::run() {
  SmallVector<CallBase *> Calls = findCalls().takeVector();
  erase_if(Calls, [&](CallBase *Call) {
    return !lineOf(*Call) || Call->isMustTailCall();
  });
  for (Function &F : M)
    if (F.hasPersonalityFn() &&
        classifyEHPersonality(F.getPersonalityFn()) == EHPersonality::GNU_CXX)
      Personality = F.getPersonalityFn();
  // A module that throws links with the library that has this.
  if (!Personality && !Calls.empty() && M.getFunction("__cxa_throw"))
    Personality = cast<Constant>(
        M.getOrInsertFunction(
             getEHPersonalityName(EHPersonality::GNU_CXX),
             FunctionType::get(Builder.getInt32Ty(), /*isVarArg=*/true))
            .getCallee());
  for (CallBase *&Call : Calls)
    Call = catchExceptions(Call);
  for (CallBase *Call : Calls)
    mark(Call);
  return !Calls.empty();
}

PreservedAnalyses MarkCallSitesPass::run(Module &M, ModuleAnalysisManager &) {
  bool IsMarked = M.getFunction((EntryPrefix + "enter").str());
  return !IsMarked && canBeRouted(M) && SiteMarker(M).run()
             ? PreservedAnalyses::none()
             : PreservedAnalyses::all();
}
