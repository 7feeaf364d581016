//===- ArgumentCopiesTest.cpp - The life of an argument's copy ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/Context.h"
#include <array>
#include <gtest/gtest.h>
#include <map>
#include <set>
#include <vector>

using namespace ptxguard;
using namespace ptxguard::host;

namespace {
/// As much of a device as copies need. Kernels end when the test says so.
struct Device {
  std::map<CUdeviceptr, std::vector<char>> Memory;
  size_t MaxAllocations = SIZE_MAX;
  uintptr_t NumEvents = 0;
  std::set<CUevent> Pending;
  unsigned NumWaits = 0;
  CUgraph Capturing = nullptr;
  std::vector<std::pair<void (*)(void *), void *>> UserObjects;

  void destroyGraphs() {
    for (auto [Destroy, Object] : std::exchange(UserObjects, {}))
      Destroy(Object);
  }
} *Card;
} // namespace

static Driver fakeDriver() {
  Driver D;
#define PTXGUARD_DRIVER_FUNCTION(Field, Symbol, ...)                           \
  D.Field = [](__VA_ARGS__) { return cu::Success; };
#include "host/core/Driver.def"
  D.MemAlloc = [](CUdeviceptr *Address, size_t Bytes) {
    if (Card->Memory.size() == Card->MaxAllocations)
      return cu::OutOfMemory;
    std::vector<char> Block(Bytes);
    *Address = CUdeviceptr(Block.data());
    Card->Memory[*Address] = std::move(Block);
    return cu::Success;
  };
  D.MemFree = [](CUdeviceptr Address) {
    EXPECT_EQ(Card->Memory.erase(Address), 1U);
    return cu::Success;
  };
  D.MemcpyHtoDAsync = [](CUdeviceptr To, const void *From, size_t Bytes,
                         CUstream) {
    auto &[Begin, Block] = *std::prev(Card->Memory.upper_bound(To));
    EXPECT_LE(To + Bytes, Begin + Block.size());
    std::memcpy(reinterpret_cast<void *>(To), From, Bytes);
    return cu::Success;
  };
  D.EventCreate = [](CUevent *Event, unsigned) {
    *Event = reinterpret_cast<CUevent>(++Card->NumEvents);
    return cu::Success;
  };
  D.EventRecord = [](CUevent Event, CUstream) {
    // The stream of the runtime's own writes has none here.
    if (Event)
      Card->Pending.insert(Event);
    return cu::Success;
  };
  D.EventQuery = [](CUevent Event) {
    return Card->Pending.count(Event) ? cu::NotReady : cu::Success;
  };
  D.EventSynchronize = [](CUevent Event) {
    Card->NumWaits += Card->Pending.erase(Event);
    return cu::Success;
  };
  D.StreamGetCaptureInfo = [](CUstream, int *Status, uint64_t *, CUgraph *Graph,
                              const CUgraphNode **, const void **, size_t *) {
    *Status = Card->Capturing != nullptr;
    *Graph = Card->Capturing;
    return cu::Success;
  };
  D.UserObjectCreate = [](CUuserObject *, void *Object, void (*Destroy)(void *),
                          unsigned, unsigned) {
    Card->UserObjects.emplace_back(Destroy, Object);
    return cu::Success;
  };
  return D;
}

namespace {
class Copies : public testing::Test {
protected:
  static constexpr ArgumentCopies::Destination OnStream{};
  static constexpr ArgumentCopies::Destination NodeOfAnyGraph{nullptr, true};

  Copies() {
    Card = &State;
    Home.emplace(CUDA, Known, Suppressed, nullptr, 0);
    takeArgumentsOf(40000);
  }

  /// The kernel takes an int, then a large argument.
  void takeArgumentsOf(uint64_t Bytes) {
    Large = {1, Bytes, 64};
    Manifest.Header.NumParameters = 2;
    Manifest.Header.NumLarge = 1;
    Manifest.Large = &Large;
    Argument.resize(Bytes);
  }

  /// What the kernel gets for \p Value; null if it does not start.
  const char *launchWith(void *Value, ArgumentCopies::Destination To,
                         CUresult Outcome = cu::Success) {
    int Small = 0;
    void *Parameters[] = {&Small, Value};
    const char *Given = nullptr;
    Status = Home->Copies.lend(Manifest, Parameters, To, [&](void **Replaced) {
      EXPECT_EQ(Replaced[0], &Small);
      Given = *static_cast<const char **>(Replaced[1]);
      return Outcome;
    });
    return Given;
  }

