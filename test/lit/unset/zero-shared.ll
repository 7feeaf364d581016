; Julia declares a shared array as zero, though nothing clears it.
; RUN: %opt -passes=ptxguard-check-unset-reads -disable-output %s 2>&1 | FileCheck %s --implicit-check-not=warning:

; CHECK: warning: {{.*}}shared array 'sums', which nothing has set

target triple = "nvptx64-nvidia-cuda"

@sums = internal addrspace(3) global [128 x i8] zeroinitializer
@cleared = internal addrspace(3) global [128 x i8] zeroinitializer

define ptx_kernel void @k(ptr %out) {
  store i32 0, ptr addrspace(3) @cleared
  %set = load i32, ptr addrspace(3) @cleared
  %unset = load i32, ptr addrspace(3) @sums
  %both = add i32 %set, %unset
  store i32 %both, ptr %out
  ret void
}
