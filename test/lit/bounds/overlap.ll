; The loads that two shared atomics depend on are both issued before the first
; check of an index, so that their latencies overlap.
; RUN: %opt -passes=ptxguard-check-bounds -S %s | FileCheck %s

target triple = "nvptx64-nvidia-cuda"

@bins = internal addrspace(3) global [256 x i32] undef

; CHECK-LABEL: define {{.*}} @count(
; CHECK:       %second = load
; CHECK:       atomicrmw
; CHECK:       atomicrmw
define ptx_kernel void @count(ptr %values) {
  %first = load i32, ptr %values
  %a = getelementptr i32, ptr addrspacecast (ptr addrspace(3) @bins to ptr), i32 %first
  atomicrmw add ptr %a, i32 1 monotonic
  %next = getelementptr i32, ptr %values, i32 1
  %second = load i32, ptr %next
  %b = getelementptr i32, ptr addrspacecast (ptr addrspace(3) @bins to ptr), i32 %second
  atomicrmw add ptr %b, i32 1 monotonic
  ret void
}

; CHECK-LABEL: define {{.*}} @acquire(
; CHECK:       atomicrmw
; CHECK:       %second = load
; CHECK:       atomicrmw
define ptx_kernel void @acquire(ptr %values) {
  %first = load i32, ptr %values
  %a = getelementptr i32, ptr addrspacecast (ptr addrspace(3) @bins to ptr), i32 %first
  atomicrmw add ptr %a, i32 1 acquire
  %next = getelementptr i32, ptr %values, i32 1
  %second = load i32, ptr %next
  %b = getelementptr i32, ptr addrspacecast (ptr addrspace(3) @bins to ptr), i32 %second
  atomicrmw add ptr %b, i32 1 monotonic
  ret void
}

; CHECK-LABEL: define {{.*}} @aliased(
; CHECK:       atomicrmw
; CHECK:       %second = load
; CHECK:       atomicrmw
define ptx_kernel void @aliased(ptr %values, ptr %other) {
  %first = load i32, ptr %values
  %a = getelementptr i32, ptr addrspacecast (ptr addrspace(3) @bins to ptr), i32 %first
  atomicrmw add ptr %a, i32 1 monotonic
  store i32 0, ptr %other
  %next = getelementptr i32, ptr %values, i32 1
  %second = load i32, ptr %next
  %b = getelementptr i32, ptr addrspacecast (ptr addrspace(3) @bins to ptr), i32 %second
  atomicrmw add ptr %b, i32 1 monotonic
  ret void
}
