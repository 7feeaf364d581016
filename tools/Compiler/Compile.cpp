//===- Compile.cpp - From IR to guarded PTX -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Compiler/Compile.h"
#include "Compiler/FloatModes.h"
#include "Compiler/Input.h"
#include "Compiler/Isolation.h"
#include "Compiler/Link.h"
#include "Compiler/NVVMDialect.h"
#include "Support/SourcePlace.h"
#include "ptxguard/Passes.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;
using namespace ptxguard;

static Message messageAt(const SourceLocation &Where, Message::Kind Level,
                         StringRef Text) {
  Message M = Message::error(Where.File, Text);
  M.Level = Level;
  M.Directory = Where.Directory;
  M.Line = Where.Line;
  M.Column = Where.Column;
  return M;
}

static Message convert(const Diagnostic &D) {
  Message M =
      messageAt(D.Location,
                D.Level == Severity::Error ? Message::Error : Message::Warning,
                D.Message);
  M.Name = warningName(D.Id);
  M.Function = D.Function;
  for (const Diagnostic::Note &Note : D.Notes)
    M.Notes.push_back(messageAt(Note.Location, Message::Note, Note.Message));
  return M;
}

static Message convert(const DiagnosticInfoWithLocationBase &Info,
                       StringRef Text) {
  SourceLocation Where;
  if (Info.isLocationAvailable()) {
    StringRef File;
    Info.getLocation(File, Where.Line, Where.Column);
    Where.File = File;
    std::string Absolute = Info.getAbsolutePath();
    if (StringRef Directory = Absolute; Directory.consume_back(File))
      Where.Directory = Directory;
  }
  Message M = messageAt(Where, Message::Error, Text);
  M.Function = displayName(Info.getFunction());
  return M;
}

static Message convert(const DiagnosticInfo &Info) {
  Message M;
  if (const auto *Remark = dyn_cast<DiagnosticInfoIROptimization>(&Info)) {
    M = convert(*Remark, Remark->getMsg());
    M.Symbol = Remark->getFunction().getName();
    if (StringRef Pass = Remark->getPassName(); Pass.consume_front("ptxguard-"))
      M.Name = (Pass + "/" + Remark->getRemarkName()).str();
    for (const auto &Argument : Remark->getArgs())
      if (Argument.Key != "String")
        M.Arguments.emplace_back(Argument.Key, Argument.Val);
  } else if (const auto *Refusal = dyn_cast<DiagnosticInfoUnsupported>(&Info)) {
    M = convert(*Refusal, Refusal->getMessage().str());
  } else {
    raw_string_ostream OS(M.Text);
    DiagnosticPrinterRawOStream Printer(OS);
    Info.print(Printer);
  }
  M.Level = Info.getSeverity() == DS_Error     ? Message::Error
            : Info.getSeverity() == DS_Warning ? Message::Warning
                                               : Message::Remark;
  return M;
}

namespace {
/// Takes everything that LLVM would otherwise print.
struct Collector : DiagnosticHandler {
  Collector(std::vector<Message> &Messages, bool Remarks)
      : Messages(Messages), Remarks(Remarks) {}

  bool isAnyRemarkEnabled() const override { return Remarks; }
  bool isAnalysisRemarkEnabled(StringRef Pass) const override {
    return Remarks && Pass.starts_with("ptxguard");
  }
  bool isMissedOptRemarkEnabled(StringRef Pass) const override {
    return isAnalysisRemarkEnabled(Pass);
  }
  bool isPassedOptRemarkEnabled(StringRef Pass) const override {
    return isAnalysisRemarkEnabled(Pass);
  }

  bool handleDiagnostics(const DiagnosticInfo &Info) override {
    const auto *Remark = dyn_cast<DiagnosticInfoOptimizationBase>(&Info);
    if (!Remark || isAnalysisRemarkEnabled(Remark->getPassName()))
      Messages.push_back(convert(Info));
    return true;
  }

  std::vector<Message> &Messages;
  bool Remarks;
};
} // namespace

