//===- OriginsTest.cpp - Which object an address is from ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/Origins.h"
#include "ParsedKernel.h"
#include "llvm/ADT/StringExtras.h"
#include <gtest/gtest.h>

using namespace llvm;
using namespace ptxguard;

static const char *const Parameters =
    "ptr %p, ptr %q, i64 %wide, i32 %n, i1 %c, { i32, ptr } %pair, "
    "ptr byval({ ptr, ptr, i32 }) %params, ptr addrspace(3) %window";
static const char *const Globals = R"(
  @table = addrspace(1) global [10 x i32] zeroinitializer
  @tile = internal addrspace(3) global [16 x i32] undef
  @dynamic = external addrspace(3) global [0 x i8]
  @tile.elsewhere = external addrspace(3) global [4 x i32]
  @sized = external addrspace(1) global [4 x i32]
  @unsized = external addrspace(1) global [0 x i32]
  @replaceable = weak addrspace(1) global [4 x i32] zeroinitializer
  declare ptr @malloc(i64)
  declare ptr @foreign(ptr)
  declare void @reads(ptr readonly captures(none))
  define ptr @own(ptr %x) { ret ptr %x }
)";

static std::string describe(const Origin &O) {
  switch (O.Kind) {
  case Origin::Static:
    return "static " + utostr(O.Size);
  case Origin::DynamicShared:
    return "dynamic shared";
  case Origin::Allocated:
    return "allocated";
  case Origin::Launch:
    return "launch " + utostr(O.Field.Parameter) + "+" + utostr(O.Field.Offset);
  case Origin::Parameter:
    return "parameter";
  case Origin::Result:
    return "result";
  case Origin::Loaded:
    return "loaded";
  case Origin::Null:
    return "null";
  case Origin::Unknown:
    return "unknown";
  }
  llvm_unreachable("unknown origin");
}

/// The origin of each root of \p Address after \p Body, in alphabetical order.
static std::string origins(const std::string &Body, StringRef Address = "a",
                           const std::string &Convention = "ptx_kernel") {
  ParsedKernel K(Parameters, Body, Globals, Convention);
  Origins Sources(K.F);
  std::vector<std::string> All;
  unsigned Kinds = 0;
  SmallPtrSet<Value *, 4> Seen;
  Sources.forEachRoot(K[Address], Seen, [&](Value *Root) {
    All.push_back(describe(Sources.classify(Root)));
    Kinds |= 1U << Sources.classify(Root).Kind;
  });
  EXPECT_EQ(Sources.rootsOf(K[Address]).Kinds, Kinds) << Body;
  sort(All);
  return join(All, ", ");
}

/// The name of the root whose bounds `%a` has, or nothing.
static std::string onlyRoot(const std::string &Body) {
  ParsedKernel K(Parameters, Body, Globals);
  Value *Only = Origins(K.F).rootsOf(K["a"]).Only;
  return Only ? Only->getName().str() : "";
}

TEST(Origins, AVariableHasItsSizeUnlessTheLinkerMayChangeIt) {
  EXPECT_EQ(origins("", "table"), "static 40");
  EXPECT_EQ(origins("", "tile"), "static 64");
  EXPECT_EQ(origins("", "sized"), "static 16");
  EXPECT_EQ(origins("", "dynamic"), "dynamic shared");
  EXPECT_EQ(origins("", "tile.elsewhere"), "unknown");
  EXPECT_EQ(origins("", "unsized"), "unknown");
  EXPECT_EQ(origins("", "replaceable"), "unknown");
}

TEST(Origins, LocalsAndResults) {
  EXPECT_EQ(origins("%a = alloca i16, i32 3"), "static 6");
  EXPECT_EQ(origins("%a = alloca i16, i32 %n"), "allocated");
  EXPECT_EQ(origins("%a = call ptr @malloc(i64 8)"), "allocated");
  EXPECT_EQ(origins("%a = call ptr @own(ptr %p)"), "result");
  EXPECT_EQ(origins("%a = call ptr @foreign(ptr %p)"), "loaded");
}

TEST(Origins, OnlyAKernelsPointersComeFromTheLaunch) {
  EXPECT_EQ(origins("", "q"), "launch 1+0");
  EXPECT_EQ(origins("", "q", "ptx_device"), "parameter");
  EXPECT_EQ(origins("", "params"), "static 24");
  std::string Extract = "%a = extractvalue { i32, ptr } %pair, 1";
  EXPECT_EQ(origins(Extract), "launch 5+8");
  EXPECT_EQ(origins(Extract, "a", "ptx_device"), "loaded");
}

