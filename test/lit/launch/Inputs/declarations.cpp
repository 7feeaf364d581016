// Compiles if the host runtime's own declarations agree with the toolkit's.
#include "host/process/Hook.h"
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <type_traits>

namespace host = ptxguard::host;
namespace cu = host::cu;

#define SAME_PLACE(Ours, Field, Theirs, Name)                                                      \
  static_assert(offsetof(host::Ours, Field) == offsetof(Theirs, Name))

// The driver API.

static_assert(sizeof(host::LaunchAttribute) == sizeof(CUlaunchAttribute));
static_assert(sizeof(host::LaunchConfig) == sizeof(CUlaunchConfig));
static_assert(offsetof(host::LaunchConfig, Stream) == offsetof(CUlaunchConfig, hStream));
static_assert(sizeof(host::KernelNode) == sizeof(CUDA_KERNEL_NODE_PARAMS));
static_assert(sizeof(host::AnyNode<host::KernelNode>) == sizeof(CUgraphNodeParams));
static_assert(offsetof(host::AnyNode<host::KernelNode>, Kernel) ==
              offsetof(CUgraphNodeParams, kernel));
static_assert(sizeof(host::AllocationNode) == sizeof(CUDA_MEM_ALLOC_NODE_PARAMS));
SAME_PLACE(AllocationNode, Bytes, CUDA_MEM_ALLOC_NODE_PARAMS, bytesize);
SAME_PLACE(AllocationNode, Address, CUDA_MEM_ALLOC_NODE_PARAMS, dptr);
static_assert(cu::GraphNodeAllocation == CU_GRAPH_NODE_TYPE_MEM_ALLOC);
static_assert(cu::PointerBufferId == CU_POINTER_ATTRIBUTE_BUFFER_ID);
static_assert(cu::FunctionMaxDynamicShared == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
static_assert(cu::InvalidValue == CUDA_ERROR_INVALID_VALUE);
static_assert(cu::NotInitialized == CUDA_ERROR_NOT_INITIALIZED);
static_assert(cu::OutOfMemory == CUDA_ERROR_OUT_OF_MEMORY);
static_assert(cu::InvalidImage == CUDA_ERROR_INVALID_IMAGE);
static_assert(cu::InvalidContext == CUDA_ERROR_INVALID_CONTEXT);
static_assert(cu::NotFound == CUDA_ERROR_NOT_FOUND);
static_assert(cu::NotReady == CUDA_ERROR_NOT_READY);
static_assert(cu::FunctionMaxThreadsPerBlock == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
static_assert(cu::PointerIsLegacyIpcCapable == CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE);
static_assert(cu::PointerRangeStart == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR);
static_assert(cu::PointerRangeSize == CU_POINTER_ATTRIBUTE_RANGE_SIZE);
static_assert(cu::PointerMemoryPool == CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE);
static_assert(cu::CaptureModeRelaxed == CU_STREAM_CAPTURE_MODE_RELAXED);
static_assert(cu::EventDisableTiming == CU_EVENT_DISABLE_TIMING);
static_assert(cu::GraphNodeKernel == CU_GRAPH_NODE_TYPE_KERNEL);
static_assert(cu::GraphUserObjectMove == CU_GRAPH_USER_OBJECT_MOVE);
static_assert(cu::UserObjectNoDestructorSync == CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
static_assert(cu::HostRegisterDeviceMap == CU_MEMHOSTREGISTER_DEVICEMAP);
static_assert(cu::StreamNonBlocking == CU_STREAM_NON_BLOCKING);
static_assert(cu::LaunchCooperative == CU_LAUNCH_ATTRIBUTE_COOPERATIVE);
static_assert(cu::DeviceProcessors == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
static_assert(cu::DeviceThreadsPerProcessor == CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
static_assert(cu::DeviceBlocksPerProcessor == CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR);
static_assert(cu::DevicePageableMemoryAccess == CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS);

#define SAME(Ours, Theirs) static_assert(int(cu::Ours) == int(Theirs))
SAME(DeviceThreadsPerBlock, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
SAME(DeviceBlockX + 2, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z);
SAME(DeviceGridX + 2, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z);
SAME(DeviceRegistersPerBlock, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK);
SAME(DeviceMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
SAME(DeviceMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
SAME(DeviceSharedOptIn, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
SAME(FunctionStaticShared, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
SAME(FunctionRegisters, CU_FUNC_ATTRIBUTE_NUM_REGS);
SAME(FunctionNeedsCluster, CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET);
SAME(FunctionClusterX + 2, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH);
SAME(FunctionLargeClusters, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED);
SAME(PointerMemoryType, CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
SAME(MemoryOfHost, CU_MEMORYTYPE_HOST);
SAME(LaunchCluster, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION);

// Where both APIs have an error, they number it alike.
SAME(InvalidConfiguration, cudaErrorInvalidConfiguration);
SAME(InvalidPitch, cudaErrorInvalidPitchValue);
SAME(InvalidSymbol, cudaErrorInvalidSymbol);
SAME(InvalidDirection, cudaErrorInvalidMemcpyDirection);
SAME(InvalidDeviceFunction, cudaErrorInvalidDeviceFunction);
SAME(InvalidDevice, cudaErrorInvalidDevice);
SAME(NoBinaryForGPU, cudaErrorNoKernelImageForDevice);
SAME(InvalidHandle, cudaErrorInvalidResourceHandle);
SAME(OutOfResources, cudaErrorLaunchOutOfResources);
SAME(CooperativeTooLarge, cudaErrorCooperativeLaunchTooLarge);
SAME(CaptureUnsupported, cudaErrorStreamCaptureUnsupported);
SAME(CaptureImplicit, cudaErrorStreamCaptureImplicit);
SAME(InvalidClusterSize, cudaErrorInvalidClusterSize);

// A pointer to a number must point at one as wide; any other is only a pointer.
template <typename T> constexpr size_t shapeOf() {
  using Target = std::remove_pointer_t<T>;
  if constexpr (std::is_pointer_v<T> && (std::is_arithmetic_v<Target> || std::is_enum_v<Target>))
    return 100 + sizeof(Target);
  return std::is_pointer_v<T> ? 100 : sizeof(T);
}

template <typename... Ours, typename... Theirs>
constexpr bool passedAlike(int (*)(Ours...), CUresult (*)(Theirs...)) {
  return ((shapeOf<Ours>() == shapeOf<Theirs>()) && ...);
}

#define PTXGUARD_DRIVER_FUNCTION(Field, Symbol, ...)                                               \
  static_assert(passedAlike(decltype(host::Driver::Field){}, decltype(&Symbol){}));
#if CUDA_VERSION < 12050
#define PTXGUARD_OPTIONAL_DRIVER_FUNCTION(...)
#endif
#include "host/core/Driver.def"

SAME_PLACE(LaunchAttribute, Value, CUlaunchAttribute, value);
SAME_PLACE(LaunchConfig, NumAttributes, CUlaunchConfig, numAttrs);
SAME_PLACE(KernelNode, Parameters, CUDA_KERNEL_NODE_PARAMS, kernelParams);
SAME_PLACE(KernelNode, Context, CUDA_KERNEL_NODE_PARAMS, ctx);
static_assert(sizeof(host::KernelNode) == sizeof(CUgraphNodeParams::kernel));

constexpr bool isCopied(int Attribute) {
  for (int Each : cu::FunctionSettings)
    if (Each == Attribute) return true;
  return false;
}

// A new attribute that a program can set has to be copied to a kernel's other entries.
static_assert(cudaFuncAttributeMax <= 17 && CU_FUNC_ATTRIBUTE_MAX <= 18);
static_assert(isCopied(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES));
static_assert(isCopied(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT));
static_assert(isCopied(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH));
static_assert(isCopied(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT));
static_assert(isCopied(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH));
static_assert(isCopied(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED));
static_assert(isCopied(CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE));
#if CUDA_VERSION >= 13040
static_assert(isCopied(CU_FUNC_ATTRIBUTE_SHARED_MEMORY_MODE));
#endif

// The runtime API.

static_assert(sizeof(host::PitchedPointer) == sizeof(cudaPitchedPtr));
SAME_PLACE(PitchedPointer, Pitch, cudaPitchedPtr, pitch);
SAME_PLACE(PoolProperties, MostBytes, cudaMemPoolProps, maxSize);
static_assert(sizeof(host::VolumeCopy) == sizeof(cudaMemcpy3DParms));
SAME_PLACE(VolumeCopy, From.Linear, cudaMemcpy3DParms, srcPtr);
SAME_PLACE(VolumeCopy, To.Z, cudaMemcpy3DParms, dstPos.z);
SAME_PLACE(VolumeCopy, Kind, cudaMemcpy3DParms, kind);
static_assert(sizeof(host::ArraySize) == sizeof(cudaExtent));
static_assert(sizeof(host::RuntimeLaunchConfig) == sizeof(cudaLaunchConfig_t));
SAME_PLACE(RuntimeLaunchConfig, Stream, cudaLaunchConfig_t, stream);
SAME_PLACE(RuntimeLaunchConfig, NumAttributes, cudaLaunchConfig_t, numAttrs);
static_assert(sizeof(host::RuntimeKernelNode) == sizeof(cudaKernelNodeParams));
SAME_PLACE(RuntimeKernelNode, Extra, cudaKernelNodeParams, extra);
SAME_PLACE(RuntimeKernelNode, Extra, cudaKernelNodeParamsV2, extra);
static_assert(sizeof(host::RuntimeKernelNodeV2) >= sizeof(cudaKernelNodeParamsV2));
static_assert(sizeof(host::RuntimeAnyNode) == sizeof(cudaGraphNodeParams));
SAME_PLACE(RuntimeAnyNode, Kernel, cudaGraphNodeParams, kernel);
static_assert(cu::GraphNodeKernel == cudaGraphNodeTypeKernel);
#if CUDART_VERSION >= 13010
SAME_PLACE(RuntimeKernelNodeV2, Context, cudaKernelNodeParamsV2, ctx);
static_assert(std::is_same_v<decltype(cudaExecutionCtxGetId),
                             cudaError_t(cudaExecutionContext_t, unsigned long long *)>);
#endif
#if CUDART_VERSION >= 13020
SAME_PLACE(RuntimeKernelNodeV2, HandleType, cudaKernelNodeParamsV2, functionType);
static_assert(host::RuntimeKernelNodeV2::IsSymbol == int(cudaKernelFunctionTypeDeviceEntry));
static_assert(host::RuntimeKernelNodeV2::IsKernel == int(cudaKernelFunctionTypeKernel));
static_assert(host::RuntimeKernelNodeV2::IsFunction == int(cudaKernelFunctionTypeFunction));
#endif

// A launch's attributes go to the driver as they are, so both APIs have to number them alike.
static_assert(sizeof(host::LaunchAttribute) == sizeof(cudaLaunchAttribute));
#define SAME_ID(Runtime, Driver)                                                                   \
  static_assert(int(cudaLaunchAttribute##Runtime) == int(CU_LAUNCH_ATTRIBUTE_##Driver))
SAME_ID(AccessPolicyWindow, ACCESS_POLICY_WINDOW);
SAME_ID(Cooperative, COOPERATIVE);
SAME_ID(SynchronizationPolicy, SYNCHRONIZATION_POLICY);
SAME_ID(ClusterDimension, CLUSTER_DIMENSION);
SAME_ID(ClusterSchedulingPolicyPreference, CLUSTER_SCHEDULING_POLICY_PREFERENCE);
SAME_ID(ProgrammaticStreamSerialization, PROGRAMMATIC_STREAM_SERIALIZATION);
SAME_ID(ProgrammaticEvent, PROGRAMMATIC_EVENT);
SAME_ID(Priority, PRIORITY);
SAME_ID(MemSyncDomainMap, MEM_SYNC_DOMAIN_MAP);
SAME_ID(MemSyncDomain, MEM_SYNC_DOMAIN);
SAME_ID(LaunchCompletionEvent, LAUNCH_COMPLETION_EVENT);
SAME_ID(DeviceUpdatableKernelNode, DEVICE_UPDATABLE_KERNEL_NODE);
#if CUDART_VERSION >= 13020
SAME_ID(PreferredClusterDimension, PREFERRED_CLUSTER_DIMENSION);
SAME_ID(PreferredSharedMemoryCarveout, PREFERRED_SHARED_MEMORY_CARVEOUT);
SAME_ID(NvlinkUtilCentricScheduling, NVLINK_UTIL_CENTRIC_SCHEDULING);
SAME_ID(PortableClusterSizeMode, PORTABLE_CLUSTER_SIZE_MODE);
SAME_ID(SharedMemoryMode, SHARED_MEMORY_MODE);
#endif
