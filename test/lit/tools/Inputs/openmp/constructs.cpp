// Prints only what OpenMP or libgomp fixes, so that any two compilers agree.
#include <atomic>
#include <complex>
#include <cstdint>
#include <cstdio>
#include <omp.h>
#include <string>
#include <unistd.h>
#include <vector>

#define PRAGMA(...) _Pragma(#__VA_ARGS__)
#define SHOW(...) show(__LINE__, {__VA_ARGS__})

static void show(int Line, std::initializer_list<long> Values) {
  printf("%d:", Line);
  for (long Value : Values) printf(" %ld", Value);
  puts("");
}

static int widthOfRegion() {
  int Width = 0;
#pragma omp parallel reduction(+ : Width)
  ++Width;
  return Width;
}

static void regions(int No) {
  SHOW(_OPENMP, sizeof(omp_lock_t), sizeof(omp_nest_lock_t), widthOfRegion());
  for (int Condition : {0, 1}) {
#pragma omp parallel num_threads(3) if (Condition && widthOfRegion() == 4) proc_bind(spread)
#pragma omp master
    SHOW(omp_get_num_threads(), omp_get_level(), omp_in_parallel());
#pragma omp parallel proc_bind(primary)
#pragma omp masked filter(2)
    SHOW(omp_get_num_threads(), omp_get_thread_num());
  }

  omp_set_max_active_levels(2);
  long Seen = 0, Alone = 0;
#pragma omp parallel num_threads(2) reduction(| : Seen) reduction(+ : Alone)
  {
#pragma omp parallel num_threads(3) reduction(| : Seen)
    Seen |= 1 << (omp_get_ancestor_thread_num(1) * 4 + omp_get_thread_num());
#pragma omp for schedule(dynamic)
    for (int I = 0; I < 5; ++I)
#pragma omp parallel for schedule(dynamic) if (No)
      for (int J = 0; J < 7; ++J) Alone += omp_get_num_threads() + omp_get_thread_num();
  }
  omp_set_max_active_levels(1);
  SHOW(Seen, Alone);

#define TEN(F, P) F(P##0) F(P##1) F(P##2) F(P##3) F(P##4) F(P##5) F(P##6) F(P##7) F(P##8) F(P##9)
#define FORTY(F) TEN(F, 1) TEN(F, 2) TEN(F, 3) TEN(F, 4)
#define DECLARE(N) int V##N = N + No;
#define FOLD(N) Hash = Hash * 3 % 1000003 + V##N;
  FORTY(DECLARE)
  double Real = 2.5 + No;
  char Small = 7;
  long Hash = 0;
#pragma omp parallel firstprivate(Real, Small)
#pragma omp single
  {
    FORTY(FOLD)
    SHOW(Hash, long(Real * 2), Small);
  }
}

/// The owners of iterations are printed where the schedule fixes them.
#define LOOP(Fixed, ...)                                                                           \
  {                                                                                                \
    long Sum = 0, Owners = 0, Last = -1, Order = 0;                                                \
    PRAGMA(omp parallel for reduction(+ : Sum, Owners) firstprivate(Last)      \
               lastprivate(Last) __VA_ARGS__)                                                      \
    for (T I = From; I < To; I += 3) {                                                             \
      Last = I - From;                                                                             \
      Sum += Last * Last + 1;                                                                      \
      Owners += Fixed * Last * omp_get_thread_num();                                               \
    }                                                                                              \
    PRAGMA(omp parallel for ordered __VA_ARGS__)                                                   \
    for (T I = From; I < To; ++I)                                                                  \
      if ((I - From) % 4) {                                                                        \
        PRAGMA(omp ordered)                                                                        \
        Order = Order * 5 % 1000003 + (I - From);                                                  \
      }                                                                                            \
    SHOW(Sum, Owners, From < To ? Last : 0, Order);                                                \
  }

template <typename T> static void loops(T From) {
  for (int Length : {0, 1, 7, 12, 100}) {
    T To = From + Length;
    LOOP(1, schedule(static))
    LOOP(1, schedule(static, 2))
    LOOP(0, schedule(dynamic, 3))
    LOOP(0, schedule(guided))
  }
}

static void otherLoops(int N) {
  using T = int;
  T From = 0, To = N;
  LOOP(1, schedule(static, 1000))
  LOOP(0, schedule(auto))
  LOOP(0, schedule(monotonic : dynamic))
  LOOP(0, schedule(simd : static, 4))
  for (omp_sched_t Kind : {omp_sched_static, omp_sched_dynamic, omp_sched_guided, omp_sched_auto}) {
    omp_set_schedule(Kind, 5);
    LOOP((Kind == omp_sched_static), schedule(runtime))
  }

  std::vector<int> Cells(N * N), Sums(N);
  int Row, Column, Total = 0, Found = 0;
#pragma omp parallel for collapse(2) schedule(dynamic, 7) lastprivate(Row, Column)
  for (Row = 0; Row < N; ++Row)
    for (Column = N - 1; Column >= 0; --Column) Cells[Row * N + Column] += Row - 2 * Column;
#pragma omp parallel for simd reduction(+ : Total)
  for (int *Cell = Cells.data(); Cell < Cells.data() + N * N; ++Cell) Total += *Cell;
#pragma omp parallel for lastprivate(conditional : Found)
  for (int I = 0; I < N; ++I)
    if (I % 17 == 3) Found = I;
  SHOW(Row, Column, Total, Found);
  Total = 0;
#pragma omp parallel for reduction(inscan, + : Total)
  for (int I = 0; I < N; ++I) {
    Total += I;
#pragma omp scan inclusive(Total)
    Sums[I] = Total;
  }
  SHOW(Sums[N / 2], Sums[N - 1]);

  long Chunks = 0;
#pragma omp parallel reduction(+ : Chunks)
  for (int Round = 0; Round < 50; ++Round) {
#pragma omp for schedule(dynamic) nowait
    for (int I = 0; I < Round; ++I) ++Chunks;
  }
  SHOW(Chunks);
}

