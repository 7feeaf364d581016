//===- Backend.h - The CUDA runtime as a random program calls it ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// These are the calls that the plugin routes through the host runtime. What a
// program does through the driver, as a library would, goes unseen by it.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_RANDOM_BACKEND_H
#define PTXGUARD_HOST_RANDOM_BACKEND_H

#include "../StandIn/TestDriver.h"
#include "host/process/Hook.h"

namespace ptxguard::host::random {

/// A graph frees the last but one itself, and leaves the last to the program.
enum class Memory { Device, Pooled, Pinned, OfGraph, LeftByGraph };

/// Those of exec/kernels/stores.h. A launch can prove the first alone.
enum class StoreKernel { Direct, Indexed, Loaded };

inline const char *nameOf(Memory Kind) {
  static constexpr const char *Names[] = {"device", "pooled", "pinned", "graph",
                                          "graph"};
  return Names[static_cast<int>(Kind)];
}

inline const char *nameOf(StoreKernel Kernel) {
  static constexpr const char *Names[] = {"direct", "indexed", "loaded"};
  return Names[static_cast<int>(Kernel)];
}

class Backend {
public:
  virtual ~Backend() = default;

  /// Makes the context current in a new thread.
  virtual void enterThread() = 0;
  virtual int reset() = 0;
  virtual int synchronize() = 0;

  virtual int allocate(Memory Kind, void **Pointer, size_t Size,
                       CUstream Stream) = 0;
  virtual int release(Memory Kind, void *Pointer, CUstream Stream) = 0;

  virtual const void *symbolOf(StoreKernel Kernel) = 0;
  /// A line is reported once in a context. This makes symbolOf() give other
  /// copies of the kernels, unless none are left until a reset.
  virtual bool takeUnreportedKernels() = 0;
  virtual int launch(const RuntimeKernelNode &Launch, CUstream Stream) = 0;

  virtual int beginCapture(CUstream Stream, int Mode) = 0;
  virtual int endCapture(CUstream Stream, CUgraph *Graph) = 0;
  virtual int addNode(CUgraphNode *Node, CUgraph Graph,
                      const CUgraphNode *Dependencies, size_t Count,
                      const RuntimeKernelNode &Launch) = 0;
  virtual int getNode(CUgraphNode Node, RuntimeKernelNode &Launch) = 0;
  virtual int setNode(CUgraphNode Node, const RuntimeKernelNode &Launch) = 0;
  virtual int setNode(CUgraphExec Exec, CUgraphNode Node,
                      const RuntimeKernelNode &Launch) = 0;
  virtual int instantiate(CUgraphExec *Exec, CUgraph Graph) = 0;
  virtual int update(CUgraphExec Exec, CUgraph Graph) = 0;
  virtual int replay(CUgraphExec Exec, CUstream Stream) = 0;
  virtual int destroy(CUgraphExec Exec) = 0;
  virtual int destroy(CUgraph Graph) = 0;

  /// Holds \p Stream up with a kernel that waits for the host.
  virtual void closeGate(CUstream Stream) = 0;
  /// Returns false if some call has waited for the device in between.
  virtual bool openGate() = 0;

  const TestDriver CUDA;
};

} // namespace ptxguard::host::random

#endif // PTXGUARD_HOST_RANDOM_BACKEND_H
