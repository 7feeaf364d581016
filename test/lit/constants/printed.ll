; The bank holds what the back end prints: here 29 bytes.
; RUN: %llc %s -o - | FileCheck %s --implicit-check-not=.const
; RUN: %opt -passes='ptxguard-demote-constants<constant-limit=29>' -disable-output %s 2>&1 | count 0
; RUN: %opt -passes='ptxguard-demote-constants<constant-limit=28>' -disable-output %s 2>&1 | count 1

target triple = "nvptx64-nvidia-cuda"

; CHECK: .const .align 16 .b8 vector[12];
@vector = addrspace(4) constant <3 x float> zeroinitializer
; CHECK: .const .align 1 .b8 empty;
@empty = addrspace(4) constant [0 x i8] zeroinitializer
; CHECK: .const .align 1 .b8 unused[16];
@unused = internal addrspace(4) constant [16 x i8] zeroinitializer
@unused_and_private = private addrspace(4) constant [16 x i8] zeroinitializer
