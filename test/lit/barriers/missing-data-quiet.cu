// Correct kernels in which made-up data or sizes could seem to show a race.
// REQUIRES: cuda
// RUN: %verify -O0 %s
// RUN: %verify -O3 %s
// expected-no-diagnostics

__global__ void permutation(const int *places, int *data) {
  __shared__ int row[256];
  row[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  row[places[threadIdx.x]] += 1;
  __syncthreads();
  data[threadIdx.x] = row[threadIdx.x];
}

__global__ void columnPerThread(const int *in, int *out) {
  __shared__ int counts[16][128];
  for (int k = 0; k < 16; ++k) counts[k][threadIdx.x] = 0;
  for (int k = 0; k < 8; ++k) ++counts[in[k * 128 + threadIdx.x]][threadIdx.x];
  for (int k = 0; k < 16; ++k) out[threadIdx.x] += k * counts[k][threadIdx.x];
}

__global__ void tablePerWarp(const int *in, int *out) {
  __shared__ int tables[8][32];
  __syncthreads();
  tables[threadIdx.x / 32][threadIdx.x % 32] = out[threadIdx.x];
  __syncwarp();
  out[threadIdx.x] = tables[threadIdx.x / 32][in[threadIdx.x]];
}

__global__ void tableBesideBuffer(const int *in, int *out, int entries) {
  extern __shared__ int table[];
  int *buffer = table + entries;
  for (int k = threadIdx.x; k < entries; k += blockDim.x) table[k] = out[k];
  __syncthreads();
  buffer[threadIdx.x] = table[in[threadIdx.x]];
  __syncthreads();
  out[threadIdx.x] = buffer[0];
}

__global__ void linksIntoTheOtherHalf(const int *links, int *data) {
  __shared__ int nodes[512];
  nodes[256 + threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  nodes[threadIdx.x] = nodes[links[threadIdx.x]];
  __syncthreads();
  data[threadIdx.x] = nodes[255 - threadIdx.x];
}

// The index is the thread's own, though it has been through memory.
__global__ void indexInSharedMemory(int *data) {
  __shared__ int slots[256], row[256];
  slots[threadIdx.x] = threadIdx.x;
  row[threadIdx.x] = data[threadIdx.x];
  data[threadIdx.x] = row[slots[threadIdx.x]];
}

// Each thread has a slot of its own, which a table names.
__global__ void slotFromTable(const int *slots, int *data) {
  __shared__ int row[256];
  int slot = slots[threadIdx.x];
  row[slot] = data[threadIdx.x];
  data[threadIdx.x] = row[slot] + 1;
}

__global__ void onlyOneThreadMatches(const float *bounds, float u, int *out) {
  __shared__ int found;
  if (threadIdx.x == 0) found = 0;
  __syncthreads();
  if (bounds[threadIdx.x] <= u && u < bounds[threadIdx.x + 1]) found += threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = found;
}

// Heads are never neighbours, so none reads what another writes.
__global__ void headsOfSegments(const int *isHead, int *data) {
  __shared__ int row[257];
  row[threadIdx.x + 1] = data[threadIdx.x];
  __syncthreads();
  if (isHead[threadIdx.x]) row[threadIdx.x] += row[threadIdx.x + 1];
  __syncthreads();
  data[threadIdx.x] = row[threadIdx.x];
}

__global__ void queue(const int *in, int *out) {
  __shared__ int items[256], count;
  if (threadIdx.x == 0) count = 0;
  __syncthreads();
  if (in[threadIdx.x] > 0) items[atomicAdd(&count, 1)] = in[threadIdx.x];
  __syncthreads();
  if (threadIdx.x < count) out[threadIdx.x] = items[threadIdx.x];
}

__global__ void sidesThatThreadZeroSwaps(int *data, int n) {
  __shared__ int rows[2][128], from, to;
  if (threadIdx.x == 0) from = 0, to = 1;
  rows[0][threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  for (int k = 0; k < n; ++k) {
    rows[to][threadIdx.x] = rows[from][127 - threadIdx.x];
    __syncthreads();
    if (threadIdx.x == 0) from ^= 1, to ^= 1;
    __syncthreads();
  }
}

// Any two values that come from memory may always differ.
__global__ void sidesFromMemory(const int *from, const int *to, int *data) {
  __shared__ int rows[4][128];
  for (int k = 0; k < 4; ++k) rows[k][threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  rows[to[blockIdx.x]][threadIdx.x] = rows[from[blockIdx.x]][127 - threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = rows[0][threadIdx.x];
}

__global__ void offsetsFromMemory(const int2 *layout, int *data) {
  extern __shared__ int pool[];
  int *in = pool + layout->x, *out = pool + layout->y;
  in[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = in[0];
  __syncthreads();
  data[threadIdx.x] = out[1];
}

__global__ void neverEmpty(const int *starts, const int *ends, int *data) {
  __shared__ int row[128];
  row[threadIdx.x] = data[threadIdx.x];
  for (int k = starts[blockIdx.x]; k < ends[blockIdx.x]; ++k) __syncthreads();
  if (data[0]) data[threadIdx.x] = row[127 - threadIdx.x];
}

__global__ void flagsThatGoTogether(int *data, bool exchanges, bool keeps) {
  __shared__ int row[128];
  row[threadIdx.x] = 1;
  if (!keeps) __syncthreads();
  if (exchanges) data[threadIdx.x] = row[127 - threadIdx.x];
}

// At most one of the two is set.
__global__ void flagsThatExclude(int *data, bool fills, bool drains) {
  __shared__ int row[128];
  row[threadIdx.x] = 0;
  __syncthreads();
  if (fills) row[threadIdx.x] = data[threadIdx.x];
  if (drains) data[threadIdx.x] = row[127 - threadIdx.x];
}

__global__ void smallPath(int *data, int n) {
  extern __shared__ int first[];
  int *second = first + n;
  first[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  if (n < 64) second[threadIdx.x] = first[threadIdx.x] + 1;
  __syncthreads();
  data[threadIdx.x] = first[0];
}

__global__ void pivots(const int *order, float *data, int n) {
  __shared__ float row[256];
  row[threadIdx.x] = data[threadIdx.x];
  for (int k = 0; k < n; ++k) {
    __syncthreads();
    if (threadIdx.x != order[k]) row[threadIdx.x] -= row[order[k]];
  }
}

__global__ void lockInGlobalMemory(int *lock, int *out) {
  __shared__ int sum;
  if (threadIdx.x == 0) sum = 0;
  __syncthreads();
  while (atomicCAS(lock, 0, 1)) {
  }
  sum += threadIdx.x;
  __threadfence();
  atomicExch(lock, 0);
  __syncthreads();
  out[threadIdx.x] = sum;
}

__global__ void retriedUpdate(int *data) {
  __shared__ int product;
  if (threadIdx.x == 0) product = 1;
  __syncthreads();
  int old = product, seen;
  do old = atomicCAS(&product, seen = old, old * data[threadIdx.x]);
  while (old != seen);
  __syncthreads();
  data[threadIdx.x] = product;
}

// The read saves an update, and a stale value does no harm.
__global__ void lookBeforeUpdating(int *data) {
  __shared__ int best;
  if (threadIdx.x == 0) best = 0;
  __syncthreads();
  if (data[threadIdx.x] > best) atomicMax(&best, data[threadIdx.x]);
  __syncthreads();
  data[threadIdx.x] = best;
}

__global__ void stopOnceFound(const int *keys, int key, int n, int *out) {
  __shared__ volatile int found;
  if (threadIdx.x == 0) found = 0;
  __syncthreads();
  for (int k = threadIdx.x; k < n && !found; k += blockDim.x)
    if (keys[k] == key) found = 1;
  __syncthreads();
  *out = found;
}

__global__ void visitedOnce(const int *next, int *data) {
  __shared__ int visited[256];
  visited[threadIdx.x] = 0;
  __syncthreads();
  if (!visited[next[threadIdx.x]]) visited[next[threadIdx.x]] = 1;
  __syncthreads();
  data[threadIdx.x] = visited[threadIdx.x];
}

// Labels only fall, so a stale one is put right in a later iteration.
__global__ void relaxation(int *data) {
  __shared__ int labels[256];
  labels[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  for (int k = 0; k < 256; ++k) {
    atomicMin(&labels[data[threadIdx.x]], labels[threadIdx.x]);
    __syncthreads();
  }
}

__global__ void lanesAndFences(int *data) {
  __shared__ int row[33];
  row[threadIdx.x + 1] = data[threadIdx.x];
  __threadfence_block();
  data[threadIdx.x] = row[threadIdx.x];
}

__global__ void allSetAFlag(int *out) {
  __shared__ bool found;
  if (threadIdx.x == 0) found = false;
  __syncthreads();
  if (!found) found = true;
  __syncthreads();
  out[threadIdx.x] = found;
}

__global__ void lastWarpAdds(const int *in, int *out) {
  __shared__ int parts[8], arrived;
  if (threadIdx.x == 0) arrived = 0;
  __syncthreads();
  if (threadIdx.x % 32) return;
  parts[threadIdx.x / 32] = in[threadIdx.x];
  __threadfence_block();
  if (atomicAdd(&arrived, 1) != 7) return;
  for (int part : parts) *out += part;
}

__global__ void readsOnlyIfReady(int *out) {
  __shared__ int value, ready;
  if (threadIdx.x == 0) ready = 0;
  __syncthreads();
  if (threadIdx.x == 0) {
    value = 1;
    __threadfence_block();
    atomicExch(&ready, 1);
  }
  if (atomicAdd(&ready, 0)) out[threadIdx.x] = value;
}

// The trial's arguments take this below address zero.
__global__ void farBefore(char *out, int pages) {
  __shared__ char bytes[256];
  bytes[threadIdx.x] = 1;
  out[threadIdx.x] = bytes[threadIdx.x - (long(pages) << 24)];
  __syncthreads();
}
