//===- HostProgram.h - A random program, from its seed to its verdict -----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A program has a few rounds, in each of which one thread or several take
// correct steps, and between which it may reset the device. Two in five then
// make one fault, and go on for a while. The process ends if the oracle is not
// met.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_RANDOM_HOSTPROGRAM_H
#define PTXGUARD_HOST_RANDOM_HOSTPROGRAM_H

#include "HostThread.h"
#include <thread>

namespace ptxguard::host::random {

class HostProgram {
public:
  HostProgram(Session &In, uint64_t Seed)
      : T(In, Seed), Roll(Seed), Seed(Seed) {}

  void run() {
    T.trace("program %llu", CUdeviceptr(Seed));
    for (int64_t Left = Roll.oneIn(5) ? Roll.between(2, 3) : 1; Left--;)
      Threads.emplace_back(T, Roll.below(UINT64_MAX), int(Threads.size()));
    begin();
    for (int64_t Left = Roll.between(1, 3); Left--;) {
      takeCorrectSteps(Roll.between(0, Roll.pick({5, 30})));
      if (Roll.oneIn(20))
        reset();
    }
    bool IsCorrect = Roll.below(5) >= 2;
    if (!IsCorrect && !makeFault())
      return T.reset();

    for (HostThread &Each : Threads)
      Each.releaseAll();
    if (!T.settle())
      return T.reset();
    for (HostThread &Each : Threads)
      Each.end();
    T.end();
    if (IsCorrect)
      T.count(Tally::CorrectProgram);
    if (T.HasReported && !T.Runtime.takeUnreportedKernels())
      T.reset();
  }

private:
  void begin() {
    T.begin();
    for (HostThread &Each : Threads)
      Each.begin();
  }

  void takeCorrectSteps(int64_t Count) {
    auto Take = [Count](HostThread &Self, bool IsAlone) {
      for (int64_t Step = 0; Step < Count; ++Step)
        Self.takeCorrectStep(IsAlone);
    };
    if (Threads.size() == 1)
      return Take(Threads.front(), /*IsAlone=*/true);
    std::vector<std::thread> Running;
    Running.reserve(Threads.size());
    for (HostThread &Each : Threads)
      Running.emplace_back([&, Self = &Each] {
        T.Runtime.enterThread();
        Take(*Self, /*IsAlone=*/false);
      });
    for (std::thread &Each : Running)
      Each.join();
    T.count(Tally::Threads);
  }

  void reset() {
    for (HostThread &Each : Threads)
      Each.prepareForReset();
    // Only a fault can come under a limit, and none has been made.
    static_cast<void>(T.settle());
    T.reset();
    T.count(Tally::Reset);
    begin();
  }

  bool makeFault() {
    HostThread &Self = Threads[Roll.below(Threads.size())];
    bool IsAfterReset = Roll.oneIn(8);
    if (IsAfterReset)
      reset();
    T.trace("the fault:");
    if (IsAfterReset)
      Self.launchAfterFree();
    else
      Self.takeBadStep();
    if (Roll.oneIn(3) && !T.settle())
      return false;
    T.trace("after the fault:");
    for (int64_t Left = Roll.between(0, 6); Left--;)
      Self.takeCorrectStep(/*IsAlone=*/true);
    return true;
  }

  Trial T;
  Dice Roll;
  uint64_t Seed;
  std::deque<HostThread> Threads;
};

} // namespace ptxguard::host::random

#endif // PTXGUARD_HOST_RANDOM_HOSTPROGRAM_H
