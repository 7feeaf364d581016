//===- Launch.cpp - The C API for launching -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "CAPI/Libraries.h"
#include "CAPI/PendingFaults.h"
#include "Support/SourcePlace.h"
#include "host/core/RefusedLaunch.h"
#include "host/core/Runtime.h"
#include "host/core/Text.h"
#include "ptxguard/ptxguard.h"
#include "llvm/ADT/Hashing.h"
#include "llvm/Support/FormatVariadic.h"
#include <cstdlib>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

using namespace ptxguard;
using namespace ptxguard::capi;
using namespace ptxguard::host;

using cu::InvalidValue;
using cu::NotInitialized;

static thread_local std::string LastError, LastLoss, LastSummary;

static CUresult fail(CUresult Status, std::string Why) {
  LastError = std::move(Why);
  return Status;
}

static CUresult failInDriver(CUresult Status, const std::string &What) {
  return fail(Status, What + " (CUDA error " + std::to_string(Status) + ")");
}

namespace {
/// The library's one runtime. A module can report to only one, and may do so
/// for as long as it is loaded, so this is never destroyed.
class Session {
public:
  explicit Session(const RuntimeOptions &Options) : Guard(CUDA, Options) {}

  /// Reads PTXGUARD_OPTIONS and the suppressions, unless they have been read.
  static CUresult configure();
  /// Does that, loads the driver and sets Instance. The options are then fixed.
  static CUresult start();
  static inline std::atomic<Session *> Instance;

  /// Moves the faults of all contexts to PendingFaults.
  void collect();
  /// Has \p Submit start \p New, and holds that for its faults.
  llvm::Error record(History::Launch New, CUstream Stream,
                     History::Describer Describe, History::Submitter Submit);
  CUresult rearm(Context &Idle);
  std::string summarize();

  Driver CUDA;
  Runtime Guard;
  History Launches;

private:
  void collect(Context &From);

  static inline std::recursive_mutex Starting;
  /// The one that will start, and the options that it was made of.
  static inline Session *Configured;
  std::string OptionList;
};
} // namespace

CUresult Session::configure() {
  std::lock_guard Held(Starting);
  std::string List = llvm::StringRef(std::getenv("PTXGUARD_OPTIONS")).str();
  if (Instance || (Configured && Configured->OptionList == List))
    return cu::Success;
  RuntimeOptions Options;
  Options.HaltOnError = false;
  Text Problem;
  auto Refuse = [&] {
    return fail(InvalidValue,
                std::string("bad PTXGUARD_OPTIONS: ") + Problem.str());
  };
  if (!Options.parse(List.c_str(), Problem))
    return Refuse();
  auto New = std::make_unique<Session>(Options);
  Suppressions &Rules = New->Guard.Suppressed;
  if (!Rules.read(Options.SuppressionsPath.Characters, Problem))
    return Refuse();
  Rules.UsersName = [](const char *Function) {
    return intern(Instance.load()->Launches.usersName(Function));
  };
  New->OptionList = List;
  delete std::exchange(Configured, New.release());
  return cu::Success;
}

CUresult Session::start() {
  std::lock_guard Held(Starting);
  if (Instance)
    return cu::Success;
  if (CUresult Status = configure())
    return Status;
  if (const char *Missing = Configured->CUDA.load())
    return fail(
        NotInitialized,
        std::string("a driver for CUDA 12.4 or later is needed; found no ") +
            Missing);
  Instance = Configured;
  return cu::Success;
}

void Session::collect(Context &From) {
  From.takeNewFaults([&](const Fault &Record) {
    PendingFaults::get().add(Record, Launches.attribute(Record, From),
                             Guard.Options.HaltOnError);
  });
}

void Session::collect() {
  Guard.forEachContext([&](Context &Each) { collect(Each); });
}

llvm::Error Session::record(History::Launch New, CUstream Stream,
                            History::Describer Describe,
                            History::Submitter Submit) {
  // A stream that is being captured allows few other calls.
  int IsCaptured = 0;
  if (unsigned long long Id = 0; !CUDA.StreamIsCapturing(Stream, &IsCaptured) &&
                                 !IsCaptured && !CUDA.StreamGetId(Stream, &Id))
    New.Stream = Id;
  New.IsCaptured = IsCaptured;
  auto Drain = [&] {
    RelaxedCapture Relaxed(CUDA);
    if (CUDA.StreamQuery(Stream))
      return false;
    collect();
    return true;
  };
  return Launches.add(New, Describe, Drain, Submit);
}

CUresult Session::rearm(Context &Idle) {
  CUresult Status = cu::Success;
  Launches.forgetFinished(Idle, std::nullopt, [&] {
    Guard.forEachContext([&](Context &Each) {
      if (&Each != &Idle)
        return;
      collect(Each);
      Status = Each.clearFaults();
    });
    return true;
  });
  return Status;
}

