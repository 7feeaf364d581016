//===- Emitter.cpp - Random kernels as LLVM IR ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Random/Emitter.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace ptxguard::exec::random {

static StringRef spell(Type Ty) {
  static constexpr StringRef Names[] = {"i1", "i32", "i64", "ptr"};
  return Names[static_cast<unsigned>(Ty)];
}

static StringRef mnemonic(Op Kind) {
  static constexpr StringRef Registers[] = {"tid", "ntid", "ctaid", "nctaid"};
  static constexpr StringRef Instructions[] = {
      "add", "sub",  "mul",  "udiv", "urem", "sdiv", "srem", "and",  "or",
      "xor", "lshr", "ashr", "smin", "smax", "umin", "sext", "zext", "trunc"};
  return Kind < Op::Add ? Registers[int(Kind) - int(Op::ThreadIndex)]
                        : Instructions[int(Kind) - int(Op::Add)];
}

static std::string arrayType(const Object &O) {
  if (O.In == Home::DynamicShared)
    return "[0 x i8]";
  if (O.Size % 4 == 0 && O.In != Home::Constant)
    return formatv("[{0} x i32]", O.Size / 4);
  return formatv("[{0} x i8]", O.Size);
}

static unsigned addressSpace(const Object &O) {
  return O.In == Home::Device ? 1 : O.In == Home::Constant ? 4 : 3;
}

namespace {
class FunctionEmitter {
public:
  FunctionEmitter(raw_ostream &OS, const Source &K, unsigned Index,
                  unsigned Subprogram, bool OptNone)
      : OS(OS), K(K), Index(Index), Subprogram(Subprogram), OptNone(OptNone) {}

  void emit();

private:
  struct LoopLabels {
    std::string Next, Done;
  };

  template <typename... Ts> void line(const char *Format, Ts &&...Values) {
    OS << "  " << formatv(Format, Values...);
    if (Line)
      OS << ", !dbg !DILocation(line: " << Line << ", column: 1, scope: !"
         << Subprogram << ')';
    OS << '\n';
  }
  template <typename... Ts>
  std::string value(const char *Format, Ts &&...Values) {
    std::string Name = "%t" + std::to_string(Names++);
    line("{0} = {1}", Name, formatv(Format, Values...));
    return Name;
  }
  std::string newLabel() { return "b" + std::to_string(Names++); }
  void enter(const std::string &Label) { OS << Label << ":\n"; }
  void jump(const std::string &To, const std::string &Following) {
    line("br label %{0}", To);
    enter(Following);
  }
  void assign(unsigned Variable, const std::string &Value) {
    line("store {0} {1}, ptr %v{2}", spell(K.Variables[Variable]), Value,
         Variable);
  }
  std::string typed(const Expr &E) {
    return spell(E->Ty).str() + ' ' + emit(E);
  }
  std::string nameOf(unsigned Function) const {
    return Function ? K.Name + "_helper" + std::to_string(Function) : K.Name;
  }
  std::string structType() const {
    auto InStruct = [](const Object &O) { return O.In == Home::Struct; };
    return formatv("{{ i64, [{0} x ptr] }", count_if(K.Objects, InStruct));
  }

  std::string firstByte(unsigned Object);
  std::string emit(const Expr &E);
  void emitLoad(const Statement &S);
  void emitStore(const Statement &S);
  void emitLoop(const Statement &S);
  void emit(const Statement &S);
  void emit(const Block &B) {
    for (const Statement &S : B)
      emit(S);
  }

  raw_ostream &OS;
  const Source &K;
  unsigned Index;
  unsigned Subprogram;
  bool OptNone;
  unsigned Names = 0;
  unsigned Line = 0;
  std::vector<LoopLabels> Loops;
};
} // namespace

std::string FunctionEmitter::firstByte(unsigned Id) {
  const Object &O = K.Objects[Id];
  if (O.In == Home::Parameter || O.In == Home::Local)
    return "%" + K.nameOf(Id);
  if (O.In != Home::Struct)
    return formatv("addrspacecast (ptr addrspace({0}) @{1} to ptr)",
                   addressSpace(O), K.nameOf(Id));
  auto Position =
      count_if(ArrayRef(K.Objects).take_front(Id),
               [](const Object &P) { return P.In == Home::Struct; });
  return value(
      "load ptr, ptr {0}",
      value("getelementptr inbounds {0}, ptr %struct, i32 0, i32 1, i32 {1}",
            structType(), Position));
}

