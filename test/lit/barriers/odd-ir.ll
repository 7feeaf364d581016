; Shapes that no CUDA front end emits neither stop the pass nor hide a mistake, and the module is
; left as it was.
; RUN: %opt -passes=ptxguard-check-barriers -S %s -o %t.after 2>&1 | FileCheck %s --implicit-check-not=warning
; RUN: opt -S %s | diff - %t.after
; RUN: %opt -passes=ptxguard-check-barriers -mtriple=x86_64 -disable-output %s 2>&1 | count 0

target triple = "nvptx64-nvidia-cuda"

; CHECK: warning: in irreducible: {{.*}}[ptxguard-divergent-barrier]
define ptx_kernel void @irreducible(i1 %again) {
  %x = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %odd = trunc i32 %x to i1
  br i1 %odd, label %a, label %b
a:
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  br label %b
b:
  br i1 %again, label %a, label %end
end:
  ret void
}

define ptx_kernel void @unreachableCycle() {
  ret void
dead:
  %self = add i32 %self, 1
  %c = icmp eq i32 %self, 0
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  br i1 %c, label %dead, label %dead
}

define ptx_kernel void @computedJump(ptr %target) {
  indirectbr ptr %target, [label %only]
only:
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  store ptr blockaddress(@computedJump, %only), ptr %target
  ret void
}

; CHECK: warning: in wideCondition: {{.*}}[ptxguard-exit-before-barrier]
define ptx_kernel void @wideCondition() "nvvm.maxntid"="0,x" {
  %x = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %wide = zext i32 %x to i256
  switch i256 %wide, label %end [i256 1, label %wait]
wait:
  call void asm sideeffect "bar.sync 0; shfl.sync; bar.red; vote.sync $9", ""()
  br label %end
end:
  ret void
}

; Numba clears each local array with one store, which SROA would take minutes to split.
; CHECK: warning: in hugeArray: {{.*}}[ptxguard-divergent-barrier]
define ptx_kernel void @hugeArray() {
  %array = alloca [200000 x float]
  store [200000 x float] zeroinitializer, ptr %array
  %copy = load [200000 x float], ptr %array
  %x = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %odd = trunc i32 %x to i1
  br i1 %odd, label %wait, label %end
wait:
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  br label %end
end:
  ret void
}

; CHECK: warning: in wait: {{.*}}[ptxguard-exit-before-barrier]
@otherName = alias void (), ptr @wait
define void @wait() {
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  ret void
}
define ptx_kernel void @throughAlias() {
  %x = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %odd = trunc i32 %x to i1
  br i1 %odd, label %wait, label %end
wait:
  call void @otherName()
  br label %end
end:
  ret void
}
