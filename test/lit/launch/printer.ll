; The printer says how each CUDA call is routed, and changes nothing.
; REQUIRES: x86_64
; RUN: %opt -passes='print<ptxguard-host>' -S %s -o %t.printed 2>&1 | FileCheck %s --match-full-lines
; RUN: %opt -S %s | diff - %t.printed

; CHECK:      CUDA calls:
; CHECK-NEXT:   'cudaFree': goes through __ptxguard_v2_cudaFree; faults are polled for after it
; CHECK-NEXT:   'cudaProfilerStop': needs no hook; faults are polled for after it
; CHECK-NEXT:   'cudaFreeHost': not seen, since it is declared weak

target triple = "x86_64-pc-linux-gnu"

declare i32 @cudaFree(ptr)
declare i32 @cudaProfilerStop()
declare extern_weak i32 @cudaFreeHost(ptr)

define void @f(ptr %p) {
  call i32 @cudaFree(ptr %p)
  call i32 @cudaProfilerStop()
  call i32 @cudaFreeHost(ptr %p)
  ret void
}
