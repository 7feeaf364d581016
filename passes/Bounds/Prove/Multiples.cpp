//===- Multiples.cpp - When an address is aligned -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/Prove/Multiples.h"
#include "Analysis/SharedVariables.h"
#include "Bounds/Verdicts.h"
#include "NVPTX/Alignment.h"
#include "Support/Markers.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/KnownBits.h"
#include "llvm/Support/NVPTXAddrSpace.h"
#include <set>

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace ptxguard;
using namespace ptxguard::bounds;

/// Where ptxas starts dynamic shared memory, whatever its declaration says.
static constexpr uint64_t DynamicSharedAlignment = 16;

class Multiples::Search {
public:
  Search(Multiples &Of, Align Needed, Value *From)
      : Sources(Of.Sources), Forms(Of.Forms), Needed(Needed), From(From) {}

  void address(Value *V) {
    if (Needed == 1 || !isNew(V, {{}, 0}))
      return;
    Derivation D = V == From ? Derivation{} : Sources.derive(V);
    if (D.Kind == Derivation::Root) {
      if (mayBeMisaligned(V))
        Found.Pointers.insert(V);
    } else if (D.Kind == Derivation::Choice) {
      for (Value *Each : Origins::alternatives(V))
        address(Each);
    } else {
      std::optional<Rounding> Rounded = matchRounding(V);
      Found.IsRounded |= Rounded || isa<IntrinsicInst>(V);
      if (Rounded && !(~Rounded->ClearedBits & (Needed.value() - 1)))
        return;
      // Clearing bits, as adding a multiple, keeps an address aligned.
      address(D.From);
      if (D.Kind == Derivation::Element)
        element(*cast<GEPOperator>(V));
      else if (D.Kind == Derivation::Difference && !Rounded)
        distance(*cast<User>(V), D.From);
    }
  }

  void scaled(Value *V, uint64_t Scale) {
    term(V, without({{}, Log2(Needed)}, countr_zero(Scale)));
  }

  AlignmentConditions Found;

private:
  static Product without(Product P, unsigned ClearBits) {
    P.Bits -= std::min(P.Bits, ClearBits);
    return P;
  }

  /// Leaving a factor out only asks for more.
  static Product with(Product P, Value *Factor) {
    constexpr size_t MaxFactors = 3;
    if (P.Factors.size() < MaxFactors)
      P.Factors.push_back(Factor);
    return P;
  }

  /// Around a loop, a value is a multiple if all else that goes into it is.
  bool isNew(Value *V, const Product &P) {
    constexpr unsigned MaxSteps = 512;
    if (++Steps > MaxSteps)
      Found.IsOpen = true;
    return Steps <= MaxSteps && Seen.emplace(V, P.Bits, P.Factors).second;
  }

  bool mayBeMisaligned(Value *Root) {
    Origin::KindType Kind = Sources.classify(Root).Kind;
    if (auto *Variable = dyn_cast<GlobalVariable>(Root))
      return Variable->getPointerAlignment(Variable->getDataLayout()) <
                 Needed &&
             (Kind != Origin::DynamicShared || Needed > DynamicSharedAlignment);
    // A graph entry reads the pointers of a struct once more, to look them up.
    if (auto *Load = dyn_cast<LoadInst>(Root); Load && isInternal(*Load))
      return true;
    // The frame is ours to lay out, and a by-value argument must keep its
    // address to itself.
    return Sources.derive(Root).Kind == Derivation::Choice ||
           is_contained({Origin::Launch, Origin::Parameter, Origin::Result,
                         Origin::Loaded},
                        Kind);
  }

  void element(GEPOperator &GEP) {
    const DataLayout &DL = Forms.dataLayout();
    unsigned Width = DL.getIndexTypeSizeInBits(GEP.getType());
    SmallMapVector<Value *, APInt, 4> Indices;
    APInt Fixed(Width, 0);
    Found.IsOpen |= !GEP.collectOffset(DL, Width, Indices, Fixed) ||
                    Fixed.countr_zero() < Log2(Needed);
    for (auto &[Index, Scale] : Indices)
      scaled(Index, Scale.getZExtValue());
  }

  void distance(User &Step, Value *Start) {
    // A mask can only clear bits.
    if (!isa<IntrinsicInst>(Step))
      scaled(Step.getOperand(Step.getOperand(0) == Start), 1);
  }

  unsigned clearBitsOf(Value *V) const {
    return computeKnownBits(V, Forms.dataLayout()).countMinTrailingZeros();
  }

  bool isOfLaunch(Value *V) {
    return !isa<Constant>(V) && isIndexType(V->getType()) &&
           Forms.isLaunchConstant(Forms.of(V));
  }

