//===- ArrayUses.cpp - What is done with an array's address ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Unset/ArrayUses.h"
#include "NVPTX/InlinePTX.h"
#include "NVPTX/MemoryAccess.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/IR/GetElementPtrTypeIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Operator.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::unset;

static constexpr Extent Unbounded{0, std::numeric_limits<int64_t>::max()};

static const DataLayout &layoutOf(const Value &Array) {
  if (auto *Alloca = dyn_cast<AllocaInst>(&Array))
    return Alloca->getDataLayout();
  return cast<GlobalVariable>(Array).getDataLayout();
}

/// Null if the type does not tell the size.
static Type *declaredType(const Value &Array) {
  Type *T = nullptr;
  if (auto *Alloca = dyn_cast<AllocaInst>(&Array))
    T = Alloca->isArrayAllocation() ? nullptr : Alloca->getAllocatedType();
  else if (auto &Variable = cast<GlobalVariable>(Array);
           !Variable.isDeclaration())
    T = Variable.getValueType();
  return T && T->isSized() && !T->isScalableTy() ? T : nullptr;
}

Extent unset::extentOf(const Value &Array) {
  Type *T = declaredType(Array);
  return T ? Extent{0, int64_t(layoutOf(Array).getTypeAllocSize(T))}
           : Unbounded;
}

/// The array member of a struct that holds byte \p Offset, or else the whole.
static Extent memberAt(const Value &Array, int64_t Offset) {
  const DataLayout &Layout = layoutOf(Array);
  Extent Whole = extentOf(Array);
  Type *T = declaredType(Array);
  if (!T || Offset < 0 || Offset >= Whole.End)
    return Whole;
  int64_t Begin = 0;
  while (auto *Struct = dyn_cast<StructType>(T)) {
    const StructLayout *Fields = Layout.getStructLayout(Struct);
    if ((Struct->hasName() && Struct->getName().starts_with("union.")) ||
        uint64_t(Offset - Begin) >= Fields->getSizeInBytes())
      return Whole;
    unsigned Field = Fields->getElementContainingOffset(Offset - Begin);
    Begin += int64_t(Fields->getElementOffset(Field));
    T = Struct->getElementType(Field);
  }
  return T->isArrayTy() && T->getArrayNumElements() > 1
             ? Extent{Begin, Begin + int64_t(Layout.getTypeAllocSize(T))}
             : Whole;
}

namespace {
/// Where in the array a value points.
struct Position {
  Value *Root;
  std::optional<int64_t> Offset;
  /// Without an offset, what a read and a write through it can reach.
  Extent Reads, Writes;
  bool IsCertain = true;

  static Position anywhereIn(Value *Root) {
    return {Root, std::nullopt, extentOf(*Root), extentOf(*Root)};
  }
};

class UseFinder {
public:
  explicit UseFinder(const Function *Within) : Within(Within) {}

  SmallVector<ArrayUse> find(ArrayRef<Value *> Roots) {
    for (Value *Root : Roots) {
      Position Start = Position::anywhereIn(Root);
      if (declaredType(*Root))
        Start.Offset = 0;
      Addresses.insert({Root, Start});
    }
    SmallVector<Use *> Ends;
    for (size_t Next = 0; Next != Addresses.size(); ++Next) {
      auto [Address, At] = Addresses.begin()[Next];
      for (Use &U : Address->uses())
        if (isInScope(*U.getUser()) && !derive(U, At))
          Ends.push_back(&U);
    }
    findUncertain();
    for (Use *U : Ends)
      record(*U, Addresses.find(U->get())->second);
    return std::move(Uses);
  }

private:
  bool isInScope(const User &Consumer) const {
    if (auto *I = dyn_cast<Instruction>(&Consumer))
      return !Within || I->getFunction() == Within;
    return !isa<GlobalValue>(Consumer);
  }

  /// Returns whether the user of \p U is one more address in the array.
  bool derive(Use &U, const Position &At) {
    User *Consumer = U.getUser();
    auto Add = [&](const Position &To) {
      Addresses.insert({Consumer, To});
      return true;
    };
    if (isa<Constant>(Consumer) && !Consumer->getType()->isPointerTy())
      return Add(Position::anywhereIn(At.Root));
    if (!Consumer->getType()->isIntOrPtrTy() || !U->getType()->isIntOrPtrTy())
      return false;
    if (auto *Step = dyn_cast<GEPOperator>(Consumer);
        Step && U.getOperandNo() == 0)
      return Add(advance(At, *Step));
    switch (Operator::getOpcode(Consumer)) {
    case Instruction::AddrSpaceCast:
    case Instruction::BitCast:
    case Instruction::Freeze:
      return Add(At);
    // Inline PTX takes a shared address as an integer, and Numba indexes an
    // array that is not contiguous as one.
    case Instruction::Trunc:
    case Instruction::ZExt:
    case Instruction::PtrToInt:
    case Instruction::IntToPtr:
    case Instruction::Add:
    case Instruction::PHI:
    case Instruction::Select:
      return Add(Position::anywhereIn(At.Root));
    default:
      return isa<Constant>(Consumer) && Add(Position::anywhereIn(At.Root));
    }
  }