/// The value that clang recorded for the functions of \p M, if it made them.
static StringRef recordedAttribute(const Module &M, StringRef Name) {
  for (const Function &F : M)
    if (F.hasFnAttribute(Name))
      return F.getFnAttribute(Name).getValueAsString();
  return "";
}

/// The feature that selects the PTX version. Without one, LLVM takes the first
/// version that has the architecture.
static std::string choosePTXFeature(const Module &M, StringRef Arch,
                                    const CompileOptions &Opts) {
  if (Opts.PTXVersion)
    return "+ptx" + std::to_string(Opts.PTXVersion);
  if (Arch == recordedAttribute(M, "target-cpu"))
    for (StringRef Name : split(recordedAttribute(M, "target-features"), ','))
      if (Name.starts_with("+ptx"))
        return Name.str();
  // Every CUDA 12 driver loads version 8.0, which has all these architectures.
  unsigned Number = 0;
  Arch.drop_front(strlen("sm_")).consumeInteger(10, Number);
  return Number <= 90 && Number != 88 ? "+ptx80" : "";
}

static Expected<std::unique_ptr<TargetMachine>>
createMachine(const Module &M, const CompileOptions &Opts) {
  static const Target *const NVPTX = [&] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    std::string Ignored;
    return TargetRegistry::lookupTarget(M.getTargetTriple(), Ignored);
  }();

  StringRef Arch = Opts.Arch;
  if (Arch.empty())
    Arch = recordedAttribute(M, "target-cpu");
  if (Arch.empty())
    Arch = Opts.FallbackArch;
  if (Arch.empty())
    return errorIn(M.getName(), "the module names no GPU architecture; give "
                                "one, such as sm_90, as the option 'arch'");
  // LLVM prints a warning and goes on when it meets a name it does not know.
  std::unique_ptr<MCSubtargetInfo> Known(
      NVPTX->createMCSubtargetInfo(M.getTargetTriple(), "", ""));
  if (!Known->isCPUStringValid(Arch))
    return createStringError("unknown GPU architecture '" + Arch + "'");
  std::string Feature = choosePTXFeature(M, Arch, Opts);
  if (!Feature.empty() &&
      none_of(Known->getAllProcessorFeatures(), [&](const auto &Entry) {
        return Feature.substr(1) == Entry.Key;
      }))
    return createStringError("unknown PTX version '" + Feature.substr(1) + "'");

  TargetOptions Settings;
  Settings.AllowFPOpFusion =
      Opts.FuseMultiplyAdd ? FPOpFusion::Fast : FPOpFusion::Strict;
  return std::unique_ptr<TargetMachine>(NVPTX->createTargetMachine(
      M.getTargetTriple(), Arch, Feature, Settings, std::nullopt, std::nullopt,
      *CodeGenOpt::getLevel(Opts.OptLevel)));
}

/// Records the target in each function, where the passes and the inliner look.
static void retarget(Module &M, const TargetMachine &Machine) {
  for (Function &F : M) {
    if (F.isDeclaration())
      continue;
    F.addFnAttr("target-cpu", Machine.getTargetCPU());
    F.addFnAttr("target-features", Machine.getTargetFeatureString());
  }
}

static void guardAndOptimize(Module &M, TargetMachine &Machine,
                             const CompileOptions &Opts,
                             std::vector<Message> &Messages) {
  Options PassOpts;
  PassOpts.Relocatable = Opts.Relocatable;
  for (const std::string &Setting : Opts.PassOptions)
    cantFail(PassOpts.parse(Setting));
  PassOpts.OnDiagnostic = [&](const Diagnostic &D) {
    Messages.push_back(convert(D));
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
  Builder.buildPerModuleDefaultPipeline(Levels[Opts.OptLevel]).run(M, Modules);

  std::string Problems;
  raw_string_ostream OS(Problems);
  if (verifyModule(M, &OS))
    reportFatalInternalError("the guarded module is not valid: " +
                             StringRef(Problems).take_front(1000));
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
  Context.setDiagnosticHandler(
      std::make_unique<Collector>(Result.Messages, Opts.Remarks));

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