TEST(Origins, TheHostKnowsOnlyGlobalMemory) {
  EXPECT_EQ(origins("%a = load ptr, ptr %p"), "loaded");
  EXPECT_EQ(origins("%a = load ptr addrspace(1), ptr %p"), "loaded");
  EXPECT_EQ(origins("%a = load ptr addrspace(3), ptr %p"), "unknown");
  EXPECT_EQ(origins("", "window"), "unknown");
}

/// The origin of the second pointer in `%params`, if \p Use comes after it.
static std::string fieldDespite(const std::string &Use) {
  return origins(R"(%at.7 = getelementptr i8, ptr %params, i64 7
                    %at.8 = getelementptr i8, ptr %params, i64 8
                    %at.15 = getelementptr i8, ptr %params, i64 15
                    %at.16 = getelementptr i8, ptr %params, i64 16
                    %a = load ptr, ptr %at.8
                 )" +
                 Use);
}

TEST(Origins, AFieldIsTheLaunchsUnlessOneOfItsBytesIsWritten) {
  EXPECT_EQ(fieldDespite(""), "launch 6+8");
  EXPECT_EQ(fieldDespite("store i8 0, ptr %at.7"), "launch 6+8");
  EXPECT_EQ(fieldDespite("store i16 0, ptr %at.7"), "loaded");
  EXPECT_EQ(fieldDespite("store i8 0, ptr %at.15"), "loaded");
  EXPECT_EQ(fieldDespite("store i8 0, ptr %at.16"), "launch 6+8");
}

TEST(Origins, AFieldMayBeWrittenThroughAnyPointerThatIsLostSightOf) {
  EXPECT_EQ(fieldDespite("call void @reads(ptr %params)"), "launch 6+8");
  for (const char *Use :
       {"call ptr @foreign(ptr %at.16)", "store ptr %at.16, ptr %p",
        "ptrtoint ptr %params to i64",
        "atomicrmw add ptr %at.8, i64 1 monotonic",
        "call void @llvm.memset.p0.i64(ptr %params, i8 0, i64 24, i1 false)",
        "%x = getelementptr i8, ptr %params, i32 %n\n store i8 0, ptr %x",
        "%x = select i1 %c, ptr %at.16, ptr %at.8\n store i8 0, ptr %x"})
    EXPECT_EQ(fieldDespite(Use), "loaded") << Use;
}

TEST(Origins, AFieldLiesWhollyInItsArgument) {
  auto At = [](int Offset) {
    return origins("%x = getelementptr i8, ptr %params, i64 " + itostr(Offset) +
                   "\n%a = load ptr, ptr %x");
  };
  EXPECT_EQ(At(16), "launch 6+16");
  EXPECT_EQ(At(17), "loaded");
  EXPECT_EQ(At(-8), "loaded");
}

TEST(Origins, ArithmeticAndCastsKeepTheRoot) {
  EXPECT_EQ(onlyRoot(R"(
    %generic = addrspacecast ptr addrspace(3) @tile to ptr
    %x = getelementptr i32, ptr %generic, i32 %n
    %y = call ptr @llvm.ptrmask.p0.i64(ptr %x, i64 -16)
    %a = freeze ptr %y)"),
            "tile");
}

TEST(Origins, AnOffsetFromNullIsAnInteger) {
  EXPECT_EQ(origins("%a = getelementptr i8, ptr null, i64 %wide"), "loaded");
  EXPECT_EQ(origins("%a = select i1 %c, ptr null, ptr %p"), "launch 0+0, null");
}

TEST(Origins, AChoiceHasOneRootOnlyIfAllItsAlternativesDo) {
  std::string Moved = "%x = getelementptr i8, ptr %p, i64 4\n";
  EXPECT_EQ(onlyRoot(Moved + "%a = select i1 %c, ptr %x, ptr %p"), "p");
  EXPECT_EQ(onlyRoot(Moved + "%a = select i1 %c, ptr %x, ptr %q"), "");
  EXPECT_EQ(origins(Moved + "%a = select i1 %c, ptr %x, ptr %q"),
            "launch 0+0, launch 1+0");
}

static std::string loop(const std::string &Body) {
  return "br label %loop\nloop:\n" + Body +
         "\nbr i1 %c, label %loop, label %done\ndone:";
}

