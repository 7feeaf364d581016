//===- InlinePTXTest.cpp - Fuzzing the parser of inline PTX ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "NVPTX/InlinePTX.h"
#include "Executor/Pipeline.h"
#include "Rounds.h"
#include "ptxguard/Options.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/SourceMgr.h"
#include <gtest/gtest.h>

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::fuzz;

/// The guard, the instruction, then its operands.
using Parts = std::vector<std::string>;

/// They name the arguments of the calls in Subject.
static const std::vector<Parts> Statements = {
    {"", "ld.global.nc.L2::128B.u32", "$0", "[$1+8]"},
    {"p", "ld.v2.u32", "{$0, t}", "[$2]"},
    {"!p", "st.shared::cta.u32", "[$3 + 4]", "$4"},
    {"", "setp.ne.b32", "p", "$4", "0"},
    {"", "atom.add.u32", "$0", "[${1:l}]", "1"},
    {"", "red.add.f32", "[$1]", "0f3F800000"},
    {"", "cp.async.cg.shared.global", "[$3]", "[$1]", "16", "$4"},
    {"", "ldmatrix.sync.aligned.m8n8.x4.shared.b16", "{$0, a, b, c}", "[$3]"},
    {"", "cvta.to.shared.u64", "t", "$5"},
    {"", "cvt.u32.u64", "$0", "t"},
    {"", "mov.u32", "$0", "%laneid"},
    {"", "bar.sync", "$4", "64"},
    {"", "barrier.cluster.wait"},
    {"", "shfl.sync.down.b32", "$0", "$4", "1", "31", "0xffffffff"},
    {"p", "bra", "again"},
    {"", "exit"}};

static std::string spell(const Parts &Statement, Dice &D) {
  auto Gap = [&] {
    return D.oneIn(4)
               ? D.pick({"\t", "\n ", " /* [a], b; */ ", " // c, d; e\n"})
               : " ";
  };
  std::string Text = D.pick(
      {"", "", "{ .reg .pred p;", "$(", "}\n", "again:", "L_${:uid}: ", ";"});
  Text += Gap();
  if (!Statement[0].empty())
    Text += '@' + Statement[0] + Gap();
  Text += Statement[1];
  for (size_t I = 2; I < Statement.size(); ++I) {
    Text += I > 2 ? "," : "";
    Text += Gap() + Statement[I];
  }
  return Text + (D.oneIn(4) ? Gap() : "") + ';';
}

TEST(Fuzz, InlinePTXMeansTheSameInAnyLayout) {
  forEachRound(2000, [&](Dice &D) {
    std::vector<Parts> Written, Read;
    std::string Text;
    for (int Count = D.between(1, 3); Count > 0; --Count)
      Text += spell(Written.emplace_back(D.pick(Statements)), D);
    for (const PTXStatement &S : parseInlinePTX(Text)) {
      Parts &Back = Read.emplace_back(Parts{S.Guard.str(), S.Opcode.str()});
      for (StringRef Modifier : S.Modifiers)
        Back[1] += '.' + Modifier.str();
      Back.insert(Back.end(), S.Operands.begin(), S.Operands.end());
    }
    EXPECT_EQ(Read, Written) << Text;
  });
}

TEST(Fuzz, ADeclarationAfterAnyStatementsIsFoundOutsideTheirBraces) {
  forEachRound(2000, [&](Dice &D) {
    std::string Text;
    for (int Count = D.between(1, 3); Count > 0; --Count)
      Text += spell(D.pick(Statements), D);
    // The statements open or close at most three scopes.
    EXPECT_TRUE(definesUnscopedNames(Text + "}}} .reg .u32 t;")) << Text;
    EXPECT_FALSE(definesUnscopedNames("{{{{" + Text + ".reg .u32 t;")) << Text;
  });
}

static constexpr char Subject[] = R"(
@tile = internal addrspace(3) global [64 x i32] poison
define ptx_kernel void @k(ptr %out, i32 %n) {{
  %array = alloca [8192 x i32]
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %p = getelementptr i32, ptr %out, i32 %tid
  %local = getelementptr i32, ptr %array, i32 %tid
  %shared = getelementptr i32, ptr addrspace(3) @tile, i32 %tid
  %generic = addrspacecast ptr addrspace(3) %shared to ptr
  %long = ptrtoint ptr %local to i64
  %short = ptrtoint ptr addrspace(3) %shared to i32
  %a = call i32 asm sideeffect "{0}", "=r,l,l,r,r,l,~{{memory}"(ptr %p, i64 %long, i32 %short, i32 %n, ptr %generic)
  %odd = trunc i32 %a to i1
  br i1 %odd, label %more, label %done
more:
  %b = call i32 asm sideeffect "{0}", "=r,l,f,r,n,l"(ptr null, float 1.0, i32 %a, i32 -1, ptr %local)
  store i32 %b, ptr %p
  br label %done
done:
  ret void
})";

TEST(Fuzz, AnyInlinePTXGoesThroughEveryPass) {
  static constexpr StringRef Words[] = {
      ";", ",", ".",   "[",  "]",  "{",  "}",  "$",   "${",   "$6",
      "+", "@", "@p ", "::", "/*", "//", "\n", ".v8", ".b128"};
  forEachRound(150, [&](Dice &D) {
    std::string Text;
    for (int Count = D.between(1, 3); Count > 0; --Count)
      Text += spell(D.pick(Statements), D);
    std::string Escaped;
    raw_string_ostream OS(Escaped);
    printEscapedString(mutate(Text, Words, D), OS);
    std::string IR = formatv(Subject, Escaped);
    show(IR);

    LLVMContext Context;
    SMDiagnostic Problem;
    std::unique_ptr<Module> M = parseAssemblyString(IR, Problem, Context);
    ASSERT_TRUE(M) << Problem.getMessage().str();
    Options Opts;
    Opts.OnDiagnostic = [](const Diagnostic &) {};
    EXPECT_EQ(toString(exec::runPipeline(*M, "ptxguard", Opts)), "");
  });
}
