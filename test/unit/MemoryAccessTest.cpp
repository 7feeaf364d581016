//===- MemoryAccessTest.cpp - What instructions access --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "NVPTX/MemoryAccess.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/SourceMgr.h"
#include <gtest/gtest.h>

using namespace llvm;
using namespace ptxguard;

/// The accesses of \p Instruction in words, or just their alignments.
static std::string accessesOf(const std::string &Instruction,
                              bool Alignments = false) {
  LLVMContext C;
  SMDiagnostic Error;
  std::unique_ptr<Module> M =
      parseAssemblyString("target triple = \"nvptx64-nvidia-cuda\"\n"
                          "define void @f(ptr %p, ptr %q, i32 %n) {\n" +
                              Instruction + "\nret void\n}",
                          Error, C);
  if (!M)
    return Error.getMessage().str();
  InstructionAccesses All =
      describeAccesses(M->getFunction("f")->front().front());
  std::string Words;
  raw_string_ostream OS(Words);
  for (const Access &A : All.Known) {
    if (Alignments) {
      OS << A.Alignment.value() << ';';
      continue;
    }
    OS << nameOf(A.Kind) << ' ' << A.address()->getName() << '+'
       << A.Displacement << ' ' << A.Size.Bytes;
    if (A.Size.Count)
      OS << '+' << A.Size.BytesPerCount << A.Size.Count->getName();
    if (A.Guard)
      OS << " if " << A.Guard->getName();
    if (A.Lanes < 32)
      OS << " by " << unsigned(A.Lanes);
    if (A.IsInCluster)
      OS << " in cluster";
    OS << ';';
  }
  return Words + (All.HasUnknown ? "?" : "");
}

/// In \p Text, $0 and $1 are the pointers p and q, and $2 the integer n.
static std::string accessesOfPTX(const std::string &Text,
                                 bool Alignments = false) {
  return accessesOf("call void asm sideeffect \"" + Text +
                        "\", \"l,l,r\"(ptr %p, ptr %q, i32 %n)",
                    Alignments);
}

TEST(MemoryAccess, Instructions) {
  EXPECT_EQ(accessesOf("load <3 x float>, ptr %p"), "read p+0 12;");
  EXPECT_EQ(accessesOf("store i1 0, ptr %p"), "write p+0 1;");
  EXPECT_EQ(accessesOf("cmpxchg ptr %p, i64 0, i64 1 monotonic monotonic"),
            "atomic p+0 8;");
  EXPECT_EQ(accessesOf("call void @llvm.memcpy(ptr %p, ptr %q, i32 %n, i1 0)"),
            "read q+0 0+1n;write p+0 0+1n;");
  EXPECT_EQ(accessesOf("getelementptr i8, ptr %p, i32 %n"), "");
}

TEST(MemoryAccess, AnIntrinsicWithoutADescriptionIsUnknown) {
  for (std::string Call :
       {"void @llvm.experimental.memset.pattern(ptr %p, i32 7, i32 %n, i1 0)",
        "<2 x i8> @llvm.vp.load(ptr %p, <2 x i1> splat (i1 1), i32 %n)",
        "<2 x i8> @llvm.vp.gather(<2 x ptr> poison, <2 x i1> poison, i32 %n)",
        "void @llvm.nvvm.discard.L2(ptr %p, i64 128)"})
    EXPECT_EQ(accessesOf("call " + Call), "?") << Call;
  for (std::string Call : {"void @llvm.prefetch(ptr %p, i32 0, i32 0, i32 1)",
                           "ptr @llvm.invariant.start(i64 4, ptr %p)",
                           "void (...) @llvm.fake.use(ptr %p)",
                           "ptr @llvm.launder.invariant.group(ptr %p)",
                           "i1 @llvm.nvvm.isspacep.shared(ptr %p)"})
    EXPECT_EQ(accessesOf("call " + Call), "") << Call;
}

TEST(MemoryAccess, AMatrixEndsWithItsLastRowNotItsStride) {
  EXPECT_EQ(accessesOf("call {i32, i32} @llvm.nvvm.wmma.m16n16k16.load.a.row."
                       "stride.s8(ptr %p, i32 %n)"),
            "read p+0 16+15n;");
}

TEST(MemoryAccess, InlinePTX) {
  EXPECT_EQ(accessesOfPTX("ld.global.nc.v4.f32 {a,b,c,d}, [$0 + 16];"),
            "read p+16 16;");
  EXPECT_EQ(accessesOfPTX("// st.u8 [$0], 0;\\0A red.add.f16x2 [$1], x;"),
            "atomic q+0 4;");
  EXPECT_EQ(accessesOfPTX("cp.async.cg.shared.global [$0], [$1], 16, $2;"),
            "read q+0 0+1n;write p+0 16;");
  EXPECT_EQ(accessesOfPTX(
                "{ .reg .pred g; setp.ne.b32 g, $2, 0; @g st.b64 [$0], x; }"),
            "write p+0 8 if n;");
  EXPECT_EQ(accessesOfPTX("prefetch.global.L2 [$0];"), "");
}

