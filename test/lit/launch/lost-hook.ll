; A function whose hook does not fit is called as it is, with a warning.
; RUN: %opt -mtriple=%host -passes=ptxguard -S %s -o %t.ll 2>&1 \
; RUN:   | FileCheck %s --check-prefix=SAID --implicit-check-not=warning:
; RUN: FileCheck %s < %t.ll

; SAID: warning: in main: the host runtime does not see calls of 'cudaMalloc', since its type is that of no CUDA that ptxguard knows; {{.*}} [ptxguard-unsupported]
declare i32 @cudaMalloc(ptr, i64, i32)
; SAID: warning: {{.*}} 'cudaGraphAddNode', since its type is that of no CUDA
declare i32 @cudaGraphAddNode(ptr)
; SAID: warning: {{.*}} 'cudaLaunchKernel_v9', since it is a form that ptxguard does not know
declare i32 @cudaLaunchKernel_v9(ptr)
; SAID: warning: {{.*}} 'cudaFree', since it is declared weak
declare extern_weak i32 @cudaFree(ptr)
; SAID: warning: {{.*}} 'cudaFreeHost', since its type is that of no CUDA
declare i32 @cudaFreeHost(...)
; These two need no hook.
declare i32 @cudaMallocArray(ptr)
declare extern_weak i32 @cudaEventRecord_ptsz(ptr)

; CHECK-LABEL: define void @main(
; CHECK: call i32 @cudaFree(ptr %p)
; CHECK-LABEL: define internal i32 @cudaMalloc.guarded(
; CHECK-NEXT: call i32 @cudaMalloc(ptr %0, i64 %1, i32 %2)
define void @main(ptr %p) {
  call i32 @cudaMalloc(ptr %p, i64 4, i32 0)
  call i32 @cudaGraphAddNode(ptr %p)
  call i32 @cudaLaunchKernel_v9(ptr %p)
  call i32 @cudaFree(ptr %p)
  call i32 (...) @cudaFreeHost(ptr %p)
  call i32 @cudaMallocArray(ptr %p)
  call i32 @cudaEventRecord_ptsz(ptr %p)
  ret void
}
