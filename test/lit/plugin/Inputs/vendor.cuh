namespace vendor {
template <int Stride> __device__ void put(int *out, int i) { out[i * Stride] = 1; }

__device__ inline void count(int *out, int i) { atomicAdd(&out[i], 1); }
} // namespace vendor
