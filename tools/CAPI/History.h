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
// remembered too. Their arrays need not be read again, and the question is
// asked only when it may do some good.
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
  /// The sites of all those launches, or none if one is not known.
  llvm::SmallVector<ptxguard_frame, 1> LaunchSites;
  /// For the fault of a supervised library, as HandedFault::Calls.
  std::string Calls;
  host::DeviceName Device;
};

/// Thread-safe.
class History {
public:
  using KernelRef = std::shared_ptr<const KernelInfo>;
  /// None stands for work that may run at any time until the context is idle.
  using StreamId = std::optional<unsigned long long>;

  struct Launch {
    const KernelRef &Kernel;
    const ABI::LaunchShape &Shape;
    /// From internSite(), or null.
    const ptxguard_frame *Site;
    /// From readArray().
    llvm::ArrayRef<ptxguard_array> Arrays;
    StreamId Stream = std::nullopt;
    bool IsCaptured = false;
  };

  using Describer = llvm::function_ref<llvm::Error(std::vector<ArrayInfo> &)>;
  using Submitter = llvm::function_ref<void(llvm::ArrayRef<ArrayInfo>)>;
  /// Says whether a stream is idle, and its faults have been attributed.
  using Drainer = llvm::function_ref<bool()>;

  void addKernel(const KernelRef &Kernel);
  /// What the user calls the kernel \p Function, or nothing if none is open.
  std::string usersName(llvm::StringRef Function) const;

  /// Holds \p New as one that may fault, from before \p Submit starts it. One
  /// that is captured in a graph is held for good. \p Describe reads the arrays
  /// of a launch that is not remembered; if it fails, nothing starts.
  llvm::Error add(const Launch &New, Describer Describe, Drainer Drain,
                  Submitter Submit);
  /// From now on, a fault of \p Kernel may be in an array of any layout.
  void addUndescribed(const KernelInfo &Kernel);

  void noteWait() { HasWaited = true; }

  /// If \p Drain says so, forgets the launches of \p Stream; with none, all of
  /// \p Home.
  void forgetFinished(const host::Context &Home, StreamId Stream,
                      Drainer Drain);

  Attribution attribute(const host::Fault &F, const host::Context &Home) const;

private:
  /// Hashes of a launch, each of which takes in more than the one before.
  struct Likeness {
    /// The function and the shape of the launch.
    uint64_t Rough;
    /// The site, and the size of each array.
    uint64_t Close;
    /// All but which kernel of that name it is.
    uint64_t Same;
  };

  struct Entry {
    uint64_t KernelId;
    /// The words that tell it from other launches of its kernel.
    std::vector<uint64_t> Key;
    std::array<uint32_t, 7> Shape;
    const ptxguard_frame *Site;
    std::vector<ArrayInfo> Arrays = {};
    Likeness Looks = {};

    /// Null once the launch has ended.
    KernelRef Kernel = nullptr;
    StreamId Stream = std::nullopt;
    bool IsCaptured = false;
    /// How many threads are submitting it, and when the last one was done.
    unsigned Submitters = 0;
    uint64_t SubmittedAt = 0;
  };

  /// Finds or makes the entry, and says whether it is new.
  llvm::Expected<std::pair<Entry *, bool>> recall(const Launch &New,
                                                  Describer Describe);
  /// Whether little is gained by forgetting before \p Again is repeated: no
  /// launch that is held could be mistaken for it. After a wait, when the
  /// stream is likely to be idle, a rough likeness is reason enough.
  bool isRoutine(const Entry &Again) const;
  void hold(Entry &Held, const Launch &New);
  void forgetIf(llvm::function_ref<bool(const Entry &)> IsOver);
  void makeRoom();

  mutable std::mutex Mutex;
  std::vector<std::weak_ptr<const KernelInfo>> Kernels;
  /// By a hash of the kernel and the key.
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
