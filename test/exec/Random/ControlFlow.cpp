//===- ControlFlow.cpp - The branches and loops of a random kernel --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Random/KernelWriter.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace llvm;

namespace ptxguard::exec::random {

/// Collects what \p Write adds, in a scope of its own.
Block KernelWriter::nested(bool Uniform, Action Write) {
  Block Body;
  SaveAndRestore Outer(At);
  SaveAndRestore OuterScope(Values.In);
  At.Into = &Body;
  At.Uniform &= Uniform;
  ++At.Depth;
  if (Write)
    Write();
  return Body;
}

void KernelWriter::addIf(const Expr &Condition, Action Then, Action Else) {
  Statement S{Statement::If, {Condition}};
  S.Body = nested(false, Then);
  S.Other = nested(false, Else);
  add(std::move(S));
}

void KernelWriter::addLoop(const Loop &L, Action Body) {
  Statement S{L.TestFirst ? Statement::While : Statement::DoWhile,
              {L.Condition}};
  S.Body = nested(L.Uniform, [&] {
    // A jump would keep a thread from the barriers of later iterations.
    At.MayBreak = !At.Uniform || DivergentBarriers;
    At.MayReturn &= At.MayBreak;
    Body();
  });
  S.Other = nested(false, [&] { assign(L.Counter, L.Next); });
  add(std::move(S));
}

void KernelWriter::guarded() {
  Expr Index = let(Values.index(1));
  addIf(Values.guard(Index), [&] {
    Values.In.Indices.push_back(Index);
    statements();
  });
}

void KernelWriter::branch() {
  auto Arm = [&] { statements(); };
  addIf(Values.condition(), Arm, Arm);
}

void KernelWriter::jump() {
  if (At.MayBreak || At.MayReturn) {
    Statement::Kind Kind = At.MayBreak && !(At.MayReturn && D.oneIn(4))
                               ? D.pick({Statement::Break, Statement::Continue})
                               : Statement::Return;
    MayHaveReturned |= Kind == Statement::Return;
    if (D.oneIn(3))
      singleAccess();
    auto Stay = [] {};
    auto Leave = [&] { add({Kind}); };
    if (D.oneIn(4))
      addIf(Values.condition(), Leave);
    else
      addIf(Values.guard(Values.index(0)), Stay, Leave);
  }
  statements();
}

void KernelWriter::chosenIndex() {
  auto Choice = [&] { return D.oneIn(2) ? Values.count() : Values.index(1); };
  Expr Index = let(Choice());
  addIf(Values.condition(), [&] { assign(Index, Choice()); });
  offerIndex(Index);
  statements();
}

void KernelWriter::chosenPointer() {
  auto Choice = [&] {
    return D.oneIn(2) ? anyBase() : Values.element(anyBase(), 4);
  };
  Pointer A = Choice(), B = Choice();
  Expr Condition = Values.condition();
  bool AsBranch = D.oneIn(2);
  Expr Chosen =
      let(AsBranch ? B.Address : select({Condition, A.Address, B.Address}));
  if (AsBranch)
    addIf(Condition, [&] { assign(Chosen, A.Address); });
  Values.In.Pointers.push_back({Chosen, A.Has.commonWith(B.Has)});
  statements();
}

void KernelWriter::countedLoop() {
  Loop L;
  L.Uniform = D.oneIn(2);
  L.TestFirst = !D.oneIn(6);
  Expr Low =
      !L.Uniform && D.oneIn(2) ? Values.index(1) : constant(D.pick({0, 0, 1}));
  Expr High = D.oneIn(4) ? Values.arithmetic(Op::Add, {Low, Values.count()})
                         : Values.count();
  Expr Step = D.oneIn(8) ? Values.count() : constant(D.pick({1, 1, 1, 2, 3}));
  bool IsLong = D.oneIn(6);
  bool AtBrink = !IsLong && Values.Habits.Wrapping && D.oneIn(2);
  for (Expr *E : {&Low, &High, &Step})
    if (IsLong)
      *E = Values.widen(*E);
    else if (AtBrink && E != &Step)
      *E = binary(Op::Add, {*E, Values.Scalars[Brink]});

  bool Down = D.oneIn(3);
  CmpInst::Predicate Goes =
      Values.signedness(D.pick({CmpInst::ICMP_SLT, CmpInst::ICMP_SLT,
                                CmpInst::ICMP_SLE, CmpInst::ICMP_NE}));
  L.Counter = let(Down ? High : Low);
  L.Condition =
      Down ? compare(Goes, {Low, L.Counter}) : compare(Goes, {L.Counter, High});
  Op Advance = Down ? Op::Sub : Op::Add;
  L.Next = AtBrink ? binary(Advance, {L.Counter, Step})
                   : Values.arithmetic(Advance, {L.Counter, Step});
  Expr Index = IsLong    ? convert(Op::Trunc, L.Counter)
               : AtBrink ? binary(Op::Sub, {L.Counter, Values.Scalars[Brink]})
                         : L.Counter;
  // A second variable, which the exit condition does not mention.
  Expr Companion = D.oneIn(4) ? let(Values.index(0)) : nullptr;
  Expr Pace = D.oneIn(2) ? Values.count() : constant(D.pick({-1, 1, 2}));
  addLoop(L, [&] {
    Values.In.Indices.push_back(Index);
    if (Companion) {
      Values.In.Indices.push_back(let(Companion));
      assign(Companion, Values.arithmetic(Op::Add, {Companion, Pace}));
    }
    if (IsLong)
      access(Values.offset(anyBase(), L.Counter, 4), 4);
    statements();
  });
  if (D.oneIn(4))
    offerIndex(Index);
}

/// A loop of nothing but accesses, each of which stays put or moves by equal
/// steps, so that their checks can all be made before it.
void KernelWriter::sweepingLoop() {
  Loop L;
  L.TestFirst = D.oneIn(2);
  L.Counter = let(constant(0, Type::Long));
  L.Condition =
      compare(CmpInst::ICMP_SLT, {L.Counter, Values.widen(Values.count())});
  L.Next =
      binary(Op::Add, {L.Counter, constant(1, Type::Long)}, /*NoWrap=*/true);
  struct Walk {
    Pointer Start;
    Expr Step;
    unsigned Bytes;
  };
  std::vector<Walk> Walks;
  for (int Count = D.between(1, 3); Count > 0; --Count) {
    unsigned Bytes = accessSize();
    Pointer Start = Values.element(anyBase(), Bytes);
    Start.Address = let(Start.Address);
    Expr Step =
        D.oneIn(3)
            ? let(Values.widen(D.pick({Values.count(), Values.Scalars[Shift],
                                       Values.Scalars[LongShift]})))
            : constant(D.pick({-2, -1, 0, 0, 1, 1, 3}), Type::Long);
    Walks.push_back({Start, Step, Bytes});
  }
  addLoop(L, [&] {
    for (const Walk &W : Walks) {
      access(
          Values.offset(W.Start, binary(Op::Mul, {L.Counter, W.Step}), W.Bytes),
          W.Bytes);
      // Then an iteration may end before the rest, whose checks must stay where
      // they are.
      if (D.oneIn(6))
        addIf(
            Values.guard(convert(Op::Trunc, L.Counter)),
            [&] { singleAccess(); }, [&] { add({Statement::Break}); });
    }
  });
}

/// Moves an index from plane to plane, under a guard on where it began, as a
/// stencil does.
void KernelWriter::planeLoop() {
  Expr Origin = let(D.oneIn(2) ? globalIndex() : Values.index(0));
  Expr Index = let(Origin), Plane = let(constant(0));
  Expr Pace = D.oneIn(4) ? Values.Scalars[Shift] : Values.count();
  auto Touch = [&] { access(Values.offset(anyBase(), Index, 4), 4); };
  addLoop({Plane, compare(CmpInst::ICMP_SLT, {Plane, Values.count()}),
           Values.arithmetic(Op::Add, {Plane, constant(1)})},
          [&] {
            addIf(Values.guard(Origin), Touch, [&] {
              if (D.oneIn(4))
                Touch();
            });
            assign(Index, Values.arithmetic(Op::Add, {Index, Pace}));
          });
  if (D.oneIn(4))
    addIf(Values.guard(Origin), Touch);
}

/// Keeps a guard's verdict in a flag, which outlives the iteration. In the next
/// one it no longer speaks of the index.
void KernelWriter::flagLoop() {
  Expr Origin = let(Values.index(0)), Index = let(Origin);
  Expr Round = let(constant(0)), Live = let(constant(0, Type::Bool));
  auto Touch = [&] { access(Values.offset(anyBase(), Index, 4), 4); };
  addLoop({Round, compare(CmpInst::ICMP_SLT, {Round, Values.count()}),
           Values.arithmetic(Op::Add, {Round, constant(1)})},
          [&] {
            assign(Index, Values.arithmetic(Op::Add, {Origin, Round}));
            if (D.oneIn(3))
              addIf(Live, Touch);
            assign(Live, Values.guard(Index));
            addIf(Live, Touch);
          });
  addIf(Live, Touch);
}

/// A loop whose variable may wrap, or step over its limit, and so stay in the
/// loop at a value that the exit condition seems to rule out. A count of the
/// iterations ends it all the same.
void KernelWriter::overshootingLoop() {
  bool Down = D.oneIn(3);
  Expr Low = constant(D.pick({0, 1, 13})), High = Values.count();
  Expr Step = D.pick({Values.Scalars[Brink], Values.Scalars[Brink],
                      Values.Scalars[Shift], constant(2)});
  CmpInst::Predicate Goes = D.pick({CmpInst::ICMP_SLT, CmpInst::ICMP_SLE,
                                    CmpInst::ICMP_ULE, CmpInst::ICMP_NE});
  Expr Counter = let(Down ? High : Low), Iterations = let(constant(0));
  Pointer Base = anyBase();
  addLoop(
      {Counter,
       Down ? compare(Goes, {Low, Counter}) : compare(Goes, {Counter, High}),
       binary(Down ? Op::Sub : Op::Add, {Counter, Step})},
      [&] {
        access(Values.offset(Base, Counter, 4), 4);
        assign(Iterations, binary(Op::Add, {Iterations, constant(1)}));
        addIf(compare(CmpInst::ICMP_EQ, {Iterations, constant(14)}),
              [&] { add({Statement::Break}); });
      });
}

/// Halves or doubles its variable, as a reduction or a scan does.
void KernelWriter::geometricLoop() {
  Loop L;
  L.Uniform = true;
  if (D.oneIn(2)) {
    Op Halve = D.pick({Op::LShr, Op::AShr, Op::SDiv});
    L.Counter = let(Values.count());
    L.Condition =
        compare(Values.signedness(CmpInst::ICMP_SGT), {L.Counter, constant(0)});
    L.Next = binary(Halve, {L.Counter, constant(Halve == Op::SDiv ? 2 : 1)});
  } else {
    CmpInst::Predicate Goes =
        Values.signedness(D.pick({CmpInst::ICMP_SLT, CmpInst::ICMP_SLE}));
    L.Counter = let(constant(1));
    L.Condition = compare(Goes, {L.Counter, Values.count()});
    L.Next = Values.arithmetic(Op::Mul, {L.Counter, constant(2)});
  }
  addLoop(L, [&] {
    Values.In.Counts.push_back(L.Counter);
    Values.In.Indices.push_back(L.Counter);
    statements();
  });
}

void KernelWriter::gridStrideLoop() {
  bool WholeGrid = !D.oneIn(3);
  Expr Index = let(WholeGrid ? globalIndex() : special(Op::ThreadIndex));
  Expr Stride = special(Op::BlockSize);
  if (WholeGrid)
    Stride = binary(Op::Mul, {Stride, special(Op::GridSize)});
  Expr Limit = Values.count();
  if (D.oneIn(2))
    Limit = Values.arithmetic(Op::Mul, {Limit, Values.count()});
  addLoop({Index, compare(Values.signedness(CmpInst::ICMP_SLT), {Index, Limit}),
           Values.arithmetic(Op::Add, {Index, Stride})},
          [&] {
            Values.In.Indices.push_back(Index);
            statements();
          });
}

void KernelWriter::pointerLoop() {
  unsigned Bytes = accessSize();
  Pointer First = Values.element(anyBase(), Bytes);
  Expr End = let(Values.offset(First, Values.count(), Bytes).Address);
  bool Down = D.oneIn(3);
  Pointer Cursor{let(Down ? End : First.Address), First.Has};
  Pointer Next =
      Values.offset(Cursor, constant(Down ? -1 : 1, Type::Long), Bytes);
  Cursor.Has = Next.Has;
  CmpInst::Predicate Goes = D.pick({CmpInst::ICMP_ULT, CmpInst::ICMP_NE});
  Expr Condition = Down ? compare(Goes, {let(First.Address), Cursor.Address})
                        : compare(Goes, {Cursor.Address, End});
  addLoop({Cursor.Address, Condition, Next.Address}, [&] {
    access(Down ? Next : Cursor, Bytes);
    Values.In.Pointers.push_back(Cursor);
    if (D.oneIn(2))
      statements();
  });
}

/// Two pointers trade places on each iteration, as in double buffering.
void KernelWriter::swappingLoop() {
  Pointer A = anyBase(), B = anyBase();
  Traits Both = A.Has.commonWith(B.Has);
  Expr Front = let(A.Address), Back = let(B.Address),
       Iteration = let(constant(0));
  addLoop({Iteration, compare(CmpInst::ICMP_SLT, {Iteration, Values.count()}),
           Values.arithmetic(Op::Add, {Iteration, constant(1)}),
           /*Uniform=*/true},
          [&] {
            Values.In.Indices.push_back(Iteration);
            Values.In.Pointers.push_back({Back, Both});
            Values.In.Pointers.push_back({Front, Both});
            statements();
            Expr Old = let(Front);
            assign(Front, Back);
            assign(Back, Old);
          });
}

/// Three indices pass their values round, as those of a ring of buffers do.
void KernelWriter::rotatingLoop() {
  std::array Ring{let(constant(0)), let(Values.index(0)), let(constant(2))};
  Expr Iteration = let(constant(0));
  addLoop({Iteration, compare(CmpInst::ICMP_SLT, {Iteration, Values.count()}),
           Values.arithmetic(Op::Add, {Iteration, constant(1)})},
          [&] {
            access(Values.offset(anyBase(), Ring[0], 4), 4);
            Expr Old = let(D.oneIn(4) ? binary(Op::Add, {Ring[0], constant(1)})
                                      : Ring[0]);
            assign(Ring[0], Ring[1]);
            assign(Ring[1], Ring[2]);
            assign(Ring[2], Old);
          });
}

/// An unsigned index that moves by equal steps, and may wrap at either end.
void KernelWriter::unsignedLoop() {
  Expr Index = let(Values.index(1)), Iteration = let(constant(0));
  Expr Step = D.pick({constant(1), constant(-1), Values.count(),
                      Values.Scalars[Shift], Values.Scalars[Brink]});
  Pointer Base = anyBase();
  addLoop({Iteration, compare(CmpInst::ICMP_SLT, {Iteration, Values.count()}),
           binary(Op::Add, {Iteration, constant(1)}, /*NoWrap=*/true),
           /*Uniform=*/false, /*TestFirst=*/D.oneIn(2)},
          [&] {
            access(Values.offset(Base, convert(Op::ZExt, Index), 4), 4);
            assign(Index, binary(Op::Add, {Index, Step}));
          });
}

void KernelWriter::barrier() {
  if (DivergentBarriers || (At.Uniform && !MayHaveReturned))
    add({Statement::Barrier});
  else
    singleAccess();
}

} // namespace ptxguard::exec::random
