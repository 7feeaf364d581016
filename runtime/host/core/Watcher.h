//===- Watcher.h - A thread that looks at something now and then ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_CORE_WATCHER_H
#define PTXGUARD_HOST_CORE_WATCHER_H

#include "host/core/Standard.h"

#include <atomic>
#include <semaphore.h>

namespace ptxguard::host {

/// Thread-safe. The thread takes no signals.
class Watcher {
public:
  /// Returns the microseconds until the next look.
  using Look = long(void *Subject);

  Watcher(Look *Action, void *Subject) : Action(Action), Subject(Subject) {}
  Watcher(const Watcher &) = delete;
  Watcher &operator=(const Watcher &) = delete;
  ~Watcher() { stop(); }

  /// Returns whether the thread runs. It never does once it has been stopped.
  bool start();
  void stop();

private:
  static void *run(void *Self);

  Look *const Action;
  void *const Subject;
  Mutex StateMutex;
  std::atomic<bool> IsRunning{false};
  bool IsStopped = false;
  pthread_t Thread{};
  sem_t Stop{};
};

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_WATCHER_H