  static Position advance(Position At, GEPOperator &Step) {
    if (!At.Offset)
      return At;
    const DataLayout &Layout = layoutOf(*At.Root);
    int64_t Offset = *At.Offset;
    Type *Outer = nullptr;
    for (auto Index = gep_type_begin(Step); Index != gep_type_end(Step);
         Outer = Index.getIndexedType(), ++Index) {
      auto *Number = dyn_cast<ConstantInt>(Index.getOperand());
      if (!Number || !Number->getValue().isSignedIntN(32)) {
        At.Offset.reset();
        // A count of bytes also leads from one member to another.
        if (!Outer && Index.getIndexedType()->isIntegerTy(8))
          return At;
        At.Reads = memberAt(*At.Root, Offset);
        // A pointer to a member is also used to clear all that follows it.
        if (Outer &&
            Offset <= At.Reads.End - int64_t(Layout.getTypeAllocSize(Outer)))
          At.Writes = At.Reads;
        return At;
      }
      int64_t Added = 0;
      if (StructType *Struct = Index.getStructTypeOrNull())
        Added = Layout.getStructLayout(Struct)->getElementOffset(
            Number->getZExtValue());
      else if (MulOverflow<int64_t>(
                   Number->getSExtValue(),
                   Index.getSequentialElementStride(Layout).getKnownMinValue(),
                   Added))
        return Position::anywhereIn(At.Root);
      if (AddOverflow(Offset, Added, Offset))
        return Position::anywhereIn(At.Root);
    }
    At.Offset = Offset;
    return At;
  }

  void findUncertain() {
    // Numba's variables start as null.
    auto IsElsewhere = [&](Value *V) {
      return !Addresses.contains(V) && !isa<UndefValue, ConstantPointerNull>(V);
    };
    SmallVector<Value *> Pending;
    for (Value *Address : make_first_range(Addresses))
      if (isa<PHINode, SelectInst>(Address) &&
          any_of(drop_begin(cast<User>(Address)->operands(),
                            isa<SelectInst>(Address)),
                 IsElsewhere))
        Pending.push_back(Address);
    while (!Pending.empty())
      if (auto *Found = Addresses.find(Pending.pop_back_val());
          Found != Addresses.end() &&
          std::exchange(Found->second.IsCertain, false))
        append_range(Pending, Found->first->users());
  }

  /// Whether nothing can be written by way of what \p I makes of an address.
  bool onlyLooksAtAddress(const Instruction &I) const {
    if (I.getOpcode() == Instruction::Sub)
      return all_of(I.operands(), [&](Value *V) {
        auto *Found = Addresses.find(V);
        return Found != Addresses.end() && Found->second.IsCertain;
      });
    auto *Hint = dyn_cast<IntrinsicInst>(&I);
    return isa<ICmpInst>(I) || (Hint && Hint->isAssumeLikeIntrinsic() &&
                                !I.getType()->isPointerTy());
  }

  /// Whether the atomic operation \p I can leave known bits in unset memory.
  static bool overwrites(const Instruction &I) {
    if (auto *Update = dyn_cast<AtomicRMWInst>(&I))
      return is_contained({AtomicRMWInst::Xchg, AtomicRMWInst::And},
                          Update->getOperation());
    return isa<AtomicCmpXchgInst>(I) ||
           any_of(ptxOperationsOf(I), [](const PTXStatement &S) {
             return S.has("exch") || S.has("cas") || S.has("and");
           });
  }

  static Extent bytesOf(const Access &A, const Position &At) {
    Extent Whole = extentOf(*At.Root);
    bool IsRead = A.Kind == ABI::AccessKind::Read;
    if (!A.Size.isConstant() || A.Displacement ||
        A.Size.Bytes > uint64_t(Whole.End))
      return Whole;
    if (int64_t End = 0;
        At.Offset && !AddOverflow<int64_t>(*At.Offset, A.Size.Bytes, End))
      return {*At.Offset, End};
    return IsRead ? At.Reads : At.Writes;
  }

  void record(Use &U, const Position &At) {
    auto *I = cast<Instruction>(U.getUser());
    if (onlyLooksAtAddress(*I))
      return;
    auto Add = [&](ArrayUse::UseKind Kind, Extent Bytes) {
      Uses.push_back({I, Kind, At.Root, Bytes, At.IsCertain});
    };
    // Longer inline PTX may do anything else with the address as well.
    InstructionAccesses Accesses;
    if (inlinePTXOf(*I).size() <= 1)
      Accesses = describeAccesses(*I);
    const Access *A = find_if(
        Accesses.Known, [&](const Access &Each) { return Each.Address == &U; });
    // What other blocks or the copy engine do follows no order that is known.
    if (A == Accesses.Known.end() || Accesses.HasUnknown || A->isBulk() ||
        A->IsInCluster)
      return Add(ArrayUse::Escape, extentOf(*At.Root));

    Extent Bytes = bytesOf(*A, At);
    if (A->Kind == ABI::AccessKind::Read || isa<AtomicCmpXchgInst>(I))
      Add(ArrayUse::Read, Bytes);
    if (A->Kind == ABI::AccessKind::Atomic && !overwrites(*I))
      Add(ArrayUse::Update, Bytes);
    else if (A->Kind != ABI::AccessKind::Read)
      Add(ArrayUse::Write, Bytes);
  }

  const Function *Within;
  MapVector<Value *, Position> Addresses;
  SmallVector<ArrayUse> Uses;
};
} // namespace

SmallVector<ArrayUse> unset::findUses(ArrayRef<Value *> Roots,
                                      const Function *Within) {
  return UseFinder(Within).find(Roots);
}

LayoutOrder::LayoutOrder(const Function &F) : Positions(F.getMaxBlockNumber()) {
  for (auto [Position, Block] : enumerate(F))
    Positions[Block.getNumber()] = Position;
}

void LayoutOrder::sort(MutableArrayRef<ArrayUse> Uses) const {
  stable_sort(Uses, [&](const ArrayUse &A, const ArrayUse &B) {
    if (A.I == B.I)
      return A.Kind < B.Kind;
    if (A.I->getParent() == B.I->getParent())
      return A.I->comesBefore(B.I);
    return Positions[A.I->getParent()->getNumber()] <
           Positions[B.I->getParent()->getNumber()];
  });
}
