"""The real numba-cuda compiles and links kernels here. Only the choice of a device is replaced."""

import ast
import math
import pickle
import re
import types
from pathlib import Path

import numpy as np
import pytest
from marks import line_in, place
from numba import cuda
from numba.cuda import codegen, dispatcher
from numba.cuda.core import sigutils
from numba.cuda.np.numpy_support import from_dtype

import ptxguard
from ptxguard.frontends.numba import library as guarded_library
from ptxguard.frontends.numba.launch import find_parameters

ROOT = Path(__file__).parents[2]
COUNTS = ("Checked", "LookedUp", "Unchecked")
WEIGHTS = np.arange(9_000.0)
POINT = np.dtype([("x", np.float32), ("tag", np.int64)], align=True)


@pytest.fixture(autouse=True)
def without_a_device(start_disabled, monkeypatch):
    device = types.SimpleNamespace(compute_capability=(9, 0))
    monkeypatch.setattr(dispatcher, "get_current_device", lambda: device)
    monkeypatch.setattr(codegen.CUDACodeLibrary, "_ensure_cc", lambda _, cc: cc or (9, 0, "a"))
    ptxguard.enable()


def build(function, signature, **flags):
    """What a dispatcher does at the first launch, short of loading the cubin."""
    jitted = function if hasattr(function, "py_func") else cuda.jit(**flags)(function)
    arguments = (
        sigutils.normalize_signature(signature)[0] if isinstance(signature, str) else signature
    )
    kernel = dispatcher._Kernel(jitted.py_func, arguments, **jitted.targetoptions)
    kernel.library.get_cubin()
    return kernel


def accesses(function, signature, **flags):
    """The counts of the bounds pass."""
    with ptxguard.enable(), pytest.MonkeyPatch.context() as patch:
        patch.setattr(ptxguard._settings, "current", ("remarks=on",))
        kernel = build(function, signature, **flags)
    assert b"$manifest" in kernel.library.get_cubin().code
    remarks = [each.fields for each in kernel.library.verdict.diagnostics]
    return {key: sum(int(each.get(key, 0)) for each in remarks) for key in COUNTS}


def definitions_of(file):
    """Runs a program's imports, functions and the assignments before them."""
    body = ast.parse(file.read_text()).body
    end = max(at for at, each in enumerate(body) if isinstance(each, ast.FunctionDef))
    names = {"__name__": file.stem}
    exec(compile(ast.Module(body[: end + 1], []), str(file), "exec"), names)
    return names


def strided(out, a):
    x, y = cuda.grid(2)
    out[x, y] = a[y, ::-1][x] + a.T[x, y]


def atomics(counts, values):
    i = cuda.grid(1)
    cuda.atomic.add(counts, i, 1)
    cuda.atomic.inc(counts, i + 1, 9)
    cuda.atomic.cas(counts, i + 2, 0, 1)
    cuda.atomic.nanmax(values, i, 2.0)
    cuda.atomic.sub(values, i + 1, 2.0)


@cuda.jit
def norm(row):
    total = 0.0
    for value in row:
        total += value * value
    return math.sqrt(total)


def mathematics(out, rows):
    i = cuda.grid(1)
    out[i] = math.sin(norm(rows[i])) ** 2.5 + cuda.shfl_down_sync(-1, out[i], 1)


def scratch(out, at):
    mine = cuda.local.array(8, np.int32)
    fixed, sized = cuda.shared.array((4, 4), np.int32), cuda.shared.array(0, np.int32)
    mine[at] = fixed[at, at] = sized[at] = 1
    out[0] = mine[out[1]] + fixed[out[2], 0] + sized[out[3]]


def records(points, model):
    points[cuda.grid(1)].tag = model.tag


def alternating(a, b):
    for i in range(a.size):
        a[i] = b[i]
        a, b = b, a


def point_types():
    point = from_dtype(POINT)
    return point[::1], point


