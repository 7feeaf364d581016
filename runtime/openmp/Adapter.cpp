//===- Adapter.cpp - clang's OpenMP calls, on top of libgomp --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// LinkAdapter.cpp gives each object a private copy of the functions here that
// it calls. So there are no variables: what threads share is in libgomp, and
// what one call leaves for the next is in the caller's RegionState.
//
//===----------------------------------------------------------------------===//

#include "openmp/GOMP.h"
#include "openmp/RegionState.h"
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <limits>

using ptxguard::openmp::RegionState;

namespace {

[[noreturn]] void fail(const char *What) {
  fprintf(stderr, "ptxguard: error: %s\n", What);
  abort();
}

/// One of several nearly equal runs of iterations, cut as g++ cuts them.
struct Share {
  uint64_t Begin, Size;

  Share(uint64_t Count, uint64_t Parts, uint64_t Part)
      : Begin(Count / Parts * Part + std::min(Part, Count % Parts)),
        Size(Count / Parts + (Part < Count % Parts)) {}
};

//===----------------------------------------------------------------------===//
// Loops. clang numbers iterations upwards in steps of 1, with inclusive bounds.
//===----------------------------------------------------------------------===//

/// The low bits of llvm::omp::OMPScheduleType.
enum Schedule {
  Static = 2,
  Dynamic = 3,
  Guided = 4,
  Runtime = 5,
  Auto = 6,
  GuidedSimd = 14,
  RuntimeSimd = 15,
  DistributeChunked = 27,
  Distribute = 28,
  ScheduleMask = 31,
  OrderedModifier = 64,
};

template <typename T> uint64_t countIterations(T Lower, T Upper) {
  return Upper < Lower ? 0 : uint64_t(Upper) - uint64_t(Lower) + 1;
}

template <typename T>
void startStaticLoop(int Kind, int *RunsLast, T &Lower, T &Upper, T &Stride,
                     T Chunk) {
  Kind &= ScheduleMask;
  bool AmongTeams = Kind == Distribute || Kind == DistributeChunked;
  uint64_t Parts = AmongTeams ? omp_get_num_teams() : omp_get_num_threads();
  uint64_t Part = AmongTeams ? omp_get_team_num() : omp_get_thread_num();
  uint64_t Count = countIterations(Lower, Upper);

  Share First(Count, Parts, Part);
  *RunsLast = First.Size && First.Begin + First.Size == Count;
  Stride = Count - First.Begin;
  if (Count && Kind != Static && Kind != Distribute) {
    uint64_t Size = std::max<T>(Chunk, 1), Chunks = (Count - 1) / Size + 1;
    First.Begin = Part < Chunks ? Part * Size : Count;
    First.Size = std::min(Size, Count - First.Begin);
    *RunsLast = (Chunks - 1) % Parts == Part;
    Stride = Count - First.Begin;
    if (Part + Parts < Chunks) {
      Stride = Parts * Size;
      // clang's code adds the stride to both bounds before it compares them.
      if (Upper > std::numeric_limits<T>::max() - Stride)
        fail("an OpenMP loop with schedule(static, N) is too long for the type "
             "of its counter; give the counter 64 bits");
    }
  }
  Lower += First.Begin;
  Upper = Lower + First.Size - 1;
}

void startLoop(RegionState &F, int Kind, uint64_t Lower, uint64_t Count,
               uint64_t Chunk) {
  F.Lower = Lower;
  F.Count = Count;
  F.Ordered = Kind & OrderedModifier;
  auto Start = [&](auto *Plain, auto *Ordered, auto... Size) {
    F.HasChunk = (F.Ordered ? Ordered : Plain)(/*Up=*/true, 0, Count, 1,
                                               Size..., &F.Begin, &F.End);
  };
  F.IsStarting = true;
  switch (Kind & ScheduleMask) {
  case Dynamic:
    return Start(GOMP_loop_ull_dynamic_start,
                 GOMP_loop_ull_ordered_dynamic_start, Chunk);
  case Guided:
  case GuidedSimd:
    return Start(GOMP_loop_ull_guided_start, GOMP_loop_ull_ordered_guided_start,
                 Chunk);
  case Runtime:
  case RuntimeSimd:
    return Start(GOMP_loop_ull_runtime_start,
                 GOMP_loop_ull_ordered_runtime_start);
  case Static:
  case Auto:
    Chunk = 0;
    [[fallthrough]];
  default:
    return Start(GOMP_loop_ull_static_start, GOMP_loop_ull_ordered_static_start,
                 Chunk);
  }
}

template <typename T>
bool takeChunk(RegionState &F, int *RunsLast, T &Lower, T &Upper, T &Stride) {
  // These two follow whatever schedule the loop was started with.
  if (!F.IsStarting)
    F.HasChunk = F.Ordered
                     ? GOMP_loop_ull_ordered_runtime_next(&F.Begin, &F.End)
                     : GOMP_loop_ull_runtime_next(&F.Begin, &F.End);
  F.IsStarting = false;
  if (!F.HasChunk)
    return false;
  *RunsLast = F.End == F.Count;
  Lower = F.Lower + F.Begin;
  Upper = F.Lower + F.End - 1;
  Stride = 1;
  return true;
}

//===----------------------------------------------------------------------===//
// Tasks
//===----------------------------------------------------------------------===//

struct Task;
using TaskFunction = int(int, Task *);

/// clang's kmp_task_t. The task's private variables follow it.
struct Task {
  void *Shared;
  TaskFunction *Entry;
  int Part;
  TaskFunction *Destroy;
  int Priority;
};

/// Lies before a Task, and aligns it for any vector among its variables.
struct alignas(64) TaskHeader {
  enum { Final = 2, HasDestructors = 8, HasPriority = 32 };
  int Flags;
  size_t Bytes;
  bool IsRunning, HasNextPart;
};

TaskHeader &headerOf(Task *T) { return reinterpret_cast<TaskHeader *>(T)[-1]; }

Task *allocateTask(int Flags, size_t Bytes, size_t SharedOffset) {
  constexpr size_t Unit = sizeof(TaskHeader);
  size_t Total = (Bytes / Unit + 2) * Unit;
  auto *Header = static_cast<TaskHeader *>(aligned_alloc(Unit, Total));
  if (!Header)
    fail("there is no memory for an OpenMP task");
  memset(Header, 0, Total);
  Header->Flags = Flags;
  Header->Bytes = Bytes;
  auto *T = reinterpret_cast<Task *>(Header + 1);
  T->Shared = reinterpret_cast<char *>(T) + SharedOffset;
  return T;
}

void destroyTask(Task *T) {
  if (headerOf(T).Flags & TaskHeader::HasDestructors)
    T->Destroy(0, T);
  free(&headerOf(T));
}

void runTask(void *Data) {
  Task *T = *static_cast<Task **>(Data);
  TaskHeader &Header = headerOf(T);
  Header.IsRunning = true;
  do {
    Header.HasNextPart = false;
    T->Entry(0, T);
  } while (Header.HasNextPart);
  destroyTask(T);
}

void submitTask(Task *T, bool MayDefer, void **Depend = nullptr) {
  int Flags = headerOf(T).Flags;
  GOMP_task(runTask, static_cast<void *>(&T), nullptr, sizeof(void *),
            alignof(void *), MayDefer,
            (Flags & TaskHeader::Final ? GOMPTaskFinal : 0) |
                (Flags & TaskHeader::HasPriority ? GOMPTaskPriority : 0) |
                (Depend ? GOMPTaskDepend : 0),
            Depend, T->Priority, nullptr);
}

/// clang's kmp_depend_info.
struct Dependence {
  enum { In = 1, AllMemory = 128 };
  void *Address;
  size_t Bytes;
  uint8_t Kind;
};

/// Calls \p Submit with libgomp's form of \p List: its length, the number of
/// writes, their addresses, and those of the reads. Any kind but `in` counts as
/// a write, which only orders tasks more than they ask for.
template <typename Callback>
void withDependences(const Dependence *List, size_t Count, Callback Submit) {
  // An iterator can make the list empty, and libgomp reads a length of 0 as the
  // mark of another form.
  if (!Count)
    return Submit(true, nullptr);
  auto **Depend =
      static_cast<void **>(__builtin_alloca((Count + 2) * sizeof(void *)));
  size_t Writes = 0, Reads = 0;
  for (const Dependence *D = List; D != List + Count; ++D) {
    if (D->Kind & Dependence::AllMemory) {
      GOMP_taskwait();
      return Submit(false, nullptr);
    }
    Depend[2 + (D->Kind == Dependence::In ? Count - ++Reads : Writes++)] =
        D->Address;
  }
  Depend[0] = reinterpret_cast<void *>(Count);
  Depend[1] = reinterpret_cast<void *>(Writes);
  Submit(true, Depend);
}

enum TaskLoopClause { NoClause, GrainSize, NumTasks };

uint64_t countTasks(uint64_t Iterations, int Clause, uint64_t Value,
                    bool IsStrict) {
  uint64_t Tasks = omp_get_num_threads();
  if (Clause == NumTasks)
    Tasks = Value;
  // An empty loop with a 32-bit unsigned counter arrives as billions of
  // iterations, which each task then skips. So the number of grains is limited.
  else if (Clause == GrainSize && Value && Iterations / Value < (1 << 24))
    Tasks = Iterations / Value + (IsStrict && Iterations % Value);
  else if (IsStrict)
    Tasks = 1;
  return std::min(std::max<uint64_t>(Tasks, 1), Iterations);
}

} // namespace

