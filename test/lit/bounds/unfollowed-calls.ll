; Where a call cannot pass bounds, the callee looks them up, and the manifest asks for a table to find them in.
; RUN: %opt -passes='print<ptxguard-bounds>' -disable-output %s 2>&1 | FileCheck %s
; RUN: %opt -passes=ptxguard -S < %s -o %t.ll
; RUN: FileCheck %s --check-prefix=IR < %t.ll
; RUN: %opt -passes=ptxguard,ptxguard -S < %s | diff - %t.ll

target triple = "nvptx64-nvidia-cuda"

declare void @elsewhere(ptr)
declare i32 @vprintf(ptr, ptr)

; IR: @"external$manifest" =

; IR-LABEL: define void @exported(ptr %p)
; IR: load {{.*}} @__ptxguard_state_v2
; IR: call {{.*}} @__ptxguard_confirm(
define void @exported(ptr %p) {
  store i32 1, ptr %p
  ret void
}

define internal void @forwards(ptr %p) noinline {
  call void @elsewhere(ptr %p)
  ret void
}

; CHECK-LABEL: Manifest of 'external':
; CHECK-NEXT:    entries: plain; callees read the current table
; CHECK-NEXT:    pointer 0: argument 2 at byte 0
; CHECK-NEXT:  Manifest
define ptx_kernel void @external(ptr %unused, ptr %p) {
  call void @forwards(ptr %p)
  ret void
}

; CHECK-SAME:  of 'indirect':
; CHECK-NEXT:    entries: plain; callees read the current table
; CHECK-NEXT:    pointer 0: argument 1 at byte 8
; CHECK-NEXT:    pointer 1: argument 1 at byte 16
; CHECK-NEXT:    pointer 2: argument 2 at byte 0
define ptx_kernel void @indirect(ptr byval({ i32, [2 x ptr] }) %both, ptr %callee) {
  call void %callee(ptr %both)
  ret void
}

; CHECK-LABEL: Manifest of 'prints':
; CHECK-NEXT:    entries: plain{{$}}
define ptx_kernel void @prints(ptr %format) {
  call i32 @vprintf(ptr %format, ptr null)
  ret void
}
