//===- MarkersTest.cpp - Marks on accesses --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Support/Markers.h"
#include "Bounds/Verdicts.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Transforms/Utils/Local.h"
#include <gtest/gtest.h>

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::bounds;

namespace {
class Marks : public testing::Test {
protected:
  LLVMContext C;
  SMDiagnostic Problem;
  std::unique_ptr<Module> M =
      parseAssemblyString("define void @f(ptr %p) { load i32, ptr %p\n load "
                          "i32, ptr %p\n ret void }",
                          Problem, C);
  Instruction &First = M->getFunction("f")->front().front();
  Instruction &Second = *First.getNextNode();
};
} // namespace

TEST_F(Marks, AProofHidesAnAccessFromTheBoundsPassAlone) {
  setVerdict(First, Verdict::Assumed);
  EXPECT_EQ(verdictOf(First), Verdict::Assumed);
  EXPECT_TRUE(accessesToCheck(First).Known.empty());
  EXPECT_FALSE(isInternal(First));
  EXPECT_FALSE(isOptedOut(First));
  EXPECT_EQ(describeAccesses(First).Known.size(), 1U);
}

TEST_F(Marks, AFrontEndsMarkIsNeitherAProofNorOurs) {
  First.setNoSanitizeMetadata();
  EXPECT_TRUE(isOptedOut(First));
  EXPECT_EQ(verdictOf(First), Verdict::Exempt);
  EXPECT_FALSE(isInternal(First));
}

TEST_F(Marks, OurOwnInstructionHasNoVerdict) {
  markInternal(First);
  EXPECT_FALSE(isOptedOut(First));
  EXPECT_EQ(verdictOf(First), Verdict::None);
  EXPECT_TRUE(accessesToCheck(First).Known.empty());
}

TEST_F(Marks, MergedAccessesKeepAProofOnlyIfBothHaveOne) {
  setVerdict(First, Verdict::Proved);
  setVerdict(Second, Verdict::Proved);
  combineMetadataForCSE(&First, &Second, /*DoesKMove=*/false);
  EXPECT_EQ(verdictOf(First), Verdict::Proved);
  Second.dropUnknownNonDebugMetadata();
  combineMetadataForCSE(&First, &Second, /*DoesKMove=*/true);
  EXPECT_EQ(verdictOf(First), Verdict::None);
}