std::string Session::summarize() {
  std::string Lines;
  auto Add = [&, Self = Job::ofThisProcess()](Text &Line) {
    Self.initial(Line, Guard.Options.JSON, /*Device=*/nullptr);
    Lines += Line.str();
  };
  auto Warn = [&](const char *Message) {
    Text Line;
    Line.addEvent("warning", Message, Guard.Options.JSON);
    Add(Line);
  };
  if (const char *Gap = Guard.takeRaceGap())
    Warn(Gap);
  if (Guard.Suppressed.empty())
    return Lines;
  Guard.forEachContext([&](Context &Each) {
    collect(Each);
    Each.countFaults([](const Fault &, uint64_t) {});
  });
  if (Text Message; Guard.Suppressed.takeLostContext(Message))
    Warn(Message.str());
  Guard.Suppressed.summarize(Guard.Options, Add);
  return Lines;
}

static std::string whyRefused(const Kernel &K, const LaunchConfig &Config,
                              const LaunchResult &Result) {
  if (Result.LacksCopies)
    return "cannot copy a large argument to the device";
  Text Message;
  if (Result.Shortage.Blocks) {
    Result.Shortage.describe(Message, K.Name);
    return Message.str();
  }
  bool IsExplained =
      Session::Instance.load()->Guard.Options.RefusedCalls &&
      (K.explainMovedShared(Config.Shape.SharedBytes, Message) ||
       explainLaunch(K.Home.CUDA, K.Entries[Kernel::Plain].Function, Config,
                     Result.Status, Message));
  return std::string("the driver refused the launch") +
         (IsExplained ? ": " : "") + Message.str();
}

static llvm::Error blame(const llvm::Twine &What, llvm::Error Why) {
  return llvm::createStringError("bad " + What + ": " +
                                 toString(std::move(Why)));
}

static CUresult refuse(llvm::Error Why) {
  return fail(InvalidValue, toString(std::move(Why)));
}

static History::KernelRef describe(const Kernel &K, FrontEndInfo Language) {
  KernelInfo Info{displayName(K.Name, /*IsFunction=*/true),
                  &K.Home,
                  std::move(Language),
                  {},
                  {}};
  static std::atomic<uint64_t> NumOpened;
  Info.Id = ++NumOpened;
  Info.FunctionHash = llvm::hash_combine(Info.Function, Info.Home);
  const ABI::Manifest &Header = K.Manifest.Header;
  if (Header.Version)
    Info.NumParameters = Header.NumParameters;
  for (uint32_t I = 0; I < Header.NumPointers; ++I)
    Info.Pointers.emplace_back(K.Manifest.Pointers[I].Parameter,
                               K.Manifest.Pointers[I].Offset);
  return std::make_shared<KernelInfo>(std::move(Info));
}

static std::vector<size_t> sizesOfParameters(const Kernel &K) {
  std::vector<size_t> Sizes;
  size_t Start = 0, Bytes = 0;
  while (!K.Home.CUDA.FuncGetParamInfo(K.Entries[Kernel::Plain].Function,
                                       Sizes.size(), &Start, &Bytes))
    Sizes.push_back(Bytes);
  return Sizes;
}

static LaunchConfig convert(const ptxguard_launch_config &Config) {
  const unsigned *Grid = Config.grid, *Block = Config.block;
  return {{{Grid[0], Grid[1], Grid[2]},
           {Block[0], Block[1], Block[2]},
           Config.shared_bytes},
          static_cast<CUstream>(Config.stream),
          static_cast<const LaunchAttribute *>(Config.attributes),
          Config.attribute_count};
}

// NOLINTNEXTLINE(readability-identifier-naming): the name is the header's.
struct ptxguard_kernel {
  CUresult launch(const LaunchConfig &Config, void **Parameters,
                  llvm::ArrayRef<GivenBounds> Given, int *LostChecks) const;
  /// Checks \p Given, and appends it to \p Arrays.
  llvm::Error addArray(const ptxguard_array &Given,
                       std::vector<ArrayInfo> &Arrays) const;

  Kernel *Opened;
  History::KernelRef Info;
  std::vector<size_t> ParameterBytes;
};

