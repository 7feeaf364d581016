//===- Watcher.cpp - A thread that looks at something now and then --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/Watcher.h"

#include <csignal>
#include <ctime>

using namespace ptxguard::host;

void *Watcher::run(void *Self) {
  auto &This = *static_cast<Watcher *>(Self);
  timespec Wake{};
  do {
    constexpr long Second = 1000000000;
    long Pause = This.Action(This.Subject) * 1000;
    clock_gettime(CLOCK_REALTIME, &Wake);
    Wake.tv_sec += (Wake.tv_nsec + Pause) / Second;
    Wake.tv_nsec = (Wake.tv_nsec + Pause) % Second;
  } while (sem_timedwait(&This.Stop, &Wake));
  return nullptr;
}

bool Watcher::start() {
  if (IsRunning)
    return true;
  Lock Held(StateMutex);
  if (IsRunning || IsStopped)
    return IsRunning;
  sigset_t All, Before;
  sigfillset(&All);
  pthread_sigmask(SIG_SETMASK, &All, &Before);
  IsRunning =
      !sem_init(&Stop, 0, 0) && !pthread_create(&Thread, nullptr, run, this);
  pthread_sigmask(SIG_SETMASK, &Before, nullptr);
  return IsRunning;
}

void Watcher::stop() {
  Lock Held(StateMutex);
  IsStopped = true;
  if (!IsRunning.exchange(false))
    return;
  sem_post(&Stop);
  pthread_join(Thread, nullptr);
}
