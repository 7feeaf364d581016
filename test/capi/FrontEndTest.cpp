//===- FrontEndTest.cpp - Tests of the C API for other languages ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The front end here is like Julia's: indices from 1, column-major arrays
// inside structs, and a hidden first argument.
//
//===----------------------------------------------------------------------===//

#include "Executor/Device.h"
#include "ptxguard/ptxguard.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

using namespace ptxguard;
using testing::ElementsAre;
using testing::HasSubstr;

namespace {

/// `poke(matrix, at)` stores at a linear index through the library's
/// `setindex!`. `relay` leaves that to a function that is not inlined.
constexpr char Poke[] = R"(
  target triple = "nvptx64-nvidia-cuda"
  define ptx_kernel void @_Z4poke5Array(ptr %state, ptr byval({i64, ptr}) %0, i64 %at, ptr %scratch) !dbg !5 {
    %field = getelementptr i8, ptr %0, i64 8
    %data = load ptr, ptr %field
    %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
    %wide = zext i32 %tid to i64
    %i = add i64 %at, %wide
    %element = getelementptr i32, ptr %data, i64 %i
    store i32 7, ptr %element, !dbg !9
    store i32 1, ptr %state, !dbg !10
    store i32 1, ptr %scratch, !dbg !11
    ret void
  }
  define internal void @put(ptr %data, i64 %at) noinline {
    %element = getelementptr i32, ptr %data, i64 %at
    store i32 7, ptr %element
    ret void
  }
  define ptx_kernel void @relay(ptr %state, ptr byval({i64, ptr}) %0, i64 %at, ptr %scratch) {
    %field = getelementptr i8, ptr %0, i64 8
    %data = load ptr, ptr %field
    call void @put(ptr %data, i64 %at)
    ret void
  }
  define linkonce_odr i64 @__ptxguard_index(i64 %index, i64, i32, ptr, i32) {
    ret i64 %index
  }
  define ptx_kernel void @marked(ptr %state, ptr byval({i64, ptr}) %0, i64 %at, ptr %scratch) {
    %field = getelementptr i8, ptr %0, i64 8
    %data = load ptr, ptr %field
    %i = call i64 @__ptxguard_index(i64 %at, i64 3, i32 0, ptr %data, i32 0)
    %j = call i64 @__ptxguard_index(i64 1, i64 4, i32 1, ptr %data, i32 0)
    %element = getelementptr [3 x i32], ptr %data, i64 %j, i64 %i
    store i32 7, ptr %element
    ret void
  }
  !llvm.dbg.cu = !{!0}
  !llvm.module.flags = !{!1}
  !0 = distinct !DICompileUnit(language: DW_LANG_Julia, file: !2, emissionKind: DebugDirectivesOnly)
  !1 = !{i32 2, !"Debug Info Version", i32 3}
  !2 = !DIFile(filename: "/home/me/poke.jl", directory: ".")
  !3 = !DIFile(filename: "/depot/CUDA/array.jl", directory: ".")
  !4 = !DISubroutineType(types: !{})
  !5 = distinct !DISubprogram(name: "poke", file: !2, type: !4, unit: !0)
  !6 = distinct !DISubprogram(name: "setindex!", file: !3, type: !4, unit: !0)
  !8 = !DILocation(line: 3, scope: !5)
  !9 = !DILocation(line: 90, scope: !6, inlinedAt: !8)
  !10 = !DILocation(line: 4, scope: !5)
  !11 = !DILocation(line: 5, scope: !5)
)";

constexpr const char *Depot[] = {"/depot"};
constexpr ptxguard_field JuliaTerms[] = {{"early-return", "i > n && return"},
                                         {"thread-index", "threadIdx()"}};
constexpr ptxguard_field JuliaNames[] = {{"_Z4poke5Array", "poke"},
                                         {"shmem", "staged"}};
/// It has a hidden argument at each end, to stand for Triton too.
constexpr ptxguard_front_end Julia = {sizeof Julia,
                                      Depot,
                                      1,
                                      JuliaTerms,
                                      2,
                                      JuliaNames,
                                      2,
                                      /*hidden_first=*/1,
                                      /*hidden_last=*/1,
                                      /*index_base=*/1,
                                      /*column_major=*/1,
                                      /*numbers_arguments=*/0,
                                      /*blocks_per_program=*/0};

