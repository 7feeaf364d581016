"""Which source is numba-cuda's own."""

from pathlib import Path

import numba
import numba_cuda

from ptxguard._language import Language
from ptxguard.frontends.jit.terms import TERMS

NUMBA = Language(
    terms=TERMS,
    library_paths=[str(Path(each.__file__).parent) for each in (numba, numba_cuda)],
)


def source_file(function: str, file: str) -> str:
    """The kernels that vectorize and guvectorize write have no file, but are Numba's own."""
    if file == "<string>" and function.startswith(("__vectorized_", "__gufunc_")):
        return str(Path(numba_cuda.__file__).with_name("<generated>"))
    return file
