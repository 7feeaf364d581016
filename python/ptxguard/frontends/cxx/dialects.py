"""Compiles a source as CuPy or PyCUDA would. Neither is imported, so no GPU is needed."""

import importlib.util
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from ptxguard._sources import Source
from ptxguard.frontends.cxx import build, cache


def _header_flags(package: str, folder: str) -> list[str]:
    spec = importlib.util.find_spec(package)
    return [f"-isystem={Path(spec.origin).parent / folder}"] if spec and spec.origin else []


def _listed(name: str, values: Iterable[str]) -> list[str]:
    if isinstance(values, str):
        raise TypeError(f"'{name}' is a list of strings, not one string")
    return list(values)


def compile_for_cupy(
    source: Source,
    arch: str,
    options: Sequence[str],
    name_expressions: Iterable[str] | None,
    backend: str = "nvrtc",
) -> cache.Entry:
    # CuPy always flushes denormals.
    flags = [f"-arch={arch}", *_listed("options", options), "-ftz=true"]
    return build.build(
        source,
        flags + _header_flags("cupy", "_core/include"),
        is_for_nvrtc=backend == "nvrtc",
        expressions=sorted(_listed("name_expressions", name_expressions or ())),
    )


def compile_for_pycuda(
    source: Source,
    arch: str,
    options: Sequence[str] | None,
    no_extern_c: bool,
    include_dirs: Sequence[str] | None,
) -> cache.Entry:
    if options is None:
        options = os.environ.get("PYCUDA_DEFAULT_NVCC_FLAGS", "").split()
    flags = [
        f"-arch={arch}",
        *_listed("options", options),
        *(f"-I{folder}" for folder in _listed("include_dirs", include_dirs or ())),
        *_header_flags("pycuda", "cuda"),
    ]
    return build.build(source, flags, is_extern_c=not no_extern_c)


def precompile_cupy(
    code: str,
    arch: str,
    *,
    options: Sequence[str] = (),
    name_expressions: Iterable[str] | None = None,
    backend: str = "nvrtc",
) -> None:
    """Fills the cache for the RawKernel or RawModule with these arguments."""
    compile_for_cupy(Source(code), arch, options, name_expressions, backend)


def precompile_pycuda(
    source: str,
    arch: str,
    *,
    options: Sequence[str] | None = None,
    no_extern_c: bool = False,
    include_dirs: Sequence[str] | None = None,
) -> None:
    """Fills the cache for the SourceModule with these arguments."""
    compile_for_pycuda(Source(source), arch, options, no_extern_c, include_dirs)
