//===- Compile.cpp - From IR to guarded PTX -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Compiler/Compile.h"
#include "Compiler/Collector.h"
#include "Compiler/FloatModes.h"
#include "Compiler/Input.h"
#include "Compiler/Isolation.h"
#include "Compiler/Link.h"
#include "Compiler/Machine.h"
#include "Compiler/NVVMDialect.h"
#include "Compiler/NarrowStores.h"
#include "NVPTX/Target.h"
#include "ptxguard/Passes.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Passes/PassBuilder.h"

using namespace llvm;
using namespace ptxguard;

static void guardAndOptimize(Module &M, TargetMachine &Machine,
                             const CompileOptions &Opts,
                             std::vector<Message> &Messages) {
  Options PassOpts;
  PassOpts.Relocatable = Opts.Relocatable;
  if (Opts.Language) {
    PassOpts.Language = *Opts.Language;
    PassOpts.LibraryPaths.clear();
  }
  for (StringRef Setting : Opts.PassOptions)
    // An ignore list may have changed since it was first read.
    if (Error E =
            PassOpts.set(Setting.split('=').first, Setting.split('=').second))
      return Messages.push_back(toMessage(std::move(E)));
  PassOpts.OnDiagnostic = [&](const Diagnostic &D) {
    Messages.push_back(toMessage(D));
  };

  LoopAnalysisManager Loops;
  FunctionAnalysisManager Functions;
  CGSCCAnalysisManager CallGraph;
  ModuleAnalysisManager Modules;
  PipelineTuningOptions Tuning;
  Tuning.SLPVectorization = Opts.OptLevel > 1;
  PassBuilder Builder(&Machine, Tuning);
  registerPasses(Builder, PassOpts);
  Builder.registerModuleAnalyses(Modules);
  Builder.registerCGSCCAnalyses(CallGraph);
  Builder.registerFunctionAnalyses(Functions);
  Builder.registerLoopAnalyses(Loops);
  Builder.crossRegisterProxies(Loops, Functions, CallGraph, Modules);

  const OptimizationLevel Levels[] = {
      OptimizationLevel::O0, OptimizationLevel::O1, OptimizationLevel::O2,
      OptimizationLevel::O3};
  Builder
      .buildPerModuleDefaultPipeline(Levels[Opts.Optimizes ? Opts.OptLevel : 0])
      .run(M, Modules);

  std::string Problems;
  raw_string_ostream OS(Problems);
  if (verifyModule(M, &OS))
    reportFatalInternalError("the guarded module is not valid: " +
                             StringRef(Problems).take_front(1000));
}

/// Names the parameters that kernels know only as `%0`, `%1` and so on.
static void nameParameters(Module &M, const FrontEnd &Language) {
  for (Function &F : make_filter_range(M, isKernel))
    for (Argument &A : F.args())
      if (auto Found = Language.Names.find("%" + std::to_string(A.getArgNo()));
          !A.hasName() && Found != Language.Names.end())
        A.setName(Found->second);
}

static std::string emit(Module &M, TargetMachine &Machine, OutputKind Kind) {
  SmallString<0> Output;
  raw_svector_ostream OS(Output);
  if (Kind == OutputKind::IR) {
    M.print(OS, nullptr);
  } else if (Kind == OutputKind::Bitcode) {
    WriteBitcodeToFile(M, OS);
  } else if (Kind == OutputKind::PTX) {
    legacy::PassManager Passes;
    Passes.add(new TargetLibraryInfoWrapperPass(M.getTargetTriple()));
    Machine.addPassesToEmitFile(Passes, OS, nullptr,
                                CodeGenFileType::AssemblyFile);
    Passes.run(M);
    return copyBeforeNarrowStores(Output);
  }
  return std::string(Output);
}

namespace {
/// One compilation. Result.Status always holds what a failure now would mean.
struct Job {
  Expected<std::unique_ptr<Module>> readAll(LLVMContext &Context);
  Error run();
  bool hasErrors() const {
    return any_of(Result.Messages,
                  [](const Message &M) { return M.Level == Message::Error; });
  }

  ArrayRef<MemoryBufferRef> Inputs;
  const CompileOptions &Opts;
  Examiner Examine;
  Compilation Result;
  /// The input to name in a message that has no place of its own.
  StringRef Subject;
};
} // namespace

Expected<std::unique_ptr<Module>> Job::readAll(LLVMContext &Context) {
  std::unique_ptr<Module> Program;
  for (MemoryBufferRef Input : Inputs) {
    Subject = Input.getBufferIdentifier();
    Expected<std::unique_ptr<Module>> Part = readModule(Input, Context);
    if (!Part)
      return Part;
    if (Error E = lowerNVVMIntrinsics(**Part))
      return E;
    markConvergent(**Part);
    if (!Program)
      Program = std::move(*Part);
    else if (Error E = linkInto(*Program, std::move(*Part)))
      return E;
  }
  Subject = Inputs.front().getBufferIdentifier();
  mergeCompileUnits(*Program);
  return Program;
}

Error Job::run() {
  LLVMContext Context;
  collectMessages(Context, Opts.Remarks, Result.Messages);

  Result.Status = Compilation::InvalidInput;
  Expected<std::unique_ptr<Module>> Program = readAll(Context);
  if (!Program)
    return Program.takeError();
  Module &M = **Program;

  Result.Status = Compilation::InvalidOption;
  Expected<std::unique_ptr<TargetMachine>> Machine = createMachine(M, Opts);
  if (!Machine)
    return Machine.takeError();

  Result.Arch = (*Machine)->getTargetCPU();

  Result.Status = Compilation::Rejected;
  if (Error E = linkLibdevice(M, Opts.Libdevice))
    return E;
  if (!Opts.Relocatable)
    internalizeDeviceFunctions(M);
  if (Opts.Language)
    nameParameters(M, *Opts.Language);
  retarget(M, **Machine);
  lowerAggregateStores(M);
  applyFloatModes(M, Opts);
  guardAndOptimize(M, **Machine, Opts, Result.Messages);
  finishFloatModes(M, Opts);
  if (Examine)
    Examine(M, Result.Messages);
  if (hasErrors())
    return Error::success();
  std::string Output = emit(M, **Machine, Opts.Emit);
  if (!hasErrors()) {
    Result.Status = Compilation::Success;
    Result.Output = std::move(Output);
  }
  return Error::success();
}

Compilation ptxguard::compile(ArrayRef<MemoryBufferRef> Inputs,
                              const CompileOptions &Opts, Examiner Examine) {
  Job Work{Inputs, Opts, Examine, {}, Inputs.front().getBufferIdentifier()};
  Compilation &Result = Work.Result;
  if (Error Fatal = runIsolated([&] {
        if (Error E = Work.run())
          Result.Messages.push_back(toMessage(std::move(E)));
      })) {
    // LLVM also gives up on some bad input, and on a PTX version that is too
    // old for the architecture.
    if (Result.Status != Compilation::InvalidInput &&
        Result.Status != Compilation::InvalidOption)
      Result.Status = Compilation::Abandoned;
    Result.Output.clear();
    Result.Messages.push_back(toMessage(std::move(Fatal)));
  }
  for (Message &M : Result.Messages)
    if (M.File.empty())
      M.File = Work.Subject;
  return std::move(Result);
}
