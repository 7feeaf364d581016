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

CUresult Transfers::read(const Read *First, const Read *Last,
                         uint64_t Milliseconds) {
  Lock Held(ReadMutex);
  // An earlier read that is still stuck has had the wait.
  if (IsReadStuck && CUDA.StreamQuery(Reads) == cu::NotReady)
    return cu::NotReady;

  // Visits as many parts, from byte Done of Next on, as the staging holds.
  struct Cursor {
    const Read *Next;
    size_t Done;
  };
  auto ForEachPart = [&](Cursor At, auto Visit) {
    for (size_t Used = 0; At.Next != Last && Used < StagingBytes;) {
      size_t Bytes = std::min(At.Next->Bytes - At.Done, StagingBytes - Used);
      Visit(Read{static_cast<char *>(At.Next->To) + At.Done,
                 At.Next->From + At.Done, Bytes},
            Staging + Used);
      Used += Bytes;
      At.Done += Bytes;
      if (At.Done == At.Next->Bytes)
        At = {At.Next + 1, 0};
    }
    return At;
  };

  CUresult Result = cu::Success;
  for (Cursor At{First, 0}; !Result && At.Next != Last;) {
    ForEachPart(At, [&](Read Part, char *Staged) {
      if (!Result)
        Result = CUDA.MemcpyDtoHAsync(Staged, Part.From, Part.Bytes, Reads);
    });
    if (!Result)
      Result = pollFor(Milliseconds, [&] { return CUDA.StreamQuery(Reads); });
    if (!Result)
      At = ForEachPart(At, [](Read Part, char *Staged) {
        std::memcpy(Part.To, Staged, Part.Bytes);
      });
  }
  IsReadStuck = Result == cu::NotReady && Milliseconds == Patience;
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
