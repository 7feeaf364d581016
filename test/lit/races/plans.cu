// What each access and operation is taken to mean, and what cannot be checked.
// REQUIRES: cuda
// RUN: %stock --cuda-device-only --cuda-gpu-arch=sm_90 -gline-tables-only -O2 -Xclang -disable-llvm-passes -emit-llvm -S %s -o %t.ll
// RUN: %opt -passes='print<ptxguard-races>' -disable-output %t.ll 2>&1 | FileCheck %s
// RUN: %opt -passes=ptxguard-check-races -disable-output %t.ll 2>&1 | FileCheck %s --check-prefix=WARN --implicit-check-not=warning:

__shared__ int word, row[64];

// CHECK-LABEL: Races of 'bytes(
// CHECK-NEXT:    granule: 1 byte
// CHECK-NEXT:    dynamic shared memory 'text'
// CHECK-NEXT:    write at {{.*}}:[[@LINE+4]]:
// CHECK-NEXT:    leave
__global__ void bytes(char *out) {
  extern __shared__ char text[];
  text[threadIdx.x] = *out;
}

// CHECK-LABEL: Races of 'counting(
// CHECK:         update
// CHECK-NEXT:    leave
__global__ void counting() { atomicAdd(&word, 1); }

// CHECK-LABEL: Races of 'ticket(
// CHECK:         update
// CHECK-NEXT:    release by address
// CHECK-NEXT:    acquire by address
__global__ void ticket(int *out) { *out = atomicAdd(&word, 1); }

// Only a volatile read that decides a branch is of a flag.
// CHECK-LABEL: Races of 'flag(
// CHECK:         volatile write
// CHECK-NEXT:    volatile update
// CHECK-NEXT:    release by address
// CHECK-NEXT:    volatile poll
// CHECK-NEXT:    acquire by address
// CHECK-NEXT:    volatile read
__global__ void flag(int *out) {
  *(volatile int *)row = 1;
  *(volatile int *)&word = 1;
  if (*(volatile int *)&word) *out = *(volatile int *)row;
}

// A read that a barrier parts from the update is one like any other.
// CHECK-LABEL: Races of 'peek(
// CHECK:         read
// CHECK-NEXT:    barrier
// CHECK-NEXT:    update
// CHECK-NEXT:    poll
// CHECK-NEXT:    update
__global__ void peek(int value) {
  bool isLess = word < value;
  __syncthreads();
  if (isLess) atomicMax(&word, value);
  if (row[0] < value) atomicMax(row, value);
}

// CHECK-LABEL: Races of 'sameNumber(
// CHECK:         write
// CHECK-COUNT-2: acquire by number
// CHECK-NEXT:    release elsewhere
// CHECK-NEXT:    leave
__global__ void sameNumber() {
  word = 1;
  if (threadIdx.x < 32)
    asm volatile("bar.sync 0, 64;");
  else
    __syncthreads();
}

// CHECK-LABEL: Races of 'otherNumber(
// CHECK:         write
// CHECK-NEXT:    release by number
// CHECK-NEXT:    acquire by number
// CHECK-NEXT:    barrier
// CHECK-NEXT:    leave
__global__ void otherNumber() {
  word = 1;
  asm volatile("bar.sync 1, 64;");
  __syncthreads();
}

// CHECK-LABEL: Races of 'copies(
// CHECK:         asynchronous write
// CHECK-NEXT:    commit
// CHECK-NEXT:    wait for all but 2
// CHECK-NEXT:    poll
// CHECK-NEXT:    acquire by address on success
__global__ void copies(const int *in, int *out) {
  unsigned to = __cvta_generic_to_shared(row);
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(to), "l"(in));
  asm volatile("cp.async.commit_group;");
  asm volatile("cp.async.wait_group 2;");
  asm volatile(
      "{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.b32 %0, 1, 0, p; }"
      : "=r"(*out)
      : "r"(to + 8));
}

__device__ void elsewhere(int *);

// CHECK-LABEL: Races of 'unseen(
// CHECK:         lanes are taken to be in step: it makes a call that may synchronise
// CHECK-NEXT:    write
// CHECK-NEXT:    release elsewhere
// CHECK-NEXT:    acquire elsewhere
// CHECK-NEXT:    unchecked call
__global__ void unseen() {
  word = 1;
  // WARN: warning: {{.*}}:[[@LINE+1]]:{{.*}}this call's use of shared memory is not checked for races
  elsewhere(row);
}

// CHECK-LABEL: Races of 'warpgroup(
// CHECK-NEXT:    not checked: ptxas allows no calls
// WARN: warning: {{.*}}:[[@LINE+1]]:{{.*}}this kernel is not checked for races: ptxas allows no calls
__global__ void warpgroup() {
  word = 1;
  asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
}

// With no fence, a number that picks an item says nothing of other threads.
// CHECK-LABEL: Races of 'workQueue(
// CHECK-NOT:     acquire
// CHECK:         leave
__global__ void workQueue(int *out) { *out = row[atomicAdd(&word, 1)]; }

// A flag is one even if it reaches its branch through an array.
// CHECK-LABEL: Races of 'throughArray(
// CHECK:         acquire by address
__global__ void throughArray(int *out) {
  int seen[4];
  for (int i = 0; i < 4; ++i) seen[i] = static_cast<volatile int *>(row)[i];
  if (seen[*out]) *out = 1;
}
