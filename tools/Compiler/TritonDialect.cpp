//===- TritonDialect.cpp - From Triton's IR to a whole module -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Compiler/TritonDialect.h"
#include "Compiler/FloatModes.h"
#include "Compiler/Machine.h"
#include "Support/Compat.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Path.h"

using namespace llvm;

void ptxguard::adoptTritonModule(Module &M) {
  if (!M.getTargetTriple().empty() || !hasShortPointers(M) ||
      none_of(M, [](Function &F) {
        return F.getCallingConv() == CallingConv::PTX_Kernel;
      }))
    return;
  M.setTargetTriple(Triple("nvptx64-nvidia-cuda"));
  M.setDataLayout(compat::shortDataLayoutOf(M.getTargetTriple()));
  // Its paths are relative to their own folders, not to where it runs.
  DebugInfoFinder Found;
  Found.processModule(M);
  SmallSetVector<DIFile *, 4> Files;
  for (DIScope *Scope : concat<DIScope *const>(
           Found.scopes(), to_vector_of<DIScope *>(Found.subprograms())))
    Files.insert(Scope->getFile());
  for (DIFile *File : Files)
    if (File && sys::path::is_relative(File->getFilename())) {
      SmallString<128> Path = File->getDirectory();
      sys::path::append(Path, File->getFilename());
      File->replaceOperandWith(0, MDString::get(M.getContext(), Path));
    }
  answerPrecision(M, /*OfDivision=*/false, /*OfSqrt=*/false);
}
