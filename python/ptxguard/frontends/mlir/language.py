"""Which source is numba-cuda-mlir's own."""

from pathlib import Path

import numba_cuda_mlir

from ptxguard._language import Language
from ptxguard.frontends.jit.terms import TERMS

MLIR = Language(TERMS, [str(Path(numba_cuda_mlir.__file__).parent)])
