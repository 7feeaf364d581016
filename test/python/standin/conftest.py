import ctypes
import types

import numpy as np
import pytest
from device import allocate, launch, load
from numba import cuda
from numba.cuda import codegen, dispatcher
from numba.cuda.core import sigutils

import ptxguard
from ptxguard import _places
from ptxguard._arrays import Argument, Layout
from ptxguard._compiler import compile_modules
from ptxguard.frontends.jit import verdict
from ptxguard.frontends.numba.language import NUMBA

# These two stand for a front end.
_places._MACHINERY |= {__name__, "device"}


@pytest.fixture
def numba_kernel(monkeypatch):
    """Loads `function(matrix, at)`, and gives a function that launches it."""
    device = types.SimpleNamespace(compute_capability=(9, 0))
    monkeypatch.setattr(dispatcher, "get_current_device", lambda: device)
    monkeypatch.setattr(codegen.CUDACodeLibrary, "_ensure_cc", lambda _, cc: cc or (9, 0))
    monkeypatch.setattr(
        verdict,
        "compile_modules",
        lambda modules, options, rest: compile_modules(modules, [*options, "emit=ir"], rest),
    )

    def prepare(function, flags=None, options=None, **limits):
        ptxguard.enable(**options or {})
        signature = sigutils.normalize_signature("(float64[:, ::1], int64)")[0]
        target = cuda.jit(**flags or {})(function).targetoptions
        built = dispatcher._Kernel(function, signature, **target)
        ir = built.library.get_asm_str()
        kernel = load(ir, built.entry_name, NUMBA, function.__name__, **limits)
        data = allocate()

        def run(shape, at, **rest):
            layout = Layout.contiguous(shape, 8)
            values = [0, 0, np.prod(shape), 8, data, *shape, *layout.strides, at]
            launch(kernel, values, [Argument(4, data, layout)], **rest)

        run.memory = np.ctypeslib.as_array((ctypes.c_double * 512).from_address(data))
        return run

    return prepare
