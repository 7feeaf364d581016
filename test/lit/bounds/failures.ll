; The code that reports an exception gets no checks, and costs a kernel no entry.
; RUN: %opt -passes=ptxguard -pass-remarks=ptxguard -pass-remarks-missed=ptxguard -S %s -o %t 2>&1 \
; RUN:   | FileCheck %s --check-prefix=COUNT --implicit-check-not=warning
; RUN: FileCheck %s --implicit-check-not='@"add$proved"' < %t
; RUN: %opt -passes='default<O3>' -S %s | FileCheck %s --implicit-check-not='@"add$proved"'

target triple = "nvptx64-nvidia-cuda"

; COUNT-COUNT-3: access not checked: it only reports that its thread has failed
; CHECK-LABEL: define {{.*}} @julia_throw_boundserror_17(
; CHECK-NOT:     call {{.*}}@__ptxguard
; CHECK:       {{^}}}
define internal void @julia_throw_boundserror_17({ ptr, i32 } %state) noinline {
  %info = extractvalue { ptr, i32 } %state, 0
  %reason = getelementptr i8, ptr %info, i64 40
  store i64 1, ptr %reason
  call void @signal({ ptr, i32 } %state)
  call void @llvm.trap()
  unreachable
}

define internal void @signal({ ptr, i32 } %state) {
  %info = extractvalue { ptr, i32 } %state, 0
  %lock = getelementptr i8, ptr %info, i64 4
  %taken = cmpxchg ptr %lock, i32 0, i32 1 acq_rel acquire
  store i32 1, ptr %info
  call void asm "exit;", ""()
  ret void
}

; COUNT: add: 0 accesses proved, 2 checked (2 provable at launch, 0 only if the runtime has seen the allocation), 3 unchecked
define ptx_kernel void @add({ ptr, i32 } %state, { ptr addrspace(1), i64 } %values) {
  %data = extractvalue { ptr addrspace(1), i64 } %values, 0
  %length = extractvalue { ptr addrspace(1), i64 } %values, 1
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %i = zext i32 %t to i64
  %inside = icmp ult i64 %i, %length
  br i1 %inside, label %go, label %throw
throw:
  call void @julia_throw_boundserror_17({ ptr, i32 } %state)
  unreachable
go:
  %at = getelementptr i32, ptr addrspace(1) %data, i64 %i
  %old = load i32, ptr addrspace(1) %at
  %new = add i32 %old, 1
  store i32 %new, ptr addrspace(1) %at
  ret void
}

; What the user indexes on the way to a trap keeps its check, as does a pointer that is passed.
define internal void @log_and_stop(ptr %logs, i64 %i) noinline {
  %log = load ptr, ptr %logs
  %at = getelementptr i32, ptr %log, i64 %i
  store i32 1, ptr %at
  call void @llvm.trap()
  unreachable
}

; So does a function that a healthy thread calls too.
define internal void @note(ptr %logs) noinline {
  %log = load ptr, ptr %logs
  store i32 1, ptr %log
  ret void
}

; COUNT: logs: 0 accesses proved, 4 checked ({{.*}}), 0 unchecked
define ptx_kernel void @logs(ptr %logs, i64 %i, i1 %bad) {
  br i1 %bad, label %throw, label %go
throw:
  call void @note(ptr %logs)
  call void @log_and_stop(ptr %logs, i64 %i)
  unreachable
go:
  call void @note(ptr %logs)
  ret void
}
