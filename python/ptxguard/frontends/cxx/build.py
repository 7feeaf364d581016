"""Gets a guarded cubin for some CUDA C++: from the cache, or else from the compiler."""

import contextlib
import os
import re
from collections.abc import Sequence

from ptxguard import _findings, _settings, _sources
from ptxguard._errors import UnguardableError, warn_at
from ptxguard._places import caller
from ptxguard.frontends.cxx import cache, nvcc, pending
from ptxguard.frontends.cxx.unit import Unit


def _compile_and_store(unit: Unit, key: str) -> cache.Entry:
    """A cache that cannot be written only costs time."""
    try:
        entry = nvcc.compile_unit(unit)
    except nvcc.MissingToolError as problem:
        reason = str(problem)
        with contextlib.suppress(OSError):
            pending.leave(key, unit)
            reason += (
                f"; run `python -m ptxguard.precompile` on a copy of {cache.folder()} "
                "on a machine that has that"
            )
        if older := cache.load_from_any_build(key):
            return older
        # The first release gave every source the macros of nvcc, and the key that goes with them.
        if older := cache.load_from_any_build(unit._replace(is_for_nvrtc=False).key() or key):
            message = f"the cached code of this kernel has nvcc's macros, not NVRTC's: {reason}"
            warn_at(caller(), RuntimeWarning, message)
            return older
        if log := cache.load_refusal(key):
            raise nvcc.RefusalError(log) from None
        raise UnguardableError(reason) from None
    except nvcc.RefusalError as refusal:
        cache.store_refusal(key, refusal.log)
        raise
    with contextlib.suppress(OSError):
        cache.store(key, entry)
    return entry


def build(
    source: _sources.Source,
    flags: Sequence[str],
    *,
    is_extern_c: bool = False,
    is_for_nvrtc: bool = False,
    expressions: Sequence[str] = (),
) -> cache.Entry:
    """`flags` are nvcc's. `expressions` name kernels in C++. Warns of what the passes found."""
    if any(re.fullmatch(r"-dc|--device-c|(-rdc|--relocatable-device-code)=true", f) for f in flags):
        raise UnguardableError("it is relocatable device code")
    main = f'#include "{source.name}"\n'
    if is_extern_c:
        main = f'extern "C" {{\n{main}}}\n'
    before, after = (os.environ.get(name, "").split() for name in nvcc.FLAG_VARIABLES)
    options = [f"--ptxguard-{setting}" for setting in _settings.current or ()]
    flags = [*before, *flags, *options, *after]
    unit = Unit(source.name, source.text, main, flags, expressions, is_for_nvrtc)
    key = unit.key()
    entry = (cache.load(key) or _compile_and_store(unit, key)) if key else nvcc.compile_unit(unit)
    log = source.with_users_names(entry.log)
    _findings.warn_of((each for each in nvcc.parse(log) if each.name), source.origin)
    return entry
