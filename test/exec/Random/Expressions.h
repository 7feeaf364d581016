//===- Expressions.h - Random indices, conditions and addresses -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_RANDOM_EXPRESSIONS_H
#define PTXGUARD_RANDOM_EXPRESSIONS_H

#include "Random/Dice.h"
#include "Random/Syntax.h"

namespace ptxguard::exec::random {

inline Expr make(Node N) { return std::make_shared<Node>(std::move(N)); }
inline Expr constant(int64_t Value, Type Ty = Type::Int) {
  return make({Op::Constant, Ty, Value});
}
inline Expr special(Op Register, unsigned Axis = 0) {
  return make({Register, Type::Int, Axis});
}
inline Expr convert(Op Kind, const Expr &E) {
  return make({Kind, Kind == Op::Trunc ? Type::Int : Type::Long, 0, {E}});
}
inline Expr binary(Op Kind, std::vector<Expr> Operands, bool NoWrap = false) {
  return make({Kind, Operands[0]->Ty, 0, Operands, NoWrap});
}
inline Expr compare(llvm::CmpInst::Predicate Predicate,
                    std::vector<Expr> Operands) {
  return make({Op::Compare, Type::Bool, Predicate, std::move(Operands)});
}
inline Expr select(std::vector<Expr> Operands) {
  return make({Op::Select, Operands[1]->Ty, 0, Operands});
}
/// `blockIdx * blockDim + threadIdx`
Expr globalIndex(unsigned Axis = 0);

/// What is known of a pointer, or asked of one.
struct Traits {
  unsigned Alignment = 1;
  bool Writable = false;
  /// Never local or constant memory, which have no atomics.
  bool Atomic = false;
  /// No other thread writes there.
  bool Private = false;

  bool satisfy(const Traits &Needs) const {
    return Alignment >= Needs.Alignment && Writable >= Needs.Writable &&
           Atomic >= Needs.Atomic && Private >= Needs.Private;
  }
  Traits commonWith(const Traits &T) const {
    return {std::min(Alignment, T.Alignment), Writable && T.Writable,
            Atomic && T.Atomic, Private && T.Private};
  }
};

struct Pointer {
  Expr Address;
  Traits Has;
};

/// The values that an expression may use.
struct Scope {
  std::vector<Expr> Indices;
  /// The same in all threads of a block.
  std::vector<Expr> Counts;
  std::vector<Pointer> Pointers;
};

/// Each kernel has only some habits, so that many are simple enough for a
/// proof to cover them whole.
struct IndexHabits {
  bool Signed;
  bool Nonlinear;
  bool Wrapping;
  bool TwoDimensional;
  bool Records;
  bool Misaligned;
};

class Expressions {
public:
  explicit Expressions(Dice &D);

  /// The sum, difference or product, as `int` or `unsigned` would have it.
  Expr arithmetic(Op Kind, std::vector<Expr> Operands);
  Expr widen(const Expr &E);
  llvm::CmpInst::Predicate signedness(llvm::CmpInst::Predicate Signed);

  Expr count();
  Expr index(unsigned Depth = 2);
  Expr condition();
  /// A comparison of \p Index with a count, as before an access.
  Expr guard(const Expr &Index);

  /// Nothing if no pointer in scope will do.
  std::optional<Pointer> base(const Traits &Needs);
  /// Some element of \p Bytes, or a field, of the array at \p Base.
  Pointer element(const Pointer &Base, unsigned Bytes);
  Pointer offset(const Pointer &Base, const Expr &Index, unsigned Stride);

  IndexHabits Habits;
  Scope In;
  /// The kernel's scalars, which every helper gets too.
  std::array<Expr, ScalarCount> Scalars;

private:
  Expr countOfBlock();
  Expr remainderByReciprocal(const Expr &E);
  Expr nonlinear(const Expr &E);
  Expr longIndex();

  Dice &D;
};

} // namespace ptxguard::exec::random

#endif // PTXGUARD_RANDOM_EXPRESSIONS_H
