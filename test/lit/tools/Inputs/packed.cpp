// Runs nvcc_packed.h on the host, with models of the instructions that it uses.

#include <cstdio>
#include <cstdlib>

#define __device__
#define __PTXGUARD_INLINE static inline

static unsigned __nvvm_prmt(unsigned A, unsigned B, unsigned Selectors) {
  unsigned long long Bytes = (unsigned long long)B << 32 | A;
  unsigned Result = 0;
  for (int I = 0; I < 4; ++I, Selectors >>= 4) {
    unsigned Byte = Bytes >> 8 * (Selectors & 7) & 0xff;
    Result |= (Selectors & 8 ? (Byte >> 7) * 0xff : Byte) << 8 * I;
  }
  return Result;
}

static unsigned absDiff(unsigned A, unsigned B, bool Summed) {
  unsigned Result = 0;
  for (int Shift = 0; Shift < 32; Shift += 8)
    Result += unsigned(abs(int(A >> Shift & 0xff) - int(B >> Shift & 0xff)))
              << (Summed ? 0 : Shift);
  return Result;
}
static unsigned __vabsdiffu4(unsigned A, unsigned B) { return absDiff(A, B, false); }
static unsigned __vsadu4(unsigned A, unsigned B) { return absDiff(A, B, true); }

#include "nvcc_packed.h"
#include "packed_reference.h"

static void fail(int, const char *Name, unsigned A, unsigned B, unsigned Got, unsigned Expected) {
  printf("%s(%#x, %#x) is %#x, not %#x\n", Name, A, B, Got, Expected);
  exit(1);
}

int main() {
  for (unsigned I = 0, A, B; I < case_count; ++I) {
    operands(I, A, B);
    check_all(A, B, fail);
  }
}