std::string FunctionEmitter::emit(const Expr &E) {
  std::vector<std::string> Values, Typed;
  for (const Expr &Operand : E->Operands) {
    Values.push_back(emit(Operand));
    Typed.push_back(spell(Operand->Ty).str() + ' ' + Values.back());
  }
  StringRef Ty = spell(E->Ty), InBounds = E->NoWrap ? " inbounds" : "";
  switch (E->Kind) {
  case Op::Constant:
    return std::to_string(E->Immediate);
  case Op::Variable:
    return value("load {0}, ptr %v{1}", Ty, E->Immediate);
  case Op::ThreadIndex:
  case Op::BlockSize:
  case Op::BlockIndex:
  case Op::GridSize:
    return value("call i32 @llvm.nvvm.read.ptx.sreg.{0}.{1}()",
                 mnemonic(E->Kind), char('x' + E->Immediate));
  case Op::FirstByte:
  case Op::Anchor: {
    uint64_t Offset =
        E->Kind == Op::Anchor ? K.Objects[E->Immediate].Anchor : 0;
    std::string Start = firstByte(E->Immediate);
    return Offset ? value("getelementptr inbounds i8, ptr {0}, i64 {1}", Start,
                          Offset)
                  : Start;
  }
  case Op::SizeOf:
    return std::to_string(K.Objects[E->Immediate].Size);
  case Op::SMin:
  case Op::SMax:
  case Op::UMin:
    return value("call {0} @llvm.{1}.{0}({2})", Ty, mnemonic(E->Kind),
                 join(Typed, ", "));
  case Op::SExt:
  case Op::ZExt:
  case Op::Trunc:
    return value("{0} {1} to {2}", mnemonic(E->Kind), Typed[0], Ty);
  case Op::MulHigh:
    return value("call i32 @llvm.nvvm.mulhi.ui({0})", join(Typed, ", "));
  case Op::Narrow:
    return value("{0} i8 {1} to i32", E->Immediate ? "sext" : "zext",
                 value("trunc {0} to i8", Typed[0]));
  case Op::Compare:
    return value("icmp {0} {1}, {2}",
                 CmpInst::getPredicateName(CmpInst::Predicate(E->Immediate)),
                 Typed[0], Values[1]);
  case Op::Select:
    return value("select {0}", join(Typed, ", "));
  case Op::Index:
    return value("getelementptr{0} [{1} x i8], {2}", InBounds, E->Immediate,
                 join(Typed, ", "));
  case Op::Field:
    return value("getelementptr{0} {1}, {2}, i32 {3}", InBounds, RecordType,
                 join(Typed, ", "), E->Immediate);
  case Op::Subscript: {
    const InnerArray &A = K.InnerArrays[E->Immediate];
    std::string Array = formatv("[{0} x [{1} x i8]]", A.Extent, A.ElementBytes);
    std::string Margin = formatv("<{0} x i8>", InnerArray::Margin);
    std::string Outer =
        A.Is == InnerArray::Row ? Array
        : A.Is == InnerArray::Field
            ? "<{ " + Margin + ", " + Array + ", " + Margin + " }>"
            : "<{ " + Margin + ", " + Array + " }>";
    std::string Start =
        value("getelementptr {0}, {1}, {2}", Outer, Typed[0], Typed[1]);
    if (A.Is != InnerArray::Row)
      Start = value("getelementptr {0}, ptr {1}, i32 0, i32 1", Outer, Start);
    return value("getelementptr{0} {1}, ptr {2}, i64 0, {3}", InBounds, Array,
                 Start, Typed[2]);
  }
  case Op::Disguise:
    if (E->Immediate == 0)
      return value("inttoptr i64 {0} to ptr",
                   value("call i64 @hide(i64 {0})",
                         value("ptrtoint {0} to i64", Typed[0])));
    line("store volatile {0}, ptr %hideout", Typed[0]);
    return value("load volatile ptr, ptr %hideout");
  default:
    return value("{0}{1} {2}, {3}", mnemonic(E->Kind), E->NoWrap ? " nsw" : "",
                 Typed[0], Values[1]);
  }
}

static std::string integerType(const Statement &S) {
  return S.Bytes == 16 ? "<2 x i64>" : "i" + std::to_string(S.Bytes * 8);
}

static std::string memoryType(const Statement &S) {
  if (S.MovedAs != Statement::Floats || S.Bytes < 4)
    return integerType(S);
  return S.Bytes == 4 ? "float" : formatv("<{0} x float>", S.Bytes / 4).str();
}

