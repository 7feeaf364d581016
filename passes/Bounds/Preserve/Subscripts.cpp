//===- Subscripts.cpp - Indices into the rows and fields of C++ -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Until the optimiser runs, clang's IR tells a subscript of an array from
// arithmetic on a pointer:
//
//   row[j]           getelementptr [8 x i32], ptr %row, i64 0, i64 %j
//   (&row[0])[j]     getelementptr i32, ptr %first, i64 %j
//
// Only the first is held to the row, and only by an access that starts at the
// element which it picks. Accessors and atomic functions have to be inlined to
// show that, and inlining folds constants. So each index first goes through a
// mark, which IndexMarks.cpp lowers along with those of other front ends.
//
//===----------------------------------------------------------------------===//

#include "Bounds/Preserve/Subscripts.h"
#include "Bounds/Preserve/ArrayParts.h"
#include "Support/SourcePlace.h"
#include "llvm/ADT/DepthFirstIterator.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace ptxguard;
using namespace ptxguard::bounds;

/// On a mark: `!{name}` until its array is known to be a bound, and then
/// `!{phrase, axis}`.
static constexpr StringLiteral MarkKind = "ptxguard.subscript";
static constexpr unsigned IndexOperand = 2;

/// Other front ends give array types no such meaning. A module may hold the
/// code of several, and only clang gives each function this attribute.
static bool isFromClang(const Function &F) {
  return !F.isDeclaration() && F.hasFnAttribute("stack-protector-buffer-size");
}

/// Goes by the name too, so that the answer seldom depends on line tables.
static bool isLibraryCode(const Function &F) {
  if (F.getSubprogram() && isSystemFile(F.getSubprogram()->getFile()))
    return true;
  std::string Name = F.getName().str();
  if (ItaniumPartialDemangler Demangler;
      !Demangler.partialDemangle(Name.c_str()))
    if (char *Qualified = Demangler.getFunctionName(nullptr, nullptr)) {
      Name = Qualified;
      std::free(Qualified);
    }
  static constexpr StringRef Prefixes[] = {"__",
                                           "std::",
                                           "cuda::",
                                           "cub::",
                                           "thrust::",
                                           "nvcuda::",
                                           "cooperative_groups::"};
  return any_of(Prefixes, [&](StringRef Each) {
    return StringRef(Name).starts_with(Each);
  });
}

bool bounds::keepsSubscripts(Module &M, Diagnostics &Diags) {
  // clang leaves `local_unnamed_addr` for the optimiser to find.
  if (none_of(M, [](const Function &F) {
        return F.getUnnamedAddr() == GlobalValue::UnnamedAddr::Local &&
               isFromClang(F) && !isLibraryCode(F);
      }))
    return true;
  Diags.warn(Warning::Unsupported, nullptr, nullptr,
             "rows and fields are not checked in IR that has been optimised; "
             "make it with -Xclang -disable-llvm-passes");
  return false;
}

/// Null unless \p V is a subscript.
static ArrayType *subscriptedType(const Value *V) {
  const auto *Step = dyn_cast<GEPOperator>(V);
  return Step && Step->getNumIndices() == 2 &&
                 match(Step->getOperand(1), m_Zero()) &&
                 Step->getOperand(IndexOperand)->getType()->isIntegerTy(64)
             ? dyn_cast<ArrayType>(Step->getSourceElementType())
             : nullptr;
}

static bool mayBeOutside(const User *Step) {
  ArrayType *Array = subscriptedType(Step);
  auto *Index =
      Array ? dyn_cast<ConstantInt>(Step->getOperand(IndexOperand)) : nullptr;
  return Array && (!Index || Index->uge(Array->getNumElements()));
}

static ArrayPart partOf(User &Subscript, const DataLayout &DL) {
  return describeArray(Subscript.getOperand(0), subscriptedType(&Subscript),
                       DL);
}

