//===- Oracle.cpp - What a random kernel should do ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The threads of a block go through each statement together, which is one of
// the schedules that barriers allow. A first run finds the bytes on which
// threads race; a second treats those, and all computed from them, as unknown.
//
//===----------------------------------------------------------------------===//

#include "Random/Oracle.h"
#include "llvm/ADT/APInt.h"
#include "llvm/IR/Instructions.h"
#include <tuple>

using namespace llvm;

namespace ptxguard::exec::random {

static constexpr unsigned MostStatements = 20'000;
static constexpr uint64_t LongestAccess = 4096;
/// Farther than this, an address could wrap around.
static constexpr int64_t FarthestOffset = int64_t(1) << 42;

namespace {
struct Value {
  /// Sign-extended, or a pointer's offset.
  int64_t Bits = 0;
  bool Known = true;
  unsigned Object = 0;
  bool IsDisguised = false;
  /// It was computed from an unsigned 32-bit value, or from what looks like
  /// one.
  bool HasUnsignedTerm = false;
  std::optional<Column> Picked = std::nullopt;
};

struct Byte {
  static constexpr int Nobody = -1, Several = -2;

  uint8_t Bits = 0;
  bool Known = false;
  bool Racy = false;
  // Who has touched it since barrier number Epoch, and how.
  bool Modified = false;
  bool NonAtomic = false;
  int Toucher = Nobody;
  unsigned Epoch = 0;
};

struct Thread {
  unsigned Index;
  std::vector<Value> Variables;
  /// The jump under way, if any.
  std::optional<Statement::Kind> Jump = std::nullopt;
};

class Interpreter {
public:
  Interpreter(const Source &K, const Input &In,
              function_ref<bool(const Access &)> IsSkipped)
      : K(K), In(In), IsSkipped(IsSkipped) {}
  std::optional<Prediction> run();

private:
  using Threads = std::vector<Thread *>;
  static constexpr int64_t PageBytes = 64;
  /// An object, the thread or block that owns this copy, and an offset.
  using PageKey = std::tuple<unsigned, unsigned, int64_t>;
  using Page = std::array<Byte, PageBytes>;

  void runGrid();
  void run(const Function &F, const Threads &Active);
  void run(const Block &B, Threads Active);
  void run(const Statement &S, const Threads &Active);
  void runLoop(const Statement &S, Threads Active);
  void runAccess(const Statement &S, Thread &T);
  Value evaluate(const Expr &E, const Thread &T);
  int64_t arithmetic(const Node &N, int64_t A, int64_t B);
  Value decisive(const Expr &E, const Thread &T);
  void reset(Page &P, const PageKey &Key) const;
  SmallVector<Byte *, 16> touch(Access::Kind Kind, const Statement &S,
                                const Thread &T, Value Pointer, uint64_t Bytes);
  void require(bool Condition) { Fit &= Condition; }

