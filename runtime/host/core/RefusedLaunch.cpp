//===- RefusedLaunch.cpp - Why CUDA has refused a launch ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/RefusedLaunch.h"
#include <cinttypes>

using namespace ptxguard;
using namespace ptxguard::host;
using ABI::Dim3;

static constexpr uint32_t Dim3::*Axes[] = {&Dim3::X, &Dim3::Y, &Dim3::Z};

bool host::because(Text &Out, const char *Format, ...) {
  va_list Values;
  va_start(Values, Format);
  Out.addList(Format, Values);
  va_end(Values);
  return true;
}

namespace {
/// Each is 0 where the driver does not tell.
struct Limits {
  const Driver &CUDA;
  CUfunction Function;

  uint32_t ofDevice(int Attribute) const {
    int Device = 0, Value = 0;
    return CUDA.CtxGetDevice(&Device) ||
                   CUDA.DeviceGetAttribute(&Value, Attribute, Device)
               ? 0
               : Value;
  }
  uint32_t ofKernel(int Attribute) const {
    int Value = 0;
    return !Function || CUDA.FuncGetAttribute(&Value, Attribute, Function)
               ? 0
               : Value;
  }
};

/// Each rule says whether the launch breaks it, and if so, how.
class Rules : Limits {
public:
  Rules(Limits Known, const LaunchConfig &Config, Text &Out)
      : Limits(Known), Config(Config), Shape(Config.Shape), Out(Out) {}

  bool extents(Dim3 Extent, const char *Whole, const char *Parts,
               int Attribute) const;
  bool threads() const;
  bool sharedMemory() const;
  bool cluster() const;
  bool residency() const;

private:
  const LaunchConfig &Config;
  const ABI::LaunchShape &Shape;
  Text &Out;
};
} // namespace

bool Rules::extents(Dim3 Extent, const char *Whole, const char *Parts,
                    int Attribute) const {
  for (int I = 0; I < 3; ++I) {
    uint32_t Count = Extent.*Axes[I], Most = ofDevice(Attribute + I);
    if (Count && (!Most || Count <= Most))
      continue;
    Out.add("the %s has %u %s along %c", Whole, Count, Parts, "xyz"[I]);
    if (!Count)
      return because(Out, "; round a quotient up, and skip a launch that has "
                          "nothing to do");
    if (int32_t(Count) < 0)
      Out.add(" (%d as an int)", int32_t(Count));
    Out.add(", and the limit is %u", Most);
    if (uint32_t AlongX = ofDevice(Attribute); Count <= AlongX)
      Out.add("; along x it is %u", AlongX);
    return true;
  }
  return false;
}

bool Rules::threads() const {
  uint64_t Threads = Shape.Block.volume();
  if (uint32_t Most = ofDevice(cu::DeviceThreadsPerBlock);
      Most && Threads > Most)
    return because(Out,
                   "the block has %u x %u x %u = %" PRIu64
                   " threads, and the limit is %u",
                   Shape.Block.X, Shape.Block.Y, Shape.Block.Z, Threads, Most);
  uint32_t Most = ofKernel(cu::FunctionMaxThreadsPerBlock);
  if (!Most || Threads <= Most)
    return false;
  Out.add("the block has %" PRIu64 " threads, and ", Threads);

  // A thread gets its registers by eights, and each quarter of a multiprocessor
  // holds whole warps.
  constexpr uint32_t Unit = 8, FourWarps = 128;
  uint32_t Each = ofKernel(cu::FunctionRegisters);
  uint32_t All = ofDevice(cu::DeviceRegistersPerBlock);
  uint32_t Rounded = (Each + Unit - 1) / Unit * Unit;
  if (!Each || Most < All / (Rounded * FourWarps) * FourWarps)
    return because(Out, "the kernel's launch bounds allow %u", Most);
  return because(Out,
                 "at %u registers each, the %u of a block suffice for %u; use "
                 "smaller blocks, or give the kernel launch bounds of %" PRIu64,
                 Each, All, Most, Threads);
}

static bool exceedsSharedMemory(const Limits &Known, uint32_t Bytes,
                                Text &Out) {
  uint32_t Static = Known.ofKernel(cu::FunctionStaticShared);
  uint32_t Most = Known.ofDevice(cu::DeviceSharedOptIn);
  if (!Most || uint64_t(Bytes) + Static <= Most)
    return false;
  Out.add("it asks for %d bytes of dynamic shared memory", int32_t(Bytes));
  if (int32_t(Bytes) < 0)
    return true;
  if (Static)
    Out.add(" beside %u static ones", Static);
  return because(Out, ", and a block of this device can have %u in all", Most);
}