@pytest.mark.parametrize(
    "flags",
    [{}, {"debug": True, "opt": False}, {"lineinfo": True, "fastmath": True}],
    ids=["plain", "debug", "lineinfo"],
)
@pytest.mark.parametrize(
    ("function", "signature", "least"),
    [
        (strided, "(float32[:, :], float32[:, :])", 3),
        (atomics, "(uint32[::1], float64[:])", 5),
        (mathematics, "(float64[::1], float64[:, ::1])", 2),
        (scratch, "(int64[::1], int64)", 7),
        (records, point_types(), 2),
        (alternating, "(int8[::1], int8[::1])", 2),
    ],
    ids=["strided", "atomics", "mathematics", "scratch", "records", "alternating"],
)
def test_every_access_is_checked(function, signature, least, flags):
    counts = accesses(function, signature, **flags)
    # A pointer that is looked up does not get the bounds of its array.
    assert counts["Unchecked"] == counts["LookedUp"] == 0
    assert counts["Checked"] >= least


def weigh(out):
    i = cuda.grid(1)
    out[i] = WEIGHTS[i] + WEIGHTS[i + 1]  # weights


def test_a_captured_array_is_moved_once_and_named():
    with pytest.warns(ptxguard.KernelWarning) as caught:
        build(weigh, "(float64[::1],)")
    (warning,) = caught
    assert "moved constant 'WEIGHTS' (72,000 bytes)" in str(warning.message)
    assert (warning.filename, warning.lineno) == place("weights")


def test_a_moved_capture_says_where_it_comes_from_and_what_to_do():
    gains = WEIGHTS + 1

    def enclosed(out):
        out[0] = gains[cuda.grid(1)] + WEIGHTS[cuda.grid(1)]

    scripted = types.FunctionType(weigh.__code__, {**globals(), "__name__": "__main__"})
    with pytest.warns(ptxguard.KernelWarning, match="pass it .* as a device array") as caught:
        build(enclosed, "(float64[::1],)")
        build(scripted, "(float64[::1],)")
    found = [re.search("'(.*?)'.* a copy of (.*?);", str(each.message)).groups() for each in caught]
    assert sorted(found) == [
        ("WEIGHTS", "a global of the module 'test_numba_compile'"),
        ("WEIGHTS", "a global of the script"),
        ("gains", "a variable of an enclosing function"),
    ]


TABLE = types.SimpleNamespace(
    __cuda_array_interface__={"shape": (8,), "typestr": "<i4", "data": (4096, False), "version": 3}
)


def test_a_captured_device_array_is_the_same_for_every_thread():
    def repeat(out):
        for _ in range(TABLE[0]):
            cuda.syncthreads()
        out[0] = TABLE[out[1]]

    counts = accesses(repeat, "(int32[::1],)")
    assert counts["Unchecked"] == counts["LookedUp"] == 0


def test_a_capture_that_was_lowered_before_enable_is_warned_of():
    ptxguard.disable()
    early = cuda.jit("int32(int32)", device=True)(lambda at: TABLE[at])
    ptxguard.enable()

    def late(out):
        out[0] = early(out[1])

    with pytest.warns(ptxguard.UnguardedWarning, match="that kernel 'late' captures"):
        build(late, "(int32[::1],)")


def test_stock_numba_cannot_link_that():
    ptxguard.disable()
    with pytest.raises(Exception, match="too much global constant data"):
        build(weigh, "(float64[::1],)")


@pytest.mark.parametrize(
    ("name", "kernel", "signature", "text"),
    [
        ("captured_table", "amplify", "(float64[::1],)", "moved constant 'gain'"),
        ("heavy_frame", "replay", "(int64[::1], float32[::1])", "'history'.* of replay was over"),
        ("chained_products", "cube", f"({'float64[:, ::1], ' * 3})", r"cuda\.cg\.this_grid"),
        ("leave_then_wait", "block_sums", "(int32[::1], int32[::1])", "exit-before-barrier"),
    ],
)
def test_examples_warn(name, kernel, signature, text):
    file = ROOT / "examples" / f"{name}.py"
    with pytest.warns(ptxguard.KernelWarning, match=text) as caught:
        build(definitions_of(file)[kernel], signature)
    (warning,) = caught
    assert warning.filename == str(file)
    if "# WARN" in file.read_text():
        assert warning.lineno == line_in(file, "WARN")