using Result =
    std::unique_ptr<ptxguard_result, decltype(&ptxguard_result_free)>;

Result compile(const ptxguard_front_end &For, std::string_view IR,
               const char *Emit) {
  ptxguard_input Input{"in.ll", IR.data(), IR.size()};
  const char *Options[] = {"arch=sm_90", "inner-bounds=on", Emit};
  ptxguard_result *Done = nullptr;
  ptxguard_compile_for(&For, &Input, 1, Options, 3, &Done);
  return {Done, ptxguard_result_free};
}

using Fault = std::unique_ptr<ptxguard_fault, decltype(&ptxguard_fault_free)>;
using Numbers = std::vector<int64_t>;

Numbers indexOf(const Fault &F) {
  return F->index ? Numbers(F->index, F->index + F->array->rank) : Numbers();
}

class OtherLanguage : public testing::Test {
protected:
  void SetUp() override {
    open("_Z4poke5Array");
    ASSERT_EQ(GPU.CUDA.MemAlloc(&Data, 1024), 0);
    State = Scratch = Data + 512;
    // A launch runs only when the test waits.
    host::standin::settings().Stalled = true;
  }
  void TearDown() override {
    host::standin::settings() = {};
    ptxguard_kernel_close(Kernel);
    EXPECT_EQ(ptxguard_take_fault(), nullptr);
  }
  void open(const char *Name) {
    ptxguard_kernel_close(Kernel);
    ASSERT_EQ(ptxguard_kernel_open_for(&Julia, GPU.function(Name), &Kernel), 0)
        << ptxguard_last_error();
  }

  ptxguard_array matrix(const Numbers &Shape) const {
    return {sizeof(ptxguard_array),
            "m",
            1,
            8,
            0,
            uint32_t(Shape.size()),
            Data,
            4,
            Shape.data(),
            nullptr,
            nullptr,
            0};
  }
  /// Without \p Arrays, through ptxguard_launch().
  int launch(const std::vector<ptxguard_array> &Arrays, int64_t At) {
    uint64_t Struct[] = {0, Data};
    void *Parameters[] = {&State, Struct, &At, &Scratch};
    if (Arrays.empty())
      return ptxguard_launch(Kernel, &Config, Parameters, nullptr, 0, nullptr);
    return ptxguard_launch_from(Site, Kernel, &Config, Parameters,
                                Arrays.data(), Arrays.size(), nullptr);
  }
  void poke(const Numbers &Shape, int64_t At) {
    ASSERT_EQ(launch({matrix(Shape)}, At), 0) << ptxguard_last_error();
  }
  Fault wait() {
    EXPECT_EQ(GPU.CUDA.CtxSynchronize(), 0) << GPU.Last;
    return {ptxguard_take_fault(), ptxguard_fault_free};
  }

  exec::Program Code = llvm::cantFail(exec::Program::compile(
      ptxguard_result_output(compile(Julia, Poke, "emit=ir").get(), nullptr),
      "verify"));
  exec::Device GPU{Code};
  ptxguard_kernel *Kernel = nullptr;
  const ptxguard_frame *Site = nullptr;
  ptxguard_launch_config Config{{1, 1, 1}, {1, 1, 1}, 0, nullptr, nullptr, 0};
  host::CUdeviceptr Data = 0, State = 0, Scratch = 0;
};

