//===- LocalNames.cpp - The names of local variables ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/LocalNames.h"
#include "Support/SourcePlace.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;
using namespace ptxguard;

static constexpr StringLiteral NameKind = "ptxguard.name";

static const DbgVariableRecord *declarationOf(const AllocaInst &Alloca) {
  auto Declares = findDVRDeclares(const_cast<AllocaInst *>(&Alloca));
  if (!Declares.empty())
    return Declares.front();
  auto Assignments = at::getDVRAssignmentMarkers(&Alloca);
  return Assignments.empty() ? nullptr : Assignments.front();
}

/// The users of \p Alloca that have a line, the outermost and earliest first.
static SmallVector<const Instruction *> placedUsers(const AllocaInst &Alloca) {
  SmallVector<const Instruction *> Users;
  for (const User *U : Alloca.users())
    if (const auto *I = cast<Instruction>(U);
        I->getDebugLoc() && I->getDebugLoc().getLine())
      Users.push_back(I);
  auto Order = [](const Instruction *I) {
    unsigned Depth = 0;
    for (const DILocation *At = I->getDebugLoc(); At; At = At->getInlinedAt())
      ++Depth;
    return std::tuple(Depth, I->getDebugLoc().getLine(),
                      I->getDebugLoc().getCol());
  };
  stable_sort(Users, [&](auto *A, auto *B) { return Order(A) < Order(B); });
  return Users;
}

static bool isNameCharacter(char C) {
  return isAlnum(C) || C == '_' || C == '$' || !isASCII(C);
}

static bool callsConstructor(const Instruction &I) {
  const auto *Call = dyn_cast<CallBase>(&I);
  if (!Call || !Call->getCalledFunction())
    return false;
  std::string Mangled = Call->getCalledFunction()->getName().str();
  ItaniumPartialDemangler Demangler;
  return !Demangler.partialDemangle(Mangled.c_str()) &&
         Demangler.isCtorOrDtor();
}

static bool initializes(const Instruction &I) {
  const auto *Copy = dyn_cast<MemTransferInst>(&I);
  return isa<MemSetInst>(I) || (Copy && isa<Constant>(Copy->getSource()));
}

/// The variable that is passed as `name` or `&name` at \p Index of the list
/// that \p Text starts with. The list must have \p Count arguments, as the call
/// in IR has.
static StringRef nameOfArgument(StringRef Text, unsigned Index,
                                unsigned Count) {
  SmallVector<StringRef> Arguments;
  size_t Begin = 0;
  int Depth = 0;
  for (size_t At = 0; At < Text.size() && Depth >= 0; ++At) {
    Depth += StringRef("([{").contains(Text[At]) -
             StringRef(")]}").contains(Text[At]);
    if (Depth < 0 || (Depth == 0 && Text[At] == ','))
      Arguments.push_back(Text.slice(std::exchange(Begin, At + 1), At));
  }
  if (Arguments.size() != Count || Index >= Count)
    return {};
  StringRef Name = Arguments[Index].trim("& \t\r\n");
  return all_of(Name, isNameCharacter) ? Name : "";
}

std::pair<StringRef, StringRef> LocalNames::textAround(const DILocation *Loc) {
  SourceLocation Place = toSourceLocation(Loc);
  auto [Known, IsNew] = Buffers.try_emplace(pathOnDisk(Place), 0);
  if (IsNew)
    if (auto File = MemoryBuffer::getFile(Known->getKey()))
      Known->second = Sources.AddNewSourceBuffer(std::move(*File), SMLoc());
  unsigned Buffer = Known->second;
  if (!Buffer || !Place.Column)
    return {};
  SMLoc At = Sources.FindLocForLineAndColumn(Buffer, Place.Line, Place.Column);
  if (!At.isValid())
    return {};
  StringRef Text = Sources.getMemoryBuffer(Buffer)->getBuffer();
  StringRef Before = Text.take_front(At.getPointer() - Text.data());
  return {Before, Text.drop_front(Before.size())};
}

StringRef LocalNames::nameAtUse(const Instruction &User,
                                const AllocaInst &Alloca) {
  auto [Before, After] = textAround(User.getDebugLoc());
  const auto *Call = dyn_cast<CallBase>(&User);
  unsigned Operand = find(User.operands(), &Alloca)->getOperandNo();
  bool IsObject = !Call || Operand == 0;
  // The place of `object.member` is that of the member.
  if (Before.consume_back(".")) {
    size_t Length =
        find_if_not(reverse(Before), isNameCharacter) - reverse(Before).begin();
    return IsObject ? Before.take_back(Length) : "";
  }
  StringRef Name = After.take_while(isNameCharacter);
  StringRef Rest = After.drop_front(Name.size()).ltrim();
  if (IsObject && (callsConstructor(User) || (Call && Rest.starts_with("[") &&
                                              !isa<IntrinsicInst>(Call))))
    return Name;
  // A name before a parenthesis is that of a function or a macro.
  if (Rest.consume_front("("))
    return Call && !isa<IntrinsicInst>(Call)
               ? nameOfArgument(Rest, Operand, Call->arg_size())
               : "";
  return isa<GetElementPtrInst>(User) || initializes(User) ? Name : "";
}

std::string LocalNames::nameOf(const AllocaInst &Alloca) {
  if (const DbgVariableRecord *Declaration = declarationOf(Alloca))
    return Declaration->getVariable()->getName().str();
  if (const MDNode *Recorded = Alloca.getMetadata(NameKind))
    return cast<MDString>(Recorded->getOperand(0))->getString().str();
  // Inlining and SROA append to a name after a dot.
  if (StringRef Name = Alloca.getName().split('.').first; !Name.empty())
    return Name.str();

  SmallVector<const Instruction *> Users = placedUsers(Alloca);
  for (const Instruction *User : Users) {
    // A use in an inlined callee has the name of a parameter.
    if (User->getDebugLoc().getInlinedAt() !=
        Users.front()->getDebugLoc().getInlinedAt())
      break;
    if (StringRef Name = nameAtUse(*User, Alloca);
        !Name.empty() && !isDigit(Name[0]))
      return Name.str();
  }
  return {};
}

const DILocation *ptxguard::placeOfLocal(const AllocaInst &Alloca) {
  if (const DbgVariableRecord *Declaration = declarationOf(Alloca);
      Declaration && Declaration->getDebugLoc().getLine())
    return Declaration->getDebugLoc();
  if (Alloca.getDebugLoc() && Alloca.getDebugLoc().getLine())
    return Alloca.getDebugLoc();
  SmallVector<const Instruction *> Users = placedUsers(Alloca);
  return Users.empty() ? nullptr : Users.front()->getDebugLoc().get();
}

void ptxguard::recordLocalName(AllocaInst &Alloca, StringRef Name) {
  LLVMContext &C = Alloca.getContext();
  Alloca.setMetadata(NameKind, MDNode::get(C, MDString::get(C, Name)));
}

void ptxguard::recordLocalNames(Module &M) {
  LocalNames Names;
  for (Function &F : M) {
    if (!F.getSubprogram() || isSystemFile(F.getSubprogram()->getFile()))
      continue;
    for (Instruction &I : instructions(F)) {
      auto *Alloca = dyn_cast<AllocaInst>(&I);
      if (!Alloca || !Alloca->getAllocatedType()->isAggregateType())
        continue;
      if (std::string Name = Names.nameOf(*Alloca); !Name.empty())
        recordLocalName(*Alloca, Name);
      Alloca->setDebugLoc(placeOfLocal(*Alloca));
    }
  }
}
