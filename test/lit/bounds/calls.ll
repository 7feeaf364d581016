; Calls that are inlined to show origins, and calls that gain bounds.
; RUN: %opt -passes=ptxguard-check-bounds -S %s | FileCheck %s

target triple = "nvptx64-nvidia-cuda"

define internal void @set(ptr %p) noinline optnone {
  store i32 1, ptr %p
  ret void
}

define internal void @scratch(ptr %p, i64 %i) noinline optnone {
  %array = alloca [256 x i32]
  %element = getelementptr i32, ptr %array, i64 %i
  store ptr %element, ptr %p
  ret void
}

; Two calls share one frame, where two copies would each need their own.
; CHECK-LABEL: define ptx_kernel void @twice(
; CHECK-NOT: alloca
; CHECK-COUNT-2: call void @"scratch$bounded"(
define ptx_kernel void @twice(ptr %p, i64 %i) noinline optnone {
  call void @scratch(ptr %p, i64 %i)
  call void @scratch(ptr %p, i64 %i)
  ret void
}

; CHECK-LABEL: define ptx_kernel void @passes_null(
; CHECK: call void @__ptxguard_fault_kernel(
define ptx_kernel void @passes_null() noinline optnone {
  call void @set(ptr null)
  ret void
}

define internal void @scoped(ptr %p) {
  call void asm sideeffect "{ .reg .u32 t; again: ld.v2.u32 {t, _}, [$0]; }", "l"(ptr %p)
  ret void
}

define internal void @declares(ptr %p) {
  call void asm sideeffect "{ ld.v2.u32 {_, _}, [$0]; } .reg .u32 t;", "l"(ptr %p)
  ret void
}

define internal void @labels(ptr %p) {
  call void asm sideeffect "again: @p bra again;", ""()
  ret void
}

define internal void @flushes(ptr %p) "denormal-fp-math-f32"="preserve-sign,preserve-sign" {
  ret void
}

define internal void @suspends(ptr %p) presplitcoroutine {
  ret void
}

; CHECK-LABEL: define ptx_kernel void @keeps_calls(
; CHECK-NEXT: call void asm
; CHECK-NEXT: call void @declares(
; CHECK-NEXT: call void @labels(
; CHECK-NEXT: call void @flushes(
; CHECK-NEXT: call void @suspends(
define ptx_kernel void @keeps_calls(ptr %p) {
  call void @scoped(ptr %p)
  call void @declares(ptr %p)
  call void @labels(ptr %p)
  call void @flushes(ptr %p)
  call void @suspends(ptr %p)
  ret void
}

define internal void @together(ptr %p) convergent noinline {
  store i32 1, ptr %p
  ret void
}

; CHECK-LABEL: define ptx_kernel void @controlled(
; CHECK: call void @"together$bounded"({{.*}}) [ "convergencectrl"(token %all) ]
define ptx_kernel void @controlled(ptr %p) convergent {
  %all = call token @llvm.experimental.convergence.entry()
  call void @together(ptr %p) [ "convergencectrl"(token %all) ]
  ret void
}
