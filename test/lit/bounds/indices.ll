; A marked index is proved or checked, and leaves nothing else behind.
; RUN: %opt -passes='print<ptxguard-bounds><inner-bounds=on>' -disable-output %s 2>%t.log
; RUN: FileCheck %s < %t.log
; RUN: %opt -passes='ptxguard<inner-bounds=on>' -S %s -o %t.once 2>&1 | FileCheck %s --check-prefix=BAD
; RUN: not grep -e '@__ptxguard_index' -e 'call.*llvm.annotation' %t.once
; RUN: %opt -passes='ptxguard<inner-bounds=on>' -S < %t.once > %t.twice
; RUN: %opt -S < %t.once | diff - %t.twice

; Without the option, the mark is an ordinary function.
; RUN: %opt -passes='print<ptxguard-bounds>' -disable-output %s 2>&1 | not grep 'index on axis'

; RUN: sed 's/i32 %flags/i1 %flags/; s/i32 0)/i1 0)/' %s | \
; RUN:   %opt -passes='ptxguard<inner-bounds=on>' -disable-output 2>&1 | FileCheck %s --check-prefix=TYPE
; TYPE: warning: {{.*}}__ptxguard_index has to be called directly, as i64 (i64, i64, i32, ptr, i32) [ptxguard-unsupported]

target triple = "nvptx64-nvidia-cuda"

@bins = addrspace(3) global [8 x i32] poison

define linkonce_odr i64 @__ptxguard_index(i64 %index, i64 %extent, i32 %axis, ptr %array, i32 %flags) {
  ret i64 %index
}

; A launch decides this index, so a proved one runs the kernel as it was written.
; CHECK-LABEL: Bounds of 'direct':
; CHECK-NOT:     index on axis
; CHECK-LABEL: Bounds of 'direct$graph':
; CHECK-LABEL: Bounds of 'direct$checked':
; CHECK:         index on axis 0 of the buffer of argument 1 ('out')
define ptx_kernel void @direct(ptr %out, i64 %n) {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %wide = zext i32 %thread to i64
  %i = call i64 @__ptxguard_index(i64 %wide, i64 %n, i32 0, ptr %out, i32 0)
  %p = getelementptr i32, ptr %out, i64 %i
  store i32 0, ptr %p
  ret void
}

; The check of an index from memory stands for that of its address.
; CHECK-LABEL: Bounds of 'gather$proved':
; CHECK:         index on axis 0 of the buffer of argument 2 ('out')
; CHECK-NEXT:    checked
; CHECK:         write of 4 bytes in the buffer of argument 2 ('out')
; CHECK-NEXT:    proved: in bounds in the launches that start this entry
; CHECK:         index on axis 0 of shared array 'bins'
; CHECK-NEXT:    checked
; CHECK:         write of 4 bytes in shared array 'bins'
; CHECK-NEXT:    proved: in bounds in every launch
define ptx_kernel void @gather(ptr %keys, ptr %out, i64 %n) {
  %key = load i64, ptr %keys
  %i = call i64 @__ptxguard_index(i64 %key, i64 %n, i32 0, ptr %out, i32 0)
  %p = getelementptr i32, ptr %out, i64 %i
  store i32 0, ptr %p
  %bins = addrspacecast ptr addrspace(3) @bins to ptr
  %j = call i64 @__ptxguard_index(i64 %key, i64 8, i32 0, ptr %bins, i32 0)
  %q = getelementptr i32, ptr %bins, i64 %j
  store i32 0, ptr %q
  ret void
}

; BAD: warning: {{.*}}its mark needs a constant axis{{.*}} [ptxguard-unsupported]
define ptx_kernel void @varying(ptr %out, i64 %n, i32 %axis) {
  %i = call i64 @__ptxguard_index(i64 0, i64 %n, i32 %axis, ptr %out, i32 0)
  %p = getelementptr i32, ptr %out, i64 %i
  store i32 0, ptr %p
  ret void
}

; CHECK-LABEL: Manifest of 'direct':
; CHECK-NEXT:    entries: plain, checked, graph; a proved launch starts the plain one
