//===- LikelyBlocks.cpp - Blocks that may suit shared arrays --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Barriers/Trial/Trial.h"
#include "NVPTX/Target.h"
#include "llvm/IR/GetElementPtrTypeIterator.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace ptxguard;
using namespace ptxguard::barriers;

static bool isColumn(const Value *Index) {
  while (isa<CastInst>(Index) || match(Index, m_Add(m_Value(), m_Constant())))
    Index = cast<User>(Index)->getOperand(0);
  return axisOfRegister(*Index, "tid") == 0;
}

/// The length of the shortest array that threadIdx.x is a subscript of.
static uint64_t shortestRow(const AddressSlice &Slice) {
  uint64_t Shortest = MaxBlockThreads;
  for (const Value *V : Slice.Needed) {
    auto *Element = dyn_cast<GetElementPtrInst>(V);
    if (!Element)
      continue;
    Type *Outer = nullptr;
    for (auto Step = gep_type_begin(Element); Step != gep_type_end(Element);
         Outer = Step.getIndexedType(), ++Step)
      if (auto *Row = dyn_cast_if_present<ArrayType>(Outer);
          Row && Row->getNumElements() && isColumn(Step.getOperand()))
        Shortest = std::min(Shortest, Row->getNumElements());
  }
  return Shortest;
}

SmallVector<Dim3> barriers::proposeBlocks(const AddressSlice &Slice,
                                          const CallContext &Context) {
  // A library reads all three coordinates, whatever the block is.
  unsigned Rank = 1;
  for (const Instruction &I : instructions(Context.F))
    if (std::optional<unsigned> Axis = axisOfRegister(I, "tid");
        Axis && *Axis >= Rank && Context.Shape.HasRows &&
        Slice.Needed.contains(&I) &&
        none_of(Context.Flat.chainOf(I), std::mem_fn(&CallLevel::isLibrary)))
      Rank = *Axis + 1;

  const BlockShape &Shape = Context.Shape;
  SmallVector<Dim3> Blocks;
  auto Add = [&](unsigned X, unsigned Y, unsigned Z) {
    Dim3 Block{Shape.WidthIsExact ? Shape.MaxWidth : X, Y, Z};
    if (volume(Block) <= Shape.MaxThreads && Block[0] <= Shape.MaxWidth &&
        !is_contained(Blocks, Block))
      Blocks.push_back(Block);
  };
  if (SmallVector<unsigned, 3> Required =
          launchExtents(Context.F, "nvvm.reqntid");
      !Required.empty()) {
    Required.resize(Axes, 1);
    Add(Required[0], Required[1], Required[2]);
  } else if (Rank == 1) {
    if (Shape.MaxWidth <= 512)
      Add(Shape.MaxWidth, 1, 1);
    for (unsigned Width : {256, 512, 1024, 128, 64, 32, 16, 8})
      Add(Width, 1, 1);
  } else if (Rank == 2) {
    // A row of at most a warp keeps together the threads that a kernel may
    // expect to run in step.
    if (Shape.WidthIsExact)
      Add(Shape.MaxWidth, Shape.MaxWidth, 1);
    for (auto [X, Y] : {std::pair(32, 8),
                        {16, 16},
                        {32, 4},
                        {16, 8},
                        {8, 8},
                        {32, 2},
                        {16, 4},
                        {8, 4},
                        {4, 4},
                        {32, 32},
                        {128, 2}})
      Add(X, Y, 1);
  } else {
    for (auto [X, Y, Z] : {Dim3{8, 8, 4},
                           {32, 4, 2},
                           {8, 4, 4},
                           {4, 4, 4},
                           {32, 4, 1},
                           {8, 8, 8}})
      Add(X, Y, Z);
  }
  if (Rank > 1) {
    uint64_t Width = shortestRow(Slice);
    std::stable_partition(Blocks.begin(), Blocks.end(),
                          [&](const Dim3 &Block) { return Block[0] <= Width; });
  }
  return Blocks;
}
