; How few checks and branches the accesses of a function get.
; RUN: %opt -passes=ptxguard-check-bounds -S %s | FileCheck %s

target triple = "nvptx64-nvidia-cuda"

@a = internal addrspace(1) global [4096 x i32] zeroinitializer
@b = internal addrspace(1) global [4096 x i32] zeroinitializer

; CHECK-LABEL: @proved(
; CHECK-NOT: fault
; CHECK: ret void
; CHECK-NEXT: }
define void @proved(i64 %i) {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %p = getelementptr i32, ptr addrspace(1) @a, i32 %thread
  store i32 0, ptr addrspace(1) %p
  %masked = and i64 %i, 4095
  %q = getelementptr i32, ptr addrspace(1) @b, i64 %masked
  store i32 0, ptr addrspace(1) %q
  ret void
}

; CHECK-LABEL: @neighbours(
; CHECK: icmp ult i64 %{{.*}}, 16373
; CHECK-NOT: icmp
; CHECK: call void @__ptxguard_fault_anywhere({{.*}}, i64 16384, i64 0, i32 0)
define void @neighbours(i64 %i) {
  %p = getelementptr i32, ptr addrspace(1) @a, i64 %i
  store i32 0, ptr addrspace(1) %p
  %q = getelementptr i32, ptr addrspace(1) %p, i64 2
  store i32 0, ptr addrspace(1) %q
  ret void
}

; CHECK-LABEL: @implied(
; CHECK: icmp
; CHECK-NOT: icmp
; CHECK: unreachable
define void @implied(i64 %i, i1 %again) {
  %p = getelementptr i32, ptr addrspace(1) @a, i64 %i
  store volatile i32 0, ptr addrspace(1) %p
  br i1 %again, label %more, label %done
more:
  store volatile i32 1, ptr addrspace(1) %p
  br label %done
done:
  ret void
}

; CHECK-LABEL: @batched(
; CHECK: br i1
; CHECK-NOT: br i1
; CHECK: load volatile i32
; CHECK-NOT: br i1
; CHECK: load volatile i32
define i32 @batched(i64 %i, i64 %j) {
  %p = getelementptr i32, ptr addrspace(1) @a, i64 %i
  %x = load volatile i32, ptr addrspace(1) %p
  %q = getelementptr i32, ptr addrspace(1) @b, i64 %j
  %y = load volatile i32, ptr addrspace(1) %q
  %sum = add i32 %x, %y
  ret i32 %sum
}

; CHECK-LABEL: @hoisted(
; CHECK: label %fault
; CHECK: loop:
; CHECK-NOT: label %fault
; CHECK: call <2 x i64> @__ptxguard_first_bad_iteration(
define void @hoisted(i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %p = getelementptr i32, ptr addrspace(1) @a, i64 %i
  store i32 0, ptr addrspace(1) %p
  %next = add i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; A loop that may leave early might never reach its last iteration.
; CHECK-LABEL: @search(
; CHECK-NOT: fault
; CHECK: %i = phi
; CHECK: label %fault
; CHECK: load volatile i32
define i64 @search(i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %p = getelementptr i32, ptr addrspace(1) @a, i64 %i
  %x = load volatile i32, ptr addrspace(1) %p
  %found = icmp eq i32 %x, 0
  br i1 %found, label %done, label %latch
latch:
  %next = add i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i64 %i
}

; The copies of an unrolled access share a check, which also sees that the index does not wrap.
; CHECK-LABEL: @unrolled(
; CHECK: label %fault
; CHECK: loop:
; CHECK-NOT: label %fault
; CHECK: call <2 x i64> @__ptxguard_first_bad_iteration(
; CHECK-NOT: first_bad_iteration
; CHECK: unreachable
define void @unrolled(i32 %start, i32 %step, i16 %pairs) {
entry:
  br label %loop
loop:
  %n = phi i16 [ 0, %entry ], [ %n.next, %loop ]
  %i = phi i32 [ %start, %entry ], [ %i.next, %loop ]
  %p = getelementptr i32, ptr addrspace(1) @a, i32 %i
  store volatile i32 0, ptr addrspace(1) %p
  %j = add i32 %i, %step
  %q = getelementptr i32, ptr addrspace(1) @a, i32 %j
  store volatile i32 0, ptr addrspace(1) %q
  %i.next = add i32 %j, %step
  %n.next = add i16 %n, 1
  %more = icmp ne i16 %n.next, %pairs
  br i1 %more, label %loop, label %done
done:
  ret void
}

; The shadows of a choice follow those of its inputs, even at the start of an entry.
; CHECK-LABEL: @"choice$checked"(
; CHECK: load i64
; CHECK: select i1 %first, i64
define ptx_kernel void @choice(ptr %a, ptr %b, i1 %first) {
  %p = select i1 %first, ptr %a, ptr %b
  store i32 0, ptr %p
  ret void
}