TEST_F(OtherLanguage, GetsAFaultInItsOwnTerms) {
  poke({3, 4}, 13);
  Fault F = wait();
  ASSERT_NE(F, nullptr);
  EXPECT_STREQ(
      F->message,
      "out-of-bounds global write of element [2, 5] of argument 'm', "
      "which has shape (3, 4)\n"
      "  at /home/me/poke.jl:3\n"
      "  inside setindex! at array.jl:90\n"
      "  in poke, block (1, 1, 1) of (1, 1, 1), thread (1, 1, 1) of (1, 1, 1)");
  EXPECT_STREQ(F->object_kind, "argument-field");
  EXPECT_STREQ(F->name, "m");
  EXPECT_EQ(F->parameter, 1);
  EXPECT_EQ(F->argument, 1U);
  EXPECT_EQ(F->field_offset, 8U);
  EXPECT_EQ(F->axis, -1);
  EXPECT_EQ(F->thread[0], 0U);
  EXPECT_THAT(indexOf(F), ElementsAre(2, 5));
  EXPECT_EQ(F->array->strides[1], 12);
  ASSERT_EQ(F->frame_count, 2U);
  EXPECT_STREQ(F->frames[0].function, "setindex!");
  EXPECT_EQ(F->frames[0].role, PTXGUARD_FRAME_LIBRARY);
  EXPECT_EQ(F->frames[1].role, PTXGUARD_FRAME_USER);
  EXPECT_EQ(F->frames[1].line, 3U);
  EXPECT_THAT(F->report, HasSubstr("write of 4 bytes at /home/me/poke.jl:3:0"));
}

TEST_F(OtherLanguage, CountsIndicesAndAxesInItsOwnWay) {
  open("marked");
  poke({4, 3}, 0);
  poke({3, 4}, 3);
  Fault F = wait();
  ASSERT_NE(F, nullptr);
  EXPECT_THAT(F->message,
              testing::StartsWith(
                  "index 4 is out of bounds for axis 1 with size 3\n"
                  "  out-of-bounds global write of element [4, 2] of argument "
                  "'m', which has shape (3, 4)\n"));
  EXPECT_EQ(std::tuple(F->axis, F->axis_index, F->axis_size),
            std::tuple(0, 4, 3U));
  EXPECT_EQ(std::pair(F->offset, F->size), std::pair(24L, 48UL));
}

TEST_F(OtherLanguage, GetsAdviceInItsOwnTerms) {
  poke({12}, -1);
  Fault Below = wait();
  ASSERT_NE(Below, nullptr);
  EXPECT_THAT(indexOf(Below), ElementsAre(0));
  EXPECT_STREQ(Below->advice, "negative-index");
  EXPECT_STREQ(Below->help, "the index is less than 1");

  ASSERT_EQ(ptxguard_rearm(), 0);
  Config.block[0] = 13;
  poke({12}, 0);
  Fault Above = wait();
  ASSERT_NE(Above, nullptr);
  EXPECT_STREQ(Above->advice, "spare-threads");
  EXPECT_THAT(Above->message, HasSubstr("as in `i > n && return`"));
}

TEST_F(OtherLanguage, AReversedArrayEndsAtItsLowestByte) {
  Data += 64;
  Numbers Shape{4}, Strides{-4};
  ptxguard_array Reversed = matrix(Shape);
  Reversed.strides = Strides.data();
  EXPECT_EQ(launch({Reversed}, -3), 0);
  EXPECT_EQ(wait(), nullptr);
  EXPECT_EQ(launch({Reversed}, -4), 0);
  Fault F = wait();
  ASSERT_NE(F, nullptr);
  EXPECT_THAT(indexOf(F), ElementsAre(5));
  EXPECT_STREQ(F->advice, "");
}

TEST_F(OtherLanguage, HiddenArgumentsAreNotCounted) {
  Numbers Shape{3};
  for (uint32_t Hidden : {0, 3}) {
    ptxguard_array Empty{sizeof Empty, nullptr, Hidden,  0,       0,       0,
                         State,        0,       nullptr, nullptr, nullptr, 0};
    EXPECT_EQ(launch({Empty}, 0), 0);
    Fault F = wait();
    ASSERT_NE(F, nullptr);
    EXPECT_EQ(F->argument, 0U);
    EXPECT_THAT(F->message, HasSubstr("byte 0 of a hidden argument"));
    ASSERT_EQ(ptxguard_rearm(), 0);
  }
  ptxguard_array Unnamed = matrix(Shape);
  Unnamed.name = nullptr;
  for (uint32_t Argument : {0, 2}) {
    Unnamed.argument = Argument;
    EXPECT_EQ(launch({Unnamed}, 3), 0);
    Fault F = wait();
    ASSERT_NE(F, nullptr);
    EXPECT_THAT(F->message, HasSubstr(Argument ? "[4] of argument 2,"
                                               : "[4] of argument 1,"));
    ASSERT_EQ(ptxguard_rearm(), 0);
  }
}