/// The operand of \p V that points into the same element, if any.
static Use *withinElement(Value *V) {
  auto *Step = dyn_cast<Operator>(V);
  bool Stays = Step && (Instruction::isCast(Step->getOpcode()) ||
                        (isa<GEPOperator>(Step) && Step->getNumOperands() > 1 &&
                         match(Step->getOperand(1), m_Zero())));
  return Stays ? &Step->getOperandUse(0) : nullptr;
}

/// Turns \p Operand into instructions as far as it has constant subscripts that
/// are wrong, since a constant cannot hold a mark.
static void expandWrongSubscripts(Use &Operand) {
  auto *Before = cast<Instruction>(Operand.getUser());
  auto *Whole = dyn_cast<ConstantExpr>(Operand);
  if (!Whole || isa<PHINode>(Before))
    return;
  for (auto *Step = Whole; Step && withinElement(Step);
       Step = dyn_cast<ConstantExpr>(Step->getOperand(0)))
    if (mayBeOutside(Step) &&
        partOf(*Step, Before->getDataLayout()).Kind != ArrayPart::Unbounded) {
      Instruction *Expanded = Whole->getAsInstruction();
      Expanded->insertBefore(Before->getIterator());
      Expanded->setDebugLoc(Before->getDebugLoc());
      Operand.set(Expanded);
      return expandWrongSubscripts(Expanded->getOperandUse(0));
    }
}

/// Whether \p Subscript only does what its caller asks, as in `std::array`.
static bool isOfAccessor(Instruction &Subscript) {
  Value *Index = Subscript.getOperand(IndexOperand);
  if (auto *Widened = dyn_cast<CastInst>(Index))
    Index = Widened->getOperand(0);
  return isa<Argument>(Index) && any_of(Subscript.users(), IsaPred<ReturnInst>);
}

/// The names before a `[` in the expression that \p Text starts with: `a` and
/// `c` in `a[i].b->c[j][k]`.
static SmallVector<StringRef, 2> subscriptedNames(StringRef Text) {
  SmallVector<StringRef, 2> Found;
  do {
    StringRef Name =
        Text.take_while([](char C) { return isAlnum(C) || C == '_'; });
    Text = Text.drop_front(Name.size());
    if (Text.starts_with("["))
      Found.push_back(Name);
    for (int Depth = 0; !Text.empty() && (Depth || Text.starts_with("["));
         Text = Text.drop_front())
      Depth += Text.starts_with("[") - Text.starts_with("]");
  } while (Text.consume_front(".") || Text.consume_front("->"));
  return Found;
}

/// Line tables place a step into a field at its name, and a subscript at the
/// start of its expression. Empty if that does not tell.
static StringRef nameOfArray(Instruction &Subscript, const ArrayPart &Part,
                             LocalNames &Names) {
  Value *Array = &Subscript;
  while (subscriptedType(Array))
    Array = cast<User>(Array)->getOperand(0);
  auto *Field = dyn_cast<GetElementPtrInst>(Array);
  if (Field && !Field->getSourceElementType()->isStructTy())
    Field = nullptr;
  StringRef Text =
      Names.textAround((Field ? Field : &Subscript)->getDebugLoc()).second;
  SmallVector<StringRef, 2> Found = subscriptedNames(Text);
  if (Found.empty())
    return "";
  bool IsFirst = Found.front().data() == Text.data();
  // A field that goes by a plain name is reached through a reference.
  bool Fits =
      Field ? IsFirst
            : Found.size() == 1 && (!IsFirst || Part.Kind == ArrayPart::Row);
  return Fits ? Found.front() : "";
}

static void describe(CallInst &Mark, const ArrayPart &Part, StringRef Name) {
  LLVMContext &C = Mark.getContext();
  SmallVector<Metadata *, 2> Operands{MDString::get(C, Name)};
  if (Part.Kind != ArrayPart::Undecided)
    Operands = {MDString::get(C, Part.phrase(Name)),
                ConstantAsMetadata::get(
                    ConstantInt::get(Type::getInt32Ty(C), Part.Axis))};
  Mark.setMetadata(MarkKind, MDNode::get(C, Operands));
}

