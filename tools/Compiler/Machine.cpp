//===- Machine.cpp - The GPU and the PTX version --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Compiler/Machine.h"
#include "Compiler/CompileOptions.h"
#include "Compiler/Message.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/NVPTXAddrSpace.h"
#include "llvm/Support/TargetSelect.h"
#include <mutex>

using namespace llvm;
using namespace ptxguard;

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

bool ptxguard::hasShortPointers(const Module &M) {
  return M.getDataLayout().getPointerSizeInBits(
             NVPTXAS::ADDRESS_SPACE_SHARED) == 32 &&
         M.getDataLayout().getPointerSizeInBits() == 64;
}

Expected<std::unique_ptr<TargetMachine>>
ptxguard::createMachine(const Module &M, const CompileOptions &Opts) {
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
  // A machine takes the size of its pointers from a global, as it is made.
  static std::mutex Making;
  // If LLVM gives up below, no destructor runs until the job's thread ends.
  static thread_local std::unique_lock Held(Making, std::defer_lock);
  std::lock_guard UntilMade(Held);
  auto &IsShort = *static_cast<cl::opt<bool> *>(
      cl::getRegisteredOptions().lookup("nvptx-short-ptr"));
  IsShort = hasShortPointers(M);
  // LLVM prints a warning and goes on when it meets a name it does not know.
  std::unique_ptr<TargetMachine> Generic(NVPTX->createTargetMachine(
      M.getTargetTriple(), "", "", TargetOptions(), std::nullopt));
  const MCSubtargetInfo *Known = Generic->getMCSubtargetInfo();
  if (!Known->isCPUStringValid(Arch))
    return createStringError("unknown GPU architecture '" + Arch + "'");
  std::string Feature = choosePTXFeature(M, Arch, Opts);
  if (!Feature.empty() &&
      none_of(Known->getAllProcessorFeatures(), [&](const auto &Entry) {
        return Feature.substr(1) == Entry.Key;
      }))
    return createStringError("unknown PTX version '" + Feature.substr(1) + "'");

  TargetOptions Settings;
  Settings.AllowFPOpFusion = Opts.FusesOnlyMarked   ? FPOpFusion::Standard
                             : Opts.FuseMultiplyAdd ? FPOpFusion::Fast
                                                    : FPOpFusion::Strict;
  return std::unique_ptr<TargetMachine>(NVPTX->createTargetMachine(
      M.getTargetTriple(), Arch, Feature, Settings, std::nullopt, std::nullopt,
      *CodeGenOpt::getLevel(Opts.OptLevel)));
}

void ptxguard::retarget(Module &M, const TargetMachine &Machine) {
  for (Function &F : M) {
    if (F.isDeclaration())
      continue;
    F.addFnAttr("target-cpu", Machine.getTargetCPU());
    F.addFnAttr("target-features", Machine.getTargetFeatureString());
  }
}
