import pytest

from ptxguard import _symbols
from ptxguard._arrays import Layout


@pytest.mark.parametrize("name", ["tile", "größe", "<unnamed>", "a_1"])
@pytest.mark.parametrize("strides", [(32, 8), (8, 24), (-64, 0)])
def test_a_symbol_carries_name_and_layout(name, strides):
    symbol = _symbols.encode(name, Layout((3, 4), strides, 8), 7)
    for suffix in ("", ".1", "_$_2"):
        assert _symbols.decode(symbol + suffix) == (name, Layout((3, 4), strides, 8))
    assert _symbols.names_in(f'@"{symbol}" = global i8 0') == {symbol: name}


@pytest.mark.parametrize(
    ("demangled", "name"),
    [
        ("__main__::pick[abi:v1][abi:cw51_3d](Array<double, 2, C, mutable, aligned>)", "pick"),
        ("m::pick[abi:v1][abi:cw5...", "pick"),
        ("__main__.helper__Pfp32_i32__", "helper"),
        ("void scale<int>(int*)", "void scale<int>(int*)"),
    ],
)
def test_only_numbas_and_tritons_functions_are_renamed(demangled, name):
    assert _symbols.function_of(demangled) == name
