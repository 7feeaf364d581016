//===- Verdicts.cpp - Which reads no write can come before ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// All reads of an array start as unset. A write that those reads do not decide
// sets each read that it may precede, which can free further writes. What is
// left at the end has no write behind it but such as `a[i] += x`.
//
//===----------------------------------------------------------------------===//

#include "NVPTX/InlinePTX.h"
#include "NVPTX/SyncOps.h"
#include "NVPTX/Target.h"
#include "Unset/Unset.h"
#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::unset;

namespace {
/// What one thread can run after an instruction, and before it comes to \p End.
class Future {
public:
  Future(const Instruction &Start, const Instruction *End)
      : Start(Start), End(End),
        Entered(Start.getFunction()->getMaxBlockNumber()) {
    SmallVector<const BasicBlock *> Pending;
    if (!endsAfterStart())
      append_range(Pending, successors(Start.getParent()));
    while (!Pending.empty()) {
      const BasicBlock *Block = Pending.pop_back_val();
      if (Entered.test(Block->getNumber()))
        continue;
      Entered.set(Block->getNumber());
      if (!End || End->getParent() != Block)
        append_range(Pending, successors(Block));
    }
  }

  bool contains(const Instruction &I) const {
    if (precedesInBlock(&Start, I))
      return !endsAfterStart() || !precedesInBlock(End, I);
    return Entered.test(I.getParent()->getNumber()) && !precedesInBlock(End, I);
  }

private:
  static bool precedesInBlock(const Instruction *First, const Instruction &I) {
    return First && First->getParent() == I.getParent() &&
           First->comesBefore(&I);
  }
  bool endsAfterStart() const { return End && precedesInBlock(&Start, *End); }

  const Instruction &Start;
  const Instruction *End;
  BitVector Entered;
};

/// One array in one copy.
struct Subject {
  /// Its names in the user's module and in the copy.
  SmallVector<const Value *, 1> Names;
  SmallVector<Value *, 1> Roots;
  /// Where a local array is made anew; null for a shared one.
  const Instruction *Pin = nullptr;
};

/// The uses of one array, as far as they have been told apart.
struct Sorting {
  /// The reads that no write is known to set.
  SmallVector<ArrayUse> Reads;
  /// The writes and escapes that can set the array, and the others.
  SmallVector<ArrayUse> Setters, Updates;
};

class Judge {
public:
  explicit Judge(Function &Copy) : Copy(Copy), Flow(Copy), Order(Copy) {
    for (Instruction &I : instructions(Copy)) {
      auto *Call = dyn_cast<CallBase>(&I);
      if (!Call)
        continue;
      if (Call->isInlineAsm())
        InlinePTX.push_back(Call);
      else if (!isPin(I) && !isBuiltin(Call->getCalledFunction()))
        HasUnseenCode = true;
      for (const SyncOp &Op : describeSyncOps(I))
        if (Op.Kind == SyncOp::BlockBarrier && !Op.Predicated)
          Barriers.emplace_back(&I, Op.Aligned);
    }
  }

  /// Has no value if the copy does not use the array.
  std::optional<Verdict> judge(const Subject &Array) {
    SmallVector<ArrayUse> Uses = findUses(Array.Roots, &Copy);
    erase_if(Uses, [](const ArrayUse &U) { return isPin(*U.I); });
    if (Uses.empty())
      return std::nullopt;
    Order.sort(Uses);
    auto NameOf = [&](const ArrayUse &U) {
      return Array.Names[find(Array.Roots, U.Root) - Array.Roots.begin()];
    };
    Verdict Result{NameOf(Uses.front()), &Copy};
    auto Quiet = [&](StringRef Reason) {
      Result.Reason = Reason;
      return Result;
    };
    if (!Array.Pin && (HasUnseenCode || isNamedInPTX(Array)))
      return Quiet("code that is not followed may set it");

    Sorting State = startSorting(Uses);
    if (State.Reads.empty())
      return Quiet("nothing is known to read it");
    // Dynamic shared memory belongs to the launch. A kernel that neither writes
    // it nor waits for others to is usually a probe or a benchmark.
    if (auto *Variable = dyn_cast<GlobalVariable>(Result.Array);
        Variable && Variable->isDeclaration() && State.Updates.empty() &&
        Barriers.empty())
      return Quiet("it is dynamic, and only probed");
    // Of two arrays that are only set from each other, the one that is read
    // first is at fault.
    if (Uses.front().Kind == ArrayUse::Write &&
        none_of(State.Reads, [&](const ArrayUse &Read) {
          return Flow.Dominators.dominates(Read.I, Uses.front().I);
        })) {
      addSetter(Uses.front(), State, Array);
      State.Updates.erase(State.Updates.begin());
    }
    findSetters(State, Array);
    if (State.Reads.empty())
      return Quiet("a write may come before each read");
    const ArrayUse *First = blameFirstRead(State, Array, Result);
    if (!First)
      return Quiet("no unset value is known to be used");
    Result.Array = NameOf(*First);
    Result.Read = First->I;
    return Result;
  }

private:
  static bool isBuiltin(const Function *Callee) {
    return Callee && (Callee->isIntrinsic() || isSystemCall(*Callee) ||
                      isUniformMarker(*Callee) ||
                      Callee->getName().starts_with("__nv_") ||
                      Callee->getName().starts_with("__nvvm_reflect") ||
                      Callee->getName().starts_with("__internal_"));
  }

