// The kernels of the random host programs, for the stand-in driver.
#include "builtins.h"
#include "stores.h"

STORE_KERNELS()
