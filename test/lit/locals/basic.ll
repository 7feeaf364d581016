; The example at the head of PromoteLocals.cpp, through to PTX. Its kernel is optnone, which
; keeps the runtime out of line.
; RUN: %opt -passes=ptxguard-promote-locals -S %s -o %t.ll 2>&1 | FileCheck %s --check-prefix=WARN
; RUN: FileCheck %s < %t.ll
; RUN: %llc %t.ll -o - | FileCheck %s --check-prefix=PTX --implicit-check-not=.shared

; A second run changes nothing and says nothing.
; RUN: %opt -passes=ptxguard-promote-locals -S < %t.ll 2>&1 | tail -n +2 > %t.twice
; RUN: %opt -S < %t.ll | tail -n +2 | diff - %t.twice

; RUN: %opt -passes='ptxguard-promote-locals<bounds=off;local-promoted=off>' -S %s 2>&1 | FileCheck %s --check-prefix=BARE
; RUN: not %opt -passes='ptxguard-promote-locals<local-promoted=error>' -disable-output %s

; WARN: warning: in k: moved 'a' (32,768 bytes) to a pool in global memory: the frame of k was over the threshold of 16,384 bytes, and falls from 32,768 to 0 bytes a thread, which saves 8.2 GiB {{.*}} [ptxguard-local-promoted]
; WARN-NOT: warning

; BARE-NOT: warning
; BARE-NOT: ptxguard.access

target triple = "nvptx64-nvidia-cuda"

; CHECK: @__ptxguard_static_pool = internal addrspace(1) global [33563136 x i8] zeroinitializer, align 512
; The manifest ends with the 512 static pages, the 32768 bytes of a frame, and nothing else.
; CHECK: @"k$manifest" = {{.*}}@__ptxguard_static_pool{{.*}}c"\00\02\00\00\00\00\00\00\00\80\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00" }

; CHECK-LABEL: define ptx_kernel void @k(i64 %i)
; CHECK-SAME: [[KERNEL:#[0-9]+]]
; CHECK-NEXT: [[LEASE:%.*]] = call ptr @__ptxguard_acquire_slot({{.*}}@"k$manifest"{{.*}}, i64 32768, i32 0)
; CHECK: %frame = call i64 @__ptxguard_frame(ptr [[LEASE]], i64 32768)
; CHECK: @llvm.nvvm.read.ptx.sreg.laneid
; CHECK: %a = inttoptr i64 %frame to ptr, !ptxguard.object
; CHECK-NEXT: %p = getelementptr i32, ptr %a, i64 %i
; CHECK-NEXT: call void @llvm.sideeffect() [ "ptxguard.access"(ptr %p, i64 4, i32 1, i64 4) ]
; CHECK-NEXT: [[LOGICAL:%.*]] = ptrtoint ptr %p to i64
; CHECK-NEXT: [[SCALED:%.*]] = shl i64 [[LOGICAL]], 5
; CHECK-NEXT: [[PHYSICAL:%.*]] = getelementptr i8, ptr addrspace(1) %lane.origin, i64 [[SCALED]]
; CHECK-NEXT: store i32 1, ptr addrspace(1) [[PHYSICAL]], align 4, !ptxguard.internal
; CHECK: call void @__ptxguard_release_slot
; CHECK-NEXT: ret void

; PTX-LABEL: .entry k(
; PTX-NOT: .local
; PTX: st.global.b32
; PTX: ret;
define ptx_kernel void @k(i64 %i) memory(none) noinline optnone {
  %a = alloca [8192 x i32]
  %p = getelementptr i32, ptr %a, i64 %i
  store i32 1, ptr %p
  ret void
}

; CHECK-LABEL: define ptx_kernel void @at_threshold(i64 %i)
; CHECK-NEXT: alloca [4096 x i32]
; CHECK-NEXT: getelementptr
; CHECK-NEXT: store
; CHECK-NEXT: ret void
define ptx_kernel void @at_threshold(i64 %i) {
  %a = alloca [4096 x i32]
  %p = getelementptr i32, ptr %a, i64 %i
  store i32 1, ptr %p
  ret void
}

; CHECK: attributes [[KERNEL]] = { convergent noinline optnone "nvvm.maxntid"="1024" "ptxguard-must-finish" "ptxguard-pooled"="32768" }
