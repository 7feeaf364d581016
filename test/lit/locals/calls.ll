; A kernel gets its own copies of the functions that change; other callers keep the originals.
; RUN: %opt -passes='ptxguard-promote-locals<bounds=off>' -S %s -o %t.ll 2>&1 | FileCheck %s --check-prefix=WARN
; RUN: FileCheck %s --implicit-check-not='@only_heavy(' < %t.ll
; RUN: %llc %t.ll -o /dev/null

; The compiler's copy of a kernel adds no warning, and shares the kernel's record.
; WARN: warning: in heavy: moved 'big' (40,000 bytes)
; WARN-NOT: warning
; A frame has 50000 bytes.
; CHECK: @"heavy$manifest" = {{.*}}P\C3\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00" }
; CHECK-NOT: $manifest" =

target triple = "nvptx64-nvidia-cuda"

; CHECK-LABEL: define void @set(ptr noalias writeonly captures(none) dereferenceable(8) %p)
; CHECK-NEXT: store i64 1, ptr %p
define void @set(ptr noalias writeonly captures(none) dereferenceable(8) %p) memory(argmem: write) {
  store i64 1, ptr %p, align 8
  ret void
}

define void @unrelated(ptr %p) {
  store i32 2, ptr %p
  ret void
}

define internal void @only_heavy(ptr %out) {
  %big = alloca [5000 x i64]
  call void @set(ptr dereferenceable(8) %big)
  call void @set(ptr %out)
  call void @unrelated(ptr %out)
  ret void
}

; CHECK-LABEL: define ptx_kernel void @light(ptr %out)
; CHECK-NEXT: call void @set(ptr %out)
define ptx_kernel void @light(ptr %out) {
  call void @set(ptr %out)
  ret void
}

; With launch bounds of its own, the kernel needs no copy of @unrelated.
; CHECK-LABEL: define ptx_kernel void @heavy(ptr %out)
; CHECK: call void @only_heavy.pooled(ptr %out, i64 %frame, i64 %lease)
; CHECK: call void @__ptxguard_release_slot
define ptx_kernel void @heavy(ptr %out) noinline optnone "nvvm.maxntid"="256" {
  call void @only_heavy(ptr %out)
  ret void
}

define ptx_kernel void @heavy$proved(ptr %out) {
  %larger = alloca [50000 x i8]
  store i8 0, ptr %larger
  ret void
}

; The pointer may be of either kind, so the copy asks. It promises nothing of memory.
; CHECK-LABEL: define internal void @set.pooled(ptr %p, i64 %frame, i64 %lease) {
; CHECK: br i1 %logical
; CHECK: store i32 {{.*}}, ptr addrspace(1)
; CHECK: [[HIGH:%.*]] = getelementptr i8, ptr addrspace(1) {{%.*}}, i64 128
; CHECK-NEXT: store i32 {{.*}}, ptr addrspace(1) [[HIGH]]
; CHECK: store i64 1, ptr %p

; CHECK-LABEL: define internal void @only_heavy.pooled(ptr %out, i64 %frame, i64 %lease)
; CHECK-NEXT: %big = inttoptr i64 %frame to ptr
; CHECK-NEXT: call void @set.pooled(ptr %big, i64 %frame, i64 %lease)
; CHECK-NEXT: call void @set.pooled(ptr %out, i64 %frame, i64 %lease)
; CHECK-NEXT: call void @unrelated(ptr %out)
