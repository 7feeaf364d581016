//===- Transfers.cpp - Copies that keep away from the program's streams ---===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/Transfers.h"

#include <ctime>

using namespace ptxguard;
using namespace ptxguard::host;

static uint64_t microseconds() {
  timespec Now{};
  clock_gettime(CLOCK_MONOTONIC, &Now);
  return Now.tv_sec * 1000000 + Now.tv_nsec / 1000;
}

CUresult host::pollFor(uint64_t Milliseconds, FunctionRef<CUresult()> Query) {
  for (uint64_t Start = microseconds();;) {
    // A thread that lost its turn asks once more.
    uint64_t Waited = microseconds() - Start;
    if (CUresult Result = Query();
        Result != cu::NotReady || Waited / 1000 >= Milliseconds)
      return Result;
    // A small copy takes less time than the shortest sleep.
    if (const timespec Pause{0, 100000}; Waited > 200)
      nanosleep(&Pause, nullptr);
  }
}

CUresult Transfers::open(char *Pinned, size_t Bytes) {
  Staging = Pinned;
  StagingBytes = Bytes;
  for (CUstream *Each : {&Reads, &Writes})
    if (CUresult Result = *Each
                              ? cu::Success
                              : CUDA.StreamCreate(Each, cu::StreamNonBlocking))
      return Result;
  return Written ? cu::Success
                 : CUDA.EventCreate(&Written, cu::EventDisableTiming);
}

void Transfers::release() {
  for (CUstream *Each : {&Reads, &Writes})
    if (*Each)
      CUDA.StreamDestroy(std::exchange(*Each, nullptr));
  if (Written)
    CUDA.EventDestroy(std::exchange(Written, nullptr));
}

CUresult Transfers::read(void *To, CUdeviceptr From, size_t Bytes) {
  Lock Held(ReadMutex);
  // An earlier read that is still stuck has had the wait.
  CUresult Result = IsReadStuck ? CUDA.StreamQuery(Reads) : cu::Success;
  for (size_t Done = 0; !Result && Done < Bytes; Done += StagingBytes) {
    size_t Part = std::min(Bytes - Done, StagingBytes);
    Result = CUDA.MemcpyDtoHAsync(Staging, From + Done, Part, Reads);
    if (!Result)
      Result = pollFor(1000, [&] { return CUDA.StreamQuery(Reads); });
    if (!Result)
      std::memcpy(static_cast<char *>(To) + Done, Staging, Part);
  }
  IsReadStuck = Result == cu::NotReady;
  return Result;
}

CUresult Transfers::write(FunctionRef<CUresult(CUstream)> Submit) {
  if (CUresult Result = Submit(Writes))
    return Result;
  Lock Held(WriteMutex);
  AreOnTheirWay = true;
  return CUDA.EventRecord(Written, Writes);
}

CUresult Transfers::write(CUdeviceptr To, const void *From, size_t Bytes) {
  return write([&](CUstream Stream) {
    return CUDA.MemcpyHtoDAsync(To, From, Bytes, Stream);
  });
}

bool Transfers::haveLanded() {
  if (!AreOnTheirWay)
    return true;
  RelaxedCapture Relaxed(CUDA);
  Lock Held(WriteMutex);
  if (CUDA.EventQuery(Written) != cu::NotReady)
    AreOnTheirWay = AreStuck = false;
  return !AreOnTheirWay;
}

void Transfers::settle() {
  AreStuck = pollFor(AreStuck ? 0 : 10,
                     [&] { return haveLanded() ? cu::Success : cu::NotReady; });
}

CUresult Transfers::precede(CUstream Stream) {
  return haveLanded() ? cu::Success : CUDA.StreamWaitEvent(Stream, Written, 0);
}
