//===- Devices.cpp - The GPUs of this machine -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Toolchain/Devices.h"
#include "llvm/Support/DynamicLibrary.h"

using namespace llvm;
using namespace ptxguard;

namespace {
/// The values of CUdevice_attribute and CUresult that are needed here.
enum {
  MultiprocessorCount = 16,
  ThreadsPerMultiprocessor = 39,
  CapabilityMajor = 75,
  CapabilityMinor = 76,
};
enum { NoDevice = 100, NotFound = 500 };

struct Driver {
  template <typename... Types> int call(const char *Name, Types... Arguments) {
    void *Function = Library.getAddressOfSymbol(Name);
    return Function
               ? reinterpret_cast<int (*)(Types...)>(Function)(Arguments...)
               : NotFound;
  }

  sys::DynamicLibrary Library;
};
} // namespace

static Device describe(Driver &CUDA, int Ordinal) {
  int Handle = 0;
  char Name[256] = "";
  size_t Bytes = 0;
  CUDA.call("cuDeviceGet", &Handle, Ordinal);
  CUDA.call("cuDeviceGetName", Name, int(sizeof(Name)), Handle);
  CUDA.call("cuDeviceTotalMem_v2", &Bytes, Handle);
  auto Attribute = [&](int Which) -> uint64_t {
    int Value = 0;
    CUDA.call("cuDeviceGetAttribute", &Value, Which, Handle);
    return Value;
  };
  uint64_t Capability =
      Attribute(CapabilityMajor) * 10 + Attribute(CapabilityMinor);
  return {Name, "sm_" + std::to_string(Capability), Bytes,
          Attribute(MultiprocessorCount) * Attribute(ThreadsPerMultiprocessor)};
}

Expected<DriverReport> ptxguard::queryDriver() {
  std::string Problem;
  Driver CUDA{sys::DynamicLibrary::getLibrary("libcuda.so.1", &Problem)};
  if (!CUDA.Library.isValid())
    return createStringError("found no CUDA driver: " + Problem);

  int Version = 0, Count = 0;
  CUDA.call("cuDriverGetVersion", &Version);
  DriverReport Report{VersionTuple(Version / 1000, Version % 1000 / 10), {}};
  int Status = CUDA.call("cuInit", 0U);
  if (Status == NoDevice)
    return Report;
  if (Status)
    return createStringError("the CUDA driver does not start: error " +
                             Twine(Status));
  CUDA.call("cuDeviceGetCount", &Count);
  for (int Ordinal = 0; Ordinal < Count; ++Ordinal)
    Report.Devices.push_back(describe(CUDA, Ordinal));
  return Report;
}
