//===- ThrowingTest.cpp - A language that checks bounds itself ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The IR has the shape of Julia's: an array is a struct in a parameter, a
// failed check calls a reporter that ends the thread, and each access lies
// under inlined library code.
//
//===----------------------------------------------------------------------===//

#include "Executor/Device.h"
#include "ptxguard/ptxguard.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

using namespace ptxguard;
using testing::HasSubstr;
using testing::StartsWith;

namespace {

constexpr char Module[] = R"(
  target triple = "nvptx64-nvidia-cuda"
  %Array = type { ptr addrspace(1), i64 }
  @shmem = external addrspace(3) global [0 x i8]

  define linkonce_odr i64 @__ptxguard_index(i64 %index, i64, i32, ptr, i32) {
    ret i64 %index
  }
  define linkonce_odr void @__ptxguard_refused(ptr, i64, i32) {
    ret void
  }
  define internal void @julia_throw_boundserror_9({ ptr } %state) noinline {
    %flag = extractvalue { ptr } %state, 0
    store i32 1, ptr %flag
    call void asm "exit;", ""()
    call void @llvm.trap()
    unreachable
  }

  define ptx_kernel void @checked({ ptr } %state, %Array %a, i64 %i) {
    %global = extractvalue %Array %a, 0
    %data = addrspacecast ptr addrspace(1) %global to ptr
    %length = extractvalue %Array %a, 1
    %inside = icmp ult i64 %i, %length
    br i1 %inside, label %store, label %throw
  throw:
    %bad = call i64 @__ptxguard_index(i64 %i, i64 %length, i32 -1, ptr %data, i32 0)
    %meant = getelementptr i32, ptr %data, i64 %bad
    call void @__ptxguard_refused(ptr %meant, i64 4, i32 1)
    call void @julia_throw_boundserror_9({ ptr } %state)
    unreachable
  store:
    %at = getelementptr i32, ptr %data, i64 %i
    store i32 7, ptr %at
    ret void
  }

  define ptx_kernel void @tuple({ ptr } %state, %Array %a, i64 %i) {
    %inside = icmp ult i64 %i, 3
    br i1 %inside, label %done, label %throw
  throw:
    %bad = call i64 @__ptxguard_index(i64 %i, i64 3, i32 0, ptr null, i32 0)
    %meant = getelementptr i8, ptr null, i64 %bad
    call void @__ptxguard_refused(ptr %meant, i64 1, i32 0)
    call void @julia_throw_boundserror_9({ ptr } %state)
    unreachable
  done:
    ret void
  }

  define ptx_kernel void @stage({ ptr } %state, %Array %a, i64 %bytes) {
    %given = call i32 asm sideeffect "mov.u32 $0, %dynamic_smem_size;", "=r"()
    %wide = zext i32 %given to i64
    %fits = icmp ule i64 %bytes, %wide
    br i1 %fits, label %done, label %throw
  throw:
    call void @__ptxguard_refused(ptr addrspacecast (ptr addrspace(3) @shmem to ptr), i64 %bytes, i32 3)
    call void @julia_throw_boundserror_9({ ptr } %state)
    unreachable
  done:
    ret void
  }

  ; Element i of the two that follow the first.
  define ptx_kernel void @view({ ptr } %state, %Array %a, i64 %i) {
    %global = extractvalue %Array %a, 0
    %data = addrspacecast ptr addrspace(1) %global to ptr
    %length = extractvalue %Array %a, 1
    %own = call i64 @__ptxguard_index(i64 %i, i64 2, i32 0, ptr %data, i32 2)
    %moved = add i64 %own, 1
    %parents = call i64 @__ptxguard_index(i64 %moved, i64 %length, i32 -1, ptr %data, i32 0)
    %at = getelementptr i32, ptr %data, i64 %parents
    store i32 7, ptr %at
    ret void
  }

  define internal void @julia_put__5382(ptr addrspace(1) %data, i64 %i) noinline !dbg !6 {
    %at = getelementptr i32, ptr addrspace(1) %data, i64 %i
    store i32 7, ptr addrspace(1) %at, !dbg !12
    ret void
  }
  define ptx_kernel void @relay({ ptr } %state, %Array %a, i64 %i) {
    %data = extractvalue %Array %a, 0
    call void @julia_put__5382(ptr addrspace(1) %data, i64 %i)
    ret void
  }

  !llvm.dbg.cu = !{!0}
  !llvm.module.flags = !{!1}
  !0 = distinct !DICompileUnit(language: DW_LANG_Julia, file: !2, emissionKind: DebugDirectivesOnly)
  !1 = !{i32 2, !"Debug Info Version", i32 3}
  !2 = !DIFile(filename: "/home/me/put.jl", directory: ".")
  !3 = !DIFile(filename: "abstractarray.jl", directory: ".")
  !4 = !DIFile(filename: "/home/me/.julia/packages/LLVM/x1y2z/src/interop/base.jl", directory: ".")
  !5 = !DISubroutineType(types: !{})
  !6 = distinct !DISubprogram(name: "put!", file: !2, type: !5, unit: !0)
  !7 = distinct !DISubprogram(name: "setindex!;", file: !3, type: !5, unit: !0)
  !8 = distinct !DISubprogram(name: "macro expansion;", file: !4, type: !5, unit: !0)
  !10 = !DILocation(line: 3, scope: !6)
  !11 = !DILocation(line: 90, scope: !7, inlinedAt: !10)
  !12 = !DILocation(line: 39, scope: !8, inlinedAt: !11)
)";