TEST(Origins, RootsFlowRoundALoop) {
  EXPECT_EQ(onlyRoot(loop(R"(%a = phi ptr [%p, %entry], [%next, %loop]
                             %next = getelementptr i8, ptr %a, i64 4)")),
            "p");
  std::string Rotate = loop(R"(%a = phi ptr [%p, %entry], [%b, %loop]
                               %b = phi ptr [%p, %entry], [%d, %loop]
                               %d = phi ptr [%q, %entry], [%a, %loop])");
  EXPECT_EQ(onlyRoot(Rotate), "");
  EXPECT_EQ(origins(Rotate), "launch 0+0, launch 1+0");
}

TEST(Origins, APointerFromTheLastIterationDoesNotHaveThisOnesBounds) {
  std::string Phi = "%a = phi ptr [undef, %entry], [%x, %loop]\n";
  EXPECT_EQ(onlyRoot(loop(Phi + "%x = getelementptr i8, ptr %p, i64 4")), "p");
  for (const char *Fresh :
       {"load ptr, ptr %p", "call ptr @malloc(i64 8)", "call ptr @own(ptr %p)"})
    EXPECT_EQ(onlyRoot(loop(Phi + "%x = " + Fresh)), "") << Fresh;
}

TEST(Origins, UnreachableCodeMayDeriveAValueFromItself) {
  EXPECT_EQ(origins("ret void\ndead: %a = getelementptr i8, ptr %a, i64 1"),
            "");
}

/// The root of a pointer made from `%x`, which \p Body computes from the
/// addresses `%P` and `%Q`. It is `a` itself if the arithmetic lost it.
static std::string throughInteger(const std::string &Body) {
  return onlyRoot("%P = ptrtoint ptr %p to i64\n%Q = ptrtoint ptr %q to i64\n" +
                  Body + "\n%a = inttoptr i64 %x to ptr");
}

TEST(IntegerAddresses, MovingOrAligningKeepsTheRoot) {
  for (const char *Operation :
       {"add i64 %P, %wide", "add i64 %wide, %P", "sub i64 %P, %wide",
        "or disjoint i64 %P, 8", "and i64 %P, -16", "freeze i64 %P"})
    EXPECT_EQ(throughInteger(std::string("%x = ") + Operation), "p")
        << Operation;
}

TEST(IntegerAddresses, OtherArithmeticLosesIt) {
  for (const char *Operation :
       {"sub i64 %wide, %P", "mul i64 %P, 2", "xor i64 %P, %wide",
        "or i64 %P, %wide", "and i64 %P, 255", "add i64 %P, %Q"})
    EXPECT_EQ(throughInteger(std::string("%x = ") + Operation), "a")
        << Operation;
}

TEST(IntegerAddresses, TheDistanceToAnotherObjectLeadsThere) {
  EXPECT_EQ(throughInteger("%d = sub i64 %Q, %P\n%x = add i64 %P, %d"), "a");
  EXPECT_EQ(throughInteger("%d = sub i64 %P, %Q\n%x = sub i64 %P, %d"), "a");
}

TEST(IntegerAddresses, EveryAlternativeMustBeAnAddress) {
  EXPECT_EQ(throughInteger(loop(R"(%x = phi i64 [%P, %entry], [%next, %loop]
                                   %next = add i64 %x, 4)")),
            "p");
  EXPECT_EQ(throughInteger("%x = select i1 %c, i64 %P, i64 %Q"), "");
  EXPECT_EQ(throughInteger("%x = select i1 %c, i64 %P, i64 %wide"), "a");
}

TEST(IntegerAddresses, OnlyASharedAddressFitsIn32Bits) {
  EXPECT_EQ(
      throughInteger("%low = trunc i64 %P to i32\n%x = zext i32 %low to i64"),
      "a");
  EXPECT_EQ(onlyRoot(R"(%x = ptrtoint ptr addrspace(3) @tile to i32
                        %a = xor i32 %x, 16)"),
            "tile");
  EXPECT_EQ(
      onlyRoot(
          R"(%a = call i32 asm "{ .reg .u64 t; cvta.to.shared.u64 t, $1; cvt.u32.u64 $0, t; }", "=r,l"(ptr %p))"),
      "p");
}

TEST(IntegerAddresses, AKernelsIntegerMayBeAPointerOfTheLaunch) {
  EXPECT_EQ(origins("%a = inttoptr i64 %wide to ptr"), "launch 2+0");
  EXPECT_EQ(origins("%a = inttoptr i32 %n to ptr"), "loaded");
}