CUresult ptxguard_kernel::launch(const LaunchConfig &Config, void **Parameters,
                                 llvm::ArrayRef<GivenBounds> Given,
                                 int *LostChecks) const {
  LaunchResult Result = Session::Instance.load()->Guard.launch(
      *Opened, Config, Parameters, Given.data(), Given.size());
  if (Result.Status)
    return failInDriver(Result.Status, whyRefused(*Opened, Config, Result));
  auto Say = [&](int Code, const char *Format, auto... More) {
    LastLoss =
        llvm::formatv(Format, Info->Language.nameOf(Info->Function), More...);
    if (LostChecks)
      *LostChecks = Code;
  };
  auto [X, Y, Z] = Config.Shape.Block;
  if (Result.HasOptedIn)
    Say(PTXGUARD_OPTED_IN,
        "'{0}' asks for more than 48 KiB of shared memory, so ptxguard has "
        "raised its limit; without ptxguard, the launch needs the attribute "
        "MAX_DYNAMIC_SHARED_SIZE_BYTES");
  else if (Result.LacksGraphEntry)
    Say(PTXGUARD_LOST_BUFFERS, "the arguments of '{0}' are not checked in a "
                               "graph: it was compiled with graph-entries=off");
  else if (Result.LostChecks)
    Say(PTXGUARD_LOST_BUFFERS,
        "the arguments of '{0}' are not checked: its checked form cannot start "
        "with blocks of ({1}, {2}, {3})",
        X, Y, Z);
  else if (Result.LacksTable)
    Say(PTXGUARD_LOST_LOADED_POINTERS,
        "the pointers that '{0}' loads from memory are not checked: the device "
        "has no room for the table of allocations");
  else if (Result.RacesUnchecked)
    Say(PTXGUARD_LOST_RACES, "'{0}' is not checked for races, since {1}",
        Result.RacesUnchecked);
  else if (Result.LacksStack)
    Say(PTXGUARD_LOST_STACK, "'{0}' {1}", DeviceStacks::Shortage);
  return cu::Success;
}

llvm::Error ptxguard_kernel::addArray(const ptxguard_array &Given,
                                      std::vector<ArrayInfo> &Arrays) const {
  auto New = ArrayInfo::read(Given, Info->Language.IsColumnMajor);
  if (!New)
    return New.takeError();
  if (Info->NumParameters && New->Parameter >= *Info->NumParameters)
    return llvm::createStringError(
        "its parameter is %u, and the kernel has only %u", New->Parameter,
        *Info->NumParameters);
  if (New->Parameter < ParameterBytes.size() &&
      New->Offset + sizeof(void *) > ParameterBytes[New->Parameter] &&
      !Opened->Manifest.isLarge(New->Parameter))
    return llvm::createStringError(
        "parameter %u has %zu bytes, and so no pointer at offset %u",
        New->Parameter, ParameterBytes[New->Parameter], New->Offset);
  for (const ArrayInfo &Other : Arrays)
    if (Other.pointer() == New->pointer())
      return llvm::createStringError(
          "an earlier one has its parameter and offset");
  Arrays.push_back(std::move(*New));
  return llvm::Error::success();
}

// NOLINTBEGIN(readability-identifier-naming): the names are the header's.

const char *ptxguard_last_error() { return LastError.c_str(); }

ptxguard_curesult ptxguard_read_options() { return Session::configure(); }

ptxguard_curesult ptxguard_kernel_open(void *function,
                                       ptxguard_kernel **kernel) {
  return ptxguard_kernel_open_for(nullptr, function, kernel);
}

ptxguard_curesult ptxguard_kernel_open_for(const ptxguard_front_end *front_end,
                                           void *function,
                                           ptxguard_kernel **kernel) {
  if (kernel)
    *kernel = nullptr;
  if (!function || !kernel)
    return fail(InvalidValue,
                "the function or the place for the kernel is null");
  llvm::Expected<FrontEndInfo> Language = FrontEndInfo::read(front_end);
  if (!Language)
    return refuse(Language.takeError());
  if (CUresult Status = Session::start())
    return Status;
  Kernel *Opened = nullptr;
  CUresult Status = Session::Instance.load()->Guard.openKernel(
      static_cast<CUfunction>(function), Opened);
  if (Status == cu::InvalidContext)
    return failInDriver(Status, "the function's context is not current");
  if (Status == cu::InvalidImage)
    return failInDriver(Status,
                        "the kernel was built by another version of ptxguard");
  if (Status)
    return failInDriver(Status, "cannot set up the kernel's checks");
  if (Opened->Manifest.Header.LooksUpPointers)
    followParts(
        [](uint64_t Begin, uint64_t Size) {
          Session::Instance.load()->Guard.Known.declare(Begin, Size);
        },
        [](uint64_t Begin) {
          Session::Instance.load()->Guard.Known.undeclare(Begin);
        });
  *kernel = new ptxguard_kernel{Opened, describe(*Opened, std::move(*Language)),
                                sizesOfParameters(*Opened)};
  Session::Instance.load()->Launches.addKernel((*kernel)->Info);
  return cu::Success;
}

void ptxguard_kernel_close(ptxguard_kernel *kernel) {
  if (kernel)
    destroy(kernel->Opened);
  delete kernel;
}

