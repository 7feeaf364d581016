; The printer shows each plan and changes nothing.
; RUN: %opt -passes='print<ptxguard-locals><local-threshold=1000>' -S %s -o %t.printed 2>&1 | FileCheck %s --match-full-lines
; RUN: %opt -S %s | diff - %t.printed
; RUN: %opt -passes='print<ptxguard-locals>' -disable-output %s 2>&1 | FileCheck %s --check-prefix=DEFAULT --implicit-check-not=moves

target triple = "nvptx64-nvidia-cuda"

declare void @unknown(ptr)

define void @helper(ptr %q) {
  store i8 1, ptr %q
  ret void
}

; DEFAULT: frame: 9000 bytes, then 9000, with a threshold of 16384
; CHECK:      Locals of 'k':
; CHECK-NEXT:   frame: 9000 bytes, then 2000, with a threshold of 1000
; CHECK-NEXT:   a thread may wait for: nobody
; CHECK-NEXT:   'table' in 'k', 4000 bytes: moves, interleaved at offset 0
; CHECK-NEXT:   'passed' in 'k', 3000 bytes: moves, contiguous at offset 0
; CHECK-NEXT:     because of call void @unknown(ptr %passed)
; CHECK-NEXT:   'pinned' in 'k', 2000 bytes: stays, its address must be local
; CHECK-NEXT:     because of %local = addrspacecast ptr %pinned to ptr addrspace(5)
; CHECK-NEXT:   pool: 7008 bytes a thread
; CHECK-NEXT:   translates store i8 1, ptr %q, align 1
; CHECK-NEXT:     after checking the tag, since other addresses arrive too
; CHECK-NEXT:   copies 'helper'
define ptx_kernel void @k(ptr %p) {
  %table = alloca [4000 x i8]
  %passed = alloca [3000 x i8]
  %pinned = alloca [2000 x i8]
  %local = addrspacecast ptr %pinned to ptr addrspace(5)
  call void @unknown(ptr %passed)
  call void @helper(ptr %table)
  call void @helper(ptr %p)
  ret void
}