// An unnamed `int` after the frame is LLVM's number for the thread. Nothing
// here needs one.
extern "C" {

int __kmpc_global_thread_num(RegionState &) { return 0; }

void __kmpc_push_num_threads(RegionState &F, int, int Threads) {
  F.Threads = Threads;
}

void __kmpc_push_proc_bind(RegionState &F, int, int Binding) {
  // The numbers agree, but that clang has a second one for `primary`.
  constexpr int Master = 2, Primary = 5;
  F.Binding = Binding == Primary ? Master : Binding;
}

/// Takes the place of __kmpc_fork_call, which is variadic.
void __kmpc_fork_packed(RegionState &F, void (*Region)(void *),
                        void *Captures) {
  GOMP_parallel(Region, Captures, F.Threads, F.Binding);
  F.Threads = F.Binding = 0;
}

void __kmpc_serialized_parallel(RegionState &F, int) {
  GOMP_parallel_start(nullptr, nullptr, 1);
  F.Threads = F.Binding = 0;
}
void __kmpc_end_serialized_parallel(RegionState &, int) { GOMP_parallel_end(); }

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LOOP_ENTRIES(Suffix, T)                                                \
  void __kmpc_for_static_init_##Suffix(RegionState &, int, int Kind,           \
                                       int *RunsLast, T &Lower, T &Upper,      \
                                       T &Stride, T, T Chunk) {                \
    startStaticLoop(Kind, RunsLast, Lower, Upper, Stride, Chunk);              \
  }                                                                            \
  void __kmpc_dispatch_init_##Suffix(RegionState &F, int, int Kind, T Lower,   \
                                     T Upper, T, T Chunk) {                    \
    uint64_t Count = countIterations(Lower, Upper);                            \
    startLoop(F, Kind, Lower, Count, std::max<T>(Chunk, 1));                   \
  }                                                                            \
  int __kmpc_dispatch_next_##Suffix(RegionState &F, int, int *RunsLast,        \
                                    T &Lower, T &Upper, T &Stride) {           \
    return takeChunk(F, RunsLast, Lower, Upper, Stride);                       \
  }                                                                            \
  void __kmpc_dispatch_fini_##Suffix(RegionState &, int) {}
