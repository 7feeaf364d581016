; What was true of an alloca, and is not of the pool, must not mislead the passes that follow.
; RUN: %opt -passes='ptxguard-promote-locals<bounds=off>,function(loop-mssa(licm),sink)' -S %s | FileCheck %s

target triple = "nvptx64-nvidia-cuda"

define align 4 dereferenceable(4) ptr @pick(ptr %a, ptr %b, i1 %c) nofree nosync memory(none) {
  %p = select i1 %c, ptr %a, ptr %b
  ret ptr %p
}

; A logical address cannot be read, so no load may leave the branch on its tag.
; CHECK-LABEL: @dereferenceable(
; CHECK-NOT: "dereferenceable"(
; CHECK: loop:
; CHECK-DAG: load i32, ptr %returned
; CHECK-DAG: load i32, ptr %loaded
define ptx_kernel void @dereferenceable(ptr %out, i1 %c) nofree "nvvm.maxntid"="256" {
entry:
  %a = alloca [8192 x i32]
  %slot = alloca ptr
  %returned = call ptr @pick(ptr %a, ptr %out, i1 %c)
  store ptr %returned, ptr %slot
  %loaded = load ptr, ptr %slot, !dereferenceable !{i64 4}, !align !{i64 4}
  call void @llvm.assume(i1 true) ["dereferenceable"(ptr %a, i64 4)]
  br label %loop
loop:
  %sum = phi i32 [ 0, %entry ], [ %next, %loop ]
  %x = load i32, ptr %returned
  %y = load i32, ptr %loaded
  %both = add i32 %x, %y
  %next = add i32 %sum, %both
  %again = icmp slt i32 %next, 100
  br i1 %again, label %loop, label %end
end:
  store i32 %next, ptr %out
  ret void
}

declare void @llvm.lifetime.start.p0(i64, ptr)
declare void @llvm.lifetime.end.p0(i64, ptr)
declare void @fill(ptr captures(none)) nounwind willreturn memory(argmem: write)

; Two arrays take turns in one space, and their types say that they do not alias.
; CHECK-LABEL: @shared_space(
; CHECK: load i32, ptr %ints
; CHECK: store float 1.0{{.*}}, ptr %floats
define ptx_kernel void @shared_space(ptr %out, i1 %c) {
  %ints = alloca [8192 x i32]
  %floats = alloca [8192 x float]
  call void @llvm.lifetime.start.p0(i64 -1, ptr %ints)
  call void @fill(ptr %ints)
  %v = load i32, ptr %ints, !tbaa !{!1, !1, i64 0}
  call void @llvm.lifetime.end.p0(i64 -1, ptr %ints)
  call void @llvm.lifetime.start.p0(i64 -1, ptr %floats)
  store float 1.0, ptr %floats, !tbaa !{!2, !2, i64 0}
  br i1 %c, label %use, label %end
use:
  store i32 %v, ptr %out
  br label %end
end:
  call void @fill(ptr %floats)
  call void @llvm.lifetime.end.p0(i64 -1, ptr %floats)
  ret void
}

!0 = !{!"root"}
!1 = !{!"int", !0}
!2 = !{!"float", !0}
