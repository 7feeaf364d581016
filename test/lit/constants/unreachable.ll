; In unreachable code an address may be an offset from itself, and have no object.
; RUN: %opt -passes=ptxguard-demote-constants -S %s | FileCheck %s

target triple = "nvptx64-nvidia-cuda"

; CHECK: @table = addrspace(1)
@table = addrspace(4) constant [20000 x float] zeroinitializer

; CHECK: %x = load float, ptr %p, align 4{{$}}
define void @cycle(i1 %which) {
  ret void
dead:
  %self = getelementptr i8, ptr %self, i64 4
  %p = select i1 %which, ptr %self, ptr addrspacecast (ptr addrspace(4) @table to ptr)
  %x = load float, ptr %p
  br label %dead
}
