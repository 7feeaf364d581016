//===- KernelWriter.h - Writing one random kernel -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Every load feeds a sum that ends in the first buffer, and every array is read
// at the end, so the optimiser has no access to discard.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_RANDOM_KERNELWRITER_H
#define PTXGUARD_RANDOM_KERNELWRITER_H

#include "Random/Expressions.h"
#include "llvm/ADT/STLFunctionalExtras.h"

namespace ptxguard::exec::random {

class KernelWriter {
public:
  KernelWriter(Dice &D, bool DivergentBarriers)
      : D(D), Values(D), DivergentBarriers(DivergentBarriers) {}

  /// A kernel whose arrays are yet to be sized.
  Source write();
  bool isTwoDimensional() const { return Values.Habits.TwoDimensional; }

private:
  using Idiom = void (KernelWriter::*)();
  using Action = llvm::function_ref<void()>;

  struct Position {
    unsigned Function = 0;
    Block *Into = nullptr;
    unsigned Depth = 0;
    /// Every thread of the block gets here, or none.
    bool Uniform = true;
    bool MayBreak = false;
    bool MayReturn = true;
    /// The sums of loaded values: those that no race can touch, and the rest.
    Expr PrivateSum = nullptr;
    Expr PublicSum = nullptr;
  };

  struct Loop {
    Expr Counter;
    Expr Condition;
    Expr Next;
    bool Uniform = false;
    bool TestFirst = true;
  };

  // KernelWriter.cpp
  Statement &add(Statement S);
  Expr variable(Type Ty);
  void assign(const Expr &Variable, const Expr &Value);
  Expr let(const Expr &Value);
  void offerIndex(const Expr &Index);
  unsigned addObject(Home In, bool Writable);
  unsigned offerObject(Home In);
  Pointer offerTable();
  void beginFunction(const Expr &Seed);
  void endScope(llvm::ArrayRef<unsigned> Objects);
  void digest(unsigned Object);
  void statements();
  void scopedArray();
  void call();
  void pointerCall();

  // Accesses.cpp
  unsigned accessSize();
  Pointer anyBase() { return *Values.base({}); }
  Pointer oftenLocalBase();
  Expr load(const Pointer &P, unsigned Bytes, Type Ty = Type::Long);
  void accumulate(const Expr &Sum, const Expr &Value);
  void read(const Pointer &P, unsigned Bytes);
  void store(const Pointer &P, unsigned Bytes, const Expr &Value);
  void access(const Pointer &P, unsigned Bytes);
  void singleAccess();
  void neighbours();
  void repeatedAccess();
  void castAccess();
  void innerAccess();
  void memoryIntrinsic();
  void disguisedPointer();
  void gather();
  void indirectAccesses();
  void loadedBase();
  void sweepFrom(const Pointer &Start);
  void unsignedNeighbours();

  // ControlFlow.cpp
  Block nested(bool Uniform, Action Write);
  void addIf(const Expr &Condition, Action Then, Action Else = nullptr);
  void addLoop(const Loop &L, Action Body);
  void guarded();
  void branch();
  void jump();
  void chosenIndex();
  void chosenPointer();
  void countedLoop();
  void sweepingLoop();
  void planeLoop();
  void flagLoop();
  void overshootingLoop();
  void geometricLoop();
  void gridStrideLoop();
  void pointerLoop();
  void swappingLoop();
  void rotatingLoop();
  void unsignedLoop();
  void barrier();

  Dice &D;
  Expressions Values;
  bool DivergentBarriers;
  Source K;
  Position At;
  /// The idioms that this kernel uses: those without nested statements first.
  std::vector<Idiom> Idioms;
  unsigned SimpleIdioms = 0;
  int Budget = 0;
  unsigned Lines = 0;
  bool MayHaveReturned = false;
  /// A buffer of the kernel that holds small indices.
  std::optional<Pointer> IndexTable;
};

} // namespace ptxguard::exec::random

#endif // PTXGUARD_RANDOM_KERNELWRITER_H
