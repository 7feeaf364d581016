//===- RaceOracle.cpp - The races of a random kernel ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Random/RaceOracle.h"
#include "llvm/ADT/STLExtras.h"
#include <deque>

using namespace llvm;

namespace ptxguard::exec::random {

namespace {
class RaceFinder {
public:
  explicit RaceFinder(const RacingKernel &K)
      : K(K), Clocks(K.Threads, Clock(K.Threads)), Copies(K.Threads),
        Memory(RacingKernel::NumArrays * RacingKernel::ArrayBytes) {
    for (unsigned T = 0; T < K.Threads; ++T)
      Clocks[T][T] = 1;
    Result.Sums.assign(K.Threads, 0);
  }

  RaceVerdict run() {
    for (Round = 0; Round < K.Rounds; ++Round)
      for (Line = 1; Line <= K.Steps.size(); ++Line)
        perform(K.Steps[Line - 1]);
    for (const Byte &B : Memory)
      if (B.IsRacy)
        Result.Races.insert(B.Excused.begin(), B.Excused.end());
    Result.IsPlain =
        any_of(Memory, [](const Byte &B) { return B.IsRacy && !B.MayAgree; });
    return Result;
  }

private:
  using Clock = std::vector<unsigned>;
  using Pair = std::pair<RacingAccess, RacingAccess>;
  static constexpr unsigned Never = ~0U;

  struct Use {
    SharedStep::KindType Kind;
    unsigned Line, Thread;
    /// The thread's own time once the access is complete.
    unsigned Time;
    uint8_t Value;
  };
  struct Byte {
    std::vector<const Use *> Uses;
    /// Not ordered, but harmless as long as nothing else races here.
    std::vector<Pair> Excused;
    std::optional<uint8_t> Value;
    bool IsRacy = false, MayAgree = false;
  };

  void perform(const SharedStep &S) {
    for (unsigned T = 0; T < K.Threads; ++T) {
      if (S.isAccess() && S.has(T))
        access(S, T);
      else if (S.Kind == SharedStep::Commit)
        Copies[T].emplace_back(std::exchange(Uncommitted[T], {}));
      else if (S.Kind == SharedStep::Wait)
        for (; Copies[T].size() > S.Width; Copies[T].pop_front())
          for (Use *Copy : Copies[T].front())
            Copy->Time = Clocks[T][T];
    }
    if (S.Kind == SharedStep::HandOver)
      meet({{0, 32}, {K.Threads - 32, K.Threads}}, {K.Threads - 32, K.Threads});
    else if (S.Kind >= SharedStep::WarpSync && S.Kind <= SharedStep::Barrier)
      for (unsigned First = 0, Width = S.Width ? S.Width : K.Threads;
           First < K.Threads; First += Width) {
        Range Group{First, std::min(First + Width, K.Threads)};
        meet({Group}, Group);
      }
  }

  using Range = std::pair<unsigned, unsigned>;

  void meet(std::initializer_list<Range> Arriving, Range Waiting) {
    Clock Joined(K.Threads);
    for (auto [First, End] : Arriving)
      for (unsigned T = First; T < End; ++T) {
        for (auto [Into, From] : zip(Joined, Clocks[T]))
          Into = std::max(Into, From);
        ++Clocks[T][T];
      }
    for (unsigned T = Waiting.first; T < Waiting.second; ++T)
      for (auto [Into, From] : zip(Clocks[T], Joined))
        Into = std::max(Into, From);
  }

  void access(const SharedStep &S, unsigned T) {
    bool IsCopy = S.Kind == SharedStep::Copy;
    Use &Own = Uses.emplace_back(
        Use{S.Kind, Line, T, IsCopy ? Never : Clocks[T][T], S.value(T, Round)});
    if (IsCopy)
      Uncommitted[T].push_back(&Own);
    unsigned Offset = S.offset(T, Round), Carry = Own.Value;
    std::optional<uint64_t> Seen = 0;
    for (unsigned I = 0; I < S.Bytes; ++I) {
      Byte &B = Memory[S.Array * RacingKernel::ArrayBytes + Offset + I];
      compare(Own, B);
      B.Uses.push_back(&Own);
      if (S.Kind == SharedStep::Read && I < 8)
        Seen = Seen && B.Value
                   ? std::optional(*Seen | uint64_t(*B.Value) << 8 * I)
                   : std::nullopt;
      else if (S.Kind == SharedStep::Write || IsCopy)
        B.Value = IsCopy ? Offset + I : Own.Value;
      else if (S.Kind == SharedStep::Atomic && B.Value && Carry != Never)
        B.Value = Carry += *B.Value, Carry >>= 8;
      else if (S.Kind == SharedStep::Atomic)
        B.Value.reset(), Carry = Never;
    }
    if (std::optional<uint64_t> &Sum = Result.Sums[T];
        S.Kind == SharedStep::Read)
      Sum = Sum && Seen ? std::optional(*Sum * 31 + *Seen) : std::nullopt;
  }

