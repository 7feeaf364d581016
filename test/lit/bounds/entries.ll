; The example at the head of CheckBounds.cpp, and which entries each kind of kernel gets.
; RUN: %opt -passes=ptxguard-check-bounds -S %s -o %t.ll
; RUN: FileCheck %s < %t.ll --implicit-check-not='ptx_kernel void'
; RUN: %llc %t.ll -o - | FileCheck %s --check-prefix=PTX
; RUN: %opt -passes='ptxguard<graph-entries=off>' -S %s | not grep -e '\$graph' -e __ptxguard_confirm

; A second run changes nothing, and neither does running the first again.
; RUN: %opt -passes=ptxguard -S < %s -o %t.once.ll
; RUN: %opt -passes=ptxguard -S < %s | diff - %t.once.ll
; RUN: %opt -passes=ptxguard,ptxguard -S < %s | diff - %t.once.ll

target triple = "nvptx64-nvidia-cuda"

@tile = internal addrspace(3) global [32 x i32] undef

; CHECK-DAG: @"k$manifest" = weak_odr addrspace(1) constant
; CHECK-DAG: @"mixed$manifest" = weak_odr addrspace(1) constant

; The plain entry cannot know the bounds of %out, and is what the host starts after a proof.
; CHECK-LABEL: define ptx_kernel void @k(ptr %out, i64 %i)
; CHECK-NEXT: getelementptr
; CHECK-NEXT: store
; CHECK-NEXT: ret
; PTX: .visible .entry k(
define ptx_kernel void @k(ptr %out, i64 %i) {
  %p = getelementptr i32, ptr %out, i64 %i
  store i32 0, ptr %p
  ret void
}

; A kernel whose objects the device knows has one entry, which can report by itself.
; CHECK-LABEL: define ptx_kernel void @alone()
; CHECK: br i1 {{.*}} label %fault
; CHECK: store
; CHECK: call void @__ptxguard_fault_kernel(
define ptx_kernel void @alone() {
  %i = load volatile i64, ptr addrspace(3) @tile
  %p = getelementptr i32, ptr addrspace(3) @tile, i64 %i
  store volatile i32 0, ptr addrspace(3) %p
  ret void
}

; CHECK-LABEL: define ptx_kernel void @mixed(ptr %index, ptr %out)
; CHECK-NOT: fault
; CHECK: ret void
define ptx_kernel void @mixed(ptr %index, ptr %out) "nvvm.maxntid"="128" {
  %i = load i64, ptr %index
  %p = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 0, ptr %p
  ret void
}

; A proof covers the read of the index, but not where it leads.
; CHECK-LABEL: define weak_odr ptx_kernel void @"mixed$proved"(
; CHECK-SAME: [[LIMITED:#[0-9]+]]
; CHECK-NOT: br i1
; CHECK: %i = load i64, ptr %index
; CHECK: br i1
; CHECK: store

; A graph's entry looks its argument up, and asks the host before it reports.
; CHECK-LABEL: define weak_odr ptx_kernel void @"k$graph"(ptr %out, i64 %i)
; CHECK: load {{.*}} @__ptxguard_state_v2
; CHECK: br i1 {{.*}}, label %[[ACCESS:.*]], label %confirm
; CHECK: [[ACCESS]]:
; CHECK: store i32 0
; CHECK: call {{.*}} @__ptxguard_confirm(
; CHECK: br i1 {{.*}}, label %[[ACCESS]], label %fault
; CHECK: call void @__ptxguard_fault_hosted(

; CHECK-LABEL: define weak_odr ptx_kernel void @"k$checked"(ptr %out, i64 %i, ptr byval([4 x i64]) align 8 %bounds)
; CHECK: [[FITS:%.*]] = and i1
; CHECK: br i1 [[FITS]], label %{{.*}}, label %fault
; CHECK: store i32 0
; CHECK: call void @__ptxguard_fault_hosted(
; PTX: .weak .entry k$checked(

; It takes no proof for granted.
; CHECK-LABEL: define weak_odr ptx_kernel void @"mixed$graph"(ptr %index, ptr %out)
; CHECK-SAME: [[LIMITED]]
; CHECK-COUNT-2: call {{.*}} @__ptxguard_confirm(

; CHECK-LABEL: define weak_odr ptx_kernel void @"mixed$checked"(
; CHECK-SAME: [[LIMITED]]
; CHECK: br i1
; CHECK: %i = load i64, ptr %index
; CHECK: br i1
; CHECK: store

; CHECK: attributes [[LIMITED]] = { "nvvm.maxntid"="128"
