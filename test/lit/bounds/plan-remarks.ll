; -Rpass-analysis says how each access is checked.
; RUN: %opt -passes=ptxguard-check-bounds -pass-remarks-analysis=ptxguard -disable-output %s 2>&1 | FileCheck %s

target triple = "nvptx64-nvidia-cuda"

@tile = internal addrspace(3) global [64 x i32] poison

; CHECK: k.cu:1:1: access is in bounds in every launch
; CHECK-DAG: k.cu:2:1: access shares a check with its neighbours
; CHECK-DAG: k.cu:3:1: access shares a check with its neighbours
; CHECK-DAG: k.cu:4:1: an earlier check, or the range of its index, covers this access
; CHECK-DAG: k.cu:5:1: all iterations are checked once, before the loop
define void @f(i64 %i, i64 %n) !dbg !3 {
entry:
  store i32 0, ptr addrspace(3) @tile, !dbg !DILocation(line: 1, column: 1, scope: !3)
  %p = getelementptr i32, ptr addrspace(3) @tile, i64 %i
  %q = getelementptr i32, ptr addrspace(3) %p, i64 1
  %a = load i32, ptr addrspace(3) %p, !dbg !DILocation(line: 2, column: 1, scope: !3)
  store i32 %a, ptr addrspace(3) %q, !dbg !DILocation(line: 3, column: 1, scope: !3)
  br label %loop
loop:
  %j = phi i64 [ 0, %entry ], [ %next, %loop ]
  store i32 1, ptr addrspace(3) %p, !dbg !DILocation(line: 4, column: 1, scope: !3)
  %r = getelementptr i32, ptr addrspace(3) @tile, i64 %j
  store i32 2, ptr addrspace(3) %r, !dbg !DILocation(line: 5, column: 1, scope: !3)
  %next = add i64 %j, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

!llvm.module.flags = !{!0}
!llvm.dbg.cu = !{!1}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: !2, emissionKind: LineTablesOnly)
!2 = !DIFile(filename: "k.cu", directory: "/")
!3 = distinct !DISubprogram(name: "f", file: !2, unit: !1, spFlags: DISPFlagDefinition)
