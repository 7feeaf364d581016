//===- DemotionPlan.cpp - Which constants leave the bank ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The constant cache serves one address a cycle. That suits a warp that reads
// one entry; a warp whose lanes read different entries is served one lane at a
// time, and is far slower than in global memory. The bank therefore keeps the
// set of variables with the most uniform reads that fits.
//
//===----------------------------------------------------------------------===//

#include "Constants/Demotion.h"
#include "Constants/LaneVariance.h"
#include "Kernel/Entries.h"
#include "NVPTX/InlinePTX.h"
#include "NVPTX/Target.h"
#include "Support/Annotations.h"
#include "Support/SourcePlace.h"
#include "ptxguard/Annotations.h"
#include "llvm/Analysis/BlockFrequencyInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsNVPTX.h"

using namespace llvm;
using namespace ptxguard;

static constexpr uint64_t BankSize = 64 * 1024;

/// The weight of a read that runs once for each call of its function.
static constexpr uint64_t OneRead = 16;
static constexpr uint64_t HeaviestRead = OneRead << 16;

namespace {
/// Works out how each variable of a module is used.
class UsageAnalysis {
public:
  UsageAnalysis(Module &M, FunctionAnalysisManager &FAM)
      : FAM(FAM), Lanes(M, FAM),
        Kept(findAnnotated(M, PTXGUARD_KEEP_CONSTANT_ANNOTATION)) {
    recordNames(M.getModuleInlineAsm(), nullptr);
    for (Function &F : M)
      for (Instruction &I : instructions(F))
        scan(I);
  }

  ConstantVerdict analyze(const BankObject &Object) {
    ConstantVerdict Verdict{Object};
    PointerFlow Flow = followPointer(*Object.Variable);
    weighReads(Flow, Verdict);
    findPin(Flow, Verdict);
    return Verdict;
  }

private:
  void scan(Instruction &I) {
    Position.try_emplace(&I, Position.size());
    bool Converts = isa<AddrSpaceCastInst>(I) && isConstantPointer(I);
    if (auto *Call = dyn_cast<CallBase>(&I)) {
      Converts = Call->getIntrinsicID() == Intrinsic::nvvm_isspacep_const;
      if (StringRef Text = inlinePTXText(I); !Text.empty()) {
        recordNames(Text, &I);
        Converts = Text.contains(".const") &&
                   any_of(Call->args(),
                          [](Value *V) { return !isConstantPointer(*V); });
      }
    }
    if (Converts && !Conversion)
      Conversion = &I;
  }

  void recordNames(StringRef PTX, const Instruction *Place) {
    PTXReadsBank |= PTX.contains(".const");
    auto InName = [](char C) {
      return isAlnum(C) || StringRef("_$%.").contains(C);
    };
    while (!(PTX = PTX.drop_until(InName)).empty()) {
      StringRef Name = PTX.take_while(InName);
      NamesInPTX.try_emplace(Name, Place);
      PTX = PTX.drop_front(Name.size());
    }
  }

  uint64_t weightOf(Instruction &I) {
    auto &Frequencies = FAM.getResult<BlockFrequencyAnalysis>(*I.getFunction());
    double Runs =
        double(Frequencies.getBlockFreq(I.getParent()).getFrequency()) /
        Frequencies.getEntryFreq().getFrequency();
    return std::clamp<double>(Runs * OneRead, 1, HeaviestRead);
  }

  /// Use lists have no fixed order, so choose by the position in the module.
  /// The user's lines come before those of libraries.
  void keepEarlier(const Instruction *&First, const User *Other) const {
    const auto *I = dyn_cast<Instruction>(Other);
    auto Rank = [&](const Instruction *Of) {
      return std::pair(!usersLine(Of->getDebugLoc()), Position.at(Of));
    };
    if (I && (!First || Rank(I) < Rank(First)))
      First = I;
  }

  /// The first instruction that names \p GV, or a variable that leads to it.
  const Instruction *firstMention(const GlobalVariable &GV) const {
    const Instruction *First = nullptr;
    SetVector<const User *> Holders;
    Holders.insert(&GV);
    for (size_t Next = 0; Next != Holders.size(); ++Next)
      for (const User *U : Holders[Next]->users())
        if (isa<Constant>(U))
          Holders.insert(U);
        else
          keepEarlier(First, U);
    return First;
  }

  void weighReads(const PointerFlow &Flow, ConstantVerdict &Verdict) {
    uint64_t PerThreadReads = 0;
    const Instruction *FirstPerThread = nullptr;
    for (const Access &A : Flow.Accesses) {
      // A second entry of a kernel would count its reads twice.
      if (Function *F = A.instruction()->getFunction(); &originalOf(*F) != F)
        continue;
      bool Varies = Lanes.varies(A.address());
      (Varies ? PerThreadReads : Verdict.UniformReads) +=
          weightOf(*A.instruction());
      keepEarlier(Varies ? FirstPerThread : Verdict.Place, A.instruction());
    }
    // Reads that cannot be seen are taken to be what constant memory is for.
    if (!Flow.Escapes.empty())
      Verdict.UniformReads += OneRead;

    Verdict.IsPerThread =
        PerThreadReads * ABI::WarpLanes > Verdict.UniformReads;
    if (Verdict.IsPerThread)
      Verdict.Place = FirstPerThread;
    else if (!Verdict.Place)
      Verdict.Place = firstMention(*Verdict.Object.Variable);
  }

