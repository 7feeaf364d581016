//===- Tracker.cpp - Following PyTorch's caching allocator ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// allocator.py compiles this. The blocks of private pools are left out: between
// the replays of its graphs, torch.compile hands out their memory without the
// allocator's knowledge.
//
//===----------------------------------------------------------------------===//

#include <c10/cuda/CUDACachingAllocator.h>
#include <mutex>
#include <optional>
#include <unordered_set>

namespace caching = c10::cuda::CUDACachingAllocator;

/// ptxguard_note_part
using NotePart = void(uint64_t Begin, uint64_t Size);

namespace {
class Tracker {
public:
  explicit Tracker(NotePart *Note) : Note(Note) {}

  void follow(const caching::TraceEntry &Event) {
    bool IsNew = Event.action_ == caching::TraceEntry::ALLOC;
    if (IsNew ? isPrivate(Event.mempool_)
              : Event.action_ != caching::TraceEntry::FREE_COMPLETED)
      return;
    std::lock_guard Held(Mutex);
    if (Overtaken)
      Overtaken->insert(Event.addr_);
    Note(Event.addr_, IsNew ? Event.size_ : 0);
  }

  /// Notes the blocks that were handed out before follow() was first called.
  void addEarlier(const caching::SnapshotInfo &Snapshot) {
    std::lock_guard Held(Mutex);
    for (const caching::SegmentInfo &Segment : Snapshot.segments) {
      if (isPrivate(Segment.owner_private_pool_id))
        continue;
      uint64_t Begin = Segment.address;
      for (const caching::BlockInfo &Block : Segment.blocks) {
        if (Block.active && !Overtaken->count(Begin))
          Note(Begin, Block.requested_size);
        Begin += Block.size;
      }
    }
    Overtaken.reset();
  }

private:
  static bool isPrivate(c10::MempoolId_t Pool) {
    return Pool != c10::MempoolId_t{0, 0};
  }

  NotePart *Note;
  std::mutex Mutex;
  /// The blocks for which the snapshot may be out of date, until that is read.
  std::optional<std::unordered_set<uint64_t>> Overtaken{std::in_place};
};
} // namespace

/// Returns null, or why it has failed.
extern "C" __attribute__((visibility("default"))) const char *
startTracking(NotePart *Note) {
  static std::string Problem;
  try {
    auto Own = std::make_shared<Tracker>(Note);
    caching::attachAllocatorTraceTracker(
        [Own](const caching::TraceEntry &Event) { Own->follow(Event); });
    Own->addEarlier(caching::snapshot());
    return nullptr;
  } catch (const c10::Error &Refusal) {
    Problem = Refusal.msg();
  } catch (const std::exception &Failure) {
    Problem = Failure.what();
  }
  return Problem.c_str();
}
