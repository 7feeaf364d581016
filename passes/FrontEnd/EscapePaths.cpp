//===- EscapePaths.cpp - Source paths that ptxas can read -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The back end copies source paths into `.file` directives and comments. ptxas
// refuses any byte outside ASCII, even in a comment, and ends a string at `\"`.
// It decodes no escape, so no spelling gives a debugger the true path.
//
//   "café/k.cu"  becomes  "caf%C3%A9/k.cu"
//
//===----------------------------------------------------------------------===//

#include "FrontEnd/FrontEnd.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;
using namespace ptxguard;

/// DebugInfoFinder would miss the files of imports, labels and macros.
static SetVector<MDNode *> reachableDebugInfo(Module &M) {
  SetVector<MDNode *> Nodes;
  auto Add = [&](Metadata *Operand) {
    if (auto *Node = dyn_cast_or_null<MDNode>(Operand))
      Nodes.insert(Node);
  };
  for (DICompileUnit *Unit : M.debug_compile_units())
    Add(Unit);
  for (Function &F : M) {
    Add(F.getSubprogram());
    for (Instruction &I : instructions(F)) {
      Add(I.getDebugLoc().get());
      for (DbgVariableRecord &Record : filterDbgVars(I.getDbgRecordRange())) {
        Add(Record.getDebugLoc().get());
        Add(Record.getVariable());
      }
    }
  }
  for (size_t Next = 0; Next < Nodes.size(); ++Next)
    for (Metadata *Operand : Nodes[Next]->operands())
      Add(Operand);
  return Nodes;
}

/// Spells \p Name, an operand of \p Node, in printable ASCII without \p Banned.
static bool escape(MDNode &Node, const MDString *Name, StringRef Banned) {
  auto IsPlain = [&](char C) { return isPrint(C) && !Banned.contains(C); };
  if (!Name || all_of(Name->getString(), IsPlain))
    return false;
  std::string Escaped;
  for (char C : Name->getString())
    Escaped += IsPlain(C) ? std::string(1, C) : "%" + toHex(StringRef(&C, 1));
  Node.replaceOperandWith(find(Node.operands(), Name) - Node.op_begin(),
                          MDString::get(Node.getContext(), Escaped));
  return true;
}

bool ptxguard::escapePaths(Module &M) {
  if (!M.getTargetTriple().isNVPTX())
    return false;
  bool Changed = false;
  for (MDNode *Node : reachableDebugInfo(M))
    if (auto *File = dyn_cast<DIFile>(Node)) {
      Changed |= escape(*File, File->getRawFilename(), "\"");
      Changed |= escape(*File, File->getRawDirectory(), "\"");
    } else if (auto *Function = dyn_cast<DISubprogram>(Node)) {
      // As in `apply<(lambda at PATH:3:35)>`, which goes into comments only.
      Changed |= escape(*Function, Function->getRawName(), "");
    }
  return Changed;
}
