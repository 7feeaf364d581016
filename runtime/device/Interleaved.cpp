//===- Interleaved.cpp - memset and memmove for pooled arrays -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Each address may be a logical one or an ordinary one.
//
//===----------------------------------------------------------------------===//

#include "ptxguard/abi/Pool.h"

using namespace ptxguard::ABI;

namespace {

using Word [[gnu::may_alias]] = uint32_t;
static_assert(sizeof(Word) == WordBytes);

/// The bytes from an address on, wherever they are.
class Memory {
public:
  explicit Memory(const void *Pointer)
      : Start(reinterpret_cast<uint64_t>(Pointer)) {}

  uint64_t start() const { return Start; }
  uint8_t &byte(uint64_t Offset) const {
    return *reinterpret_cast<uint8_t *>(locate(Offset));
  }

  /// A run of whole words, which are a fixed distance apart.
  struct Words {
    Word *First;
    uint64_t Stride;

    Word &operator[](uint64_t Index) const { return First[Index * Stride]; }
  };

  Words words(uint64_t Offset) const {
    return {reinterpret_cast<Word *>(locate(Offset)),
            isLogical(Start) ? WarpLanes : 1};
  }

  /// How many of the first \p Bytes come before a word boundary.
  uint64_t head(uint64_t Bytes) const {
    uint64_t Head = -Start % WordBytes;
    return Head < Bytes ? Head : Bytes;
  }

private:
  uint64_t locate(uint64_t Offset) const {
    return isLogical(Start)
               ? physicalAddress(Start + Offset, __nvvm_read_ptx_sreg_laneid())
               : Start + Offset;
  }

  uint64_t Start;
};

/// Moves \p Count words. Loading a few before storing any overlaps their
/// latency, and is safe in the direction that \p Index gives.
template <typename Order>
void moveWords(Memory::Words To, Memory::Words From, uint64_t Count,
               Order Index) {
  constexpr uint64_t Batch = 4;
  uint64_t Done = 0;
#pragma nounroll
  for (; Done + Batch <= Count; Done += Batch) {
    Word Held[Batch];
    for (uint64_t I = 0; I < Batch; ++I)
      Held[I] = From[Index(Done + I)];
    for (uint64_t I = 0; I < Batch; ++I)
      To[Index(Done + I)] = Held[I];
  }
#pragma nounroll
  for (; Done < Count; ++Done)
    To[Index(Done)] = From[Index(Done)];
}

} // namespace

extern "C" void __ptxguard_pool_memset(void *Pointer, uint32_t Byte,
                                       uint64_t Bytes) {
  Memory To(Pointer);
  uint64_t Head = To.head(Bytes), Count = (Bytes - Head) / WordBytes;
#pragma nounroll
  for (uint64_t I = 0; I < Head; ++I)
    To.byte(I) = Byte;
  Memory::Words Body = To.words(Head);
  for (uint64_t I = 0; I < Count; ++I)
    Body[I] = Byte * 0x01010101;
#pragma nounroll
  for (uint64_t I = Head + Count * WordBytes; I < Bytes; ++I)
    To.byte(I) = Byte;
}

extern "C" void __ptxguard_pool_memmove(void *Destination, const void *Source,
                                        uint64_t Bytes) {
  Memory To(Destination), From(Source);
  uint64_t Distance = To.start() - From.start();
  uint64_t Head = Distance % WordBytes ? Bytes : To.head(Bytes);
  uint64_t Count = (Bytes - Head) / WordBytes, Tail = Head + Count * WordBytes;

  if (Distance >= Bytes) {
#pragma nounroll
    for (uint64_t I = 0; I < Head; ++I)
      To.byte(I) = From.byte(I);
    moveWords(To.words(Head), From.words(Head), Count,
              [](uint64_t I) { return I; });
#pragma nounroll
    for (uint64_t I = Tail; I < Bytes; ++I)
      To.byte(I) = From.byte(I);
    return;
  }

#pragma nounroll
  for (uint64_t I = Bytes; I-- > Tail;)
    To.byte(I) = From.byte(I);
  moveWords(To.words(Head), From.words(Head), Count,
            [Count](uint64_t I) { return Count - 1 - I; });
#pragma nounroll
  for (uint64_t I = Head; I-- > 0;)
    To.byte(I) = From.byte(I);
}
