//===- PendingFaults.cpp - The faults that wait for the caller ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "CAPI/PendingFaults.h"

using namespace ptxguard;
using namespace ptxguard::capi;

PendingFaults &PendingFaults::get() {
  static auto &Instance = *new PendingFaults;
  return Instance;
}

void PendingFaults::add(const host::Fault &Taken, Attribution Known,
                        bool Halts) {
  auto New = std::make_unique<OwnedFault>(Taken, std::move(Known), Halts);
  std::lock_guard Held(Mutex);
  Queue.push_back(std::move(New));
  IsEmpty = false;
}

std::unique_ptr<OwnedFault> PendingFaults::take() {
  std::lock_guard Held(Mutex);
  if (Queue.empty())
    return nullptr;
  std::unique_ptr<OwnedFault> Oldest = std::move(Queue.front());
  Queue.pop_front();
  IsEmpty = Queue.empty();
  return Oldest;
}