  const char *launch(char Last, ArgumentCopies::Destination To = OnStream) {
    Argument.back() = Last;
    return launchWith(Argument.data(), To);
  }

  char lastOf(const char *Copy) const { return Copy[Argument.size() - 1]; }

  Device State;
  Driver CUDA = fakeDriver();
  Allocations Known{CUDA};
  Suppressions Suppressed;
  std::optional<Context> Home;
  ABI::LargeArgument Large{};
  ManifestView Manifest;
  std::vector<char> Argument;
  CUresult Status = cu::Success;
  CUgraph SomeGraph = reinterpret_cast<CUgraph>(this);
};
} // namespace

TEST_F(Copies, AreAlignedAndTagged) {
  const char *Copy = launch(7);
  EXPECT_EQ(uintptr_t(Copy) % 64, 0U);
  EXPECT_EQ(reinterpret_cast<const uint64_t *>(Copy)[-1], ABI::CopyTag);
  EXPECT_EQ(lastOf(Copy), 7);
}

TEST_F(Copies, AreUsedAgainOnlyOnceTheirKernelHasEnded) {
  const char *First = launch(1), *Second = launch(2);
  EXPECT_EQ(lastOf(First), 1);
  EXPECT_EQ(lastOf(Second), 2);
  State.Pending.clear();
  EXPECT_EQ(launch(3), First);
  EXPECT_EQ(State.NumWaits, 0U);
  Home.reset();
  EXPECT_TRUE(State.Memory.empty());
}

TEST_F(Copies, ALongQueueWaitsRatherThanGrows) {
  takeArgumentsOf(32 << 20);
  const char *First = launch(1), *Second = launch(2);
  EXPECT_EQ(launch(3), First);
  EXPECT_EQ(State.NumWaits, 1U);
  EXPECT_EQ(lastOf(Second), 2);
}

TEST_F(Copies, LiveAsLongAsTheGraphThatCapturedThem) {
  State.Capturing = SomeGraph;
  const char *Captured = launch(1);
  EXPECT_TRUE(State.Pending.empty());
  State.Capturing = nullptr;
  EXPECT_NE(launch(2), Captured);
  State.destroyGraphs();
  EXPECT_EQ(launch(3), Captured);
}

TEST_F(Copies, ANodeSetAgainSharesAnEqualCopy) {
  const char *First = launch(1, NodeOfAnyGraph);
  EXPECT_EQ(launch(1, NodeOfAnyGraph), First);
  EXPECT_NE(launch(2, NodeOfAnyGraph), First);
  EXPECT_NE(launch(3), First);
  EXPECT_EQ(lastOf(First), 1);
}

TEST_F(Copies, ParametersReadBackFromANodeKeepTheirCopy) {
  const char *Held = launch(1, {nullptr, true, SomeGraph});
  EXPECT_EQ(launchWith(static_cast<void *>(&Held), NodeOfAnyGraph), Held);
  State.destroyGraphs();
  EXPECT_NE(launch(2), Held);
}

TEST_F(Copies, AFailureLosesNothing) {
  const char *Unused = launchWith(Argument.data(), OnStream, cu::InvalidImage);
  EXPECT_EQ(Status, cu::InvalidImage);
  State.MaxAllocations = 1;
  EXPECT_EQ(launch(1), Unused);
  // With no memory for another copy, the next launch waits for this one.
  EXPECT_EQ(launch(2), Unused);
  EXPECT_EQ(State.NumWaits, 1U);

  takeArgumentsOf(50000);
  EXPECT_EQ(launch(3), nullptr);
  EXPECT_EQ(Status, cu::OutOfMemory);
}

TEST(ManifestView, RefusesMalformedLargeArguments) {
  auto Accepts = [](uint32_t Count, ABI::LargeArgument Large) {
    std::pair<ABI::Manifest, ABI::LargeArgument> Both{{}, Large};
    Both.first.Version = ABI::ManifestVersion;
    Both.first.NumParameters = 2;
    Both.first.NumLarge = Count;
    return ManifestView().read(&Both, sizeof Both);
  };
  EXPECT_TRUE(Accepts(1, {1, 40000, 8}));
  EXPECT_FALSE(Accepts(2, {1, 40000, 8}));
  EXPECT_FALSE(Accepts(1, {2, 40000, 8}));
  EXPECT_FALSE(Accepts(1, {1, 40000, 0}));
}
