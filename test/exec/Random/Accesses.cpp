//===- Accesses.cpp - The accesses of a random kernel ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Random/KernelWriter.h"

using namespace llvm;

namespace ptxguard::exec::random {

unsigned KernelWriter::accessSize() {
  return D.pick({1U, 2U, 4U, 4U, 4U, 4U, 8U, 16U});
}

Expr KernelWriter::load(const Pointer &P, unsigned Bytes, Type Ty) {
  Expr Loaded = variable(Ty);
  Statement &S =
      add({Statement::Load, {P.Address}, unsigned(Loaded->Immediate)});
  S.Bytes = Bytes;
  S.Alignment = std::min(Bytes, P.Has.Alignment);
  if (Bytes == 8 && S.Alignment >= 4 && Ty == Type::Long && D.oneIn(8)) {
    S.MovedAs = Statement::ByValueArgument;
    S.Alignment = 4;
  } else if (D.oneIn(3)) {
    S.MovedAs = Statement::Floats;
  }
  return Loaded;
}

void KernelWriter::accumulate(const Expr &Sum, const Expr &Value) {
  Expr Scaled = binary(Op::Mul, {Sum, constant(0x100000001B3, Type::Long)});
  assign(Sum, binary(Op::Add, {Scaled, Value}));
}

void KernelWriter::read(const Pointer &P, unsigned Bytes) {
  accumulate(P.Has.Private ? At.PrivateSum : At.PublicSum, load(P, Bytes));
}

void KernelWriter::store(const Pointer &P, unsigned Bytes, const Expr &Value) {
  Statement &S = add({Statement::Store, {P.Address, Value}});
  S.Bytes = Bytes;
  S.Alignment = std::min(Bytes, P.Has.Alignment);
  if (D.oneIn(3))
    S.MovedAs = Statement::Floats;
}

void KernelWriter::access(const Pointer &P, unsigned Bytes) {
  if (!P.Has.Writable || D.oneIn(3))
    return read(P, Bytes);
  // No two stores have one value, and none has the value that is there.
  Expr Salt = constant(0x0807060504030201 * (2 * D.below(8) + 1), Type::Long);
  if (D.oneIn(4))
    return store(P, Bytes, binary(Op::Add, {load(P, Bytes), Salt}));
  accumulate(At.PrivateSum, Salt);
  if (!P.Has.satisfy({Bytes, true, true}) || (Bytes != 4 && Bytes != 8) ||
      !D.oneIn(3))
    return store(P, Bytes, At.PrivateSum);
  Statement &S = add({Statement::AtomicXor,
         {P.Address, binary(Op::Or, {At.PrivateSum, constant(1, Type::Long)})}});
  S.Bytes = S.Alignment = Bytes;
}

void KernelWriter::singleAccess() {
  unsigned Bytes = accessSize();
  access(Values.element(anyBase(), Bytes), Bytes);
}

/// Accesses a constant distance apart, as in a stencil.
void KernelWriter::neighbours() {
  unsigned Bytes = accessSize();
  Pointer Centre = Values.element(anyBase(), Bytes);
  Centre.Address = let(Centre.Address);
  for (int Count = D.between(2, 4); Count > 0; --Count) {
    Pointer P =
        Values.offset(Centre, constant(D.between(-2, 4), Type::Long), Bytes);
    access(P, D.oneIn(4) ? accessSize() : Bytes);
    if (D.oneIn(8))
      barrier();
  }
}

/// The same address again, where the first check may or may not cover it.
void KernelWriter::repeatedAccess() {
  unsigned Bytes = accessSize();
  Pointer P = Values.element(anyBase(), Bytes);
  P.Address = let(P.Address);
  for (int Count = D.between(2, 3); Count > 0; --Count) {
    auto Again = [&] {
      Pointer Near = Values.offset(
          P, constant(D.pick({0, 0, 0, -1, 1}), Type::Long), Bytes);
      access(Near, D.oneIn(2) ? accessSize() : Bytes);
    };
    if (D.oneIn(2))
      addIf(Values.condition(), Again);
    else
      Again();
  }
}

/// Any launcher gets the checks of a local array.
Pointer KernelWriter::oftenLocalBase() {
  std::optional<Pointer> Local = Values.base({1, /*Writable=*/true, /*Atomic=*/false, /*Private=*/true});
  return Local && D.oneIn(2) ? *Local : anyBase();
}

/// A wide access that takes its alignment for granted, as after a cast.
void KernelWriter::castAccess() {
  unsigned Bytes = D.pick({2U, 4U, 8U, 16U});
  Pointer P = oftenLocalBase();
  if (D.oneIn(4)) {
    P = Values.offset(P, Values.index(1), Bytes / 2);
  } else {
    // Rows whose pitch, or whose start, suits only some launches.
    Expr Odd = D.oneIn(2) ? Values.Scalars[Shift]
                          : Values.arithmetic(Op::Mul, {Values.index(0), Values.count()});
    P = Values.offset(Values.offset(P, Odd, Bytes / 2), Values.index(1), Bytes);
  }
  P.Has.Alignment = Bytes;
  access(P, Bytes);
}

/// An element of a row or of a field, and the legal ways to get past its end.
void KernelWriter::innerAccess() {
  InnerArray Array{D.pick({InnerArray::Row, InnerArray::Row, InnerArray::Field,
                           InnerArray::LastField}),
                   accessSize()};
  unsigned Bytes = Array.ElementBytes;
  Expr Row = Array.Is == InnerArray::LastField ? constant(0, Type::Long)
                                               : Values.widen(Values.index(0));
  Pointer Base = oftenLocalBase();
  int64_t Id = K.InnerArrays.size();
  K.InnerArrays.push_back(Array);
  auto Element = [&](const Expr &Index) {
    Pointer P = Base;
    P.Address = make({Op::Subscript, Type::Pointer, Id,
                      {Base.Address, Row, Values.widen(Index)}});
    P.Has.Alignment = MinAlign(P.Has.Alignment, Bytes);
    return P;
  };

  Expr Index = let(Values.index(1));
  Pointer P = Element(Index);
  switch (D.below(8)) {
  case 0:
    return access(Values.offset(Element(constant(0)), Index, Bytes), Bytes);
  case 1:
    return access(Values.offset(P, constant(-1, Type::Long), Bytes), Bytes);
  case 2:
    P.Address = let(P.Address);
    return addIf(Values.guard(Index), [&] { access(P, Bytes); });
  case 3:
    return access(P, accessSize());
  default:
    access(P, Bytes);
    if (D.oneIn(4))
      access(Element(Values.arithmetic(Op::Add, {Index, constant(D.between(0, 2))})), Bytes);
  }
}

void KernelWriter::memoryIntrinsic() {
  std::optional<Pointer> Base = Values.base({1, /*Writable=*/true});
  if (!Base)
    return singleAccess();
  unsigned Unit = D.pick({1U, 4U, 8U});
  Pointer To = Values.element(*Base, Unit);
  Expr Count = D.oneIn(3) ? Values.index(0) : Values.count();
  Expr Bytes =
      binary(Op::Mul, {Values.widen(Count), constant(Unit, Type::Long)});
  if (D.oneIn(2)) {
    add({Statement::Memset, {To.Address, At.PrivateSum, Bytes}}).Alignment =
        To.Has.Alignment;
    return;
  }
  Pointer From = Values.element(anyBase(), Unit);
  add({D.pick({Statement::Memcpy, Statement::Memmove}),
       {To.Address, From.Address, Bytes}})
      .Alignment = To.Has.commonWith(From.Has).Alignment;
}

void KernelWriter::disguisedPointer() {
  Pointer P = anyBase();
  P.Address =
      let(make({Op::Disguise, Type::Pointer, D.between(0, 1), {P.Address}}));
  Values.In.Pointers.push_back(P);
  singleAccess();
}

/// An index from memory.
void KernelWriter::gather() {
  Traits Needs;
  Needs.Private = !DivergentBarriers;
  if (std::optional<Pointer> Base = Values.base(Needs)) {
    Expr Loaded = load(Values.element(*Base, 4), 4);
    accumulate(At.PublicSum, Loaded);
    Expr Word = convert(Op::Trunc, Loaded);
    offerIndex(let(D.oneIn(2) ? binary(Op::LShr, {Word, constant(28)})
                              : binary(Op::URem, {Word, Values.count()})));
  }
  statements();
}

/// `a[index[i]]` several times in a row. A later index can be loaded early,
/// unless a store on the way changes it.
void KernelWriter::indirectAccesses() {
  Traits Needs;
  Needs.Private = true;
  std::optional<Pointer> Base = Values.base(Needs);
  if (!Base)
    return singleAccess();
  Pointer Indices = Values.element(*Base, 4);
  Indices.Address = let(Indices.Address);
  for (int Next = 0, Count = D.between(2, 3); Next < Count; ++Next) {
    Expr Position = D.oneIn(4) ? Values.index(0) : constant(Next, Type::Long);
    Expr Word =
        convert(Op::Trunc, load(Values.offset(Indices, Position, 4), 4));
    unsigned Bytes = accessSize();
    Pointer Target =
        Values.offset(anyBase(), binary(Op::LShr, {Word, constant(29)}), Bytes);
    if (D.oneIn(2))
      read(Target, Bytes);
    else
      access(Target, Bytes);
    if (Indices.Has.Writable && D.oneIn(2))
      access(Values.offset(Indices, constant(Next + 1, Type::Long), 4), 4);
  }
}

/// Several accesses at indices that the launch decides.
void KernelWriter::sweepFrom(const Pointer &Start) {
  unsigned Bytes = accessSize();
  if (D.oneIn(3)) {
    for (int Count = 0; Count < 4; ++Count)
      access(Values.offset(Start, Values.index(1), Bytes), Bytes);
    return;
  }
  Expr Counter = let(constant(0)),
       Stride = D.pick({constant(1), Values.count()});
  addLoop({Counter, compare(CmpInst::ICMP_SLT, {Counter, Values.count()}),
           Values.arithmetic(Op::Add, {Counter, constant(1)}),
           /*Uniform=*/true},
          [&] {
            Expr Index = Values.arithmetic(Op::Mul, {Counter, Stride});
            auto Touch = [&] {
              access(Values.offset(Start, Index, Bytes), Bytes);
            };
            D.oneIn(3) ? addIf(Values.guard(Counter), Touch) : Touch();
            if (D.oneIn(4))
              barrier();
          });
}

/// A row whose number comes from memory, as a page or an expert does.
void KernelWriter::loadedBase() {
  if (At.Function)
    return singleAccess();
  Expr Row = let(Values.index(0));
  auto Load = [&] {
    Pointer Entry = Values.offset(*IndexTable, Values.index(0), 4);
    Expr Loaded = load(Entry, 4);
    accumulate(At.PublicSum, Loaded);
    assign(Row, convert(Op::Trunc, Loaded));
  };
  D.oneIn(4) ? addIf(Values.condition(), Load) : Load();
  Expr Scale = D.pick({Values.count(), Values.count(), constant(-2)});
  auto Sweep = [&] {
    sweepFrom(
        Values.offset(anyBase(), Values.arithmetic(Op::Mul, {Row, Scale}), 16));
  };
  D.oneIn(3) ? addIf(compare(CmpInst::ICMP_SGE, {Row, constant(0)}), Sweep)
             : Sweep();
}

/// Neighbours whose distance is added in 32 bits, where it may wrap.
void KernelWriter::unsignedNeighbours() {
  Pointer Base = anyBase();
  Expr Centre = let(D.oneIn(2) ? special(Op::ThreadIndex) : Values.index(1));
  for (int Count = D.between(2, 3); Count > 0; --Count) {
    Expr Index = binary(Op::Add, {Centre, constant(D.between(-1, 4))});
    access(Values.offset(Base, convert(Op::ZExt, Index), 4), 4);
  }
}

} // namespace ptxguard::exec::random