bool Rules::sharedMemory() const {
  if (exceedsSharedMemory(*this, Shape.SharedBytes, Out))
    return true;
  uint32_t Most = ofKernel(cu::FunctionMaxDynamicShared);
  if (!Function || Shape.SharedBytes <= Most)
    return false;
  Out.add(
      "it asks for %u bytes of dynamic shared memory, and the kernel's limit "
      "is %u",
      Shape.SharedBytes, Most);
  if (uint32_t Static = ofKernel(cu::FunctionStaticShared))
    Out.add(" beside its %u static ones", Static);
  return because(Out,
                 "; first raise it with cudaFuncSetAttribute(kernel, "
                 "cudaFuncAttributeMaxDynamicSharedMemorySize, %u)",
                 Shape.SharedBytes);
}

bool Rules::cluster() const {
  Dim3 Required{ofKernel(cu::FunctionClusterX),
                ofKernel(cu::FunctionClusterX + 1),
                ofKernel(cu::FunctionClusterX + 2)};
  const int *Given = Config.find(cu::LaunchCluster);
  if (!Given && !Required.X)
    return ofKernel(cu::FunctionNeedsCluster) &&
           because(Out,
                   "the kernel needs a cluster size, and the launch has none");
  Dim3 Size = Required;
  for (int I = 0; Given && I < 3; ++I)
    Size.*Axes[I] = Given[I];
  for (int I = 0; I < 3; ++I) {
    uint32_t Blocks = Size.*Axes[I], InGrid = Shape.Grid.*Axes[I];
    if (Required.X && Blocks != Required.*Axes[I])
      return because(
          Out, "a cluster has %u blocks along %c, and the kernel requires %u",
          Blocks, "xyz"[I], Required.*Axes[I]);
    if (!Blocks || InGrid % Blocks)
      return because(Out,
                     "the grid has %u blocks along %c, which is no multiple of "
                     "the %u of a cluster",
                     InGrid, "xyz"[I], Blocks);
  }
  constexpr uint64_t Portable = 8;
  if (Size.volume() <= Portable)
    return false;
  Out.add("a cluster has %" PRIu64 " blocks, ", Size.volume());
  return because(Out, ofKernel(cu::FunctionLargeClusters)
                          ? "which is more than this device can hold"
                          : "and the limit is 8 without "
                            "cudaFuncAttributeNonPortableClusterSizeAllowed");
}

bool Rules::residency() const {
  int Each = 0;
  uint32_t Processors = ofDevice(cu::DeviceProcessors);
  if (!Function ||
      CUDA.OccupancyMaxActiveBlocks(&Each, Function, int(Shape.Block.volume()),
                                    Shape.SharedBytes, 0) ||
      Shape.Grid.volume() <= uint64_t(Each) * Processors)
    return false;
  return because(Out,
                 "the %" PRIu64
                 " blocks of a cooperative launch must run at once, "
                 "and the device holds %u: %d on each of %u multiprocessors",
                 Shape.Grid.volume(), Each * Processors, Each, Processors);
}

bool host::explainLaunch(const Driver &CUDA, CUfunction Function,
                         const LaunchConfig &Config, CUresult Error,
                         Text &Out) {
  Limits Known{CUDA, Function};
  Rules Breaks(Known, Config, Out);
  switch (Error) {
  // Which of these a mistake gets has changed from one CUDA to the next.
  case cu::InvalidValue:
  case cu::InvalidConfiguration:
  case cu::OutOfResources:
  case cu::CooperativeTooLarge:
  case cu::InvalidClusterSize:
    return Breaks.extents(Config.Shape.Grid, "grid", "blocks",
                          cu::DeviceGridX) ||
           Breaks.extents(Config.Shape.Block, "block", "threads",
                          cu::DeviceBlockX) ||
           Breaks.threads() || Breaks.sharedMemory() ||
           (Error == cu::CooperativeTooLarge ? Breaks.residency()
                                             : Breaks.cluster()) ||
           because(Out,
                   "its shape is within the limits, so error %d concerns its "
                   "arguments or attributes",
                   Error);
  case cu::NoBinaryForGPU:
    return because(
        Out, "the kernel was not compiled for this device, an sm_%u%u",
        Known.ofDevice(cu::DeviceMajor), Known.ofDevice(cu::DeviceMinor));
  case cu::InvalidHandle:
  case cu::InvalidDeviceFunction:
    return because(Out, Function ? "its stream has been destroyed, or is of "
                                   "another device than the kernel"
                                 : "CUDA knows no kernel at that address");
  default:
    return explainCapture(Error, Out);
  }
}

bool host::explainSharedLimit(const Driver &CUDA, CUfunction Function,
                              int Bytes, Text &Out) {
  return exceedsSharedMemory({CUDA, Function}, Bytes, Out);
}

bool host::explainCapture(CUresult Error, Text &Out) {
  if (Error == cu::CaptureUnsupported)
    return because(Out, "it is not allowed while a stream is being captured");
  return Error == cu::CaptureImplicit &&
         because(Out,
                 "it uses the legacy default stream, which would wait for a "
                 "stream that is being captured");
}