LOOP_ENTRIES(4, int32_t)
LOOP_ENTRIES(4u, uint32_t)
LOOP_ENTRIES(8, int64_t)
LOOP_ENTRIES(8u, uint64_t)
// NOLINTEND(bugprone-macro-parentheses)

void __kmpc_for_static_fini(RegionState &, int) {}
void __kmpc_dispatch_deinit(RegionState &, int) { GOMP_loop_end_nowait(); }
void __kmpc_ordered(RegionState &, int) { GOMP_ordered_start(); }
void __kmpc_end_ordered(RegionState &, int) { GOMP_ordered_end(); }

void __kmpc_barrier(RegionState &, int) { GOMP_barrier(); }
void __kmpc_flush(RegionState &) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
int __kmpc_master(RegionState &, int) { return omp_get_thread_num() == 0; }
void __kmpc_end_master(RegionState &, int) {}
int __kmpc_masked(RegionState &, int, int Filter) {
  return omp_get_thread_num() == Filter;
}
void __kmpc_end_masked(RegionState &, int) {}
int __kmpc_single(RegionState &, int) { return GOMP_single_start(); }
void __kmpc_end_single(RegionState &, int) {}

void __kmpc_copyprivate(RegionState &, int, size_t, void *Variables,
                        void (*Copy)(void *To, void *From), int RanSingle) {
  // libgomp broadcasts from a thread of its own choice, so that one sends a
  // place where the thread with the values can name them.
  void *Place = nullptr;
  auto **Source = static_cast<void **>(GOMP_single_copy_start());
  if (!Source) {
    Source = &Place;
    GOMP_single_copy_end(static_cast<void *>(Source));
  }
  if (RanSingle)
    *Source = Variables;
  GOMP_barrier();
  if (!RanSingle)
    Copy(Variables, *Source);
  GOMP_barrier();
}

