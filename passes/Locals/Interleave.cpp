//===- Interleave.cpp - Accesses through logical addresses ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Locals/Interleave.h"
#include "NVPTX/MemoryAccess.h"
#include "Support/Markers.h"
#include "ptxguard/abi/Pool.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/NVPTXAddrSpace.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/LowerAtomic.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::locals;

/// Larger copies and fills are left to the runtime's loops.
static constexpr uint64_t MaxUnrolledBytes = 128;

Interleaver::Interleaver(IRBuilderBase &Entry, Value *Lane, bool Mark)
    : M(*Entry.GetInsertBlock()->getModule()), DL(M.getDataLayout()),
      Builder(M.getContext()),
      LaneOrigin(Entry.CreateIntToPtr(
          Entry.CreateShl(Lane, Log2_64(ABI::WordBytes)),
          Entry.getPtrTy(NVPTXAS::ADDRESS_SPACE_GLOBAL), "lane.origin")),
      Mark(Mark) {}

uint64_t Interleaver::Place::pieceBytes(uint64_t Bytes) const {
  return MinAlign(MinAlign(Bytes, ABI::WordBytes),
                  commonAlignment(BaseAlignment, Offset).value());
}

Value *Interleaver::physical(Place At) {
  unsigned Shift = Log2_64(ABI::WarpLanes);
  // The back end folds a constant offset from a word into the instruction.
  if (At.BaseAlignment >= ABI::WordBytes) {
    Value *Word =
        Builder.CreatePtrAdd(LaneOrigin, Builder.CreateShl(At.Base, Shift));
    uint64_t Offset = ABI::physicalAddress(At.Offset, /*Lane=*/0);
    return Offset ? Builder.CreatePtrAdd(Word, Builder.getInt64(Offset)) : Word;
  }
  Value *Logical = At.Offset
                       ? Builder.CreateAdd(At.Base, Builder.getInt64(At.Offset))
                       : At.Base;
  Value *Word =
      Builder.CreateShl(Builder.CreateAnd(Logical, -ABI::WordBytes), Shift);
  Value *InWord = Builder.CreateAnd(Logical, ABI::WordBytes - 1);
  return Builder.CreatePtrAdd(LaneOrigin, Builder.CreateOr(Word, InWord));
}

/// The offset of each member of the struct or array \p T.
static SmallVector<uint64_t> memberOffsets(Type *T, const DataLayout &DL) {
  if (auto *Struct = dyn_cast<StructType>(T))
    return to_vector_of<uint64_t>(
        DL.getStructLayout(Struct)->getMemberOffsets());
  uint64_t Stride = DL.getTypeAllocSize(T->getArrayElementType());
  return map_to_vector(seq(T->getArrayNumElements()),
                       [&](uint64_t Index) { return Index * Stride; });
}

/// Reinterprets \p V as \p To. Only an integer may be wider than the other.
static Value *reinterpret(IRBuilderBase &Builder, Value *V, Type *To,
                          const DataLayout &DL) {
  if (V->getType()->isPtrOrPtrVectorTy())
    V = Builder.CreatePtrToInt(V, DL.getIntPtrType(V->getType()));
  Type *Plain = To->isPtrOrPtrVectorTy() ? DL.getIntPtrType(To) : To;
  uint64_t FromBits = DL.getTypeSizeInBits(V->getType());
  uint64_t ToBits = DL.getTypeSizeInBits(To);
  if (FromBits != ToBits)
    V = Builder.CreateZExtOrTrunc(
        Builder.CreateBitCast(V, Builder.getIntNTy(FromBits)),
        Builder.getIntNTy(ToBits));
  V = Builder.CreateBitCast(V, Plain);
  return Plain == To ? V : Builder.CreateIntToPtr(V, To);
}

