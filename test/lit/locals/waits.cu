// Whom a kernel waits for is the same whether or not it is optimised. At -O0 each atomic is a call, and each value
// passes through a stack slot.
// REQUIRES: cuda
// RUN: %stock --cuda-device-only -S -emit-llvm -O0 %s -o - | %opt -passes='print<ptxguard-locals>' -disable-output 2>&1 | FileCheck %s
// RUN: %stock --cuda-device-only -S -emit-llvm -O2 %s -o - | %opt -passes='print<ptxguard-locals>' -disable-output 2>&1 | FileCheck %s

#define KERNEL extern "C" __global__ void

__device__ __noinline__ bool isSet(volatile int *flag) { return *flag; }
__device__ __noinline__ void fetch(volatile int *flag, int *into) { *into = *flag; }

// CHECK-LABEL: Locals of 'ticket'
// CHECK: may wait for: any block
KERNEL ticket(int *p, int *out, int n) {
  int me = blockIdx.x;
  while (atomicCAS(p, me, me) != me) {
  }
}

// CHECK-LABEL: Locals of 'ticketInMemory'
// CHECK: may wait for: any block
KERNEL ticketInMemory(int *p, int *out, int n) {
  while (atomicCAS(p, *out, *out) != *out) {
  }
}

// CHECK-LABEL: Locals of 'bit'
// CHECK: may wait for: any block
KERNEL bit(int *p, int *out, int n) {
  while (atomicOr(p, n) & n) {
  }
}

// CHECK-LABEL: Locals of 'addsNothing'
// CHECK: may wait for: any block
KERNEL addsNothing(int *p, int *out, int n) {
  while (atomicAdd(p, 0) < n) out[0] = 1;
}

// CHECK-LABEL: Locals of 'helper'
// CHECK: may wait for: any block
KERNEL helper(int *p, int *out, int n) {
  while (!isSet(p)) {
  }
}

// CHECK-LABEL: Locals of 'outParameter'
// CHECK: may wait for: any block
KERNEL outParameter(int *p, int *out, int n) {
  int seen = 0;
  while (!seen) fetch(p, &seen);
}

// CHECK-LABEL: Locals of 'broadcast'
// CHECK: may wait for: any block
KERNEL broadcast(int *p, int *out, int n) {
  __shared__ int seen;
  do {
    __syncthreads();
    if (threadIdx.x == 0) seen = *(volatile int *)p;
    __syncthreads();
  } while (!seen);
}

// CHECK-LABEL: Locals of 'lockBit'
// CHECK: may wait for: any block
KERNEL lockBit(int *p, int *out, int n) {
  int old;
  do old = *(volatile int *)p;
  while (old & 1 || atomicCAS(p, old, old | 1) != old);
}

// CHECK-LABEL: Locals of 'lock'
// CHECK: may wait for: blocks that are running
KERNEL lock(int *p, int *out, int n) {
  for (bool done = false; !done;)
    if (atomicCAS(p, 0, 1) == 0) {
      ++*out;
      atomicExch(p, 0);
      done = true;
    }
}

// CHECK-LABEL: Locals of 'queue'
// CHECK: may wait for: nobody
KERNEL queue(int *p, int *out, int n) {
  for (int i; (i = atomicAdd(p, 1)) < n;) out[i] = 1;
}

// CHECK-LABEL: Locals of 'firstTicket'
// CHECK: may wait for: blocks that are running
KERNEL firstTicket(int *p, int *out, int n) {
  while (atomicAdd(p, 1) != 0) out[0] = 1;
}

// CHECK-LABEL: Locals of 'mayAddNothing'
// CHECK: may wait for: blocks that are running
KERNEL mayAddNothing(int *p, int *out, int n) {
  while (atomicAdd(p, n) < 100) out[0] = 1;
}

// CHECK-LABEL: Locals of 'semaphore'
// CHECK: may wait for: blocks that are running
KERNEL semaphore(int *p, int *out, int n) {
  while (atomicAdd(p + 1, 1) >= n) atomicAdd(p + 1, -1);
}

// CHECK-LABEL: Locals of 'sharedFlag'
// CHECK: may wait for: its own block
KERNEL sharedFlag(int *p, int *out, int n) {
  __shared__ volatile int flag;
  if (threadIdx.x == 32) flag = 1;
  while (!flag) {
  }
}

// CHECK-LABEL: Locals of 'once'
// CHECK: may wait for: nobody
KERNEL once(int *p, int *out, int n) {
  if (atomicCAS(p, 0, 1) == 0) *out = 1;
}

// CHECK-LABEL: Locals of 'append'
// CHECK: may wait for: nobody
KERNEL append(int *p, int *out, int n) {
  for (int i = threadIdx.x; i < n; i += blockDim.x)
    if (atomicCAS(p + i, 0, 1) == 0) out[atomicAdd(p, 1)] = i;
}

// CHECK-LABEL: Locals of 'retry'
// CHECK: may wait for: nobody
KERNEL retry(int *p, int *out, int n) {
  for (int i = 0; i < n; ++i) {
    int old = p[i], seen;
    int *at = p + i;
    do {
      seen = old;
      old = atomicCAS(at, seen, seen * 3);
    } while (old != seen);
  }
}

// CHECK-LABEL: Locals of 'retryWhileLess'
// CHECK: may wait for: nobody
KERNEL retryWhileLess(int *p, int *out, int n) {
  for (int old = *p; old < n;) {
    int seen = old;
    old = atomicCAS(p, seen, n);
    if (old == seen) break;
  }
}
