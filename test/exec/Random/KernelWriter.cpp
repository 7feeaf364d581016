//===- KernelWriter.cpp - Objects and functions of a random kernel --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Random/KernelWriter.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace llvm;

namespace ptxguard::exec::random {

static Expr addressOf(Op Point, unsigned Object) {
  return make({Point, Type::Pointer, Object});
}
static Expr sizeOf(unsigned Object) {
  return make({Op::SizeOf, Type::Int, Object});
}
static Traits traitsOf(const Object &O) {
  return {16, O.Writable, O.Writable && O.In != Home::Local,
          !O.Writable || O.In == Home::Local};
}

Statement &KernelWriter::add(Statement S) {
  S.Line = ++Lines;
  return At.Into->emplace_back(std::move(S));
}

Expr KernelWriter::variable(Type Ty) {
  int64_t Id = K.Variables.size();
  K.Variables.push_back(Ty);
  K.Functions[At.Function].Variables.push_back(Id);
  return make({Op::Variable, Ty, Id});
}

void KernelWriter::assign(const Expr &Variable, const Expr &Value) {
  add({Statement::Assign, {Value}, unsigned(Variable->Immediate)});
}

Expr KernelWriter::let(const Expr &Value) {
  Expr Variable = variable(Value->Ty);
  assign(Variable, Value);
  return Variable;
}

void KernelWriter::offerIndex(const Expr &Index) {
  Values.In.Indices.push_back(Index);
  // A barrier under a count that only looks uniform is the hard one to find.
  if (DivergentBarriers)
    Values.In.Counts.push_back(Index);
}

unsigned KernelWriter::addObject(Home In, bool Writable) {
  K.Objects.push_back({In, Writable});
  K.Objects.back().Owner = At.Function;
  return K.Objects.size() - 1;
}

unsigned KernelWriter::offerObject(Home In) {
  bool OnChip = In >= Home::DynamicShared && In <= Home::Local;
  unsigned Id = addObject(In, OnChip || (In != Home::Constant && !D.oneIn(3)));
  auto Fill = [&] {
    add({Statement::Memset,
         {addressOf(Op::FirstByte, Id), At.PrivateSum,
          convert(Op::ZExt, sizeOf(Id))}})
        .Alignment = 16;
  };
  if (In == Home::Local) {
    add({Statement::Declare, {}, Id});
    Fill();
  }
  if (In == Home::Shared) {
    addIf(compare(CmpInst::ICMP_EQ,
                  {binary(Op::Or, {special(Op::ThreadIndex),
                                   special(Op::ThreadIndex, 1)}),
                   constant(0)}),
          Fill);
    add({Statement::Barrier});
  }
  Expr Address = addressOf(Op::Anchor, Id);
  Values.In.Pointers.push_back(
      {D.oneIn(2) ? let(Address) : Address, traitsOf(K.Objects[Id])});
  return Id;
}

Pointer KernelWriter::offerTable() {
  unsigned Table = addObject(Home::Parameter, false);
  bool Writable = D.oneIn(2);
  std::vector<unsigned> Pointees = {addObject(Home::Table, Writable),
                                    addObject(Home::Table, Writable)};
  K.Objects[Table].Pointees = Pointees;
  Pointer Start{addressOf(Op::FirstByte, Table), traitsOf(K.Objects[Table])};
  Pointer Entry =
      Values.offset(Start, binary(Op::And, {Values.index(1), constant(1)}), 8);
  Values.In.Pointers.push_back(
      {load(Entry, 8, Type::Pointer), traitsOf(K.Objects[Pointees[0]])});
  read(Values.In.Pointers.back(), 1);
  return Values.In.Pointers.back();
}

void KernelWriter::beginFunction(const Expr &Seed) {
  At.PrivateSum = let(Seed);
  At.PublicSum = let(constant(0, Type::Long));
}

/// Reads the array's first words, and one byte that could be any.
void KernelWriter::digest(unsigned Id) {
  Pointer Start{addressOf(Op::FirstByte, Id), traitsOf(K.Objects[Id])};
  Expr Anywhere = binary(Op::Add, {Values.Scalars[Brink], globalIndex()});
  read(Values.offset(Start, binary(Op::URem, {Anywhere, sizeOf(Id)}), 1), 1);
  if (K.Objects[Id].In != Home::Local)
    return;
  Expr Word = let(constant(0));
  Expr Words = binary(
      Op::UMin, {binary(Op::LShr, {sizeOf(Id), constant(3)}), constant(12)});
  addLoop({Word, compare(CmpInst::ICMP_ULT, {Word, Words}),
           binary(Op::Add, {Word, constant(1)})},
          [&] { read(Values.offset(Start, Word, 8), 8); });
}

void KernelWriter::endScope(ArrayRef<unsigned> Objects) {
  for (unsigned Id : Objects) {
    Home In = K.Objects[Id].In;
    if (In == Home::Shared && !DivergentBarriers)
      add({Statement::Barrier});
    if (In == Home::Shared || In == Home::Local)
      digest(Id);
    if (In == Home::Local)
      add({Statement::Forget, {}, Id});
  }
}

/// Arrays whose lifetimes are apart may share their place in the frame.
void KernelWriter::scopedArray() {
  Block Scope = nested(true, [&] {
    At.MayBreak = At.MayReturn = false;
    unsigned Array = offerObject(Home::Local);
    statements();
    endScope(Array);
  });
  append_range(*At.Into, Scope);
}

void KernelWriter::statements() {
  for (int Count = D.between(1, At.Depth ? 2 : 3); Count > 0; --Count) {
    bool MayNest = --Budget > 0 && At.Depth < 3 && Idioms.size() > SimpleIdioms;
    unsigned Choice = MayNest && !D.oneIn(3)
                          ? D.between(SimpleIdioms, Idioms.size() - 1)
                          : D.below(SimpleIdioms);
    (this->*Idioms[Choice])();
  }
}

void KernelWriter::call() {
  std::vector<Traits> Needs;
  for (int Count = D.between(1, 2); Count > 0; --Count)
    Needs.push_back(anyBase().Has);
  unsigned Callee = K.Functions.size();
  K.Functions.emplace_back();
  {
    Block Body, Epilogue;
    SaveAndRestore Caller(
        At, {Callee, &Body, At.Depth + 1, At.Uniform && !MayHaveReturned});
    SaveAndRestore CallerScope(Values.In, {{special(Op::ThreadIndex)}, {}, {}});
    SaveAndRestore CallerReturned(MayHaveReturned, false);
    Expr Seed = variable(Type::Long);
    Values.In.Indices.push_back(variable(Type::Int));
    Values.In.Counts.push_back(variable(Type::Int));
    for (const Traits &T : Needs)
      Values.In.Pointers.push_back({variable(Type::Pointer), T});
    K.Functions[Callee].Parameters = K.Functions[Callee].Variables;
    SaveAndRestore CallerScalars(Values.Scalars);
    for (Expr &S : Values.Scalars) {
      S = variable(S->Ty);
      K.Functions[Callee].Parameters.push_back(S->Immediate);
    }

    beginFunction(Seed);
    std::vector<unsigned> Arrays;
    if (D.oneIn(4))
      Arrays.push_back(offerObject(Home::Local));
    statements();
    At.Into = &Epilogue;
    endScope(Arrays);
    Function &F = K.Functions[Callee];
    F.Body = std::move(Body);
    F.Epilogue = std::move(Epilogue);
    F.Result = binary(Op::Xor, {At.PrivateSum, At.PublicSum});
    F.MayInline = D.oneIn(4);
  }

  for (int Count = D.between(1, 2); Count > 0; --Count) {
    std::vector<Expr> Arguments = {At.PrivateSum, Values.index(1),
                                   Values.count()};
    for (const Traits &T : Needs) {
      Pointer P = *Values.base(T);
      Arguments.push_back(
          D.oneIn(2) ? P.Address
                     : Values.offset(P, Values.index(0), T.Alignment).Address);
    }
    append_range(Arguments, Values.Scalars);
    Expr Result = variable(Type::Long);
    add({Statement::Call, Arguments, unsigned(Result->Immediate)}).Callee =
        Callee;
    accumulate(At.PublicSum, Result);
  }
}

/// Calls `ptr pick(ptr A, ptr B, int I)`, which gives an element of either.
void KernelWriter::pointerCall() {
  unsigned Callee = K.Functions.size();
  K.Functions.emplace_back();
  Pointer A = anyBase(), B = anyBase(), Chosen;
  {
    SaveAndRestore Caller(At.Function, Callee);
    Expr First = variable(Type::Pointer), Second = variable(Type::Pointer);
    Expr Index = variable(Type::Int);
    Expr IsEven = compare(CmpInst::ICMP_EQ,
                          {binary(Op::And, {Index, constant(1)}), constant(0)});
    Chosen = Values.offset(
        {select({IsEven, First, Second}), A.Has.commonWith(B.Has)}, Index, 4);
    K.Functions[Callee].Parameters = K.Functions[Callee].Variables;
    K.Functions[Callee].Result = Chosen.Address;
  }
  Chosen.Address = variable(Type::Pointer);
  add({Statement::Call,
       {A.Address, B.Address, Values.index(1)},
       unsigned(Chosen.Address->Immediate)})
      .Callee = Callee;
  Values.In.Pointers.push_back(Chosen);
  singleAccess();
}

Source KernelWriter::write() {
  using W = KernelWriter;
  auto Adopt = [&](std::initializer_list<Idiom> All) {
    for (Idiom I : All)
      if (D.oneIn(3))
        Idioms.push_back(I);
  };
  Idioms = {&W::singleAccess};
  Adopt({&W::neighbours, &W::repeatedAccess, &W::memoryIntrinsic, &W::barrier,
         &W::unsignedNeighbours});
  bool HasRows = D.oneIn(3);
  if (HasRows)
    Idioms.insert(Idioms.end(), 2, &W::innerAccess);
  bool HasCasts = D.oneIn(8);
  if (HasCasts)
    Idioms.push_back(&W::castAccess);
  if (DivergentBarriers)
    Idioms.push_back(&W::barrier);
  bool IsIndirect = D.oneIn(4);
  if (IsIndirect)
    Idioms.push_back(&W::indirectAccesses);
  SimpleIdioms = Idioms.size();
  Adopt({&W::gather,           &W::guarded,       &W::guarded,
         &W::branch,           &W::jump,          &W::chosenIndex,
         &W::chosenPointer,    &W::countedLoop,   &W::countedLoop,
         &W::sweepingLoop,     &W::planeLoop,     &W::flagLoop,
         &W::overshootingLoop, &W::geometricLoop, &W::gridStrideLoop,
         &W::pointerLoop,      &W::swappingLoop,  &W::rotatingLoop,
         &W::unsignedLoop,     &W::call,          &W::pointerCall});
  for (Idiom Rare : {&W::scopedArray, &W::disguisedPointer})
    if (D.oneIn(6))
      Idioms.push_back(Rare);
  Budget = D.between(2, 8);

  Block Body, Epilogue;
  At.Into = &Body;
  K.Functions.emplace_back();
  for (unsigned I = 0; I < ScalarCount; ++I)
    Values.Scalars[I] = variable(I == LongShift ? Type::Long : Type::Int);
  K.Functions[0].Parameters = K.Functions[0].Variables;
  Values.In.Counts = {Values.Scalars[Rows], Values.Scalars[Rows],
                      Values.Scalars[Columns], special(Op::BlockSize)};
  Values.In.Indices = {special(Op::BlockIndex), special(Op::ThreadIndex)};
  Expr Self = globalIndex();
  if (isTwoDimensional()) {
    Expr Width =
        binary(Op::Mul, {special(Op::GridSize), special(Op::BlockSize)});
    Self = binary(Op::Add, {binary(Op::Mul, {globalIndex(1), Width}), Self});
    append_range(Values.In.Indices,
                 std::array{special(Op::ThreadIndex, 1), globalIndex(1), Self});
  }
  Values.In.Indices.push_back(let(globalIndex()));

  unsigned Results = addObject(Home::Parameter, true);
  beginFunction(convert(Op::ZExt, binary(Op::Add, {Self, constant(1)})));
  offerObject(D.oneIn(4) ? Home::Struct : Home::Parameter);
  std::vector<unsigned> Objects;
  for (Home In : {Home::Device, Home::Constant, Home::DynamicShared,
                  Home::Shared, Home::Shared, Home::Struct, Home::Local,
                  Home::Local, Home::Parameter, Home::Parameter})
    if (D.oneIn(7))
      Objects.push_back(offerObject(In));
  if (IsIndirect)
    Objects.push_back(offerObject(D.pick({Home::Local, Home::Parameter})));
  if (D.oneIn(8))
    if (Pointer Loaded = offerTable(); D.oneIn(2))
      sweepFrom(Loaded);
  if (D.oneIn(5)) {
    unsigned Id = addObject(Home::Parameter, false);
    K.Objects[Id].HoldsIndices = true;
    IndexTable = {addressOf(Op::Anchor, Id), traitsOf(K.Objects[Id])};
    Idioms.push_back(&W::loadedBase);
    loadedBase();
    // A proof needs the rest of the kernel to fit too.
    Budget = D.between(0, 2);
  }
  if (HasRows)
    innerAccess();
  if (HasCasts)
    castAccess();
  statements();

  At.Into = &Epilogue;
  endScope(Objects);
  Pointer Slot = Values.offset(
      {addressOf(Op::FirstByte, Results), traitsOf(K.Objects[Results])}, Self,
      16);
  store(Slot, 8, At.PrivateSum);
  store(Values.offset(Slot, constant(1), 8), 8, At.PublicSum);
  K.Functions[0].Body = std::move(Body);
  K.Functions[0].Epilogue = std::move(Epilogue);
  return std::move(K);
}

} // namespace ptxguard::exec::random
