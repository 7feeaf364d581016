//===- Candidates.cpp - The arrays that need a closer look ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Most arrays are filled by their own function before anything else is done to
// them. That shows without inlining, and a module with no other array is never
// copied.
//
//===----------------------------------------------------------------------===//

#include "NVPTX/Target.h"
#include "Support/SourcePlace.h"
#include "Unset/Unset.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/CFG.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::unset;

/// A library is trusted with its own arrays.
static bool isUsers(const Function &F) {
  const DISubprogram *Source = F.getSubprogram();
  return isUserCode(F) && !isLibraryFunction(F) &&
         !F.getName().starts_with("__nv_") &&
         !F.getName().starts_with("__internal_") &&
         !(Source && isSystemFile(Source->getFile()));
}

static bool holdsArray(Type *T) {
  // clang pads a struct, such as the closure of a lambda, with bytes.
  auto IsPadding = [](Type *Member) {
    return Member->isArrayTy() &&
           Member->getArrayElementType()->isIntegerTy(8) &&
           Member->getArrayNumElements() < 8;
  };
  return T->isArrayTy() ||
         (T->isStructTy() && any_of(T->subtypes(), [&](Type *Member) {
            return !IsPadding(Member) && holdsArray(Member);
          }));
}

namespace {
class FirstUses {
public:
  explicit FirstUses(Function &F) : F(F), Order(F) {}

  /// Whether \p Uses start with writes that may set all of the array.
  bool fill(SmallVector<ArrayUse> Uses) {
    erase_if(Uses, [](const ArrayUse &U) { return isAutoInit(*U.I); });
    auto Writes = [](const ArrayUse &U) { return U.Kind == ArrayUse::Write; };
    if (all_of(Uses, Writes))
      return true;
    Order.sort(Uses);
    int64_t Covered = 0;
    for (const ArrayUse &First : Uses) {
      if (!Writes(First) || First.Bytes.Begin > Covered)
        break;
      Covered = std::max(Covered, First.Bytes.End);
      if (Covered >= extentOf(*First.Root).End)
        return all_of(Uses, [&](const ArrayUse &Other) {
          return Writes(Other) || leadsTo(*First.I, *Other.I);
        });
    }
    return false;
  }

private:
  bool leadsTo(const Instruction &Write, const Instruction &Later) {
    if (Write.getParent()->isEntryBlock())
      return true;
    if (!Dominators)
      Dominators.emplace(F);
    return !Dominators->dominates(&Later, &Write) &&
           isPotentiallyReachable(&Write, &Later, nullptr, &*Dominators);
  }

  Function &F;
  LayoutOrder Order;
  std::optional<DominatorTree> Dominators;
};
} // namespace

static void addLocals(Function &F, Candidates &Found) {
  std::optional<FirstUses> First;
  for (Instruction &I : F.front()) {
    auto *Alloca = dyn_cast<AllocaInst>(&I);
    if (!Alloca || !Alloca->isStaticAlloca() ||
        !holdsArray(Alloca->getAllocatedType()))
      continue;
    if (!First && !isUsers(F))
      return;
    if (!First)
      First.emplace(F);
    if (!First->fill(findUses(Alloca))) {
      Found.Locals.insert(Alloca);
      Found.Functions.insert(&F);
    }
  }
}

/// For `float *both[] = {a, b}`, clang copies the addresses from a constant.
static bool isInInitializer(const Value *Address) {
  return any_of(Address->users(), [](const User *U) {
    if (auto *Holder = dyn_cast<GlobalValue>(U))
      return !Holder->getName().starts_with("llvm.");
    return isa<Constant>(U) && isInInitializer(U);
  });
}

static void addShared(ArrayRef<Value *> Names, Candidates &Found) {
  if (any_of(Names, isInInitializer))
    return;
  MapVector<Function *, SmallVector<ArrayUse>> ByFunction;
  for (const ArrayUse &U : findUses(Names))
    ByFunction[U.I->getFunction()].push_back(U);
  bool IsCandidate = false;
  for (auto &[F, Uses] : ByFunction)
    if (isUsers(*F) && !FirstUses(*F).fill(std::move(Uses))) {
      Found.Functions.insert(F);
      IsCandidate = true;
    }
  if (IsCandidate)
    Found.Shared.emplace_back(Names);
}

Candidates unset::findCandidates(Module &M) {
  Candidates Found;
  for (Function &F : M)
    if (!F.isDeclaration())
      addLocals(F, Found);
  SmallVector<Value *> Dynamic;
  for (GlobalVariable &Variable : M.globals()) {
    if (Variable.getAddressSpace() != NVPTXAS::ADDRESS_SPACE_SHARED)
      continue;
    if (Variable.isDeclaration())
      Dynamic.push_back(&Variable);
    // Julia declares its shared arrays as zero, but nothing clears them.
    else if (const Constant *Start = Variable.getInitializer();
             isa<UndefValue>(Start) || Start->isNullValue())
      addShared(&Variable, Found);
  }
  addShared(Dynamic, Found);
  return Found;
}