  /// Inline PTX can name a variable, or declare dynamic shared memory anew.
  bool isNamedInPTX(const Subject &Array) const {
    return any_of(InlinePTX, [&](const CallBase *Call) {
      StringRef Text = inlinePTXText(*Call);
      return Text.contains(".extern") ||
             any_of(Array.Names, [&](const Value *Name) {
               return mentions(Text, Name->getName());
             });
    });
  }

  static bool mentions(StringRef Text, StringRef Symbol) {
    SmallVector<StringRef> Words;
    SplitString(Text, Words, " \t\n,;[]{}()+");
    return is_contained(Words, Symbol);
  }

  static Sorting startSorting(ArrayRef<ArrayUse> Uses) {
    Sorting State;
    for (const ArrayUse &U : Uses) {
      if (U.Kind != ArrayUse::Read)
        State.Updates.push_back(U);
      // A read outside the array is for the bounds pass to report.
      if (is_contained({ArrayUse::Read, ArrayUse::Update}, U.Kind) &&
          U.IsCertain && U.Bytes.overlaps(extentOf(*U.Root)))
        State.Reads.push_back(U);
    }
    return State;
  }

  void findSetters(Sorting &State, const Subject &Array) {
    for (size_t Before = 0;
         !State.Reads.empty() && Before != State.Reads.size();) {
      Before = State.Reads.size();
      UnsetValues Values(State.Reads, Flow);
      erase_if(State.Updates, [&](const ArrayUse &Write) {
        auto IsSame = [&](const ArrayUse &Read) { return Read.I == Write.I; };
        if ((Write.Kind == ArrayUse::Update && any_of(State.Reads, IsSame)) ||
            (Write.Kind == ArrayUse::Write && Values.decide(*Write.I)))
          return false;
        addSetter(Write, State, Array);
        return true;
      });
    }
  }

  void addSetter(const ArrayUse &Write, Sorting &State, const Subject &Array) {
    State.Setters.push_back(Write);
    erase_if(State.Reads, [&](const ArrayUse &Read) {
      return Write.Bytes.overlaps(Read.Bytes) &&
             mayPrecede(Write, *Read.I, Array);
    });
  }

  /// The first read whose value matters, which \p Details then describes. Null
  /// if no value of the array is used.
  const ArrayUse *blameFirstRead(Sorting &State, const Subject &Array,
                                 Verdict &Details) {
    Instructions Writes, Updates;
    for (const ArrayUse &U : State.Updates)
      Updates.insert(U.I);
    for (const ArrayUse &U : concat<ArrayUse>(State.Updates, State.Setters))
      Writes.insert(U.I);
    const ArrayUse *First = nullptr;
    bool IsUsed = false;
    for (const ArrayUse &Read : State.Reads) {
      bool IsEarlier = !First || comesFirst(*Read.I, *First->I, Array);
      // A compare-and-swap alone can claim a slot whatever it holds.
      if ((IsUsed && !IsEarlier) || isa<AtomicCmpXchgInst>(Read.I))
        continue;
      bool IsPartlySet = any_of(State.Setters, [&](const ArrayUse &Write) {
        return mayPrecede(Write, *Read.I, Array);
      });
      Fate Found = fateOf(*Read.I, Writes, Updates, IsPartlySet, Flow);
      IsUsed |= Found == Fate::Used;
      if (Found == Fate::Discarded || !IsEarlier)
        continue;
      First = &Read;
      Details.IsUpdate = Found == Fate::WrittenBack || Updates.contains(Read.I);
      Details.IsPartlySet = IsPartlySet;
    }
    const ArrayUse *Other = find_if(State.Setters, [](const ArrayUse &U) {
      return U.Kind != ArrayUse::Escape;
    });
    Details.OtherWrite = Other == State.Setters.end() ? nullptr : Other->I;
    return IsUsed ? First : nullptr;
  }

