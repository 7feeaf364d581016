//===- Trial.h - What the threads of a random program share ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_RANDOM_TRIAL_H
#define PTXGUARD_HOST_RANDOM_TRIAL_H

#include "../../exec/kernels/stores.h"
#include "Limits.h"
#include <cstdarg>
#include <fstream>

namespace ptxguard::host::random {

/// The host runtime's reports and warnings, as lines of JSON.
class Log {
public:
  /// Sets PTXGUARD_OPTIONS, so it comes before the first call of CUDA.
  Log() : File(std::tmpfile()) {
    if (!File) {
      std::perror("tmpfile");
      std::abort();
    }
    std::string Path = "/proc/self/fd/" + std::to_string(fileno(File));
    std::string Options = "halt_on_error=0:exitcode=0:json=1:log_path=" + Path;
    setenv("PTXGUARD_OPTIONS", Options.c_str(), /*overwrite=*/1);
    Lines.open(Path);
  }
  Log(const Log &) = delete;
  Log &operator=(const Log &) = delete;
  ~Log() { std::fclose(File); }

  /// Leaves out summaries, which repeat what has been reported.
  std::vector<std::string> takeNew() {
    std::vector<std::string> New;
    Lines.clear();
    for (std::string Line; std::getline(Lines, Line);)
      if (Line.find(R"("event":"summary")") == std::string::npos)
        New.push_back(Line);
    return New;
  }

private:
  std::FILE *File;
  std::ifstream Lines;
};

/// What the programs of one process share.
struct Session {
  Backend &Runtime;
  Log &Reports;
  Tally &Totals;
  /// Otherwise the steps of a program are printed if it fails.
  bool PrintsSteps;
  Oracle Truth{Runtime.CUDA};
};

/// Collects what the program must come to, and ends the process if it does not.
class Trial {
public:
  Trial(Session &In, uint64_t Seed)
      : Runtime(In.Runtime), CUDA(Runtime.CUDA), Truth(In.Truth),
        Reports(In.Reports), Totals(In.Totals), Seed(Seed),
        PrintsSteps(In.PrintsSteps) {}

  __attribute__((format(printf, 2, 3))) void trace(const char *Format, ...) {
    char Line[256];
    va_list Values;
    va_start(Values, Format);
    std::vsnprintf(Line, sizeof Line, Format, Values);
    va_end(Values);
    std::lock_guard Held(Mutex);
    if (PrintsSteps)
      std::fprintf(stderr, "%s\n", Line);
    else
      Steps.append(Line) += '\n';
  }

  [[noreturn]] void fail(const std::string &Problem) {
    std::lock_guard Held(Mutex);
    std::fprintf(stderr, "%sFAIL: seed %llu: %s\n", Steps.c_str(),
                 CUdeviceptr(Seed), Problem.c_str());
    std::_Exit(1);
  }

  void require(int Result, const char *Call) {
    if (Result)
      fail(std::string(Call) + " gave error " + std::to_string(Result));
  }

  void count(Tally::Event What) { ++Totals.Counts[What]; }

  /// For each new context.
  void begin() {
    void *Pinned = nullptr;
    require(Runtime.allocate(Memory::Pinned, &Pinned, sizeof *Shared, nullptr),
            "allocating the slots");
    OfShared = &Truth.allocated(Memory::Pinned, /*IsSeen=*/true,
                                uint64_t(Pinned), sizeof *Shared);
    Shared = static_cast<SharedMemory *>(Pinned);
    Finished.clear();
    Copied.clear();
  }

  void end() {
    Truth.freed(*OfShared, /*IsSeen=*/true);
    require(Runtime.release(Memory::Pinned, Shared, nullptr),
            "freeing the slots");
  }

  void reset() {
    trace("reset the device");
    require(Runtime.reset(), "cudaDeviceReset");
    Truth.reset();
  }

  StoreSlot *newSlot() {
    std::lock_guard Held(Mutex);
    if (Finished.size() == std::size(Shared->Slots))
      fail("the program has too many launches");
    StoreSlot *Slot = &Shared->Slots[Finished.size()];
    Finished.push_back(0);
    return &(*Slot = {});
  }

  void expectToFinish(const StoreSlot *Slot) {
    std::lock_guard Held(Mutex);
    ++Finished[Slot - Shared->Slots];
  }

