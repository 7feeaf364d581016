//===- Memory.cpp - Allocations of the stand-in ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// As on a GPU, allocations lie back to back at multiples of 512 bytes, a freed
// address is soon given out again, and each kind of memory has addresses of its
// own.
//
//===----------------------------------------------------------------------===//

#include "StandIn/State.h"
#include <algorithm>
#include <cstring>
#include <optional>
#include <sys/mman.h>

namespace ptxguard::host {
using namespace standin;

static constexpr size_t Granule = 512;
static constexpr size_t ArenaBytes = size_t(4) << 30;
static constexpr CUresult AlreadyRegistered = 712, NotRegistered = 713;

static size_t granules(size_t Size) {
  return (Size + Granule - 1) / Granule * Granule;
}

namespace {
/// Unused addresses. The lowest that fit are taken.
class Gaps {
public:
  /// Gives 0 if none fit.
  CUdeviceptr take(size_t Size) {
    Size = granules(Size);
    for (auto [Begin, Room] : Rooms)
      if (Room >= Size) {
        Rooms.erase(Begin);
        if (Room > Size)
          Rooms[Begin + Size] = Room - Size;
        return Begin;
      }
    return 0;
  }

  void give(CUdeviceptr Begin, size_t Size) {
    auto Given = Rooms.emplace(Begin, granules(Size)).first;
    joinWithNext(Given);
    if (Given != Rooms.begin())
      joinWithNext(std::prev(Given));
  }

private:
  void joinWithNext(std::map<CUdeviceptr, size_t>::iterator Gap) {
    if (auto Next = Rooms.extract(Gap->first + Gap->second))
      Gap->second += Next.mapped();
  }

  std::map<CUdeviceptr, size_t> Rooms;
};

enum class Kind {
  Device,
  Pooled,
  OfGraph,
  Pinned,
  Registered,
  Adopted,
  Variable
};

struct Region {
  CUcontext Home;
  size_t Size;
  Kind Is;
  unsigned long long Id;
  /// Keeps the addresses of a graph that may be gone.
  std::shared_ptr<Temporaries> Reservation = nullptr;

