; The printer shows each access, check and footprint, and changes nothing.
; RUN: %opt -passes='print<ptxguard-bounds>' -S %s -o %t.printed 2>&1 | FileCheck %s
; RUN: %opt -S %s | diff - %t.printed

; check-limit counts the accesses as the printer numbers them.
; RUN: %opt -passes='print<ptxguard-bounds><check-limit=2>' -disable-output %s 2>&1 | FileCheck %s --check-prefix=TWO
; RUN: %opt -passes='ptxguard<check-limit=0>' -S %s | not grep __ptxguard_fault
; RUN: %opt -passes='ptxguard<check-limit=4>' -S %s -o %t.four
; RUN: %opt -passes=ptxguard -S %s | diff - %t.four

; CHECK-LABEL: Bounds of 'k':
; CHECK-NEXT:    a fault is logged or printed, and stops one thread if asked
; CHECK:           write of 4 bytes in shared array 'tile'
; CHECK-NEXT:      proved: in bounds in every launch
; CHECK-NEXT:    access 1
; CHECK-NEXT:      %first = load i32, ptr %in
; CHECK-NEXT:      read of 4 bytes in the buffer of argument 1 ('in')
; CHECK-NEXT:      unchecked: this code has no bounds for its origin
; CHECK-LABEL: Bounds of 'k$checked':
; CHECK:         access 4
; CHECK-NEXT:      store i32 1, ptr %p
; CHECK-NEXT:      write of 4 bytes in the buffer of argument 2 ('out')
; CHECK-NEXT:      checked
; CHECK-NEXT:    branch
; CHECK-NEXT:      check of access 1, 2: bytes [0, 8)
; CHECK-NEXT:    branch
; CHECK-NEXT:      check of access 3: bytes [0, 4)
; CHECK-NEXT:    branch before the loop
; CHECK-NEXT:      check of access 4: bytes [0, 4), with a pointer aligned to 4, from {{.*}}, by 4 for (-1 + %n) more iterations
; CHECK-LABEL: Manifest of 'k':
; CHECK-NEXT:    entries: plain, checked, graph
; CHECK:         step 0 = argument 3 at byte 0, 64 bits
; CHECK:         footprint in pointer 0: bytes [0, 8) from step {{[0-9]+}}, which a proof covers

; TWO-LABEL:   Bounds of 'k$checked':
; TWO-COUNT-2:     unchecked: exempt, or past check-limit
; TWO-NEXT:      branch
; TWO-NEXT:        check of access 1, 2: bytes [0, 8)
; TWO-NEXT:    Manifest of 'k':

target triple = "nvptx64-nvidia-cuda"

@tile = addrspace(3) global [4 x i32] poison

define ptx_kernel void @k(ptr %in, ptr %out, i64 %n) {
entry:
  store i32 0, ptr addrspace(3) @tile
  %first = load i32, ptr %in
  %after = getelementptr i32, ptr %in, i64 1
  %second = load i32, ptr %after
  %slot = getelementptr i32, ptr addrspace(3) @tile, i32 %second
  store i32 %first, ptr addrspace(3) %slot
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %p = getelementptr i32, ptr %out, i64 %i
  store i32 1, ptr %p
  %next = add i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
