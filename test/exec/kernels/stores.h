// The kernels of the random host programs in test/host/Random.
#pragma once

struct StoreSlot {
  int *target;
  int first;
  // Counts the threads that got past their store.
  unsigned done;
};

#define STORE_KERNEL(name, element)                                                                \
  extern "C" __global__ void name(int *target, StoreSlot *slot, int first, int value) {            \
    int thread = int(threadIdx.x);                                                                 \
    (element) = value + thread;                                                                    \
    atomicAdd(&slot->done, 1);                                                                     \
  }

// Each line is reported once in a context, so a GPU has several copies, on lines of their own.
#define STORE_KERNELS(copy)                                                                        \
  STORE_KERNEL(direct##copy, target[first + thread])                                               \
  STORE_KERNEL(indexed##copy, target[slot->first + thread])                                        \
  STORE_KERNEL(loaded##copy, slot->target[first + thread])