@pytest.mark.parametrize(
    ("kernel", "signature"),
    [
        ("saxpy", "(float32[::1], float32, float32[::1], float32[::1])"),
        ("matmul", f"({'float32[:, ::1], ' * 3})"),
        ("stencil", "(float32[:, ::1], float32[:, ::1])"),
        ("histogram", "(int32[::1], int32[::1])"),
        ("neighbours", "(float32[::1], float32[:, ::1], int32[:, ::1])"),
    ],
)
def test_the_benchmarks_are_guarded_with_no_warning(kernel, signature):
    function = definitions_of(ROOT / "bench/numba/kernels.py")[kernel]
    assert accesses(function, signature)["Unchecked"] == 0


def test_an_index_from_a_range_is_not_wrapped():
    def clear(out):
        for i in range(cuda.grid(1), out.size, cuda.gridsize(1)):
            out[i] = 0

    # The first entry has no checks of its arguments.
    plain = build(clear, "(int32[::1],)").library.get_asm_str().split(".visible .entry")[1]
    name = re.match(r" (\w+)", plain)[1]
    assert f"[{name}_param_2]" in plain
    assert f"[{name}_param_5]" not in plain, "the shape is read"


def test_shared_arrays_are_aligned_for_wide_loads():
    ptx = build(scratch, "(int64[::1], int64)").library.get_asm_str()
    assert re.search(r"\.shared \.align 16 \.b8 py\$fixed", ptx)


def test_the_low_byte_of_a_float_is_stored_from_a_copy():
    """Otherwise some releases of ptxas convert the float to an integer."""

    def low_byte(out, x):
        out[0] = np.float32(x * x).view(np.int32)

    ptx = build(low_byte, "(uint8[::1], float32)").library.get_asm_str().split(".entry")[1]
    (product,) = re.findall(r"mul\S*\.f32\s+(%r\d+)", ptx)
    assert re.search(rf"mov.b32 (%\w+), {product};\s+st.global.b8 .*, \1;", ptx)
    assert not re.search(rf"st.global.b8 .*, {product};", ptx)


def test_each_device_function_may_bring_debug_information():
    flags = {"debug": True, "opt": False}

    @cuda.jit(**flags)
    def inner(x):
        return x + 1

    @cuda.jit(**flags)
    def outer(out):
        out[0] = inner(out[1])

    assert accesses(outer, "(int32[::1],)")["Unchecked"] == 0
    assert "__exc_helper__" not in build(outer, "(int32[::1],)").library.get_asm_str()


def divergent(out):
    if cuda.threadIdx.x < 4:
        cuda.syncthreads()
    out[0] = 1


def test_a_warning_can_be_an_error_or_off():
    with ptxguard.enable(warnings="error"), pytest.raises(ptxguard.CompileError, match="barrier"):
        build(divergent, "(int32[::1],)")
    with ptxguard.enable(divergent_barrier="off"):
        assert build(divergent, "(int32[::1],)").library.verdict.diagnostics == []


def test_a_kernel_from_the_disk_cache_is_guarded_and_warns_again():
    with pytest.warns(ptxguard.KernelWarning):
        stored = pickle.dumps(build(divergent, "(int32[::1],)").library)
    with pytest.warns(ptxguard.KernelWarning, match="divergent-barrier"):
        assert pickle.loads(stored).is_guarded


def test_a_cache_that_names_the_first_module_of_the_library_opens(monkeypatch):
    library = build(records, point_types()).library
    with monkeypatch.context() as patch:
        for each in (guarded_library.GuardedLibrary, guarded_library.Verdict):
            patch.setattr(each, "__module__", "ptxguard._numba.library")
        stored = pickle.dumps(library)
    assert b"frontends" not in stored
    assert pickle.loads(stored).is_guarded


def test_numbas_own_kernels_draw_no_warning():
    from numba.cuda.kernels.reduction import _gpu_reduce_factory

    reduce = _gpu_reduce_factory(lambda a, b: a + b, cuda.types.float64)
    kernel = build(reduce, "(float64[::1], float64[::1], float64, boolean)")
    assert kernel.library.is_guarded
    assert kernel.library.verdict.diagnostics == []


