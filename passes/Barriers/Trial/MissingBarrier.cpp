//===- MissingBarrier.cpp - Threads that race in shared memory ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
//   line[threadIdx.x] = in[threadIdx.x];
//   out[threadIdx.x] = line[255 - threadIdx.x];    // no barrier before this
//
// One block of the kernel is run, with made-up sizes. Those are then varied,
// and data is made up, for as long as that brings further accesses into play.
// The evidence is a pair of accesses that race in each of the first few blocks
// that suit the kernel and run both.
//
//===----------------------------------------------------------------------===//

#include "Barriers/Trial/RaceJudge.h"
#include "NVPTX/Target.h"
#include "llvm/ADT/StableHashing.h"
#include "llvm/Demangle/Demangle.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::barriers;

/// For all the trials of a kernel, for one, and for varying those of one block.
static constexpr int64_t KernelSteps = 12'000'000, TrialSteps = 1'500'000,
                         VariationSteps = 2'000'000;

/// Once the instances of a template have taken this many, the rest go untried.
static constexpr int64_t TemplateSteps = 8'000'000;

/// The limits of each thread's own data.
static constexpr uint64_t WideData = 4096, NarrowData = 2;

namespace {
class RaceFinder {
public:
  RaceFinder(const CallContext &Context, AddressSlice Sliced)
      : Context(Context), Slice(std::move(Sliced)), Judge(Context, Slice),
        Program(Slice, Context.Flow), Settled(Slice.Accesses.size()) {}

  SmallVector<SharedRace, 0> find();
  int64_t stepsTaken() const { return KernelSteps - Budget; }

private:
  bool isTrusted(const Instruction &A, const Instruction &B) const;
  TrialLaunch launchOf(const Dim3 &Block, uint64_t Size) const;
  TrialLaunch withData(TrialLaunch Launch, uint64_t Size) const;
  bool matters(const Outcome &Known, size_t Input) const;
  SmallVector<uint64_t> valuesFor(size_t Input, const Dim3 &Block) const;
  std::optional<Outcome>
  run(const TrialLaunch &Launch,
      function_ref<bool(const Outcome &)> IsPromising = {});
  void confirmScatters(TrialLaunch Launch, Races &Found);
  bool extend(Outcome &Known, const TrialLaunch &Launch, bool IsLongShot);
  void vary(Outcome &Known, const TrialLaunch &Launch);
  std::optional<Outcome> attempt(const Dim3 &Block);
  void weigh(const Outcome &Trial, const Dim3 &Block);
  SmallVector<SharedRace, 0> describe() const;

  const CallContext &Context;
  AddressSlice Slice;
  RaceJudge Judge;
  TrialProgram Program;
  int64_t Budget = KernelSteps;
  /// A hash of what two threads did in each launch that was run in full.
  DenseSet<uint64_t> Samples;

  /// The races that no block has contradicted, and the block that shows each.
  Races Agreed;
  std::map<Races::key_type, Dim3> Shown;
  /// How many blocks that surely suit have been weighed since they showed.
  unsigned Confirmations = 0;
  /// The block that shows them leaves no doubt that it suits.
  bool IsSure = false;
  /// The accesses that have run in a block that was weighed.
  BitVector Settled;
};
} // namespace

/// Whether the two belong to one call of a library.
bool RaceFinder::isTrusted(const Instruction &A, const Instruction &B) const {
  CallChain First = Context.Flat.chainOf(A), Second = Context.Flat.chainOf(B);
  if (First.empty() || Second.empty())
    return true;
  auto FromUsers = [](const CallChain &Chain) {
    return ArrayRef(&usersLevel(Chain), Chain.end());
  };
  return any_of(First, std::mem_fn(&CallLevel::isLibrary)) &&
         FromUsers(First) == FromUsers(Second);
}

/// A launch with no data.
TrialLaunch RaceFinder::launchOf(const Dim3 &Block, uint64_t Size) const {
  TrialLaunch Launch{Block, {2, 2, 2}, {}};
  for (AddressSlice::Role Role : Slice.Roles)
    Launch.Sizes.push_back(AddressSlice::isData(Role) ? TrialLaunch::NoValue
                                                      : Size);
  return Launch;
}

TrialLaunch RaceFinder::withData(TrialLaunch Launch, uint64_t Size) const {
  for (auto [Role, Value] : zip(Slice.Roles, Launch.Sizes))
    if (Role == AddressSlice::StoredSize)
      Value = Size;
    else if (Role == AddressSlice::Flag)
      Value = 1;
    else if (Role == AddressSlice::DataRange)
      Value = WideData;
  return Launch;
}

