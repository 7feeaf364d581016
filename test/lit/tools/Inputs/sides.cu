// Each side reads a header that the other does not.
#ifdef __CUDA_ARCH__
#include "device.h"
#else
#include "host.h"
#endif

__global__ void store(int *out, int index) { out[index] = VALUE; }
int value() { return VALUE; }
