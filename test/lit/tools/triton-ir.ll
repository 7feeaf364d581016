; Triton's IR names no target, has short shared pointers, and may come from LLVM 23.
; REQUIRES: cuda
; RUN: ptxguard compile %s --arch sm_90 -o %t.ptx
; RUN: FileCheck %s < %t.ptx

target datalayout = "e-p3:32:32-p4:32:32-p5:32:32-p6:32:32-p7:32:32-p101:32:32-i64:64-i128:128-v16:16-v32:32-n16:32:64"

; The string and the comment, float 0.1, stay as they are.
; CHECK: text[8] = {102, 108, 111, 97, 116, 32, 48, 46}
@text = addrspace(1) constant [8 x i8] c"float 0."
@global_smem = external addrspace(3) global [0 x i8], align 16

; CHECK-LABEL: .entry k(
define ptx_kernel void @k(ptr addrspace(1) %0) {
; CHECK: st.volatile.shared.b32 [global_smem], %r
  store volatile ptr addrspace(3) @global_smem, ptr addrspace(3) @global_smem
; CHECK: b32 {{.*}}, 1036831949;
  store volatile float 1.000000e-01, ptr addrspace(1) %0
; CHECK: b32 {{.*}}, 1069066811;
  store volatile float f0x3FB8AA3B, ptr addrspace(1) %0
; CHECK: b32 {{.*}}, -8388608;
  store volatile float -inf, ptr addrspace(1) %0
; CHECK: b32 {{.*}}, 2143289344;
  store volatile float +qnan, ptr addrspace(1) %0
; CHECK: b32 {{.*}}, 2147483647;
  store volatile float +nan(0x3FFFFF), ptr addrspace(1) %0
; CHECK: b32 {{.*}}, -8388607;
  store volatile float -snan(0x1), ptr addrspace(1) %0
; CHECK: b16 {{.*}}, 0x2E66;
  store volatile half 9.997550e-02, ptr addrspace(1) %0
; CHECK: b16 {{.*}}, 0x3F33;
  store volatile bfloat 6.992180e-01, ptr addrspace(1) %0
; CHECK: b64 {{.*}}, 9218868437227405312;
  store volatile double +inf, ptr addrspace(1) %0
  ret void
}
