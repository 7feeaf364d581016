; Both ways of setting an option take the same values, and name a bad one.
; RUN: %opt -passes='ptxguard<bounds=off;warnings=error>' -disable-output %s
; RUN: %opt -ptxguard-bounds=off -passes=ptxguard -disable-output %s
; RUN: not %opt -passes='ptxguard<bounds=maybe>' -disable-output %s 2>&1 | FileCheck %s
; RUN: not %opt -ptxguard-bounds=maybe -passes=ptxguard -disable-output %s 2>&1 | FileCheck %s
; RUN: not clang -fpass-plugin=%plugin %if llvm-21 %{ -fplugin=%plugin %} \
; RUN:   -mllvm -ptxguard-bounds=maybe -S -o %t %s 2>&1 | FileCheck %s
; CHECK: ptxguard option 'bounds' takes on or off, not 'maybe'

; RUN: not %opt -passes='ptxguard<bonds>' -disable-output %s 2>&1 | FileCheck %s -check-prefix=NAME
; NAME: unknown ptxguard option 'bonds'; did you mean 'bounds'?

target triple = "nvptx64-nvidia-cuda"
