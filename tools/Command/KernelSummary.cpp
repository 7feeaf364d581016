//===- KernelSummary.cpp - What a guarded kernel uses ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Command/KernelSummary.h"
#include "Analysis/LocalNames.h"
#include "Constants/Demotion.h"
#include "Kernel/Entries.h"
#include "Locals/Plan.h"
#include "NVPTX/Target.h"
#include "Support/Markers.h"
#include "Support/SourcePlace.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;
using namespace ptxguard::locals;
using namespace ptxguard;

static StringRef argumentOf(const Message &Remark, StringRef Key) {
  for (const auto &[Name, Value] : Remark.Arguments)
    if (Name == Key)
      return Value;
  return "";
}

static uint64_t numberOf(const Message &Remark, StringRef Key) {
  uint64_t Number = 0;
  argumentOf(Remark, Key).getAsInteger(10, Number);
  return Number;
}

static auto remarksOf(const Function &Kernel, StringRef Name,
                      ArrayRef<Message> All) {
  return make_filter_range(All, [&Kernel, Name](const Message &Remark) {
    return Remark.Name == Name && Remark.Symbol == Kernel.getName();
  });
}

/// The variables that the functions of \p Tree refer to, in order of first use.
static SmallVector<GlobalVariable *> variablesOf(const CallTree &Tree) {
  SetVector<Constant *> Reached;
  auto AddOperands = [&](User &U) {
    for (Value *Operand : U.operands())
      if (isa<GlobalVariable, ConstantExpr, ConstantAggregate>(Operand))
        Reached.insert(cast<Constant>(Operand));
  };
  for (Function *F : reverse(Tree.functions()))
    for (Instruction &I : instructions(*F))
      AddOperands(I);
  SmallVector<GlobalVariable *> Variables;
  for (size_t Index = 0; Index < Reached.size(); ++Index) {
    AddOperands(*Reached[Index]);
    if (auto *Variable = dyn_cast<GlobalVariable>(Reached[Index]))
      Variables.push_back(Variable);
  }
  return Variables;
}

static void addVariables(const CallTree &Tree, ArrayRef<Message> Remarks,
                         KernelSummary &Summary) {
  for (const Message &Remark :
       remarksOf(Tree.kernel(), "move-shared/Moved", Remarks))
    Summary.Objects.push_back({argumentOf(Remark, "Object").str(), "shared",
                               numberOf(Remark, "Bytes"),
                               "dynamic shared memory"});
  for (GlobalVariable *Variable : variablesOf(Tree)) {
    bool IsDemoted = Variable->hasAttribute(DemotedAttribute);
    bool IsShared =
        Variable->getAddressSpace() == NVPTXAS::ADDRESS_SPACE_SHARED;
    if ((!IsDemoted && !IsShared &&
         Variable->getAddressSpace() != NVPTXAS::ADDRESS_SPACE_CONST) ||
        Variable->getName().contains("__ptxguard"))
      continue;
    ObjectSummary Object{displayName(*Variable),
                         IsShared ? "shared" : "constant", std::nullopt,
                         IsDemoted ? "global memory" : ""};
    if (!IsShared || !Variable->isDeclaration())
      Object.Bytes =
          Variable->getDataLayout().getTypeAllocSize(Variable->getValueType());
    Summary.Objects.push_back(std::move(Object));
  }
}

static void addLocals(const CallTree &Tree, Frames &Known,
                      ArrayRef<Message> Remarks, KernelSummary &Summary) {
  const Function &Kernel = Tree.kernel();
  Summary.FrameBytes = Known.wholeFrameBytes(Tree);
  Summary.PooledBytes = Kernel.getFnAttributeAsParsedInteger(PooledAttribute);
  for (const Message &Remark :
       remarksOf(Kernel, "promote-locals/Promoted", Remarks))
    Summary.Objects.push_back(
        {argumentOf(Remark, "Object").str(), "local", numberOf(Remark, "Bytes"),
         "the pool, " + argumentOf(Remark, "Layout").str()});
  // What has no name is the compiler's own, and counts in the frame alone.
  LocalNames Names;
  for (Function *F : reverse(Tree.functions()))
    for (const LocalObject &Object : Known[*F].objects())
      if (std::string Name(Names.nameOf(*Object.Alloca)); !Name.empty())
        Summary.Objects.push_back({Name, "local", Object.Bytes, ""});
}

static std::optional<AccessCounts> accessesOf(const Function &Kernel,
                                              ArrayRef<Message> Remarks) {
  for (const Message &Remark :
       remarksOf(Kernel, "check-bounds/Accesses", Remarks))
    return AccessCounts{numberOf(Remark, "Proved"), numberOf(Remark, "Checked"),
                        numberOf(Remark, "Unchecked"),
                        numberOf(Remark, "AtLaunch"),
                        numberOf(Remark, "LookedUp")};
  return std::nullopt;
}

ModuleSummary ptxguard::summarize(Module &M, ArrayRef<Message> Messages) {
  ModuleSummary Summary{{}, bankBytes(bankContents(M))};
  Frames Known;
  for (Function &F : M) {
    if (!isUserCode(F) || !isUserKernel(F) || isTwin(F))
      continue;
    KernelSummary &Kernel = Summary.Kernels.emplace_back();
    Kernel.Name = displayName(F);
    CallTree Tree(&F, /*OnlyCopyable=*/true);
    addLocals(Tree, Known, Messages, Kernel);
    addVariables(Tree, Messages, Kernel);
    Kernel.Accesses = accessesOf(F, Messages);
  }
  return Summary;
}
