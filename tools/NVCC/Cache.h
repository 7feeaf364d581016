//===- Cache.h - Builds that go through ccache or sccache -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_NVCC_CACHE_H
#define PTXGUARD_NVCC_CACHE_H

#include "NVCC/Invocation.h"

namespace ptxguard::nvcc {

enum class Cache { None, CCache, SCCache };

/// The cache that this process works for, also through a script.
Cache callingCache();

/// Takes `CACHE NVCC ARGUMENTS...`, as CMake gives it to its first launcher,
/// and has the cache run this program in nvcc's place. Returns its status.
llvm::Expected<int> runThroughCache(llvm::StringRef Program,
                                    llvm::StringRef NVCC,
                                    llvm::ArrayRef<const char *> Arguments);

/// The programs and plugins that decide what an object holds.
std::vector<std::string> compilerFiles(const Installation &Tools);

/// Line markers that tell a cache what preprocessed text does not.
llvm::Expected<std::string> describeCompiler(const Invocation &Request,
                                             const Installation &Tools);

} // namespace ptxguard::nvcc

#endif // PTXGUARD_NVCC_CACHE_H
