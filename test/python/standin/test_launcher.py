"""The native launch layer packs values as their formats say, and gives tensors their bounds."""

import ctypes
import gc
import struct
import threading
import types
import weakref

import numpy as np
import pytest
from cuda.core._kernel_arg_handler import ParamHolder
from device import allocate, fault, load
from marks import place

import ptxguard
from ptxguard import _arrays, _driver, _faults, _launch
from ptxguard._compiler import compile_modules
from ptxguard._errors import LaunchError
from ptxguard._language import Language


def kernel_of(parameters, body):
    ir = f"""
        target triple = "nvptx64-nvidia-cuda"
        define ptx_kernel void @k({parameters}) {{
          {body}
          ret void
        }}
    """
    return load(compile_modules([ir], ["arch=sm_90", "emit=ir"]).ptx, "k", Language({}))


@pytest.fixture(autouse=True)
def nameless_errors(monkeypatch):
    """The stand-in has no cuGetErrorName."""
    monkeypatch.setattr(_driver, "error", LaunchError)


@pytest.fixture
def poke():
    body = """
        %element = getelementptr float, ptr %out, i64 %at
        store float 7.0, ptr %element
    """
    return kernel_of("ptr %out, i64 %at", body)


class Tensor:
    """Floats in a storage of `floats` of them, with the methods of PyTorch's."""

    def __init__(self, shape, strides, offset=0, floats=12, start=None):
        self.shape, self._strides, self._offset = shape, strides, offset
        self.start, self._floats = start or allocate(), floats

    def data_ptr(self):
        return self.start + 4 * self._offset

    def stride(self):
        return self._strides

    def element_size(self):
        return 4

    def untyped_storage(self):
        return types.SimpleNamespace(data_ptr=lambda: self.start, nbytes=lambda: 4 * self._floats)


def floats_at(address):
    ptxguard.synchronize()
    return np.ctypeslib.as_array((ctypes.c_float * 1024).from_address(address))


@pytest.mark.parametrize(
    ("code", "kind", "value", "wanted"),
    [
        ("b", "i8", -3, struct.pack("b", -3)),
        ("B", "i8", True, b"\1"),
        ("H", "i16", 2**16 + 5, struct.pack("H", 5)),
        ("i", "i32", 2**31, struct.pack("i", -(2**31))),
        ("q", "i64", np.int32(-2), struct.pack("q", -2)),
        ("Q", "i64", 2**64 - 1, b"\xff" * 8),
        ("f", "float", 3, struct.pack("f", 3)),
        ("f", "float", 1e300, struct.pack("f", np.inf)),
        ("d", "double", 0.1, struct.pack("d", 0.1)),
        ("e", "i16", 0.1, struct.pack("e", 0.1)),
        ("e", "i16", -1e6, struct.pack("e", -np.inf)),
        ("E", "i16", 0.1, struct.pack("f", 0.1)[2:]),
        ("P", "i64", None, bytes(8)),
        ("S", "i64", 12, struct.pack("q", 12)),
    ],
)
def test_a_value_arrives(code, kind, value, wanted):
    body = f"store {kind} %value, ptr %out"
    kernel, out = kernel_of(f"i64 %null, {kind} %value, ptr %out", body), allocate()
    kernel.bind(f"-0{code}P", 1, 0)(1, 1, 1, 0, "skipped", value, out)
    ptxguard.synchronize()
    assert ctypes.string_at(out, len(wanted)) == wanted


def test_a_tensor_map_is_passed_by_value():
    body = """
        %last = getelementptr i64, ptr %map, i64 15
        %word = load i64, ptr %last
        store i64 %word, ptr %out
    """
    kernel, out = kernel_of("ptr byval([16 x i64]) %map, ptr %out", body), allocate()
    words = (ctypes.c_int64 * 16)(*range(16))
    kernel.bind("TP", 1, 0)(1, 1, 1, 0, ctypes.addressof(words), out)
    ptxguard.synchronize()
    assert ctypes.c_int64.from_address(out).value == 15


def test_a_view_has_its_own_bounds_or_those_of_its_storage(poke):
    view = Tensor((2, 3), (3, 1), offset=3)
    poke.bind("Pq", 1, 0)(1, 1, 1, 0, view, 7)
    error = fault()
    assert (error.shape, error.index) == ((2, 3), (2, 1))

    launch = poke.bind("Sq", 1, 0)
    for at in (-3, 8):
        launch(1, 1, 1, 0, view, at)
    assert list(floats_at(view.start)[[0, 11]]) == [7, 7]
    launch(1, 1, 1, 0, view, 9)
    assert "byte 48 of argument 'out', which has 48 bytes" in str(fault())
    launch(1, 1, 1, 0, Tensor((3, 4), (4, 1)), 13)
    assert fault().index == (3, 1)