  bool mayPrecede(const ArrayUse &Write, const Instruction &Read,
                  const Subject &Array) {
    if (Array.Pin)
      return futureOf(*Write.I, Array).contains(Read);
    // Other threads take other paths at their own pace, so only a barrier keeps
    // their writes back. It does not hold another block of the cluster, which
    // needs the address to escape.
    return Write.Kind == ArrayUse::Escape ||
           none_of(Barriers, [&](const auto &Each) {
             auto [Barrier, IsAligned] = Each;
             // Unless it is aligned, the reader may wait at another in its
             // stead.
             return (IsAligned ||
                     Flow.PostDominators.dominates(Barrier, &Read)) &&
                    Flow.Dominators.dominates(Barrier, Write.I) &&
                    comesFirst(Read, *Barrier, Array);
           });
  }

  bool comesFirst(const Instruction &A, const Instruction &B,
                  const Subject &Array) {
    return !futureOf(B, Array).contains(A) && futureOf(A, Array).contains(B);
  }

  const Future &futureOf(const Instruction &I, const Subject &Array) {
    return Futures.try_emplace({&I, Array.Pin}, I, Array.Pin).first->second;
  }

  Function &Copy;
  ControlFlow Flow;
  LayoutOrder Order;
  /// Each with whether it is aligned.
  SmallVector<std::pair<const Instruction *, bool>> Barriers;
  SmallVector<const CallBase *> InlinePTX;
  bool HasUnseenCode = false;
  DenseMap<std::pair<const Instruction *, const Instruction *>, Future> Futures;
};
} // namespace

static SmallVector<Verdict> judgeAll(Function &Copy, const FlatModule &Flat,
                                     ArrayRef<Subject> Shared) {
  SmallVector<Subject> Arrays;
  for (Instruction &I : instructions(Copy))
    if (isPin(I))
      Arrays.push_back({{Flat.innermostLevel(I)->Site}, {I.getOperand(0)}, &I});
  // Only a kernel starts with its shared memory unset.
  if (isKernel(Copy))
    append_range(Arrays, Shared);

  SmallVector<Verdict> Verdicts;
  Judge OfCopy(Copy);
  for (const Subject &Array : Arrays)
    if (std::optional<Verdict> Found = OfCopy.judge(Array))
      Verdicts.push_back(*Found);
  return Verdicts;
}

void unset::forEachVerdict(
    Module &M, function_ref<void(const Verdict &, const FlatModule &)> Visit) {
  Candidates Found = findCandidates(M);
  if (Found.Functions.empty())
    return;
  FlatModule Flat(M, Found.Functions, std::move(Found.Locals));

  SmallVector<Subject> Shared;
  for (ArrayRef<Value *> Names : Found.Shared) {
    Subject &Array = Shared.emplace_back();
    for (const Value *Name : Names)
      if (Value *Root = Flat.findCopy(cast<GlobalVariable>(*Name))) {
        Array.Names.push_back(Name);
        Array.Roots.push_back(Root);
      }
  }

  SetVector<Function *> Copies(from_range, Flat.entries());
  for (size_t Next = 0; Next != Copies.size(); ++Next) {
    Function &Copy = *Copies[Next];
    unrollArithmetic(Copy);
    SmallVector<Verdict> Verdicts = judgeAll(Copy, Flat, Shared);
    // A finding is rare, and so can pay for a search for dead code.
    if (any_of(Verdicts, [](const Verdict &V) { return V.Read; })) {
      removeDeadPaths(Copy);
      Verdicts = judgeAll(Copy, Flat, Shared);
    }
    for (const Verdict &Each : Verdicts)
      Visit(Each, Flat);
    for (Instruction &I : instructions(Copy))
      if (auto *Call = dyn_cast<CallBase>(&I))
        if (Function *Callee = Call->getCalledFunction();
            Callee && !Callee->isDeclaration())
          Copies.insert(Callee);
  }
}
