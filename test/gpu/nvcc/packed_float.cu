// Some releases of ptxas would store the integer part of the float in place of its low byte.
// EXPECT: clean
// NVCC: -std=c++17
#include "../check.h"

struct __attribute__((packed)) Reading {
  char sensor;
  float value;
};

__global__ void record(Reading *out, float value) {
  out->sensor = 3;
  out->value = value + 100.1F;
}

int main() {
  auto *out = zeros<Reading>(1);
  record<<<1, 1>>>(out, 2);
  REQUIRE(from_device(out, 1)[0].value == 2 + 100.1F);
  puts("PASS");
}
