"""What Python makes of the C library's answers. test/capi has the launches that give them."""

import pytest

import ptxguard
from ptxguard import _driver, _faults, _launch, _library


def test_each_loss_of_checks_is_warned_of_once(monkeypatch):
    answers = [0, *[_library.LOST_LOADED_POINTERS, _library.LOST_BUFFERS] * 2]

    def launch(*arguments):
        arguments[-1].value = answers.pop(0)
        return 0

    monkeypatch.setattr(_library.library(), "ptxguard_launch", launch)
    monkeypatch.setattr(_library.library(), "ptxguard_kernel_open", lambda *_: 0)
    monkeypatch.setattr(_driver, "context_id", lambda: 1)
    monkeypatch.setattr(_faults, "prepare_launch", lambda *_: None)
    kernel = _launch.Kernel("walk", lambda: 1)
    with pytest.warns(ptxguard.UnguardedWarning) as caught:
        while answers:
            kernel.launch(_launch.Shape((1, 1, 1), (8, 1, 1), 0, 0), None, [])
    loaded, buffers = (str(each.message) for each in caught)
    assert "the pointers that 'walk' loads from memory are not checked" in loaded
    assert "cannot start with blocks of (8, 1, 1)" in buffers
