// Holds the real driver to the contract that the stand-in keeps.
// EXPECT: clean
#include "../../host/StandIn/Contract.h"

static const char ptx[] = R"(
.version 7.0
.target sm_70
.address_size 64
.visible .global .u32 word;
.visible .entry store(.param .u64 address, .param .u32 value) {
  .reg .u64 a;
  .reg .u32 v;
  ld.param.u64 a, [address];
  ld.param.u32 v, [value];
  st.u32 [a], v;
  ret;
}
.visible .entry die() { trap; }
)";

int main() {
  if (!ptxguard::host::Contract(ptx).holds()) return 1;
  puts("PASS");
}