Value *Interleaver::load(Type *T, Place At) {
  if (T->isAggregateType()) {
    Value *Whole = PoisonValue::get(T);
    for (auto [Index, Offset] : enumerate(memberOffsets(T, DL))) {
      Type *Member = ExtractValueInst::getIndexedType(T, Index);
      Whole =
          Builder.CreateInsertValue(Whole, load(Member, At + Offset), Index);
    }
    return Whole;
  }

  uint64_t Bytes = DL.getTypeStoreSize(T), Step = At.pieceBytes(Bytes);
  auto LoadPiece = [&](Type *Piece, uint64_t Offset) {
    LoadInst *Load = Builder.CreateAlignedLoad(Piece, physical(At + Offset),
                                               Align(Step), At.IsVolatile);
    markInternal(*Load);
    return Load;
  };
  if (Step == Bytes)
    return LoadPiece(T, 0);

  Type *Piece = Builder.getIntNTy(Step * 8);
  Value *Whole = PoisonValue::get(FixedVectorType::get(Piece, Bytes / Step));
  for (uint64_t Index : seq(Bytes / Step))
    Whole = Builder.CreateInsertElement(Whole, LoadPiece(Piece, Index * Step),
                                        Index);
  return reinterpret(Builder, Whole, T, DL);
}

/// Puts \p Piece into an integer register of its own. The back end would store
/// it straight from the wider one, and if that holds a floating-point value,
/// ptxas 13.0 converts the value instead of taking its low bits.
static Value *isolate(IRBuilderBase &Builder, Value *Piece) {
  if (isa<Constant>(Piece))
    return Piece;
  Type *Word = Builder.getInt32Ty();
  InlineAsm *Identity =
      InlineAsm::get(FunctionType::get(Word, {Word}, /*isVarArg=*/false), "",
                     "=r,0", /*hasSideEffects=*/false);
  CallInst *Same =
      Builder.CreateCall(Identity, Builder.CreateZExt(Piece, Word));
  Same->setDoesNotAccessMemory();
  Same->setDoesNotThrow();
  return Builder.CreateTrunc(Same, Piece->getType());
}

void Interleaver::store(Value *V, Place At) {
  Type *T = V->getType();
  if (T->isAggregateType()) {
    for (auto [Index, Offset] : enumerate(memberOffsets(T, DL)))
      store(Builder.CreateExtractValue(V, Index), At + Offset);
    return;
  }

  uint64_t Bytes = DL.getTypeStoreSize(T), Step = At.pieceBytes(Bytes);
  auto StorePiece = [&](Value *Piece, uint64_t Offset) {
    markInternal(*Builder.CreateAlignedStore(Piece, physical(At + Offset),
                                             Align(Step), At.IsVolatile));
  };
  if (Step == Bytes)
    return StorePiece(V, 0);

  Type *Pieces =
      FixedVectorType::get(Builder.getIntNTy(Step * 8), Bytes / Step);
  Value *Whole = reinterpret(Builder, V, Pieces, DL);
  for (uint64_t Index : seq(Bytes / Step))
    StorePiece(isolate(Builder, Builder.CreateExtractElement(Whole, Index)),
               Index * Step);
}

void Interleaver::mark(Instruction &I) {
  if (!Mark)
    return;
  for (const Access &A : describeAccesses(I).Known) {
    Value *Bytes =
        A.Size.isConstant() ? Builder.getInt64(A.Size.Bytes) : A.Size.Count;
    inheritMarks(*markAccess(Builder, A.address(), Bytes, A.Kind, A.Alignment),
                 I);
  }
}

/// Emits what \p I does if its address is a logical one, and returns its value.
Value *Interleaver::emitPooled(Instruction &I) {
  mark(I);
  auto PlaceOf = [&](auto &Access) {
    return Place{Builder.CreatePtrToInt(Access.getPointerOperand(),
                                        Builder.getInt64Ty()),
                 Access.getAlign(), Access.isVolatile()};
  };
  if (auto *Load = dyn_cast<LoadInst>(&I))
    return load(I.getType(), PlaceOf(*Load));
  if (auto *Store = dyn_cast<StoreInst>(&I)) {
    store(Store->getValueOperand(), PlaceOf(*Store));
    return nullptr;
  }

  // No other thread can see the object, so nothing has to be atomic.
  if (auto *Update = dyn_cast<AtomicRMWInst>(&I)) {
    Place At = PlaceOf(*Update);
    Value *Old = load(I.getType(), At);
    store(buildAtomicRMWValue(Update->getOperation(), Builder, Old,
                              Update->getValOperand()),
          At);
    return Old;
  }
  auto &Exchange = cast<AtomicCmpXchgInst>(I);
  Place At = PlaceOf(Exchange);
  Value *Old = load(Exchange.getNewValOperand()->getType(), At);
  Value *Equal = Builder.CreateICmpEQ(Old, Exchange.getCompareOperand());
  store(Builder.CreateSelect(Equal, Exchange.getNewValOperand(), Old), At);
  Value *Pair =
      Builder.CreateInsertValue(PoisonValue::get(I.getType()), Old, 0);
  return Builder.CreateInsertValue(Pair, Equal, 1);
}