  /// Gives the place to which \p Values, from \p From, must be copied.
  int *expectCopy(const std::vector<int> &Values, const Allocation &From) {
    std::lock_guard Held(Mutex);
    if (Copied.size() + Values.size() > std::size(Shared->Copies))
      fail("the program has too many results");
    int *To = Shared->Copies + Copied.size();
    for (int Value : Values)
      Copied.emplace_back(Value, &From);
    return To;
  }

  /// \p Kinds are counted if it is found.
  void expectReport(const BadAccess &Bad, std::vector<Tally::Event> Kinds) {
    Expected.push_back(Bad);
    ExpectedKinds = std::move(Kinds);
  }

  /// Waits for the device, and compares. Returns false if a bad access has come
  /// under a limit since its launch, after which no memory can be trusted.
  [[nodiscard]] bool settle() {
    trace("synchronise the device, and compare");
    std::string Problem = firstProblem();
    if (Problem.empty()) {
      for (Tally::Event Kind : ExpectedKinds)
        count(Kind);
      Truth.noteIdle();
      Expected.clear();
      ExpectedKinds.clear();
      return true;
    }
    for (const BadAccess &Bad : Expected)
      if (std::optional<Tally::Event> Limit =
              Limits(Truth, Bad, /*HasRun=*/true).first()) {
        count(*Limit);
        return false;
      }
    fail(Problem);
  }

  Backend &Runtime;
  const TestDriver &CUDA;
  Oracle &Truth;
  /// Held to capture, or to wait for the whole device, which would spoil that.
  std::mutex Capturing;
  bool HasReported = false;

private:
  std::string firstProblem() {
    int Result = Runtime.synchronize();
    std::vector<std::string> Lines = Reports.takeNew();
    HasReported |= !Lines.empty();
    std::string Wanted;
    if (!Expected.empty())
      for (const std::string &Field : Expected.front().fields())
        Wanted += ' ' + Field;
    auto Wrong = std::find_if(Lines.begin(), Lines.end(),
                              [&](auto &Line) { return !isExpected(Line); });
    if (Wrong != Lines.end())
      return Expected.empty() ? "a false report: " + *Wrong
                              : "a wrong report: " + *Wrong + "\nnot" + Wanted;
    if (Lines.empty() && !Expected.empty())
      return "a missed fault:" + Wanted;
    if (Result)
      return "the device gave error " + std::to_string(Result);

    for (size_t I = 0; I < Finished.size(); ++I)
      if (Shared->Slots[I].done != Finished[I])
        return "a wrong result: " + std::to_string(Shared->Slots[I].done) +
               " threads finished, not " + std::to_string(Finished[I]) +
               ", with slot " + std::to_string(I);
    for (size_t I = 0; I < Copied.size(); ++I)
      if (auto [Value, From] = Copied[I]; Shared->Copies[I] != Value)
        return "a wrong result: " + std::to_string(Shared->Copies[I]) +
               ", not " + std::to_string(Value) + ", in #" +
               std::to_string(From->Number);
    return "";
  }

  bool isExpected(const std::string &Line) const {
    return std::any_of(Expected.begin(), Expected.end(), [&](auto &Bad) {
      std::vector<std::string> Fields = Bad.fields();
      return std::all_of(Fields.begin(), Fields.end(), [&](auto &Field) {
        return Line.find(Field) != std::string::npos;
      });
    });
  }

  /// Pinned, so that the host can run ahead of the device.
  struct SharedMemory {
    StoreSlot Slots[1000];
    int Copies[8000];
  };

  Log &Reports;
  Tally &Totals;
  uint64_t Seed;
  bool PrintsSteps;
  std::recursive_mutex Mutex;
  std::string Steps;
  SharedMemory *Shared = nullptr;
  Allocation *OfShared = nullptr;
  /// For each slot, how many threads must finish.
  std::vector<unsigned> Finished;
  std::vector<std::pair<int, const Allocation *>> Copied;
  std::vector<BadAccess> Expected;
  std::vector<Tally::Event> ExpectedKinds;
};

} // namespace ptxguard::host::random

#endif // PTXGUARD_HOST_RANDOM_TRIAL_H
