//===- Transfers.h - Copies that keep away from the program's streams -----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A GPU has fewer queues than a program may have streams, so even a stream of
// the runtime's own can be stuck behind a kernel that waits for the host. The
// host therefore never waits for a copy without a limit. A launch that needs a
// write which is still on its way is made to wait for it on the device.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_CORE_TRANSFERS_H
#define PTXGUARD_HOST_CORE_TRANSFERS_H

#include "host/core/Driver.h"
#include "host/core/Standard.h"

#include <atomic>

namespace ptxguard::host {

/// Thread-safe. The context must be current, and the caller holds a
/// RelaxedCapture for all but precede().
class Transfers {
public:
  explicit Transfers(const Driver &CUDA) : CUDA(CUDA) {}

  /// Reads go through \p Bytes of pinned memory. A failure can be retried.
  CUresult open(char *Pinned, size_t Bytes);
  void release();

  struct Read {
    void *To;
    CUdeviceptr From;
    size_t Bytes;
  };

  /// Long enough for most kernels that are in the way to end.
  static constexpr uint64_t Patience = 10000;

  /// Gives NotReady if the copies take over \p Milliseconds.
  CUresult read(const Read *First, const Read *Last,
                uint64_t Milliseconds = Patience);
  CUresult read(Read One, uint64_t Milliseconds = Patience) {
    return read(&One, &One + 1, Milliseconds);
  }

  /// Writes land in order. \p From is not needed after the call.
  CUresult write(CUdeviceptr To, const void *From, size_t Bytes);
  /// Counts what \p Submit queues on the stream of writes as a write.
  CUresult write(FunctionRef<CUresult(CUstream)> Submit);

  /// Gives the writes a moment to land, for launchers that know nothing of
  /// them.
  void settle();
  /// Makes later work on \p Stream, which is not being captured, follow the
  /// writes.
  CUresult precede(CUstream Stream);

private:
  bool haveLanded();

  const Driver &CUDA;
  Mutex ReadMutex, WriteMutex;
  /// Reads go through a copy engine, and must not queue behind the writes.
  CUstream Reads = nullptr, Writes = nullptr;
  CUevent Written = nullptr;
  char *Staging = nullptr;
  size_t StagingBytes = 0;
  bool IsReadStuck = false;
  std::atomic<bool> AreOnTheirWay{false}, AreStuck{false};
};

/// Returns the first result of \p Query that is not NotReady, or that after
/// \p Milliseconds.
CUresult pollFor(uint64_t Milliseconds, FunctionRef<CUresult()> Query);

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_TRANSFERS_H