void Interleaver::rewriteAccess(Instruction &I, Pointing Address) {
  if (Address == Pointing::Never)
    return;
  Builder.SetInsertPoint(&I);
  if (Address == Pointing::Always) {
    if (Value *Result = emitPooled(I)) {
      Result->takeName(&I);
      I.replaceAllUsesWith(Result);
    }
    I.eraseFromParent();
    return;
  }

  Value *Bits = Builder.CreatePtrToInt(
      describeAccesses(I).Known.front().address(), Builder.getInt64Ty());
  Value *IsLogical =
      Builder.CreateICmpEQ(Builder.CreateAnd(Bits, ABI::LogicalTagMask),
                           Builder.getInt64(ABI::LogicalTag), "logical");
  Instruction *Pooled = nullptr, *Ordinary = nullptr;
  SplitBlockAndInsertIfThenElse(IsLogical, I.getIterator(), &Pooled, &Ordinary);
  BasicBlock *Join = I.getParent();
  I.moveBefore(Ordinary->getIterator());
  Builder.SetInsertPoint(Pooled);
  Builder.SetCurrentDebugLocation(I.getDebugLoc());
  if (Value *Result = emitPooled(I)) {
    PHINode *Either = PHINode::Create(I.getType(), 2, "", Join->begin());
    I.replaceAllUsesWith(Either);
    Either->addIncoming(Result, Pooled->getParent());
    Either->addIncoming(&I, I.getParent());
  }
}

void Interleaver::rewriteBulk(MemIntrinsic &I, Pointing Destination,
                              Pointing Source) {
  Builder.SetInsertPoint(&I);
  auto *Copy = dyn_cast<MemTransferInst>(&I);
  auto *Length = dyn_cast<ConstantInt>(I.getLength());

  if (!Length || Length->getValue().ugt(MaxUnrolledBytes)) {
    mark(I);
    auto Generic = [&](Value *Pointer) {
      return Builder.CreateAddrSpaceCast(Pointer, Builder.getPtrTy());
    };
    Value *To = Generic(I.getRawDest());
    Value *What = Copy ? Generic(Copy->getRawSource())
                       : Builder.CreateZExt(cast<MemSetInst>(I).getValue(),
                                            Builder.getInt32Ty());
    FunctionCallee Loop = M.getOrInsertFunction(
        Copy ? "__ptxguard_pool_memmove" : "__ptxguard_pool_memset",
        Builder.getVoidTy(), To->getType(), What->getType(),
        Builder.getInt64Ty());
    Value *Bytes =
        Builder.CreateZExtOrTrunc(I.getLength(), Builder.getInt64Ty());
    markInternal(*Builder.CreateCall(Loop, {To, What, Bytes}));
  } else if (uint64_t Bytes = Length->getZExtValue()) {
    uint64_t Step = MinAlign(Bytes, ABI::WordBytes);
    Type *Piece = Builder.getIntNTy(Step * 8);
    Type *Pieces = ArrayType::get(Piece, Bytes / Step);
    LoadInst *Load = nullptr;
    Value *Data = PoisonValue::get(Pieces);
    if (Copy) {
      Data = Load = Builder.CreateAlignedLoad(
          Pieces, Copy->getRawSource(), Copy->getSourceAlign().valueOrOne(),
          I.isVolatile());
    } else {
      Value *Pattern = Builder.CreateMul(
          Builder.CreateZExt(cast<MemSetInst>(I).getValue(), Piece),
          ConstantInt::get(Piece, APInt::getSplat(Step * 8, APInt(8, 1))));
      for (unsigned Index : seq(Bytes / Step))
        Data = Builder.CreateInsertValue(Data, Pattern, Index);
    }
    StoreInst *Store = Builder.CreateAlignedStore(
        Data, I.getRawDest(), I.getDestAlign().valueOrOne(), I.isVolatile());
    if (Load) {
      inheritMarks(*Load, I);
      rewriteAccess(*Load, Source);
    }
    inheritMarks(*Store, I);
    rewriteAccess(*Store, Destination);
  }
  I.eraseFromParent();
}

