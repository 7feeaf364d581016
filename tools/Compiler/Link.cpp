//===- Link.cpp - From inputs to one module -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Compiler/Link.h"
#include "Compiler/Message.h"
#include "Compiler/Toolkit.h"
#include "NVPTX/Target.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Transforms/IPO/Internalize.h"

using namespace llvm;
using namespace ptxguard;

Error ptxguard::linkInto(Module &Program, std::unique_ptr<Module> Part) {
  std::string Name = Part->getName().str();
  if (Linker::linkModules(Program, std::move(Part)))
    return errorIn(Name, "cannot link this module with those before it");
  return Error::success();
}

void ptxguard::mergeCompileUnits(Module &Program) {
  auto IsEmitted = [](const DICompileUnit *Unit) {
    return Unit && (Unit->getEmissionKind() == DICompileUnit::FullDebug ||
                    Unit->getEmissionKind() == DICompileUnit::LineTablesOnly);
  };
  if (count_if(Program.debug_compile_units(), IsEmitted) < 2)
    return;
  DebugInfoFinder Found;
  Found.processModule(Program);
  DICompileUnit *Kept = *find_if(Found.compile_units(), IsEmitted);
  for (DISubprogram *Function : Found.subprograms())
    if (IsEmitted(Function->getUnit()))
      Function->replaceUnit(Kept);

  NamedMDNode *Units = Program.getNamedMetadata("llvm.dbg.cu");
  Units->clearOperands();
  SmallVector<Metadata *> Variables;
  for (DICompileUnit *Unit : Found.compile_units()) {
    if (IsEmitted(Unit))
      append_range(Variables, Unit->getGlobalVariables());
    if (Unit == Kept || !IsEmitted(Unit))
      Units->addOperand(Unit);
  }
  Kept->replaceGlobalVariables(MDTuple::get(Program.getContext(), Variables));
}

static Expected<std::unique_ptr<Module>> openLibdevice(std::string Path,
                                                       LLVMContext &Context) {
  if (Path.empty()) {
    Expected<Toolkit> Found = Toolkit::find();
    if (!Found)
      return Found.takeError();
    Path = Found->libdevice();
  }
  if (sys::fs::file_status Status;
      !sys::fs::status(Path, Status) && sys::fs::is_other(Status))
    return errorIn(Path, "it is a pipe or a device, not a file");
  auto File = MemoryBuffer::getFile(Path);
  if (!File)
    return createFileError(Path, File.getError());
  auto Library = getOwningLazyBitcodeModule(std::move(*File), Context);
  if (!Library)
    return createFileError(Path, Library.takeError());
  return Library;
}

Error ptxguard::linkLibdevice(Module &Program, StringRef Path) {
  auto Needed = find_if(Program, [](const Function &F) {
    return F.isDeclaration() && !F.use_empty() &&
           F.getName().starts_with("__nv_");
  });
  if (Needed == Program.end())
    return Error::success();

  auto Library = openLibdevice(Path.str(), Program.getContext());
  if (!Library)
    return errorIn(Program.getName(), Needed->getName() + " needs libdevice: " +
                                          toString(Library.takeError()));
  (*Library)->setTargetTriple(Program.getTargetTriple());
  (*Library)->setDataLayout(Program.getDataLayout());
  if (Linker::linkModules(Program, std::move(*Library), Linker::LinkOnlyNeeded,
                          [](Module &M, const StringSet<> &Linked) {
                            internalizeModule(M, [&](const GlobalValue &V) {
                              return !Linked.contains(V.getName());
                            });
                          }))
    return errorIn(Program.getName(), "cannot link libdevice");
  return Error::success();
}

void ptxguard::internalizeDeviceFunctions(Module &Program) {
  if (none_of(Program, isKernel))
    return;
  // The host finds variables, like kernels, by name.
  internalizeModule(Program, [](const GlobalValue &V) {
    const auto *F = dyn_cast<Function>(&V);
    return !F || isKernel(*F);
  });
}
