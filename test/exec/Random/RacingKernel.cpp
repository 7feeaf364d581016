//===- RacingKernel.cpp - Random kernels that share memory ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Random/RacingKernel.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace ptxguard::exec::random {

unsigned SharedStep::offset(unsigned Thread, unsigned Round) const {
  return ((Thread * Factor + Addend + Round * Drift) ^ Flip) * Bytes %
         RacingKernel::ArrayBytes;
}

static SharedStep drawAccess(Dice &D, const RacingKernel &K,
                             unsigned UsualBytes, bool HasCopies) {
  SharedStep S;
  S.Kind =
      HasCopies && D.oneIn(3)
          ? SharedStep::Copy
          : D.pick({SharedStep::Read, SharedStep::Read, SharedStep::Read,
                    SharedStep::Write, SharedStep::Write, SharedStep::Atomic});
  S.Array = D.oneIn(4) ? D.below(RacingKernel::NumArrays)
                       : K.Threads % RacingKernel::NumArrays;
  S.Bytes = D.oneIn(4) ? 1 << D.below(5) : UsualBytes;
  if (S.Kind == SharedStep::Atomic ||
      (S.Kind == SharedStep::Copy && S.Bytes < 4))
    S.Bytes = 4;
  S.Count = D.oneIn(2) ? K.Threads : D.pick({1U, 2U, 8U, 32U});
  S.First = D.below(K.Threads / S.Count) * S.Count;
  S.Factor = S.Kind != SharedStep::Copy && D.oneIn(5) ? 0 : 1;
  S.Addend = D.oneIn(5) ? D.pick({1U, 5U, 32U}) : 0;
  S.Drift = D.oneIn(8);
  S.Flip = D.pick({0U, 0U, 0U, 1U, 3U, 8U, 31U, 32U, 64U});
  // Threads that store in one place agree.
  S.Spread =
      S.Kind == SharedStep::Write && !S.Factor ? 0 : D.pick({0U, 1U, 1U, 7U});
  S.IsHidden = S.Kind != SharedStep::Copy && D.oneIn(5);
  return S;
}

RacingKernel drawRacingKernel(Dice &D) {
  RacingKernel K;
  K.Threads = D.pick({32U, 48U, 64U, 64U, 128U});
  K.BlockWidth = D.oneIn(3) ? 16 : K.Threads;
  K.Rounds = D.pick({1U, 1U, 2U, 3U});
  unsigned UsualBytes = D.pick({1U, 2U, 4U, 4U, 8U, 16U});
  bool HasCopies = D.oneIn(4);
  for (uint64_t Count = D.between(3, 8); Count--;) {
    K.Steps.push_back(drawAccess(D, K, UsualBytes, HasCopies));
    if (K.Steps.back().Kind == SharedStep::Copy)
      K.Steps.push_back({SharedStep::Commit});
  }
  return K;
}

namespace {
class Emitter {
public:
  Emitter(raw_ostream &OS, const RacingKernel &K, unsigned Scope)
      : OS(OS), K(K), Scope(Scope) {}

  void emit() {
    OS << formatv(R"(
!{0} = distinct !DISubprogram(name: "{1}", file: !1, type: !3, spFlags: DISPFlagDefinition, unit: !0)
define ptx_kernel void @{1}(ptr %out, ptr %in, i32 %rounds) !dbg !{0} {{
entry:
  %sum = alloca i64
  %hidden = alloca ptr
  store i64 0, ptr %sum
  %x = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %y = call i32 @llvm.nvvm.read.ptx.sreg.tid.y()
  %row = mul i32 %y, {2}
  %t = add i32 %row, %x
  br label %head
head:
  %round = phi i32 [0, %entry], [%next, %tail]
)",
                  Scope, K.Name, K.BlockWidth);
    for (const SharedStep &S : K.Steps) {
      ++Line;
      S.isAccess() ? access(S) : order(S);
    }
    OS << R"(  br label %tail
tail:
  %next = add i32 %round, 1
  %again = icmp ult i32 %next, %rounds
  br i1 %again, label %head, label %end
end:
  %own = getelementptr i64, ptr %out, i32 %t
  %total = load i64, ptr %sum
  store i64 %total, ptr %own
  ret void
}
)";
  }

private:
  template <typename... Ts> void put(const char *Format, const Ts &...Values) {
    OS << "  " << formatv(false, Format, Values...)
       << ", !dbg !DILocation(line: " << Line << ", column: 1, scope: !"
       << Scope << ")\n";
  }

  template <typename... Ts>
  std::string let(const char *Format, const Ts &...Values) {
    std::string Name = "%v" + std::to_string(++NumNames);
    OS << "  " << Name << " =";
    put(Format, Values...);
    return Name;
  }

  void onlyIn(unsigned First, unsigned Count, function_ref<void()> Body) {
    std::string Takes =
        let("icmp ult i32 {0}, {1}", let("sub i32 %t, {0}", First), Count);
    unsigned Label = ++NumNames;
    put("br i1 {0}, label %then{1}, label %join{1}", Takes, Label);
    OS << "then" << Label << ":\n";
    Body();
    put("br label %join{0}", Label);
    OS << "join" << Label << ":\n";
  }

  /// `t * Factor + round * Drift + Addend`
  std::string linear(unsigned Factor, unsigned Drift, unsigned Addend) {
    std::string OfThread = let("mul i32 %t, {0}", Factor),
                OfRound = let("mul i32 %round, {0}", Drift);
    return let("add i32 {0}, {1}", let("add i32 {0}, {1}", OfThread, OfRound),
               Addend);
  }

