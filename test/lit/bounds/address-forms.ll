; Addresses that are more than a pointer and an index. test/exec/IdiomsTest.cpp runs such code.
; RUN: %opt -passes='print<ptxguard-bounds>' -disable-output %s 2>&1 | FileCheck %s --check-prefix=PLAN --implicit-check-not=warning
; RUN: %opt -passes=ptxguard-check-bounds -S %s | FileCheck %s

target triple = "nvptx64-nvidia-cuda"

@keys = internal addrspace(3) global [128 x i32] undef

; PLAN-LABEL: Bounds of 'byte$checked'
; PLAN: atomic of 1 byte{{s?}} in the buffer of argument 1
define ptx_kernel void @byte(ptr %p) {
  %at = ptrtoint ptr %p to i64
  %down = and i64 %at, -4
  %word = inttoptr i64 %down to ptr
  %lane = and i64 %at, 3
  %bits = trunc i64 %lane to i32
  atomicrmw or ptr %word, i32 %bits monotonic
  ret void
}

; PLAN-LABEL: Bounds of 'overwrites$checked'
; PLAN: write of 4 bytes in the buffer of argument 1
define ptx_kernel void @overwrites(ptr %p) {
  %word = call ptr @llvm.ptrmask(ptr %p, i64 -4)
  store i32 0, ptr %word
  ret void
}

; PLAN-LABEL: Bounds of 'integer$checked'
; PLAN: write of 4 bytes in the buffer of argument 2
define ptx_kernel void @integer(i32 %i, i64 %base) {
  %offset = sext i32 %i to i64
  %sum = add i64 %offset, %base
  %p = inttoptr i64 %sum to ptr
  store i32 0, ptr %p
  ret void
}

; Either could be the address.
; PLAN-LABEL: Bounds of 'ambiguous$checked'
; PLAN-NOT: buffer of argument
; PLAN: write of 4 bytes in the buffer of the pointer read
define ptx_kernel void @ambiguous(i64 %a, i64 %b) {
  %sum = add i64 %a, %b
  %p = inttoptr i64 %sum to ptr
  store i32 0, ptr %p
  ret void
}

; The address wraps, and not only its check.
; CHECK-LABEL: @wraps(
; CHECK: %[[BYTES:.*]] = shl i32 %k, 2
; CHECK: %[[WIDE:.*]] = sext i32 %[[BYTES]] to i64
; CHECK: getelementptr i8, ptr {{.*}}@keys{{.*}}, i64 %[[WIDE]]
define ptx_kernel void @wraps(i32 %k) {
  %i = zext i32 %k to i64
  %end = getelementptr i32, ptr addrspace(3) @keys, i64 128
  %p = getelementptr i32, ptr addrspace(3) %end, i64 %i
  store volatile i32 0, ptr addrspace(3) %p
  ret void
}

; CHECK-LABEL: @fromStart(
; CHECK-NOT: sext
; CHECK: getelementptr i32, ptr addrspace(3) @keys, i64 %i
define ptx_kernel void @fromStart(i32 %k) {
  %i = zext i32 %k to i64
  %p = getelementptr i32, ptr addrspace(3) @keys, i64 %i
  store volatile i32 0, ptr addrspace(3) %p
  ret void
}
