// Cache hints take any aligned type, a surface is read anew each time, and wide integers convert.
// EXPECT: clean
// NVCC: -std=c++17
#include "../check.h"

struct alignas(8) Pair {
  short low;
  float high;
};

__global__ void hints(Pair *pairs, bool *flag, float *number, __int128 wide) {
  Pair pair = __ldcs(pairs);
  __stcg(pairs + 1, {short(pair.low + 1), pair.high * 2});
  __stwt(flag, !__ldcv(flag));
  __stcs(number, float(wide) + __ldlu(number));
}

__global__ void twiceRead(cudaSurfaceObject_t surface, cudaTextureObject_t texture, float *out) {
  out[0] = tex2D<float>(texture, 1, 0);
  out[1] = surf2Dread<float>(surface, 0, 0);
  surf2Dwrite(7.F, surface, 0, 0);
  out[2] = surf2Dread<float>(surface, 0, 0);
}

int main() {
  auto *pairs = to_device(std::vector<Pair>{{4, 1.5F}, {}});
  auto *flag = zeros<char>(1);
  auto *numbers = zeros<float>(3);
  hints<<<1, 1>>>(pairs, reinterpret_cast<bool *>(flag), numbers, __int128(3) << 80);
  Pair moved = from_device(pairs, 2)[1];
  REQUIRE(moved.low == 5 && moved.high == 3 && from_device(flag, 1)[0] == 1);
  REQUIRE(from_device(numbers, 1)[0] == 0x3p80F);

  const float row[] = {2, 3};
  cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypeArray;
  CHECK(cudaMallocArray(&resource.res.array.array, &format, 2, 1, cudaArraySurfaceLoadStore));
  CHECK(cudaMemcpy2DToArray(resource.res.array.array, 0, 0, row, sizeof row, sizeof row, 1,
                            cudaMemcpyHostToDevice));
  cudaSurfaceObject_t surface = 0;
  cudaTextureObject_t texture = 0;
  cudaTextureDesc sampling{};
  CHECK(cudaCreateSurfaceObject(&surface, &resource));
  CHECK(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
  twiceRead<<<1, 1>>>(surface, texture, numbers);
  REQUIRE(from_device(numbers, 3) == (std::vector<float>{3, 2, 7}));
  puts("PASS");
}
