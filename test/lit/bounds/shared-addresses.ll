; A 32-bit shared address has the bounds of its array, unless another array's address is part of it.
; RUN: %opt -passes=ptxguard-check-bounds -pass-remarks=ptxguard -disable-output %s 2>&1 | FileCheck %s

target triple = "nvptx64-nvidia-cuda"

@front = internal addrspace(3) global [64 x i32] undef
@back = internal addrspace(3) global [64 x i32] undef

; CHECK: moved: 0 accesses proved, 1 checked {{.*}}, 0 unchecked
define ptx_kernel void @moved(i32 %i) {
  %f = call i32 asm "{ .reg .u64 t; cvta.to.shared.u64 t, $1; cvt.u32.u64 $0, t; }", "=r,l"(ptr addrspacecast (ptr addrspace(3) @front to ptr))
  %at = add i32 %f, %i
  call void asm sideeffect "st.shared.u32 [$0], 0;", "r"(i32 %at)
  ret void
}

; CHECK: swapped: 0 accesses proved, 0 checked {{.*}}, 1 unchecked
define ptx_kernel void @swapped(i32 %i) {
  %f = call i32 asm "{ .reg .u64 t; cvta.to.shared.u64 t, $1; cvt.u32.u64 $0, t; }", "=r,l"(ptr addrspacecast (ptr addrspace(3) @front to ptr))
  %b = call i32 asm "{ .reg .u64 t; cvta.to.shared.u64 t, $1; cvt.u32.u64 $0, t; }", "=r,l"(ptr addrspacecast (ptr addrspace(3) @back to ptr))
  %at = add i32 %f, %i
  %apart = sub i32 %b, %f
  %other = add i32 %at, %apart
  call void asm sideeffect "st.shared.u32 [$0], 0;", "r"(i32 %other)
  ret void
}

; The optimiser makes this of `base + i + 16`.
; CHECK: folded: 0 accesses proved, 1 checked {{.*}}, 0 unchecked
define ptx_kernel void @folded(i32 %i) {
  %at = add i32 %i, add (i32 ptrtoint (ptr addrspace(3) @front to i32), i32 16)
  call void asm sideeffect "st.shared.u32 [$0], 0;", "r"(i32 %at)
  ret void
}
