// An ignore list leaves the same accesses unchecked whether or not they are inlined.
// REQUIRES: cuda
// RUN: rm -rf %t && mkdir -p %t/lib && cd %t && cp %S/Inputs/vendor.cuh lib && cp %s main.cu
// RUN: %stock --cuda-device-only -O2 -gline-tables-only -Xclang -disable-llvm-passes -S -emit-llvm main.cu -o main.ll
// DEFINE: %{lines} = grep -E 'remark.*not checked' | cut -d: -f2,3 | sort -u | tr -d ' ' | paste -s
// DEFINE: %{guard} = %opt main.ll -ptxguard-ignorelist=list -pass-remarks-missed=ptxguard -disable-output
// DEFINE: %{unchecked} = %{guard} -passes='default<O0>' 2>&1 | %{lines} > O0 && \
// DEFINE:   %{guard} -passes='default<O2>' 2>&1 | %{lines} | diff - O0 && cat O0

#include "lib/vendor.cuh"

#line 100
__device__ int table[8];
__device__ void mine(int *out, int i) { out[i + 5] = 2; }
__device__ int look(const int *in, int i) { return in[i]; }

__global__ void kernel(int *out, int *other, int i) {
  out[i] = 3;
  atomicAdd(&other[i], 1);
  vendor::put<2>(out, i);
  vendor::put<3>(other, i);
  vendor::count(out, i + 1);
  mine(other, i);
  out[i + 9] = look(table, i);
  if (threadIdx.x < 5) __syncthreads();
}

#ifdef LOOP
__device__ void sum(int *__restrict__ total, const int *in, int n) {
  for (int i = 0; i < n; ++i) *total += in[i];
}
__global__ void loop(int *total, const int *in, int n) { sum(total, in, n); }
#endif

// An access that the optimiser moves out of a loop loses its place.
// RUN: echo 'fun:sum' > list
// RUN: %clang --cuda-device-only -S -O3 -DLOOP main.cu -o /dev/null -mllvm -ptxguard-ignorelist=list -Rpass=ptxguard 2>&1 \
// RUN:   | grep 'loop(.* 0 checked'

// A header, with the library code that it calls. The list is as Windows saves it.
// RUN: printf '\357\273\277# theirs\r\n src : lib/*  # all of it\r\n' > list
// RUN: %{unchecked} | FileCheck %s --check-prefix=HEADER
// HEADER: {{^[^[:space:]]*}}vendor.cuh:2 {{[^[:space:]]*}}vendor.cuh:4{{$}}

// A kernel, but not the user's functions that it calls.
// RUN: echo 'fun:_Z6kernel*' > list && %{unchecked} | FileCheck %s --check-prefix=KERNEL
// RUN: echo 'fun:kernel(int*, int*, int)' > list && %{unchecked} | FileCheck %s --check-prefix=KERNEL
// KERNEL: {{^}}main.cu:105 main.cu:106 main.cu:111{{$}}

// RUN: printf 'fun:vendor::put\nfun:mine\n[address]\nfun:*\n[warnings]\nfun:look\n' > list
// RUN: %{unchecked} | FileCheck %s --check-prefix=NAMES
// NAMES: {{^[^[:space:]]*}}vendor.cuh:2 main.cu:101{{$}}

// RUN: echo 'fun:vendor::put<3>' > list
// RUN: %{guard} -passes='default<O2>' -pass-remarks=ptxguard 2>&1 | grep ', 1 unchecked'

// RUN: printf 'mainfile:main.cu\nsrc:*.cu=sanitize\nfun:count=sanitize\n' > list
// RUN: %{unchecked} | FileCheck %s --check-prefix=KEPT
// KEPT: {{^[^[:space:]]*}}vendor.cuh:2{{$}}

// RUN: echo 'global:tab*' > list && %{unchecked} | grep -x main.cu:102

// Sections choose the warnings.
// RUN: printf '[bounds]\nfun:kernel\n[unset-read]\nfun:kernel\n' > list
// RUN: %{guard} -passes=ptxguard 2>&1 | grep ptxguard-divergent-barrier
// RUN: printf '[*-barrier]\nfun:kernel\n' > list
// RUN: %{guard} -passes=ptxguard 2>&1 | count 0

// A second run changes nothing.
// RUN: echo 'fun:*' > list
// RUN: %opt -passes='ptxguard<ignorelist=list>' -S < main.ll > once.ll
// RUN: %opt -passes='ptxguard<ignorelist=list>' -S < once.ll | diff - once.ll

// RUN: echo 'src:lib/*' > list
// RUN: %clang --cuda-device-only -S main.cu -o /dev/null -mllvm -ptxguard-ignorelist=list 2>&1 | FileCheck %s --check-prefix=LINES
// LINES: warning: the src: lines of the ignore list match nothing without line tables

// DEFINE: %{refused} = not %{guard} -passes=ptxguard 2>&1 | grep
// RUN: printf '\nkernel:a\n' > list && %{refused} "list:2: expected .* not 'kernel:a'"
// RUN: printf '#\n\nfun:a[\n' > list && %{refused} 'list:3: malformed glob'
// RUN: printf '\r\n[bounds\r\n' > list && %{refused} 'list:2: malformed section'
// RUN: echo 'fun:a=sanitise' > list && %{refused} "list:1: unknown category 'sanitise'"
// RUN: rm list && %{refused} "cannot read ignorelist 'list': No such file"