/// Nothing if the launch does not suit the kernel, or takes too long. With \p
/// IsPromising, also nothing unless what two threads do is new and passes it.
std::optional<Outcome>
RaceFinder::run(const TrialLaunch &Launch,
                function_ref<bool(const Outcome &)> IsPromising) {
  unsigned Threads = volume(Launch.Block);
  // Two threads show how far loops can run, and most launches that do not suit.
  for (IterationLimits Limits :
       {IterationLimits{16, 64}, {2, 64}, {2, 16}, {1, 8}, {1, 2}}) {
    int64_t Share = std::min(2 * TrialSteps / Threads, Budget), Left = Share;
    auto Events = Program.runThreads(Launch, {0, Threads - 1}, Limits, Left);
    Budget -= Share - Left;
    if (!Events)
      continue;
    std::optional<Outcome> Trial = Judge.judge(*Events);
    if (!Trial || (IsPromising && !IsPromising(*Trial)))
      break;
    uint64_t Hash = Threads * MaxBlockThreads + Launch.Block[0];
    for (const TrialEvent &Event : *Events)
      Hash = stable_hash_combine(Hash, Event.Address, Event.Access);
    if (!Samples.insert(Hash >> 1).second && IsPromising)
      break;
    Events =
        Program.runThreads(Launch, to_vector(seq(Threads)), Limits, Budget);
    Trial = Events ? Judge.judge(*Events) : std::nullopt;
    return Trial;
  }
  return std::nullopt;
}

/// Large values may lead out of the part of an array that is a thread's or a
/// warp's own, so the least values have to show the race as well.
void RaceFinder::confirmScatters(TrialLaunch Launch, Races &Found) {
  auto IsScattered = [&](const Races::value_type &Race) {
    return Judge.dependenceOf(Race.first.first).IsScattered ||
           Judge.dependenceOf(Race.first.second).IsScattered;
  };
  if (none_of(Found, IsScattered))
    return;
  for (auto [Role, Value] : zip(Slice.Roles, Launch.Sizes))
    if (Role == AddressSlice::DataRange)
      Value = NarrowData;
  std::optional<Outcome> Narrow = run(Launch);
  for (const auto &Race : make_early_inc_range(Found))
    if (IsScattered(Race) && !(Narrow && Narrow->Found.count(Race.first)))
      Found.erase(Races::key_type(Race.first));
}

/// Adds what \p Launch shows of the accesses that \p Known lacks. Returns
/// whether there are any. \p IsLongShot gives up unless two threads show some.
bool RaceFinder::extend(Outcome &Known, const TrialLaunch &Launch,
                        bool IsLongShot) {
  auto Gain = [&](const BitVector &Covered, const BitVector &Unrepeated) {
    BitVector Fresh = Known.Unrepeated;
    Fresh.reset(Unrepeated);
    Fresh |= Known.covered().flip();
    return Fresh &= Covered;
  };
  auto Gains = [&](const Outcome &Sample) {
    return Gain(Sample.Ran, Sample.Unrepeated).any();
  };
  std::optional<Outcome> Trial = IsLongShot ? run(Launch, Gains) : run(Launch);
  // Sizes that make arrays overlap are not the kernel's.
  if (!Trial || (IsLongShot && Trial->Overlaps && !Known.Overlaps))
    return false;
  BitVector Fresh = Gain(Trial->covered(), Trial->Unrepeated);
  if (Fresh.none())
    return false;
  confirmScatters(Launch, Trial->Found);
  for (const auto &Race : Trial->Found)
    if (Fresh[Race.first.first] || Fresh[Race.first.second])
      Known.Found.insert(Race);
  Known.Starved.reset(Fresh);
  Known.Ran |= Fresh;
  Known.Unrepeated.reset(Fresh.reset(Trial->Unrepeated));
  Known.Overlaps |= Trial->Overlaps;
  Known.Trades |= Trial->Trades;
  return true;
}

/// Whether \p Input bears on an access that \p Known lacks.
bool RaceFinder::matters(const Outcome &Known, size_t Input) const {
  BitVector Lacking = Known.lacking();
  return Input < 64 &&
         any_of(
             Lacking.set_bits(),
             [&](unsigned Access) {
               return Judge.dependenceOf(Access).Inputs >> Input & 1;
             });
}

