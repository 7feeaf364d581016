; Optimised kernels call nothing of the runtime, and prefetch where a long loop streams an array.
; RUN: %opt -passes='ptxguard-promote-locals<local-promoted=off>' -S %s | FileCheck %s --implicit-check-not='@__ptxguard_{{.*}}_slot' --implicit-check-not='call {{.*}}prefetch'
; RUN: %opt -passes='ptxguard-promote-locals<local-promoted=off>' %s | llc -mcpu=sm_75 -o /dev/null

target triple = "nvptx64-nvidia-cuda"

; Two streams share the distance, and each runs ahead in its own direction.
; CHECK-LABEL: @streams(
; CHECK: [[AHEAD:%.*]] = getelementptr i8, ptr addrspace(1) {{%.*}}, i64 1024
; CHECK-NEXT: call void asm sideeffect "prefetch.global.L2 [$0];", "l"(ptr addrspace(1) [[AHEAD]])
; CHECK: [[BEHIND:%.*]] = getelementptr i8, ptr addrspace(1) {{%.*}}, i64 -1024
; CHECK-NEXT: call void asm sideeffect "prefetch.global.L2 [$0];", "l"(ptr addrspace(1) [[BEHIND]])
define ptx_kernel void @streams(i64 %n) {
entry:
  %a = alloca [8192 x i32]
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %up = getelementptr i32, ptr %a, i64 %i
  %x = load i32, ptr %up
  %again = load i8, ptr %up
  %j = sub i64 8191, %i
  %down = getelementptr i32, ptr %a, i64 %j
  %y = load i32, ptr %down
  %anywhere = getelementptr i32, ptr %a, i32 %y
  %z = load i32, ptr %anywhere
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; An access that the bounds pass has proved stays proved.
; CHECK-LABEL: @short_loop(
; CHECK: "ptxguard.access"(ptr %p, i64 4, i32 0, i64 4) ], !nosanitize
define ptx_kernel void @short_loop() {
entry:
  %a = alloca [8192 x i32]
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %p = getelementptr i32, ptr %a, i64 %i
  %x = load i32, ptr %p, !nosanitize !{!"ptxguard.in-bounds", !"proved"}
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, 50
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
