; The printer shows each verdict and changes nothing.
; RUN: %opt -passes='print<ptxguard-barriers>' -S %s -o %t.printed 2>&1 | FileCheck %s --match-full-lines
; RUN: %opt -S %s | diff - %t.printed

target triple = "nvptx64-nvidia-cuda"

define void @sync() {
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  ret void
}

; CHECK:      Barriers of 'k':
; CHECK-NEXT:   block: at most 256 threads, at most 256 wide
; CHECK-NEXT:   warp barrier at @k
; CHECK-NEXT:     waits across: lane
; CHECK-NEXT:     control differs by: warp
; CHECK-NEXT:     quiet: all that it waits for reach it together
; CHECK-NEXT:   block barrier at @sync from @k
; CHECK-NEXT:     waits across: lane, warp
; CHECK-NEXT:     control differs by: warp
; CHECK-NEXT:     divergent-barrier: threads part at the branch at @k
; CHECK-NEXT:       through icmp, which differs by warp
; CHECK-NEXT:       through %tid.x, which differs by lane, warp
; CHECK-NEXT:   counted barrier at @k
; CHECK:        shortfall at @k: 32 of 64 threads arrive
define ptx_kernel void @k(ptr %p) "nvvm.maxntid"="256" {
  %x = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %first = icmp ult i32 %x, 32
  br i1 %first, label %some, label %all
some:
  call void @llvm.nvvm.bar.warp.sync(i32 -1)
  call void @sync()
  call void @llvm.nvvm.barrier.cta.sync.count(i32 1, i32 64)
  br label %all
all:
  store i32 0, ptr %p
  ret void
}

; CHECK:      Barriers of 'neighbours':
; CHECK:        race across the barrier at @sync from @neighbours
; CHECK-NEXT:     written at @neighbours
; CHECK-NEXT:     read by another block at @neighbours
define ptx_kernel void @neighbours(ptr %p) {
  %x = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %width = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %start = mul i32 %block, %width
  %i = add i32 %start, %x
  %own = getelementptr i32, ptr %p, i32 %i
  store i32 1, ptr %own
  call void @sync()
  %next = getelementptr i32, ptr %own, i32 1
  load volatile i32, ptr %next
  ret void
}
