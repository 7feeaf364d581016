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
      if (any_of(describeSyncOps(I), [](const SyncOp &Op) {
            return Op.Kind == SyncOp::BlockBarrier && !Op.Predicated;
          }))
        Barriers.push_back(&I);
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

    SmallVector<ArrayUse> Reads, Updates, Setters;
    for (const ArrayUse &U : Uses) {
      if (U.Kind != ArrayUse::Read)
        Updates.push_back(U);
      // A read outside the array is for the bounds pass to report.
      if (is_contained({ArrayUse::Read, ArrayUse::Update}, U.Kind) &&
          U.IsCertain && U.Bytes.overlaps(extentOf(*U.Root)))
        Reads.push_back(U);
    }
    if (Reads.empty())
      return Quiet("nothing is known to read it");
    dropSetReads(Reads, Updates, Setters, Array);
    if (Reads.empty())
      return Quiet("a write may come before each read");

    Instructions Writing, Updating;
    for (const ArrayUse &U : Updates)
      Updating.insert(U.I);
    for (const ArrayUse &U : concat<ArrayUse>(Updates, Setters))
      Writing.insert(U.I);
    bool IsUsed = false;
    for (const ArrayUse &Read : Reads) {
      bool IsPartlySet = any_of(Setters, [&](const ArrayUse &Write) {
        return mayPrecede(Write, *Read.I, Array);
      });
      Fate Found = fateOf(*Read.I, Writing, Updating, IsPartlySet, Flow);
      // A compare-and-swap alone can claim a slot whatever it holds.
      if (Found == Fate::Discarded || isa<AtomicCmpXchgInst>(Read.I))
        continue;
      IsUsed |= Found == Fate::Used;
      if (Result.Read && !comesFirst(*Read.I, *Result.Read, Array))
        continue;
      Result.Array = NameOf(Read);
      Result.Read = Read.I;
      Result.IsUpdate = Found == Fate::WrittenBack || Updating.contains(Read.I);
      Result.IsPartlySet = IsPartlySet;
    }
    if (!IsUsed) {
      Result.Read = nullptr;
      return Quiet("no unset value is known to be used");
    }
    const ArrayUse *Other = find_if(
        Setters, [](const ArrayUse &U) { return U.Kind != ArrayUse::Escape; });
    Result.OtherWrite = Other == Setters.end() ? nullptr : Other->I;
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

  /// Moves from \p Updates to \p Setters each write that can set the array.
  void dropSetReads(SmallVector<ArrayUse> &Reads,
                    SmallVector<ArrayUse> &Updates,
                    SmallVector<ArrayUse> &Setters, const Subject &Array) {
    for (size_t Before = 0; !Reads.empty() && Before != Reads.size();) {
      Before = Reads.size();
      UnsetValues Values(Reads, Flow);
      erase_if(Updates, [&](const ArrayUse &Write) {
        if (Write.Kind == ArrayUse::Update
                ? any_of(Reads, [&](ArrayUse &U) { return U.I == Write.I; })
                : Write.Kind == ArrayUse::Write && Values.decide(*Write.I))
          return false;
        Setters.push_back(Write);
        erase_if(Reads, [&](const ArrayUse &Read) {
          return Write.Bytes.overlaps(Read.Bytes) &&
                 mayPrecede(Write, *Read.I, Array);
        });
        return true;
      });
    }
  }

  bool mayPrecede(const ArrayUse &Write, const Instruction &Read,
                  const Subject &Array) {
    if (Array.Pin)
      return futureOf(*Write.I, Array).contains(Read);
    // Other threads take other paths at their own pace, so only a barrier keeps
    // their writes back. It does not hold another block of the cluster, which
    // needs the address to escape.
    return Write.Kind == ArrayUse::Escape ||
           none_of(Barriers, [&](const Instruction *Barrier) {
             return Flow.Dominators.dominates(Barrier, Write.I) &&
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
  SmallVector<const Instruction *> Barriers;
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