  void access(const SharedStep &S) {
    onlyIn(S.First, S.Count, [&] {
      std::string Offset =
          let("urem i32 {0}, {1}",
              let("mul i32 {0}, {1}",
                  let("xor i32 {0}, {1}", linear(S.Factor, S.Drift, S.Addend),
                      S.Flip),
                  S.Bytes),
              RacingKernel::ArrayBytes);
      std::string Shared =
          let("getelementptr i8, ptr addrspace(3) @array{0}, i32 {1}", S.Array,
              Offset);
      if (S.Kind == SharedStep::Copy)
        return put("call void @llvm.nvvm.cp.async.ca.shared.global.{0}(ptr "
                   "addrspace(3) {1}, ptr addrspace(1) {2})",
                   S.Bytes, Shared,
                   let("addrspacecast ptr {0} to ptr addrspace(1)",
                       let("getelementptr i8, ptr %in, i32 {0}", Offset)));
      std::string Pointer =
          let("addrspacecast ptr addrspace(3) {0} to ptr", Shared);
      if (S.IsHidden)
        Pointer = let("call ptr @launder(ptr %hidden, ptr {0})", Pointer);
      use(S, Pointer);
    });
  }

  void use(const SharedStep &S, const std::string &Pointer) {
    unsigned Bits = 8 * S.Bytes;
    auto Resized = [&](const std::string &V, unsigned From, unsigned To) {
      return From == To ? V
                        : let("{0} i{1} {2} to i{3}",
                              From < To ? "zext" : "trunc", From, V, To);
    };
    if (S.Kind == SharedStep::Read) {
      std::string Seen =
          Resized(let("load i{0}, ptr {1}, align {2}", Bits, Pointer, S.Bytes),
                  Bits, 64);
      std::string Before = let("mul i64 {0}, 31", let("load i64, ptr %sum"));
      return put("store i64 {0}, ptr %sum",
                 let("add i64 {0}, {1}", Before, Seen));
    }
    std::string Byte = Resized(
        let("trunc i32 {0} to i8", linear(S.Spread, 3, S.Addend)), 8, Bits);
    if (S.Kind == SharedStep::Atomic)
      let("atomicrmw add ptr {0}, i32 {1} monotonic", Pointer, Byte);
    else
      put("store i{0} {1}, ptr {2}, align {3}", Bits,
          let("mul i{0} {1}, {2}", Bits, Byte, let("udiv i{0} -1, 255", Bits)),
          Pointer, S.Bytes);
  }

  std::string maskOf(unsigned Width) {
    return let("shl i32 {0}, {1}", int32_t(~0U >> (32 - Width)),
               let("and i32 %t, {0}", 32 - Width));
  }

  void order(const SharedStep &S) {
    switch (S.Kind) {
    case SharedStep::Commit:
      return put("call void @llvm.nvvm.cp.async.commit.group()");
    case SharedStep::Wait:
      return put("call void @llvm.nvvm.cp.async.wait.group(i32 {0})", S.Width);
    case SharedStep::WarpSync:
      return put("call void @llvm.nvvm.bar.warp.sync(i32 {0})",
                 maskOf(S.Width));
    case SharedStep::Vote:
      let("call i1 @llvm.nvvm.vote.any.sync(i32 {0}, i1 true)",
          maskOf(S.Width));
      return;
    case SharedStep::NamedBarrier:
      return put(
          "call void @llvm.nvvm.barrier.cta.sync.count(i32 {0}, i32 {1})",
          let("add i32 {0}, {1}", let("udiv i32 %t, {0}", S.Width),
              S.Width == 64 ? 1 : 3),
          S.Width);
    case SharedStep::HandOver:
      onlyIn(0, 32, [&] {
        put("call void @llvm.nvvm.barrier.cta.arrive.count(i32 15, i32 64)");
      });
      return onlyIn(K.Threads - 32, 32, [&] {
        put("call void @llvm.nvvm.barrier.cta.sync.count(i32 15, i32 64)");
      });
    case SharedStep::Barrier:
      return put("call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)");
    default:
      return;
    }
  }

  raw_ostream &OS;
  const RacingKernel &K;
  unsigned Scope, Line = 0, NumNames = 0;
};
} // namespace

std::string emitModule(ArrayRef<RacingKernel> Kernels) {
  std::string Text = formatv(R"(target triple = "nvptx64-nvidia-cuda"
!llvm.dbg.cu = !{{!0}
!llvm.module.flags = !{{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "racing.cu", directory: "/")
!2 = !{{i32 2, !"Debug Info Version", i32 3}
!3 = !DISubroutineType(types: !{{})

@array0 = internal addrspace(3) global [{0} x i8] undef, align 16
@array1 = internal addrspace(3) global [{0} x i8] undef, align 16
@array2 = external addrspace(3) global [0 x i8], align 16

define internal ptr @launder(ptr %through, ptr %pointer) noinline {{
  store volatile ptr %pointer, ptr %through
  %same = load volatile ptr, ptr %through
  ret ptr %same
}
)",
                             RacingKernel::ArrayBytes);
  raw_string_ostream OS(Text);
  for (auto [Index, K] : enumerate(Kernels))
    Emitter(OS, K, 10 + Index).emit();
  return Text;
}

} // namespace ptxguard::exec::random
