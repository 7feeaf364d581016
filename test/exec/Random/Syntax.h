//===- Syntax.h - The language of random kernels --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The generator writes a kernel in this small structured language. The emitter
// translates it to IR for the passes, and the oracle interprets it directly, so
// the two sides of a comparison have no analysis in common.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_RANDOM_SYNTAX_H
#define PTXGUARD_RANDOM_SYNTAX_H

#include "Executor/Executor.h"
#include "llvm/IR/InstrTypes.h"
#include <array>
#include <optional>

namespace ptxguard::exec::random {

enum class Type { Bool, Int, Long, Pointer };

enum class Op {
  Constant,
  Variable,
  // Immediate is the axis.
  ThreadIndex,
  BlockSize,
  BlockIndex,
  GridSize,
  // Immediate is the object.
  FirstByte,
  Anchor,
  SizeOf,

  Add,
  Sub,
  Mul,
  UDiv,
  URem,
  SDiv,
  SRem,
  And,
  Or,
  Xor,
  LShr,
  AShr,
  SMin,
  SMax,
  UMin,
  SExt,
  ZExt,
  Trunc,
  /// The upper half of the unsigned product of two ints.
  MulHigh,
  /// Through `unsigned char` or, if Immediate is 1, `signed char`.
  Narrow,
  /// Immediate is the predicate.
  Compare,
  Select,
  /// A pointer plus an index times Immediate.
  Index,
  /// Field Immediate of the indexed element of an array of records.
  Field,
  /// `Pointer[Row][Column]` or `Pointer[Row].field[Column]`, for the InnerArray
  /// that Immediate numbers.
  Subscript,
  /// The pointer itself, after a detour that hides its origin: through an
  /// integer if Immediate is 0, and else through memory.
  Disguise,
};

/// The record of Op::Field.
inline constexpr llvm::StringLiteral RecordType = "{ i64, i32, i16, i8, i64 }";
inline constexpr unsigned RecordBytes = 24;
inline constexpr unsigned FieldOffsets[] = {0, 8, 12, 14, 16};

/// The type of a row, or of a struct with an array, as clang would give it.
struct InnerArray {
  enum { Row, Field, LastField } Is;
  unsigned ElementBytes;
  int64_t Extent = 4;

  /// A struct has this much before its array and, but for a LastField, after.
  static constexpr int64_t Margin = 16;
  int64_t start() const { return Is == Row ? 0 : Margin; }
  int64_t stride() const {
    return start() + Extent * ElementBytes + (Is == Field ? Margin : 0);
  }
};

struct Node;
using Expr = std::shared_ptr<const Node>;

struct Node {
  Op Kind;
  Type Ty;
  int64_t Immediate = 0;
  std::vector<Expr> Operands = {};
  /// `nsw` or `inbounds`.
  bool NoWrap = false;
};

struct Statement;
using Block = std::vector<Statement>;

struct Statement {
  enum Kind {
    /// Target = Operands[0]
    Assign,
    /// Target = *Operands[0]; a 16-byte value is the xor of its halves.
    Load,
    /// *Operands[0] = Operands[1], repeated to fill 16 bytes.
    Store,
    AtomicXor,
    /// Operands are as for the C functions.
    Memset,
    Memcpy,
    Memmove,
    /// if (Operands[0]) Body else Other
    If,
    /// for (; Operands[0]; Other) Body
    While,
    /// The same, but the first iteration is unconditional.
    DoWhile,
    Break,
    Continue,
    /// Goes to the function's epilogue.
    Return,
    Barrier,
    /// The start and end of the lifetime of the local array Target.
    Declare,
    Forget,
    /// Target = Callee(Operands)
    Call,
  };

  Kind Is;
  std::vector<Expr> Operands = {};
  unsigned Target = 0;
  /// No two accesses or barriers of a kernel have the same line.
  unsigned Line = 0;
  unsigned Bytes = 0;
  /// What the access promises of its address, rightly or not.
  unsigned Alignment = 1;
  enum { Integers, Floats, ByValueArgument } MovedAs = Integers;
  unsigned Callee = 0;
  Block Body = {};
  Block Other = {};
};

struct Function {
  std::vector<unsigned> Parameters;
  /// Includes the parameters.
  std::vector<unsigned> Variables;
  Block Body;
  Block Epilogue;
  /// Null for the kernel.
  Expr Result;
  bool MayInline = false;
};

enum class Home {
  // Buffers: the kernel gets the pointer as a parameter, in a struct passed by
  // value, or from another buffer.
  Parameter,
  Struct,
  Table,

  DynamicShared,
  Shared,
  Local,
  Constant,
  Device,
};

struct Object {
  Home In;
  bool Writable = true;
  /// For an object that the module defines: its size, and how far into it
  /// Op::Anchor points.
  uint64_t Size = 1;
  uint64_t Anchor = 0;
  /// For a local array, the function that has it.
  unsigned Owner = 0;
  /// If not empty, this buffer holds pointers to these.
  std::vector<unsigned> Pointees = {};
  /// It starts out with ints from -1 to 3, in place of random bytes.
  bool HoldsIndices = false;

  bool isBuffer() const { return In <= Home::Table; }
  bool isSizedAtLaunch() const { return In <= Home::DynamicShared; }
};

/// The kernel's scalar parameters, which are also its first variables.
enum Scalar : unsigned {
  Rows,
  Columns,
  Shift,
  /// Harmless when small, and wraps 32-bit sums when near a limit.
  Brink,
  /// The one 64-bit scalar.
  LongShift,
  ScalarCount,
};

struct Input {
  Dim3 Grid;
  Dim3 Block;
  std::array<int64_t, ScalarCount> Scalars;
};

/// Its parameters are each Home::Parameter buffer, then a struct of an i64 and
/// each Home::Struct buffer, then the scalars.
struct Source {
  std::string Name;
  std::vector<Object> Objects;
  std::vector<InnerArray> InnerArrays;
  std::vector<Type> Variables;
  /// The kernel is the first.
  std::vector<Function> Functions;

  std::string nameOf(unsigned Object) const {
    return Name + "_object" + std::to_string(Object);
  }
};

/// What global and constant memory hold before a launch.
inline uint8_t initialByte(const Object &O, unsigned Id, int64_t Offset) {
  auto Mix = [&](uint64_t At) {
    return uint8_t((At * 64 + Id + 1) * 0x9E3779B97F4A7C15 >> 56);
  };
  if (!O.HoldsIndices)
    return Mix(Offset);
  uint8_t Choice = Mix(Offset >> 2) % 16;
  return Choice == 15 ? UINT8_MAX : Offset % 4 ? 0 : Choice % 4;
}

} // namespace ptxguard::exec::random

#endif // PTXGUARD_RANDOM_SYNTAX_H
