// Correct code that a careless checker would flag.
// REQUIRES: cuda
// RUN: %verify -O0 -fgpu-rdc %s
// RUN: %verify -O3 -fgpu-rdc %s
// expected-no-diagnostics

#include <mma.h>

// Ways to set an array.

__device__ void elsewhere(float *);
__device__ void fillsShared();
__device__ void fill(float *to, int n) {
  if (n) to[n - 1] = n, fill(to, n - 1);
}
__global__ void calls(void (*given)(float *), float **slot, int i, float *out) {
  float external[4], indirect[4], recursive[4], cleared[4], copied[4], listed[4], results[2];
  elsewhere(external);
  given(indirect);
  fill(recursive, i);
  memset(cleared, 0, sizeof cleared);
  memcpy(copied, out, sizeof copied);
  float *rows[2] = {listed, out};
  rows[i][0] = 1;
  sincosf(out[0], &results[0], &results[1]);
  *out = external[i] + indirect[i] + recursive[i] + cleared[i] + copied[i] + listed[0] + results[i];
}

__shared__ float visible[32];
__global__ void otherFile(float *out) {
  fillsShared();
  *out = visible[threadIdx.x];
}

extern "C" __shared__ float named[32];
__global__ void inlinePTX(const float *in, const half *matrix, float *out) {
  __shared__ float staged[32], bulk[32], product[256];
  float loaded[2], predicated[2];
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(
                   (unsigned)__cvta_generic_to_shared(staged + threadIdx.x)),
               "l"(in));
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 128, [%2];" ::
          "r"((unsigned)__cvta_generic_to_shared(bulk)),
      "l"(in), "r"(0));
  asm volatile("st.shared.f32 [named], 0f00000000;");
  asm("ld.global.f32 %0, [%1];" : "=f"(loaded[0]) : "l"(in));
  asm("{ .reg .pred p; setp.eq.u32 p, 0, 0; @p ld.global.f32 %0, [%1]; }"
      : "+f"(predicated[0])
      : "l"(in));
  using namespace nvcuda::wmma;
  fragment<accumulator, 16, 16, 16, float> c;
  fill_fragment(c, 1);
  store_matrix_sync(product, c, 16, mem_row_major);
  __syncthreads();
  *out = staged[1] + bulk[1] + named[0] + product[1] + loaded[0] + predicated[0];
}

extern __shared__ float asFloats[];
extern __shared__ int asInts[];
__device__ void stage() { asInts[threadIdx.x] = 0; }
__global__ void dynamicAliases(float *out) {
  stage();
  __syncthreads();
  *out = asFloats[1];
}

__global__ void probe(float *out) { out[threadIdx.x] = asFloats[threadIdx.x]; }

__global__ void fromAnotherBlock(float *out) {
  __shared__ float inbox[32];
  *(float *)__nvvm_mapa(inbox + threadIdx.x, blockIdx.x ^ 1) = 1;
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;");
  *out = inbox[0];
}

__global__ void atomicsThatSet(const int *in, int *out) {
  __shared__ int exchanged[32], claimed[32], masked[32];
  atomicExch(&exchanged[threadIdx.x], 1);
  atomicCAS(&claimed[threadIdx.x], in[0], 1);
  atomicAnd(&masked[threadIdx.x], 0);
  __syncthreads();
  *out = exchanged[0] + claimed[0] + masked[0];
}

// Order.

__global__ void consumerComesFirst(float *out) {
  __shared__ float queue[32];
  if (threadIdx.x < 32) {
    asm volatile("bar.sync 1, 64;");
    out[threadIdx.x] = queue[threadIdx.x];
  } else {
    asm volatile("bar.sync 2, 32;");
    queue[threadIdx.x - 32] = 1;
    asm volatile("bar.arrive 1, 64;");
  }
}

__global__ void polls(float *out) {
  __shared__ volatile float late[1];
  if (threadIdx.x >= 32) {
    while (atomicAdd(out + 1, 0) == 0) {
    }
    *out = late[0];
  }
  if (threadIdx.x == 0) late[0] = 1, atomicAdd(out + 1, 1);
}

__global__ void earlierIteration(const float *in, int n, float *out) {
  float previous[4], total[4], kept[4];
  for (int k = 0; k < n; ++k)
    for (int i = 0; i < 4; ++i) {
      if (k) out[k] = previous[i];
      previous[i] = in[k];
      total[i] = k == 0 ? in[k] : total[i] + in[k];
      if (k == 0 || in[k] > kept[i]) kept[i] = in[k];
    }
  *out = total[n] + kept[n];
}

__global__ void swapped(int n, float *out) {
  float ping[8], pong[8], *from = ping, *to = pong;
  for (int i = 0; i < 8; ++i) from[i] = out[i];
  for (int k = 0; k < n; ++k) {
    for (int i = 0; i < 8; ++i) to[i] = from[7 - i] + 1;
    float *was = from;
    from = to, to = was;
  }
  *out = from[n] + pong[0];
}

