; The printer shows each verdict and changes nothing.
; RUN: %opt -passes='print<ptxguard-constants><constant-limit=1000>' -S %s -o %t.printed 2>&1 | FileCheck %s --match-full-lines
; RUN: %opt -S %s | diff - %t.printed
; RUN: %opt -passes='print<ptxguard-constants><host-runtime=off>' -disable-output %s 2>&1 | FileCheck %s --check-prefix=FITS --implicit-check-not=moves

target triple = "nvptx64-nvidia-cuda"

; FITS: Constant bank: 3300 bytes, then 3300, of 65536
; FITS-COUNT-3: stays: it fits
; CHECK:      Constant bank: 3300 bytes, then 700, of 1000
; CHECK-NEXT:   'huge': 2000 bytes, uniform reads weigh 0
; CHECK-NEXT:     moves: larger than the bank
; CHECK-NEXT:   'scattered': 600 bytes, uniform reads weigh 0, mostly indexed per thread
; CHECK-NEXT:     moves: what stays is worth more
; CHECK-NEXT:   'uniform': 600 bytes, uniform reads weigh 16
; CHECK-NEXT:     stays: it fits
; CHECK-NEXT:   'foreign': 100 bytes, uniform reads weigh 0
; CHECK-NEXT:     pinned: defined in another module
@huge = addrspace(4) constant [2000 x i8] zeroinitializer
@scattered = addrspace(4) constant [600 x i8] zeroinitializer
@uniform = addrspace(4) constant [600 x i8] zeroinitializer
@foreign = external addrspace(4) constant [100 x i8]

; FITS: they cannot move: that needs the host runtime, which is turned off
; CHECK-NEXT: Parameters of 'k': 40000 bytes of 32764
; CHECK-NEXT:   argument 1 moves: 40000 bytes
define ptx_kernel void @k(ptr byval([40000 x i8]) %large) {
  %lane = call i32 asm "mov.u32 $0, %laneid;", "=r"()
  %p = getelementptr i8, ptr addrspace(4) @scattered, i32 %lane
  load i8, ptr addrspace(4) %p
  load i8, ptr addrspace(4) @uniform
  ret void
}
