; Unusual IR must give a valid module that the back end accepts.
; RUN: %opt -passes='ptxguard-promote-locals<local-threshold=0;local-promoted=off>' -S %s -o %t.ll
; RUN: FileCheck %s < %t.ll
; RUN: %llc %t.ll -o /dev/null
; RUN: %opt -passes='ptxguard<local-threshold=0;warnings=off>,default<O2>' %s | %llc -o /dev/null

target triple = "nvptx64-nvidia-cuda"

; As Numba clears an array.
; CHECK-LABEL: @huge_zero_store(
; CHECK: call void @__ptxguard_pool_memset(ptr %a, i32 0, i64 800000)
define ptx_kernel void @huge_zero_store() noinline optnone {
  %a = alloca [200000 x float]
  store [200000 x float] zeroinitializer, ptr %a
  ret void
}

; Splitting the entry block must leave the later alloca static.
; CHECK-LABEL: @late_alloca(
; CHECK-NEXT: %late = alloca i32
define ptx_kernel void @late_alloca(ptr %out, i1 %c) noinline optnone {
  %a = alloca i32, i32 64
  %p = select i1 %c, ptr %a, ptr %out
  store volatile i32 1, ptr %p
  %late = alloca i32
  store volatile i32 2, ptr %late
  ret void
}

; CHECK-LABEL: @vector_of_pointers(
; CHECK: br i1 %logical
define ptx_kernel void @vector_of_pointers(<2 x i64> %offsets) {
  %a = alloca [64 x i32]
  %both = getelementptr i32, ptr %a, <2 x i64> %offsets
  %second = extractelement <2 x ptr> %both, i32 1
  store i32 0, ptr %second
  ret void
}

; CHECK-LABEL: @empty_and_unreachable(
; CHECK-NOT: alloca [64 x i32]
; CHECK: unreachable
define ptx_kernel void @empty_and_unreachable(ptr addrspace(4) %table) {
  %a = alloca [64 x i32]
  %none = alloca [0 x i32]
  %nothing = load {}, ptr %a
  store {} %nothing, ptr %a
  call void @llvm.memcpy(ptr %a, ptr %none, i64 0, i1 false)
  call void @llvm.memcpy(ptr %a, ptr addrspace(4) %table, i32 256, i1 false)
  call void @llvm.memset(ptr %a, i8 1, i1 true, i1 false)
  unreachable
dead:
  %self = getelementptr i8, ptr %self, i64 1
  %either = select i1 poison, ptr %self, ptr %a
  store i8 0, ptr %either
  br label %dead
}

define i32 @read(ptr %p) {
  %v = load i32, ptr %p
  ret i32 %v
}
define i32 @forward(ptr %p) {
  %v = musttail call i32 @read(ptr %p)
  ret i32 %v
}
define void @variadic(i32 %n, ...) {
  ret void
}

; CHECK-LABEL: @unusual_calls(
; CHECK: call i32 @forward.pooled(ptr %a,
; CHECK: call void (i32, ...) @variadic(i32 1, ptr %b)
; CHECK: call void @read(ptr %b, i32 0)
define ptx_kernel void @unusual_calls() noinline optnone {
  %a = alloca [64 x i32]
  %b = alloca [64 x i32]
  %v = call i32 @forward(ptr %a)
  call void (i32, ...) @variadic(i32 1, ptr %b)
  call void @read(ptr %b, i32 0)
  ret void
}

; The text shows no access, since the back end prints the brackets of a memory operand.
; CHECK-LABEL: @memory_operand(
; CHECK: store i32 1, ptr %a
; CHECK-NEXT: call i32 asm "ld.u32 $0, $1;", "=r,*m"(ptr elementtype(i32) %a)
define ptx_kernel void @memory_operand() noinline optnone {
  %a = alloca [64 x i32]
  store i32 1, ptr %a
  %v = call i32 asm "ld.u32 $0, $1;", "=r,*m"(ptr elementtype(i32) %a)
  ret void
}

; CHECK-LABEL: @through_alias(
; CHECK: call i32 @read.pooled{{.*}}(ptr %a,
define ptx_kernel void @through_alias() noinline optnone {
  %a = alloca [64 x i32]
  %v = call i32 @other_name(ptr %a)
  ret void
}
@other_name = alias i32 (ptr), ptr @read
