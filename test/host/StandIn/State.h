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
#include <mutex>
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
  std::map<std::string, Function_> Functions = {};
};

/// A launch with its own copy of the parameters.
struct GraphNode_ {
  KernelNode Launch;
  std::vector<std::vector<char>> Values = {};
  std::vector<void *> Pointers = {};

  CUresult set(const KernelNode &Wanted);
  CUresult run();
};

/// Runs its destructor when the last graph, or launch of one, lets go.
struct UserObject_ {
  std::shared_ptr<void> Reference;
};

struct Graph_ {
  std::list<GraphNode_> Nodes;
  std::vector<std::shared_ptr<void>> Retained;
};

struct GraphExec_ {
  /// Each node of the graph, with a copy of it.
  std::list<std::pair<CUgraphNode, GraphNode_>> Nodes;
  std::vector<std::shared_ptr<void>> Retained;
};

struct Stream_ {
  CUcontext Home;
  unsigned long long Id;
  bool IsBlocking;
  std::deque<std::function<CUresult()>> Queue = {};
  uint64_t Completed = 0;
  CUgraph Capture = nullptr;
  bool IsCaptureSpoiled = false;
  bool IsDestroyed = false;

  void enqueue(std::function<CUresult()> Work);
  void advance();
  CUresult drain();
};

struct Event_ {
  CUcontext Home;
  /// How many operations each stream must have completed.
  std::map<CUstream, uint64_t> Awaits = {};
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
  size_t Events = 0;

  CUstream newStream(bool IsBlocking);
  CUstream resolve(CUstream Handle);
  CUresult drain();
};

namespace standin {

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
  explicit operator bool() const { return Status; }

  CUresult Status = cu::Success;
  CUcontext Context = nullptr;

private:
  Unobserved Hidden;
  std::unique_lock<std::recursive_mutex> Held;
};

void releaseMemoryOf(CUcontext Context);
/// Whether the bytes lie in one allocation, or one variable of \p Context.
bool isDeviceMemory(CUcontext Context, CUdeviceptr Begin, size_t Size);

} // namespace standin
} // namespace ptxguard::host

/// Opens a driver function, and defines `Current`.
#define DRIVER_CALL(Traits)                                                    \
  standin::Call Current(Traits);                                               \
  if (Current)                                                                 \
  return Current.Status

#endif // PTXGUARD_STANDIN_STATE_H
