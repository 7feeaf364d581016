; The graph entry where the checked one cannot serve as its model, and what is never confirmed.
; RUN: %opt -passes=ptxguard -S %s | FileCheck %s
; RUN: %opt -passes=ptxguard -pass-remarks=ptxguard -disable-output %s 2>&1 | FileCheck %s --check-prefix=ON
; RUN: %opt -passes='ptxguard<graph-entries=off>' -pass-remarks=ptxguard -disable-output %s 2>&1 | FileCheck %s --check-prefix=OFF
; ON: full: {{.*}} 1 checked (0 provable at launch, 1 only if {{.*}} 0 unchecked
; OFF: full: {{.*}} 0 checked {{.*}} 1 unchecked

target triple = "nvptx64-nvidia-cuda"

@tile = internal addrspace(3) global [32 x i32] undef

; CHECK-NOT: @"full$checked"
define ptx_kernel void @full(ptr %out, ptr byval([32752 x i8]) align 4 %rest) {
  store i32 0, ptr %out
  ret void
}

; CHECK-LABEL: define weak_odr ptx_kernel void @"full$graph"(ptr %out, ptr byval([32752 x i8]) align 4 %rest)
; CHECK: call {{.*}} @__ptxguard_confirm(
; CHECK: call void @__ptxguard_fault_hosted(

; CHECK-LABEL: define weak_odr ptx_kernel void @"staged$graph"(
; CHECK: call {{.*}} @__ptxguard_confirm(
; CHECK-NOT: @__ptxguard_confirm(
; CHECK-LABEL: define weak_odr ptx_kernel void @"staged$checked"(
; CHECK-NOT: @__ptxguard_confirm(
; CHECK: {{^[}]}}
define ptx_kernel void @staged(ptr %in) {
  %i = load i32, ptr %in
  %p = getelementptr i32, ptr addrspace(3) @tile, i32 %i
  store volatile i32 0, ptr addrspace(3) %p
  ret void
}
