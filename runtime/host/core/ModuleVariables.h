//===- ModuleVariables.h - The constant variables of modules --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// CUDA loads a kernel at its first launch, and from then on no copy starts
// until the kernels that already run have ended. A launch must not wait for
// those, so the manifests of a module are all read together, before its first
// kernel runs.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_CORE_MODULEVARIABLES_H
#define PTXGUARD_HOST_CORE_MODULEVARIABLES_H

#include "host/core/Transfers.h"

namespace ptxguard::host {

/// Another module may get the handle and the addresses of one that has been
/// unloaded, but never the driver's ids of its variables.
struct Variable {
  /// 0 if the driver gives none.
  unsigned long long Id = 0;
  CUdeviceptr Address = 0;

  static Variable at(const Driver &CUDA, CUdeviceptr Address);
  bool operator<(const Variable &Other) const {
    return std::pair(Id, Address) < std::pair(Other.Id, Other.Address);
  }
};

/// Writes \p Name and \p Suffix to \p Out, as a string.
[[nodiscard]] bool joinName(const char *Name, const char *Suffix,
                            Array<char> &Out);

/// Not thread-safe. The context must be current.
class ModuleVariables {
public:
  ModuleVariables(const Driver &CUDA, Transfers &Copier)
      : CUDA(CUDA), Copier(Copier) {}

  /// Reads and visits the manifests of \p Module, the first time that it is
  /// given.
  CUresult
  readManifests(CUmodule Module,
                FunctionRef<void(CUdeviceptr, const char *, size_t)> Visit);

  /// Copies the manifest of \p Kernel, if that has been read.
  [[nodiscard]] bool recall(CUfunction Kernel, Array<char> &Out) const;

  /// Leaves \p Out empty if \p Kernel has no variable with \p Suffix.
  CUresult read(CUmodule Module, const char *Kernel, const char *Suffix,
                Array<char> &Out);

private:
  struct Held {
    CUfunction Kernel;
    Variable Which;
    /// Where its copy lies in Contents.
    size_t Offset, Bytes;

    bool operator<(const Held &Other) const {
      return std::less()(Kernel, Other.Kernel);
    }
  };

  CUresult locate(CUmodule Module, const char *Kernel, const char *Suffix,
                  Held &Out) const;

  const Driver &CUDA;
  Transfers &Copier;
  /// Both in order.
  Array<CUmodule> Modules;
  Array<Held> Copies;
  Array<char> Contents;
};

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_MODULEVARIABLES_H
