; A pointer keeps its origin through aggregates in registers, and through their phis.
; RUN: %opt -passes=ptxguard-check-bounds -pass-remarks=ptxguard -disable-output %s 2>&1 | FileCheck %s

target triple = "nvptx64-nvidia-cuda"

%Array = type { i64, { ptr } }

; CHECK: swap: 0 accesses proved, 1 checked (1 provable at launch, 0 only if the runtime has seen the allocation), 0 unchecked
define ptx_kernel void @swap(ptr %p, ptr %q, i64 %n) {
entry:
  %inner = insertvalue { ptr } poison, ptr %p, 0
  %a = insertvalue %Array poison, { ptr } %inner, 1
  %b0 = insertvalue %Array poison, ptr %q, 1, 0
  %b = insertvalue %Array %b0, i64 %n, 0
  br label %loop
loop:
  %front = phi %Array [ %a, %entry ], [ %back, %loop ]
  %back = phi %Array [ %b, %entry ], [ %front, %loop ]
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %part = extractvalue %Array %front, 1
  %data = extractvalue { ptr } %part, 0
  %element = getelementptr i8, ptr %data, i64 %i
  store i8 0, ptr %element
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %end
end:
  ret void
}
