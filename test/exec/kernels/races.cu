#include "builtins.h"

// Block `racy` lacks its barrier.
KERNEL mirror(int *out, unsigned racy) {
  __shared__ int row[64];
  row[threadIdx.x] = threadIdx.x;
  if (blockIdx.x != racy) __syncthreads();
  out[globalIndex()] = row[blockDim.x - 1 - threadIdx.x];
}

// Only the last round lacks its barrier.
KERNEL lastRound(int *out, unsigned rounds) {
  __shared__ int word;
  for (unsigned round = 1; round <= rounds; ++round) {
    if (threadIdx.x == 0) word = round;
    if (round != rounds) __syncthreads();
    out[threadIdx.x] = word;
    __syncthreads();
  }
}

KERNEL overrun(int *out, unsigned index) {
  __shared__ int first[2], second[2];
  second[threadIdx.x] = 1;
  first[threadIdx.x + index] = 2;
  __syncthreads();
  out[threadIdx.x] = first[threadIdx.x] + second[threadIdx.x];
}

KERNEL lookingFirst(int *out, unsigned) {
  __shared__ int found, most;
  if (threadIdx.x == 0) found = most = 0;
  __syncthreads();
  if (!found) found = 1;
  for (int old = most; old < int(threadIdx.x);)
    old = __nvvm_atom_cas_gen_i(&most, old, threadIdx.x);
  __syncthreads();
  out[threadIdx.x] = found + most;
}

KERNEL underLock(int *out, unsigned lockedThreads) {
  __shared__ int lock, total;
  if (threadIdx.x == 0) lock = total = 0;
  __syncthreads();
  bool locks = threadIdx.x < lockedThreads;
  while (locks && __nvvm_atom_cas_gen_i(&lock, 0, 1));
  if (threadIdx.x % 32 == 0) total += 1;
  __nvvm_membar_cta();
  if (locks) lock = 0;
  __syncthreads();
  out[threadIdx.x] = total;
}

__device__ __attribute__((noinline)) void meet(unsigned depth) {
  depth ? meet(depth - 1) : __syncthreads();
  if (depth) asm volatile("");
}

KERNEL barrierInRecursion(int *out, unsigned depth) {
  __shared__ int row[64];
  row[threadIdx.x] = threadIdx.x;
  if (depth) meet(depth);
  out[threadIdx.x] = row[63 - threadIdx.x];
}

// Whichever lane comes first, the atomic of one orders no other lane.
KERNEL lastBlock(int *out, unsigned leader) {
  __shared__ int ticket;
  if (threadIdx.x == leader) ticket = __nvvm_atom_add_gen_i(out + 9, 1);
  out[threadIdx.x] = ticket;
}
