//===- Mutex.h - Locks without the C++ library ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_CORE_MUTEX_H
#define PTXGUARD_HOST_CORE_MUTEX_H

#include <pthread.h>

namespace ptxguard::host {

class Mutex {
  friend class Lock;
  pthread_mutex_t Handle = PTHREAD_MUTEX_INITIALIZER;
};

class Lock {
public:
  explicit Lock(Mutex &Held) : Held(Held) { pthread_mutex_lock(&Held.Handle); }
  Lock(const Lock &) = delete;
  Lock &operator=(const Lock &) = delete;
  ~Lock() { pthread_mutex_unlock(&Held.Handle); }

private:
  Mutex &Held;
};

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_MUTEX_H
