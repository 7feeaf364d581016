//===- MemoryAccess.cpp - One description of a memory access --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "NVPTX/MemoryAccess.h"
#include "NVPTX/InlinePTX.h"
#include "Support/Markers.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/DataLayout.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace ptxguard;
using ABI::AccessKind;

static AccessSize sizeOf(Type *T, const Instruction &I) {
  return {I.getDataLayout().getTypeStoreSize(T).getKnownMinValue()};
}

static AccessSize countedSize(Value *Count, uint64_t BytesPerCount = 1,
                              uint64_t Bytes = 0) {
  if (auto *Constant = dyn_cast<ConstantInt>(Count))
    return {SaturatingMultiplyAdd(Constant->getLimitedValue(), BytesPerCount,
                                  Bytes)};
  return {Bytes, Count, BytesPerCount};
}

/// PTX aligns an access to its size, which is a power of two in any valid one.
static Align naturalAlignment(uint64_t Bytes) {
  return Align(MinAlign(Bytes, 32));
}

/// The width of a PTX type such as "f32", "bf16x2" or "b128"; 0 for other text.
static unsigned bitsOfType(StringRef Type) {
  if (Type == "tf32")
    return 32;
  unsigned Bits = 0;
  if (!Type.consume_front("bf") && !Type.consume_front("b") &&
      !Type.consume_front("f") && !Type.consume_front("s") &&
      !Type.consume_front("u"))
    return 0;
  if (Type.consumeInteger(10, Bits) || Bits > 128)
    return 0;
  return Type.empty() ? Bits : Type == "x2" ? 2 * Bits : 0;
}

/// The bytes from the first to the last element of the matrix that a `wmma`
/// load or store names, as in `wmma.m16n16k16.load.a.row.stride.f16`. Gives
/// \p Matrix its lines.
static std::optional<AccessSize> matrixSize(ArrayRef<StringRef> Name,
                                            CallBase &Call, Access &Matrix) {
  unsigned M = 0, N = 0, K = 0;
  StringRef Shape = Name[1];
  if (!Shape.consume_front("m") || Shape.consumeInteger(10, M) ||
      !Shape.consume_front("n") || Shape.consumeInteger(10, N) ||
      !Shape.consume_front("k") || Shape.consumeInteger(10, K))
    return std::nullopt;
  uint64_t Lines = Name[3] == "b" ? K : M;
  uint64_t LineLength = Name[3] == "a" ? K : N;
  if (Name[4] == "col")
    std::swap(Lines, LineLength);

  uint64_t Bits = bitsOfType(Name.back());
  Matrix.Lines = Lines;
  Matrix.LineBytes = LineLength * Bits / 8;
  if (Name[5] != "stride")
    return AccessSize{Lines * LineLength * Bits / 8};
  Value *Stride = Call.getArgOperand(Call.arg_size() - 1);
  if (auto *Constant = dyn_cast<ConstantInt>(Stride))
    return AccessSize{((Lines - 1) * Constant->getZExtValue() + LineLength) *
                      Bits / 8};
  if (Bits < 8)
    return std::nullopt;
  return countedSize(Stride, (Lines - 1) * Bits / 8, LineLength * Bits / 8);
}

/// The bytes of a matrix that a lane moves at once. PTX asks for more of its
/// address and stride, but programs that give just this do work.
static uint64_t matrixUnit(ArrayRef<StringRef> Name) {
  uint64_t Element = std::max(bitsOfType(Name.back()) / 8, 1U);
  bool IsOperand = Name[3] == "a" || Name[3] == "b";
  bool InPairs = IsOperand ? Element == 2 : Name[4] == "row" && Element <= 4;
  return InPairs ? 2 * Element : Element;
}

static bool mayAccessArguments(const CallBase &Call) {
  return !Call.onlyAccessesInaccessibleMemory() &&
         any_of(Call.args(),
                [](Value *V) { return V->getType()->isPtrOrPtrVectorTy(); });
}

/// Whether the effects of this intrinsic only keep it in its place, or concern
/// the compiler's own storage.
static bool onlyMentionsMemory(const CallBase &Call) {
  return isAssumeLikeIntrinsic(&Call) ||
         is_contained({Intrinsic::prefetch, Intrinsic::stackrestore,
                       Intrinsic::vastart, Intrinsic::vacopy, Intrinsic::vaend},
                      Call.getIntrinsicID());
}

