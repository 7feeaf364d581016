//===- SpecialRegistersTest.cpp - Reads of %tid and its kin ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "NVPTX/SpecialRegisters.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/SourceMgr.h"
#include <gtest/gtest.h>

using namespace llvm;
using namespace ptxguard;

TEST(SpecialRegisters, AValueIsARegisterOnlyIfNothingElseIsDone) {
  struct Case {
    const char *Callee, *Register;
    bool ReadsIndex;
  };
  const Case Cases[] = {
      {"@llvm.nvvm.read.ptx.sreg.tid.x", "tid.x", true},
      {"@llvm.nvvm.read.ptx.sreg.ntid.x", "ntid.x", false},
      {"@llvm.nvvm.activemask", "activemask", false},
      {R"(asm "mov.u32 $0, %tid.y;", "=r")", "tid.y", true},
      {R"(asm "activemask.b32 $0;", "=r")", "activemask", false},
      {R"(asm "@p mov.u32 $0, %tid.x;", "=r")", "", true},
      {R"(asm "mov.u32 other, %tid.x;", "=r")", "", true},
      {R"(asm "mov.u32 $0, %tid.x; add.u32 $0, $0, 1;", "=r")", "", true},
      {R"(asm "mov.u32 $0, 1; // %tid.x", "=r")", "", false}};
  for (const Case &Each : Cases) {
    LLVMContext C;
    SMDiagnostic Problem;
    std::unique_ptr<Module> M =
        parseAssemblyString(std::string("define void @f() { call i32 ") +
                                Each.Callee + "()\nret void }",
                            Problem, C);
    ASSERT_TRUE(M) << Problem.getMessage().str();
    Instruction &Read = M->getFunction("f")->front().front();
    EXPECT_EQ(specialRegister(Read), Each.Register) << Each.Callee;
    EXPECT_EQ(readsSpecialRegister(Read, "tid"), Each.ReadsIndex)
        << Each.Callee;
  }
}
