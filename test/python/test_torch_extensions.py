"""How extensions are built. None of their kernels runs here."""

import ctypes
import os
import warnings
from pathlib import Path

import pytest
from marks import place

import ptxguard

torch = pytest.importorskip("torch", reason="PyTorch is not installed")
if not torch.version.cuda:
    pytest.skip("this PyTorch has no CUDA", allow_module_level=True)

KERNEL = """
__global__ void fill(float *out) { out[threadIdx.x] = 1; }
extern "C" void start(float *out) { fill<<<1, 32>>>(out); }
"""
DIVERGENT = """
__global__ void wait(int *p) {
  if (threadIdx.x < 7) {
    __syncthreads();  // barrier
    *p = 1;
  }
  p[1]++;
}
"""
SETUP = """
    import sys
    from setuptools import setup
    from torch.utils.cpp_extension import BuildExtension, CUDAExtension
    command = BuildExtension.with_options(use_ninja=sys.argv.pop() == "ninja")
    setup(name="f", ext_modules=[CUDAExtension("f", ["f.cu"])], cmdclass={"build_ext": command})
"""


@pytest.fixture
def load(request, tmp_path, monkeypatch):
    from torch.utils.cpp_extension import load_inline

    monkeypatch.setenv("TORCH_EXTENSIONS_DIR", str(tmp_path))
    monkeypatch.setenv("TORCH_CUDA_ARCH_LIST", "9.0")
    return lambda source, name=request.node.name: Path(
        load_inline(name, "", source, is_python_module=False, no_implicit_headers=True)
    )


def is_guarded(file):
    return b"__ptxguard_v1_declare" in file.read_bytes()


def test_guarded_objects_have_their_own_folder(load, tmp_path):
    with ptxguard.enable():
        file = load(KERNEL, "apart")
    assert is_guarded(file) and hasattr(ctypes.CDLL(str(file)), "start")
    assert file.parent.parent == tmp_path / "apart"
    assert not list(file.parent.parent.glob("*.o"))
    assert "PYTORCH_NVCC" not in os.environ
    assert load(KERNEL, "apart") == file


def test_what_is_loaded_already_stays(load):
    file = load(KERNEL)
    with ptxguard.enable(), pytest.warns(ptxguard.UnguardedWarning, match="before ptxguard was on"):
        assert load(KERNEL) == file
    assert not is_guarded(file)
    with ptxguard.enable():
        assert is_guarded(load(f"{KERNEL} int edited;"))


def test_a_finding_has_the_line_of_the_string(load):
    with ptxguard.enable(), pytest.warns(ptxguard.KernelWarning) as caught:
        load(DIVERGENT)
    assert (caught[0].filename, caught[0].lineno) == place("barrier")


def test_what_clang_refuses_is_built_by_nvcc(load):
    with ptxguard.enable(), pytest.warns(ptxguard.UnguardedWarning, match="'refused'.*managed"):
        file = load(f"__managed__ int count; {KERNEL}", "refused")
    assert file.name == "refused.so" and not is_guarded(file)


def test_without_clang_it_is_built_by_nvcc(load, monkeypatch):
    monkeypatch.setenv("PTXGUARD_CLANG", "/no/clang")
    with ptxguard.enable(), pytest.warns(ptxguard.UnguardedWarning, match="cannot run here"):
        assert not is_guarded(load(KERNEL))


def test_a_mistake_gets_nvccs_error_and_the_next_attempt_is_guarded(load):
    with ptxguard.enable(), warnings.catch_warnings():
        warnings.simplefilter("error", ptxguard.UnguardedWarning)
        with pytest.raises(RuntimeError, match='identifier "oops" is undefined'):
            load("int x = oops;")
        assert is_guarded(load(KERNEL))


@pytest.mark.parametrize("tool", ["ninja", "distutils"])
def test_setup_py_follows_the_state(python, tmp_path, tool):
    (tmp_path / "f.cu").write_text(KERNEL)
    command, variables = ["setup.py", "build_ext", "-i", tool], {"TORCH_CUDA_ARCH_LIST": "9.0"}
    for runner in [], ["-m", "ptxguard"], []:
        done = python(*runner, *command, setup=SETUP, env=variables)
        assert done.returncode == 0 and "Unguarded" not in done.stderr, done.stderr
        assert [is_guarded(each) for each in tmp_path.glob("f.*.so")] == [bool(runner)]