/// A lane's share of `ldmatrix` or `stmatrix` is one row, and each matrix has
/// eight. Returns how many lanes give one, or 0 for another shape.
static uint8_t matrixLanes(ArrayRef<StringRef> Modifiers) {
  return !is_contained(Modifiers, "m8n8") ? 0
         : is_contained(Modifiers, "x1")  ? 8
         : is_contained(Modifiers, "x2")  ? 16
                                          : 32;
}

static constexpr uint64_t BulkUnit = 16;
static constexpr AccessSize MatrixRow{16}, MBarrier{8};

static AccessKind kindOnMBarrier(ArrayRef<StringRef> Modifiers) {
  return is_contained(Modifiers, "init") ? AccessKind::Write
                                         : AccessKind::Atomic;
}

static InstructionAccesses describeNVVMIntrinsic(CallBase &Call,
                                                 StringRef Spelling) {
  SmallVector<StringRef, 8> Name(split(Spelling, '.'));
  auto At = [&](unsigned Index, AccessKind Kind, AccessSize Size,
                uint64_t Unit = 0) {
    return Access{&Call.getArgOperandUse(Index), Kind, Size,
                  naturalAlignment(Unit ? Unit : Size.Bytes)};
  };

  if (Name[0] == "ldu")
    return {{At(0, AccessKind::Read, sizeOf(Call.getType(), Call))}};
  if (Name[0] == "atomic")
    return {{At(0, AccessKind::Atomic, sizeOf(Call.getType(), Call))}};
  if (Name[0] == "wmma" && (Name[2] == "load" || Name[2] == "store")) {
    Access Matrix =
        At(0, Name[2] == "load" ? AccessKind::Read : AccessKind::Write, {},
           matrixUnit(Name));
    Matrix.Sized = ABI::AlignedSize::OfMatrix;
    if (std::optional<AccessSize> Size = matrixSize(Name, Call, Matrix)) {
      Matrix.Size = *Size;
      return {{Matrix}};
    }
  }
  if (Name[0].ends_with("matrix") && matrixLanes(Name)) {
    Access Row =
        At(0, Name[0] == "ldmatrix" ? AccessKind::Read : AccessKind::Write,
           MatrixRow);
    Row.Lanes = matrixLanes(Name);
    return {{Row}};
  }
  if (is_contained(Name, "mbarrier") && mayAccessArguments(Call))
    return {{At(0, kindOnMBarrier(Name), MBarrier)}};
  // The operands are `to, {mbarrier,} from, bytes`.
  if (Spelling.starts_with("cp.async.bulk.") && is_contained(Name, "to") &&
      !is_contained(Name, "bytemask")) {
    unsigned From = Name.back() == "global" ? 1 : 2;
    AccessSize Size = countedSize(Call.getArgOperand(From + 1));
    InstructionAccesses All{{At(From, AccessKind::Read, Size, BulkUnit),
                             At(0, AccessKind::Write, Size, BulkUnit)}};
    for (Access &Each : All.Known)
      Each.Sized = ABI::AlignedSize::OfBulkCopy;
    if (From == 2)
      All.Known.push_back(At(1, AccessKind::Atomic, MBarrier));
    return All;
  }
  if (uint64_t Bytes = 0; Spelling.starts_with("cp.async.c") &&
                          Name.size() > 5 && to_integer(Name[5], Bytes)) {
    AccessSize Source = Name.back() == "s" ? countedSize(Call.getArgOperand(2))
                                           : AccessSize{Bytes};
    return {{At(1, AccessKind::Read, Source, Bytes),
             At(0, AccessKind::Write, {Bytes})}};
  }

  return {{}, mayAccessArguments(Call) && !Name[0].starts_with("prefetch")};
}

namespace {
/// Describes the statements of one inline-asm call.
class InlineAccesses {
public:
  explicit InlineAccesses(CallBase &Call)
      : Call(Call), Statements(inlinePTXOf(Call)) {}

