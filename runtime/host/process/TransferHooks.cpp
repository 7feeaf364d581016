//===- TransferHooks.cpp - The calls that copy and fill -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// These only watch, with one exception. A call that would have been refused but
// for the padding of an allocation gets a null pointer, which CUDA answers in
// the same way: with the same error, and without touching memory.
//
//===----------------------------------------------------------------------===//

#include "host/core/RefusedMemory.h"
#include "host/process/Hook.h"
#include "host/process/Process.h"

using namespace ptxguard::host;

extern "C" {
__attribute__((weak)) int cudaGetSymbolSize(size_t *, const void *);
/// The plugin defines this in each object that can ask the driver for the size
/// of an allocation, and so learn of its padding.
__attribute__((weak)) void __ptxguard_asks_for_sizes();
}

/// Makes the real call. With \p Spoils, it passes a null pointer for memory.
using RealCall = FunctionRef<int(bool Spoils)>;

template <typename T> static T *unless(bool Spoils, T *Pointer) {
  return Spoils ? nullptr : Pointer;
}

static bool needsSpoiling(const Process &P, const Transfer &Wanted) {
  auto IsPadding = [&](const std::optional<Region> &Side) {
    return Side &&
           endsInPadding(P.Guard.Known, *Side, __ptxguard_asks_for_sizes);
  };
  return IsPadding(Wanted.To) || IsPadding(Wanted.From);
}

static int refused(Process &P, const char *Call, const Transfer &Wanted,
                   int Result) {
  // CUDA accepts a fill whose end wraps around, as with a negative size.
  bool Wraps = Wanted.To && Wanted.To->span() > ~Wanted.To->Address;
  if (Result || Wraps)
    P.noteRefusal(Call, nullptr, Result, [&](Text &Cause, Provenance &Calls) {
      return MemoryRefusal(P.Guard, Result ? Result : cu::InvalidValue, Cause,
                           Calls)
          .ofTransfer(Wanted);
    });
  return Result;
}

__attribute__((noinline)) static int
transfer(const char *Call, const Transfer &Wanted, RealCall Real,
         std::optional<CUstream> FillsOn = std::nullopt) {
  Process *P = Process::get();
  if (!P)
    return Real(false);
  // CUDA takes any fill into a capture.
  bool Spoils =
      needsSpoiling(*P, Wanted) && !(FillsOn && P->Guard.isCaptured(*FillsOn));
  return refused(*P, Call, Wanted, Real(Spoils));
}

/// A copy from the device to the host has waited for the default stream.
__attribute__((noinline)) static int
copyNow(void *To, const void *From, size_t Bytes, int Kind,
        DefaultStream Default, int (*Real)(void *, const void *, size_t, int)) {
  auto Copy = [&] {
    return transfer("cudaMemcpy",
                    {{{To, Bytes}}, {{From, Bytes}}, Direction(Kind)},
                    [&](bool Spoils) {
                      return Real(unless(Spoils, To), From, Bytes, Kind);
                    });
  };
  Process *P = Process::ifStarted();
  // One to the device, whatever its direction says, need not.
  return P && Bytes && Direction(Kind) == Direction::DeviceToHost &&
                 !P->Guard.Known.find(uint64_t(To))
             ? P->awaitLaunches(resolve(nullptr, Default), Copy)
             : Copy();
}

/// \p Wanted has the side that is not the variable.
__attribute__((noinline)) static int
copyVariable(const char *Call, const void *Symbol, size_t Offset, size_t Bytes,
             const Transfer &Wanted, RealCall Real) {
  Process *P = Process::get();
  if (!P)
    return Real(false);
  bool Spoils = needsSpoiling(*P, Wanted);
  int Result = Real(Spoils);
  if (Result != cu::InvalidValue || !cudaGetSymbolSize)
    return refused(*P, Call, Wanted, Result);
  size_t Size = 0;
  // A failure of this would replace the program's last error.
  if (cudaGetSymbolSize(&Size, Symbol))
    return Real(Spoils);
  if (ptxguard::ABI::Bounds{Offset, Size}.holds(Bytes))
    return refused(*P, Call, Wanted, Result);
  P->noteRefusal(Call, nullptr, Result, [&](Text &Cause, Provenance &) {
    Cause.add("it needs %zu bytes", Bytes);
    if (Offset)
      Cause.add(" from byte %zu", Offset);
    return because(Cause, " of the variable, which has %zu bytes", Size);
  });
  return Result;
}

