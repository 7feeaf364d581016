; The example at the head of RouteLaunches.cpp.
; RUN: opt -mtriple=%host -S %s -o %t.ll
; RUN: %opt -passes=ptxguard -S < %t.ll -o %t.once.ll
; RUN: FileCheck %s < %t.once.ll
; RUN: %opt -passes=ptxguard,ptxguard -S < %t.ll | diff - %t.once.ll
; RUN: %opt -passes='ptxguard<host-runtime=off>' -S %t.ll | not grep guarded
; RUN: %opt -mtriple=powerpc64-ibm-aix -passes=ptxguard -S %s 2>&1 | FileCheck %s --check-prefix=OTHER

; OTHER: warning: {{.*}}the host runtime was built for {{.*}} global memory is not checked
; OTHER-NOT: guarded

declare i32 @cudaMalloc(ptr, i64)
declare i32 @cudaProfilerStop()
declare i32 @cudatabase()

; CHECK-LABEL: define void @main(
; CHECK-NEXT: call i32 @cudaMalloc.guarded(ptr %p, i64 4)
; CHECK-NEXT: call i32 @cudaProfilerStop.guarded()
; CHECK-NEXT: call i32 @cudatabase()
define void @main(ptr %p) {
  call i32 @cudaMalloc(ptr %p, i64 4)
  call i32 @cudaProfilerStop()
  call i32 @cudatabase()
  ret void
}

; CHECK-LABEL: define internal i32 @cudaMalloc.guarded(
; CHECK-NEXT: call i32 @__ptxguard_v2_cudaMalloc(ptr %0, i64 %1, ptr @cudaMalloc, ptr @__ptxguard_v2_find)
; CHECK-NEXT: call void @__ptxguard_v2_poll()

; CHECK-LABEL: define internal i32 @cudaProfilerStop.guarded(
; CHECK-NEXT: call i32 @cudaProfilerStop()
; CHECK-NEXT: call void @__ptxguard_v2_poll()
