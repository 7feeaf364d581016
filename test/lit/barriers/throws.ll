; A path that a front end marks as throwing is no exit, in a kernel or in its callee.
; RUN: %opt -passes=ptxguard-check-barriers -S %s -o %t.checked 2>&1 | FileCheck %s --implicit-check-not=warning
; RUN: %opt -S %s | diff - %t.checked

target triple = "nvptx64-nvidia-cuda"

define i1 @fails(i32 %t) {
  %bad = icmp eq i32 %t, 3
  br i1 %bad, label %throw, label %go
throw:
  ret i1 true, !annotation !{!"throws"}
go:
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  ret i1 false
}

define ptx_kernel void @throws(ptr %error) {
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %failed = call i1 @fails(i32 %t)
  %odd = trunc i32 %t to i1
  br i1 %odd, label %throw, label %go
throw:
  store i32 1, ptr %error, !annotation !{!"throws"}
  br label %end
go:
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  br label %end
end:
  ret void
}

; CHECK: warning: {{.*}}returns{{.*}}[ptxguard-exit-before-barrier]
define ptx_kernel void @returns() {
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %odd = trunc i32 %t to i1
  br i1 %odd, label %leave, label %go
leave:
  ret void, !annotation !{!"other"}
go:
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  ret void
}
