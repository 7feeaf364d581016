//===- RouteLaunches.cpp - Sending CUDA calls through the runtime ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A device cannot know how large an allocation is, so the host has to say. Each
// CUDA function that a host module declares gets a wrapper, which takes over
// its uses:
//
//   define internal i32 @cudaMalloc.guarded(ptr %p, i64 %n) {
//     %r = call i32 @__ptxguard_v2_cudaMalloc(ptr %p, i64 %n, ptr @cudaMalloc,
//                                             ptr @__ptxguard_v2_find)
//     call void @__ptxguard_v2_poll()
//     ret i32 %r
//
// A function that the runtime has no hook for is called directly. The poll
// reports a fault before the program can act on the error that it caused. If
// the function is a form of a hooked one, as a later CUDA may bring, the call
// draws a warning.
//
//===----------------------------------------------------------------------===//

#include "Host/Host.h"
#include "Host/Printer.h"
#include "Kernel/EmbeddedRuntime.h"
#include "Support/Diagnostics.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Linker/Linker.h"

using namespace llvm;
using namespace ptxguard;

namespace ptxguard::bitcode {
StringRef HostRuntime(); // NOLINT(readability-identifier-naming)
} // namespace ptxguard::bitcode

static bool isCUDAFunction(const Function &F) {
  StringRef Name = F.getName();
  if (!F.isDeclaration() || F.use_empty())
    return false;
  return Name == "__cudaUnregisterFatBinary" ||
         (Name.consume_front("cuda") && !Name.empty() && isUpper(Name[0]));
}

/// A program asks whether a weak function is null, which a wrapper never is.
static bool canBeWrapped(const Function &F) {
  return !F.hasExternalWeakLinkage() && !F.isVarArg();
}

static bool fits(const Function &Hook, const Function &Real) {
  return canBeWrapped(Real) && Hook.getReturnType() == Real.getReturnType() &&
         Hook.getFunctionType()->params().drop_back(2) ==
             Real.getFunctionType()->params();
}

/// \p Name without a suffix such as `_v2` or `_ptsz`.
static StringRef stemOf(StringRef Name) {
  return Name.ltrim('_').split('_').first;
}

/// The hook for \p Real, or null if it needs none. An error if it needs one and
/// none fits.
static Expected<const Function *> hookFor(const Function &Real,
                                          const Module &Runtime) {
  StringRef Name = Real.getName();
  const char *Problem = nullptr;
  if (Name == "cudaLaunchCooperativeKernelMultiDevice")
    Problem = "it has no hook";
  for (const Function &Hook : Runtime) {
    StringRef Hooked = Hook.getName().split("_in_").first;
    if (!Hooked.consume_front(EntryPrefix))
      continue;
    if (Hooked == Name && fits(Hook, Real))
      return &Hook;
    if (Hooked == Name)
      Problem = Real.hasExternalWeakLinkage()
                    ? "it is declared weak"
                    : "its type is that of no CUDA that ptxguard knows";
    else if (!Problem && stemOf(Hooked) == stemOf(Name))
      Problem = "it is a form that ptxguard does not know";
  }
  if (Problem)
    return createStringError(Problem);
  return nullptr;
}

static void warnOfLostHook(Diagnostics &Diags, const Function &Real,
                           StringRef Problem) {
  auto Users = Real.users();
  auto Found = find_if(Users, IsaPred<Instruction>);
  const auto *Use = Found == Users.end() ? nullptr : cast<Instruction>(*Found);
  Diags.warn(Warning::Unsupported, Use ? Use->getFunction() : nullptr,
             Use ? Use->getDebugLoc().get() : nullptr,
             "the host runtime does not see calls of '" + Real.getName() +
                 "', since " + Problem +
                 "; the kernels and allocations that they concern may go "
                 "without checks of global memory");
}

static void wrap(Function &Real, const Function *Hook) {
  Module &M = *Real.getParent();
  LLVMContext &C = M.getContext();
  Function *Wrapper = Function::createWithDefaultAttr(
      Real.getFunctionType(), GlobalValue::InternalLinkage,
      Real.getAddressSpace(), Real.getName() + ".guarded", &M);
  AttributeList Passing = Real.getAttributes().removeFnAttributes(C);
  Wrapper->setAttributes(Passing.addFnAttributes(
      C, AttrBuilder(C, Wrapper->getAttributes().getFnAttrs())));
  Wrapper->setCallingConv(Real.getCallingConv());
  Real.replaceAllUsesWith(Wrapper);

  IRBuilder<> Builder(BasicBlock::Create(C, "", Wrapper));
  SmallVector<Value *> Arguments(make_pointer_range(Wrapper->args()));
  FunctionCallee Target = &Real;
  if (Hook) {
    Arguments.push_back(&Real);
    Arguments.push_back(M.getOrInsertFunction((EntryPrefix + "find").str(),
                                              Builder.getPtrTy(),
                                              Builder.getPtrTy())
                            .getCallee());
    Target = M.getOrInsertFunction(Hook->getName(), Hook->getFunctionType());
  }
  CallInst *Call = Builder.CreateCall(Target, Arguments);
  Call->setAttributes(Passing);
  Call->setCallingConv(Real.getCallingConv());
  Builder.CreateCall(
      M.getOrInsertFunction((EntryPrefix + "poll").str(), Builder.getVoidTy()));
  Builder.CreateRet(Call->getType()->isVoidTy() ? nullptr : Call);
}

