; A function whose type changes can neither make nor take a `musttail` call.
; RUN: %opt -passes=ptxguard-demote-constants -S %s | FileCheck %s --implicit-check-not=musttail

target triple = "nvptx64-nvidia-cuda"

; CHECK: @table = addrspace(1)
@table = addrspace(4) constant [20000 x float] zeroinitializer
@scale = addrspace(4) constant float 1.0

; CHECK: define internal float @keeps_type(ptr addrspace(4) %p)
define internal float @keeps_type(ptr addrspace(4) %p) {
  %x = load float, ptr addrspace(4) %p
  ret float %x
}

; CHECK: define internal float @changes_type(ptr %p)
define internal float @changes_type(ptr addrspace(4) %p) {
  %x = load volatile float, ptr addrspace(4) %p
  %y = musttail call float @keeps_type(ptr addrspace(4) @scale)
  ret float %y
}

; CHECK: define float @caller(ptr addrspace(4) %unused)
define float @caller(ptr addrspace(4) %unused) {
  %x = musttail call float @changes_type(ptr addrspace(4) @table)
  ret float %x
}