def test_a_warning_has_names_and_notes_for_python():
    def hoard(out, at):
        history = cuda.local.array(100_000, np.int32)
        history[at] = 1
        out[0] = history[out[1]]

    with ptxguard.enable(static_pool="16M"), pytest.warns(ptxguard.KernelWarning) as caught:
        (found,) = build(hoard, "(int32[::1], int64)").library.verdict.diagnostics
    assert (found.function, [note.name for note in found.notes]) == ("hoard", ["static-pool"])
    assert re.fullmatch(r"moved 'history' .* the frame of hoard was .*", str(caught[0].message))


def test_the_key_of_the_disk_cache_tells_the_modes_apart():
    cache, keys = dispatcher.CUDACache(divergent), set()
    machine = types.SimpleNamespace(magic_tuple=tuple)
    for switch in (ptxguard.disable, ptxguard.enable, lambda: ptxguard.enable(locals=False)):
        switch()
        keys.add(cache._index_key("signature", machine))
    assert len(keys) == 3


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda text: text + "\nnonsense", "expected top-level entity"),
        (lambda text: text + '\nmodule asm "nonsense"', "does not link"),
    ],
)
def test_what_cannot_be_guarded_is_compiled_the_stock_way(monkeypatch, damage, reason):
    annotate = guarded_library.lowering.annotate
    monkeypatch.setattr(guarded_library.lowering, "annotate", lambda *a: damage(annotate(*a)))
    with pytest.warns(
        ptxguard.UnguardedWarning, match=f"(?s)kernel 'records' .*{reason}"
    ) as caught:
        kernel = build(records, point_types())
    assert caught[0].lineno == records.__code__.co_firstlineno
    assert not kernel.library.is_guarded
    assert b"$manifest" not in kernel.library.get_cubin().code


def test_a_kernel_compiled_while_disabled_is_stock():
    ptxguard.disable()
    assert "NVIDIA NVVM Compiler" in build(records, point_types()).library.get_asm_str()


def test_the_arrays_are_found_among_the_parameters():
    def mixed(number, pair, point, matrix):
        matrix[0, 0] = number.imag + pair[1][0] + point.x

    numba = cuda.types
    pair = numba.Tuple((numba.boolean, numba.int8[:]))
    kernel = build(mixed, (numba.complex64, pair, point_types()[1], numba.float64[:, ::1]))
    header = re.search(r"(?m)^define .*mixed.*", kernel.library.get_llvm_str())[0]
    names = re.findall(r'%"([^"]*)"', header)
    found = find_parameters(kernel.argument_types)
    assert found.total == len(names)
    assert [(names[at + 4], ndim) for at, ndim in found.arrays] == [
        ("pair.1.4", 1),
        ("matrix.4", 2),
    ]
    assert [(names[at], size) for at, size in found.records] == [("point", 16)]


def test_a_forced_compute_capability_is_the_target(monkeypatch):
    monkeypatch.setattr(guarded_library.config, "FORCE_CUDA_CC", (8, 0))
    kernel = build(strided, "void(float32[:, :], float32[:, :])")
    assert ".target sm_80" in kernel.library.get_asm_str()


def test_a_void_function_of_c_is_declared_as_c_defines_it():
    source = cuda.CUSource("""
        extern "C" __device__ void consume(int) {}
        extern "C" __device__ void *produce() { return nullptr; }
    """)
    consume = cuda.declare_device("consume", "void(int32)", link=source, abi="c")
    produce = cuda.declare_device("produce", "voidptr()", link=source, abi="c")

    def calls(values):
        produce()
        consume(values[0])

    arguments = sigutils.normalize_signature("(int32[::1],)")[0]
    kernel = dispatcher._Kernel(calls, arguments, **cuda.jit(calls).targetoptions)
    ptx = kernel.library.get_asm_str()
    assert kernel.library.is_guarded
    assert re.search(r"\.extern \.func +consume", ptx)
    assert re.search(r"\.extern \.func +\(\.param \.b64 func_retval0\) produce", ptx)