  static bool stores(const Use &U) {
    return U.Kind == SharedStep::Write || U.Kind == SharedStep::Copy;
  }

  void compare(const Use &Own, Byte &B) {
    for (const Use *Earlier : B.Uses) {
      bool BothStore = stores(Own) && stores(*Earlier);
      bool HasCopy =
          Own.Kind == SharedStep::Copy || Earlier->Kind == SharedStep::Copy;
      B.MayAgree |= BothStore && (HasCopy || (Own.Value == Earlier->Value &&
                                              Own.Thread != Earlier->Thread));
      bool IsHarmless = BothStore ? !HasCopy && Own.Value == Earlier->Value
                                  : Own.Kind == Earlier->Kind;
      if (IsHarmless || Earlier->Time <= Clocks[Own.Thread][Earlier->Thread])
        continue;
      Pair Both = std::minmax(RacingAccess(Own.Line, Own.Thread),
                              RacingAccess(Earlier->Line, Earlier->Thread));
      if (readsOwnValue(Own, *Earlier, B) || readsOwnValue(*Earlier, Own, B)) {
        B.Excused.push_back(Both);
        continue;
      }
      if (Result.Races.empty())
        Result.FirstRacing = Line - 1;
      B.IsRacy = true;
      Result.Races.insert(Both);
    }
  }

  /// Whether the reader has itself stored what \p Write does, and has not
  /// synchronised since.
  static bool readsOwnValue(const Use &Read, const Use &Write, const Byte &B) {
    if (Read.Kind != SharedStep::Read || Write.Kind != SharedStep::Write)
      return false;
    const Use *Last = nullptr;
    for (const Use *Each : make_range(B.Uses.begin(), find(B.Uses, &Read)))
      if (Each->Thread == Read.Thread && Each->Kind != SharedStep::Read)
        Last = Each;
    return Last && Last->Kind == SharedStep::Write &&
           Last->Value == Write.Value && Last->Time == Read.Time;
  }

  const RacingKernel &K;
  unsigned Round = 0, Line = 0;
  std::vector<Clock> Clocks;
  /// The groups that each thread has not waited for.
  std::vector<std::deque<std::vector<Use *>>> Copies;
  std::vector<std::vector<Use *>> Uncommitted{K.Threads};
  std::deque<Use> Uses;
  std::vector<Byte> Memory;
  RaceVerdict Result;
};
} // namespace

RaceVerdict findRaces(const RacingKernel &K) { return RaceFinder(K).run(); }

/// From the least to the greatest.
static std::vector<std::vector<SharedStep>> remedies(const RacingKernel &K,
                                                     Dice &D) {
  std::vector<SharedStep> Meetings{{}};
  SharedStep::KindType OfWarp =
      D.pick({SharedStep::WarpSync, SharedStep::WarpSync, SharedStep::Vote});
  if (D.oneIn(2))
    Meetings.push_back({OfWarp, D.pick({2U, 4U, 16U})});
  Meetings.push_back({OfWarp, 32});
  // A barrier that is only arrived at cannot be used again before a reply.
  if (K.Threads % 64 == 0 && K.Rounds == 1 &&
      none_of(K.Steps, [](const SharedStep &S) {
        return S.Kind == SharedStep::HandOver;
      }))
    Meetings.push_back({SharedStep::HandOver});
  if (K.Threads % 64 == 0 && D.oneIn(2))
    Meetings.push_back({SharedStep::NamedBarrier, D.pick({64U, K.Threads})});
  Meetings.push_back({SharedStep::Barrier});
  std::vector<std::vector<SharedStep>> All;
  for (const SharedStep &Meeting : drop_begin(Meetings))
    All.push_back({Meeting});
  for (unsigned Pending : {1, 0})
    for (const SharedStep &Meeting : Meetings)
      All.push_back({{SharedStep::Wait, Pending}, Meeting});
  return All;
}

bool repair(RacingKernel &K, Dice &D) {
  for (RaceVerdict Now = findRaces(K); !Now.Races.empty();) {
    size_t At = Now.FirstRacing;
    auto Helps = [&](const std::vector<SharedStep> &Remedy) {
      RacingKernel Tried = K;
      Tried.Steps.insert(Tried.Steps.begin() + At, Remedy.begin(),
                         Remedy.end());
      RaceVerdict Then = findRaces(Tried);
      if (!Then.Races.empty() && Then.FirstRacing == At + Remedy.size())
        return false;
      K = Tried;
      Now = Then;
      return true;
    };
    if (K.Steps.size() > 40 || none_of(remedies(K, D), Helps))
      return false;
  }
  return true;
}

} // namespace ptxguard::exec::random