  void findPin(const PointerFlow &Flow, ConstantVerdict &Verdict) const {
    GlobalVariable *GV = Verdict.Object.Variable;
    auto PinAt = [&](Pin Why, const Instruction *Place) {
      Verdict.Pinned = Why;
      if (Place)
        Verdict.Place = Place;
    };
    if (Kept.contains(GV))
      return PinAt(Pin::Annotated, nullptr);
    if (auto Named = NamesInPTX.find(GV->getName());
        PTXReadsBank && Named != NamesInPTX.end())
      return PinAt(Pin::NamedInPTX, Named->second);

    SmallVector<Use *> Obstacles = findObstacles(Flow);
    const Instruction *First = nullptr;
    for (Use *U : Obstacles)
      keepEarlier(First, U->getUser());
    if (!Obstacles.empty())
      return PinAt(Pin::ConstantAddress, First);
    if (Conversion && !Flow.Escapes.empty())
      return PinAt(Pin::ConstantAddress, Conversion);
    if (GV->isDeclarationForLinker())
      PinAt(Pin::DefinedElsewhere, nullptr);
  }

  FunctionAnalysisManager &FAM;
  LaneVariance Lanes;
  SmallPtrSet<GlobalValue *, 4> Kept;
  DenseMap<const Instruction *, unsigned> Position;
  StringMap<const Instruction *> NamesInPTX;
  /// Without this, a name in inline PTX works in any space, or is a register's.
  bool PTXReadsBank = false;
  /// The first instruction that takes some generic address for a constant one.
  /// Any address that escapes may reach it.
  const Instruction *Conversion = nullptr;
};
} // namespace

static uint64_t bytesLeftInBank(const DemotionPlan &Plan) {
  SmallVector<BankObject> Staying;
  for (const ConstantVerdict &Verdict : Plan.Verdicts)
    if (!Verdict.moves())
      Staying.push_back(Verdict.Object);
  return bankBytes(Staying);
}

/// Uniform reads come first. Among equals, a table that gains from the move
/// goes before one that nobody reads, and as few go as can.
static uint64_t valueOfStaying(const ConstantVerdict &Verdict) {
  return Verdict.IsPerThread ? 1 : (Verdict.UniformReads << 20) + (1 << 10);
}

static void evictUntilItFits(DemotionPlan &Plan) {
  SmallVector<ConstantVerdict *> Candidates;
  SmallVector<KnapsackItem> Items;
  for (ConstantVerdict &Verdict : Plan.Verdicts) {
    if (Verdict.moves() || Verdict.Pinned != Pin::None)
      continue;
    Verdict.Reason = MoveReason::Evicted;
    Candidates.push_back(&Verdict);
    Items.push_back({Verdict.Object.Bytes, valueOfStaying(Verdict)});
  }

  // Padding depends on the choice, so shrink the room by whatever it adds.
  uint64_t Room = Plan.Limit - std::min(Plan.Limit, bytesLeftInBank(Plan));
  while (Room) {
    BitVector Stays = packKnapsack(Items, Room);
    uint64_t Packed = 0;
    for (unsigned Index : Stays.set_bits()) {
      Candidates[Index]->Reason = MoveReason::None;
      Packed += Items[Index].Size;
    }
    uint64_t Bytes = bytesLeftInBank(Plan);
    if (Bytes <= Plan.Limit)
      return;
    Room = Packed - std::min(Packed, Bytes - Plan.Limit);
    for (ConstantVerdict *Candidate : Candidates)
      Candidate->Reason = MoveReason::Evicted;
  }
}

DemotionPlan ptxguard::planDemotion(Module &M, const Options &Opts,
                                    FunctionAnalysisManager &FAM,
                                    bool Explain) {
  SmallVector<BankObject> Bank = bankContents(M);
  DemotionPlan Plan;
  Plan.Limit = std::min(Opts.ConstantLimit, BankSize);
  Plan.BytesBefore = Plan.BytesAfter = bankBytes(Bank);
  auto Forced = findAnnotated(M, PTXGUARD_DEMOTED_ANNOTATION);
  bool MayMove = Plan.BytesBefore > Plan.Limit || Opts.DemotePerThreadTables ||
                 !Forced.empty();
  if (Bank.empty() || (!MayMove && !Explain))
    return Plan;

  UsageAnalysis Usage(M, FAM);
  for (const BankObject &Object : Bank) {
    ConstantVerdict &Verdict =
        Plan.Verdicts.emplace_back(Usage.analyze(Object));
    Verdict.IsForced = Forced.contains(Object.Variable);
    bool TooLarge = Object.Bytes > Plan.Limit;
    // Size alone settles it, so the defining module decides alike.
    if (TooLarge && Verdict.Pinned == Pin::DefinedElsewhere)
      Verdict.Pinned = Pin::None;
    if (Verdict.Pinned != Pin::None)
      continue;
    if (Verdict.IsForced)
      Verdict.Reason = MoveReason::Annotated;
    else if (TooLarge)
      Verdict.Reason = MoveReason::TooLarge;
    else if (Opts.DemotePerThreadTables && Verdict.IsPerThread)
      Verdict.Reason = MoveReason::PerThread;
  }
  if (bytesLeftInBank(Plan) > Plan.Limit)
    evictUntilItFits(Plan);
  Plan.BytesAfter = bytesLeftInBank(Plan);
  assert(all_of(Plan.Verdicts,
                [&](const ConstantVerdict &V) {
                  return V.Pinned != Pin::None
                             ? !V.moves()
                             : V.moves() || Plan.BytesAfter <= Plan.Limit;
                }) &&
         "a pinned variable moves, or a free one stays in a full bank");
  return Plan;
}
