; The verdicts, and that neither the printer nor the pass changes the module.
; RUN: %opt -passes='print<ptxguard-unset>' -S %s -o %t.printed 2>&1 | FileCheck %s --implicit-check-not=cleared
; RUN: %opt -passes=ptxguard-check-unset-reads -S %s -o %t.checked 2>&1 | FileCheck %s --check-prefix=WARN --implicit-check-not=warning:
; RUN: opt -S %s -o %t.stock
; RUN: diff %t.stock %t.printed
; RUN: diff %t.stock %t.checked

; RUN: %opt -passes='ptxguard<barriers=off;bounds=off>' -disable-output %s 2>&1 | FileCheck %s --check-prefix=WARN
; RUN: %opt -passes='ptxguard-check-unset-reads<unset-read=off>' -disable-output %s 2>&1 | count 0
; RUN: not %opt -passes='ptxguard-check-unset-reads<unset-read=error>' -disable-output %s 2>&1 | grep "error: .*'unset'"
; RUN: sed 's/nvptx64-nvidia-cuda/x86_64-unknown-linux-gnu/' %s | %opt -passes=ptxguard-check-unset-reads -disable-output 2>&1 | count 0

target triple = "nvptx64-nvidia-cuda"

@staged = internal addrspace(3) global [4 x i32] undef

declare void @elsewhere(ptr)

; CHECK-LABEL: Arrays of 'k':
; CHECK-NEXT:    local array 'unset'
; CHECK-NEXT:      unset-read: read at @get from @k
; CHECK-NEXT:    local array 'automatic'
; CHECK-NEXT:      unset-read: read at @k
; CHECK-NEXT:    local array 'escaped'
; CHECK-NEXT:      quiet: a write may come before each read
; CHECK-NEXT:    local array 'ignored'
; CHECK-NEXT:      quiet: no unset value is known to be used
; CHECK-NEXT:    local array 'overrun'
; CHECK-NEXT:      quiet: nothing is known to read it
; CHECK-NEXT:    shared array 'staged'
; CHECK-NEXT:      quiet: code that is not followed may set it
; WARN: warning: in get: this reads local array 'unset', which nothing has set
; WARN: warning: in k: this reads local array 'automatic', which nothing has set
define ptx_kernel void @k(ptr %out) {
  %unset = alloca [4 x i32]
  %cleared = alloca [4 x i32]
  store [4 x i32] zeroinitializer, ptr %cleared
  %automatic = alloca [4 x i32]
  store [4 x i32] zeroinitializer, ptr %automatic, !annotation !{!"auto-init"}
  %escaped = alloca [4 x i32]
  %ignored = alloca [4 x i32]
  %overrun = alloca [4 x i32]
  call void @elsewhere(ptr %escaped)
  %a = call i32 @get(ptr %unset)
  store volatile i32 %a, ptr %out
  %b = call i32 @get(ptr %cleared)
  store volatile i32 %b, ptr %out
  %c = load i32, ptr %automatic
  store volatile i32 %c, ptr %out
  %d = load i32, ptr %escaped
  store volatile i32 %d, ptr %out
  %e = load volatile i32, ptr %ignored
  %past = getelementptr i32, ptr %overrun, i64 4
  %f = load i32, ptr %past
  store volatile i32 %f, ptr %out
  %g = load i32, ptr addrspace(3) @staged
  store volatile i32 %g, ptr %out
  ret void
}

define i32 @get(ptr %from) {
  %value = load i32, ptr %from
  ret i32 %value
}