__global__ void copiedBack(int n, float *out) {
  float now[8], next[8];
  for (int step = 0; step < n; ++step) {
    for (int k = 0; k < 8; ++k)
      if (step)
        next[k] = now[7 - k] + 1;
      else
        next[k] = out[k];
    for (int k = 0; k < 8; ++k) now[k] = next[k];
  }
  *out = now[n];
}

// Parts.

struct Flags {
  unsigned low : 4, high : 4;
};
union Word {
  unsigned char bytes[16];
  unsigned words[4];
};
struct Pair {
  float left[4], right[4];
};
__global__ void parts(int i, int n, unsigned *out) {
  Flags flags[4];
  unsigned packed[4], shifted[4], same[4], restarted[4];
  Word word;
  Pair pair;
  flags[i].low = n;
  for (int k = 0; k < 16; ++k) {
    packed[k / 4] = (packed[k / 4] & ~(255u << k % 4 * 8)) | out[k] << k % 4 * 8;
    shifted[k / 4] = shifted[k / 4] << 8 | out[k];
    restarted[k / 4] = restarted[k / 4] * (k % 4 != 0) + out[k];
    word.bytes[k] = k;
  }
  if (same[i] != n) same[i] = n;
  for (int k = 0; k < 8; ++k) ((float *)&pair)[k] = k;
  *out = flags[i].low + packed[i] + shifted[i] + restarted[i] + word.words[i] + pair.right[i] +
         same[i];
}

struct Stack {
  int size;
  int items[15];
};
__device__ __noinline__ int sizeOf(Stack stack) { return stack.size; }
__device__ Stack emptyStack() {
  Stack stack;
  stack.size = 0;
  return stack;
}
struct Small {
  float values[2];
};
__device__ Small blank() {
  Small small;
  return small;
}
__global__ void copies(int i, Stack *stacks, float4 *vectors, float *out) {
  Stack stack = emptyStack(), other = stack;
  stacks[0] = other;
  float4 points[2];
  points[0].x = points[0].y = points[0].z = 1;
  float4 point = points[0];
  vectors[0] = point;
  Small small = blank();
  small.values[0] = small.values[1] = i;
  *out = sizeOf(stack) + small.values[i];
}

// Reads that do not matter.

__global__ void discarded(int i, float *out) {
  float unused[4], overwritten[4], totals[4];
  (void)fmaxf(unused[i], 1);
  float value = overwritten[i];
  value = 2;
  totals[i] += 1;
  *out = value;
}

__device__ float biased(float value, const float *bias, bool hasBias) {
  return hasBias ? value + bias[0] : value;
}
template <bool HasBias, int Extra> __global__ void deadBranches(const float *in, float *out) {
  __shared__ float halo[Extra + 1];
  float bias[4], spare[4];
  if (HasBias) bias[0] = in[0];
  for (int k = threadIdx.x; k < Extra; k += 32) halo[k] = in[k];
  for (int k = 0; k < Extra; ++k) spare[k] = in[k];
  __syncthreads();
  float value = biased(in[1], bias, HasBias);
  for (int k = 0; k < Extra; ++k) value += spare[k];
  for (int k = threadIdx.x; k < Extra; k += 32) value += halo[k];
  for (int k = 0; k < Extra + 1; ++k)
    if (k > 0) value += spare[k - 1];
  *out = value;
}
template __global__ void deadBranches<false, 0>(const float *, float *);
template __global__ void deadBranches<true, 4>(const float *, float *);

__device__ float smooth(const float *in, int taps) {
  float window[4], total = 0;
  for (int k = 0; k < taps; ++k) total += window[k];
  return total + *in;
}
__global__ void callersConstant(float *out) { *out = smooth(out, 0); }

__global__ void eitherPlace(bool staged, float *out) {
  float scratch[4];
  const float *from = staged ? scratch : out;
  *out = from[1];
}

// clang keeps these addresses in a constant, and copies it.
__global__ void addressesInBraces(float *out) {
  __shared__ float even[256], odd[256];
  float *both[] = {even, odd};
  for (int i = 0; i < 2; ++i) both[i][threadIdx.x] = out[i];
  __syncthreads();
  out[threadIdx.x] = even[0] + odd[0];
}

__global__ void indexFromAnAddress(float *out) {
  __shared__ struct {
    float first[256], second[256];
  } here, there;
  here.second[threadIdx.x] = there.second[threadIdx.x] = 2;
  __syncthreads();
  float *same = (float *)((char *)&there + ((char *)here.second - (char *)&here));
  out[threadIdx.x] = same[threadIdx.x];
}

__global__ void warpsMeetAtDifferentBarriers(float *out) {
  __shared__ float staged[32];
  if (threadIdx.x / 32 == 1) {
    asm volatile("barrier.sync 1; barrier.sync 2;");
    out[threadIdx.x] = staged[threadIdx.x - 32];
  }
  if (threadIdx.x / 32 == 0) {
    asm volatile("barrier.sync 1;");
    staged[threadIdx.x] = out[threadIdx.x];
    asm volatile("barrier.sync 2;");
  }
}
