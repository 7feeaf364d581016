import pytest
from marks import place

from ptxguard._arrays import Layout
from ptxguard._history import History, Launch
from ptxguard._library import Fault
from ptxguard._report import describe
from ptxguard._sources import Source

GRID, BLOCK = (2, 1, 1), (32, 1, 1)
FILE, LINE = place("access")  # access


def report(layout=None, **changes):
    history = History()
    if layout:
        history.add(Launch("_ZN8__main__4pickB2v1", GRID, BLOCK, ((4, layout),)))
    fields = {
        "report": b"",
        "cause": b"out-of-bounds",
        "space": b"global",
        "kind": b"read",
        "file": FILE.encode(),
        "line": LINE,
        "function": b"__main__::pick[abi:v1][abi:cw51_3d](Array<double, 2, C, mutable, aligned>)",
        "object": b"the buffer of argument 5 ('table.4')",
        "help": b"",
        "parameter": 4,
        "offset": 288,
        "size": 240,
        "block": (1, 0, 0),
        "thread": (3, 0, 0),
        "grid_dim": GRID,
        "block_dim": BLOCK,
    }
    return describe(Fault(**fields | changes), history)


def test_an_argument():
    error = report(Layout.contiguous((10, 3), 8))
    assert isinstance(error, IndexError)
    assert (error.array, error.shape, error.index) == ("table", (10, 3), (12, 0))
    assert str(error).split("\n  ") == [
        "out-of-bounds global read of element [12, 0] of argument 'table', which has shape (10, 3)",
        f"at {FILE}:{LINE}",
        '  FILE, LINE = place("access")  # access',
        "in pick, block (1, 0, 0) of (2, 1, 1), thread (3, 0, 0) of (32, 1, 1)",
    ]


def test_without_a_shape_it_gives_bytes():
    error = report()
    assert (error.shape, error.index) == (None, None)
    assert "byte 288 of argument 'table', which has 240 bytes" in str(error)


@pytest.mark.parametrize(
    ("function", "advice"),
    [(b"m::k[abi:v1](int)", "kernel[grid, block, stream, bytes]"), (b"k", "shared_mem=")],
)
def test_advice_is_in_the_terms_of_the_front_end(function, advice):
    error = report(
        function=function,
        object=b"dynamic shared memory 'py$staged$$8C0$$1'",
        parameter=-1,
        help=b"give its size as the third launch argument",
    )
    assert (error.array, error.shape, error.index) == ("staged", (30,), (36,))
    assert advice in str(error)


def test_a_null_pointer_and_a_lost_context():
    error = report(cause=b"null-pointer", address=16, context_lost=1, line=0, file=b"")
    assert (error.filename, error.index, error.context_lost) == (None, None, True)
    assert "null-pointer global read of address 0x10, meant for argument 'table'" in str(error)
    assert "ended its CUDA context" in str(error)


def test_a_line_of_cxx_leads_back_to_python():
    source = Source(f"""
        void first() {{
          same();
        }}
        void second(int size = {2 + 2}) {{
          other(); // other
          same();
          last();
        }}
    """)
    error = report(file=source.name.encode(), line=7, function=b"second")
    assert (error.filename, error.lineno) == (FILE, place("other")[1] + 1)