  /// Asks that \p V, times the factors of \p P, has its bits clear.
  void term(Value *V, const Product &P) {
    if (!P.Bits || isa<UndefValue>(V) || !isNew(V, P))
      return;
    Product Rest = without(P, clearBitsOf(V));
    Value *A = nullptr, *B = nullptr;
    if (!Rest.Bits || match(V, m_Zero()))
      return;
    if (isOfLaunch(V)) {
      Found.Products.push_back(with(P, V));
    } else if (isa<PHINode, SelectInst>(V)) {
      for (Value *Each : Origins::alternatives(V))
        term(Each, P);
    } else if (isa<ZExtInst, SExtInst, TruncInst, FreezeInst>(V)) {
      term(cast<User>(V)->getOperand(0), P);
    } else if (match(V, m_Shl(m_Value(A), m_Value(B)))) {
      auto *By = dyn_cast<ConstantInt>(B);
      term(A, without(P, By ? By->getLimitedValue(64) : 0));
    } else if (match(V, m_Mul(m_Value(A), m_Value(B)))) {
      product(A, B, P);
    } else if (keepsCommonFactors(V)) {
      term(cast<User>(V)->getOperand(0), P);
      term(cast<User>(V)->getOperand(1), P);
    } else if (Rest.Factors.empty()) {
      Found.IsOpen = true;
    } else {
      Found.Products.push_back(Rest);
    }
  }

  static bool keepsCommonFactors(Value *V) {
    auto *I = dyn_cast<Instruction>(V);
    return I && (isa<MinMaxIntrinsic>(I) ||
                 is_contained({Instruction::Add, Instruction::Sub,
                               Instruction::Or, Instruction::Xor,
                               Instruction::URem, Instruction::SRem},
                              I->getOpcode()));
  }

  void product(Value *A, Value *B, const Product &P) {
    if (isOfLaunch(A) || isa<Constant>(A))
      std::swap(A, B);
    if (isOfLaunch(B))
      return term(A, with(P, B));
    // Either side will do.
    AlignmentConditions Before = Found;
    decltype(Seen) SeenBefore = Seen;
    term(A, without(P, clearBitsOf(B)));
    if (!Found.IsOpen || Before.IsOpen)
      return;
    Found = std::move(Before);
    Seen = std::move(SeenBefore);
    term(B, without(P, clearBitsOf(A)));
  }

  Origins &Sources;
  LinearForms &Forms;
  Align Needed;
  Value *From;
  std::set<std::tuple<Value *, unsigned, decltype(Product::Factors)>> Seen;
  unsigned Steps = 0;
};

AlignmentConditions Multiples::of(Value *Address, Align Needed) {
  Search S(*this, Needed, nullptr);
  S.address(Address);
  return S.Found;
}

AlignmentConditions Multiples::of(const Access &A, Align Needed, Value *From) {
  Search S(*this, Needed, From);
  S.address(A.address());
  S.Found.IsOpen |= !isAligned(Needed, A.Displacement);
  if (A.hasAlignedSize()) {
    S.Found.IsOpen |= !isAligned(Needed, A.Size.Bytes);
    if (A.Size.Count)
      S.scaled(A.Size.Count, A.Size.BytesPerCount);
  }
  return S.Found;
}

Align bounds::alignmentToProve(const Access &A) {
  // A word that is found by rounding is aligned by that.
  return A.MeantByte || A.WordBytes ? Align(1) : promisedAlignment(A);
}

/// The largest alignment that each shared variable of \p F has in whatever
/// order ptxas lays them out.
static Align commonSharedAlignment(Function &F) {
  uint64_t Sizes = DynamicSharedAlignment;
  for (const GlobalVariable *Variable : sharedVariablesOf(F))
    Sizes |= F.getDataLayout().getTypeAllocSize(Variable->getValueType());
  return Align(MinAlign(Sizes, 0));
}

void bounds::alignArrays(Function &F) {
  Origins Sources(F);
  std::optional<Align> OfShared;
  SmallDenseMap<unsigned, SmallPtrSet<Value *, 8>> Seen;
  for (Instruction &I : instructions(F))
    for (const Access &A : accessesToCheck(I).Known) {
      Align Needed = alignmentToProve(A);
      if (Needed == 1)
        continue;
      Sources.forEachRoot(A.address(), Seen[Log2(Needed)], [&](Value *Root) {
        if (auto *Local = dyn_cast<AllocaInst>(Root))
          Local->setAlignment(std::max(Local->getAlign(), Needed));
      });
      auto *Variable =
          dyn_cast_or_null<GlobalVariable>(Sources.rootsOf(A.address()).Only);
      if (!Variable || Variable->isDeclaration() ||
          Variable->getAddressSpace() != NVPTXAS::ADDRESS_SPACE_SHARED ||
          Variable->getPointerAlignment(F.getDataLayout()) >= Needed)
        continue;
      if (!OfShared)
        OfShared = commonSharedAlignment(F);
      if (*OfShared >= Needed)
        Variable->setAlignment(Needed);
    }
}
