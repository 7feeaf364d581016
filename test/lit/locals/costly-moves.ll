; A move brings neither a copy in the frame, nor a limit that ptxas cannot keep.
; RUN: %opt -passes=ptxguard-promote-locals -S %s 2>/dev/null | FileCheck %s --implicit-check-not=maxntid

target triple = "nvptx64-nvidia-cuda"

define void @takes(ptr byval([20000 x i8]) %copy) {
  ret void
}

; CHECK-LABEL: define ptx_kernel void @by_value(
; CHECK-NOT: alloca [20000 x i8]
; CHECK: call void @takes
define ptx_kernel void @by_value() "nvvm.maxnreg"="64" {
  %a = alloca [20000 x i8]
  call void @takes(ptr byval([20000 x i8]) %a)
  ret void
}

; CHECK-LABEL: define ptx_kernel void @warpgroup(
; CHECK-NOT: alloca [20000 x i8]
; CHECK: wgmma
define ptx_kernel void @warpgroup() {
  %a = alloca [20000 x i8]
  call void asm sideeffect "wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16;", ""()
  ret void
}
