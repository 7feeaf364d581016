//===- FrontEnd.cpp - How clang is to read a source -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "NVCC/FrontEnd.h"
#include "clang/Basic/OffloadArch.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include <set>

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::nvcc;

/// What nvcc defines for a source of any language.
static CommandLine commonMacros(VersionTuple CUDA) {
  unsigned Major = CUDA.getMajor(), Minor = CUDA.getMinor().value_or(0);
  return {"-D__NVCC__",
          "-D__NVCC_DIAG_PRAGMA_SUPPORT__",
          formatv("-D__CUDACC_VER_MAJOR__={0}", Major),
          formatv("-D__CUDACC_VER_MINOR__={0}", Minor),
          formatv("-D__CUDACC_VER_BUILD__={0}", CUDA.getSubminor().value_or(0)),
          formatv("-D__CUDA_API_VER_MAJOR__={0}", Major),
          formatv("-D__CUDA_API_VER_MINOR__={0}", Minor)};
}

static std::string architectureList(ArrayRef<Architecture> Targets) {
  std::set<unsigned> Numbers;
  for (const Architecture &Target : Targets)
    Numbers.insert(numberOf(Target.Suffix) * 10);
  return formatv("-D__CUDA_ARCH_LIST__={0:$[,]}",
                 make_range(Numbers.begin(), Numbers.end()));
}

/// What clang refuses by default, and nvcc and gcc accept.
static CommandLine leniencies(Input::Kind Type) {
  if (Type == Input::C)
    return {"-Wno-error=implicit-function-declaration",
            "-Wno-error=implicit-int", "-Wno-error=int-conversion",
            "-Wno-error=incompatible-pointer-types",
            "-Wno-error=return-mismatch"};
  return {"-Wno-error=c++11-narrowing",
          "-Wno-error=invalid-specialization",
          "-Wno-invalid-constexpr",
          "-Wno-missing-template-arg-list-after-template-kw",
          "-Wno-register",
          "-Wno-reserved-user-defined-literal",
          "-Wno-vla-cxx-extension"};
}

/// \p OneSide are the flags for host code or for device code alone.
static CommandLine frontEnd(const Invocation &Request,
                            const Installation &Tools, Input::Kind Type,
                            const CommandLine &OneSide) {
  // As with nvcc, one list of flags serves for compiling and for linking.
  CommandLine Line = {Tools.Clang, "-Qunused-arguments",
                      "-fplugin=" + Tools.Dialect, "-fplugin-arg-ptxguard-nvcc",
                      "-Wno-unknown-warning-option"};
  append(Line, leniencies(Type));
  append(Line, commonMacros(Tools.CUDAVersion));
  // A function that forgets its `return` returns, where clang would fall off
  // its end. Later releases of clang name some templates otherwise than g++.
  if (Type != Input::C)
    append(Line,
           {"-std=gnu++17", "-fno-strict-return", "-fclang-abi-compat=17"});
  if (Type == Input::CUDA) {
    // The older offloading driver gives relocatable code nvcc's format.
    append(Line,
           {"--cuda-path=" + Tools.CUDA.target(), "-Wno-unknown-cuda-version",
            "--no-cuda-version-check", "--no-offload-new-driver", "-isystem",
            Tools.Headers, "-include", "nvcc_prelude.h", "-U__CUDA_ARCH_LIST__",
            architectureList(Request.Architectures)});
    // nvcc says nothing of a `#pragma unroll` that it cannot follow or that
    // has brackets, or of a loop that only waits.
    append(Line, {"-Wno-pass-failed", "-Wno-cuda-compat", "-Wno-empty-body"});
    // clang takes CUDA 13 for 12, whose PTX lacks sm_88 and sm_110.
    if (Tools.CUDAVersion.getMajor() >= 13 &&
        nearestKnownToClang("110") == "110")
      Line.emplace_back("--cuda-feature=+ptx90");
    append(Line, Request.CUDAFlags);
  }
  append(Line, OneSide);
  append(Line, Type == Input::C ? Request.CFlags : Request.CXXFlags);
  append(Line, Request.SourceFlags);
  append(Line, {"-isystem", Tools.CUDA.headers() + "/cccl", "-isystem",
                Tools.CUDA.headers(), "-x"});
  Line.emplace_back(Type == Input::CUDA  ? "cuda"
                    : Type == Input::CXX ? "c++"
                                         : "c");
  return Line;
}

CommandLine nvcc::hostFrontEnd(const Invocation &Request,
                               const Installation &Tools, Input::Kind Type) {
  // Reports name the lines that launch and allocate. The user's own -g or -g0
  // comes later, and wins.
  CommandLine Flags = {"-gline-tables-only"};
  append(Flags, Request.HostFlags);
  return frontEnd(Request, Tools, Type, Flags);
}

CommandLine nvcc::deviceFrontEnd(const Invocation &Request,
                                 const Installation &Tools) {
  // nvcc assumes nothing from the types of pointers, and kernels rely on that
  // when they move floats as a float4 or two halves as an int. Nor does it mind
  // an argument that is not set, as in the idle lanes of a shuffle.
  CommandLine Flags = {"-O" + std::to_string(Request.Device.OptLevel),
                       "-gline-tables-only",
                       "-fno-strict-aliasing",
                       "-Xclang",
                       "-no-enable-noundef-analysis",
                       "-DCUDA_DOUBLE_MATH_FUNCTIONS"};
  append(Flags, Request.DeviceFlags);
  return frontEnd(Request, Tools, Input::CUDA, Flags);
}

std::string nvcc::nearestKnownToClang(StringRef Suffix) {
  auto IsKnown = [](const std::string &Name) {
    return clang::StringToOffloadArch("sm_" + Name) !=
           clang::OffloadArch::UNKNOWN;
  };
  std::string Nearest = Suffix.str();
  for (unsigned Number = numberOf(Suffix); Number && !IsKnown(Nearest);)
    Nearest = std::to_string(Number--);
  return Nearest;
}

CommandLine nvcc::targetFlags(StringRef Suffix) {
  unsigned Number = numberOf(Suffix);
  CommandLine Flags = {
      "--cuda-device-only", "--cuda-gpu-arch=sm_" + nearestKnownToClang(Suffix),
      "-U__CUDA_ARCH__", formatv("-D__CUDA_ARCH__={0}0", Number)};
  if (Suffix.ends_with("a") || Suffix.ends_with("f"))
    Flags.push_back(formatv("-D__CUDA_ARCH_FAMILY_SPECIFIC__={0}0", Number));
  if (Suffix.ends_with("a"))
    append(Flags, {formatv("-D__CUDA_ARCH_SPECIFIC__={0}0", Number),
                   formatv("-D__CUDA_ARCH_FEAT_SM{0}_ALL", Number)});
  return Flags;
}