TEST_F(OtherLanguage, NeverGuessesBetweenLaunches) {
  poke({2, 6}, 12);
  poke({6, 2}, 0);
  Fault F = wait();
  ASSERT_NE(F, nullptr);
  EXPECT_TRUE(F->is_ambiguous);
  EXPECT_EQ(F->array, nullptr);
  EXPECT_EQ(F->index, nullptr);
  EXPECT_THAT(F->message, HasSubstr("byte 48 of argument 'm', which has 48"));
  EXPECT_THAT(F->message, HasSubstr("the element is not known"));
}

TEST_F(OtherLanguage, TellsLaunchesApartBySizeAndByTime) {
  poke({2, 6}, 0);
  poke({6, 2}, 0);
  EXPECT_EQ(wait(), nullptr);
  poke({6, 2}, 12);
  poke({5}, 0);
  // The next launch finds the stream idle before the fault has been taken.
  EXPECT_EQ(GPU.CUDA.CtxSynchronize(), 0);
  poke({2, 6}, 0);
  Fault F = wait();
  ASSERT_NE(F, nullptr);
  EXPECT_THAT(indexOf(F), ElementsAre(1, 3));
}

TEST_F(OtherLanguage, TellsTheLaunchesOfALoopApart) {
  for (int Round = 0; Round < 3; ++Round)
    for (const Numbers &Shape : {Numbers{2, 6}, Numbers{5}, Numbers{6, 2}}) {
      poke(Shape, 0);
      EXPECT_EQ(wait(), nullptr);
    }
  poke({5}, 0);
  EXPECT_EQ(GPU.CUDA.CtxSynchronize(), 0);
  poke({2, 6}, 12);
  poke({5}, 0);
  Fault F = wait();
  ASSERT_NE(F, nullptr);
  EXPECT_THAT(indexOf(F), ElementsAre(1, 7));
}

TEST_F(OtherLanguage, NamesTheLineOfTheLaunch) {
  auto From = [&](unsigned Line, const Numbers &Shape, int64_t At) {
    Site = ptxguard_launch_site(Line ? "100%s.jl" : nullptr, Line);
    poke(Shape, At);
  };
  auto Lines = [&](const char *Text) {
    Fault F = wait();
    EXPECT_THAT(F->message, HasSubstr(Text));
    EXPECT_EQ(ptxguard_rearm(), 0);
    Numbers All;
    for (size_t I = 0; I < F->launch_site_count; ++I)
      All.push_back(F->launch_sites[I].line);
    return All;
  };
  // Launches that have ended, or whose arrays do not fit, are left out.
  for (unsigned Line : {1, 2, 1, 2}) {
    From(Line, {12}, 0);
    EXPECT_EQ(wait(), nullptr);
  }
  From(1, {12}, 12);
  From(3, {5}, 0);
  EXPECT_THAT(Lines("\n  launched at 100%s.jl:1"), ElementsAre(1));

  for (unsigned Line = 1; Line <= 6; ++Line)
    From(Line, {12}, Line == 2 ? 12 : 0);
  EXPECT_THAT(Lines("or launched at 100%s.jl:6\n    or by one of 2 more"),
              ElementsAre(1, 2, 3, 4, 5, 6));

  From(0, {12}, 12);
  From(1, {12}, 0);
  EXPECT_THAT(Lines("element [13]"), ElementsAre());
}

TEST_F(OtherLanguage, AnIdleStreamSaysNothingOfAnother) {
  host::CUstream Other = nullptr;
  ASSERT_EQ(GPU.CUDA.StreamCreate(&Other, host::cu::StreamNonBlocking), 0);
  poke({2, 6}, 12);
  Config.stream = Other;
  poke({6, 2}, 0);
  Fault F = wait();
  ASSERT_NE(F, nullptr);
  EXPECT_TRUE(F->is_ambiguous);
}