ptxguard_curesult ptxguard_limit_occupancy(ptxguard_kernel *kernel, int threads,
                                           size_t shared_bytes, int *blocks) {
  if (!kernel || !blocks)
    return fail(InvalidValue, "the kernel or the count of blocks is null");
  if (Kernel &K = *kernel->Opened; K.Manifest.Header.MovedSharedBytes) {
    K.allowShared(shared_bytes);
    *blocks = std::min(*blocks, K.residentBlocks(threads, shared_bytes));
  }
  kernel->Opened->limitOccupancy(*blocks, threads, shared_bytes, /*Flags=*/0);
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
  llvm::SmallVector<GivenBounds> Given;
  for (const ptxguard_bounds &Each : llvm::ArrayRef(bounds, bound_count))
    Given.push_back({Each.parameter, Each.offset, Each.begin, Each.size});
  Session::Instance.load()->Launches.addUndescribed(*kernel->Info);
  return kernel->launch(convert(*config), parameters, Given, lost_checks);
}

const char *ptxguard_last_loss() { return LastLoss.c_str(); }

ptxguard_curesult ptxguard_launch_arrays(ptxguard_kernel *kernel,
                                         const ptxguard_launch_config *config,
                                         void **parameters,
                                         const ptxguard_array *arrays,
                                         size_t array_count, int *lost_checks) {
  return ptxguard_launch_from(nullptr, kernel, config, parameters, arrays,
                              array_count, lost_checks);
}

const ptxguard_frame *ptxguard_launch_site(const char *file, unsigned line) {
  return file ? internSite(file, line) : nullptr;
}

ptxguard_curesult ptxguard_launch_from(const ptxguard_frame *site,
                                       ptxguard_kernel *kernel,
                                       const ptxguard_launch_config *config,
                                       void **parameters,
                                       const ptxguard_array *arrays,
                                       size_t array_count, int *lost_checks) {
  if (lost_checks)
    *lost_checks = 0;
  if (!kernel || !config || (array_count && !arrays))
    return fail(InvalidValue,
                "the kernel, the configuration or the arrays are null");
  llvm::SmallVector<ptxguard_array, 8> Passed;
  // The caller's struct may be larger than this version's.
  const char *Next = reinterpret_cast<const char *>(arrays);
  for (size_t I = 0; I < array_count; ++I) {
    auto Each = readArray(*reinterpret_cast<const ptxguard_array *>(Next));
    if (!Each)
      return refuse(blame("array " + llvm::Twine(I), Each.takeError()));
    Passed.push_back(*Each);
    Next += Each->struct_size;
  }
  auto Describe = [&](std::vector<ArrayInfo> &Arrays) -> llvm::Error {
    for (const ptxguard_array &Each : Passed)
      if (llvm::Error E = kernel->addArray(Each, Arrays))
        return blame("array " + llvm::Twine(Arrays.size()), std::move(E));
    return llvm::Error::success();
  };
  LaunchConfig Config = convert(*config);
  CUresult Status = cu::Success;
  auto Submit = [&](llvm::ArrayRef<ArrayInfo> Arrays) {
    llvm::SmallVector<GivenBounds, 8> Given;
    for (auto [Each, Known] : llvm::zip_equal(Passed, Arrays))
      Given.push_back({Each.parameter, Each.offset,
                       Each.data + Known.Elements.Lowest,
                       uint64_t(Known.Elements.Bytes)});
    Status = kernel->launch(Config, parameters, Given, lost_checks);
  };
  if (llvm::Error E = Session::Instance.load()->record(
          {kernel->Info, Config.Shape, site, Passed}, Config.Stream, Describe,
          Submit))
    return refuse(std::move(E));
  return Status;
}

int ptxguard_has_fault() {
  // Only taking a fault from its log shows whether it is suppressed.
  if (Session *Started = Session::Instance;
      Started && Started->Guard.hasNewFault())
    Started->collect();
  collectFromLibraries();
  return !PendingFaults::get().empty();
}

ptxguard_fault *ptxguard_take_fault() {
  if (Session *Started = Session::Instance)
    Started->Launches.noteWait();
  return ptxguard_has_fault() ? PendingFaults::get().take().release() : nullptr;
}

const char *ptxguard_suppression_summary() {
  Session *Started = Session::Instance;
  LastSummary = Started ? Started->summarize() : "";
  return LastSummary.c_str();
}

ptxguard_curesult ptxguard_fault_amend(ptxguard_fault *fault,
                                       const ptxguard_amendment *amendment) {
  if (!fault || !amendment)
    return fail(InvalidValue, "the fault or the amendment is null");
  if (llvm::Error E = static_cast<OwnedFault *>(fault)->amend(*amendment))
    return refuse(blame("amendment", std::move(E)));
  return cu::Success;
}

void ptxguard_fault_free(ptxguard_fault *fault) {
  delete static_cast<OwnedFault *>(fault);
}

ptxguard_curesult ptxguard_rearm() {
  rearmLibraries();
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
