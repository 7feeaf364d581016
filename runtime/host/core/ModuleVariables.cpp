//===- ModuleVariables.cpp - The constant variables of modules ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/ModuleVariables.h"
#include "ptxguard/abi/Manifest.h"

#include <cstdio>

using namespace ptxguard;
using namespace ptxguard::host;

Variable Variable::at(const Driver &CUDA, CUdeviceptr Address) {
  Variable Found{0, Address};
  int Name = cu::PointerBufferId;
  void *Value = &Found.Id;
  CUDA.PointerGetAttributes(1, &Name, &Value, Address);
  return Found;
}

bool host::joinName(const char *Name, const char *Suffix, Array<char> &Out) {
  if (!Out.resize(std::strlen(Name) + std::strlen(Suffix) + 1))
    return false;
  std::snprintf(Out.begin(), Out.size(), "%s%s", Name, Suffix);
  return true;
}

/// Of the copies of a kernel, only its twin has one.
static bool mayHaveManifest(const char *Kernel) {
  const char *Suffix = std::strchr(Kernel, '$');
  return !Suffix || !std::strcmp(Suffix, ABI::RacesSuffix);
}

CUresult ModuleVariables::locate(CUmodule Module, const char *Kernel,
                                 const char *Suffix, Held &Out) const {
  Array<char> Symbol;
  CUdeviceptr Address = 0;
  CUresult Result =
      joinName(Kernel, Suffix, Symbol)
          ? CUDA.ModuleGetGlobal(&Address, &Out.Bytes, Module, Symbol.begin())
          : cu::OutOfMemory;
  if (!Result)
    Out.Which = Variable::at(CUDA, Address);
  return Result;
}

CUresult ModuleVariables::readManifests(
    CUmodule Module,
    FunctionRef<void(CUdeviceptr, const char *, size_t)> Visit) {
  CUmodule *Place =
      std::lower_bound(Modules.begin(), Modules.end(), Module, std::less());
  unsigned Count = 0;
  Array<CUfunction> Functions;
  if ((Place != Modules.end() && *Place == Module) ||
      !Modules.insert(Place, Module) || !CUDA.ModuleGetFunctionCount ||
      !CUDA.ModuleEnumerateFunctions ||
      CUDA.ModuleGetFunctionCount(&Count, Module) || !Functions.resize(Count) ||
      CUDA.ModuleEnumerateFunctions(Functions.begin(), Count, Module))
    return cu::Success;

  Array<Held> Found;
  size_t End = Contents.size();
  for (CUfunction Each : Functions) {
    const char *Name = nullptr;
    if (Held Next{Each, {}, End, 0};
        !CUDA.FuncGetName(&Name, Each) && mayHaveManifest(Name) &&
        !locate(Module, Name, ABI::ManifestSuffix, Next) && Next.Which.Id &&
        Found.append(Next))
      End += Next.Bytes;
  }

  Array<Transfers::Read> Reads;
  if (!Contents.resize(End) || !Reads.resize(Found.size()))
    return cu::OutOfMemory;
  for (size_t I = 0; I < Found.size(); ++I)
    Reads[I] = {&Contents[Found[I].Offset], Found[I].Which.Address,
                Found[I].Bytes};
  if (CUresult Result = Copier.read(Reads.begin(), Reads.end()))
    return Result;
  std::sort(Found.begin(), Found.end());
  Copies.eraseIf([&](const Held &Old) {
    return std::binary_search(Found.begin(), Found.end(), Old);
  });
  for (const Held &Each : Found) {
    Copies.insert(std::upper_bound(Copies.begin(), Copies.end(), Each), Each);
    Visit(Each.Which.Address, &Contents[Each.Offset], Each.Bytes);
  }
  return cu::Success;
}

bool ModuleVariables::recall(CUfunction Kernel, Array<char> &Out) const {
  const Held *Copy =
      std::lower_bound(Copies.begin(), Copies.end(), Held{Kernel, {}, 0, 0});
  if (Copy == Copies.end() || Copy->Kernel != Kernel ||
      Variable::at(CUDA, Copy->Which.Address).Id != Copy->Which.Id ||
      !Out.resize(Copy->Bytes))
    return false;
  std::memcpy(Out.begin(), &Contents[Copy->Offset], Copy->Bytes);
  return true;
}

CUresult ModuleVariables::read(CUmodule Module, const char *Kernel,
                               const char *Suffix, Array<char> &Out) {
  Held Wanted{};
  if (CUresult Result = locate(Module, Kernel, Suffix, Wanted))
    return Result == cu::NotFound ? cu::Success : Result;
  return Out.resize(Wanted.Bytes)
             ? Copier.read({Out.begin(), Wanted.Which.Address, Wanted.Bytes})
             : cu::OutOfMemory;
}
