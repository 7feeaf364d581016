// A kernel that is called like a function does not start, as under nvcc.
// EXPECT: clean
#include "../check.h"

__global__ void count(int *launches) { ++*launches; }

template <class Function> void call(Function function, int *launches) { function(launches); }

int main() {
  int *launches = zeros<int>(1), result = 0;
  // This leaves a configuration that would do in the stub's frame.
  count<<<1, 1>>>(launches);
  call(count, launches);
  CHECK(cudaMemcpy(&result, launches, sizeof result, cudaMemcpyDeviceToHost));
  REQUIRE(result == 1);
  puts("PASS");
}