def test_an_object_with_only_an_address_has_the_bounds_of_its_allocation(poke):
    address, launch = allocate(), poke.bind("Pq", 1, 0)
    launch(1, 1, 1, 0, types.SimpleNamespace(data_ptr=lambda: address), 1023)
    assert floats_at(address)[1023] == 7
    launch(1, 1, 1, 0, types.SimpleNamespace(data_ptr=lambda: address), 1024)
    assert fault().cause == "out-of-bounds"


def test_a_misaligned_access_has_its_alignment():
    body = """
        %element = getelementptr float, ptr %out, i64 %at
        store <4 x float> zeroinitializer, ptr %element, align 16
    """
    launch = kernel_of("ptr %out, i64 %at", body).bind("Pq", 1, 0)
    launch(1, 1, 1, 0, Tensor((2, 6), (6, 1)), 6)  # launch
    error = fault()
    assert (error.cause, error.alignment, error.shape) == ("misaligned", 16, (2, 6))
    assert error.launched_at == (place("launch"),)
    assert str(error).startswith(
        "misaligned global write of byte 24 of argument 'out', which is 8 past the multiple of 16"
    )


def test_an_empty_grid_launches_nothing(poke):
    poke.bind("Pq", 1, 0)(1, 0, 1, 0, None, 0)
    ptxguard.synchronize()


def test_bad_calls_raise(poke):
    launch, host = poke.bind("-Pq", 1, 0), np.zeros(4, "f")
    with pytest.raises(ValueError, match=r"\(at 1\) cannot be accessed from Triton"):
        launch(1, 1, 1, 0, 0, Tensor((4,), (1,), start=host.ctypes.data), 0)
    with pytest.raises(TypeError, match="data_ptr"):
        launch(1, 1, 1, 0, 0, "text", 0)
    with pytest.raises(TypeError):
        launch(1, 1, 1, 0, 0, allocate(), 0.5)
    with pytest.raises(TypeError, match="takes 3 arguments, and got 2"):
        launch(1, 1, 1, 0, 0, None)
    with pytest.raises(LaunchError, match="extents"):
        launch(2**32, 1, 1, 0, 0, None, 0)
    with pytest.raises(LaunchError, match="refused"):
        poke.bind("Pq", 2048, 0)(1, 1, 1, 0, allocate(), 0)
    with pytest.raises(ValueError, match="'x' is not the format"):
        poke.bind("Px", 1, 0)
    with pytest.raises(ValueError, match="CUlaunchAttribute"):
        poke.bind("Pq", 1, 0, bytes(71))


def test_a_thread_without_a_context_gets_the_kernels(poke):
    tensor = Tensor((4,), (1,))
    thread = threading.Thread(target=poke.bind("Pq", 1, 0), args=(1, 1, 1, 0, tensor, 3))
    thread.start()
    thread.join()
    assert floats_at(tensor.start)[3] == 7


def test_reading_a_value_may_launch(poke):
    launch, inner = poke.bind("Pq", 1, 0), Tensor((2,), (1,))

    class Launching(Tensor):
        def stride(self):
            launch(1, 1, 1, 0, inner, 1)
            return super().stride()

    launch(1, 1, 1, 0, outer := Launching((4,), (1,)), 3)
    assert (floats_at(inner.start)[1], floats_at(outer.start)[3]) == (7, 7)


def test_a_captured_launch_keeps_its_bounds(poke):
    stream = ctypes.c_void_p(_driver.handle_from("cuStreamCreate", 1))
    tensor, graph = Tensor((2, 3), (3, 1)), ctypes.c_void_p()
    _driver.call("cuStreamBeginCapture_v2", stream, 0)
    poke.bind("Pq", 1, 0)(1, 1, 1, stream.value, tensor, 6)
    _driver.call("cuStreamEndCapture", stream, ctypes.byref(graph))
    ptxguard.synchronize()
    runnable = _driver.handle_from("cuGraphInstantiateWithFlags", graph, ctypes.c_uint64())
    for _ in range(2):
        _driver.call("cuGraphLaunch", ctypes.c_void_p(runnable), stream)
        assert fault().index == (2, 0)


def test_it_knows_the_kernels_that_were_launched_and_keeps_nothing_alive():
    kernel, tensor = kernel_of("ptr %out", ""), Tensor((1,), (1,))
    kernel.bind("P", 1, 0)(1, 1, 1, 0, tensor)
    assert _faults.launched_since_wait() == [kernel]
    ptxguard.synchronize()
    assert _faults.launched_since_wait() == []
    kernel.bind("P", 1, 0)(1, 1, 1, 0, tensor)
    references = weakref.ref(kernel), weakref.ref(tensor)
    del kernel, tensor
    gc.collect()
    assert [each() for each in references] == [None, None]
    assert _faults.launched_since_wait() == []


