//===- Executor.cpp - Running NVPTX modules on the host -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Executor/Executor.h"
#include "Executor/Pipeline.h"
#include "Executor/Retarget.h"
#include "ptxguard/Options.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/TargetParser/Host.h"
#include <cstring>
#include <ostream>

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::exec;

namespace {
struct RemarkCollector : DiagnosticHandler {
  explicit RemarkCollector(std::vector<Remark> &Into) : Into(Into) {}

  bool isAnalysisRemarkEnabled(StringRef Pass) const override {
    return Pass == "ptxguard-check-bounds";
  }
  bool handleDiagnostics(const DiagnosticInfo &Info) override {
    const auto *R = dyn_cast<OptimizationRemarkAnalysis>(&Info);
    if (!R || !isAnalysisRemarkEnabled(R->getPassName()))
      return false;
    Into.push_back({R->getRemarkName().str(), R->getFunction().getName().str(),
                    R->getLocation().getLine()});
    return true;
  }

  std::vector<Remark> &Into;
};
} // namespace

static Expected<std::unique_ptr<orc::LLJIT>> createJIT() {
  [[maybe_unused]] static const bool Initialised =
      !InitializeNativeTarget() && !InitializeNativeTargetAsmPrinter();
  orc::JITTargetMachineBuilder Host{Triple(sys::getProcessTriple())};
  Host.setCodeGenOptLevel(CodeGenOptLevel::None);
  Host.getOptions().TrapUnreachable = true;
  return orc::LLJITBuilder()
      .setJITTargetMachineBuilder(std::move(Host))
      .setPlatformSetUp(orc::setUpInactivePlatform)
      .create();
}

Program::Program() = default;
Program::Program(Program &&) noexcept = default;
Program &Program::operator=(Program &&) noexcept = default;
Program::~Program() = default;

Expected<Program> Program::compile(StringRef IR, StringRef Pipeline,
                                   StringRef OptionList) {
  Program P;
  Options Opts;
  if (Error E = Opts.parse(OptionList))
    return E;
  Opts.OnDiagnostic = [&](const Diagnostic &D) { P.Warnings.push_back(D); };

  auto Context = std::make_unique<LLVMContext>();
  Context->setDiagnosticHandler(std::make_unique<RemarkCollector>(P.Remarks));
  SMDiagnostic Problem;
  std::unique_ptr<Module> M = parseAssemblyString(IR, Problem, *Context);
  if (!M)
    return createStringError("line " + Twine(Problem.getLineNo()) + ": " +
                             Problem.getMessage());
  if (Error E = runPipeline(*M, Pipeline, Opts))
    return E;
  Context->setDiagnosticHandler(std::make_unique<DiagnosticHandler>());

  Expected<Retargeted> Layout = retarget(*M);
  if (!Layout)
    return Layout.takeError();
  P.Globals = std::move(Layout->Globals);
  SmallVector<StringRef> Initialised;
  for (StringRef Name : P.Globals.keys())
    if (M->getNamedGlobal((Name + ImageSuffix).str()))
      Initialised.push_back(Name);

  if (Error E = createJIT().moveInto(P.JIT))
    return E;
  M->setTargetTriple(P.JIT->getTargetTriple());
  M->setDataLayout(P.JIT->getDataLayout());
  if (Error E = P.JIT->addIRModule({std::move(M), std::move(Context)}))
    return E;

  for (StringRef Name : Initialised) {
    Expected<orc::ExecutorAddr> Image =
        P.JIT->lookup((Name + ImageSuffix).str());
    if (!Image)
      return Image.takeError();
    P.Images[Name] = Image->toPtr<void *>();
    std::memcpy(P.global(Name)->data(), P.Images[Name], P.global(Name)->size());
  }
  for (auto &[Name, Sizes] : Layout->ParameterSizes) {
    Expected<orc::ExecutorAddr> Entry =
        P.JIT->lookup((Name + EntrySuffix).str());
    if (!Entry)
      return Entry.takeError();
    P.Kernels[Name] = {Entry->toPtr<decltype(Kernel::Entry)>(), Sizes};
  }
  return P;
}

Expected<Program> Program::compileFile(StringRef Name, StringRef Pipeline,
                                       StringRef OptionList) {
  std::string Path = (PTXGUARD_KERNEL_FOLDER "/" + Name + ".ll").str();
  ErrorOr<std::unique_ptr<MemoryBuffer>> File = MemoryBuffer::getFile(Path);
  if (!File)
    return createFileError(Path, File.getError());
  return compile((*File)->getBuffer(), Pipeline, OptionList);
}

void Program::reset() {
  for (const auto &[Name, Memory] : Globals)
    if (const void *Image = Images.lookup(Name))
      std::memcpy(Memory->data(), Image, Memory->size());
    else
      std::memset(Memory->data(), 0, Memory->size());
}

const Kernel *Program::kernel(StringRef Name) const {
  auto Found = Kernels.find(Name);
  return Found == Kernels.end() ? nullptr : &Found->second;
}

const Buffer *Program::global(StringRef Name) const {
  auto Found = Globals.find(Name);
  return Found == Globals.end() ? nullptr : Found->second.get();
}

const Kernel &Program::kernelTaking(StringRef Name,
                                    ArrayRef<size_t> Sizes) const {
  const Kernel *Found = kernel(Name);
  if (!Found || ArrayRef(Found->ParameterSizes) != Sizes)
    reportFatalUsageError("no kernel '" + Name + "' takes such arguments");
  return *Found;
}

std::ostream &exec::operator<<(std::ostream &OS, const Outcome &Result) {
  static constexpr const char *Endings[] = {
      "finished", "trapped", "failed an assertion", "crashed", "hung"};
  OS << "the grid " << Endings[Result.End];
  if (!Result.Detail.empty())
    OS << ": " << Result.Detail;
  if (!Result.Output.empty())
    OS << "\nand printed:\n" << Result.Output;
  return OS;
}
