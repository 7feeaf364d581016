//===- Target.h - Facts about NVPTX modules -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_NVPTX_TARGET_H
#define PTXGUARD_NVPTX_TARGET_H

#include "ptxguard/abi/Pool.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/InstrTypes.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/NVPTXAddrSpace.h"

namespace ptxguard {

/// Marks the functions that came from ptxguard's own runtime.
inline constexpr llvm::StringLiteral RuntimeAttribute = "ptxguard-runtime";

/// OpenMP's runtime decides which threads of a kernel run which code, and
/// describes each kernel in tables of its own, so the passes keep out.
inline bool isOpenMPDeviceModule(const llvm::Module &M) {
  return M.getTargetTriple().isNVPTX() && M.getModuleFlag("openmp-device");
}

inline bool isDeviceModule(const llvm::Module &M) {
  return M.getTargetTriple().isNVPTX() && !isOpenMPDeviceModule(M);
}

/// 90 if \p F names sm_90 or sm_90a as its target; 0 if it names none.
inline unsigned smVersionOf(const llvm::Function &F) {
  llvm::StringRef CPU = F.getFnAttribute("target-cpu").getValueAsString();
  unsigned Version = 0;
  return CPU.consume_front("sm_") && !CPU.consumeInteger(10, Version) ? Version
                                                                      : 0;
}

/// Whether \p F names a target that is older than sm_70.
inline bool isBeforeVolta(const llvm::Function &F) {
  unsigned Version = smVersionOf(F);
  return Version && Version < 70;
}

/// Reading IR turns the older `!nvvm.annotations` into this convention.
inline bool isKernel(const llvm::Function &F) {
  return F.getCallingConv() == llvm::CallingConv::PTX_Kernel;
}

/// The extents, x first, that \p Attribute of \p Kernel lists, such as
/// "nvvm.reqntid". Empty if it is absent, or not a list of positive numbers.
inline llvm::SmallVector<unsigned, 3>
launchExtents(const llvm::Function &Kernel, llvm::StringRef Attribute) {
  llvm::SmallVector<unsigned, 3> Extents;
  for (llvm::StringRef Text :
       llvm::split(Kernel.getFnAttribute(Attribute).getValueAsString(), ','))
    if (!llvm::to_integer(Text.trim(), Extents.emplace_back()) ||
        !Extents.back())
      return {};
  return Extents;
}

/// The most threads that a block of \p Kernel can have.
inline unsigned blockThreadLimit(const llvm::Function &Kernel) {
  unsigned Most = ABI::MaxBlockThreads;
  for (llvm::StringRef Bound : {"nvvm.maxntid", "nvvm.reqntid"}) {
    llvm::SmallVector<unsigned, 3> Extents = launchExtents(Kernel, Bound);
    unsigned Threads = 1;
    for (unsigned Extent : Extents)
      Threads = llvm::SaturatingMultiply(Threads, Extent);
    if (!Extents.empty())
      Most = std::min(Most, Threads);
  }
  return Most;
}

/// The most registers with which a block can have all its threads.
inline constexpr unsigned FullBlockRegisters = 64;

/// Whether \p Kernel has launch bounds, or a limit on its registers.
inline bool hasRegisterLimit(const llvm::Function &Kernel) {
  return Kernel.hasFnAttribute("nvvm.maxntid") ||
         Kernel.hasFnAttribute("nvvm.reqntid") ||
         Kernel.hasFnAttribute("nvvm.maxnreg");
}

/// Whether \p F is one of the functions that the driver supplies.
inline bool isSystemCall(const llvm::Function &F) {
  return F.isDeclaration() &&
         llvm::is_contained({"vprintf", "malloc", "free", "__assertfail"},
                            F.getName());
}

/// Whether \p F has a body that came from the user's program.
inline bool isUserCode(const llvm::Function &F) {
  return !F.isDeclaration() && !F.hasFnAttribute(RuntimeAttribute);
}

} // namespace ptxguard

#endif // PTXGUARD_NVPTX_TARGET_H
