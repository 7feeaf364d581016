//===- Printer.cpp - print<ptxguard-constants> ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Constants/Printer.h"
#include "Constants/Demotion.h"
#include "Kernel/ParameterSpace.h"
#include "NVPTX/Target.h"

using namespace llvm;
using namespace ptxguard;

static constexpr StringLiteral Stays[] = {
    "stays: it fits", "pinned: marked PTXGUARD_KEEP_CONSTANT",
    "pinned: defined in another module",
    "pinned: its address is used as an offset into the bank",
    "pinned: named in inline PTX"};
static_assert(std::size(Stays) == size_t(Pin::NamedInPTX) + 1);

static constexpr StringLiteral Moves[] = {
    "", "moves: marked PTXGUARD_DEMOTED", "moves: larger than the bank",
    "moves: indexed per thread", "moves: what stays is worth more"};
static_assert(std::size(Moves) == size_t(MoveReason::Evicted) + 1);

void ptxguard::printConstants(Module &M, const Options &Opts,
                              ModuleAnalysisManager &AM) {
  raw_ostream &OS = errs();
  auto &FAM = AM.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager();
  DemotionPlan Plan = planDemotion(M, Opts, FAM, /*Explain=*/true);
  OS << "Constant bank: " << Plan.BytesBefore << " bytes, then "
     << Plan.BytesAfter << ", of " << Plan.Limit << '\n';
  for (const ConstantVerdict &V : Plan.Verdicts)
    OS << "  '" << V.Object.Variable->getName() << "': " << V.Object.Bytes
       << " bytes, uniform reads weigh " << V.UniformReads
       << (V.IsPerThread ? ", mostly indexed per thread" : "") << "\n    "
       << (V.moves() ? Moves[size_t(V.Reason)] : Stays[size_t(V.Pinned)])
       << '\n';

  for (Function &F : M) {
    if (!isKernel(F) || !isUserCode(F))
      continue;
    ParameterPlan Parameters = planParameters(F);
    OS << "Parameters of '" << F.getName() << "': " << Parameters.BytesBefore
       << " bytes of " << Parameters.Limit << '\n';
    if (StringRef Obstacle = obstacleToMoving(F, Parameters, Opts);
        Parameters.overflows() && !Obstacle.empty())
      OS << "  they cannot move: " << Obstacle << '\n';
    else
      for (const KernelParameter &P : Parameters.Large)
        OS << "  argument " << P.Value->getArgNo() + 1 << " moves: " << P.Bytes
           << " bytes\n";
  }
}
