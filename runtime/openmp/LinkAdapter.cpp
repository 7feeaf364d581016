//===- LinkAdapter.cpp - Move clang's OpenMP code to libgomp --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A clang plugin for host code. clang's OpenMP calls LLVM's runtime, but a
// program that nvcc would build links GCC's, and two runtimes in one program
// know nothing of each other's threads. Before any other pass, this one links
// Adapter.cpp into the module, and changes what a library could not:
//
//   __kmpc_fork_call(&location, 2, region, a, b)
//   __kmpc_critical(&location, id, &.gomp_critical_user_NAME.var)
//
//   __kmpc_fork_packed(&frame, region.unpack, &{a, b})
//   __kmpc_critical(&frame, id, &.gomp_critical_user_NAME)
//
//===----------------------------------------------------------------------===//

#include "Support/Compat.h"
#include "openmp/RegionState.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;
using ptxguard::openmp::RegionState;

namespace ptxguard::bitcode {
StringRef OpenMPAdapter(); // NOLINT(readability-identifier-naming)
} // namespace ptxguard::bitcode

static SmallVector<CallInst *> callsIn(Function &F) {
  SmallVector<CallInst *> Calls;
  for (Instruction &I : instructions(F))
    if (auto *Call = dyn_cast<CallInst>(&I); Call && Call->getCalledFunction())
      Calls.push_back(Call);
  return Calls;
}

static SmallVector<CallInst *> callsOf(Module &M, StringRef Name) {
  SmallVector<CallInst *> Calls;
  if (Function *F = M.getFunction(Name))
    for (User *U : F->users())
      if (auto *Call = dyn_cast<CallInst>(U))
        Calls.push_back(Call);
  return Calls;
}

/// Gives each critical section the lock that it has in g++'s objects.
static void shareLocks(Module &M) {
  auto *Null = ConstantPointerNull::get(PointerType::get(M.getContext(), 0));
  for (GlobalVariable &Lock : make_early_inc_range(M.globals())) {
    StringRef Name = Lock.getName();
    if (!Name.starts_with(".gomp_critical_user_") || !Name.consume_back(".var"))
      continue;
    Constant *Shared = Null;
    if (Name != ".gomp_critical_user_")
      Shared = new GlobalVariable(M, Null->getType(), /*isConstant=*/false,
                                  GlobalValue::CommonLinkage, Null, Name);
    Lock.replaceAllUsesWith(Shared);
    Lock.eraseFromParent();
  }
}

/// libgomp hands a region one pointer, and clang's takes any number of values.
static void packCaptures(CallInst &Fork) {
  Function &Caller = *Fork.getFunction();
  Module &M = *Caller.getParent();
  auto *Region = cast<Function>(Fork.getArgOperand(2));
  SmallVector<Value *> Captures(drop_begin(Fork.args(), 3));
  auto *Pack = StructType::get(
      M.getContext(), Region->getFunctionType()->params().drop_front(2));

  IRBuilder<> B(&Caller.getEntryBlock().front());
  Value *Packed = B.CreateAlloca(Pack);
  Function *Unpack = Function::createWithDefaultAttr(
      FunctionType::get(B.getVoidTy(), B.getPtrTy(), /*isVarArg=*/false),
      GlobalValue::InternalLinkage, 0, Region->getName() + ".unpack", &M);
  IRBuilder<> Inner(BasicBlock::Create(M.getContext(), "", Unpack));
  Value *ThreadNumber = Inner.CreateAlloca(B.getInt32Ty());
  Inner.CreateStore(B.getInt32(0), ThreadNumber);
  SmallVector<Value *> Arguments(2, ThreadNumber);

  B.SetInsertPoint(&Fork);
  for (auto [I, Capture] : enumerate(Captures)) {
    B.CreateStore(Capture, B.CreateStructGEP(Pack, Packed, I));
    Arguments.push_back(Inner.CreateLoad(
        Capture->getType(), Inner.CreateStructGEP(Pack, Unpack->getArg(0), I)));
  }
  // Inlined into a function without debug information, it would lose its own.
  Inner.CreateCall(Region, Arguments)->setIsNoInline();
  Inner.CreateRetVoid();
  B.CreateCall(M.getOrInsertFunction("__kmpc_fork_packed", B.getVoidTy(),
                                     B.getPtrTy(), B.getPtrTy(), B.getPtrTy()),
               {Fork.getArgOperand(0), Unpack, Packed});
  Fork.eraseFromParent();
}

