// Two large local arrays are meant to hold an outline, and are never filled.
// The optimiser deletes them, so the result is made of nothing, and CUDA reports no error.
// EXPECT: warning
#include "check.h"

constexpr int CORNERS = 1000;

__device__ float width(const float *left, const float *right, int count) {
  float total = 0;
  for (int k = 0; k < count; ++k) {
    float from = left[k]; // WARN
    float to = right[k]; // WARN
    total += to - from;
  }
  return total / count;
}

__global__ void meanWidth(const float2 *outline, int count, float *mean) {
  float left[CORNERS], right[CORNERS];
#ifdef FIXED
  for (int k = 0; k < count; ++k) left[k] = outline[k].x, right[k] = outline[k].y;
#endif
  *mean = width(left, right, count);
}

int main() {
  static float2 corners[CORNERS];
  for (int k = 0; k < CORNERS; ++k) corners[k] = {float(k), k + 3.0f};
  float2 *outline;
  float result, *mean;
  CHECK(cudaMalloc(&outline, sizeof corners));
  CHECK(cudaMalloc(&mean, sizeof result));
  CHECK(cudaMemcpy(outline, corners, sizeof corners, cudaMemcpyHostToDevice));

  meanWidth<<<1, 1>>>(outline, CORNERS, mean);

  CHECK(cudaMemcpy(&result, mean, sizeof result, cudaMemcpyDeviceToHost));
  return verdict(result != 3);
}
