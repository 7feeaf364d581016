//===- Compat.h - What differs between the supported LLVMs ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Only this file asks which LLVM it is compiled with. Add to it only what has
// no spelling that each release accepts. scripts/test-llvm tries the older one.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_SUPPORT_COMPAT_H
#define PTXGUARD_SUPPORT_COMPAT_H

#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/Module.h"
#include "llvm/TargetParser/Triple.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

#if LLVM_VERSION_MAJOR >= 22
#include "llvm/Plugins/PassPlugin.h"
#define PTXGUARD_CLANG_HAS_CLUSTER_DIMS

namespace ptxguard::compat {
using PtrToAddrOperator = llvm::PtrToAddrOperator;
inline constexpr bool FusesLoadsAcrossGaps = true;

inline std::string dataLayoutOf(const llvm::Triple &NVPTX64) {
  return NVPTX64.computeDataLayout();
}

/// With 32-bit pointers to shared, constant and local memory.
inline std::string shortDataLayoutOf(const llvm::Triple &NVPTX64) {
  return NVPTX64.computeDataLayout("shortptr");
}

inline llvm::SCEVExpander makeExpander(llvm::ScalarEvolution &SE) {
  return llvm::SCEVExpander(SE, "bounds", /*PreserveLCSSA=*/false);
}

inline llvm::Value *readDynamicSharedSize(llvm::IRBuilderBase &Builder) {
  return Builder.CreateIntrinsic(
      llvm::Intrinsic::nvvm_read_ptx_sreg_dynamic_smem_size, {});
}
} // namespace ptxguard::compat
#else
#include "llvm/Passes/PassPlugin.h"

namespace ptxguard::compat {
using PtrToAddrOperator = llvm::PtrToIntOperator;
inline constexpr bool FusesLoadsAcrossGaps = false;

inline std::string dataLayoutOf(const llvm::Triple &) {
  return "e-p6:32:32-i64:64-i128:128-v16:16-v32:32-n16:32:64";
}

inline std::string shortDataLayoutOf(const llvm::Triple &) {
  return "e-p3:32:32-p4:32:32-p5:32:32-p6:32:32-p7:32:32-i64:64-i128:128-v16:"
         "16-v32:32-n16:32:64";
}

inline llvm::SCEVExpander makeExpander(llvm::ScalarEvolution &SE) {
  return llvm::SCEVExpander(SE, SE.getDataLayout(), "bounds",
                            /*PreserveLCSSA=*/false);
}

inline llvm::Value *readDynamicSharedSize(llvm::IRBuilderBase &Builder) {
  llvm::CallInst *Read = Builder.CreateCall(llvm::InlineAsm::get(
      llvm::FunctionType::get(Builder.getInt32Ty(), /*isVarArg=*/false),
      "mov.u32 $0, %dynamic_smem_size;", "=r", /*hasSideEffects=*/false));
  Read->setDoesNotAccessMemory();
  return Read;
}
} // namespace ptxguard::compat
#endif

// LLVM 21 lists a kernel's `__grid_constant__` parameters apart from it, as
// `!{ptr @kernel, !"grid_constant", !{i32 1, ...}}`. 22 has an attribute.
namespace ptxguard::compat {
inline llvm::SmallVector<llvm::MDNode *>
annotationsOf(const llvm::Function &F) {
  llvm::SmallVector<llvm::MDNode *> Own;
  if (auto *All = F.getParent()->getNamedMetadata("nvvm.annotations"))
    for (llvm::MDNode *Each : All->operands())
      if (Each->getNumOperands() > 2 &&
          llvm::mdconst::dyn_extract_or_null<llvm::Function>(
              Each->getOperand(0)) == &F)
        Own.push_back(Each);
  return Own;
}

inline bool isGridConstant(const llvm::Argument &Parameter) {
  for (llvm::MDNode *Each : annotationsOf(*Parameter.getParent()))
    if (auto *List = llvm::dyn_cast_or_null<llvm::MDNode>(Each->getOperand(2));
        List && Each->getOperand(1).equalsStr("grid_constant"))
      for (llvm::Metadata *Item : List->operands())
        if (auto *Number =
                llvm::mdconst::dyn_extract_or_null<llvm::ConstantInt>(Item);
            Number && Number->equalsInt(Parameter.getArgNo() + 1))
          return true;
  return Parameter.hasAttribute("nvvm.grid_constant");
}

inline llvm::Function *cloneKernel(llvm::Function *Kernel,
                                   llvm::ValueToValueMapTy &Copies) {
  llvm::Function *Copy = CloneFunction(Kernel, Copies);
  for (llvm::MDNode *Each : annotationsOf(*Kernel)) {
    llvm::SmallVector<llvm::Metadata *> Parts(Each->operands());
    Parts[0] = llvm::ValueAsMetadata::get(Copy);
    Copy->getParent()
        ->getNamedMetadata("nvvm.annotations")
        ->addOperand(llvm::MDNode::get(Copy->getContext(), Parts));
  }
  return Copy;
}
} // namespace ptxguard::compat

#endif // PTXGUARD_SUPPORT_COMPAT_H