TEST(MemoryAccess, InlinePTXIsNeverGuessedAt) {
  EXPECT_EQ(accessesOfPTX("ld.u32 x, [address];"), "?");
  EXPECT_EQ(accessesOfPTX("@g st.u32 [$0], x;"), "?");
  EXPECT_EQ(accessesOf(R"(call void asm "st.u32 $0, 1;", "=*m")"
                       "(ptr elementtype(i32) %p)"),
            "?");
  EXPECT_EQ(accessesOfPTX("@g bra skip; st.u32 [$0], x; skip:"), "?");
  EXPECT_EQ(accessesOfPTX("brx.idx $2, list; st.u32 [$0], x; skip:"), "?");
  EXPECT_EQ(accessesOfPTX("@g trap; st.u32 [$0], x;"), "?");
  EXPECT_EQ(accessesOfPTX("ld.global.v4.b64 {a, b, c, _}, [$0];"), "?");
  EXPECT_EQ(accessesOfPTX("st.global.v4.b64 [$0], $( _, b, c, d $);"), "?");
  EXPECT_EQ(accessesOfPTX("atom.inc.u32 _, [$0], 1;"), "atomic p+0 4;");
  EXPECT_EQ(accessesOfPTX("ldmatrix.sync.aligned.m16n16.x1.b8 {x}, [$0];"),
            "?");
}

TEST(MemoryAccess, MatricesBarriersAndBulkCopies) {
  const std::pair<const char *, const char *> Statements[] = {
      {"ldmatrix.sync.aligned.m8n8.x1.b16 {x}, [$0];", "read p+0 16 by 8;"},
      {"stmatrix.sync.aligned.m8n8.x2.b16 [$0], {x, y};",
       "write p+0 16 by 16;"},
      {"mbarrier.init.shared.b64 [$0], 1;", "write p+0 8;"},
      {"again: mbarrier.try_wait.b64 g, [$1], $2; @!g bra again;",
       "atomic q+0 8;"},
      {"mapa.u64 far, $0, $2; mbarrier.arrive.shared::cluster.b64 _, [far];",
       "atomic p+0 8 in cluster;"},
      {"st.async.shared::cluster.mbarrier::complete_tx::bytes.u32 [$0], $2, "
       "[$1];",
       "atomic q+0 8 in cluster;write p+0 4 in cluster;"},
      {"cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes "
       "[$0], [$1], $2, [$0+64];",
       "read q+0 0+1n;write p+0 0+1n in cluster;atomic p+64 8 in cluster;"},
      {"cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [$0], [$1], "
       "32;",
       "read q+0 32;atomic p+0 32;"},
      {"cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [$0, {$2}], "
       "[$1];",
       "read q+0 16;?"},
      {"cp.async.bulk.prefetch.L2.global [$0], 64;", ""}};
  for (auto [Text, Expected] : Statements)
    EXPECT_EQ(accessesOfPTX(Text), Expected) << Text;
}

TEST(MemoryAccess, Alignment) {
  const std::pair<const char *, const char *> Instructions[] = {
      {"load <4 x float>, ptr %p, align 16", "16;"},
      {"store i64 0, ptr %p, align 2", "2;"},
      {"atomicrmw add ptr %p, i64 1 monotonic", "8;"},
      {"cmpxchg ptr %p, i16 0, i16 1 monotonic monotonic", "2;"},
      {"call void @llvm.memcpy(ptr align 8 %p, ptr align 4 %q, i32 %n, i1 0)",
       "4;8;"},
      {"call void @llvm.memset(ptr %p, i8 0, i32 64, i1 0)", "1;"},
      {"call void %q(ptr byval([8 x i32]) align 4 %p)", "4;"},
      {"call i64 @llvm.nvvm.ldu.global.i(ptr %p, i32 8)", "8;"},
      {"call i32 @llvm.nvvm.atomic.add.gen.i.cta(ptr %p, i32 1)", "4;"},
      {"call {i32, i32, i32, i32} "
       "@llvm.nvvm.ldmatrix.sync.aligned.m8n8.x4.b16(ptr %p)",
       "16;"},
      {"call {i32, i32} @llvm.nvvm.wmma.m16n16k16.load.a.row.stride.s8(ptr %p, "
       "i32 %n)",
       "1;"},
      {"call void @llvm.nvvm.wmma.m8n8k32.store.d.row.stride.s32(ptr %p, i32 "
       "0, i32 0, i32 %n)",
       "8;"},
      {"call void @llvm.nvvm.cp.async.ca.shared.global.8.s(ptr addrspace(3) "
       "null, ptr addrspace(1) null, i32 3)",
       "8;8;"},
      {R"(call void @llvm.sideeffect() ["ptxguard.access"(ptr %p, i64 12, i32 0, i64 4)])",
       "4;"},
      {R"(call void @llvm.sideeffect() ["ptxguard.access"(ptr %p, i64 12, i32 0)])",
       "1;"}};
  for (auto [Instruction, Expected] : Instructions)
    EXPECT_EQ(accessesOf(Instruction, true), Expected) << Instruction;

  const std::pair<const char *, const char *> Texts[] = {
      {"ld.global.v4.f32 {a,b,c,d}, [$0 + 16];", "16;"},
      {"st.u8 [$0], 0; red.add.f16x2 [$1], x;", "1;4;"},
      {"cp.async.cg.shared.global [$0], [$1], 16, $2;", "16;16;"},
      {"cp.async.ca.shared.global [$0], [$1], 8, 3;", "8;8;"},
      {"st.b24 [$0], x;", "1;"}};
  for (auto [Text, Expected] : Texts)
    EXPECT_EQ(accessesOfPTX(Text, true), Expected) << Text;
}
