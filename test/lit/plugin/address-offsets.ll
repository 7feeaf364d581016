; The constant offset of an address goes into the inline PTX that takes it.
; RUN: %opt -passes='default<O2>' -ptxguard-bounds=off -S %s | FileCheck %s

target triple = "nvptx64-nvidia-cuda"

; CHECK-LABEL: @folded(
; CHECK: "ld.b32 $0, [$1+32];", "=r,l"(ptr %p)
; CHECK: "cp.async.cg.shared.global [$0+16], [$1+-8], 16;", "r,l"(i32 %s, ptr %p)
define void @folded(ptr %p, i32 %s) {
  %a = getelementptr inbounds i8, ptr %p, i64 32
  call i32 asm sideeffect "ld.b32 $0, [$1];", "=r,l"(ptr %a)
  %b = getelementptr i8, ptr %p, i64 -8
  %t = add i32 %s, 16
  call void asm sideeffect "cp.async.cg.shared.global [$0], [$1], 16;", "r,l"(i32 %t, ptr %b)
  ret void
}

; CHECK-LABEL: @kept(
; CHECK: "st.b64 [$0], $0;"
; CHECK: "ld.b32 $0, [$1+4];"
; CHECK: "ld.b32 $0, [$1]; prefetch.L2 [$1];"
; CHECK: "st.b32 [$0], 0;"
define void @kept(ptr %p) {
  %a = getelementptr i8, ptr %p, i64 32
  call void asm sideeffect "st.b64 [$0], $0;", "l"(ptr %a)
  call i32 asm sideeffect "ld.b32 $0, [$1+4];", "=r,l"(ptr %a)
  call i32 asm sideeffect "ld.b32 $0, [$1]; prefetch.L2 [$1];", "=r,l"(ptr %a)
  %far = getelementptr i8, ptr %p, i64 16777216
  call void asm sideeffect "st.b32 [$0], 0;", "l"(ptr %far)
  ret void
}