using Complex = std::complex<double>;
#pragma omp declare reduction(+ : Complex : omp_out += omp_in)

static void reductions(int N) {
  long double Wide = 0, Counted = 0;
  __int128 Huge = 0;
  Complex Point;
  int Bins[4] = {}, Least = N, Plain = 0, Late = 0;
  double Real = 0;
#pragma omp parallel reduction(+ : Late)
  {
#pragma omp for reduction(+ : Wide, Point, Bins[ : 4]) reduction(min : Least)
    for (int I = 0; I < N; ++I) {
      Wide += I;
      Point += Complex(1, I);
      ++Bins[I % 4];
      Least = std::min(Least, 5 - I);
#pragma omp atomic
      Counted += 2;
#pragma omp atomic
      Huge += 3;
#pragma omp atomic
      Real += 1;
#pragma omp atomic seq_cst
      ++Plain;
#pragma omp flush
    }
    Late += Wide != N * (N - 1L) / 2;
  }
  SHOW(long(Wide), long(Point.imag()), Bins[3], Least, Late);
  SHOW(long(Counted), long(Huge), long(Real), Plain);
}

static int Mine;
#pragma omp threadprivate(Mine)

static void sharing() {
  int Sections = 0, Last = 0, Singles = 0, Copies = 0, Hinted = 0;
  Mine = 40;
#pragma omp parallel copyin(Mine) reduction(+ : Copies)
  {
#pragma omp sections reduction(+ : Sections) lastprivate(Last)
    {
      Sections += Last = 1;
#pragma omp section
      Sections += Last = 2;
    }
    for (int Round = 0; Round < 20; ++Round) {
      std::string Text;
#pragma omp single copyprivate(Text)
      Text.assign(++Singles, 'x');
      Copies += Text.size() + Mine++;
#pragma omp critical(hinted) hint(omp_sync_hint_contended)
#pragma omp critical
      ++Hinted;
    }
  }
  SHOW(Sections, Last, Singles, Copies, Hinted, Mine);
}

static std::atomic<int> Alive;
struct Counted {
  int Value = 5;
  Counted() { ++Alive; }
  Counted(const Counted &Other) : Value(Other.Value) { ++Alive; }
  ~Counted() { --Alive; }
};

static int fibonacci(int N) {
  if (N < 2) return N;
  int A, B;
#pragma omp task shared(A) final(N < 6) untied
  A = fibonacci(N - 1);
#pragma omp task shared(B) if (N % 2) untied priority(1)
  B = fibonacci(N - 2);
#pragma omp taskwait
  return A + B;
}

/// How many tasks there were shows in how often a private copy was fresh.
#define TASKLOOP(T, Length, ...)                                                                   \
  {                                                                                                \
    std::atomic<long> Sum{0}, Tasks{0};                                                            \
    long Last = 0;                                                                                 \
    PRAGMA(omp taskloop shared(Sum, Tasks) firstprivate(Object) lastprivate(Last) __VA_ARGS__)     \
    for (T I = 0; I < T(Length); ++I) {                                                            \
      Tasks += Object.Value++ == 5;                                                                \
      Sum += Last = I;                                                                             \
    }                                                                                              \
    SHOW(Sum, Tasks, Length ? Last : 0);                                                           \
  }

static void tasks(int N, int No) {
  SHOW(fibonacci(12));
  Counted Object;
  int Chain = 1, Reads[3] = {}, Inner = 0;
  for (int I = 0; I < 3; ++I) {
#pragma omp task depend(inout : Chain) shared(Chain) firstprivate(Object)
    usleep(2000), Chain = Chain * Object.Value + I;
#pragma omp task depend(in : Chain) depend(mutexinoutset : Reads) shared(Chain, Reads) if (I)
    Reads[I] = Chain;
  }
#pragma omp task depend(out : Chain) shared(Chain)
  usleep(2000), ++Chain;
#pragma omp taskwait depend(in : Chain)
  SHOW(Chain, Reads[0], Reads[1], Reads[2]);
#pragma omp taskgroup
#pragma omp task shared(Inner)
#pragma omp task shared(Inner) final(1) if (No)
  usleep(2000), Inner = 1 + omp_in_final();
  SHOW(Inner);

  TASKLOOP(int, N, grainsize(7))
  TASKLOOP(long, N, grainsize(strict : 7))
  TASKLOOP(size_t, N, num_tasks(6) if (No))
  TASKLOOP(short, 3, num_tasks(9))
  TASKLOOP(unsigned, No, grainsize(2))
  TASKLOOP(int, N)
}

/// Each task waits for the other, so neither may run at once.
static void concurrentTasks() {
  std::atomic<int> Started{0}, Met{0};
#pragma omp parallel
#pragma omp single
  for (int I = 0; I < 2; ++I)
#pragma omp task
  {
    ++Started;
    for (int Wait = 0; Wait < 10000 && Started < 2; ++Wait) usleep(1000);
    Met += Started == 2;
  }
  SHOW(Met);
}

int main(int Count, char **) {
  int No = Count - 1;
  omp_set_num_threads(4);
  regions(No);
  loops<int>(-20);
  loops<unsigned>(4000000000U);
  loops<long>(-(1L << 40));
  loops<uint64_t>(~0UL - 1000);
  otherLoops(50 + No);
  reductions(20000 + No);
  sharing();
  tasks(40 + No, No);
#pragma omp parallel
#pragma omp single
  tasks(40 + No, No);
  SHOW(Alive);
  concurrentTasks();
}
