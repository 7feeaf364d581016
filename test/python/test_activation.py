import re

import pytest

import ptxguard

PYTEST = ("-m", "pytest", "-p", "ptxguard.pytest_plugin")
NO_OTHER_PLUGINS = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


def test_a_block_restores_what_was_before():
    with ptxguard.enable():
        with ptxguard.enable(barriers=False):
            assert ptxguard.is_enabled()
        assert ptxguard.is_enabled()
    assert not ptxguard.is_enabled()


@pytest.mark.parametrize(
    "option", [{"bonds": True}, {"local_threshold": "big"}, {"arch": "sm_80"}, {"prec_div": False}]
)
def test_a_bad_option_enables_nothing(option):
    with pytest.raises(ValueError, match=next(iter(option)).replace("_", "-")):
        ptxguard.enable(**option)
    assert not ptxguard.is_enabled()


@pytest.mark.parametrize("program", [["main.py"], ["-m", "main"]])
def test_the_runner_runs_a_program_as_python_does(python, program):
    main = """
        import sys, ptxguard, sibling
        print(__name__, sys.argv[1:], ptxguard.is_enabled(), "numba" in sys.modules)
        sys.exit(3)
    """
    done = python("-m", "ptxguard", *program, "-m", "--option", "$(a b)", main=main, sibling="")
    assert done.stdout == "__main__ ['-m', '--option', '$(a b)'] True False\n"
    assert done.returncode == 3


def test_the_runner_leaves_its_frames_out_of_a_traceback(python):
    done = python("-m", "ptxguard", "main.py", main="1 / 0")
    assert (done.returncode, done.stderr.count("File ")) == (1, 1)
    assert "ZeroDivisionError" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ([], "name a script"),
        (["absent.py"], "there is no file 'absent.py'"),
        (["-m", "absent"], "there is no module 'absent'"),
        (["--option", "bounds", "main.py"], "expected NAME=VALUE"),
        (["--option", "bounds=maybe", "main.py"], "maybe"),
    ],
)
def test_the_runner_refuses(python, arguments, error):
    done = python("-m", "ptxguard", *arguments, main="print('ran')")
    assert (done.returncode, done.stdout) == (2, "")
    assert error in done.stderr


def test_a_missing_library_is_explained(python):
    done = python("-m", "ptxguard", "main.py", env={"PTXGUARD_ROOT": "absent"}, main="")
    assert "cannot load ptxguard's library" in done.stderr


def test_another_version_of_a_front_end_is_named(python):
    done = python("-m", "ptxguard", "main.py", main="import cupy", cupy="__version__ = '9.1'")
    assert done.returncode == 0
    assert re.search("main.py:1: UntestedVersionWarning: .* with CuPy .*, not 9.1", done.stderr)
    assert "main.py:1: UnguardedWarning: cupy runs without ptxguard" in done.stderr


def test_numba_is_attached_when_it_is_imported(python):
    main = """
        from numba import cuda
        ir, _ = cuda.compile_ptx(lambda a: None, "void(int32[:])", cc=(9, 0))
        print(".entry" in ir, "ptxguard.frontends.numba.hooks" in __import__("sys").modules)
    """
    done = python("-W", "error::UserWarning", "-m", "ptxguard", "main.py", main=main)
    assert done.stdout == "True True\n", done.stderr


def test_numbas_simulator_is_left_alone(python):
    main = "from numba import cuda; cuda.jit(lambda: print('ran'))[1, 1]()"
    done = python("-m", "ptxguard", "main.py", env={"NUMBA_ENABLE_CUDASIM": "1"}, main=main)
    assert done.stdout == "ran\n"
    assert "numba.cuda runs without ptxguard: its simulator is on" in done.stderr


def test_pytest_enables_it_before_conftest_and_only_when_asked(python):
    files = {
        "conftest": "import ptxguard; EARLY = ptxguard.is_enabled()",
        "test_it": "import conftest\ndef test(): assert conftest.EARLY",
    }
    assert python(*PYTEST, "--ptxguard", env=NO_OTHER_PLUGINS, **files).returncode == 0
    assert python(*PYTEST, env=NO_OTHER_PLUGINS).returncode == 1
    done = python(*PYTEST, "--ptxguard", "--ptxguard-option=bonds=on", env=NO_OTHER_PLUGINS)
    assert "--ptxguard: " in done.stderr
