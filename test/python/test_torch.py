"""The parts of the PyTorch front end that work without PyTorch."""

import ctypes
import os
import pickle
import subprocess

import pytest
from marks import place

import ptxguard
from ptxguard import _children, _faults, _marks, _sources
from ptxguard._places import Place
from ptxguard.frontends.torch import waits
from ptxguard.frontends.torch.build_folder import BuildFolder

NVCC = f"{os.environ.get('CUDA_HOME', '/usr/local/cuda')}/bin/nvcc"
DIVERGENT = (
    "__global__ void k(int *p) { if (threadIdx.x < 7) { __syncthreads(); *p = 1; } p[1]++; }"
)


def test_a_mark_leads_back_from_generated_code(tmp_path):
    places = [Place("/a b/it's\\é:1.py", 12), Place("model.py", 3)]
    line = _marks.marked("    x = load(p)", places)
    assert eval(f"'''{line}'''") == line
    (file := tmp_path / "generated.py").write_text(f"pass\n{line}\n")
    assert _sources.locate(str(file), 2) == places[0]
    assert _marks.notes_on(str(file), 2) == [
        f"the access is in generated code, at {file}:2\n    x = load(p)",
        "that may also come from model.py:3",
    ]
    assert (_sources.locate(str(file), 1), _marks.notes_on(str(file), 1)) == ((str(file), 1), [])


def test_a_copied_line_needs_no_note(tmp_path):
    (original := tmp_path / "kernel.py").write_text("x = load(p)\n")
    (copy := tmp_path / "copy.py").write_text(_marks.marked("x = load(p)", [Place(original, 1)]))
    assert _sources.locate(str(copy), 1) == (str(original), 1)
    assert _marks.notes_on(str(copy), 1) == []


def test_a_continued_line_gets_no_mark():
    assert _marks.marked("x = load(p) + \\", [Place("model.py", 3)]) == "x = load(p) + \\"


def test_a_source_is_found_by_its_file(tmp_path):
    lines = [
        "int first;",
        "int second;",  # second
    ]
    _sources.Source("\n".join(["#include <implicit>", *lines])).lies_in(f"{tmp_path}/cuda.cu")
    assert _sources.locate(f"{tmp_path}/build/../cuda.cu", 3) == place("second")
    assert _sources.locate("/other/cuda.cu", 3) == ("/other/cuda.cu", 3)


def test_a_task_brings_the_state_of_its_sender(python, tmp_path):
    task = _children.Task(os.getpid)
    with ptxguard.enable():
        (tmp_path / "on").write_bytes(pickle.dumps(task))
    (tmp_path / "off").write_bytes(pickle.dumps(task))
    worker = """
        import os, pickle, sys
        for state in "off", "on", "off":
            assert pickle.load(open(state, "rb")) is os.getpid
            print("ptxguard" in sys.modules and sys.modules["ptxguard"].is_enabled())
    """
    done = python("worker.py", worker=worker)
    assert done.stdout.split() == ["False", "True", "False"], done.stderr


class AcceleratorError(RuntimeError):
    __new__ = staticmethod(waits._fault_or_new)


def fail_as_torch_does(message):
    ctypes.pythonapi.PyErr_SetObject(
        *map(ctypes.py_object, (AcceleratorError, AcceleratorError(message)))
    )


def test_a_fault_takes_the_place_of_cudas_error(monkeypatch):
    fault = ptxguard.OutOfBoundsError("the report")

    def raise_pending():
        raise fault

    with pytest.raises(AcceleratorError, match=r"^CUDA error: real$"):
        fail_as_torch_does("CUDA error: real")
    monkeypatch.setattr(_faults, "raise_pending", raise_pending)
    with pytest.raises(IndexError) as caught:
        fail_as_torch_does("CUDA error: an illegal memory access was encountered")
    assert caught.value is fault
    assert type(AcceleratorError(fault)) is AcceleratorError


def compile_in(folder, source):
    folder.prepare(NVCC, "/torch/include")
    (file := folder.path.parent / "kernel.cu").write_text(source)
    command = [folder.compiler, "-arch=sm_90", "-c", file, "-o", "kernel.cuda.o"]
    return subprocess.run(command, cwd=folder.path, capture_output=True), [str(file)]


def test_reports_have_whole_paths(tmp_path):
    (folder := BuildFolder(tmp_path, ())).prepare(NVCC, "")
    (file := tmp_path / "kernel.cu").write_text("__global__ void k(int *p, int i) { p[i] = 1; }")
    command = [folder.compiler, "-arch=sm_90", "-ptx", file, "-o", "kernel.ptx"]
    subprocess.run(command, cwd=folder.path, check=True)
    assert ", ".join(map(str, bytes(file))) in (folder.path / "kernel.ptx").read_text()


def test_each_choice_of_options_has_its_folder(tmp_path):
    paths = [BuildFolder(tmp_path, each).path for each in [(), ("barriers=off",), ()]]
    assert paths[0] == paths[2] != paths[1]


def test_a_build_keeps_its_findings(tmp_path):
    done, sources = compile_in(BuildFolder(tmp_path / "a b", ()), DIVERGENT)
    assert done.returncode == 0 and b"warning" in done.stderr
    with pytest.warns(ptxguard.KernelWarning, match="barrier") as caught:
        BuildFolder(tmp_path / "a b", ()).warn_of_findings(sources)
    assert [(each.filename, each.lineno) for each in caught] == [(sources[0], 1)]


@pytest.mark.parametrize(
    ("source", "kind", "words"),
    [
        (DIVERGENT, ptxguard.CompileError, "barrier"),
        ("__managed__ int count;", ptxguard.UnguardableError, "kernel.cu:1: error: .*managed"),
    ],
)
def test_a_failed_build_is_explained(tmp_path, source, kind, words):
    done, sources = compile_in(folder := BuildFolder(tmp_path, ("warnings=error",)), source)
    assert done.returncode
    with pytest.raises(kind, match=words):
        raise folder.explain(RuntimeError("ninja failed"), sources)


def test_a_build_is_refused_at_once(tmp_path, monkeypatch):
    with pytest.raises(ptxguard.UnguardableError, match="PYTORCH_NVCC is 'distcc nvcc'"):
        BuildFolder(tmp_path, ()).prepare("distcc nvcc", "")
    monkeypatch.setenv("PTXGUARD_CLANG", "/no/clang")
    with pytest.raises(ptxguard.UnguardableError, match=r"cannot run here.*/no/clang"):
        BuildFolder(tmp_path, ()).prepare(NVCC, "")
