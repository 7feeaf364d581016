; What cannot move says why, with the numbers, and is left as it was.
; RUN: %opt -passes=ptxguard-promote-locals -S %s -o %t.ll 2>&1 | FileCheck %s --implicit-check-not=warning:
; RUN: %opt -S %s | diff - %t.ll

target triple = "nvptx64-nvidia-cuda"

; CHECK: warning: in recursive: 'scratch' (600,000 bytes) stays in local memory because descend may call itself{{.*}} [ptxguard-local-kept]
; CHECK-NEXT: note: the frame of recursive is 600,000 bytes a thread, and a launch fails above 524,288 bytes
define void @descend() {
  %scratch = alloca [600000 x i8]
  call void @descend()
  ret void
}
define ptx_kernel void @recursive() {
  call void @descend()
  ret void
}

; CHECK: warning: in dynamic: 'any' (no known limit) stays in local memory because it is allocated at run time
; CHECK: warning: in dynamic: 'large' (up to 262,140 bytes) stays in local memory because it is allocated at run time
define ptx_kernel void @dynamic(i64 %n, i16 %m, i8 %few) {
  %any = alloca i8, i64 %n
  %large = alloca i32, i16 %m
  %small = alloca i32, i8 %few
  ret void
}

; CHECK: warning: in cast: 'a' (20,000 bytes) stays in local memory because the program relies on its being in the local address space
define ptx_kernel void @cast() {
  %a = alloca [20000 x i8]
  %local = addrspacecast ptr %a to ptr addrspace(5)
  store i8 0, ptr addrspace(5) %local
  ret void
}

; CHECK: warning: in query: 'a' {{.*}} relies on its being in the local address space
define ptx_kernel void @query() {
  %a = alloca [20000 x i8]
  %is = call i1 @llvm.nvvm.isspacep.local(ptr %a)
  ret void
}

; CHECK: warning: in guarded_exit: 'a' {{.*}} because a thread may exit where
define ptx_kernel void @guarded_exit(i32 %n) {
  %a = alloca [20000 x i8]
  call void asm sideeffect "{ .reg .pred p; setp.ne.b32 p, $0, 0; @p exit; }", "r"(i32 %n)
  ret void
}

; CHECK: warning: in guarded_return: 'a' {{.*}} because a thread may exit where
define ptx_kernel void @guarded_return(i32 %n) {
  %a = alloca [20000 x i8]
  call void asm sideeffect "{ .reg .pred p; setp.ne.b32 p, $0, 0; @p ret; }", "r"(i32 %n)
  ret void
}

; CHECK: warning: in weak_exit: 'a' {{.*}} because a thread may exit where
define weak void @leave() {
  call void @llvm.nvvm.exit()
  unreachable
}
define ptx_kernel void @weak_exit() {
  %a = alloca [20000 x i8]
  call void @leave()
  ret void
}

; CHECK: warning: in indirect: 'a' {{.*}} because target is reached through a pointer; mark the array PTXGUARD_POOLED
@table = addrspace(1) global ptr @target
define void @target(float %x) {
  %a = alloca [20000 x i8]
  ret void
}
define ptx_kernel void @indirect(ptr %f) {
  call void %f(float 0.0)
  ret void
}

; CHECK: warning: in old: 'a' {{.*}} because the pool needs a 64-bit target of sm_70 or later
define ptx_kernel void @old() "target-cpu"="sm_60" {
  %a = alloca [20000 x i8]
  ret void
}

; CHECK: warning: in absurd: 'a' {{.*}} because no GPU has room for one warp of it
define ptx_kernel void @absurd() {
  %a = alloca [576460752303423488 x i8]
  ret void
}