std::string guarded(const char *Option) {
  ptxguard_input Input{"in.ll", Module, sizeof Module};
  const char *Options[] = {"arch=sm_90", "emit=ir", Option};
  ptxguard_result *Done = nullptr;
  ptxguard_compile(&Input, 1, Options, 3, &Done);
  EXPECT_STREQ(ptxguard_result_log(Done), "");
  std::string IR = ptxguard_result_output(Done, nullptr);
  ptxguard_result_free(Done);
  return IR;
}

/// Runs kernels on a matrix of 3 by 4.
class Machine {
public:
  explicit Machine(const char *Option = "inner-bounds=on")
      : Code(
            llvm::cantFail(exec::Program::compile(guarded(Option), "verify"))) {
    EXPECT_EQ(GPU.CUDA.MemAlloc(&Data, 1024), 0);
    Flag = Data + 512;
  }

  /// The message of the fault, "thrown" for the language's own exception, or
  /// "".
  std::string run(const char *Name, int64_t Last, unsigned SharedBytes = 0) {
    constexpr ptxguard_field Terms[] = {{"shape", "size"},
                                        {"shared-size", "shmem"}};
    ptxguard_front_end Julia{};
    Julia.struct_size = sizeof Julia;
    Julia.terms = Terms;
    Julia.term_count = std::size(Terms);
    Julia.hidden_first = Julia.index_base = Julia.column_major = 1;
    Julia.numbers_arguments = 1;
    ptxguard_kernel *Kernel = nullptr;
    EXPECT_EQ(ptxguard_kernel_open_for(&Julia, GPU.function(Name), &Kernel), 0);

    const int64_t Shape[] = {3, 4};
    ptxguard_array Matrix{sizeof Matrix,
                          "m",
                          1,
                          0,
                          0,
                          2,
                          Data,
                          4,
                          Shape,
                          nullptr,
                          ViewShape.data(),
                          ViewShape.size()};
    uint64_t Struct[] = {Data, 12};
    void *Parameters[] = {&Flag, Struct, &Last};
    ptxguard_launch_config Config{{1, 1, 1}, {1, 1, 1}, SharedBytes,
                                  nullptr,   nullptr,   0};
    auto &IsThrown = *reinterpret_cast<int32_t *>(Flag) = 0;
    EXPECT_EQ(ptxguard_launch_arrays(Kernel, &Config, Parameters, &Matrix, 1,
                                     nullptr),
              0);
    EXPECT_EQ(GPU.CUDA.CtxSynchronize(), 0) << GPU.Last;

    std::string Outcome = IsThrown ? "thrown" : "";
    if (ptxguard_fault *Fault = ptxguard_take_fault()) {
      Outcome += Fault->message;
      ptxguard_fault_free(Fault);
    }
    EXPECT_EQ(ptxguard_rearm(), 0);
    ptxguard_kernel_close(Kernel);
    return Outcome;
  }

  std::vector<int64_t> ViewShape;

private:
  exec::Program Code;
  exec::Device GPU{Code};
  host::CUdeviceptr Data = 0, Flag = 0;
};

TEST(Refusal, IsReportedInPlaceOfTheException) {
  for (const char *Option :
       {"inner-bounds=on", "inner-bounds=off", "opt-level=0"}) {
    Machine GPU(Option);
    EXPECT_EQ(GPU.run("checked", 11), "");
    EXPECT_THAT(GPU.run("checked", 12),
                StartsWith("index 13 is out of bounds for 12 elements\n"
                           "  out-of-bounds global write of argument 1 ('m'), "
                           "which has size (3, 4)\n"));
  }
}

TEST(Refusal, LeavesTheExceptionWhereBoundsAreNotChecked) {
  EXPECT_EQ(Machine("bounds=off").run("checked", 12), "thrown");
}

TEST(Refusal, NeedsNoMemory) {
  Machine GPU;
  EXPECT_EQ(GPU.run("tuple", 2), "");
  EXPECT_THAT(GPU.run("tuple", -1),
              StartsWith("index 0 is out of bounds for axis 1 with size 3\n"
                         "  out-of-bounds read of a collection\n"));
}

TEST(Refusal, OfAWholeArraySaysWhatItNeeds) {
  Machine GPU;
  EXPECT_EQ(GPU.run("stage", 32, 32), "");
  EXPECT_THAT(GPU.run("stage", 32),
              HasSubstr("no dynamic shared memory; give its size as shmem"));
  std::string Short = GPU.run("stage", 32, 16);
  EXPECT_THAT(Short, StartsWith("out-of-bounds shared use of byte 0"));
  EXPECT_THAT(Short, HasSubstr("needs 32 bytes of dynamic shared memory; give "
                               "at least that as shmem"));
}

TEST(View, HasAnIndexOfItsOwn) {
  Machine GPU;
  EXPECT_EQ(GPU.run("view", 1), "");
  EXPECT_THAT(GPU.run("view", 2),
              StartsWith("index 3 is out of bounds for axis 1 with size 2\n"
                         "  out-of-bounds global write of a view of argument 1 "
                         "('m'), which has size (3, 4)\n"));
  GPU.ViewShape = {2};
  EXPECT_THAT(
      GPU.run("view", 2),
      HasSubstr("element [3] of argument 1 ('m'), which has size (2,)"));
}

TEST(JuliaCode, IsReportedAtTheUsersLineUnderTheUsersName) {
  EXPECT_THAT(Machine().run("relay", 12),
              HasSubstr("  at /home/me/put.jl:3\n"
                        "  inside setindex! at abstractarray.jl:90\n"
                        "  inside macro expansion at base.jl:39\n"
                        "  in put!, block"));
}

} // namespace