/// The rows between the slices count as covered, which moves neither end.
static Region regionOf(const VolumeCopy::Side &Side, const ArraySize &Size) {
  const PitchedPointer &Whole = Side.Linear;
  uint64_t Start = (Side.Z * Whole.Height + Side.Y) * Whole.Pitch + Side.X;
  return {reinterpret_cast<void *>(uint64_t(Whole.Pointer) + Start),
          Whole.Pitch, Size.Width,
          Size.Depth && Size.Height
              ? (Size.Depth - 1) * Whole.Height + Size.Height
              : 0};
}

__attribute__((noinline)) static int
copyVolume(const char *Call, const VolumeCopy *Wanted,
           FunctionRef<int(const VolumeCopy *)> Real) {
  // The extent of a CUDA array counts elements, of a size that is not known.
  if (!Wanted || Wanted->To.Array || Wanted->From.Array)
    return Real(Wanted);
  return transfer(
      Call,
      {regionOf(Wanted->To, Wanted->Size), regionOf(Wanted->From, Wanted->Size),
       Direction(Wanted->Kind)},
      [&](bool Spoils) {
        VolumeCopy Own = *Wanted;
        Own.To.Linear.Pointer = unless(Spoils, Own.To.Linear.Pointer);
        return Real(&Own);
      });
}

PTXGUARD_HOOK(cudaMemcpy, void *To, const void *From, size_t Bytes, int Kind) {
  return copyNow(To, From, Bytes, Kind, DefaultStream::Legacy, Real);
}

PTXGUARD_HOOK(cudaMemcpy_ptds, void *To, const void *From, size_t Bytes,
              int Kind) {
  return copyNow(To, From, Bytes, Kind, DefaultStream::PerThread, Real);
}

#define ASYNC_COPY_HOOK(Suffix)                                                \
  PTXGUARD_HOOK(cudaMemcpyAsync##Suffix, void *To, const void *From,           \
                size_t Bytes, int Kind, CUstream Stream) {                     \
    return transfer(                                                           \
        "cudaMemcpyAsync", {{{To, Bytes}}, {{From, Bytes}}, Direction(Kind)},  \
        [&](bool Spoils) {                                                     \
          return Real(unless(Spoils, To), From, Bytes, Kind, Stream);          \
        });                                                                    \
  }

ASYNC_COPY_HOOK()
ASYNC_COPY_HOOK(_ptsz)

// The other calls differ from their asynchronous forms by the last parameter.
#define PARAMETER_
#define PARAMETER_Async , CUstream Stream
#define ARGUMENT_
#define ARGUMENT_Async , Stream
#define RESOLVED_(Default) std::nullopt
#define RESOLVED_Async(Default) resolve(Stream, DefaultStream::Default)

