// Local arrays that are read with nothing in them. Each gets one warning, at its first read.
// REQUIRES: cuda
// RUN: %verify -O0 %s
// RUN: %verify -O3 %s
// RUN: %verify -O2 -g %s
// RUN: %verify -O2 -ftrivial-auto-var-init=zero %s

#include <algorithm>
#include <cuda_fp16.h>
#include <mma.h>

__global__ void neverFilled(const int *at, float *out) {
  float table[64];
  out[0] = table[at[0]]; // expected-warning {{this reads local array 'table', which nothing}}
  out[1] = table[at[1]];
}

__global__ void updates(const int *at, const float *in, int n, float *out) {
  float added[8], spelled[8], viaValue[8], highest[8], chosen[8], guarded[8], byReference[8];
  unsigned bits[8];
  bool seen[8];
  int distinct = 0;
  for (int k = 0; k < n; ++k) {
    int i = at[k];
    added[i] += in[k]; // expected-warning {{reads local array 'added'}}
    spelled[i] = spelled[i] + in[k]; // expected-warning {{reads local array 'spelled'}}
    float old = viaValue[i]; // expected-warning {{reads local array 'viaValue'}}
    viaValue[i] = fmaf(old, 0.5f, in[k]);
    highest[i] = fmaxf(highest[i], in[k]); // expected-warning {{'highest'}}
    chosen[i] = chosen[i] > in[k] ? chosen[i] : in[k]; // expected-warning {{'chosen'}}
    if (in[k] > guarded[i]) guarded[i] = in[k]; // expected-warning {{'guarded'}}
    byReference[i] = std::max(byReference[i], in[k]); // expected-warning {{'byReference'}}
    bits[i] |= 1u << k; // expected-warning {{'bits'}}
    if (!seen[i]) seen[i] = true, ++distinct; // expected-warning {{'seen'}}
  }
  out[0] = added[n] + spelled[n] + viaValue[n] + highest[n] + chosen[n] + guarded[n] +
           byReference[n] + bits[n] + distinct;
}

__global__ void integers(const int *in, int n, int *out) {
  int product[4], flags[4];
  for (int k = 0; k < n; ++k) product[k & 3] *= in[k]; // expected-warning {{'product'}}
  out[0] = product[n];
  out[1] = __ballot_sync(~0u, flags[n] > 0); // expected-warning {{'flags'}}
}

// Each array is set from the other, and neither from anything else.
__device__ void halve(float *to, const float *from) {
  for (int k = 0; k < 8; ++k) to[k] = from[k] / 2; // expected-warning {{reads local array 'row'}}
}
__global__ void copiedBack(int n, float *out) {
  float now[8], next[8], row[8], below[8];
  for (int step = 0; step < n; ++step) {
    for (int k = 0; k < 8; ++k)
      next[k] = now[7 - k] + out[k]; // expected-warning {{reads local array 'now'}}
    for (int k = 0; k < 8; ++k) now[k] = next[k];
    halve(below, row);
    memcpy(row, below, sizeof row);
  }
  *out = now[n] + row[n];
}

__global__ void tooLate(const float *in, float *out) {
  float window[4];
  for (int k = 0; k < 4; ++k) out[k] = window[k]; // expected-warning {{'window'}}
  for (int k = 0; k < 4; ++k) window[k] = in[k];
  out[4] = window[threadIdx.x];
}

__global__ void otherBranch(bool fill, float *out) {
  float window[4];
  if (fill)
    for (int k = 0; k < 4; ++k) window[k] = k;
  else
    out[0] = window[threadIdx.x]; // expected-warning {{'window'}}
}

__global__ void otherElement(float *out) {
  float corner[3];
  corner[0] = out[0], corner[1] = out[1];
  out[2] = corner[0] * corner[2]; // expected-warning {{reads a part of local array 'corner'}}
}

__device__ float first(const float *from) { return *from; } // expected-warning {{'byPointer'}}
__device__ float last(const float (&from)[4]) { return from[3]; } // expected-warning {{'byName'}}
struct Span {
  float *data;
  int size;
  __device__ float &operator[](int i) const { return data[i]; }
};
__device__ __noinline__ float sum(Span values) {
  float total = 0;
  for (int k = 0; k < values.size; ++k) total += values[k]; // expected-warning {{local array}}
  return total;
}
__global__ void throughCalls(float *out) {
  float byPointer[4], byName[4], inSpan[4], captured[4], filled[4];
  for (float &each : filled) each = out[0];
  auto at = [&](int i) { return captured[i]; }; // expected-warning {{local array}}
  out[0] = first(filled) + first(byPointer);
  out[1] = last(byName);
  out[2] = sum({inSpan, 4}) + at(threadIdx.x);
}

struct Tally {
  int samples;
  float totals[8];
  __device__ Tally() : samples(0) {}
  __device__ void add(int i, float value) {
    ++samples;
    totals[i] += value; // expected-warning {{reads a part of local variable 'tally'}}
  }
};
__global__ void member(const int *at, int n, float *out) {
  Tally tally;
  for (int k = 0; k < n; ++k) tally.add(at[k], out[k]);
  out[0] = tally.totals[n] / tally.samples;
}

// The last call's array is gone by the next.
__device__ float step(int i, float value) {
  float state[4];
  float result = state[i] * value; // expected-warning {{'state'}}
  state[i] = value;
  return result + state[0];
}
__global__ void eachCall(int n, float *out) {
  for (int k = 0; k < n; ++k) out[k] = step(k & 3, out[k]);
}

__global__ void otherUses(int i, float *out, float4 *vectors) {
  int index[4], printed[4];
  float4 copied[4];
  __half narrow[4];
  float scaled[4], source[4];
  out[index[i]] = 0; // expected-warning {{'index'}}
  printf("%d\n", printed[i]); // expected-warning {{'printed'}}
  vectors[0] = copied[i]; // expected-warning {{'copied'}}
  out[1] = __half2float(narrow[i]); // expected-warning {{'narrow'}}
  for (int k = 0; k < 4; ++k) scaled[k] = 2 * source[k]; // expected-warning {{'source'}}
  out[2] = scaled[i];
}

__global__ void accumulator(const half *in, int n, float *out) {
  using namespace nvcuda::wmma;
  fragment<matrix_a, 16, 16, 16, half, row_major> a;
  fragment<matrix_b, 16, 16, 16, half, row_major> b;
  fragment<nvcuda::wmma::accumulator, 16, 16, 16, float> c;
  for (int k = 0; k < n; ++k) {
    load_matrix_sync(a, in + k * 256, 16);
    load_matrix_sync(b, in + k * 512, 16);
    mma_sync(c, a, b, c); // expected-warning {{local variable 'c'}}
  }
  store_matrix_sync(out, c, 16, mem_row_major);
}
