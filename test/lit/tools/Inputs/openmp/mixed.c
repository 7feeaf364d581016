// Compiled twice, with ME and OTHER exchanged, by two compilers. Each side's
// threads then run the constructs of both.
#include <omp.h>
#include <stdio.h>
#include <unistd.h>

#define JOIN(A, B) A##B
#define NAME(Side, Function) JOIN(Side, Function)

struct Totals {
  omp_lock_t Lock;
  int Unnamed, Named, Locked, Loop, Singles, Threads, Private;
  long double Wide;
};

extern int Mine;
#pragma omp threadprivate(Mine)

void NAME(OTHER, Exclude)(struct Totals *);
void NAME(OTHER, Share)(struct Totals *);
void NAME(OTHER, Region)(void);

/// Loses counts unless it runs alone.
static void slowlyCount(int *Counter) {
  int Before = *Counter;
  usleep(200);
  *Counter = Before + 1;
}

void NAME(ME, Exclude)(struct Totals *T) {
  for (int I = 0; I < 10; ++I) {
#pragma omp critical
    slowlyCount(&T->Unnamed);
  }
  for (int I = 0; I < 10; ++I) {
#pragma omp critical(named)
    slowlyCount(&T->Named);
  }
  for (int I = 0; I < 10; ++I) {
    omp_set_lock(&T->Lock);
    slowlyCount(&T->Locked);
    omp_unset_lock(&T->Lock);
  }
  for (int I = 0; I < 10000; ++I) {
#pragma omp atomic
    T->Wide += 1;
  }
}

void NAME(ME, Share)(struct Totals *T) {
#pragma omp for schedule(dynamic) ordered
  for (int I = 0; I < 8; ++I) {
#pragma omp ordered
    T->Loop = T->Loop * 10 + I;
  }
#pragma omp single
  ++T->Singles;
#pragma omp atomic
  T->Threads += 1 << omp_get_thread_num();
#pragma omp atomic
  T->Private += Mine;
}

void NAME(ME, Region)(void) {
  struct Totals T = {0};
  omp_init_lock(&T.Lock);
#pragma omp parallel num_threads(4)
  {
    Mine = omp_get_thread_num();
    (Mine % 2 ? NAME(ME, Exclude) : NAME(OTHER, Exclude))(&T);
    NAME(OTHER, Share)(&T);
  }
  printf("%d %d %d %.0Lf %d %d %d %d\n", T.Unnamed, T.Named, T.Locked, T.Wide, T.Loop, T.Singles,
         T.Threads, T.Private);
}

#ifdef MAIN
int Mine;

int main(void) {
  NAME(ME, Region)();
  NAME(OTHER, Region)();
}
#endif
