// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Keeps programs building that include the header by this name.
#include "ptxguard/abi/Pool.h"
#include "ptxguard/abi/Version1.h"
