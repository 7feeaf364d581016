; An argument stays if the kernel relies on its being in the parameter space.
; RUN: %opt -passes=ptxguard-demote-constants -S %s -o %t.ll 2>&1 | FileCheck %s
; RUN: %opt -S %s | diff - %t.ll

target triple = "nvptx64-nvidia-cuda"

; CHECK: warning: in by_ptx: {{.*}} cannot move to global memory: the kernel converts an address in one to the parameter space
define ptx_kernel void @by_ptx(ptr byval([40000 x i8]) %a) {
  %in = call i64 asm "cvta.to.param.u64 $0, $1;", "=l,l"(ptr %a)
  ret void
}

; CHECK: warning: in by_cast: {{.*}} the kernel converts an address
define ptx_kernel void @by_cast(ptr byval([40000 x i8]) %a) {
  %in = addrspacecast ptr %a to ptr addrspace(101)
  ret void
}
