//===- State.h - The stand-in driver's objects ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_STANDIN_STATE_H
#define PTXGUARD_STANDIN_STATE_H

#include "StandIn/StandIn.h"
#include <deque>
#include <list>
#include <memory>
#include <thread>

namespace ptxguard::host {

// Declared from the runtime's own table, so a definition that differs from it
// does not compile.
#define PTXGUARD_DRIVER_FUNCTION(Field, Symbol, ...)                           \
  extern "C" CUresult Symbol(__VA_ARGS__);
#include "host/core/Driver.def"
#define PTXGUARD_DRIVER_FUNCTION(Field, Symbol, ...)                           \
  extern "C" CUresult Symbol(__VA_ARGS__);
#include "StandIn/TestDriver.def"

struct Function_ {
  CUmodule Module;
  const std::string &Name;
  const standin::Image::Function &Code;
  std::map<int, int> Attributes;
};

struct Module_ {
  CUcontext Home;
  const standin::Image &Contents;
  /// The buffer id of its variables.
  unsigned long long Id;
  std::map<std::string, Function_> Functions = {};
};

/// A launch with its own copy of the parameters, or an allocation.
struct GraphNode_ {
  KernelNode Launch;
  CUdeviceptr Allocated = 0;
  size_t AllocatedBytes = 0;
  std::vector<std::vector<char>> Values = {};
  std::vector<void *> Pointers = {};

  CUresult set(const KernelNode &Wanted);
  CUresult run();
};

/// Runs its destructor when the last graph, or launch of one, lets go.
struct UserObject_ {
  std::shared_ptr<void> Reference;
};

namespace standin {
/// The addresses of what a graph allocates for itself.
struct Temporaries;

/// How many operations each stream must have completed.
using Progress = std::map<CUstream, uint64_t>;
} // namespace standin

struct Graph_ {
  std::list<GraphNode_> Nodes;
  /// The node that the next one to be captured depends on.
  CUgraphNode Latest = nullptr;
  std::shared_ptr<standin::Temporaries> Memory;
  std::vector<std::shared_ptr<void>> Retained;
};

struct GraphExec_ {
  /// Each node of the graph, with a copy of it.
  std::list<std::pair<CUgraphNode, GraphNode_>> Nodes;
  std::shared_ptr<standin::Temporaries> Memory;
  std::vector<std::shared_ptr<void>> Retained;
};

struct Stream_ {
  struct Operation {
    std::function<CUresult()> Work;
    standin::Progress Awaits;
    bool IsKernel;
  };

  CUcontext Home;
  unsigned long long Id;
  bool IsBlocking;
  std::deque<Operation> Queue = {};
  uint64_t Completed = 0;
  /// Some thread is running the kernel at the front of the queue.
  bool IsRunning = false;
  CUgraph Capture = nullptr;
  int CaptureMode = cu::CaptureModeGlobal;
  std::thread::id CapturingThread = {};
  bool IsCaptureSpoiled = false;
  bool IsDestroyed = false;

  /// All that the next operation has to follow.
  standin::Progress queued();
  void enqueue(std::function<CUresult()> Work, bool IsKernel = false);
  void follow(const standin::Progress &Others);
  /// Runs the first operation, or one that it awaits.
  void advance(bool MayWait);
  CUresult drain();

private:
  void runKernel();
  void complete(CUresult Result);
};

struct Event_ {
  CUcontext Home;
  standin::Progress Awaits = {};
};

struct Context_ {
  int Device;
  unsigned long long Id;
  bool IsDestroyed = false;
  /// The failure of a kernel, which every later call returns.
  CUresult Error = cu::Success;
  /// The first is the legacy default stream.
  std::list<Stream_> Streams = {};
  std::map<std::thread::id, CUstream> PerThreadStreams = {};
  std::list<Module_> Modules = {};
  size_t Events = 0, AllocatedBytes = 0, UploadedBytes = 0;
  size_t StackBytes = 1024;

  CUstream newStream(bool IsBlocking);
  CUstream resolve(CUstream Handle);
  CUresult drain();
};

namespace standin {

inline constexpr int MostSharedBytes = 227 << 10;

/// What a driver function needs, or does, that can make it fail at once.
enum Traits : unsigned {
  Plain = 0,
  NeedsContext = 1,
  /// Settings::FailingCall counts it.
  Acquires = 2 | NeedsContext,
  /// Refused while any stream is being captured, unless the mode is relaxed.
  Unsafe = 4 | NeedsContext,
};

/// Hides what its thread does from ThreadSanitizer. To that, the driver's lock
/// would order all of the runtime's work, and so cover up its races.
struct Unobserved {
  Unobserved();
  Unobserved(const Unobserved &) = delete;
  Unobserved &operator=(const Unobserved &) = delete;
  ~Unobserved();
};

/// Holds the driver's one lock. Converts to true if the call is to fail.
class Call {
public:
  explicit Call(unsigned Traits = Plain);
  Call(const Call &) = delete;
  Call &operator=(const Call &) = delete;
  ~Call();
  explicit operator bool() const { return Status; }

  CUresult Status = cu::Success;
  CUcontext Context = nullptr;

private:
  Unobserved Hidden;
};

/// Within a Call, lets other threads into the driver.
class Unlocked {
public:
  Unlocked();
  Unlocked(const Unlocked &) = delete;
  Unlocked &operator=(const Unlocked &) = delete;
  ~Unlocked();

private:
  unsigned Calls;
};

void await(const Progress &Wanted);
/// Counts for waits().
void noteWait();

unsigned long long newBufferId();
void releaseMemoryOf(CUcontext Context);
/// Makes allocations of those that a launch of their graph leaves behind.
void leaveAllocated(CUcontext Context, const std::shared_ptr<Temporaries> &Of);

} // namespace standin
} // namespace ptxguard::host

/// Opens a driver function, and defines `Current`.
#define DRIVER_CALL(Traits)                                                    \
  standin::Call Current(Traits);                                               \
  if (Current)                                                                 \
  return Current.Status

#endif // PTXGUARD_STANDIN_STATE_H