void FunctionEmitter::emitLoad(const Statement &S) {
  std::string Address = emit(S.Operands[0]);
  if (K.Variables[S.Target] == Type::Pointer)
    return assign(S.Target, value("load ptr, ptr {0}", Address));
  if (S.MovedAs == Statement::ByValueArgument)
    return assign(
        S.Target,
        value("call i64 @unwrap(ptr byval([2 x i32]) align 4 {0})", Address));
  std::string V = value("load {0}, ptr {1}, align {2}", memoryType(S), Address,
                        S.Alignment);
  if (memoryType(S) != integerType(S))
    V = value("bitcast {0} {1} to {2}", memoryType(S), V, integerType(S));
  if (S.Bytes == 16) {
    std::string Low = value("extractelement <2 x i64> {0}, i32 0", V);
    V = value("xor i64 {0}, {1}", Low,
              value("extractelement <2 x i64> {0}, i32 1", V));
  } else if (S.Bytes < 8) {
    V = value("zext {0} {1} to i64", integerType(S), V);
  }
  assign(S.Target, V);
}

void FunctionEmitter::emitStore(const Statement &S) {
  std::string Address = typed(S.Operands[0]), V = emit(S.Operands[1]);
  if (S.Bytes == 16)
    V = value("insertelement <2 x i64> {0}, i64 {1}, i32 1",
              value("insertelement <2 x i64> poison, i64 {0}, i32 0", V), V);
  else if (S.Bytes < 8)
    V = value("trunc i64 {0} to {1}", V, integerType(S));
  if (S.Is == Statement::AtomicXor) {
    value("atomicrmw xor {0}, {1} {2} monotonic", Address, integerType(S), V);
    return;
  }
  if (memoryType(S) != integerType(S))
    V = value("bitcast {0} {1} to {2}", integerType(S), V, memoryType(S));
  line("store {0} {1}, {2}, align {3}", memoryType(S), V, Address, S.Alignment);
}

void FunctionEmitter::emitLoop(const Statement &S) {
  std::string Test = newLabel(), Body = newLabel();
  LoopLabels Labels{newLabel(), newLabel()};
  jump(S.Is == Statement::While ? Test : Body, Test);
  line("br {0}, label %{1}, label %{2}", typed(S.Operands[0]), Body,
       Labels.Done);
  enter(Body);
  Loops.push_back(Labels);
  emit(S.Body);
  Loops.pop_back();
  jump(Labels.Next, Labels.Next);
  emit(S.Other);
  jump(Test, Labels.Done);
}

void FunctionEmitter::emit(const Statement &S) {
  Line = S.Line;
  switch (S.Is) {
  case Statement::Assign:
    return assign(S.Target, emit(S.Operands[0]));
  case Statement::Load:
    return emitLoad(S);
  case Statement::Store:
  case Statement::AtomicXor:
    return emitStore(S);
  case Statement::Memset: {
    std::string To = emit(S.Operands[0]);
    std::string Byte = value("trunc {0} to i8", typed(S.Operands[1]));
    return line("call void @llvm.memset.p0.i64(ptr align {0} {1}, i8 {2}, {3}, "
                "i1 false)",
                S.Alignment, To, Byte, typed(S.Operands[2]));
  }
  case Statement::Memcpy:
  case Statement::Memmove: {
    std::string To = emit(S.Operands[0]), From = emit(S.Operands[1]);
    return line("call void @llvm.{0}.p0.p0.i64(ptr align {1} {2}, ptr align "
                "{1} {3}, {4}, i1 false)",
                S.Is == Statement::Memcpy ? "memcpy" : "memmove", S.Alignment,
                To, From, typed(S.Operands[2]));
  }
  case Statement::If: {
    std::string Then = newLabel(), Else = newLabel(), Done = newLabel();
    line("br {0}, label %{1}, label %{2}", typed(S.Operands[0]), Then,
         S.Other.empty() ? Done : Else);
    enter(Then);
    emit(S.Body);
    if (!S.Other.empty()) {
      jump(Done, Else);
      emit(S.Other);
    }
    return jump(Done, Done);
  }
  case Statement::While:
  case Statement::DoWhile:
    return emitLoop(S);
  case Statement::Break:
    return jump(Loops.back().Done, newLabel());
  case Statement::Continue:
    return jump(Loops.back().Next, newLabel());
  case Statement::Return:
    return jump("epilogue", newLabel());
  case Statement::Barrier:
    return line("call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)");
  case Statement::Declare:
  case Statement::Forget:
    if (!OptNone)
      line("call void @llvm.lifetime.{0}.p0(i64 -1, ptr %{1})",
           S.Is == Statement::Declare ? "start" : "end", K.nameOf(S.Target));
    return;
  case Statement::Call: {
    SmallVector<std::string> Arguments;
    for (const Expr &Operand : S.Operands)
      Arguments.push_back(typed(Operand));
    return assign(S.Target,
                  value("call {0} @{1}({2})", spell(K.Variables[S.Target]),
                        nameOf(S.Callee), join(Arguments, ", ")));
  }
  }
}