  const Source &K;
  const Input &In;
  function_ref<bool(const Access &)> IsSkipped;
  std::map<PageKey, Page> Memory;
  std::vector<Access> Trace;
  unsigned Line = 0;
  unsigned BlockIndex = 0;
  unsigned Epoch = 0;
  unsigned Statements = 0;
  bool SawRace = false;
  bool Fit = true;
};
} // namespace

static bool isShared(const Object &O) {
  return O.In == Home::Shared || O.In == Home::DynamicShared;
}

static bool isOnChip(const Object &O) {
  return isShared(O) || O.In == Home::Local;
}

static uint64_t asUnsigned(int64_t Bits, Type Ty) {
  return Ty == Type::Int ? uint32_t(Bits) : uint64_t(Bits);
}

int64_t Interpreter::arithmetic(const Node &N, int64_t A, int64_t B) {
  Type Ty = N.Operands[0]->Ty;
  uint64_t UA = asUnsigned(A, Ty), UB = asUnsigned(B, Ty);
  auto Wrapped = [&](__int128 Exact) -> int64_t {
    int64_t Bits = N.Ty == Type::Int ? int32_t(Exact) : int64_t(Exact);
    require(!N.NoWrap || Bits == Exact);
    return Bits;
  };
  switch (N.Kind) {
  case Op::Add:
    return Wrapped(__int128(A) + B);
  case Op::Sub:
    return Wrapped(__int128(A) - B);
  case Op::Mul:
    return Wrapped(__int128(A) * B);
  case Op::UDiv:
  case Op::URem:
    require(UB != 0);
    return UB ? Wrapped(N.Kind == Op::UDiv ? UA / UB : UA % UB) : 0;
  case Op::SDiv:
  case Op::SRem:
    require(B != 0 && (B != -1 || A != INT32_MIN));
    return Fit ? (N.Kind == Op::SDiv ? A / B : A % B) : 0;
  case Op::And:
    return A & B;
  case Op::Or:
    return A | B;
  case Op::Xor:
    return A ^ B;
  case Op::LShr:
    return Wrapped(UA >> UB);
  case Op::AShr:
    return A >> B;
  case Op::SMin:
    return std::min(A, B);
  case Op::SMax:
    return std::max(A, B);
  case Op::UMin:
    return UA < UB ? A : B;
  case Op::SExt:
    return A;
  case Op::ZExt:
    return UA;
  case Op::Trunc:
    return Wrapped(A);
  case Op::MulHigh:
    return Wrapped(UA * UB >> 32);
  case Op::Narrow:
    return N.Immediate ? SignExtend64<8>(A) : A & 255;
  case Op::Compare: {
    // Offsets stand for addresses, which are far from zero.
    uint64_t Bias = Ty == Type::Pointer ? 2 * FarthestOffset : 0;
    return ICmpInst::compare(APInt(64, A + Bias), APInt(64, B + Bias),
                             CmpInst::Predicate(N.Immediate));
  }
  default: {
    __int128 Offset = N.Kind == Op::Index ? A + __int128(B) * N.Immediate
                                          : A + __int128(B) * RecordBytes +
                                                FieldOffsets[N.Immediate];
    require(-FarthestOffset < Offset && Offset < FarthestOffset);
    return Fit ? int64_t(Offset) : 0;
  }
  }
}

Value Interpreter::evaluate(const Expr &E, const Thread &T) {
  int64_t Immediate = E->Immediate;
  switch (E->Kind) {
  case Op::Constant:
    return {Immediate, true, 0, false, Immediate > INT32_MAX};
  case Op::Variable:
    return T.Variables[Immediate];
  case Op::ThreadIndex:
    return {In.Block.coordinatesOf(T.Index)[Immediate]};
  case Op::BlockSize:
    return {In.Block[Immediate]};
  case Op::BlockIndex:
    return {In.Grid.coordinatesOf(BlockIndex)[Immediate]};
  case Op::GridSize:
    return {In.Grid[Immediate]};
  case Op::FirstByte:
    return {0, true, unsigned(Immediate)};
  case Op::Anchor:
    return {int64_t(K.Objects[Immediate].Anchor), true, unsigned(Immediate)};
  case Op::SizeOf:
    return {int64_t(K.Objects[Immediate].Size)};
  case Op::Disguise: {
    Value Pointer = evaluate(E->Operands[0], T);
    Pointer.IsDisguised = true;
    return Pointer;
  }
  case Op::Subscript: {
    const InnerArray &Array = K.InnerArrays[Immediate];
    Value Pointer = evaluate(E->Operands[0], T);
    Value Row = evaluate(E->Operands[1], T), Index = evaluate(E->Operands[2], T);
    __int128 Offset = Pointer.Bits + __int128(Row.Bits) * Array.stride() +
                      Array.start() + __int128(Index.Bits) * Array.ElementBytes;
    require(-FarthestOffset < Offset && Offset < FarthestOffset);
    Pointer.Bits = Fit ? int64_t(Offset) : 0;
    Pointer.Known &= Row.Known && Index.Known;
    Pointer.HasUnsignedTerm |= Row.HasUnsignedTerm || Index.HasUnsignedTerm;
    Pointer.Picked = {unsigned(Immediate), Index.Bits, Line};
    return Pointer;
  }
  case Op::Select: {
    Value Then = evaluate(E->Operands[1], T),
          Else = evaluate(E->Operands[2], T);
    return decisive(E->Operands[0], T).Bits ? Then : Else;
  }
  default: {
    Value A = evaluate(E->Operands[0], T);
    Value B = E->Operands.size() > 1 ? evaluate(E->Operands[1], T) : Value();
    return {arithmetic(*E, A.Bits, B.Bits), A.Known && B.Known, A.Object,
            A.IsDisguised,
            E->Kind == Op::ZExt || (E->Ty != Type::Int &&
                                    (A.HasUnsignedTerm || B.HasUnsignedTerm))};
  }
  }
}

/// Evaluates an address, a size or a condition.
Value Interpreter::decisive(const Expr &E, const Thread &T) {
  Value V = evaluate(E, T);
  require(V.Known);
  return V;
}

void Interpreter::reset(Page &P, const PageKey &Key) const {
  auto [Id, Owner, Start] = Key;
  for (int64_t I = 0; I < PageBytes; ++I)
    P[I] = {initialByte(K.Objects[Id], Id, Start + I), !isOnChip(K.Objects[Id]),
            P[I].Racy};
}

/// Gives no bytes for an access that is skipped.
SmallVector<Byte *, 16> Interpreter::touch(Access::Kind Kind,
                                           const Statement &S, const Thread &T,
                                           Value Pointer, uint64_t Bytes) {
  Trace.push_back({Kind, S.Line, Pointer.Object, Pointer.Bits, Bytes,
                   BlockIndex, T.Index, Pointer.IsDisguised, S.Alignment, /*IsCounted=*/!S.Bytes, Pointer.Picked});
  const Object &O = K.Objects[Pointer.Object];
  // Such an offset wraps or not by its form. IdiomsTest.cpp has both sides.
  require(!Pointer.HasUnsignedTerm || isInt<31>(Pointer.Bits) ||
          !(isOnChip(O) || O.In == Home::Constant));
  if (IsSkipped && IsSkipped(Trace.back()))
    return {};
  int Self = BlockIndex * In.Block.count() + T.Index;
  unsigned Owner = O.In == Home::Local ? Self : isShared(O) ? BlockIndex : 0;

  SmallVector<Byte *, 16> Touched;
  Page *Current = nullptr;
  for (int64_t At = Pointer.Bits; Touched.size() < Bytes; ++At) {
    int64_t InPage = At & (PageBytes - 1);
    if (!Current || InPage == 0) {
      auto [Entry, IsNew] =
          Memory.try_emplace({Pointer.Object, Owner, At - InPage});
      Current = &Entry->second;
      if (IsNew)
        reset(*Current, Entry->first);
    }
    Byte &B = (*Current)[InPage];
    if (isShared(O) && B.Epoch != Epoch)
      B = {B.Bits, B.Known, B.Racy, false, false, Byte::Nobody, Epoch};
    B.Toucher =
        B.Toucher == Byte::Nobody || B.Toucher == Self ? Self : Byte::Several;
    B.Modified |= Kind != Access::Read;
    B.NonAtomic |= Kind != Access::Atomic;
    if (B.Toucher == Byte::Several && B.Modified && B.NonAtomic)
      B.Racy = SawRace = true;
    Touched.push_back(&B);
  }
  return Touched;
}

void Interpreter::runAccess(const Statement &S, Thread &T) {
  Value Pointer = decisive(S.Operands[0], T);
  if (S.Is == Statement::Load) {
    Value Loaded;
    unsigned Position = 0;
    for (Byte *B : touch(Access::Read, S, T, Pointer, S.Bytes)) {
      Loaded.Bits ^= uint64_t(B->Bits) << Position++ % 8 * 8;
      Loaded.Known &= B->Known && !B->Racy;
    }
    // Nothing is predicted of a null pointer.
    require(Position || K.Variables[S.Target] != Type::Pointer);
    if (K.Variables[S.Target] == Type::Pointer)
      Loaded = {0, true, K.Objects[Pointer.Object].Pointees[Pointer.Bits / 8]};
    T.Variables[S.Target] = Loaded;
    return;
  }

  uint64_t Bytes = S.Bytes ? S.Bytes : decisive(S.Operands[2], T).Bits;
  if (Bytes > LongestAccess)
    return require(false);
  if (S.Is == Statement::Memcpy || S.Is == Statement::Memmove) {
    Value From = decisive(S.Operands[1], T);
    // A copy onto itself is no access once optimised.
    uint64_t LeastDistance = S.Is == Statement::Memcpy ? Bytes : 1;
    require(From.Object != Pointer.Object ||
            uint64_t(std::abs(From.Bits - Pointer.Bits)) >= LeastDistance);
    SmallVector<Byte, 16> Copied(
        make_pointee_range(touch(Access::Read, S, T, From, Bytes)));
    Copied.resize(Bytes, {/*Bits=*/0, /*Known=*/true});
    const Byte *Next = Copied.data();
    for (Byte *B : touch(Access::Write, S, T, Pointer, Bytes)) {
      B->Bits = Next->Bits;
      B->Known = Next->Known && !Next->Racy;
      ++Next;
    }
    return;
  }

  Value V = evaluate(S.Operands[1], T);
  bool IsAtomic = S.Is == Statement::AtomicXor;
  unsigned Position = 0;
  for (Byte *B :
       touch(IsAtomic ? Access::Atomic : Access::Write, S, T, Pointer, Bytes)) {
    uint8_t Bits =
        V.Bits >> (S.Is == Statement::Memset ? 0 : Position++ % 8 * 8);
    B->Bits = IsAtomic ? B->Bits ^ Bits : Bits;
    B->Known = V.Known && (!IsAtomic || B->Known);
  }
}

void Interpreter::runLoop(const Statement &S, Threads Active) {
  for (bool Test = S.Is == Statement::While; Fit && !Active.empty();
       Test = true) {
    if (Test)
      erase_if(Active,
               [&](Thread *T) { return !decisive(S.Operands[0], *T).Bits; });
    run(S.Body, Active);
    erase_if(Active, [](Thread *T) {
      bool Leaves = T->Jump && T->Jump != Statement::Continue;
      if (T->Jump != Statement::Return)
        T->Jump.reset();
      return Leaves;
    });
    run(S.Other, Active);
  }
}

void Interpreter::run(const Statement &S, const Threads &Active) {
  Line = S.Line;
  switch (S.Is) {
  case Statement::Assign:
    for (Thread *T : Active)
      T->Variables[S.Target] = evaluate(S.Operands[0], *T);
    return;
  case Statement::If: {
    Threads Then, Else;
    for (Thread *T : Active)
      (decisive(S.Operands[0], *T).Bits ? Then : Else).push_back(T);
    run(S.Body, Then);
    return run(S.Other, Else);
  }
  case Statement::While:
  case Statement::DoWhile:
    return runLoop(S, Active);
  case Statement::Break:
  case Statement::Continue:
  case Statement::Return:
    for (Thread *T : Active)
      T->Jump = S.Is;
    return;
  case Statement::Barrier:
    Epoch += Active.size() == In.Block.count();
    return;
  case Statement::Declare:
  case Statement::Forget:
    return;
  case Statement::Call: {
    const Function &Callee = K.Functions[S.Callee];
    for (Thread *T : Active)
      for (auto [Parameter, Argument] :
           zip_equal(Callee.Parameters, S.Operands))
        T->Variables[Parameter] = evaluate(Argument, *T);
    run(Callee, Active);
    for (Thread *T : Active)
      T->Variables[S.Target] = evaluate(Callee.Result, *T);
    return;
  }
  default:
    for (Thread *T : Active)
      runAccess(S, *T);
  }
}

void Interpreter::run(const Block &B, Threads Active) {
  for (const Statement &S : B) {
    Statements += Active.size();
    require(Statements < MostStatements);
    if (!Fit || Active.empty())
      return;
    run(S, Active);
    erase_if(Active, [](Thread *T) { return T->Jump.has_value(); });
  }
}

void Interpreter::run(const Function &F, const Threads &Active) {
  run(F.Body, Active);
  for (Thread *T : Active)
    T->Jump.reset();
  run(F.Epilogue, Active);
}

void Interpreter::runGrid() {
  Trace.clear();
  Statements = 0;
  for (auto &[Key, P] : Memory)
    reset(P, Key);
  std::vector<Value> Initial(K.Variables.size());
  for (unsigned I = 0; I < ScalarCount; ++I)
    Initial[I].Bits = In.Scalars[I];
  for (BlockIndex = 0; BlockIndex < In.Grid.count(); ++BlockIndex) {
    SmallVector<Thread, 0> All;
    for (unsigned I = 0; I < In.Block.count(); ++I)
      All.push_back({I, Initial});
    auto Pointers = make_pointer_range(All);
    run(K.Functions.front(), Threads(Pointers.begin(), Pointers.end()));
  }
}

std::optional<Prediction> Interpreter::run() {
  runGrid();
  if (Fit && SawRace)
    runGrid();
  if (!Fit)
    return std::nullopt;
  Prediction Result{std::move(Trace), {}};
  Result.Written.resize(K.Objects.size());
  for (auto &[Key, P] : Memory) {
    auto [Id, Owner, Start] = Key;
    if (isOnChip(K.Objects[Id]))
      continue;
    for (int64_t I = 0; I < PageBytes; ++I)
      if (P[I].Modified)
        Result.Written[Id][Start + I] =
            P[I].Known && !P[I].Racy ? std::optional(P[I].Bits) : std::nullopt;
  }
  return Result;
}

ByteSpan Prediction::footprint(unsigned Object, int64_t Reach) const {
  ByteSpan Span{0, 1};
  for (const Access &A : Trace)
    if (A.Object == Object && A.Bytes && ByteSpan{-Reach, Reach}.covers(A)) {
      Span.Begin = std::min(Span.Begin, A.Offset);
      Span.End = std::max<int64_t>(Span.End, A.Offset + A.Bytes);
    }
  return Span;
}

std::optional<Prediction> predict(const Source &K, const Input &In, function_ref<bool(const Access &)> IsSkipped) {
  return Interpreter(K, In, IsSkipped).run();
}

} // namespace ptxguard::exec::random
