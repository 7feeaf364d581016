//===- Driver.h - The CUDA driver, found at run time ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The runtime declares the little that it needs of the driver API, so that it
// builds without a toolkit and adds nothing to a program's link line.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_CORE_DRIVER_H
#define PTXGUARD_HOST_CORE_DRIVER_H

#include "ptxguard/abi/Faults.h"
#include <cstddef>

namespace ptxguard::host {

using CUresult = int;
using CUdeviceptr = unsigned long long;
using CUcontext = struct Context_ *;
using CUevent = struct Event_ *;
using CUfunction = struct Function_ *;
using CUgraph = struct Graph_ *;
using CUgraphExec = struct GraphExec_ *;
using CUgraphNode = struct GraphNode_ *;
using CUkernel = struct Kernel_ *;
using CUlibrary = struct Library_ *;
using CUmodule = struct Module_ *;
using CUstream = struct Stream_ *;
using CUuserObject = struct UserObject_ *;

/// The driver's constants.
namespace cu {
inline constexpr CUresult Success = 0, InvalidValue = 1, OutOfMemory = 2,
                          NotInitialized = 3, InvalidDevice = 101,
                          InvalidImage = 200, InvalidContext = 201,
                          NoBinaryForGPU = 209, InvalidHandle = 400,
                          NotFound = 500, NotReady = 600, OutOfResources = 701,
                          CooperativeTooLarge = 720, CaptureUnsupported = 900,
                          CaptureImplicit = 906, InvalidClusterSize = 912;
/// Only the runtime API has these.
inline constexpr CUresult InvalidConfiguration = 9, InvalidPitch = 12,
                          InvalidSymbol = 13, InvalidDirection = 21,
                          InvalidDeviceFunction = 98;
/// An attribute along x is followed by those along y and z.
inline constexpr int DeviceThreadsPerBlock = 1, DeviceBlockX = 2,
                     DeviceGridX = 5, DeviceRegistersPerBlock = 12,
                     DeviceProcessors = 16, DeviceThreadsPerProcessor = 39,
                     DeviceMajor = 75, DeviceMinor = 76,
                     DevicePageableMemoryAccess = 88, DeviceSharedOptIn = 97,
                     DeviceBlocksPerProcessor = 106;
inline constexpr int FunctionMaxThreadsPerBlock = 0, FunctionStaticShared = 1,
                     FunctionLocalBytes = 3, FunctionRegisters = 4,
                     FunctionMaxDynamicShared = 8, FunctionNeedsCluster = 10,
                     FunctionClusterX = 11, FunctionLargeClusters = 14;
/// What a program can set, in an order in which the driver takes any values:
/// the shared memory mode (CUDA 13.4), the dynamic shared limit, the carve-out,
/// and what concerns clusters.
inline constexpr int FunctionSettings[] = {17, 8, 9, 14, 11, 12, 13, 15};
inline constexpr int PointerMemoryType = 2, PointerBufferId = 7,
                     PointerIsLegacyIpcCapable = 10, PointerRangeStart = 11,
                     PointerRangeSize = 12, PointerMemoryPool = 17;
inline constexpr int LimitOfStack = 0;
inline constexpr unsigned MemoryOfHost = 1;
inline constexpr int LaunchCooperative = 2, LaunchCluster = 4;
inline constexpr int CaptureModeRelaxed = 2;
inline constexpr unsigned EventDisableTiming = 2;
inline constexpr int GraphNodeKernel = 0, GraphNodeAllocation = 10;
inline constexpr unsigned GraphUserObjectMove = 1,
                          UserObjectNoDestructorSync = 1;
inline constexpr unsigned HostRegisterDeviceMap = 2;
inline constexpr unsigned StreamNonBlocking = 1;
inline constexpr uintptr_t StreamPerThread = 2;
} // namespace cu

/// CUlaunchAttribute and cudaLaunchAttribute
struct LaunchAttribute {
  int Id;
  alignas(8) int Value[16];
};

/// CUlaunchConfig
struct LaunchConfig {
  ABI::LaunchShape Shape;
  CUstream Stream;
  const LaunchAttribute *Attributes;
  unsigned NumAttributes;

  /// The value of an attribute, or null.
  const int *find(int Id) const {
    for (unsigned I = 0; I < NumAttributes; ++I)
      if (Attributes[I].Id == Id)
        return Attributes[I].Value;
    return nullptr;
  }
  bool isCooperative() const {
    const int *Value = find(cu::LaunchCooperative);
    return Value && *Value;
  }
};

/// CUDA_KERNEL_NODE_PARAMS
struct KernelNode {
  CUfunction Function;
  ABI::LaunchShape Shape;
  void **Parameters;
  void **Extra;
  void *Kernel;
  CUcontext Context;
};

/// CUDA_MEM_ALLOC_NODE_PARAMS
struct AllocationNode {
  uint64_t Properties[11];
  const void *Access;
  size_t NumAccess, Bytes;
  CUdeviceptr Address;
};

/// CUgraphNodeParams and cudaGraphNodeParams, seen as a kernel's.
template <typename KernelNodeT> struct AnyNode {
  int Type;
  int Reserved[3];
  KernelNodeT Kernel;
  char Rest[240 - sizeof(KernelNodeT)];
};

struct Driver {
#define PTXGUARD_DRIVER_FUNCTION(Field, Symbol, ...)                           \
  CUresult (*Field)(__VA_ARGS__) = nullptr;
#include "host/core/Driver.def"

  /// Fills in the table. Returns null, or the name of what is missing: the
  /// library, or a function in it.
  const char *load(const char *Library = "libcuda.so.1");
};

/// While any stream is being captured, the driver refuses calls that allocate
/// or wait, and spoils the capture. This lifts that for the calling thread,
/// whose calls must then keep away from the program's streams.
class RelaxedCapture {
public:
  explicit RelaxedCapture(const Driver &CUDA) : CUDA(CUDA) {
    CUDA.ThreadExchangeStreamCaptureMode(&Mode);
  }
  RelaxedCapture(const RelaxedCapture &) = delete;
  RelaxedCapture &operator=(const RelaxedCapture &) = delete;
  ~RelaxedCapture() { CUDA.ThreadExchangeStreamCaptureMode(&Mode); }

private:
  const Driver &CUDA;
  int Mode = cu::CaptureModeRelaxed;
};

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_DRIVER_H
