//===- Launch.cpp - The C API for launching -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/Report.h"
#include "host/core/Runtime.h"
#include "host/core/Text.h"
#include "ptxguard/ptxguard.h"
#include <cstdlib>
#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

using namespace ptxguard;
using namespace ptxguard::host;

/// The driver's codes for the failures that only this file finds.
static constexpr CUresult InvalidValue = 1, NotInitialized = 3;

static thread_local std::string LastError;

static CUresult fail(CUresult Status, std::string Why) {
  LastError = std::move(Why);
  return Status;
}

static CUresult failInDriver(CUresult Status, const std::string &What) {
  return fail(Status, What + " (CUDA error " + std::to_string(Status) + ")");
}

static void copyDimensions(ABI::Dim3 From, unsigned (&To)[3]) {
  To[0] = From.X;
  To[1] = From.Y;
  To[2] = From.Z;
}

namespace {
/// A fault with the storage of its strings.
class OwnedFault : public ptxguard_fault {
public:
  OwnedFault(const Fault &Taken, bool Halts);

private:
  Fault Record;
  Text Report, Phrase;
};

/// The library's one runtime. A module can report to only one, and may do so
/// for as long as it is loaded, so this is never destroyed.
class Session {
public:
  Session(const Driver &Loaded, const RuntimeOptions &Options)
      : CUDA(Loaded), Guard(CUDA, Options) {}

  static CUresult start();
  static inline std::atomic<Session *> Instance;

  std::unique_ptr<OwnedFault> takeFault();
  CUresult rearm(Context &Idle);

  const Driver CUDA;
  Runtime Guard;

private:
  void collect(Context &From);

  /// Guarded by the runtime's lock on its fault logs.
  std::deque<std::unique_ptr<OwnedFault>> Pending;
  std::atomic<bool> HasPending{false};
};
} // namespace

OwnedFault::OwnedFault(const Fault &Taken, bool Halts)
    : ptxguard_fault(), Record(Taken) {
  const ABI::Frame *Place = Record.place();
  addObject(Record.Object, Phrase);
  describeFault(Record, Report);
  report = Report.str();
  cause = nameOf(Record.Reached.cause());
  space = nameOf(Record.Object.Where);
  kind = nameOf(Record.Kind);
  file = Place ? Place->File : "";
  line = Place ? Place->Line : 0;
  column = Place ? Place->Column : 0;
  function = Record.Function;
  object = Phrase.str();
  const char *Help = likelyCause(Record);
  help = Help ? Help : "";
  parameter = Record.Object.Kind == ABI::ObjectKind::ByValueArgument
                  ? -1
                  : Record.Object.Parameter;
  context_lost = Halts || !Record.CanStopAlone;
  bytes = Record.Bytes;
  if (Record.Reached.cause() == ABI::Cause::OutOfBounds) {
    offset = Record.Reached.Offset;
    size = Record.Reached.Size;
  } else {
    address = Record.Reached.address();
  }
  copyDimensions(Record.Block, block);
  copyDimensions(Record.Thread, thread);
  copyDimensions(Record.Launch.Grid, grid_dim);
  copyDimensions(Record.Launch.Block, block_dim);
  shared_bytes = Record.Launch.SharedBytes;
}

CUresult Session::start() {
  static std::mutex Starting;
  std::lock_guard Held(Starting);
  if (Instance)
    return cu::Success;
  RuntimeOptions Options;
  Options.HaltOnError = false;
  Text Problem;
  if (const char *List = std::getenv("PTXGUARD_OPTIONS");
      List && !Options.parse(List, Problem))
    return fail(InvalidValue,
                std::string("bad PTXGUARD_OPTIONS: ") + Problem.str());
  Driver Loaded;
  if (const char *Missing = Loaded.load())
    return fail(
        NotInitialized,
        std::string("a driver for CUDA 12.4 or later is needed; found no ") +
            Missing);
  Instance = new Session(Loaded, Options);
  return cu::Success;
}

void Session::collect(Context &From) {
  From.takeNewFaults([&](const Fault &Record) {
    Pending.push_back(
        std::make_unique<OwnedFault>(Record, Guard.Options.HaltOnError));
    HasPending = true;
  });
}

std::unique_ptr<OwnedFault> Session::takeFault() {
  std::unique_ptr<OwnedFault> Oldest;
  if (!Guard.hasNewFault() && !HasPending)
    return Oldest;
  Guard.forEachContext([&](Context &Each) {
    collect(Each);
    if (Oldest || Pending.empty())
      return;
    Oldest = std::move(Pending.front());
    Pending.pop_front();
    HasPending = !Pending.empty();
  });
  return Oldest;
}

