//===- History.h - The launches that may yet fault ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A fault does not say which launch made it. It has a function, the shape of
// the launch, a parameter and the size of its array. So the library holds each
// launch until it is known to have ended, and believes only what all those that
// fit the fault agree on.
//
// Asking the driver whether a stream is idle costs a good part of a launch. A
// loop makes the same launches again and again, so those that have ended are
// remembered too, and the question is asked only when it may do some good.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_CAPI_HISTORY_H
#define PTXGUARD_CAPI_HISTORY_H

#include "CAPI/Descriptions.h"
#include "host/core/Context.h"
#include "llvm/ADT/DenseMap.h"
#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <unordered_map>

namespace ptxguard::capi {

/// What a fault needs to know of a kernel, which may have been closed by then.
struct KernelInfo {
  /// Demangled, as a fault has it.
  std::string Function;
  const host::Context *Home = nullptr;
  FrontEndInfo Language;
  /// Unknown for a kernel without checks.
  std::optional<uint32_t> NumParameters;
  /// The parameter and offset of each pointer that has bounds.
  std::vector<std::pair<uint32_t, uint32_t>> Pointers;
  /// Unlike its address, no later kernel has it.
  uint64_t Id = 0;
  /// Of Function and Home.
  uint64_t FunctionHash = 0;
};

/// What all the launches that could have made a fault agree on.
struct Attribution {
  FrontEndInfo Language;
  /// Empty for a fault in a function that was not inlined.
  std::string KernelName;
  bool IsHiddenArgument = false;
  std::string ArrayName;
  uint32_t Argument = 0;
  std::optional<Layout> Elements;
  Numbers ViewShape;
  bool IsAmbiguous = false;
};

/// Thread-safe.
class History {
public:
  using KernelRef = std::shared_ptr<const KernelInfo>;
  /// None stands for work that may run at any time until the context is idle.
  using StreamId = std::optional<unsigned long long>;

  /// Hashes of what a fault says of its launch.
  struct Likeness {
    /// The function and the shape of the launch.
    uint64_t Rough;
    /// Those, and the size of each array.
    uint64_t Close;
  };

  struct Launch {
    Launch(const KernelRef &Kernel, const ABI::LaunchShape &Shape,
           llvm::ArrayRef<ArrayInfo> Arrays);

    const KernelRef &Kernel;
    std::array<uint32_t, 7> Shape;
    llvm::ArrayRef<ArrayInfo> Arrays;
    /// Of all the above.
    uint64_t Hash;
    Likeness Looks;
  };

  void addKernel(const KernelRef &Kernel);

  /// Holds \p New as one that may fault, from before \p Submit starts it. One
  /// that is captured in a graph is held for good.
  void add(const Launch &New, StreamId Stream, bool IsCaptured,
           llvm::function_ref<void()> Submit);
  /// From now on, a fault of \p Kernel may be in an array of any layout.
  void addUndescribed(const KernelInfo &Kernel);

  /// Whether \p New has been made before, and no launch that is held is close
  /// to it. Little is then gained by forgetting. After a wait, when the stream
  /// is likely to be idle, a rough likeness is reason enough.
  bool isRoutine(const Launch &New) const;
  void noteWait() { HasWaited = true; }

  /// Calls \p Drain, which says whether \p Stream is idle and its faults have
  /// been attributed. If so, forgets its launches; with none, all of \p Home.
  void forgetFinished(const host::Context &Home, StreamId Stream,
                      llvm::function_ref<bool()> Drain);

  Attribution attribute(const host::Fault &F, const host::Context &Home) const;

private:
  struct Entry {
    uint64_t KernelId;
    std::array<uint32_t, 7> Shape;
    std::vector<ArrayInfo> Arrays;
    Likeness Looks;

    /// Null once the launch has ended.
    KernelRef Kernel = nullptr;
    StreamId Stream = std::nullopt;
    bool IsCaptured = false;
    /// How many threads are submitting it, and when the last one was done.
    unsigned Submitters = 0;
    uint64_t SubmittedAt = 0;
  };

  const Entry *find(const Launch &Wanted) const;
  void forgetIf(llvm::function_ref<bool(const Entry &)> IsOver);
  void makeRoom();

  mutable std::mutex Mutex;
  std::vector<std::weak_ptr<const KernelInfo>> Kernels;
  /// By Launch::Hash.
  std::unordered_multimap<uint64_t, Entry> Seen;
  /// Those of Seen that may yet fault, and how many have each likeness.
  std::vector<Entry *> Launches;
  llvm::DenseMap<uint64_t, unsigned> NumAlike;
  /// The functions with launches that are not in Launches, and whether that
  /// holds even once their context is idle.
  std::map<const host::Context *, std::map<std::string, bool>> Unlisted;
  uint64_t Clock = 0;
  std::atomic<bool> HasWaited{false};
};

} // namespace ptxguard::capi

#endif // PTXGUARD_CAPI_HISTORY_H
