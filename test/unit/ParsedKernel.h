//===- ParsedKernel.h - A small function in IR, to analyse ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_TEST_UNIT_PARSEDKERNEL_H
#define PTXGUARD_TEST_UNIT_PARSEDKERNEL_H

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ValueSymbolTable.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/SourceMgr.h"

namespace ptxguard {

/// A module with a function `k`. Its first block, `entry`, has read `%tid`,
/// `%ntid`, `%ctaid` and `%nctaid`, and made the usual `%gid` of them.
class ParsedKernel {
  llvm::LLVMContext Context;
  std::unique_ptr<llvm::Module> M;

public:
  /// \p Body goes on from there, and a return follows it.
  ParsedKernel(const std::string &Parameters, const std::string &Body,
               const std::string &Globals = "",
               const std::string &Convention = "ptx_kernel")
      : M(parse(Globals + "\ndefine " + Convention + " void @k(" + Parameters +
                R"() {
                entry:
                  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
                  %ntid = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
                  %ctaid = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
                  %nctaid = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
                  %gid.first = mul i32 %ctaid, %ntid
                  %gid = add i32 %gid.first, %tid
                )" +
                Body + "\nret void\n}")),
        F(*M->getFunction("k")), DT(F), Loops(DT) {}

  /// The parameter, instruction, block or global that has this name.
  llvm::Value *operator[](llvm::StringRef Name) const {
    if (llvm::Value *Local = F.getValueSymbolTable()->lookup(Name))
      return Local;
    if (llvm::Value *Global = M->getNamedValue(Name))
      return Global;
    llvm::report_fatal_error("the test's IR has no " + Name);
  }

  llvm::Function &F;
  llvm::DominatorTree DT;
  llvm::LoopInfo Loops;

private:
  std::unique_ptr<llvm::Module> parse(const std::string &Text) {
    llvm::SMDiagnostic Problem;
    std::unique_ptr<llvm::Module> Parsed = llvm::parseAssemblyString(
        "target datalayout = \"e-i64:64-i128:128-v16:16-v32:32-n16:32:64\"\n"
        "target triple = \"nvptx64-nvidia-cuda\"\n" +
            Text,
        Problem, Context);
    if (!Parsed)
      Problem.print("test", llvm::errs());
    if (!Parsed || llvm::verifyModule(*Parsed, &llvm::errs()))
      llvm::report_fatal_error("the test's IR is not valid");
    return Parsed;
  }
};

} // namespace ptxguard

#endif // PTXGUARD_TEST_UNIT_PARSEDKERNEL_H