  InstructionAccesses describe() {
    // What follows a branch may not run.
    bool HasBranched = false;
    for (const PTXStatement &S : Statements) {
      if (any_of(S.Operands, isAddress) && !S.Opcode.starts_with("prefetch") &&
          !S.has("prefetch"))
        Result.HasUnknown |= HasBranched || !describe(S);
      HasBranched |= S.branches() || S.mayStop();
    }
    // A loop may come back to an access with another address.
    if (HasBranched && any_of(Statements, [&](const PTXStatement &S) {
          return !S.Operands.empty() && inlinePTXArgument(Call, S.Operands[0]);
        }))
      Result.HasUnknown |= !Result.Known.empty();
    Result.HasUnknown |= hasMemoryOperand(Call);
    return Result;
  }

private:
  static bool isAddress(StringRef Operand) { return Operand.starts_with("["); }

  static uint64_t bytesOf(const PTXStatement &S) {
    uint64_t Bits = 0, Lanes = 1;
    for (StringRef Modifier : S.Modifiers) {
      if (is_contained({"v2", "v4", "v8"}, Modifier))
        Lanes = Modifier[1] - '0';
      else if (unsigned Width = bitsOfType(Modifier))
        Bits = Width;
    }
    return Lanes * Bits / 8;
  }

  /// A load or store does not touch an element that is given as `_`.
  static bool skipsElements(StringRef Operand) {
    return Operand.contains(',') &&
           any_of(split(Operand, ','),
                  [](StringRef E) { return E.trim("{}$() \t\n") == "_"; });
  }

  bool describe(const PTXStatement &S) {
    if (S.has("param") || any_of(S.Operands, skipsElements))
      return false;
    if (S.has("bulk"))
      return S.Opcode == "cp" && describeBulkCopy(S);
    if (S.Opcode == "mbarrier" || (S.Opcode == "cp" && S.has("mbarrier")))
      return add(S, find_if(S.Operands, isAddress) - S.Operands.begin(),
                 kindOnMBarrier(S.Modifiers), MBarrier);
    // `st.async` and `red.async` signal an mbarrier too.
    if (S.Operands.size() == 3 && isAddress(S.Operands[2]) &&
        !add(S, 2, AccessKind::Atomic, MBarrier))
      return false;
    if (S.Opcode == "ld" || S.Opcode == "ldu")
      return add(S, 1, AccessKind::Read, {bytesOf(S)});
    if (S.Opcode == "st")
      return add(S, 0, AccessKind::Write, {bytesOf(S)});
    if (S.Opcode == "atom" || S.Opcode == "red")
      return add(S, S.Opcode == "atom", AccessKind::Atomic, {bytesOf(S)});
    if (bool Loads = S.Opcode == "ldmatrix"; Loads || S.Opcode == "stmatrix") {
      if (!matrixLanes(S.Modifiers) ||
          !add(S, Loads, Loads ? AccessKind::Read : AccessKind::Write,
               MatrixRow))
        return false;
      Result.Known.back().Lanes = matrixLanes(S.Modifiers);
      return true;
    }
    if (S.Opcode == "cp" && (S.has("ca") || S.has("cg")))
      return describeAsyncCopy(S);
    return false;
  }

  /// `cp.async [to], [from], bytes {, bytes-to-read} {, cache-policy}`
  bool describeAsyncCopy(const PTXStatement &S) {
    size_t Count = S.Operands.size() - S.has("L2::cache_hint");
    if (Count != 3 && Count != 4)
      return false;
    std::optional<int64_t> Bytes = inlinePTXConstant(Call, S.Operands[2]);
    if (!Bytes || *Bytes < 0)
      return false;
    bool ReadIsKnown = false;
    StringRef ToRead = S.Operands[Count - 1];
    if (std::optional<int64_t> N = inlinePTXConstant(Call, ToRead))
      ReadIsKnown =
          *N == 0 || add(S, 1, AccessKind::Read, {uint64_t(*N)}, *Bytes);
    else if (Use *N = argumentAt(S, ToRead);
             N && N->get()->getType()->isIntegerTy(32))
      ReadIsKnown = add(S, 1, AccessKind::Read, countedSize(N->get()), *Bytes);
    return add(S, 0, AccessKind::Write, {uint64_t(*Bytes)}) && ReadIsKnown;
  }

