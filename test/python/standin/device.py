"""Loads and launches guarded IR behind the stand-in driver."""

import ctypes
import types
from ctypes import c_uint64

import pytest

import ptxguard
from ptxguard import _driver, _launch, _library
from ptxguard._arrays import Descriptor
from ptxguard._compiler import compile_modules
from ptxguard._language import Language

DEVICE = ctypes.CDLL(str(_library.root() / "test/python/libpython-device.so"))
DEVICE.loadKernel.restype = ctypes.c_void_p


def load(ir, symbol, language, name="", max_threads=1024):
    function = DEVICE.loadKernel(ir.encode(), symbol.encode(), max_threads)
    return _launch.Kernel(symbol, lambda: function, language, name)


def launch_described(kernel, values, descriptors, threads=1, shared_bytes=0):
    described = _launch.native.Described(kernel, descriptors)
    described.launch((1,), (threads,), shared_bytes, 0, False, map(int, values), None)


def launch(kernel, values, arrays=(), **shape):
    """The layouts of `arrays` go in parameters that the kernel does not take."""
    values, descriptors = list(values), []
    for parameter, _, (extents, strides, itemsize) in arrays:
        descriptors.append(Descriptor(parameter, len(extents), len(values), itemsize))
        values += [*extents, *strides]
    launch_described(kernel, values, descriptors, **shape)


def allocate():
    address = c_uint64()
    _driver.call("cuMemAlloc_v2", ctypes.byref(address), ctypes.c_size_t(4096))
    return address.value


def fault():
    with pytest.raises(ptxguard.OutOfBoundsError) as caught:
        ptxguard.synchronize()
    return caught.value


def storing_kernel(file, name=""):
    """`second(p)` stores through `p`, at line 7 of the file if there is one."""
    lines = f"""
        !llvm.dbg.cu = !{{!0}}
        !llvm.module.flags = !{{!4}}
        !4 = !{{i32 2, !"Debug Info Version", i32 3}}
        !0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: NoDebug)
        !1 = !DIFile(filename: "{file}", directory: "")
        !2 = distinct !DISubprogram(name: "second", file: !1, unit: !0)
        !3 = !DILocation(line: {7 if file else 0}, column: 5, scope: !2)
    """
    ir = f"""
        target triple = "nvptx64-nvidia-cuda"
        define ptx_kernel void @second(ptr %p) !dbg !2 {{
          store i32 1, ptr %p, !dbg !3
          ret void
        }}
        {lines}
    """
    guarded = compile_modules([ir], ["arch=sm_90", "emit=ir"]).ptx
    return load(guarded, "second", Language({}), name)


def on_device(array):
    """The executor's memory is the host's."""
    interface = array.__array_interface__
    return types.SimpleNamespace(__cuda_array_interface__=interface, owner=array)