/// clang also emits each reduction in a form with atomics, which the adapter
/// never chooses, and which may need libatomic.
static void dropAtomicReductions(Module &M) {
  SmallSetVector<Function *, 8> Changed;
  for (StringRef Name : {"__kmpc_reduce", "__kmpc_reduce_nowait"})
    for (CallInst *Call : callsOf(M, Name)) {
      Call->replaceAllUsesWith(ConstantInt::get(Call->getType(), 1));
      Changed.insert(Call->getFunction());
    }
  for (Function *F : Changed)
    removeUnreachableBlocks(*F);
}

/// Moves `omp atomic` on a long double or __int128 from libatomic to the lock
/// that g++ uses. std::atomic of that size is instructions at this stage, and
/// C's _Atomic is sequentially consistent, so both stay with libatomic.
static void lockWideAtomics(Module &M) {
  for (StringRef Operation : {"load", "store", "compare_exchange"})
    for (CallInst *Call : callsOf(M, ("__atomic_" + Operation).str())) {
      auto *Bytes = dyn_cast<ConstantInt>(Call->getArgOperand(0));
      auto *Order = dyn_cast<ConstantInt>(*std::prev(Call->arg_end()));
      if (Bytes && Bytes->equalsInt(16) && Order &&
          !Order->equalsInt(unsigned(AtomicOrderingCABI::seq_cst)))
        Call->setCalledFunction(M.getOrInsertFunction(
            ("__kmpc_atomic_" + Operation).str(), Call->getFunctionType()));
    }
}

/// Passes a RegionState in place of each source location.
static void passFrame(Function &F) {
  AllocaInst *State = nullptr;
  for (CallInst *Call : callsIn(F)) {
    StringRef Name = Call->getCalledFunction()->getName();
    if (!Name.starts_with("__kmpc_") || Name.starts_with("__kmpc_atomic_"))
      continue;
    if (!State) {
      IRBuilder<> B(&F.getEntryBlock().front());
      State =
          B.CreateAlloca(ArrayType::get(B.getInt8Ty(), sizeof(RegionState)));
      State->setAlignment(Align::Of<RegionState>());
      B.CreateMemSet(State, B.getInt8(0), sizeof(RegionState),
                     State->getAlign());
    }
    Call->setArgOperand(0, State);
  }
}

static StringRef constructOf(StringRef Entry) {
  return StringSwitch<StringRef>(Entry)
      .StartsWith("__kmpc_cancel", "'cancel'")
      .StartsWith("__kmpc_doacross", "'ordered' with 'depend' or 'doacross'")
      .StartsWith("__kmpc_task_reduction", "reductions over tasks")
      .StartsWith("__kmpc_taskred", "reductions over tasks")
      .StartsWith("__kmpc_push_num_teams", "'teams'")
      .Case("__kmpc_fork_teams", "'teams'")
      .Case("__kmpc_task_allow_completion_event", "'detach'")
      .Case("__kmpc_error", "'error' at execution")
      .Case("__kmpc_push_num_threads_strict", "strict 'num_threads'")
      .Case("__kmpc_set_thread_limit", "'thread_limit' on 'target'")
      .Case("__kmpc_omp_target_task_alloc", "'nowait' on 'target'")
      .Case("__kmpc_alloc", "'allocate'")
      .Case("__kmpc_aligned_alloc", "'allocate'")
      .Case("__kmpc_free", "'allocate'")
      .EndsWith("_allocator", "'uses_allocators'")
      .StartsWith("__kmpc_threadprivate", "'threadprivate' without TLS")
      .StartsWith("__tgt_", "offloading")
      .Default(Entry);
}

/// Without debug information, clang can give a place only to the user's own
/// functions, so this finds the one that \p F was outlined from.
static const Function *sourceFunction(const Function &F) {
  if (F.getName().contains(".omp_"))
    for (const User *U : F.users())
      if (auto *I = dyn_cast<Instruction>(U); I && I->getFunction() != &F)
        return sourceFunction(*I->getFunction());
  return &F;
}

static void report(const Instruction &At, const Twine &Message,
                   DiagnosticSeverity Severity) {
  At.getContext().diagnose(DiagnosticInfoUnsupported(
      *sourceFunction(*At.getFunction()), Message, At.getDebugLoc(), Severity));
}