/// The back end reads a by-value argument from ordinary memory.
void Interleaver::copyArgument(CallBase &Call, unsigned Index,
                               Pointing Source) {
  Type *T = Call.getParamByValType(Index);
  Align Alignment =
      std::max(Call.getParamAlign(Index).valueOrOne(), DL.getABITypeAlign(T));
  auto *Copy = new AllocaInst(T, DL.getAllocaAddrSpace(), nullptr, Alignment,
                              "", Call.getFunction()->getEntryBlock().begin());
  Builder.SetInsertPoint(&Call);
  auto *Fill = cast<MemIntrinsic>(
      Builder.CreateMemCpy(Copy, Alignment, Call.getArgOperand(Index),
                           Call.getParamAlign(Index), DL.getTypeStoreSize(T)));
  inheritMarks(*Fill, Call);
  Call.setArgOperand(Index, Copy);
  rewriteBulk(*Fill, Pointing::Never, Source);
}

void Interleaver::prefetch(LoadInst &Load, int64_t Ahead) {
  assert(Ahead % int64_t(ABI::WordBytes) == 0 && "lanes interleave by words");
  Builder.SetInsertPoint(&Load);
  Place At{
      Builder.CreatePtrToInt(Load.getPointerOperand(), Builder.getInt64Ty()),
      Load.getAlign(), /*IsVolatile=*/false};
  // A prefetch never faults, so it may run past the array and the pool.
  // Every target has the instruction, but LLVM's intrinsic needs sm_90.
  InlineAsm *Prefetch = InlineAsm::get(
      FunctionType::get(Builder.getVoidTy(),
                        Builder.getPtrTy(NVPTXAS::ADDRESS_SPACE_GLOBAL),
                        /*isVarArg=*/false),
      "prefetch.global.L2 [$0];", "l", /*hasSideEffects=*/true);
  uint64_t Bytes = DL.getTypeStoreSize(Load.getType());
  for (uint64_t Offset = 0; Offset < Bytes; Offset += ABI::WordBytes)
    markInternal(*Builder.CreateCall(
        Prefetch,
        Builder.CreatePtrAdd(physical(At + Offset),
                             Builder.getInt64(Ahead * ABI::WarpLanes))));
}

void Interleaver::rewrite(Instruction &I, ArrayRef<Pointing> Operands) {
  if (auto *Bulk = dyn_cast<MemIntrinsic>(&I))
    return rewriteBulk(*Bulk, Operands[0], Operands[1]);
  if (auto *Call = dyn_cast<CallBase>(&I)) {
    for (unsigned Index : seq(Call->arg_size()))
      if (Operands[Index] != Pointing::Never)
        copyArgument(*Call, Index, Operands[Index]);
    return;
  }
  auto *Store = dyn_cast<StoreInst>(&I);
  if (!Store)
    return rewriteAccess(I, Operands[0]);

  // Some front ends clear an array by storing one huge constant.
  Pointing Address = Operands[StoreInst::getPointerOperandIndex()];
  Value *Stored = Store->getValueOperand();
  uint64_t Bytes = DL.getTypeStoreSize(Stored->getType());
  Value *Byte =
      Bytes > MaxUnrolledBytes ? isBytewiseValue(Stored, DL) : nullptr;
  if (!Byte)
    return rewriteAccess(I, Address);
  Builder.SetInsertPoint(Store);
  auto *Fill = cast<MemIntrinsic>(Builder.CreateMemSet(
      Store->getPointerOperand(), Byte, Bytes, Store->getAlign()));
  inheritMarks(*Fill, *Store);
  Store->eraseFromParent();
  rewriteBulk(*Fill, Address, Pointing::Never);
}