TEST_F(OtherLanguage, AGraphMayFaultAtAnyTime) {
  host::CUstream Stream = nullptr;
  host::CUgraph Graph = nullptr;
  host::CUgraphExec Exec = nullptr;
  ASSERT_EQ(GPU.CUDA.StreamCreate(&Stream, host::cu::StreamNonBlocking), 0);
  Config.stream = Stream;
  ASSERT_EQ(GPU.CUDA.StreamBeginCapture(Stream, 0), 0);
  poke({2, 6}, 12);
  ASSERT_EQ(GPU.CUDA.StreamEndCapture(Stream, &Graph), 0);
  ASSERT_EQ(GPU.CUDA.GraphInstantiate(&Exec, Graph, 0), 0);
  for (bool HasRival : {false, true}) {
    ASSERT_EQ(ptxguard_rearm(), 0);
    poke(HasRival ? Numbers{6, 2} : Numbers{5}, 0);
    ASSERT_EQ(GPU.CUDA.GraphLaunch(Exec, Stream), 0);
    Fault F = wait();
    ASSERT_NE(F, nullptr);
    EXPECT_EQ(indexOf(F), HasRival ? Numbers() : Numbers({1, 7}));
  }
  GPU.CUDA.GraphExecDestroy(Exec);
  GPU.CUDA.GraphDestroy(Graph);
}

TEST_F(OtherLanguage, AnUndescribedLaunchMayBeTheOne) {
  EXPECT_EQ(launch({}, 256), 0);
  poke({16, 16}, 0);
  Fault F = wait();
  ASSERT_NE(F, nullptr);
  EXPECT_TRUE(F->is_ambiguous);
}

TEST_F(OtherLanguage, AForgottenLaunchMayBeTheOne) {
  poke({2, 6}, 12);
  for (int64_t Extent = 13; Extent < 13 + 4096; ++Extent)
    poke({Extent}, 0);
  poke({6, 2}, 0);
  Fault F = wait();
  ASSERT_NE(F, nullptr);
  EXPECT_TRUE(F->is_ambiguous);

  ASSERT_EQ(ptxguard_rearm(), 0);
  poke({2, 6}, 12);
  F = wait();
  ASSERT_NE(F, nullptr);
  EXPECT_THAT(indexOf(F), ElementsAre(1, 7));
}

TEST_F(OtherLanguage, ACalledFunctionFaultsForItsClosedKernel) {
  open("relay");
  poke({2, 6}, 12);
  open("_Z4poke5Array");
  Fault F = wait();
  ASSERT_NE(F, nullptr);
  EXPECT_THAT(indexOf(F), ElementsAre(1, 7));
}

TEST_F(OtherLanguage, AmendsAFault) {
  poke({3, 4}, 13);
  Fault F = wait();
  ASSERT_NE(F, nullptr);
  std::vector<ptxguard_frame> Frames(F->frames, F->frames + F->frame_count);
  Frames.back() = {nullptr, "notebook", 8, 0, PTXGUARD_FRAME_MERGED};
  Numbers Shape{6, -2};
  ptxguard_array Array = matrix(Shape);
  ptxguard_amendment Change{sizeof Change, "cell",  "grid",        &Array,
                            Frames.data(), nullptr, "grid[i] = 7", 0,
                            nullptr,       nullptr};
  EXPECT_NE(ptxguard_fault_amend(F.get(), &Change), 0);
  EXPECT_STREQ(ptxguard_last_error(),
               "bad amendment: in its array, an extent is negative");
  EXPECT_STREQ(F->function, "poke");

  Shape[1] = 2;
  ASSERT_EQ(ptxguard_fault_amend(F.get(), &Change), 0);
  EXPECT_THAT(F->message,
              HasSubstr("[2, 3] of argument 'grid', which has shape (6, 2)\n"
                        "  at notebook:8\n    grid[i] = 7\n"));
  EXPECT_STREQ(F->function, "cell");
  EXPECT_EQ(F->line, 8U);
  EXPECT_NE(ptxguard_fault_amend(F.get(), nullptr), 0);
}

