//===- Corpus.cpp - Compiled random kernels -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Random/Corpus.h"
#include "Random/Emitter.h"
#include "ptxguard/abi/Pool.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/PrettyStackTrace.h"
#include <iostream>

using namespace llvm;

namespace ptxguard::exec::random {

static constexpr uint64_t UsualCount = 1000;
/// These share the cost of a module, and its recipe.
static constexpr uint64_t KernelsPerModule = 4;

static cl::OptionCategory Flags("Random kernels");
static cl::opt<uint64_t>
    FirstSeed("seed", cl::desc("The seed of the first kernel"), cl::cat(Flags));
static cl::opt<uint64_t> Count("kernels", cl::init(UsualCount),
                               cl::desc("How many kernels each property gets"),
                               cl::cat(Flags));
static cl::opt<bool> PrintIR("print-ir",
                             cl::desc("Print each module before the passes"),
                             cl::cat(Flags));

iota_range<uint64_t> seeds() {
  return seq<uint64_t>(FirstSeed, FirstSeed + Count);
}

void printIfAsked(const std::string &IR) {
  if (PrintIR)
    std::cout << IR;
}

bool isFullRun() { return Count >= UsualCount; }

/// A pool for at least one block of any launch, and seldom for more than two,
/// so that blocks wait for slots and use them again.
static uint64_t tightPool(ArrayRef<Sample> Samples) {
  uint64_t Pages = 0;
  for (const Sample &S : Samples) {
    uint64_t Frame = 16 * S.Kernel.Variables.size();
    for (const Object &O : S.Kernel.Objects)
      Frame += O.In == Home::Local ? O.Size + 16 : 0;
    for (const auto &[In, Expected] : S.Runs)
      Pages = std::max(Pages, ABI::slotPages(Frame, In.Block.count()));
  }
  return (Pages + 1) * ABI::PageBytes;
}

void forEachKernel(
    Barriers Placement, Recipe (*ChooseRecipe)(Dice &),
    function_ref<void(const Sample &, const Recipe &, Program &)> Check) {
  for (uint64_t Seed = FirstSeed, End = FirstSeed + Count; Seed < End;) {
    Dice D(~(Seed / KernelsPerModule));
    Recipe R = ChooseRecipe(D);
    std::vector<Sample> Samples;
    do
      Samples.push_back(generate(Seed++, Placement));
    while (Seed < End && Seed % KernelsPerModule);
    R.Options += ";static-pool=" + std::to_string(tightPool(Samples));

    SmallVector<const Source *> Kernels;
    for (const Sample &S : Samples)
      Kernels.push_back(&S.Kernel);
    std::string IR = emitModule(Kernels, R.OptNone);
    printIfAsked(IR);

    std::string Module =
        formatv("--seed={0} --kernels={1} (pipeline '{2}', options '{3}')",
                Samples[0].Seed, Samples.size(), R.Pipeline, R.Options);
    PrettyStackTraceString OnCrash(Module.c_str());
    SCOPED_TRACE("its module: " + Module);
    Expected<Program> P = Program::compile(IR, R.Pipeline, R.Options);
    if (!P) {
      ADD_FAILURE() << toString(P.takeError());
      continue;
    }
    for (const Sample &S : Samples) {
      SCOPED_TRACE(formatv("the kernel: --seed={0} --kernels=1", S.Seed).str());
      Check(S, R, *P);
    }
  }
}

} // namespace ptxguard::exec::random
