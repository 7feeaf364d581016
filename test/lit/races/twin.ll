; RUN: %opt -passes=ptxguard-check-races -S %s -o %t.once
; RUN: FileCheck %s --implicit-check-not='without_shared$races' < %t.once
; RUN: %opt -passes=ptxguard-check-races -S < %t.once | tail -n +3 > %t.twice
; RUN: opt -S < %t.once | tail -n +3 | diff - %t.twice
; RUN: %llc %t.once -o /dev/null

; The bounds pass gives a twin only the entries that it needs.
; RUN: %opt -passes='ptxguard<races>' -S %s | grep '^define.*ptx_kernel.*races' | FileCheck %s --check-prefix=ENTRIES --implicit-check-not=graph --implicit-check-not=proved
; ENTRIES: "k$races"
; ENTRIES: "k$races$checked"

; It is off by default, for another target, and where a front end owns shared memory.
; RUN: %opt -passes=ptxguard -S %s | not grep '$races'
; RUN: %opt -passes='ptxguard<races;buffers-only>' -S %s | not grep '$races'
; RUN: sed 's/nvptx64-nvidia-cuda/x86_64-unknown-linux-gnu/' %s | %opt -passes=ptxguard-check-races -S | not grep '$races'

; RUN: %opt -passes='print<ptxguard-races>' -S %s -o %t.printed 2> /dev/null
; RUN: opt -S %s | diff - %t.printed

target triple = "nvptx64-nvidia-cuda"

@row = internal addrspace(3) global [64 x i32] undef, align 4

define internal void @put(ptr %to, i32 %value) noinline {
  store i32 %value, ptr %to
  ret void
}

; CHECK-LABEL: define ptx_kernel void @k(
; CHECK-NOT:     __ptxguard_race
; CHECK:         ret void
define ptx_kernel void @k(ptr %out, i32 %i) {
  %slot = getelementptr i32, ptr addrspacecast (ptr addrspace(3) @row to ptr), i32 %i
  call void @put(ptr %slot, i32 %i)
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  %seen = load i32, ptr addrspace(3) @row
  call void @put(ptr %out, i32 %seen)
  ret void
}

define ptx_kernel void @without_shared(ptr %out) {
  call void @put(ptr %out, i32 0)
  ret void
}

; CHECK-LABEL: define weak_odr ptx_kernel void @"k$races"(ptr %out, i32 %i)
; CHECK:         [[SLOT:%.*]] = call i64 @__ptxguard_race_enter(
; CHECK:         call void @__ptxguard_race_variable(i64 [[SLOT]], i32 0, {{.*}}@row{{.*}}, i32 256, i32 0,
; CHECK:         store i32 %i, ptr %slot
; CHECK:         call void @__ptxguard_race_write(i64 [[SLOT]],
; CHECK:         call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
; CHECK:         call void @__ptxguard_race_barrier(i64 [[SLOT]])
; CHECK:         load i32, ptr addrspace(3) @row
; CHECK:         call void @__ptxguard_race_read(i64 [[SLOT]],
; CHECK:         store i32 %seen, ptr %out
; CHECK-NOT:     __ptxguard_race_write
; CHECK:         call void @__ptxguard_race_leave(i64 [[SLOT]])