static bool makesGraphs(const Function *Real) {
  return Real->getName().starts_with("cudaStreamBeginCapture") ||
         Real->getName().starts_with("cudaGraph");
}

/// The driver's size of an allocation includes its padding. The last two reach
/// any function of the driver.
static bool mayAskForSizes(const Function &F) {
  return any_of(ArrayRef<StringRef>{"cuMemGetAddressRange",
                                    "cuPointerGetAttribute",
                                    "cudaGetDriverEntryPoint", "dlsym"},
                [&](StringRef Stem) { return F.getName().starts_with(Stem); });
}

/// The runtime asks whether such a function exists.
static void defineMark(Module &M, StringRef Name) {
  LLVMContext &C = M.getContext();
  Function *Mark = Function::Create(
      FunctionType::get(Type::getVoidTy(C), /*isVarArg=*/false),
      GlobalValue::WeakAnyLinkage, Name, M);
  ReturnInst::Create(C, BasicBlock::Create(C, "", Mark));
}

/// \p Runtime is the work of PrecompileRuntime.cpp.
static void linkRuntime(Module &M, std::unique_ptr<Module> Runtime) {
  // A weak reference in assembly would weaken the program's own as well.
  for (const Function &Import : *Runtime)
    if (const Function *Own = M.getFunction(Import.getName());
        Import.hasExternalWeakLinkage() &&
        (!Own || Own->hasExternalWeakLinkage() || Own->hasLocalLinkage()))
      Runtime->appendModuleInlineAsm((".weak " + Import.getName()).str());
  // The linker diagnoses its own failures.
  Linker::linkModules(M, std::move(Runtime));
}

static bool isRouted(const Module &M) {
  return M.getFunction((EntryPrefix + "poll").str()) ||
         M.getFunction((OldEntryPrefix + "poll").str());
}

static Triple targetOfRuntime() {
  return Triple(cantFail(getBitcodeTargetTriple(
      MemoryBufferRef(bitcode::HostRuntime(), "ptxguard runtime"))));
}

bool ptxguard::canBeRouted(const Module &M) {
  const Triple Ours = targetOfRuntime(), &Theirs = M.getTargetTriple();
  return Theirs.getArch() == Ours.getArch() && Theirs.getOS() == Ours.getOS() &&
         !isRouted(M);
}

SmallVector<Function *> ptxguard::findHooked(Module &M) {
  SmallVector<Function *> Called(
      make_pointer_range(make_filter_range(M, isCUDAFunction)));
  if (Called.empty())
    return Called;
  std::unique_ptr<Module> Runtime =
      cantFail(loadRuntime(bitcode::HostRuntime(), M));
  erase_if(Called, [&](Function *Real) {
    return !expectedToOptional(hookFor(*Real, *Runtime)).value_or(nullptr);
  });
  return Called;
}

PreservedAnalyses RouteLaunchesPass::run(Module &M, ModuleAnalysisManager &) {
  if (M.getTargetTriple().isNVPTX() || isRouted(M))
    return PreservedAnalyses::all();
  SmallVector<Function *> Called(
      make_pointer_range(make_filter_range(M, isCUDAFunction)));
  // A module may only launch the kernels of others.
  bool HasSites = M.getFunction((EntryPrefix + "enter").str()) ||
                  M.getFunction((EntryPrefix + "leave").str());
  if (Called.empty() && !HasSites)
    return PreservedAnalyses::all();

  Diagnostics Diags(M, Opts);
  if (!canBeRouted(M)) {
    Diags.warn(Warning::Unsupported, nullptr, nullptr,
               "the host runtime was built for " + targetOfRuntime().str() +
                   ", not '" + M.getTargetTriple().str() +
                   "', so global memory is not checked");
    return PreservedAnalyses::all();
  }

  std::unique_ptr<Module> Runtime =
      cantFail(loadRuntime(bitcode::HostRuntime(), M));
  for (Function *Real : Called) {
    const Function *Hook = nullptr;
    if (Error Problem = hookFor(*Real, *Runtime).moveInto(Hook))
      warnOfLostHook(Diags, *Real, toString(std::move(Problem)));
    if (canBeWrapped(*Real))
      wrap(*Real, Hook);
  }
  if (!HasSites &&
      none_of(Called, [](Function *Real) { return canBeWrapped(*Real); }))
    return PreservedAnalyses::all();
  if (any_of(Called, makesGraphs))
    defineMark(M, "__ptxguard_makes_graphs");
  if (any_of(M, mayAskForSizes))
    defineMark(M, "__ptxguard_asks_for_sizes");
  linkRuntime(M, std::move(Runtime));
  return PreservedAnalyses::none();
}

void ptxguard::printHost(Module &M, const Options &, ModuleAnalysisManager &) {
  errs() << "CUDA calls" << (isRouted(M) ? ", already routed:\n" : ":\n");
  std::unique_ptr<Module> Runtime =
      cantFail(loadRuntime(bitcode::HostRuntime(), M));
  for (const Function &Real : make_filter_range(M, isCUDAFunction)) {
    errs() << "  '" << Real.getName() << "': ";
    if (Expected<const Function *> Hook = hookFor(Real, *Runtime); !Hook)
      errs() << "not seen, since " << toString(Hook.takeError());
    else
      errs() << (*Hook ? "goes through " + (*Hook)->getName().str()
                       : "needs no hook");
    errs() << (canBeWrapped(Real) ? "; faults are polled for after it\n"
                                  : "\n");
  }
}