  bool isPooled() const { return Is == Kind::Pooled || Is == Kind::OfGraph; }
  bool isOnHost() const { return Is == Kind::Pinned || Is == Kind::Registered; }
};

/// Memory that is back in the pool, but that queued work may still use.
struct QueuedFree {
  CUcontext Home;
  CUdeviceptr Begin, End;
  Progress After;
};
} // namespace

using RegionMap = std::map<CUdeviceptr, Region>;
static RegionMap &Regions = *new RegionMap;
static auto &QueuedFrees = *new std::list<QueuedFree>;

static Gaps &arenaOf(Kind Is) {
  static auto &Arenas = *new std::map<Kind, Gaps>;
  auto [Arena, IsNew] = Arenas.try_emplace(Is);
  // The processor reads any page that it may write, but process_vm_readv does
  // not. So device memory is not taken for the host's, and kernels still run.
  int Access = Is == Kind::Pinned ? PROT_READ | PROT_WRITE : PROT_WRITE;
  if (IsNew) {
    constexpr size_t Page = 2 << 20;
    auto Mapped =
        CUdeviceptr(mmap(nullptr, ArenaBytes + 2 * Page, Access,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    Arena->second.give(Mapped / Page * Page + Page, ArenaBytes);
  }
  return Arena->second;
}

struct standin::Temporaries {
  Temporaries() = default;
  Temporaries(const Temporaries &) = delete;
  Temporaries &operator=(const Temporaries &) = delete;
  ~Temporaries() {
    for (auto [Begin, Size] : Reserved)
      arenaOf(Kind::OfGraph).give(Begin, Size);
  }

  /// One that the graph has freed leaves its addresses to the next.
  CUdeviceptr allocate(size_t Size) {
    CUdeviceptr Begin = Spare.take(Size);
    if (!Begin) {
      Begin = arenaOf(Kind::OfGraph).take(Size);
      if (!Begin)
        return 0;
      Reserved[Begin] = Size;
    }
    Live[Begin] = Size;
    return Begin;
  }

  bool release(CUdeviceptr Begin) {
    auto Found = Live.extract(Begin);
    if (Found)
      Spare.give(Begin, Found.mapped());
    return bool(Found);
  }

  std::map<CUdeviceptr, size_t> Reserved, Live;
  Gaps Spare;
};

static const RegionMap::value_type *regionOf(CUdeviceptr Address) {
  auto After = Regions.upper_bound(Address);
  if (After == Regions.begin())
    return nullptr;
  const auto &Found = *std::prev(After);
  return Address - Found.first < Found.second.Size ? &Found : nullptr;
}

/// The same, or a variable of \p Context.
static std::optional<RegionMap::value_type> objectAt(CUcontext Context,
                                                     CUdeviceptr Address) {
  if (const auto *Found = regionOf(Address))
    return *Found;
  if (Context)
    for (const Module_ &Module : Context->Modules)
      for (const auto &[Name, Variable] : Module.Contents.Globals)
        if (auto Begin = CUdeviceptr(Variable.Address);
            Address - Begin < Variable.Size)
          return {{Begin, {Context, Variable.Size, Kind::Variable, Module.Id}}};
  return std::nullopt;
}

unsigned long long standin::newBufferId() {
  static unsigned long long Last;
  return ++Last;
}

static void addRegion(CUcontext Context, CUdeviceptr Begin, size_t Size,
                      Kind Is) {
  const Region &New = Regions[Begin] = {Context, Size, Is, newBufferId()};
  Context->AllocatedBytes += New.isOnHost() ? 0 : Size;
}

static RegionMap::iterator removeRegion(RegionMap::iterator Found) {
  const auto &[Begin, Old] = *Found;
  Old.Home->AllocatedBytes -= Old.isOnHost() ? 0 : Old.Size;
  if (Old.Is == Kind::Device || Old.Is == Kind::Pooled ||
      Old.Is == Kind::Pinned)
    arenaOf(Old.Is).give(Begin, Old.Size);
  return Regions.erase(Found);
}

static CUresult allocate(CUcontext Context, CUdeviceptr &Begin, size_t Size,
                         Kind Is) {
  if (!Size)
    return cu::InvalidValue;
  size_t Most = Is == Kind::Pinned ? ArenaBytes : settings().MemoryBytes;
  if (Size > Most || Context->AllocatedBytes > Most - Size)
    return cu::OutOfMemory;
  CUdeviceptr Taken = arenaOf(Is).take(Size);
  if (!Taken)
    return cu::OutOfMemory;
  addRegion(Context, Begin = Taken, Size, Is);
  return cu::Success;
}

/// New memory holds whatever it held before, which is seldom zero.
static CUresult soil(CUdeviceptr Begin, size_t Size) {
  std::memset(reinterpret_cast<void *>(Begin), 0xCD,
              std::min<size_t>(Size, 1 << 16));
  return cu::Success;
}

static bool startsOneOf(CUdeviceptr Begin, std::initializer_list<Kind> Kinds) {
  auto Found = Regions.find(Begin);
  return Found != Regions.end() &&
         std::count(Kinds.begin(), Kinds.end(), Found->second.Is);
}

static CUresult releaseWhenIdle(CUcontext Context, CUdeviceptr Begin) {
  CUresult Result = Context->drain();
  if (auto Found = Regions.find(Begin); !Result && Found != Regions.end())
    removeRegion(Found);
  return Result;
}

/// The real driver keeps stream-ordered memory. Here that goes too, so that no
/// test leaves any to the next.
void standin::releaseMemoryOf(CUcontext Context) {
  for (auto Each = Regions.begin(); Each != Regions.end();)
    Each = Each->second.Home == Context ? removeRegion(Each) : std::next(Each);
  QueuedFrees.remove_if(
      [&](const QueuedFree &Each) { return Each.Home == Context; });
}

void standin::leaveAllocated(CUcontext Context,
                             const std::shared_ptr<Temporaries> &Of) {
  for (auto [Begin, Size] : Of->Live)
    if (!Regions.count(Begin)) {
      addRegion(Context, Begin, Size, Kind::OfGraph);
      Regions[Begin].Reservation = Of;
    }
}

static bool isDeviceMemory(CUcontext Context, CUdeviceptr Begin, size_t Size) {
  auto Found = objectAt(Context, Begin);
  return Found && Begin + Size <= Found->first + Found->second.Size;
}

void standin::adopt(void *Begin, size_t Size) {
  Call Current;
  if (auto Old = Regions.find(CUdeviceptr(Begin)); Old != Regions.end())
    removeRegion(Old);
  addRegion(Current.Context, CUdeviceptr(Begin), Size, Kind::Adopted);
}

Inventory standin::inventory() {
  Call Current;
  Inventory Held{};
  for (const auto &[Begin, R] : Regions)
    if (R.Home == Current.Context)
      ++(R.isOnHost() ? Held.Registrations : Held.Allocations);
  Held.AllocatedBytes = Current.Context->AllocatedBytes;
  for (const Stream_ &Stream : Current.Context->Streams)
    Held.Streams += !Stream.IsDestroyed;
  Held.UploadedBytes = Current.Context->UploadedBytes;
  Held.Events = Current.Context->Events;
  return Held;
}

CUresult cuMemAlloc_v2(CUdeviceptr *Address, size_t Size) {
  DRIVER_CALL(Acquires | Unsafe);
  CUresult Result = allocate(Current.Context, *Address, Size, Kind::Device);
  return Result ? Result : soil(*Address, Size);
}

CUresult cuMemFree_v2(CUdeviceptr Address) {
  DRIVER_CALL(Unsafe);
  if (startsOneOf(Address, {Kind::Device, Kind::Adopted}))
    return releaseWhenIdle(Current.Context, Address);
  if (startsOneOf(Address, {Kind::Pooled, Kind::OfGraph}))
    removeRegion(Regions.find(Address));
  else if (Address)
    return cu::InvalidValue;
  return cu::Success;
}

CUresult cuMemHostAlloc(void **Address, size_t Size, unsigned) {
  DRIVER_CALL(Acquires | Unsafe);
  CUdeviceptr Begin = 0;
  if (CUresult Result = allocate(Current.Context, Begin, Size, Kind::Pinned))
    return Result;
  *Address = reinterpret_cast<void *>(Begin);
  return soil(Begin, Size);
}

CUresult cuMemFreeHost(void *Address) {
  DRIVER_CALL(Unsafe);
  return startsOneOf(CUdeviceptr(Address), {Kind::Pinned})
             ? releaseWhenIdle(Current.Context, CUdeviceptr(Address))
             : cu::InvalidValue;
}

CUresult cuMemAllocAsync(CUdeviceptr *Address, size_t Size, CUstream Stream) {
  DRIVER_CALL(Acquires);
  Stream = Current.Context->resolve(Stream);
  if (CUgraph Graph = Stream->Capture) {
    if (!Graph->Memory)
      Graph->Memory = std::make_shared<Temporaries>();
    *Address = Graph->Memory->allocate(Size);
    Graph->Latest = &Graph->Nodes.emplace_back(GraphNode_{{}, *Address, Size});
    return *Address ? cu::Success : cu::OutOfMemory;
  }
  if (CUresult Result = allocate(Current.Context, *Address, Size, Kind::Pooled))
    return Result;
  // The pool makes one stream wait for another rather than grow.
  QueuedFrees.remove_if([](const QueuedFree &Each) {
    return std::all_of(Each.After.begin(), Each.After.end(), [](auto &Needed) {
      return Needed.first->Completed >= Needed.second;
    });
  });
  for (const QueuedFree &Each : QueuedFrees)
    if (Each.Begin < *Address + Size && *Address < Each.End &&
        (Each.After.size() > 1 || !Each.After.count(Stream)))
      Stream->follow(Each.After);
  Stream->enqueue([Begin = *Address, Size] { return soil(Begin, Size); });
  return cu::Success;
}

/// Queries find the memory gone at once, however much work is still to use it.
CUresult cuMemFreeAsync(CUdeviceptr Address, CUstream Stream) {
  DRIVER_CALL(NeedsContext);
  Stream = Current.Context->resolve(Stream);
  if (CUgraph Graph = Stream->Capture)
    return Graph->Memory && Graph->Memory->release(Address) ? cu::Success
                                                            : cu::InvalidValue;
  if (!startsOneOf(Address, {Kind::Pooled, Kind::OfGraph}))
    return cu::InvalidValue;
  auto Found = Regions.find(Address);
  QueuedFrees.push_back({Current.Context, Address, Address + Found->second.Size,
                         Stream->queued()});
  if (auto Held = Found->second.Reservation)
    Stream->enqueue([Held] { return cu::Success; });
  removeRegion(Found);
  return cu::Success;
}

CUresult cuMemGetInfo_v2(size_t *Free, size_t *Total) {
  DRIVER_CALL(NeedsContext);
  *Total = settings().MemoryBytes;
  *Free = *Total - std::min(*Total, Current.Context->AllocatedBytes);
  return cu::Success;
}

CUresult cuCtxGetLimit(size_t *Value, int Limit) {
  DRIVER_CALL(NeedsContext);
  *Value = Current.Context->StackBytes;
  return Limit == cu::LimitOfStack ? cu::Success : cu::InvalidValue;
}

/// Takes that much memory for each thread that the device can hold.
CUresult cuCtxSetLimit(int Limit, size_t Value) {
  DRIVER_CALL(Acquires);
  if (Limit != cu::LimitOfStack)
    return cu::InvalidValue;
  Context_ &Context = *Current.Context;
  if (CUresult Result = Context.drain())
    return Result;
  constexpr size_t Threads = size_t(2) * 2048;
  size_t Then =
      Context.AllocatedBytes + Value * Threads - Context.StackBytes * Threads;
  if (Then > settings().MemoryBytes)
    return cu::OutOfMemory;
  Context.AllocatedBytes = Then;
  Context.StackBytes = Value;
  return cu::Success;
}

CUresult cuMemGetAddressRange_v2(CUdeviceptr *Begin, size_t *Size,
                                 CUdeviceptr Address) {
  DRIVER_CALL(NeedsContext);
  auto Found = objectAt(Current.Context, Address);
  if (!Found)
    return cu::NotFound;
  *Begin = Found->first;
  *Size = Found->second.Size;
  return cu::Success;
}

CUresult cuPointerGetAttribute(void *Value, int Name, CUdeviceptr Address) {
  DRIVER_CALL(NeedsContext);
  constexpr int DevicePointer = 3;
  if (Name != DevicePointer || !objectAt(Current.Context, Address))
    return cu::InvalidValue;
  *static_cast<CUdeviceptr *>(Value) = Address;
  return cu::Success;
}

CUresult cuPointerGetAttributes(unsigned Count, int *Names, void **Values,
                                CUdeviceptr Address) {
  DRIVER_CALL(Plain);
  auto Found = objectAt(Current.Context, Address);
  for (unsigned I = 0; Found && I < Count; ++I)
    switch (Names[I]) {
    case cu::PointerRangeStart:
      *static_cast<CUdeviceptr *>(Values[I]) = Found->first;
      break;
    case cu::PointerRangeSize:
      *static_cast<size_t *>(Values[I]) = Found->second.Size;
      break;
    case cu::PointerMemoryPool:
      *static_cast<void **>(Values[I]) =
          Found->second.Is == Kind::Pooled ? &QueuedFrees : nullptr;
      break;
    case cu::PointerMemoryType:
      *static_cast<unsigned *>(Values[I]) =
          Found->second.isOnHost() ? cu::MemoryOfHost : cu::MemoryOfHost + 1;
      break;
    case cu::PointerBufferId:
      *static_cast<unsigned long long *>(Values[I]) = Found->second.Id;
      break;
    case cu::PointerIsLegacyIpcCapable:
      *static_cast<bool *>(Values[I]) =
          !Found->second.isOnHost() && !Found->second.isPooled();
      break;
    default:
      return cu::InvalidValue;
    }
  return cu::Success;
}

CUresult cuMemHostRegister_v2(void *Begin, size_t Size, unsigned) {
  DRIVER_CALL(Acquires | Unsafe);
  if (regionOf(CUdeviceptr(Begin)))
    return AlreadyRegistered;
  addRegion(Current.Context, CUdeviceptr(Begin), Size, Kind::Registered);
  return cu::Success;
}

CUresult cuMemHostUnregister(void *Begin) {
  DRIVER_CALL(Unsafe);
  return startsOneOf(CUdeviceptr(Begin), {Kind::Registered})
             ? releaseWhenIdle(Current.Context, CUdeviceptr(Begin))
             : NotRegistered;
}

CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr *OnDevice, void *OnHost,
                                      unsigned) {
  DRIVER_CALL(NeedsContext);
  const auto *Found = regionOf(CUdeviceptr(OnHost));
  if (!Found || !Found->second.isOnHost())
    return cu::InvalidValue;
  *OnDevice = CUdeviceptr(OnHost);
  return cu::Success;
}

static bool isPageable(const void *Address) {
  return !regionOf(CUdeviceptr(Address));
}

static void enqueueCopy(CUstream Stream, void *To, const void *From,
                        size_t Size) {
  Stream->enqueue([=] {
    std::memcpy(To, From, Size);
    return cu::Success;
  });
}

/// Pageable memory is read before the call returns, which may wait for the
/// stream unless the copy is small.
CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr To, const void *From, size_t Size,
                              CUstream Stream) {
  DRIVER_CALL(Acquires);
  if (!isDeviceMemory(Current.Context, To, Size))
    return cu::InvalidValue;
  Stream = Current.Context->resolve(Stream);
  Current.Context->UploadedBytes += Size;
  if (!isPageable(From)) {
    enqueueCopy(Stream, reinterpret_cast<void *>(To), From, Size);
    return cu::Success;
  }
  if (Size > 64 << 10)
    noteWait();
  Stream->enqueue(
      [To, Staged = std::string(static_cast<const char *>(From), Size)] {
        Staged.copy(reinterpret_cast<char *>(To), Staged.size());
        return cu::Success;
      });
  return cu::Success;
}

/// Pageable memory is written before the call returns.
CUresult cuMemcpyDtoHAsync_v2(void *To, CUdeviceptr From, size_t Size,
                              CUstream Stream) {
  DRIVER_CALL(Acquires);
  if (!isDeviceMemory(Current.Context, From, Size))
    return cu::InvalidValue;
  Stream = Current.Context->resolve(Stream);
  enqueueCopy(Stream, To, reinterpret_cast<void *>(From), Size);
  return isPageable(To) ? Stream->drain() : cu::Success;
}

} // namespace ptxguard::host