CUresult Session::rearm(Context &Idle) {
  CUresult Status = cu::Success;
  Guard.forEachContext([&](Context &Each) {
    if (&Each != &Idle)
      return;
    collect(Each);
    Status = Each.clearFaults();
  });
  return Status;
}

static std::string whyRefused(const Kernel &K, const LaunchResult &Result) {
  if (Result.LacksCopies)
    return "cannot copy a large argument to the device";
  if (!Result.Shortage.Blocks)
    return "the driver refused the launch";
  Text Message;
  Result.Shortage.describe(Message, K.Name);
  return Message.str();
}

static Kernel *unwrap(ptxguard_kernel *Handle) {
  return reinterpret_cast<Kernel *>(Handle);
}

// NOLINTBEGIN(readability-identifier-naming): the names are the header's.

const char *ptxguard_last_error() { return LastError.c_str(); }

ptxguard_curesult ptxguard_kernel_open(void *function,
                                       ptxguard_kernel **kernel) {
  if (kernel)
    *kernel = nullptr;
  if (!function || !kernel)
    return fail(InvalidValue,
                "the function or the place for the kernel is null");
  if (CUresult Status = Session::start())
    return Status;
  Kernel *Opened = nullptr;
  CUresult Status = Session::Instance.load()->Guard.openKernel(
      static_cast<CUfunction>(function), Opened);
  *kernel = reinterpret_cast<ptxguard_kernel *>(Opened);
  if (Status == cu::InvalidContext)
    return failInDriver(Status, "the function's context is not current");
  if (Status == cu::InvalidImage)
    return failInDriver(Status,
                        "the kernel was built by another version of ptxguard");
  return Status ? failInDriver(Status, "cannot set up the kernel's checks")
                : cu::Success;
}

void ptxguard_kernel_close(ptxguard_kernel *kernel) {
  if (kernel)
    destroy(unwrap(kernel));
}

ptxguard_curesult ptxguard_limit_occupancy(ptxguard_kernel *kernel, int threads,
                                           size_t shared_bytes, int *blocks) {
  if (!kernel || !blocks)
    return fail(InvalidValue, "the kernel or the count of blocks is null");
  unwrap(kernel)->limitOccupancy(*blocks, threads, shared_bytes, /*Flags=*/0);
  return cu::Success;
}

ptxguard_curesult ptxguard_launch(ptxguard_kernel *kernel,
                                  const ptxguard_launch_config *config,
                                  void **parameters,
                                  const ptxguard_bounds *bounds,
                                  size_t bound_count, int *lost_checks) {
  if (lost_checks)
    *lost_checks = 0;
  if (!kernel || !config || (bound_count && !bounds))
    return fail(InvalidValue,
                "the kernel, the configuration or the bounds are null");
  std::vector<GivenBounds> Given;
  Given.reserve(bound_count);
  for (const ptxguard_bounds *Each = bounds; Given.size() < bound_count; ++Each)
    Given.push_back({Each->parameter, Each->offset, Each->begin, Each->size});
  const unsigned *Grid = config->grid, *Block = config->block;
  LaunchConfig Config{{{Grid[0], Grid[1], Grid[2]},
                       {Block[0], Block[1], Block[2]},
                       config->shared_bytes},
                      static_cast<CUstream>(config->stream),
                      static_cast<const LaunchAttribute *>(config->attributes),
                      config->attribute_count};

  LaunchResult Result = Session::Instance.load()->Guard.launch(
      *unwrap(kernel), Config, parameters, Given.data(), Given.size());
  if (Result.Status)
    return failInDriver(Result.Status, whyRefused(*unwrap(kernel), Result));
  if (lost_checks && Result.LostChecks)
    *lost_checks = PTXGUARD_LOST_BUFFERS;
  else if (lost_checks && Result.LacksTable)
    *lost_checks = PTXGUARD_LOST_LOADED_POINTERS;
  return cu::Success;
}

ptxguard_fault *ptxguard_take_fault() {
  Session *Started = Session::Instance;
  return Started ? Started->takeFault().release() : nullptr;
}

void ptxguard_fault_free(ptxguard_fault *fault) {
  delete static_cast<OwnedFault *>(fault);
}

ptxguard_curesult ptxguard_rearm() {
  Session *Started = Session::Instance;
  if (!Started)
    return cu::Success;
  Context *Current = Started->Guard.currentContext();
  if (!Current)
    return failInDriver(cu::InvalidContext, "no context is current");
  if (!Current->awaitIdle(Started->Guard.Options.ExitWaitMs))
    return failInDriver(cu::NotReady,
                        "a kernel is still running after exit_wait_ms");
  CUresult Status = Started->rearm(*Current);
  return Status ? failInDriver(Status, "cannot clear the fault log")
                : cu::Success;
}

// NOLINTEND(readability-identifier-naming)
