//===- ManifestTest.cpp - Site tables, and manifests of version 1 ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fixture.h"
#include "ptxguard/abi/Version1.h"

using namespace ptxguard;
using namespace ptxguard::host;
using testing::ElementsAre;
using testing::HasSubstr;

namespace {
class Manifests : public RuntimeTest {
protected:
  ABI::Manifest &manifestOf(const std::string &Kernel) {
    return *static_cast<ABI::Manifest *>(
        GPU->Image.Globals.at(Kernel + "$manifest").Address);
  }

  /// Describes \p Kernel in the variables of version 1 instead.
  void downgrade(const std::string &Kernel) {
    standin::Image::Global &Variable =
        GPU->Image.Globals.at(Kernel + "$manifest");
    ABI::Manifest &New = manifestOf(Kernel);
    Pool = New.Pool;
    if (Pool.FrameBytes)
      GPU->Image.Globals[Kernel + "$pool"] = {&Pool, sizeof Pool};
    char *Bytes = static_cast<char *>(Variable.Address);
    New.Version = ABI::V1::Version;
    std::copy(Bytes + sizeof New, Bytes + Variable.Size,
              Bytes + sizeof(ABI::ManifestHeader));
    Variable.Size -= sizeof New - sizeof(ABI::ManifestHeader);
  }

  void publish(const std::string &Name, std::vector<uint64_t> Words) {
    Stored = std::move(Words);
    GPU->Image.Globals[Name] = {Stored.data(),
                                Stored.size() * sizeof(uint64_t)};
  }

  ABI::PoolUser Pool{};
  std::vector<uint64_t> Stored;
};
} // namespace

TEST_F(Manifests, TheHostWordsAFaultFromItsCopyOfTheTable) {
  Kernel &K = open("callsOut");
  ABI::SiteTableHeader *Table = manifestOf("callsOut").Sites;
  char *Bytes = reinterpret_cast<char *>(Table);
  std::string Name = "tallies";
  char *OnDevice =
      std::search(Bytes, Bytes + Table->Bytes, Name.begin(), Name.end());
  ASSERT_NE(OnDevice, Bytes + Table->Bytes);
  *OnDevice = 'r';
  launch(K, block(1), 4);
  EXPECT_THAT(reports(), HasSubstr("byte 16 of device array 'tallies'"));
}

/// As in relocatable code, where the callee is of another file.
TEST_F(Manifests, AFunctionSendsTheStringsOfATableThatTheHostLacks) {
  launch(open("callsOut"), block(1), 4);
  std::string FromTable = reports();
  EXPECT_THAT(FromTable, HasSubstr("tally was called at"));

  restart();
  manifestOf("callsOut").Sites = nullptr;
  launch(open("callsOut"), block(1), 4);
  EXPECT_EQ(reports(), FromTable);
}

TEST_F(Manifests, ThoseOfVersion1ProveLaunches) {
  downgrade("fill");
  Kernel &K = open("fill");
  EXPECT_EQ(launch(K, block(4), allocate(4), 4, 1).Started, Kernel::Plain);
  EXPECT_EQ(launch(K, block(5), allocate(4), 5, 1).Started, Kernel::Checked);
  EXPECT_NE(reports(), "");
}

TEST_F(Manifests, AKernelOfVersion1GetsAnArrayThatIsTrueAtItsLaunch) {
  downgrade("storeThrough");
  using Listed = std::tuple<uint64_t, uint64_t, bool>;
  std::vector<Listed> Seen;
  GPU->Image.Functions.at("storeThrough$proved").Run =
      [&](const ABI::LaunchShape &, void **Parameters) {
        auto View = *static_cast<ABI::TableView *>(Parameters[3]);
        auto Layout = __builtin_bit_cast(ABI::TableLayout, View.Version);
        Seen.clear();
        for (const ABI::Allocation &Each : llvm::ArrayRef(
                 reinterpret_cast<ABI::Allocation *>(View.Table), Layout.Count))
          Seen.emplace_back(Each.Begin, Each.Size, Each.IsFreed);
        return cu::Success;
      };
  Kernel &K = open("storeThrough");
  int *Live = allocate(10), *Freed = allocate(128), **Slot = tableOf(Live);
  launch(K, block(1), Slot, 0, 7);
  release(Freed);
  launch(K, block(1), Slot, 0, 7);
  EXPECT_EQ(reports(), "");
  Listed OfLive(uint64_t(Live), 40, false), OfSlot(uint64_t(Slot), 8, false);
  EXPECT_THAT(Seen,
              ElementsAre(OfLive, Listed(uint64_t(Freed), 512, true), OfSlot));

  ASSERT_EQ(allocateUnseen(30), Freed);
  launch(K, block(1), Slot, 0, 7);
  EXPECT_EQ(reports(), "");
  EXPECT_THAT(Seen,
              ElementsAre(OfLive, Listed(uint64_t(Freed), 120, false), OfSlot));
}

TEST_F(Manifests, APoolOfVersion1Grows) {
  downgrade("everything");
  Kernel &K = open("everything");
  EXPECT_EQ(K.Manifest.Header.Pool.FrameBytes, 32768U);
  int *Out = allocate(70);
  // The static chunk is too small for this block.
  EXPECT_EQ(launch(K, block(64), tableOf(Out), 6).Status, cu::Success);
  EXPECT_EQ(reports(), "");
  EXPECT_EQ(std::count(Out, Out + 70, 6), 64);
}

TEST_F(Manifests, LargeArgumentsOfVersion1NeedNoManifest) {
  GPU->Image.Globals.erase("fill$manifest");
  publish("fill$arguments", {3, 1, 0, 40000, 16});
  const ManifestView &View = open("fill").Manifest;
  ASSERT_EQ(View.Header.NumLarge, 1U);
  EXPECT_EQ(View.Header.NumParameters, 3U);
  EXPECT_EQ(View.Large->Bytes, 40000U);

  publish("fill$arguments", {3, 2, 0, 40000, 16});
  Kernel *K = nullptr;
  EXPECT_EQ(Guard->openKernel(GPU->function("fill"), K), cu::InvalidImage);
}
