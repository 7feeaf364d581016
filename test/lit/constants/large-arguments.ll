; RUN: %opt -passes=ptxguard-demote-constants -S < %s -o %t.ll 2>&1 | FileCheck %s --check-prefix=WARN --implicit-check-not=warning
; RUN: FileCheck %s < %t.ll
; RUN: %opt -passes=ptxguard-demote-constants -S < %t.ll 2>&1 | diff %t.ll -
; RUN: llc -mcpu=sm_90 -mattr=+ptx81 %t.ll -o %t.ptx
; RUN: %if cuda %{ ptxas -arch=sm_90 %t.ptx -o %t.cubin %}
; RUN: %opt -passes='ptxguard-demote-constants<host-runtime=off>' -S %s 2>&1 | FileCheck %s --check-prefix=ALONE --implicit-check-not=noalias

; ALONE: the parameter space holds 32,764 bytes, but they cannot move to global memory: that needs the host runtime, which is turned off [ptxguard-unsupported]

target triple = "nvptx64-nvidia-cuda"

%Curve = type { ptr, [10000 x i32] }

; The manifest ends with the parameter, 1, its 40008 bytes and their alignment, 16.
; CHECK: @"reads$manifest" = weak_odr addrspace(1) constant {{.*}}\01\00\00\00\00\00\00\00H\9C\00\00\00\00\00\00\10\00\00\00\00\00\00\00" }
; Parameter 2 with 30000 bytes, then 0 with 25000.
; CHECK: @"fewest$manifest" = {{.*}}\02\00\00\00\00\00\00\000u\00\00\00\00\00\00\08\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\A8a\00\00\00\00\00\00\08\00\00\00\00\00\00\00" }

; WARN: warning: in reads: each launch copies argument 2 (40,008 bytes) to global memory: the kernel's arguments take 40,024 bytes and the parameter space holds 32,764 bytes [ptxguard-argument-moved]
; CHECK-LABEL: @reads(i32 %i, ptr noalias readonly align 16 dereferenceable(40008) "ptxguard-copy" %curve)
; CHECK-NOT: alloca %Curve
; CHECK: getelementptr i8, ptr %curve, i64 -8
; CHECK: call void @__ptxguard_refuse_launch()
; CHECK: call i32 @entry(ptr %curve, i32 %i)
define ptx_kernel void @reads(i32 %i, ptr byval(%Curve) align 16 %curve) {
  %x = call i32 @entry(ptr %curve, i32 %i)
  %out = load ptr, ptr %curve
  store i32 %x, ptr %out
  ret void
}

define i32 @entry(ptr %this, i32 %i) {
  %slot = alloca ptr
  store ptr %this, ptr %slot
  %curve = load ptr, ptr %slot
  %p = getelementptr %Curve, ptr %curve, i32 0, i32 1, i32 %i
  %x = load i32, ptr %p
  ret i32 %x
}

; WARN: warning: in writes:
; CHECK-LABEL: @writes(
; CHECK-NEXT: %curve.copy = alloca %Curve, align 8
; CHECK-NEXT: %late = alloca i32
; CHECK: call void @llvm.memcpy.p0.p0.i64(ptr align 8 %curve.copy, ptr align 8 %curve, i64 40008,
; CHECK: store ptr null, ptr %curve.copy
define ptx_kernel void @writes(ptr byval(%Curve) %curve) {
  store ptr null, ptr %curve
  %late = alloca i32
  ret void
}

; WARN: warning: in escapes:
; CHECK-LABEL: @escapes(
; CHECK: store ptr %curve.copy, ptr %out
define ptx_kernel void @escapes(ptr byval(%Curve) %curve, ptr %out) {
  store ptr %curve, ptr %out
  ret void
}

; WARN: warning: in grid_constant:
; CHECK-LABEL: @grid_constant(ptr noalias readonly align 8 {{.*}} %curve, ptr %out)
; CHECK: store ptr %curve, ptr %out
define ptx_kernel void @grid_constant(ptr byval(%Curve) align 8 "nvvm.grid_constant" %curve, ptr %out) {
  store ptr %curve, ptr %out
  ret void
}

; WARN: warning: in first_class:
; CHECK-LABEL: @first_class(ptr noalias readonly align 8 {{.*}} %curve, ptr %out)
; CHECK: %[[TABLE:.*]] = getelementptr inbounds i8, ptr %curve, i64 8
; CHECK: %[[ENTRY:.*]] = getelementptr inbounds i8, ptr %[[TABLE]], i64 12
; CHECK: load i32, ptr %[[ENTRY]], align 4
; CHECK: call void @llvm.memcpy.p0.p0.i64(ptr align 4 %out, ptr align 8 %[[TABLE]], i64 40000,
define ptx_kernel void @first_class(%Curve %curve, ptr %out) {
  %table = extractvalue %Curve %curve, 1
  %x = extractvalue [10000 x i32] %table, 3
  store [10000 x i32] %table, ptr %out
  store i32 %x, ptr %out
  ret void
}

; WARN: warning: in fewest: each launch copies argument 3 (30,000 bytes)
; WARN: warning: in fewest: each launch copies argument 1 (25,000 bytes)
; CHECK-LABEL: @fewest(ptr noalias readonly align 8 {{.*}} %a, ptr byval([20000 x i8]) %b, ptr noalias readonly align 8 {{.*}} %c, i32 %n)
define ptx_kernel void @fewest(ptr byval([25000 x i8]) %a, ptr byval([20000 x i8]) %b, ptr byval([30000 x i8]) %c, i32 %n) {
  ret void
}

; CHECK-LABEL: @just_fits(i32 %n, ptr byval([32760 x i8]) %a)
define ptx_kernel void @just_fits(i32 %n, ptr byval([32760 x i8]) %a) {
  ret void
}

; WARN: warning: in old_ptx: {{.*}} the parameter space holds 4,352 bytes
define ptx_kernel void @old_ptx(ptr byval([5000 x i8]) %a) "target-features"="+ptx78,+sm_90" {
  ret void
}