def test_numbas_values():
    body = """
        store float %first, ptr %out
        %next = getelementptr float, ptr %out, i64 1
        store float %second, ptr %next
    """
    kernel, out = kernel_of("float %first, float %second, ptr %out", body), allocate()
    values = [ctypes.c_float(2), np.float32(3), out]
    _launch.native.Described(kernel, []).launch((1,), (1,), 0, 0, False, values, ParamHolder)
    assert list(floats_at(out)[:2]) == [2, 3]


def test_a_native_launcher_is_diverted(poke):
    """As that of numba-cuda-mlir is."""
    pointer, passed_on = ctypes.c_void_p, []
    plain = ctypes.CFUNCTYPE(ctypes.c_int, pointer, *[ctypes.c_uint] * 7, *[pointer] * 3)
    stock = plain(lambda *values: passed_on.append(values[:9]) or 0)
    known = {1: _launch.native.Described(poke, [_arrays.Descriptor(0, 0, 0, 8)]), 2: None}
    ours, _ = _launch.native.divert_launches(
        ctypes.cast(stock, pointer).value, 0, lambda dispatcher, handle: known[handle]
    )
    cells = [ctypes.c_int64(allocate()), ctypes.c_int64(2)]
    parameters = (pointer * 2)(*map(ctypes.addressof, cells))

    class Marshaller:
        _dispatcher = object()

        @_launch.native.noting_dispatcher
        def launch(self, *values):
            if code := plain(ours)(*values, parameters, None):
                raise RuntimeError(code)
            return code

    assert Marshaller().launch(1, *[1] * 6, 0, None) == 0
    assert "which has 8 bytes" in str(fault())
    with pytest.raises(RuntimeError, match=r"^1$") as caught:
        Marshaller().launch(1, *[2048] * 6, 0, None)
    assert "2048 threads along x, and the limit is 1024" in str(caught.value.__cause__)
    with pytest.raises(KeyError):
        Marshaller().launch(3, *[1] * 6, 0, None)
    assert Marshaller().launch(*range(2, 11)) == 0
    assert plain(ours)(*range(1, 10), parameters, None) == 0
    assert passed_on == [tuple(range(2, 11)), tuple(range(1, 10))]


class Array:
    """Has what is read of an ndarray of CuPy and a GPUArray of PyCUDA."""

    _c_contiguous = True

    def __init__(self, *shape):
        self.gpudata, self.dtype, self.itemsize = allocate(), np.dtype("f"), 4
        self.data = types.SimpleNamespace(ptr=self.gpudata)
        self.shape, self.strides = shape, np.empty(shape, "f").strides


class Absent:
    pass


@pytest.mark.parametrize("at", [7, np.int64(7), np.int8(7)], ids=repr)
def test_cupys_arguments(poke, at):
    call = _launch.native.CuPyCall(poke, [8, 8], (Array, Absent, Absent, np.number), None)
    call.launch((0,), (1,), (Array(2, 3), at, "spare"), 0, 0, False, False)
    assert fault().index == (2, 1)
    with pytest.raises(TypeError, match="takes 2 arguments, and got 1"):
        call.launch((1,), (1,), [None], 0, 0, False, False)


def test_cupys_struct_for_an_array():
    body = """
        %words = load [6 x i64], ptr %array
        store [6 x i64] %words, ptr %out
    """
    kernel = kernel_of("ptr byval([6 x i64]) %array, ptr %out", body)
    call = _launch.native.CuPyCall(kernel, [48, 8], (Array, Absent, Absent, np.number), None)
    call.launch((1,), (1,), [array := Array(2, 3), out := Array(12)], 0, 0, False, True)
    assert list(floats_at(out.gpudata).view("q")[:6]) == [array.gpudata, 6, 2, 3, 12, 4]
    with pytest.raises(ValueError, match="has 48 bytes, not 32"):
        call.launch((1,), (1,), [out, out], 0, 0, False, True)


def test_pycudas_arguments(poke):
    parameters, passed = [range(8), range(8, 16)], types.SimpleNamespace(values=())
    kinds, array = (Array, Absent, np.number, np.uintp), Array(2, 3)
    call = _launch.native.PyCUDACall(poke, parameters, kinds, None, passed)
    assert call.with_addresses((array, 7)) == [array.gpudata, 7]
    packed = struct.pack("Pq", array.gpudata, 7)
    for values, passed.values in [((array, np.int64(7)), ()), ((array.gpudata, 7), (7, array))]:
        stand_in = _launch.native.PyCUDAStandIn(None, call, values)
        stand_in._launch_kernel((1, 1), (1, 1, 1), packed, 0, None)
        assert fault().index == (2, 1)
    with pytest.raises(LaunchError, match="takes 16 bytes of arguments, and got 8"):
        call.launch((1, 1), (1, 1, 1), packed[:8], 0, None, (array,))