bool bounds::markSubscripts(Function &F, LocalNames &Names) {
  if (!isFromClang(F))
    return false;
  SmallVector<Instruction *> Subscripts;
  for (BasicBlock *Block : depth_first(&F)) {
    for (Instruction &I : *Block)
      for_each(I.operands(), expandWrongSubscripts);
    for (Instruction &I : *Block)
      if (mayBeOutside(&I))
        Subscripts.push_back(&I);
  }
  bool IsLibrary = !Subscripts.empty() && isLibraryCode(F), HasMarks = false;
  for (Instruction *Step : Subscripts) {
    ArrayPart Part = partOf(*Step, F.getDataLayout());
    if (Part.Kind == ArrayPart::Unbounded ||
        (IsLibrary && !isOfAccessor(*Step)))
      continue;
    IRBuilder<> Builder(Step);
    CallInst *Mark = emitBlankWitness(Builder, Step->getOperand(IndexOperand));
    describe(*Mark, Part, IsLibrary ? "" : nameOfArray(*Step, Part, Names));
    Step->setOperand(IndexOperand, Mark);
    HasMarks = true;
  }
  return HasMarks;
}

bool bounds::isSubscriptMark(const Value &V) {
  return isa<CallInst>(V) && cast<CallInst>(V).getMetadata(MarkKind);
}

/// Null unless \p V is a marked subscript.
static CallInst *markOf(Value *V) {
  Value *Index =
      subscriptedType(V) ? cast<User>(V)->getOperand(IndexOperand) : nullptr;
  return Index && isSubscriptMark(*Index) ? cast<CallInst>(Index) : nullptr;
}

static bool isDecided(const CallInst &Mark) {
  return Mark.getMetadata(MarkKind)->getNumOperands() > 1;
}

static StringRef textOf(const CallInst &Mark) {
  return cast<MDString>(Mark.getMetadata(MarkKind)->getOperand(0))->getString();
}

void bounds::decideSubscripts(Function &F) {
  for (Instruction &I : instructions(F))
    if (CallInst *Mark = markOf(&I); Mark && !isDecided(*Mark))
      if (ArrayPart Part = partOf(I, F.getDataLayout());
          Part.Kind != ArrayPart::Unbounded)
        describe(*Mark, Part, textOf(*Mark));
}

/// The marked subscripts of \p Address, from the right.
static SmallVector<Instruction *, 2> markedSteps(Use &Address) {
  // Unreachable code may compute an address from itself.
  constexpr unsigned MaxSteps = 64;
  SmallVector<Instruction *, 2> Found;
  Use *At = &Address;
  for (unsigned Count = 0; At && Count < MaxSteps;
       ++Count, At = withinElement(*At))
    if (markOf(*At))
      Found.push_back(cast<Instruction>(*At));
  return Found;
}

SmallVector<MarkedIndex, 2> bounds::subscriptsOf(const Access &A) {
  if (A.isConditional() || A.Displacement || !A.Size.isConstant())
    return {};
  SmallVector<MarkedIndex, 2> Found;
  SmallVector<Instruction *, 2> Steps = markedSteps(*A.Address);
  for (Instruction *Step : reverse(Steps)) {
    CallInst *Mark = markOf(Step);
    if (!isDecided(*Mark))
      continue;
    uint64_t Axis = mdconst::extract<ConstantInt>(
                        Mark->getMetadata(MarkKind)->getOperand(1))
                        ->getLimitedValue(ABI::Subscript::AllAxes - 2);
    Found.push_back(
        {Mark,
         {Mark->getArgOperand(0),
          ConstantInt::get(Mark->getType(),
                           subscriptedType(Step)->getNumElements()),
          /*Others=*/nullptr,
          Step->getOperand(0),
          {uint8_t(Axis + 1), /*Rank=*/0, /*Wraps=*/false, /*IsView=*/true},
          /*AccessPlace=*/{},
          textOf(*Mark)}});
  }
  return Found;
}

Use &bounds::beforeSubscripts(Use &Address) {
  SmallVector<Instruction *, 2> Steps = markedSteps(Address);
  return Steps.empty() ? Address : Steps.back()->getOperandUse(0);
}
