; A path that ends in a trap is no exit, though its reporter ends the thread first.
; RUN: %opt -passes=ptxguard-check-barriers -disable-output %s 2>&1 | FileCheck %s --implicit-check-not=warning

target triple = "nvptx64-nvidia-cuda"

define internal void @signal(ptr %flag) {
  store i32 1, ptr %flag
  call void asm "exit;", ""()
  ret void
}

define internal void @julia_throw_boundserror_17(ptr %flag) noinline {
  call void @signal(ptr %flag)
  call void @llvm.trap()
  unreachable
}

define ptx_kernel void @julia(ptr %flag, i32 %n, i1 %which) {
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %outside = icmp uge i32 %t, %n
  br i1 %outside, label %throw, label %divide
throw:
  call void @julia_throw_boundserror_17(ptr %flag)
  unreachable
divide:
  %zero = icmp eq i32 %t, 7
  br i1 %zero, label %report, label %go
report:
  br i1 %which, label %one, label %other
one:
  call void @signal(ptr %flag)
  br label %trap
other:
  call void asm "exit;", ""()
  br label %trap
trap:
  call void @llvm.trap()
  unreachable
go:
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  ret void
}

define internal void @panic(ptr %flag) cold noreturn {
  call void @signal(ptr %flag)
  unreachable
}

define ptx_kernel void @rust(ptr %flag, i32 %n) {
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %outside = icmp uge i32 %t, %n
  br i1 %outside, label %throw, label %go
throw:
  call void @panic(ptr %flag)
  unreachable
go:
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  ret void
}

; CHECK: warning: in leaves: {{.*}}[ptxguard-exit-before-barrier]
define ptx_kernel void @leaves(ptr %flag, i32 %n) {
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %outside = icmp uge i32 %t, %n
  br i1 %outside, label %leave, label %go
leave:
  call void @signal(ptr %flag)
  unreachable
go:
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  ret void
}

; A barrier still counts on the way to a trap.
; CHECK: warning: in waits_then_fails: {{.*}}[ptxguard-divergent-barrier]
define ptx_kernel void @waits_then_fails(ptr %flag, i32 %n) {
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %outside = icmp uge i32 %t, %n
  br i1 %outside, label %wait, label %go
wait:
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  br label %go
go:
  store i32 0, ptr %flag
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  call void @julia_throw_boundserror_17(ptr %flag)
  unreachable
}
