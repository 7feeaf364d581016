; The printer shows each access, check and footprint, and changes nothing.
; RUN: %opt -passes='print<ptxguard-bounds>' -S %s -o %t.printed 2>&1 | FileCheck %s
; RUN: %opt -S %s | diff - %t.printed

; check-limit counts the accesses as the printer numbers them.
; RUN: %opt -passes='print<ptxguard-bounds><check-limit=2>' -disable-output %s 2>&1 | FileCheck %s --check-prefix=TWO
; RUN: %opt -passes='ptxguard<check-limit=0>' -S %s | not grep __ptxguard_fault
; RUN: %opt -passes='ptxguard<check-limit=4>' -S %s -o %t.four
; RUN: %opt -passes=ptxguard -S %s | diff - %t.four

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