#define PEER_HOOK(Form)                                                        \
  PTXGUARD_HOOK(cudaMemcpyPeer##Form, void *To, int ToDevice,                  \
                const void *From, int FromDevice,                              \
                size_t Bytes PARAMETER_##Form) {                               \
    return transfer("cudaMemcpyPeer" #Form,                                    \
                    {{{To, Bytes}}, {{From, Bytes}}, {}}, [&](bool Spoils) {   \
                      return Real(unless(Spoils, To), ToDevice, From,          \
                                  FromDevice, Bytes ARGUMENT_##Form);          \
                    });                                                        \
  }

PEER_HOOK()
PEER_HOOK(Async)

#define COPY_HOOKS(Form, Suffix)                                               \
  PTXGUARD_HOOK(cudaMemcpy2D##Form##Suffix, void *To, size_t ToPitch,          \
                const void *From, size_t FromPitch, size_t Width, size_t Rows, \
                int Kind PARAMETER_##Form) {                                   \
    return transfer("cudaMemcpy2D" #Form,                                      \
                    {{{To, ToPitch, Width, Rows}},                             \
                     {{From, FromPitch, Width, Rows}},                         \
                     Direction(Kind)},                                         \
                    [&](bool Spoils) {                                         \
                      return Real(unless(Spoils, To), ToPitch, From,           \
                                  FromPitch, Width, Rows,                      \
                                  Kind ARGUMENT_##Form);                       \
                    });                                                        \
  }                                                                            \
  PTXGUARD_HOOK(cudaMemcpy3D##Form##Suffix,                                    \
                const VolumeCopy *Wanted PARAMETER_##Form) {                   \
    return copyVolume(                                                         \
        "cudaMemcpy3D" #Form, Wanted,                                          \
        [&](const VolumeCopy *Given) { return Real(Given ARGUMENT_##Form); }); \
  }                                                                            \
  PTXGUARD_HOOK(cudaMemcpyToSymbol##Form##Suffix, const void *Symbol,          \
                const void *From, size_t Bytes, size_t Offset,                 \
                int Kind PARAMETER_##Form) {                                   \
    return copyVariable("cudaMemcpyToSymbol" #Form, Symbol, Offset, Bytes,     \
                        {{}, {{From, Bytes}}, Direction(Kind)},                \
                        [&](bool Spoils) {                                     \
                          return Real(Symbol, unless(Spoils, From), Bytes,     \
                                      Offset, Kind ARGUMENT_##Form);           \
                        });                                                    \
  }                                                                            \
  PTXGUARD_HOOK(cudaMemcpyFromSymbol##Form##Suffix, void *To,                  \
                const void *Symbol, size_t Bytes, size_t Offset,               \
                int Kind PARAMETER_##Form) {                                   \
    return copyVariable("cudaMemcpyFromSymbol" #Form, Symbol, Offset, Bytes,   \
                        {{{To, Bytes}}, {}, Direction(Kind)},                  \
                        [&](bool Spoils) {                                     \
                          return Real(unless(Spoils, To), Symbol, Bytes,       \
                                      Offset, Kind ARGUMENT_##Form);           \
                        });                                                    \
  }

COPY_HOOKS(, )
COPY_HOOKS(, _ptds)
COPY_HOOKS(Async, )
COPY_HOOKS(Async, _ptsz)

#define FILL_HOOKS(Form, Suffix, Default)                                      \
  PTXGUARD_HOOK(cudaMemset##Form##Suffix, void *To, int Value,                 \
                size_t Bytes PARAMETER_##Form) {                               \
    return transfer(                                                           \
        "cudaMemset" #Form, {{{To, Bytes}}, {}, {}},                           \
        [&](bool Spoils) {                                                     \
          return Real(unless(Spoils, To), Value, Bytes ARGUMENT_##Form);       \
        },                                                                     \
        RESOLVED_##Form(Default));                                             \
  }                                                                            \
  PTXGUARD_HOOK(cudaMemset2D##Form##Suffix, void *To, size_t Pitch, int Value, \
                size_t Width, size_t Rows PARAMETER_##Form) {                  \
    return transfer(                                                           \
        "cudaMemset2D" #Form, {{{To, Pitch, Width, Rows}}, {}, {}},            \
        [&](bool Spoils) {                                                     \
          return Real(unless(Spoils, To), Pitch, Value, Width,                 \
                      Rows ARGUMENT_##Form);                                   \
        },                                                                     \
        RESOLVED_##Form(Default));                                             \
  }                                                                            \
  PTXGUARD_HOOK(cudaMemset3D##Form##Suffix, PitchedPointer To, int Value,      \
                ArraySize Size PARAMETER_##Form) {                             \
    return transfer(                                                           \
        "cudaMemset3D" #Form,                                                  \
        {regionOf({nullptr, 0, 0, 0, To}, Size), {}, {}},                      \
        [&](bool Spoils) {                                                     \
          To.Pointer = unless(Spoils, To.Pointer);                             \
          return Real(To, Value, Size ARGUMENT_##Form);                        \
        },                                                                     \
        RESOLVED_##Form(Default));                                             \
  }

FILL_HOOKS(, , Legacy)
FILL_HOOKS(, _ptds, PerThread)
FILL_HOOKS(Async, , Legacy)
FILL_HOOKS(Async, _ptsz, PerThread)
