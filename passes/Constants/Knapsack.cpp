//===- Knapsack.cpp - The most valuable items that fit --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Constants/Demotion.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

using namespace llvm;
using namespace ptxguard;

/// One bit for each item makes a choice among them a single word.
static constexpr size_t CoreSize = 64;

/// The best choice among \p Core, as a mask over it.
static uint64_t packExactly(ArrayRef<KnapsackItem> Items, ArrayRef<size_t> Core,
                            uint64_t Capacity) {
  struct Choice {
    uint64_t Value = 0;
    uint64_t Mask = 0;
  };
  assert(Core.size() <= CoreSize && "a mask has one bit for each item");
  std::vector<Choice> Best(Capacity + 1);
  for (auto [Bit, Index] : enumerate(Core)) {
    auto [Size, Value] = Items[Index];
    for (uint64_t Room = Capacity + 1; Room-- > Size;) {
      Choice Rest = Best[Room - Size];
      uint64_t Total = SaturatingAdd(Rest.Value, Value);
      if (Total > Best[Room].Value)
        Best[Room] = {Total, Rest.Mask | uint64_t(1) << Bit};
    }
  }
  return Best[Capacity].Mask;
}

BitVector ptxguard::packKnapsack(ArrayRef<KnapsackItem> Items,
                                 uint64_t Capacity) {
  SmallVector<size_t> Order(make_filter_range(
      seq(Items.size()), [&](size_t I) { return Items[I].Size <= Capacity; }));
  auto Density = [&](size_t I) {
    return double(Items[I].Value) / std::max<uint64_t>(Items[I].Size, 1);
  };
  sort(Order, [&](size_t A, size_t B) {
    return std::pair(Density(B), A) < std::pair(Density(A), B);
  });

  size_t Margin = 0;
  for (uint64_t Room = Capacity;
       Margin != Order.size() && Items[Order[Margin]].Size <= Room; ++Margin)
    Room -= Items[Order[Margin]].Size;
  size_t End =
      std::min(std::max(Margin + CoreSize / 2, CoreSize), Order.size());
  size_t Begin = End - std::min(End, CoreSize);

  BitVector Chosen(Items.size());
  auto TakeIfItFits = [&](size_t Index) {
    if (Items[Index].Size > Capacity)
      return;
    Chosen.set(Index);
    Capacity -= Items[Index].Size;
  };
  for_each(ArrayRef(Order).take_front(Begin), TakeIfItFits);
  ArrayRef<size_t> Core = ArrayRef(Order).slice(Begin, End - Begin);
  uint64_t Mask = packExactly(Items, Core, Capacity);
  for (auto [Bit, Index] : enumerate(Core))
    if (Mask >> Bit & 1)
      TakeIfItFits(Index);
  for_each(ArrayRef(Order).drop_front(End), TakeIfItFits);
  return Chosen;
}
