//===- OpenMP.cpp - What -Xcompiler -fopenmp stands for -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "NVCC/OpenMP.h"
#include "Toolchain/Installation.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::nvcc;

Expected<OpenMPFlags> OpenMPFlags::find(const std::string &Clang) {
  Expected<std::string> Plugin = findOwnFile(OpenMPAdapterPath);
  if (!Plugin)
    return Plugin.takeError();
  // Asked for omp.h itself, clang would name LLVM's.
  Expected<std::string> LibGCC =
      captureProgram({Clang, "--rtlib=libgcc", "-print-libgcc-file-name"});
  if (!LibGCC)
    return LibGCC.takeError();
  std::string Header = sys::path::parent_path(StringRef(*LibGCC).trim()).str() +
                       "/include/omp.h";
  if (!sys::fs::exists(Header))
    return createStringError("-fopenmp needs GCC's '" + Header +
                             "'; install the GCC that this clang uses");

  OpenMPFlags Flags;
  // g++ claims OpenMP 4.5. Code that saw clang's 5.1 would ask too much of
  // libgomp, and would differ from the same header in g++'s objects.
  Flags.Device = {
      "-U_OPENMP", "-D_OPENMP=201511", "-pthread",
      // conda's clang puts an -isystem of its own, with LLVM's omp.h, first.
      "-I", sys::path::parent_path(*Plugin).str(),
      "-D__PTXGUARD_GCC_OMP_H=\"" + Header + "\""};
  // With -fopenmp=libgomp, clang would ignore the pragmas.
  Flags.Host = {"-fopenmp=libomp", "-fpass-plugin=" + *Plugin};
  append(Flags.Host, Flags.Device);
  Flags.Link = {"-lgomp", "-pthread"};
  return Flags;
}
