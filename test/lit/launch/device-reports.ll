; Which modules can print a report without the host runtime.
; DEFINE: %{prints} = FileCheck %s --check-prefix=PRINTS
; DEFINE: %{traps} = FileCheck %s --check-prefix=TRAPS --implicit-check-not=@vprintf --implicit-check-not=@__assertfail \
; DEFINE:   --implicit-check-not='store volatile ptr'
; RUN: %opt -passes=ptxguard -S %s | %{prints}
; RUN: %opt -passes='ptxguard<device-reports=off>' -S %s | %{traps}
; RUN: %opt -passes='ptxguard-check-bounds<device-reports=off>' -S %s | %{traps}

; The default pipeline is clang's.
; RUN: %opt -passes='default<O2>' -S %s | %{traps}
; RUN: %opt -passes='default<O2>' -ptxguard-locals=off -S %s | %{prints}
; RUN: %opt -passes='default<O2>' -ptxguard-host-runtime=off -S %s | %{prints}
; RUN: %opt -passes='default<O2>' -ptxguard-device-reports=on -S %s | %{prints}

target triple = "nvptx64-nvidia-cuda"

; PRINTS: call i32 @vprintf(
; PRINTS: call void @__assertfail(
; TRAPS: call void @llvm.trap(
define ptx_kernel void @k(i64 %i) {
  %frame = alloca [8192 x i32]
  %p = getelementptr i32, ptr %frame, i64 %i
  store volatile i32 0, ptr %p
  ret void
}
