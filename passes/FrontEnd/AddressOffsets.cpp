//===- AddressOffsets.cpp - Constant offsets in inline PTX ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// An access can add a constant to its address for free. The back end uses that
// for loads and stores, but cannot see into inline PTX. So each address of an
// unrolled tile gets registers of its own before the loop, and ptxas spills
// them. This makes
//
//   %q = getelementptr i8, ptr %p, i64 32
//   call asm "ldmatrix ... [$4];"(ptr %q)
//
// into
//
//   call asm "ldmatrix ... [$4+32];"(ptr %p)
//
//===----------------------------------------------------------------------===//

#include "FrontEnd/FrontEnd.h"
#include "NVPTX/InlinePTX.h"
#include "NVPTX/Target.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace ptxguard;

/// Emits \p Address without the constants that were added last, which go to
/// \p Offset.
static Value *withoutOffset(Value *Address, int64_t &Offset,
                            IRBuilderBase &Builder) {
  // What an instruction can hold.
  constexpr unsigned OffsetBits = 24;
  auto Strip = [&](Value *Base, const APInt &Added) {
    if (!Added.isSignedIntN(OffsetBits) ||
        !isIntN(OffsetBits, Offset + Added.getSExtValue()))
      return Address;
    Offset += Added.getSExtValue();
    return withoutOffset(Base, Offset, Builder);
  };
  Value *Base = nullptr;
  if (const APInt *Added = nullptr;
      match(Address, m_AddLike(m_Value(Base), m_APInt(Added))))
    return Strip(Base, *Added);
  if (auto *Element = dyn_cast<GetElementPtrInst>(Address)) {
    const DataLayout &DL = Element->getDataLayout();
    APInt Added(DL.getIndexTypeSizeInBits(Element->getType()), 0);
    return Element->accumulateConstantOffset(DL, Added)
               ? Strip(Element->getPointerOperand(), Added)
               : Address;
  }
  if (!isa<TruncInst, PtrToIntInst, AddrSpaceCastInst>(Address))
    return Address;
  auto *Cast = cast<CastInst>(Address);
  Base = withoutOffset(Cast->getOperand(0), Offset, Builder);
  return Base == Cast->getOperand(0)
             ? Address
             : Builder.CreateCast(Cast->getOpcode(), Base, Cast->getType());
}

static bool takesOffsets(const PTXStatement &S) {
  return is_contained({"ld", "st", "ldmatrix", "stmatrix"}, S.Opcode) ||
         (S.Opcode == "cp" && (S.has("ca") || S.has("cg")));
}

static bool foldOffsets(CallInst &Call) {
  StringRef Old = inlinePTXText(Call);
  // Further statements could use an operand for something else.
  SmallVector<PTXStatement, 2> Statements = parseInlinePTX(Old);
  if (Statements.size() != 1 || !takesOffsets(Statements.front()))
    return false;
  std::string Text = Old.str();
  IRBuilder<> Builder(&Call);
  for (StringRef Operand : reverse(Statements.front().Operands)) {
    if (!Operand.consume_front("[") || !Operand.consume_back("]") ||
        Old.count(Operand) != 1 || Old.contains("${"))
      continue;
    Use *Address = inlinePTXArgument(Call, Operand);
    if (!Address || isa<Constant>(*Address))
      continue;
    int64_t Offset = 0;
    Value *Base = withoutOffset(*Address, Offset, Builder);
    if (isa<Constant>(Base) || !Offset)
      continue;
    Address->set(Base);
    Text.insert(Operand.end() - Old.begin(), "+" + std::to_string(Offset));
  }
  if (Text == Old)
    return false;
  auto *Asm = cast<InlineAsm>(Call.getCalledOperand());
  Call.setCalledOperand(InlineAsm::get(Asm->getFunctionType(), Text,
                                       Asm->getConstraintString(),
                                       Asm->hasSideEffects()));
  // Attributes such as `nonnull` spoke of the whole address.
  Call.setAttributes(AttributeList::get(
      Call.getContext(), Call.getAttributes().getFnAttrs(), {}, {}));
  return true;
}

bool ptxguard::foldAddressOffsets(Module &M) {
  bool Changed = false;
  for (Function &F : M)
    if (isDeviceModule(M) && isUserCode(F) && !F.hasOptNone())
      for (Instruction &I : instructions(F))
        if (auto *Call = dyn_cast<CallInst>(&I);
            Call && Call->isInlineAsm() && !hasMemoryOperand(*Call))
          Changed |= foldOffsets(*Call);
  return Changed;
}
