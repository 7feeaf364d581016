//===- Libraries.cpp - The guarded libraries of the process ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A framework allocates far more often than it launches a kernel of any one
// library. So a change to the parts is only noted, and a runtime catches up
// before its next launch. One whose kernels look pointers up may be asked about
// them at any time, and subscribes to every change.
//
//===----------------------------------------------------------------------===//

#include "CAPI/Libraries.h"
#include "host/process/Supervision.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"
#include <deque>
#include <dlfcn.h>

using namespace ptxguard;
using namespace ptxguard::capi;
using host::Supervised;

namespace {
struct Member {
  const Supervised *Runtime;
  Member *Next;
  /// Where parts have begun or ceased to be since the runtime caught up.
  llvm::DenseSet<uint64_t> Changed;
  bool Subscribes = false;
};

/// Thread-safe, and never destroyed: an allocator may free during the exit.
class Libraries {
public:
  static Libraries &get() {
    static auto &Instance = *new Libraries;
    return Instance;
  }

  void join(const Supervised *Runtime);
  void catchUp(const Supervised *Runtime, bool Subscribes);
  /// A \p Size of 0 stands for a free.
  void notePart(uint64_t Begin, uint64_t Size);

  bool hasFault() const;
  std::unique_ptr<OwnedFault> takeFault();
  void rearm();

  std::atomic<bool> IsOpen{false};
  std::atomic<size_t> Count{0};

private:
  void tell(Member &Listener);
  static host::FaultSink keep;

  /// Only grows, at its head.
  std::atomic<Member *> Members{nullptr};

  std::mutex PartsMutex;
  llvm::DenseMap<uint64_t, uint64_t> Parts;

  std::mutex FaultsMutex;
  std::deque<std::unique_ptr<OwnedFault>> Pending;
  std::atomic<bool> HasPending{false};
};
} // namespace

void Libraries::join(const Supervised *Runtime) {
  // Its functions may be called from now on, so it must outlast dlclose.
  if (Dl_info Image; dladdr(Runtime, &Image))
    dlopen(Image.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  std::lock_guard Held(PartsMutex);
  auto *New = new Member{Runtime, Members, {}};
  for (auto [Begin, Size] : Parts)
    New->Changed.insert(Begin);
  Members = New;
}

void Libraries::tell(Member &Listener) {
  // An address at which a part has come and gone may lie within a new one.
  for (uint64_t Begin : Listener.Changed)
    Listener.Runtime->Undeclare(Begin);
  for (uint64_t Begin : Listener.Changed)
    if (uint64_t Size = Parts.lookup(Begin))
      Listener.Runtime->Declare(Begin, Size);
  Listener.Changed.clear();
}

void Libraries::catchUp(const Supervised *Runtime, bool Subscribes) {
  std::lock_guard Held(PartsMutex);
  for (Member *Each = Members; Each; Each = Each->Next)
    if (Each->Runtime == Runtime) {
      tell(*Each);
      Each->Subscribes |= Subscribes;
    }
}

void Libraries::notePart(uint64_t Begin, uint64_t Size) {
  std::lock_guard Held(PartsMutex);
  if (Size)
    Parts[Begin] = Size;
  else if (!Parts.erase(Begin))
    return;
  for (Member *Each = Members; Each; Each = Each->Next)
    if (!Each->Subscribes)
      Each->Changed.insert(Begin);
    else if (Size)
      Each->Runtime->Declare(Begin, Size);
    else
      Each->Runtime->Undeclare(Begin);
}

void Libraries::keep(void *Self, const ABI::LoggedFault &Record,
                     const ABI::SiteTableHeader *Table, bool Halts) {
  auto &This = *static_cast<Libraries *>(Self);
  This.Pending.push_back(std::make_unique<OwnedFault>(
      host::Fault(Record, Table), Attribution(), Halts));
  This.HasPending = true;
}

bool Libraries::hasFault() const {
  for (const Member *Each = Members; Each; Each = Each->Next)
    if (Each->Runtime->HasFault())
      return true;
  return HasPending;
}

std::unique_ptr<OwnedFault> Libraries::takeFault() {
  if (!hasFault())
    return nullptr;
  std::lock_guard Held(FaultsMutex);
  for (const Member *Each = Members; Each; Each = Each->Next)
    Each->Runtime->TakeFaults(keep, this);
  if (Pending.empty())
    return nullptr;
  std::unique_ptr<OwnedFault> Oldest = std::move(Pending.front());
  Pending.pop_front();
  HasPending = !Pending.empty();
  return Oldest;
}

void Libraries::rearm() {
  std::lock_guard Held(FaultsMutex);
  for (const Member *Each = Members; Each; Each = Each->Next)
    Each->Runtime->Rearm(keep, this);
}

bool capi::librariesHaveFault() { return Libraries::get().hasFault(); }

std::unique_ptr<OwnedFault> capi::takeFaultOfLibraries() {
  return Libraries::get().takeFault();
}

void capi::rearmLibraries() { Libraries::get().rearm(); }

void capi::followParts(void (*Declare)(uint64_t, uint64_t),
                       void (*Undeclare)(uint64_t)) {
  // Its faults have a way of their own.
  auto Ignore = [](host::FaultSink *, void *) {};
  static const Supervised Own{[] { return false; }, Ignore, Ignore, Declare,
                              Undeclare};
  static std::once_flag Once;
  std::call_once(Once, [] {
    Libraries::get().join(&Own);
    Libraries::get().catchUp(&Own, /*Subscribes=*/true);
  });
}

/// The map keeps the two highest keys for itself. No buffer begins there.
static bool canBePart(uint64_t Begin) { return Begin < UINT64_MAX - 1; }

// NOLINTBEGIN(readability-identifier-naming): the names are the header's.

extern "C" PTXGUARD_API const host::Supervisor *
ptxguard_supervisor(uint32_t Version) {
  static constexpr host::Supervisor Functions{
      [](const Supervised *New) {
        Libraries::get().join(New);
        ++Libraries::get().Count;
      },
      [](const Supervised *Asker, bool Subscribes) {
        Libraries::get().catchUp(Asker, Subscribes);
      }};
  return Libraries::get().IsOpen && Version == ABI::ManifestVersion ? &Functions
                                                                    : nullptr;
}

void ptxguard_supervise_libraries() { Libraries::get().IsOpen = true; }

size_t ptxguard_supervised_count() { return Libraries::get().Count; }

void ptxguard_note_part(uint64_t begin, uint64_t size) {
  if (canBePart(begin))
    Libraries::get().notePart(begin, size);
}

// NOLINTEND(readability-identifier-naming)
