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
#include "CAPI/PendingFaults.h"
#include "host/process/Supervision.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"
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

  /// Only grows, at its head.
  std::atomic<Member *> Members{nullptr};
  std::atomic<bool> IsOpen{false};
  std::atomic<size_t> Count{0};

private:
  void tell(Member &Listener);

  std::mutex PartsMutex;
  llvm::DenseMap<uint64_t, uint64_t> Parts;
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

static void keep(const host::HandedFault &Handed) {
  Attribution Known;
  Known.Device = Handed.Device;
  Known.Calls = Handed.Calls;
  PendingFaults::get().add(host::Fault(Handed.Record, Handed.Table),
                           std::move(Known), Handed.Halts);
}

void capi::collectFromLibraries() {
  for (const Member *Each = Libraries::get().Members; Each; Each = Each->Next)
    if (Each->Runtime->HasFault())
      Each->Runtime->TakeFaults(keep);
}

void capi::rearmLibraries() {
  for (const Member *Each = Libraries::get().Members; Each; Each = Each->Next)
    Each->Runtime->Rearm(keep);
}

void capi::followParts(void (*Declare)(uint64_t, uint64_t),
                       void (*Undeclare)(uint64_t)) {
  // Its faults have a way of their own.
  auto Ignore = [](host::FaultSink *) {};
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