/// Reports each construct that the adapter has no function for.
static bool checkSupported(Module &M, const Module &Adapter) {
  DenseSet<std::pair<const Function *, StringRef>> Reported;
  for (Function &F : M)
    for (CallInst *Call : callsIn(F)) {
      StringRef Name = Call->getCalledFunction()->getName();
      if ((Name.starts_with("__kmpc_") || Name.starts_with("__tgt_")) &&
          Name != "__kmpc_fork_call" && !Adapter.getFunction(Name) &&
          Reported.insert({sourceFunction(F), constructOf(Name)}).second)
        report(*Call,
               "ptxguard-nvcc cannot run OpenMP's " + constructOf(Name) +
                   " on GCC's libgomp; build the whole program with -Xcompiler "
                   "-fopenmp=libomp to use LLVM's runtime",
               DS_Error);
    }
  return Reported.empty();
}

/// clang's scan over threads loses the first value of its variable, on any
/// runtime. It has no call of its own, but its count of rounds is unlike code
/// from source, which would load N afresh.
static void warnOfScans(Function &F) {
  using namespace PatternMatch;
  Value *N;
  auto Rounds = m_FPToUI(m_Intrinsic<Intrinsic::ceil>(
      m_Intrinsic<Intrinsic::log2>(m_UIToFP(m_Value(N)))));
  for (Instruction &I : instructions(F))
    if (match(&I, Rounds) &&
        match(I.getNextNode(), m_NUWSub(m_Specific(N), m_One())))
      report(I,
             "unlike g++, clang starts an OpenMP 'scan' from the identity of "
             "its operator; if the variable starts from another value, apply "
             "that to the results yourself",
             DS_Warning);
}

static void linkAdapter(Module &M, std::unique_ptr<Module> Adapter) {
  Adapter->setTargetTriple(M.getTargetTriple());
  // Its module flags could contradict the user's, as with -fshort-wchar.
  for (NamedMDNode &Node : make_early_inc_range(Adapter->named_metadata()))
    Adapter->eraseNamedMetadata(&Node);
  // The linker diagnoses its own failures.
  Linker::linkModules(M, std::move(Adapter), Linker::LinkOnlyNeeded,
                      [](Module &M, const StringSet<> &Linked) {
                        for (StringRef Name : Linked.keys())
                          if (Function *F = M.getFunction(Name);
                              F && !F->isDeclaration()) {
                            F->setLinkage(GlobalValue::InternalLinkage);
                            F->setComdat(nullptr);
                            // LLVM's OpenMPOpt would assume things of the old
                            // name.
                            F->setName("ptxguard." + Name);
                          }
                      });
}

namespace {
struct LinkAdapterPass : PassInfoMixin<LinkAdapterPass> {
  static bool isRequired() { return true; }

  PreservedAnalyses run(Module &M, ModuleAnalysisManager &) {
    if (!M.getModuleFlag("openmp"))
      return PreservedAnalyses::all();
    std::unique_ptr<Module> Adapter = cantFail(parseBitcodeFile(
        MemoryBufferRef(ptxguard::bitcode::OpenMPAdapter(), "OpenMP adapter"),
        M.getContext()));

    if (!checkSupported(M, *Adapter))
      return PreservedAnalyses::all();
    for (Function &F : M)
      warnOfScans(F);

    for (CallInst *Fork : callsOf(M, "__kmpc_fork_call"))
      packCaptures(*Fork);
    // The adapter runs an undeferred task itself, which clang does next.
    for (CallInst *Begin : callsOf(M, "__kmpc_omp_task_begin_if0"))
      cast<CallInst>(Begin->getNextNode())->eraseFromParent();
    dropAtomicReductions(M);
    lockWideAtomics(M);
    shareLocks(M);
    for (Function &F : M)
      passFrame(F);
    linkAdapter(M, std::move(Adapter));
    return PreservedAnalyses::none();
  }
};
} // namespace

extern "C" LLVM_ATTRIBUTE_WEAK PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "PTXGuardOpenMP", PTXGUARD_VERSION,
          [](PassBuilder &PB) {
            PB.registerPipelineStartEPCallback(
                [](ModulePassManager &Passes, OptimizationLevel) {
                  Passes.addPass(LinkAdapterPass());
                });
          }};
}
