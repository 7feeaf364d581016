"""Which processes take over the state of the program that starts them."""

import os
import pickle
import venv
from pathlib import Path

import pytest

import ptxguard

STATE = """
    import sys

    def state():
        settings = sys.modules.get("ptxguard._settings")
        current = settings and settings.current
        return current and [each for each in current if "barriers" in each]
"""
GUARDED = ("-m", "ptxguard", "--option", "barriers=off", "main.py")


@pytest.mark.parametrize("method", ["spawn", "forkserver", "fork"])
def test_a_worker_has_the_state_in_which_it_was_started(python, method):
    main = f"""
        import multiprocessing
        from state import state

        def show():
            with multiprocessing.get_context("{method}").Pool(1) as pool:
                print(pool.apply(state))

        if __name__ == "__main__":
            import ptxguard
            show()
            with ptxguard.enable(barriers=True):
                show()
            ptxguard.disable()
            show()
    """
    done = python(*GUARDED, main=main, state=STATE)
    assert done.stdout == "['barriers=off']\n['barriers=on']\nNone\n", done.stderr


def test_a_worker_that_ignores_the_environment(python):
    main = f"""
        import multiprocessing, sys
        sys.path += [".", {str(Path(ptxguard.__file__).parents[1])!r}]
        from state import state

        if __name__ == "__main__":
            import ptxguard
            ptxguard.enable(barriers=False)
            print(multiprocessing.get_context("spawn").Pool(1).apply(state))
    """
    done = python("-I", "main.py", main=main, state=STATE)
    assert done.stdout == "['barriers=off']\n", done.stderr


def test_a_subprocess_of_the_same_python(python):
    main = """
        import os, subprocess, sys, ptxguard
        child = [sys.executable, "child.py"]
        subprocess.run(child)
        subprocess.run([*child, "load the library"], env={})
        os.system(" ".join(child))
        ptxguard.disable()
        subprocess.run(child)
    """
    child = """
        import state, sys
        if sys.argv[1:]:
            sys.modules["ptxguard._library"].library()
        print(state.state())
    """
    done = python(*GUARDED, main=main, state=STATE, child=child)
    assert (done.stdout, done.stderr) == ("['barriers=off']\n" * 3 + "None\n", "")


def test_another_python_is_left_alone_and_keeps_its_sitecustomize(python, tmp_path):
    venv.create(tmp_path / "other", symlinks=True)
    (packages,) = (tmp_path / "other/lib").glob("*/site-packages")
    (packages / "sitecustomize.py").write_text("MINE = 1")
    main = "import subprocess; subprocess.run(['other/bin/python', 'child.py'])"
    child = """
        import sitecustomize, sys
        print("ptxguard" in sys.modules, [each for each in sys.path if "_startup" in each])
        print(sitecustomize.__file__)
    """
    done = python(*GUARDED, main=main, child=child)
    stock = python("main.py")
    assert (done.stdout, done.stderr) == (stock.stdout, "")
    assert done.stdout.startswith("False []")


@pytest.mark.parametrize("path", [None, "a::b"])
def test_the_environment_is_put_back(monkeypatch, path):
    monkeypatch.setenv("PYTHONPATH", path) if path else monkeypatch.delenv("PYTHONPATH", False)
    before = dict(os.environ)
    with ptxguard.enable(), ptxguard.enable(locals=False):
        assert os.environ["PYTHONPATH"].count("_startup") == 1
    assert dict(os.environ) == before


def test_errors_pickle_whole():
    fault = ptxguard.OutOfBoundsError("first")
    fault.index, fault.others = (3,), (ptxguard.OutOfBoundsError("second"),)
    fault, refusal = pickle.loads(pickle.dumps((fault, ptxguard.LaunchError("no", 701))))
    assert (str(fault), fault.index, str(fault.others[0])) == ("first", (3,), "second")
    assert (str(refusal), refusal.code) == ("no", 701)