/// The values to try for \p Input, from the likeliest.
SmallVector<uint64_t> RaceFinder::valuesFor(size_t Input,
                                            const Dim3 &Block) const {
  switch (Slice.Roles[Input]) {
  case AddressSlice::Buffer:
    return {};
  case AddressSlice::Flag:
    return {0, 1};
  case AddressSlice::DataRange:
    return {WideData - 1, WarpSize};
  default:
    break;
  }
  SmallSetVector<uint64_t, 8> Values;
  Values.insert_range(ArrayRef{Block[0], Block[1] > 1 ? Block[1] : Block[0],
                               volume(Block), MaxBlockThreads});
  bool MovesAddress = any_of(seq(Slice.Accesses.size()), [&](unsigned Access) {
    return Judge.dependenceOf(Access).AddressInputs >> Input & 1;
  });
  // Nothing would show that a size is too small for the arrays that it cuts
  // from dynamic memory.
  if (!MovesAddress || !Judge.hasDynamicMemory())
    Values.insert_range(ArrayRef<uint64_t>{WarpSize, 8, 2, 1});
  if (!MovesAddress)
    Values.insert(0);
  return SmallVector<uint64_t>(Values.getArrayRef());
}

/// Makes up data, and then changes one input at a time.
void RaceFinder::vary(Outcome &Known, const TrialLaunch &Launch) {
  int64_t Reserve = std::max(Budget - VariationSteps, KernelSteps / 4);
  auto Matters = [&](size_t Input) {
    return Budget > Reserve && matters(Known, Input);
  };
  auto DataMatters = [&] {
    return any_of(seq(Slice.Roles.size()), [&](size_t Input) {
      return AddressSlice::isData(Slice.Roles[Input]) && Matters(Input);
    });
  };
  const Dim3 Block = Launch.Block;
  TrialLaunch Base = withData(Launch, volume(Block));
  for (uint64_t Size : {volume(Block), 8U, 1U}) {
    if (DataMatters() &&
        extend(Known, withData(Launch, Size), Size != volume(Block)))
      Base = withData(Launch, Size);
    if (!is_contained(Slice.Roles, AddressSlice::StoredSize))
      break;
  }

  constexpr size_t MaxValues = 9;
  for (size_t Rank : seq(MaxValues))
    for (size_t Input : seq(Slice.Roles.size())) {
      if (!Matters(Input))
        continue;
      SmallVector<uint64_t> Values = valuesFor(Input, Block);
      if (Rank >= Values.size() || Values[Rank] == Base.Sizes[Input])
        continue;
      TrialLaunch Changed = Base;
      Changed.Sizes[Input] = Values[Rank];
      if (extend(Known, Changed, /*IsLongShot=*/true))
        Base = Changed;
    }
}

/// Nothing if no sizes were found with which \p Block suits the kernel.
std::optional<Outcome> RaceFinder::attempt(const Dim3 &Block) {
  // A size that is used as an exponent, say, leaves most addresses unknown.
  auto IsTelling = [](const std::optional<Outcome> &Trial) {
    return Trial && Trial->Ran.count() * 4 >= Trial->Ran.size();
  };
  // Large sizes keep apart the arrays that share dynamic memory.
  TrialLaunch Launch = launchOf(Block, MaxBlockThreads);
  std::optional<Outcome> Trial = run(Launch);
  auto Retry = [&](uint64_t Size) {
    auto RunsMore = [&](const Outcome &Sample) {
      return !Trial || IsTelling(Trial) || Sample.Ran.test(Trial->Ran);
    };
    if (std::optional<Outcome> Other = run(launchOf(Block, Size), RunsMore);
        IsTelling(Other) || !Trial) {
      Trial = std::move(Other);
      Launch = launchOf(Block, Size);
    }
  };
  if (any_of(Slice.Roles, AddressSlice::isSize)) {
    // But loops over them are cut short, perhaps before they fill an array.
    if (!IsTelling(Trial) || (Trial->Found.empty() && Trial->Starved.any()))
      Retry(volume(Block));
    for (uint64_t Size : {32, 8, 2})
      if (!IsTelling(Trial))
        Retry(Size);
  }
  if (Trial)
    vary(*Trial, Launch);
  return Trial;
}

