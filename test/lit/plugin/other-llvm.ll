; Another release of LLVM is told what is wrong, where it would otherwise crash.
; REQUIRES: other-llvm
; RUN: not %other-opt -load-pass-plugin=%plugin -passes=ptxguard -disable-output %s 2>&1 \
; RUN:   | FileCheck %s -DOWN=%llvm-major
; CHECK: error: the ptxguard plugin was built for LLVM [[OWN]] and was loaded into {{.*}}; use clang++-[[OWN]] or opt-[[OWN]]

target triple = "nvptx64-nvidia-cuda"
