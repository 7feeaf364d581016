; What the optimiser may not do to code whose accesses are yet to be checked.
; RUN: %opt -passes='default<O2>' -S %s | FileCheck %s --implicit-check-not='!mmra'
; RUN: %opt -passes='default<O0>' -S %s | FileCheck %s
; RUN: %opt -passes='default<O2>' -print-after=inferattrs -disable-output %s 2>&1 \
; RUN:   | FileCheck %s --check-prefix=TAGS

target triple = "nvptx64-nvidia-cuda"

declare align 4 dereferenceable(4) ptr @element(i32) memory(none) nounwind willreturn

; A reference that is past the end may exist, as long as nothing reads it.
; CHECK-LABEL: define {{.*}} @declared_reference(
; CHECK: br i1 %wanted
; CHECK: load i32
define i32 @declared_reference(i32 %i, i1 %wanted) {
entry:
  %r = call ptr @element(i32 %i)
  br i1 %wanted, label %read, label %end
read:
  %x = load i32, ptr %r
  br label %end
end:
  %result = phi i32 [ 0, %entry ], [ %x, %read ]
  ret i32 %result
}

; CHECK-LABEL: define {{.*}} @loaded_reference(
; CHECK: br i1 %wanted
; CHECK: load i32
define i32 @loaded_reference(ptr %p, i1 %wanted) {
entry:
  %r = load ptr, ptr %p, !dereferenceable !{i64 4}, !align !{i64 4}
  br i1 %wanted, label %read, label %end
read:
  %x = load i32, ptr %r
  br label %end
end:
  %result = phi i32 [ 0, %entry ], [ %x, %read ]
  ret i32 %result
}

; CHECK-LABEL: define {{.*}} @through_null(
; CHECK: call void @__ptxguard_fault_kernel(
define ptx_kernel void @through_null() {
  %variable = alloca ptr
  store ptr null, ptr %variable
  %p = load ptr, ptr %variable
  store i32 1, ptr %p
  ret void
}

; The tags that keep lines apart share no prefix, so the store stays ordered before the release.
; TAGS: store i32 1, ptr %data, {{.*}}!mmra ![[DATA:[0-9]+]]
; TAGS: store atomic {{.*}}!mmra ![[FLAG:[0-9]+]]
; TAGS: ![[DATA]] = !{!"ptxguard.place.2",
; TAGS: ![[FLAG]] = !{!"ptxguard.place.3",
define void @publish(ptr %data, ptr %flag) !dbg !3 {
  store i32 1, ptr %data, !dbg !DILocation(line: 2, scope: !3)
  store atomic i32 1, ptr %flag release, align 4, !dbg !DILocation(line: 3, scope: !3)
  ret void
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "evidence.cu", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "publish", file: !1, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
