; A front end says how a stride follows from an extent. What makes no sense is ignored.
; RUN: sed 's/PRODUCT/8,1/' %s | %opt -passes=ptxguard-check-barriers -disable-output 2>&1 | FileCheck %s
; DEFINE: %{quiet} = %opt -passes=ptxguard-check-barriers -disable-output 2>&1 | FileCheck %s --allow-empty --check-prefix=QUIET
; RUN: sed 's/PRODUCT//' %s | %{quiet}
; RUN: sed 's/PRODUCT/8,0/' %s | %{quiet}
; RUN: sed 's/PRODUCT/8,2/' %s | %{quiet}
; RUN: sed 's/PRODUCT/8,3/' %s | %{quiet}
; RUN: sed 's/PRODUCT/8,1,x/' %s | %{quiet}

; CHECK: warning: {{.*}} [ptxguard-cross-block-barrier]
; QUIET-NOT: {{.}}

target triple = "nvptx64-nvidia-cuda"

; Writes its row by the extent, and reads the next by the stride.
define ptx_kernel void @k(ptr %a, i64 %columns, i64 "ptxguard-product"="PRODUCT" %stride) {
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %row = zext i32 %block to i64
  %start = mul i64 %row, %columns
  %mine = getelementptr i64, ptr %a, i64 %start
  store i64 1, ptr %mine
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  %next = add i64 %row, 1
  %offset = mul i64 %next, %stride
  %theirs = getelementptr i8, ptr %a, i64 %offset
  %value = load i64, ptr %theirs
  %beside = getelementptr i64, ptr %mine, i64 1
  store i64 %value, ptr %beside
  ret void
}
