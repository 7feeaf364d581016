//===- GOMP.h - The part of libgomp that the adapter calls ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// GCC installs no header for these. None is newer than GCC 4.9.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_RUNTIME_OPENMP_GOMP_H
#define PTXGUARD_RUNTIME_OPENMP_GOMP_H

#include <cstdint>

enum { GOMPTaskFinal = 2, GOMPTaskDepend = 8, GOMPTaskPriority = 16 };

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
int omp_get_thread_num();
int omp_get_num_threads();
int omp_get_team_num();
int omp_get_num_teams();

void GOMP_parallel(void (*Region)(void *), void *Data, unsigned Threads,
                   unsigned Binding);
/// Only the other threads run \p Region.
void GOMP_parallel_start(void (*Region)(void *), void *Data, unsigned Threads);
void GOMP_parallel_end();

using GOMPStartChunked = bool(bool Up, uint64_t Lower, uint64_t Limit,
                              uint64_t Step, uint64_t Chunk, uint64_t *Begin,
                              uint64_t *End);
using GOMPStart = bool(bool Up, uint64_t Lower, uint64_t Limit, uint64_t Step,
                       uint64_t *Begin, uint64_t *End);
GOMPStartChunked GOMP_loop_ull_static_start, GOMP_loop_ull_ordered_static_start,
    GOMP_loop_ull_dynamic_start, GOMP_loop_ull_ordered_dynamic_start,
    GOMP_loop_ull_guided_start, GOMP_loop_ull_ordered_guided_start;
GOMPStart GOMP_loop_ull_runtime_start, GOMP_loop_ull_ordered_runtime_start;
bool GOMP_loop_ull_runtime_next(uint64_t *Begin, uint64_t *End);
bool GOMP_loop_ull_ordered_runtime_next(uint64_t *Begin, uint64_t *End);
void GOMP_loop_end_nowait();
void GOMP_ordered_start();
void GOMP_ordered_end();

void GOMP_barrier();
bool GOMP_single_start();
void *GOMP_single_copy_start();
void GOMP_single_copy_end(void *Data);
void GOMP_critical_start();
void GOMP_critical_end();
void GOMP_critical_name_start(void **Lock);
void GOMP_critical_name_end(void **Lock);
void GOMP_atomic_start();
void GOMP_atomic_end();

void GOMP_task(void (*Run)(void *), void *Data, void (*Copy)(void *, void *),
               long Bytes, long Alignment, bool MayDefer, unsigned Flags,
               void **Depend, int Priority, void *Detach);
void GOMP_taskwait();
void GOMP_taskyield();
void GOMP_taskgroup_start();
void GOMP_taskgroup_end();
}
// NOLINTEND(readability-identifier-naming)

#endif // PTXGUARD_RUNTIME_OPENMP_GOMP_H