void FunctionEmitter::emit() {
  const Function &F = K.Functions[Index];
  std::vector<std::string> Parameters;
  for (auto [Id, O] : enumerate(K.Objects))
    if (O.In == Home::Parameter && !F.Result)
      Parameters.push_back("ptr %" + K.nameOf(Id));
  if (!F.Result)
    Parameters.push_back("ptr byval(" + structType() + ") align 8 %struct");
  for (unsigned V : F.Parameters)
    Parameters.push_back(formatv("{0} %p{1}", spell(K.Variables[V]), V));

  OS << formatv(
      "\n!{0} = distinct !DISubprogram(name: \"{1}\", unit: !0, "
      "file: !DIFile(filename: \"{2}.cu\", directory: \"/\"), "
      "type: !DISubroutineType(types: !{{}), spFlags: DISPFlagDefinition)\n",
      Subprogram, nameOf(Index), K.Name);
  OS << formatv("define {0} @{1}({2}) #0 {3} !dbg !{4} {{\n",
                F.Result ? "internal " + spell(F.Result->Ty).str()
                         : "ptx_kernel void",
                nameOf(Index), join(Parameters, ", "),
                OptNone       ? "noinline optnone"
                : F.MayInline ? ""
                              : "noinline",
                Subprogram);
  for (unsigned V : F.Variables)
    line("%v{0} = alloca {1}", V, spell(K.Variables[V]));
  for (auto [Id, O] : enumerate(K.Objects))
    if (O.In == Home::Local && O.Owner == Index)
      line("%{0} = alloca {1}, align 16", K.nameOf(Id), arrayType(O));
  line("%hideout = alloca ptr");
  for (unsigned V : F.Parameters)
    assign(V, "%p" + std::to_string(V));
  emit(F.Body);
  jump("epilogue", "epilogue");
  emit(F.Epilogue);
  line("ret {0}", F.Result ? typed(F.Result) : "void");
  OS << "}\n";
}

static void emitVariable(raw_ostream &OS, const Source &K, unsigned Id) {
  const Object &O = K.Objects[Id];
  OS << '@' << K.nameOf(Id) << " = ";
  if (O.In == Home::DynamicShared) {
    OS << "external addrspace(3) global " << arrayType(O);
  } else if (O.In == Home::Shared) {
    OS << "internal addrspace(3) global " << arrayType(O) << " undef";
  } else if (O.In == Home::Device) {
    OS << "addrspace(1) externally_initialized global " << arrayType(O)
       << " zeroinitializer";
  } else {
    OS << "addrspace(4) externally_initialized constant " << arrayType(O)
       << " c\"";
    for (uint64_t I = 0; I < O.Size; ++I)
      OS << '\\' << toHex(initialByte(O, Id, I));
    OS << '"';
  }
  OS << ", align 16\n";
}

std::string emitModule(ArrayRef<const Source *> Kernels, bool OptNone) {
  std::string Text = R"(target triple = "nvptx64-nvidia-cuda"

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "random.cu", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}

; The last says that the code is clang's.
attributes #0 = { convergent nounwind "stack-protector-buffer-size"="8" }

; LLVM 22 reads the markers of LLVM 21, but not the other way round.
declare void @llvm.lifetime.start.p0(i64, ptr)
declare void @llvm.lifetime.end.p0(i64, ptr)

define internal i64 @unwrap(ptr byval([2 x i32]) align 4 %pair) noinline {
  %both = load i64, ptr %pair, align 4
  ret i64 %both
}

define internal i64 @hide(i64 %address) {
  %same = call i64 asm "", "=l,0"(i64 %address)
  ret i64 %same
}
)";
  raw_string_ostream OS(Text);
  unsigned Subprogram = 3;
  for (const Source *K : Kernels) {
    OS << '\n';
    for (auto [Id, O] : enumerate(K->Objects))
      if (!O.isBuffer() && O.In != Home::Local)
        emitVariable(OS, *K, Id);
    for (unsigned Index = 0; Index < K->Functions.size(); ++Index)
      FunctionEmitter(OS, *K, Index, Subprogram++, OptNone).emit();
  }
  return Text;
}

} // namespace ptxguard::exec::random