/// \p Lock is null for the critical section without a name.
void __kmpc_critical(RegionState &, int, void **Lock) {
  Lock ? GOMP_critical_name_start(Lock) : GOMP_critical_start();
}
void __kmpc_critical_with_hint(RegionState &F, int, void **Lock, int) {
  __kmpc_critical(F, 0, Lock);
}
void __kmpc_end_critical(RegionState &, int, void **Lock) {
  Lock ? GOMP_critical_name_end(Lock) : GOMP_critical_end();
}

/// The result of 1 has each thread add its own part, here under the lock.
int __kmpc_reduce_nowait(RegionState &, int, int, size_t, void *, void *,
                         void **Lock) {
  GOMP_critical_name_start(Lock);
  return 1;
}
int __kmpc_reduce(RegionState &, int, int, size_t, void *, void *,
                  void **Lock) {
  GOMP_critical_name_start(Lock);
  return 1;
}
void __kmpc_end_reduce_nowait(RegionState &, int, void **Lock) {
  GOMP_critical_name_end(Lock);
}
void __kmpc_end_reduce(RegionState &, int, void **Lock) {
  GOMP_critical_name_end(Lock);
  GOMP_barrier();
}

// `omp atomic` on what the processor cannot update at once. g++ takes this lock
// where clang would call libatomic. Inlined, the comparison would show the
// optimiser that a long double's padding is undefined.
void __kmpc_atomic_load(size_t Bytes, void *Object, void *Result, int) {
  GOMP_atomic_start();
  memcpy(Result, Object, Bytes);
  GOMP_atomic_end();
}
void __kmpc_atomic_store(size_t Bytes, void *Object, void *Value, int) {
  __kmpc_atomic_load(Bytes, Value, Object, 0);
}
[[gnu::noinline]] bool __kmpc_atomic_compare_exchange(size_t Bytes,
                                                      void *Object,
                                                      void *Expected,
                                                      void *Value, int, int) {
  GOMP_atomic_start();
  bool Equal = memcmp(Object, Expected, Bytes) == 0;
  memcpy(Equal ? Object : Expected, Equal ? Value : Object, Bytes);
  GOMP_atomic_end();
  return Equal;
}

Task *__kmpc_omp_task_alloc(RegionState &, int, int Flags, size_t Bytes,
                            size_t SharedBytes, TaskFunction *Entry) {
  Task *T = allocateTask(Flags, Bytes + SharedBytes, Bytes);
  T->Entry = Entry;
  return T;
}

