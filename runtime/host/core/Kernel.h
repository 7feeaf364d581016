//===- Kernel.h - A kernel's manifest and entries -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_CORE_KERNEL_H
#define PTXGUARD_HOST_CORE_KERNEL_H

#include "host/core/LaunchFootprints.h"
#include "host/core/Pool.h"
#include "host/core/RaceSampling.h"
#include <atomic>

namespace ptxguard::host {

class Context;

/// One kernel in one context. It is valid while its module is loaded.
class Kernel {
public:
  enum EntryKind { Proved, Checked, Narrow, Graph, Plain, NumEntries };

  struct Entry {
    /// Set last.
    std::atomic<CUfunction> Function{nullptr};
    uint64_t MaxThreads = 0;

    bool fits(uint64_t Threads) const {
      return Function && Threads <= MaxThreads;
    }
  };

  explicit Kernel(Context &Home) : Home(Home) {}
  Kernel(const Kernel &) = delete;
  Kernel &operator=(const Kernel &) = delete;
  ~Kernel() { destroy(Twin); }

  /// Reads the manifest of \p Function, if it has one, and connects its module
  /// to the fault log. The caller holds a RelaxedCapture.
  CUresult load(CUfunction Function, bool GoOn);

  /// Loads the entry for graphs, unless that is done, and says whether there is
  /// one.
  bool loadGraphEntry();

  /// Gives the other entries the attributes that the program set on the kernel.
  /// Returns whether any differed.
  bool copyAttributes() const {
    return copyAttributes(Entries[Plain].Function);
  }
  /// The same for those that it set on \p From.
  bool copyAttributes(CUfunction From) const;
  void setCacheConfig(int Config);

  /// Changes \p Blocks, the plain entry's count of resident blocks on a
  /// multiprocessor, to one that holds for whichever entry starts.
  void limitOccupancy(int &Blocks, int Threads, size_t SharedBytes,
                      unsigned Flags);
  /// That count itself; 0 if no entry can start.
  int residentBlocks(int Threads, size_t SharedBytes);

  /// The dynamic shared memory to give a launch that asks for \p Bytes.
  size_t withMovedShared(size_t Bytes) const {
    // A size that is absurd, or was negative, stays so.
    return Bytes > INT32_MAX ? Bytes : Bytes + Manifest.Header.MovedSharedBytes;
  }
  /// Raises the kernel's limit to suit such a launch, if the device has the
  /// memory. Returns whether it did.
  bool allowShared(size_t Bytes);
  /// Says so if the moved arrays are why such a launch has too little.
  bool explainMovedShared(size_t Bytes, Text &Out) const;

  bool hasEntry(CUfunction Function) const;
  static const char *suffixOf(EntryKind Kind);

  Context &Home;
  CUmodule Module = nullptr;
  const char *Name = "";
  /// ABI::kernelIdentity()
  uint32_t Identity = 0;
  Entry Entries[NumEntries];
  ManifestView Manifest;
  bool IsOfVersion1 = false, MayRecurse = false;
  RecentFootprints Footprints;
  PoolLink Pooled;
  /// What is started in its place to check it for races, or null.
  Kernel *Twin = nullptr;
  RaceSample Sample;
  std::atomic<bool> HasSaidUnchecked{false}, HasSaidRacesUnchecked{false},
      HasSaidOptedIn{false};

private:
  /// Leaves \p Out empty if the kernel has no variable with \p Suffix.
  CUresult readVariable(const char *Suffix, Array<char> &Out) const;
  CUresult loadManifest(CUfunction Function);
  /// In Version1.cpp.
  CUresult upgradeManifest();
  CUresult loadTwin(bool GoOn);
  CUresult loadEntry(EntryKind Kind, CUfunction Function = nullptr);

  Array<char> ManifestBytes;
  Mutex GraphMutex, SharedMutex;
  int StaticSharedBytes = 0;
  std::optional<int> CacheConfig;
};

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_KERNEL_H
