//===- KernelAttributes.cpp - What nvcc's attributes say of a kernel ------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "FrontEnd/FrontEnd.h"
#include "NVPTX/Target.h"
#include "Support/Annotations.h"
#include "Support/SourcePlace.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace ptxguard;

bool ptxguard::applyKernelAttributes(Module &M) {
  return takeAnnotations(M, [&](SourceAnnotation A) {
    auto *Kernel = dyn_cast_if_present<Function>(A.Symbol);
    if (Kernel && A.Text == "ptxguard_maxnreg" && A.Numbers.size() == 1) {
      Kernel->addFnAttr("nvvm.maxnreg", utostr(A.Numbers.front()));
      return true;
    }
    if (!Kernel || A.Text != "ptxguard_cluster_dims")
      return false;
    // The back end would leave the directive out.
    if (unsigned Number = smVersionOf(*Kernel); Number && Number < 90)
      M.getContext().emitError(
          displayName(*Kernel) +
          " has __cluster_dims__, which needs sm_90 or later, not sm_" +
          Twine(Number));
    // Zeros leave the size to the launch.
    A.Numbers.resize(3, !A.Numbers.empty());
    Kernel->addFnAttr(
        "nvvm.cluster_dim",
        formatv("{0},{1},{2}", A.Numbers[0], A.Numbers[1], A.Numbers[2]).str());
    return true;
  });
}