int __kmpc_omp_task(RegionState &, int, Task *T) {
  // An untied task submits itself at each point where it may be suspended.
  if (headerOf(T).IsRunning)
    headerOf(T).HasNextPart = true;
  else
    submitTask(T, /*MayDefer=*/true);
  return 0;
}

int __kmpc_omp_task_with_deps(RegionState &, int, Task *T, int Count,
                              const Dependence *List, int, void *) {
  withDependences(List, Count, [&](bool MayDefer, void **Depend) {
    submitTask(T, MayDefer, Depend);
  });
  return 0;
}

void __kmpc_omp_taskwait_deps_51(RegionState &, int, int Count,
                                 const Dependence *List, int, void *, int) {
  withDependences(List, Count, [](bool, void **Depend) {
    if (Depend)
      GOMP_task([](void *) {}, nullptr, nullptr, 0, 1, /*MayDefer=*/false,
                GOMPTaskDepend, Depend, 0, nullptr);
  });
}

/// Runs the task too, so that libgomp knows whose children it makes.
void __kmpc_omp_task_begin_if0(RegionState &, int, Task *T) {
  submitTask(T, /*MayDefer=*/false);
}
void __kmpc_omp_task_complete_if0(RegionState &, int, Task *) {}

/// \p Lower and \p Upper point into \p Pattern. clang itself puts a task group
/// round the call.
void __kmpc_taskloop_5(RegionState &, int, Task *Pattern, int MayDefer,
                       int64_t *Lower, int64_t *Upper, int64_t, int, int Clause,
                       uint64_t Value, int IsStrict,
                       void (*Construct)(Task *, Task *From, int RunsLast)) {
  auto OffsetOf = [&](void *Field) {
    return static_cast<char *>(Field) - reinterpret_cast<char *>(Pattern);
  };
  const TaskHeader &Header = headerOf(Pattern);
  uint64_t Count = countIterations(*Lower, *Upper);
  uint64_t Tasks = countTasks(Count, Clause, Value, IsStrict);
  for (uint64_t I = 0; I != Tasks; ++I) {
    Share Run(Count, Tasks, I);
    if (Clause == GrainSize && IsStrict && Tasks > 1) {
      Run.Begin = I * Value;
      Run.Size = std::min(Value, Count - Run.Begin);
    }
    Task *T =
        allocateTask(Header.Flags, Header.Bytes, OffsetOf(Pattern->Shared));
    void *Shared = T->Shared;
    memcpy(T, Pattern, Header.Bytes);
    T->Shared = Shared;
    int64_t First = *Lower + Run.Begin, Last = First + Run.Size - 1;
    memcpy(reinterpret_cast<char *>(T) + OffsetOf(Lower), &First, sizeof First);
    memcpy(reinterpret_cast<char *>(T) + OffsetOf(Upper), &Last, sizeof Last);
    if (Construct)
      Construct(T, Pattern, I + 1 == Tasks);
    submitTask(T, MayDefer);
  }
  destroyTask(Pattern);
}
void __kmpc_taskloop(RegionState &F, int, Task *Pattern, int MayDefer,
                     int64_t *Lower, int64_t *Upper, int64_t, int, int Clause,
                     uint64_t Value, void (*Construct)(Task *, Task *, int)) {
  __kmpc_taskloop_5(F, 0, Pattern, MayDefer, Lower, Upper, 1, 1, Clause, Value,
                    /*IsStrict=*/0, Construct);
}

int __kmpc_omp_taskwait(RegionState &, int) {
  GOMP_taskwait();
  return 0;
}
int __kmpc_omp_taskyield(RegionState &, int, int) {
  GOMP_taskyield();
  return 0;
}
void __kmpc_taskgroup(RegionState &, int) { GOMP_taskgroup_start(); }
void __kmpc_end_taskgroup(RegionState &, int) { GOMP_taskgroup_end(); }
/// Affinity is a hint.
int __kmpc_omp_reg_task_with_affinity(RegionState &, int, Task *, int, void *) {
  return 0;
}

} // extern "C"
