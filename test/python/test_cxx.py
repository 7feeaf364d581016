import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from marks import place

import ptxguard
from ptxguard import _library, _settings
from ptxguard._sources import Source
from ptxguard.frontends.cxx import cache, dialects, pending
from ptxguard.frontends.cxx.unit import Unit

SOURCE = """
#include "size.h"
__global__ void stage(float *out) {
  if (threadIdx.x < SIZE)
    __syncthreads(); // barrier
  out[threadIdx.x] = 1;
}
"""

needs_toolkit = pytest.mark.skipif(
    not Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "bin/ptxas").exists(),
    reason="there is no CUDA toolkit",
)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.setenv("PTXGUARD_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


def key_of(text, flags):
    return Unit("unit.cu", text, "", flags).key()


def header(folder, size):
    Path(folder).mkdir(exist_ok=True)
    Path(folder, "size.h").write_text(f"#define SIZE {size}\n")
    return [folder]


@needs_toolkit
def test_a_cache_serves_a_machine_with_no_clang_and_other_paths(monkeypatch):
    def compile_with(folder):
        with pytest.warns(ptxguard.KernelWarning, match="divergent-barrier") as caught:
            entry = dialects.compile_for_pycuda(Source(SOURCE), "sm_90", None, False, folder)
        assert [(each.filename, each.lineno) for each in caught] == [place("barrier")]
        return entry.cubin

    cubin = compile_with(header("a $(b); c", 16))
    assert b"stage$checked" in cubin
    monkeypatch.setenv("PTXGUARD_CLANG", "/absent/clang")
    assert compile_with(header("elsewhere", 16)) == cubin
    with pytest.raises(ptxguard.UnguardableError, match="clang"):
        ptxguard.precompile_pycuda(SOURCE, "sm_90", include_dirs=header("elsewhere", 8))


@needs_toolkit
def test_folders_may_have_any_name(monkeypatch):
    (folder,) = header("caf\u00e9 5%", 4096)
    monkeypatch.setenv("TMPDIR", str(Path(folder).resolve()))
    monkeypatch.setattr("tempfile.tempdir", None)
    monkeypatch.chdir(folder)
    code = '#include "size.h"\n__global__ void put(int *p) { p[SIZE] = 1; }'
    assert b"$checked" in dialects.compile_for_cupy(Source(code), "sm_90", (), []).cubin


def test_a_temporary_folder_that_cannot_be_written_is_named(monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", "absent")
    with pytest.raises(ptxguard.UnguardableError, match="absent"):
        ptxguard.precompile_cupy("__global__ void idle() {}", "sm_90")


@needs_toolkit
def test_name_expressions():
    code = "template <class T> __global__ void zero(T *p) { *p = 0; }"
    entry = dialects.compile_for_cupy(Source(code), "sm_90", ("--std=c++17",), ["zero<int>"])
    assert entry.symbols == {"zero<int>": "_Z4zeroIiEvPT_"}
    assert b"_Z4zeroIiEvPT_$checked" in entry.cubin


@needs_toolkit
def test_an_error_in_the_source_has_its_line():
    code = """
        __global__ void broken() { absent(); } // absent
    """
    with pytest.raises(ptxguard.UnguardableError, match="{}:{}: error: ".format(*place("absent"))):
        ptxguard.precompile_cupy(code, "sm_90")


@needs_toolkit
def test_a_warning_that_is_an_error_stops_the_program():
    with ptxguard.enable(warnings="error"), pytest.raises(ptxguard.CompileError, match="barrier"):
        ptxguard.precompile_pycuda(SOURCE, "sm_90", include_dirs=header("headers", 4))


def test_bad_requests():
    with pytest.raises(ptxguard.UnguardableError, match="relocatable"):
        ptxguard.precompile_cupy("", "sm_90", options=["-rdc=true"])
    with pytest.raises(ptxguard.UnguardableError, match="'volta' is not a GPU architecture"):
        ptxguard.precompile_cupy("", "volta")
    with pytest.raises(TypeError, match="'options' is a list"):
        ptxguard.precompile_cupy("", "sm_90", options="-G")


def test_the_key_follows_nested_headers_and_flags():
    Path("outer.h").write_text('#include "inner/size.h"\n')
    keys = []
    for size, flags in [(1, []), (2, []), (2, ["-DX"]), (2, ["-include", "outer.h"])]:
        header("inner", size)
        keys.append(key_of('#include "outer.h"', flags))
    assert len(set(keys)) == 4


def test_the_key_follows_an_include_after_a_byte_order_mark():
    Path("outer.h").write_text('#include "inner/size.h"\n', encoding="utf-8-sig")
    header("inner", 1)
    before = key_of('#include "outer.h"', [])
    header("inner", 2)
    assert key_of('#include "outer.h"', []) != before


def test_a_computed_include_is_never_cached():
    assert key_of("#include NAME", []) is None


def test_a_damaged_entry_is_absent():
    entry = cache.Entry(b"cu\nbin", "log\n", {"a": "b"})
    cache.store("key", entry)
    assert cache.load("key") == entry
    file = cache.folder() / "v2" / "key" / _library.build_id()
    file.write_bytes(file.read_bytes()[:-1])
    assert cache.load("key") is None


@pytest.mark.parametrize(
    ("source", "flags", "folder"),
    [
        ("#include <size.h>", [], "."),
        ('#include "inner/outer.h"', [], "."),
        ("#include <size.h>", ["-isystem=system", "-Iown"], "own"),
    ],
)
def test_the_key_follows_the_header_that_clang_finds(source, flags, folder):
    header("system", 0)
    Path("inner").mkdir()
    Path("inner/outer.h").write_text('#include "size.h"\n')
    keys = set()
    for size in (1, 2):
        header(folder, size)
        keys.add(key_of(source, flags))
    assert len(keys) == 2


@pytest.mark.parametrize("variable", ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"])
def test_the_key_follows_the_flags_of_the_environment(monkeypatch, variable):
    monkeypatch.setenv("PTXGUARD_CLANG", "/absent/clang")
    for flags in ("", "-DX"):
        monkeypatch.setenv(variable, flags)
        with pytest.raises(ptxguard.UnguardableError):
            ptxguard.precompile_cupy("", "sm_90")
    assert len(pending.files()) == 2


IDLE = 'extern "C" __global__ void idle() {}'


def cubin_of(code, options=()):
    return dialects.compile_for_cupy(Source(code), "sm_90", options, []).cubin


@needs_toolkit
def test_another_builds_entry_serves_only_without_clang(monkeypatch):
    cubin = cubin_of(IDLE)
    (entries,) = (cache.folder() / "v2").iterdir()
    cache.store(entries.name, cache.Entry(b"before the fix", "", {}))
    assert cubin_of(IDLE) == b"before the fix"
    monkeypatch.setattr(_library, "build_id", lambda: "fixed")
    with monkeypatch.context() as machine:
        machine.setenv("PTXGUARD_CLANG", "/absent/clang")
        assert cubin_of(IDLE) == b"before the fix"
    assert cubin_of(IDLE)[:4] == cubin[:4] == b"\x7fELF"
    assert len(list(entries.iterdir())) == 2


def test_an_entry_of_the_first_release_serves_without_clang(monkeypatch):
    # The name and the format are what that release gave this source.
    file = (
        cache.folder() / "v1" / "e6dfb86cba5c19df3b1d44c4fd60fb6e0c82416a4731f8b93eabf4f9a54a72c8"
    )
    file.parent.mkdir(parents=True)
    file.write_bytes(
        b'c072ec74fab8d6184c5e08d93f2e4a739ff330524c1c4d433553a7c395718976\n["", {}]\nreleased'
    )
    monkeypatch.setenv("PTXGUARD_CLANG", "/absent/clang")
    with ptxguard.enable():
        assert cubin_of(IDLE) == b"released"


def test_the_build_is_told_by_its_files_and_not_by_their_place(tmp_path, monkeypatch):
    def build_id():
        return _library.build_id.__wrapped__()

    original, copy = build_id(), tmp_path / "elsewhere"
    for name in ("bin", "lib"):
        (copy / name).mkdir(parents=True)
        for each in (_library.root() / name).iterdir():
            (copy / name / each.name).symlink_to(each.resolve())
    for name, clone in (("ptxguard", shutil.copytree), ("libPTXGuard.so", shutil.copy)):
        (copy / "lib" / name).unlink()
        clone(_library.root() / "lib" / name, copy / "lib" / name)
    monkeypatch.setenv("PTXGUARD_ROOT", str(copy))
    subprocess.run(["strip", copy / "lib/libPTXGuard.so"], check=True)
    assert build_id() == original

    shutil.copy(copy / "lib/libPTXGuardDialect.so", copy / "lib/libPTXGuard.so")
    other_plugin = build_id()
    (copy / "lib/ptxguard/nvcc_prelude.h").write_text("")
    assert len({original, other_plugin, build_id()}) == 3


@pytest.fixture
def leave(monkeypatch):
    """Fails to compile a source, as a machine with no clang does."""

    def run(code, options=()):
        with monkeypatch.context() as machine:
            machine.setenv("PTXGUARD_CLANG", "/absent/clang")
            with pytest.raises(ptxguard.UnguardableError, match=r"-m ptxguard\.precompile"):
                cubin_of(code, options)

    return run


@needs_toolkit
def test_another_machine_compiles_what_was_left_without_its_headers(leave, python, monkeypatch):
    def write_headers():
        header("headers", 4096)
        Path("headers/put.h").write_text(
            '#include "size.h"\n__device__ void put(int *p) { p[SIZE] = 1; }'
        )

    code = "#include <put.h>\n__global__ void run(int *p) { put(p); }"
    write_headers()
    leave(code, ["-Iheaders"])
    shutil.rmtree("headers")
    done = python("-m", "ptxguard.precompile", cache.folder())
    assert (done.returncode, done.stdout, pending.files()) == (0, "1 compiled, 0 failed\n", [])

    write_headers()
    monkeypatch.setenv("PTXGUARD_CLANG", "/absent/clang")
    cubin = cubin_of(code, ["-Iheaders"])
    assert b"$checked" in cubin
    # The folder is named as this machine has it, and not within the other's scratch folder.
    assert re.search(rb"(?<![\w-])" + re.escape(bytes(Path("headers").resolve())), cubin)


@needs_toolkit
def test_what_cannot_be_precompiled_is_named_and_kept(leave, python):
    for code in ("#error refused", "// changed", "// damaged"):
        leave(code)
    for file in pending.files():
        text = json.loads(file.read_text())["unit"]["text"]
        file.write_text("[]" if "damaged" in text else file.read_text().replace("changed", "other"))
    done = python("-m", "ptxguard.precompile")
    assert (done.returncode, done.stdout, len(pending.files())) == (1, "0 compiled, 3 failed\n", 3)
    for reason in ("error: refused", "it was changed", "it is damaged"):
        assert reason in done.stderr
    assert "there is no folder 'absent'" in python("-m", "ptxguard.precompile", "absent").stderr


@needs_toolkit
def test_for_cupy_a_function_with_no_execution_space_is_for_the_device():
    code = "int one() { return 1; }\n__global__ void put(int *p) { *p = one(); }"
    assert b"_Z3putPi" in cubin_of(code)
    with pytest.raises(ptxguard.UnguardableError, match="one"):
        ptxguard.precompile_pycuda(code, "sm_90")


AS_NVRTC = """
#if !defined(__CUDACC_RTC__) || defined(__NVCC__) || __clang__ || __GNUC__ || !__CUDA_FTZ
#error not NVRTC
#endif
"""


@needs_toolkit
def test_for_cupy_the_users_code_has_the_macros_of_nvrtc():
    Path("caf\u00e9 5%").mkdir()
    Path("caf\u00e9 5%/own.h").write_text(AS_NVRTC)
    code = f"""{AS_NVRTC}
        #include <cuda_fp16.h>
        #include "own.h"
        #ifndef M_PI
        #define M_PI 3
        #endif
        static_assert(M_PI == 3 && M_E == 2 && __USE_FAST_MATH__ && !__CUDA_PREC_DIV);
        {IDLE}"""
    assert b"idle" in cubin_of(code, ["-Icaf\u00e9 5%", "-DM_E=2", "--use_fast_math"])


@needs_toolkit
def test_cupys_other_backend_has_the_macros_of_nvcc():
    cubin_of(AS_NVRTC)
    with pytest.raises(ptxguard.UnguardableError, match="not NVRTC"):
        ptxguard.precompile_cupy(AS_NVRTC, "sm_90", backend="nvcc")


@needs_toolkit
def test_for_cupy_the_names_of_the_c_library_are_free():
    code = """
        #include <cuda_fp16.h>
        typedef long long int64_t; typedef unsigned long long uint64_t;
        const float M_PI = 3;
        __constant__ float time, y1;
        float twice(float x) { return 2 * x; }
        __global__ void put(int64_t *p, uint64_t at) { p[at] = twice(M_PI * time * y1); }
    """
    cubin = cubin_of(code, ["-default-device"])
    assert b"_Z3putPxy$checked" in cubin and b"\0time\0" in cubin


def test_an_unknown_option_gets_no_advice_that_only_fits_nvcc():
    with pytest.raises(ptxguard.UnguardableError, match=r"unknown option '--no-such-thing'$"):
        cubin_of(IDLE, ["--no-such-thing"])


def test_an_entry_with_the_macros_of_nvcc_serves_with_a_warning(monkeypatch):
    monkeypatch.setenv("PTXGUARD_CLANG", "/absent/clang")
    with pytest.raises(ptxguard.UnguardableError):
        ptxguard.precompile_cupy(AS_NVRTC, "sm_90", backend="nvcc")
    cache.store(pending.files()[0].stem, cache.Entry(b"released", "", {}))
    with pytest.warns(RuntimeWarning, match="nvcc's macros"):
        assert cubin_of(AS_NVRTC) == b"released"


@needs_toolkit
def test_a_machine_with_no_clang_learns_of_a_refusal(leave, python, monkeypatch):
    here, there = "#error refused here", "#error refused there"  # refused
    with pytest.raises(ptxguard.UnguardableError):
        cubin_of(here)
    leave(there)
    assert python("-m", "ptxguard.precompile").returncode == 1
    monkeypatch.setenv("PTXGUARD_CLANG", "/absent/clang")
    for code in (here, there):
        with pytest.raises(ptxguard.UnguardableError) as caught:
            cubin_of(code)
        assert str(caught.value).endswith("{}:{}: error: {}".format(*place("refused"), code[7:]))


@needs_toolkit
def test_a_finding_has_the_users_name_for_a_generated_one():
    source = Source("__global__ void get(int *p) { __shared__ int _smem1[8]; *p = _smem1[*p]; }")
    source.names = {"_smem1": "bins"}
    with pytest.warns(ptxguard.KernelWarning, match="shared array 'bins'"):
        dialects.compile_for_cupy(source, "sm_90", (), [])


@needs_toolkit
def test_a_front_ends_headers_are_library_code_and_are_inlined(monkeypatch):
    folder = Path("site/cupy/_core/include/cupy")
    folder.mkdir(parents=True)
    Path("site/cupy/__init__.py").touch()
    large = "".join(f"sum = sinf(sum + p[{at}]);" for at in range(8))
    (folder / "complex.cuh").write_text(
        "__device__ inline void wait() { __syncthreads(); }\n"
        f"__device__ inline float large(const float *p) {{ float sum = 0; {large} return sum; }}"
    )
    monkeypatch.syspath_prepend("site")
    monkeypatch.delitem(sys.modules, "cupy", raising=False)
    code = """
        #include <cupy/complex.cuh>
        __global__ void run(float *p) {
          if (threadIdx.x < 16) wait(); // wait
          *p = large(p) + large(p + 8);
        }
    """
    with pytest.warns(ptxguard.KernelWarning, match="divergent-barrier") as caught:
        cubin = cubin_of(code)
    assert [(each.filename, each.lineno) for each in caught] == [place("wait")]
    assert b"_Z5large" not in cubin


def test_the_command_of_the_wheel_is_the_real_one(python):
    start = "from ptxguard._command import main; main()"
    assert _library.version() in python("-c", start, "--version").stdout
    done = python("-c", start, env={"PTXGUARD_ROOT": "/absent"})
    assert (done.returncode, done.stderr[:45]) == (
        1,
        "ptxguard: error: cannot run /absent/bin/ptxgu",
    )


@needs_toolkit
def test_the_rows_of_cxx_are_checked_only_on_request(monkeypatch, recwarn):
    text = "__global__ void spill(float (*rows)[4]) { rows[1][4] = 0; }"
    dialects.compile_for_pycuda(Source(text), "sm_90", None, False, [])
    assert not recwarn
    monkeypatch.setattr(_settings, "current", ("inner-bounds=on",))
    with pytest.warns(ptxguard.KernelWarning, match="index 4 of a row"):
        dialects.compile_for_pycuda(Source(text), "sm_90", None, False, [])