  /// `cp.async.bulk [to], [from], bytes {, [mbarrier]}`, or `cp.reduce`
  bool describeBulkCopy(const PTXStatement &S) {
    if (S.Operands.size() < 2 || S.has("cp_mask"))
      return false;
    bool IsKnown = true;
    auto Signals = [&] {
      for (unsigned Index : seq<unsigned>(2, S.Operands.size()))
        if (isAddress(S.Operands[Index]))
          IsKnown &= add(S, Index, AccessKind::Atomic, MBarrier);
    };
    // A tensor's map keeps the copy within the tensor, and alone has the size
    // of the tile.
    if (S.has("tensor")) {
      bool Stores = S.Operands[0].contains(',');
      if (add(S, Stores, Stores ? AccessKind::Read : AccessKind::Write,
              {BulkUnit}))
        Result.Known.back().Alignment = Align(128);
      Signals();
      return false;
    }
    StringRef Bytes = S.Operands.size() > 2 ? S.Operands[2] : "";
    AccessSize Size;
    if (Use *Count = argumentAt(S, Bytes);
        Count && Count->get()->getType()->isIntegerTy(32))
      Size = countedSize(Count->get());
    else
      Size = {uint32_t(inlinePTXConstant(Call, Bytes).value_or(0))};
    AccessKind Put = S.has("reduce") ? AccessKind::Atomic : AccessKind::Write;
    for (auto [Operand, Kind] : {std::pair(1, AccessKind::Read), {0, Put}})
      if (add(S, Operand, Kind, Size, BulkUnit))
        Result.Known.back().Sized = ABI::AlignedSize::OfBulkCopy;
      else
        IsKnown = false;
    Signals();
    return IsKnown;
  }

  /// The argument that \p Operand is the address of, in any block of the
  /// cluster.
  Use *addressAt(const PTXStatement &At, StringRef Operand) {
    const PTXStatement *Setter = setterOf(At, Operand);
    return Setter && Setter->Opcode == "mapa" && Setter->Operands.size() == 3 &&
                   Setter->Operands[0] == Operand &&
                   (Setter->Guard.empty() || Setter->Guard == At.Guard)
               ? argumentAt(*Setter, Setter->Operands[1])
               : argumentAt(At, Operand);
  }

  /// The last statement before \p At that may write the register \p Name.
  const PTXStatement *setterOf(const PTXStatement &At, StringRef Name) const {
    const PTXStatement *Setter = nullptr;
    for (const PTXStatement *S = Statements.begin(); S != &At; ++S)
      if (!S->Operands.empty() && !isAddress(S->Operands[0]) &&
          S->Operands[0].contains(Name))
        Setter = S;
    return Setter;
  }

  /// The argument that \p Operand stands for, if it still holds it in \p At.
  Use *argumentAt(const PTXStatement &At, StringRef Operand) {
    Use *Argument = inlinePTXArgument(Call, Operand);
    for (const PTXStatement *S = Statements.begin(); Argument && S != &At; ++S)
      if (!S->Operands.empty() &&
          inlinePTXArgument(Call, S->Operands[0]) == Argument)
        return nullptr;
    return Argument;
  }

  /// The condition in `@$1 ...`, or the integer behind the idiom
  /// `setp.ne.b32 p, $1, 0; @p ...`.
  Value *guardOf(const PTXStatement &Guarded) {
    if (Use *Flag = argumentAt(Guarded, Guarded.Guard))
      return Flag->get()->getType()->isIntegerTy(1) ? Flag->get() : nullptr;
    const PTXStatement *Setter = setterOf(Guarded, Guarded.Guard);
    if (!Setter || Setter->Opcode != "setp" || !Setter->has("ne") ||
        !Setter->Guard.empty() || Setter->Operands.size() != 3 ||
        Setter->Operands[0] != Guarded.Guard ||
        inlinePTXConstant(Call, Setter->Operands[2]) != 0)
      return nullptr;
    Use *Flag = argumentAt(*Setter, Setter->Operands[1]);
    return Flag && Flag->get()->getType()->isIntegerTy() ? Flag->get()
                                                         : nullptr;
  }