SmallVector<SharedRace, 0> RaceFinder::describe() const {
  auto Pairs = to_vector(make_second_range(Agreed));
  stable_sort(Pairs, [&](const auto &A, const auto &B) {
    return Judge.timeOf(A.second) < Judge.timeOf(B.second);
  });
  SmallVector<SharedRace, 0> All;
  DenseSet<uint64_t> Intervals;
  for (const auto &[Earlier, Later] : Pairs) {
    const Dim3 &Block = Shown.at({Later.Access, Earlier.Access});
    auto SideOf = [&](const TrialEvent &Event) {
      return SharedRace::Side{Judge.accessOf(Event), Judge.useOf(Event).Writes,
                              threadIndex(Event.Thread, Block)};
    };
    if (Intervals.insert(Later.Interval).second)
      All.push_back({SideOf(Earlier), SideOf(Later),
                     Judge.timeOf(Later).second < Judge.timeOf(Earlier).second,
                     Slice.CopySteps.contains(Judge.accessOf(Earlier)), Block});
  }
  return All;
}

void RaceFinder::weigh(const Outcome &Trial, const Dim3 &Block) {
  // A launch that does not get to a pair has no say, if an earlier one left no
  // doubt.
  BitVector Covered = Trial.covered();
  for (Races::key_type Key : to_vector(make_first_range(Agreed)))
    if (!Trial.Found.count(Key) &&
        (!IsSure || (Covered[Key.first] && Covered[Key.second])))
      Agreed.erase(Key);

  if (Agreed.empty())
    Confirmations = 0;
  if (!Confirmations)
    for (const auto &[Key, Pair] : Trial.Found) {
      bool IsNew = !Settled[Key.first] || !Settled[Key.second];
      if ((!IsNew && !Agreed.count(Key)) ||
          isTrusted(*Judge.accessOf(Pair.first), *Judge.accessOf(Pair.second)))
        continue;
      Agreed[Key] = Pair;
      Shown[Key] = Block;
      IsSure = !Trial.Overlaps && !Trial.Trades;
    }
  Settled |= Trial.Ran;
  // Rows that are too long run into each other however many there are.
  Confirmations += !Trial.Trades && !(Trial.Overlaps && Block[1] > 1);
}

SmallVector<SharedRace, 0> RaceFinder::find() {
  unsigned Weighed = 0, TooSmall = 0, TooLarge = ~0U;
  for (const Dim3 &Block : proposeBlocks(Slice, Context)) {
    if (volume(Block) <= TooSmall || volume(Block) > TooLarge)
      continue;
    std::optional<Outcome> Trial = attempt(Block);
    if (!Trial || Trial->Trades)
      TooLarge = volume(Block);
    if (!Trial || Trial->Ran.none() || (Trial->Trades && TooSmall))
      continue;
    if (!Weighed && Trial->Found.empty() && Trial->Starved.any()) {
      TooSmall = volume(Block);
      continue;
    }
    weigh(*Trial, Block);
    ++Weighed;

    // Code such as `if (blockDim.x >= 512)` may be waiting for a larger block.
    auto MayYetRun = [&](unsigned Access) {
      return !Settled[Access] &&
             (Weighed == 1 || Judge.dependenceOf(Access).OnBlockDim);
    };
    if (Agreed.empty() ? none_of(seq(Settled.size()), MayYetRun)
                       : Confirmations == 2)
      break;
    TooSmall = Agreed.empty() ? volume(Block) : 0;
  }
  if (Budget < 0)
    return {};
  return describe();
}

/// The name of \p Kernel without its scope and its arguments.
static std::string baseNameOf(const Function &Kernel) {
  std::string Name = Kernel.getName().str();
  ItaniumPartialDemangler Demangler;
  if (Demangler.partialDemangle(Name.c_str()))
    return Name;
  std::unique_ptr<char, decltype(&std::free)> Base(
      Demangler.getFunctionBaseName(nullptr, nullptr), std::free);
  return Base ? Base.get() : Name;
}

SmallVector<SharedRace, 0>
barriers::findMissingBarriers(const CallContext &Context,
                              StringMap<int64_t> &StepsTaken) {
  if (!isKernel(Context.F))
    return {};
  int64_t &Steps = StepsTaken[baseNameOf(Context.F)];
  if (Steps > TemplateSteps)
    return {};
  std::optional<AddressSlice> Slice = sliceSharedMemory(Context);
  if (!Slice)
    return {};
  RaceFinder Finder(Context, std::move(*Slice));
  SmallVector<SharedRace, 0> Found = Finder.find();
  Steps += Finder.stepsTaken();
  return Found;
}
