import os
from pathlib import Path

import pytest
from marks import place

import ptxguard
from ptxguard.frontends.cxx import cache, dialects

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


def header(folder, size):
    Path(folder).mkdir(exist_ok=True)
    Path(folder, "size.h").write_text(f"#define SIZE {size}\n")
    return [folder]


@needs_toolkit
def test_a_cache_serves_a_machine_with_no_clang_and_other_paths(monkeypatch):
    def compile_with(folder):
        with pytest.warns(ptxguard.KernelWarning, match="divergent-barrier") as caught:
            entry = dialects.compile_for_pycuda(SOURCE, "sm_90", None, False, folder)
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
    assert b"$checked" in dialects.compile_for_cupy(code, "sm_90", (), []).cubin


def test_a_temporary_folder_that_cannot_be_written_is_named(monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", "absent")
    with pytest.raises(ptxguard.UnguardableError, match="absent"):
        ptxguard.precompile_cupy("__global__ void idle() {}", "sm_90")


@needs_toolkit
def test_name_expressions():
    code = "template <class T> __global__ void zero(T *p) { *p = 0; }"
    entry = dialects.compile_for_cupy(code, "sm_90", ("--std=c++17",), ["zero<int>"])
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
        keys.append(cache.key_of('#include "outer.h"', flags))
    assert len(set(keys)) == 4


def test_a_computed_include_is_never_cached():
    assert cache.key_of("#include NAME", []) is None


def test_a_damaged_entry_is_absent():
    entry = cache.Entry(b"cu\nbin", "log\n", {"a": "b"})
    cache.store("key", entry)
    assert cache.load("key") == entry
    file = cache.folder() / "key"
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
        keys.add(cache.key_of(source, flags))
    assert len(keys) == 2


@pytest.mark.parametrize("variable", ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"])
def test_the_key_follows_the_flags_of_the_environment(monkeypatch, variable):
    before = cache.key_of("", [])
    monkeypatch.setenv(variable, "-DX")
    assert cache.key_of("", []) != before
