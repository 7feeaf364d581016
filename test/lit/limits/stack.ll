; Cycles of calls get a check and a depth; other code is left alone.
; RUN: %opt -passes='print<ptxguard-stack>' -disable-output %s 2>&1 | FileCheck %s --check-prefix=PLAN --implicit-check-not=Kernel
; RUN: %opt -passes='print<ptxguard-stack><relocatable>' -disable-output %s 2>&1 | FileCheck %s --check-prefix=LINKED
; RUN: %opt -passes=ptxguard-guard-stack -S %s -o %t.ll
; RUN: FileCheck %s < %t.ll
; RUN: %opt -passes=ptxguard-guard-stack -S %t.ll | not grep -F 'deep$deep'
; RUN: %opt -passes=ptxguard -S %s | %llc -o /dev/null
; RUN: %opt -passes='ptxguard<stack=off>' -S %s | not grep stack_floor

; PLAN-DAG: Cycle of 'down': keeps 5072 bytes free, and counts its depth
; PLAN-DAG: Cycle of 'visit': keeps 3072 bytes free, and cannot count its depth
; PLAN-DAG: Kernel 'recurses' may recurse{{$}}
; LINKED:   Kernel 'leaves' may recurse in another file

target triple = "nvptx64-nvidia-cuda"

@table = addrspace(1) global ptr @visit

declare void @elsewhere()

; CHECK-LABEL: define internal i32 @"down$deep"(
; CHECK-SAME:    i32 [[DEPTH:%[0-9]+]])
; CHECK:         icmp ult i32 {{.*}}, 5072
; CHECK:         [[NEXT:%.*]] = add i32 [[DEPTH]], 1
; CHECK-NEXT:    call i32 @"down$deep"(i32 %less, i32 [[NEXT]])
define internal i32 @down(i32 %n) {
  %frame = alloca [1000 x i8]
  %done = icmp eq i32 %n, 0
  br i1 %done, label %end, label %again
again:
  %less = sub i32 %n, 1
  %below = call i32 @down(i32 %less)
  br label %end
end:
  %result = phi i32 [ 0, %0 ], [ %below, %again ]
  ret i32 %result
}

define internal void @visit(ptr %next) {
  call void %next(ptr %next)
  ret void
}

; CHECK-LABEL: define ptx_kernel void @recurses(
; CHECK:         store i32 {{.*}} @__ptxguard_stack_floor
; CHECK:         call i32 @"down$deep"(i32 %n, i32 1)
define ptx_kernel void @recurses(ptr %out, i32 %n) {
  %result = call i32 @down(i32 %n)
  store i32 %result, ptr %out
  ret void
}

; CHECK-LABEL: define ptx_kernel void @leaves(
; CHECK-NEXT:    call void @elsewhere()
define ptx_kernel void @leaves() {
  call void @elsewhere()
  ret void
}
