"""No kernel runs unguarded unnoticed, and no release of a front end breaks."""

import sys
import types

import pytest

import ptxguard
from ptxguard import _front_ends, _hooks


@pytest.fixture
def attach(monkeypatch):
    """Attaches to a front end whose `launch` notes what it is given."""
    package = types.ModuleType("toy")
    package.launched = []

    def launch(value):
        package.launched.append(value + 1)
        return "result"

    package.launch = package.stock = launch
    monkeypatch.setitem(sys.modules, "toy", package)

    def run(version, hook, also=None):
        def adapter():
            _hooks.wrap(package, "launch", hook)
            if also:
                _hooks.wrap(package, also, hook)

        package.__version__ = version
        monkeypatch.setitem(sys.modules, "toy_hooks", types.SimpleNamespace(attach=adapter))
        _front_ends.attach(
            _front_ends.FrontEnd("Toy", "toy", "toy_hooks", "toy.__version__", ("1.0", "1.2"))
        )
        return package

    return run


def untested(attach, hook):
    with pytest.warns(ptxguard.UntestedVersionWarning, match="Toy 1.0 or 1.2, not 1.20"):
        return attach("1.20", hook)


def test_a_missing_function_takes_every_hook_off(attach):
    with pytest.warns(ptxguard.UnguardedWarning, match="toy runs without .*'absent'"):
        toy = attach("1.2.3", None, also="absent")
    assert toy.launch is toy.stock


@pytest.mark.parametrize(
    "hook",
    [lambda stock: None, lambda stock, value: stock(value).absent],
    ids=["before the launch", "after the launch"],
)
def test_a_hook_that_fails_gives_way_to_the_stock_call(attach, hook):
    toy = untested(attach, hook)
    held = toy.launch
    with pytest.warns(ptxguard.UnguardedWarning, match="it needs Toy 1.0 or 1.2"):
        assert held(1) == "result"
    held(5)
    assert (toy.launched, toy.launch) == ([2, 6], toy.stock)


def test_a_mistake_of_the_program_leaves_the_hooks_on(attach):
    toy = untested(attach, lambda stock, value: stock(value * 2))
    with pytest.raises(TypeError, match="concatenate"):
        toy.launch("text")
    toy.launch(2)
    assert toy.launched == [5]


def test_a_fault_is_no_misfit(attach):
    def hook(stock, value):
        raise ptxguard.OutOfBoundsError

    with pytest.raises(ptxguard.OutOfBoundsError):
        untested(attach, hook).launch(1)


def test_numbas_own_cuda_target_is_warned_of(python):
    main = """
        import sys
        sys.meta_path[:] = [each for each in sys.meta_path if "NumbaCuda" not in repr(each)]
        sys.modules["numba_cuda"] = None
        from numba import cuda
        print("numba_cuda" in cuda.__file__)
    """
    done = python("-m", "ptxguard", "main.py", main=main)
    assert done.stdout == "False\n", done.stderr
    assert "numba.cuda runs without ptxguard: it needs numba-cuda" in done.stderr


def test_other_compilers_are_warned_of_once_each(python):
    main = """
        from cuda.bindings import nvrtc
        from cuda.core import Program, ProgramOptions
        for _ in range(2):
            Program("", "c++", ProgramOptions(arch="sm_90")).compile("cubin")
            nvrtc.nvrtcCompileProgram(nvrtc.nvrtcCreateProgram(b"", b"a.cu", 0, [], [])[1], 0, [])
    """
    done = python("-W", "always", "-m", "ptxguard", "main.py", main=main)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
    for line, title in enumerate(["cuda.core", "NVRTC"], 4):
        assert (
            done.stderr.count(f"main.py:{line}: UnguardedWarning: every kernel that {title}") == 1
        )
