//===- Device.cpp - A program behind the stand-in driver ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Executor/Device.h"

using namespace ptxguard;
using namespace ptxguard::exec;
namespace cu = host::cu;

const host::TestDriver Device::CUDA;

Device::Device(const Program &P, int Ordinal) {
  for (const auto &[Name, Memory] : P.globals())
    Image.Globals[Name.str()] = {Memory->data(), Memory->size()};
  for (const auto &Entry : P.kernels()) {
    const Kernel *K = &Entry.second;
    auto Run = [this, K](const ABI::LaunchShape &S, void **Parameters) {
      Shape Size{{S.Grid.X, S.Grid.Y, S.Grid.Z},
                 {S.Block.X, S.Block.Y, S.Block.Z},
                 S.SharedBytes};
      std::vector<void *> Arguments(Parameters,
                                    Parameters + K->ParameterSizes.size());
      Order.HasHost = true;
      Last = run(Launch{K, Size, Arguments}, Order);
      return Last.finished()                        ? cu::Success
             : Last.End == Outcome::AssertionFailed ? cu::Assert
                                                    : cu::LaunchFailed;
    };
    Image.Functions[Entry.first().str()] = {K->ParameterSizes, Run};
  }
  if (CUDA.CtxCreate(&Context, 0, Ordinal) ||
      CUDA.ModuleLoadData(&Module, &Image))
    llvm::reportFatalUsageError("the stand-in cannot load the program");
}

Device::~Device() { CUDA.CtxDestroy(Context); }

host::CUfunction Device::function(const std::string &Name) const {
  host::CUfunction Function = nullptr;
  CUDA.ModuleGetFunction(&Function, Module, Name.c_str());
  return Function;
}