TEST_F(OtherLanguage, ABadArrayIsRefusedWithItsReason) {
  Numbers Shape{3};
  auto Why = [&](auto Spoil) {
    std::vector<ptxguard_array> Arrays(2, matrix(Shape));
    Arrays[0].parameter = Arrays[0].offset = 0;
    Spoil(Arrays[1]);
    return launch(Arrays, 0) ? std::string(ptxguard_last_error()) : "";
  };
  EXPECT_THAT(Why([](auto &A) { A.struct_size = 0; }),
              HasSubstr("bad array 1: its struct_size is 0"));
  EXPECT_THAT(Why([](auto &A) { A.view_rank = 1; }),
              HasSubstr("its view has no shape"));
  EXPECT_THAT(Why([](auto &A) { A.rank = 65; }), HasSubstr("its rank is 65"));
  EXPECT_THAT(Why([](auto &A) { A.shape = nullptr; }),
              HasSubstr("shape is null"));
  EXPECT_THAT(Why([](auto &A) { A.parameter = 4; }), HasSubstr("has only 4"));
  EXPECT_THAT(Why([](auto &A) { A.offset = 9; }),
              HasSubstr("has 16 bytes, and so no pointer at offset 9"));
  EXPECT_THAT(Why([](auto &A) { A.parameter = A.offset = 0; }),
              HasSubstr("an earlier one"));
}

TEST(FrontEnd, ABadOneIsRefusedWithItsReason) {
  auto Why = [](auto Spoil) {
    struct {
      ptxguard_front_end Known = Julia;
      uint64_t Later = 0;
    } Given;
    Given.Known.struct_size = sizeof Given;
    Spoil(Given.Known, Given.Later);
    return std::string(
        ptxguard_result_log(compile(Given.Known, Poke, "emit=none").get()));
  };
  static constexpr ptxguard_field Odd{"colour", "red"};
  EXPECT_EQ(Why([](auto &, auto &) {}), "");
  EXPECT_THAT(Why([](auto &, auto &Later) { Later = 1; }),
              HasSubstr("a later version"));
  EXPECT_EQ(Why([](auto &F, auto &) {
              F.struct_size = offsetof(ptxguard_front_end, numbers_arguments);
            }),
            "");
  EXPECT_THAT(Why([](auto &F, auto &) { F.struct_size = 8; }),
              HasSubstr("struct_size is 8"));
  EXPECT_THAT(Why([](auto &F, auto &) { F.index_base = 2; }),
              HasSubstr("not 0 or 1"));
  EXPECT_THAT(Why([](auto &F, auto &) { F.names = nullptr; }),
              HasSubstr("is null"));
  EXPECT_THAT(Why([](auto &F, auto &) { F.library_paths = nullptr; }),
              HasSubstr("is null"));
  EXPECT_THAT(Why([](auto &F, auto &) { F.terms = &Odd, F.term_count = 1; }),
              HasSubstr("'colour' is no term; the terms are assume, "));
}

TEST(FrontEnd, GetsWarningsInItsOwnTerms) {
  std::string IR = Poke;
  IR.insert(IR.find("    store i32 7"), R"(
    store volatile i32 1, ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @shmem, i64 16), !dbg !9
    store volatile i32 1, ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @shmem, i64 16), !dbg !12
    %again = call i32 @llvm.nvvm.read.ptx.sreg.tid.x(), !dbg !10
    %few = icmp ult i32 %again, 4
    br i1 %few, label %wait, label %done, !dbg !10
  wait:
    call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0), !dbg !9
    br label %done
  done:
  )");
  IR += "@shmem = addrspace(3) global [4 x i32] poison\n"
        "!12 = !DILocation(line: 90, scope: !6, inlinedAt: !11)";
  Result Done = compile(Julia, IR, "emit=none");
  std::string Log = ptxguard_result_log(Done.get());
  EXPECT_THAT(Log, HasSubstr("poke.jl:3: warning: only some threads"));
  EXPECT_THAT(Log, HasSubstr("threadIdx().x differs"));
  for (std::string Line : {"3", "5"})
    EXPECT_THAT(Log, HasSubstr("poke.jl:" + Line +
                               ": warning: this write of 4 bytes is at byte 16 "
                               "of shared array 'staged'"));
  EXPECT_STREQ(ptxguard_result_diagnostic(Done.get(), 0)->function, "poke");
}

} // namespace