  /// The access is aligned to \p Unit, or without one to its size.
  bool add(const PTXStatement &S, unsigned Operand, AccessKind Kind,
           AccessSize Size, uint64_t Unit = 0) {
    if (Operand >= S.Operands.size() || !isAddress(S.Operands[Operand]) ||
        (Size.isConstant() && !Size.Bytes))
      return false;
    auto [Base, Offset] = S.Operands[Operand].trim("[] \t").split('+');
    Use *Address = addressAt(S, Base.trim());
    std::optional<int64_t> Displacement =
        Offset.empty() ? 0 : inlinePTXConstant(Call, Offset.trim());
    Value *Guard = S.Guard.empty() ? nullptr : guardOf(S);
    if (!Address || !Address->get()->getType()->isIntOrPtrTy() ||
        !Displacement || (!S.Guard.empty() && !Guard))
      return false;
    // A copy of `mask ? 16 : 0` bytes is one of 16 under that mask.
    if (uint64_t Bytes = 0;
        !Guard && Size.Count &&
        match(Size.Count,
              m_Select(m_Value(), m_ConstantInt(Bytes), m_Zero()))) {
      Guard = cast<SelectInst>(Size.Count)->getCondition();
      Size = {Bytes};
    }
    if (Guard && match(Guard, m_One()))
      Guard = nullptr;
    Result.Known.push_back({Address, Kind, Size,
                            naturalAlignment(Unit ? Unit : Size.Bytes),
                            *Displacement, Guard});
    // Of a copy into the cluster, only the source may be global.
    Result.Known.back().IsInCluster =
        S.has("shared::cluster") &&
        !(S.Opcode == "cp" && S.has("global") && Operand == 1);
    return true;
  }

  CallBase &Call;
  SmallVector<PTXStatement, 2> Statements;
  InstructionAccesses Result;
};
} // namespace

static InstructionAccesses describeCall(CallBase &Call) {
  if (Call.isInlineAsm())
    return InlineAccesses(Call).describe();

  InstructionAccesses Result;
  if (auto *Memory = dyn_cast<MemIntrinsic>(&Call)) {
    AccessSize Size = countedSize(Memory->getLength());
    if (auto *Transfer = dyn_cast<MemTransferInst>(Memory))
      Result.Known.push_back({&Transfer->getRawSourceUse(), AccessKind::Read,
                              Size, Transfer->getSourceAlign().valueOrOne()});
    Result.Known.push_back({&Memory->getRawDestUse(), AccessKind::Write, Size,
                            Memory->getDestAlign().valueOrOne()});
    return Result;
  }
  if (isAccessMarker(Call)) {
    auto Number = [&](unsigned Index) {
      // A marker from the previous release ends before the alignment.
      auto *Given = dyn_cast<ConstantInt>(Call.getOperand(Index));
      return Given ? Given->getLimitedValue() : 1;
    };
    return {{{&Call.getOperandUse(0), static_cast<AccessKind>(Number(2)),
              countedSize(Call.getOperand(1)), naturalAlignment(Number(3))}}};
  }
  if (Intrinsic::ID ID = Call.getIntrinsicID()) {
    StringRef Name = Intrinsic::getBaseName(ID);
    if (Name.consume_front("llvm.nvvm."))
      return describeNVVMIntrinsic(Call, Name);
    return {{}, mayAccessArguments(Call) && !onlyMentionsMemory(Call)};
  }
  for (Use &Argument : Call.args())
    if (Type *T = Call.getParamByValType(Argument.getOperandNo()))
      Result.Known.push_back(
          {&Argument, AccessKind::Read, sizeOf(T, Call),
           Call.getParamAlign(Argument.getOperandNo()).valueOrOne()});
  return Result;
}

InstructionAccesses ptxguard::describeAccesses(Instruction &I) {
  auto One = [&](auto *Of, AccessKind Kind, Value *Data) {
    return InstructionAccesses{
        {{&I.getOperandUse(Of->getPointerOperandIndex()), Kind,
          sizeOf(Data->getType(), I), Of->getAlign()}}};
  };
  if (auto *Load = dyn_cast<LoadInst>(&I))
    return One(Load, AccessKind::Read, Load);
  if (auto *Store = dyn_cast<StoreInst>(&I))
    return One(Store, AccessKind::Write, Store->getValueOperand());
  if (auto *Update = dyn_cast<AtomicRMWInst>(&I))
    return One(Update, AccessKind::Atomic, Update->getValOperand());
  if (auto *Exchange = dyn_cast<AtomicCmpXchgInst>(&I))
    return One(Exchange, AccessKind::Atomic, Exchange->getNewValOperand());
  if (auto *Call = dyn_cast<CallBase>(&I))
    return describeCall(*Call);
  return {};
}
