import re
import subprocess
import sys

import pytest

import ptxguard

triton = pytest.importorskip("triton")
tl = pytest.importorskip("triton.language")
pytestmark = pytest.mark.filterwarnings("ignore:TRITON_DEFAULT_FP_FUSION")

TYPES = {"halves": "*fp16", "picks": "*i32", "addresses": "*i64", "n": "i32"}


def build(kernel, arch=90, **options):
    from triton.backends.compiler import GPUTarget

    signature = {name: TYPES.get(name, "*fp32") for name in kernel.arg_names}
    aligned = {(at,): [["tt.divisibility", 16]] for at in range(len(signature))}
    source = triton.compiler.ASTSource(kernel, signature, {}, aligned)
    return triton.compile(source, target=GPUTarget("cuda", arch, 32), options=options)


def entries_of(compiled):
    return re.findall(r"\.entry \w+(\S*)\(", compiled.asm["ptx"])


def counts_of(kernel):
    """What the passes say of the IR, as it comes from Triton."""
    settings = {"optimize": False, "buffers_only": True, "barriers": False, "remarks": True}
    done = ptxguard.compile(build(kernel).asm["llir"], "sm_90a", **settings)
    (fields,) = [each.fields for each in done.diagnostics if "AtLaunch" in each.fields]
    return {name: int(fields[name]) for name in ("Checked", "AtLaunch", "LookedUp")}


@triton.jit
def scale(source, größe, n):
    at = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.store(größe + at, tl.load(source + at, at < n) * 0.1, at < n)


@triton.jit
def gather(table, picks, out):
    at = tl.arange(0, 128)
    tl.store(out + at, tl.load(table + tl.load(picks + at)))


@triton.jit
def product(halves, out, n):
    tiles = tl.cdiv(n, 128)
    rows = (tl.program_id(0) // tiles * 128 + tl.arange(0, 128)[:, None]) % n
    columns = (tl.program_id(0) % tiles * 128 + tl.arange(0, 128)[None]) % n
    k = tl.arange(0, 64)
    left, right = halves + rows * n + k[None], halves + k[:, None] * n + columns
    total = tl.zeros((128, 128), tl.float32)
    for step in range(tl.cdiv(n, 64)):
        a = tl.load(left, k[None] < n - step * 64, other=0.0)
        total = tl.dot(a, tl.load(right, k[:, None] < n - step * 64, other=0.0), total)
        left += 64
        right += 64 * n
    tl.store(out + tl.arange(0, 128), tl.sum(total, 1))


@triton.jit
def exchange(halves, out):
    at = tl.arange(0, 64)
    tile = tl.load(halves + at[:, None] * 64 + at[None])
    where = out + tl.dot(tile, tile).to(tl.int32)
    tl.store(where + 1, tl.load(where))


@triton.jit
def exchange_loaded(halves, addresses, out):
    at = tl.arange(0, 64)
    tile = tl.load(halves + at[:, None] * 64 + at[None])
    where = tl.load(addresses + at[:, None] * 64 + at[None]).to(tl.pointer_type(tl.float32))
    tl.store(tl.trans(where), tl.load(out + tl.dot(tile, tile).to(tl.int32)))


@triton.jit
def literals(out):
    x = tl.load(out)
    tl.store(out, tl.where(x > 0.1, float("nan"), tl.maximum(x * 0.3, -float("inf"))))
    tl.store(out + 1, tl.sin(x) + tl.log(x.to(tl.float64) * 0.7) + x.to(tl.bfloat16) * 0.7)


def test_masks_let_the_launch_prove_every_access():
    assert counts_of(scale) == {"Checked": 4, "AtLaunch": 4, "LookedUp": 0}
    with ptxguard.enable():
        assert entries_of(build(scale)) == ["", "$checked"]


def test_an_index_from_memory_stays_checked():
    assert counts_of(gather) == {"Checked": 3, "AtLaunch": 2, "LookedUp": 0}


def test_a_pipelined_product_is_provable():
    counts = counts_of(product)
    assert counts["AtLaunch"] == counts["Checked"] > 16


def test_pointers_keep_their_origin_through_shared_memory():
    assert "ttg.convert_layout" in build(exchange).asm["ttgir"]
    assert counts_of(exchange)["LookedUp"] == 0


def test_pointers_from_a_table_get_no_arguments_origin():
    assert counts_of(exchange_loaded)["LookedUp"] == 32
    with ptxguard.enable():
        assert build(exchange_loaded).metadata.ptxguard["loads_pointers"]
        assert not build(exchange).metadata.ptxguard["loads_pointers"]


def test_a_tile_of_loaded_pointers_asks_the_host_in_one_place():
    @triton.jit
    def grouped(addresses, out, n):
        at = tl.arange(0, 64)
        where = tl.load(addresses).to(tl.pointer_type(tl.float16))
        tile = tl.load(where + at[:, None] * n + at[None])
        tl.store(out + at, tl.sum(tl.dot(tile, tile), 1))

    assert counts_of(grouped)["LookedUp"] == 32
    with ptxguard.enable():
        assert 0 < build(grouped).asm["ptx"].count("atom.") < 16


def test_constants_are_those_of_stock():
    def constants():
        return set(re.findall(r"\b0[fd][0-9A-F]{8,}", build(literals).asm["ptx"]))

    stock = constants()
    with ptxguard.enable():
        assert constants() == stock > {"0f3DCCCCCD", "0d3FE6666666666666"}


@pytest.mark.parametrize("arch", [80, 90, 100, 120])
def test_a_product_is_guarded_for_each_generation(arch):
    with ptxguard.enable():
        assert "$checked" in entries_of(build(product, arch, num_warps=8))


def test_checks_leave_tensor_cores_asynchronous(tmp_path):
    with ptxguard.enable():
        (tmp_path / "k.ptx").write_text(build(product, num_warps=8).asm["ptx"])
    from triton.backends.nvidia.compiler import get_ptxas

    command = [get_ptxas(90).path, "-v", "-arch=sm_90a", "k.ptx"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    assert "product$checked" in log and "serialized" not in log


def test_a_report_can_name_the_parameter_and_the_file():
    with ptxguard.enable():
        cubin = build(scale).asm["cubin"]
    assert "größe".encode() in cubin and __file__.encode() in cubin


@pytest.mark.parametrize("arch", [80, 90])
def test_a_pointer_has_the_name_of_its_argument(arch):
    from triton.backends.compiler import GPUTarget

    from ptxguard.frontends.triton.parameters import names_of

    @triton.jit
    def mixed(n, pair, tiles, ONE: tl.constexpr, last):
        renamed = last
        tl.store(renamed, tl.load(pair[2]) + tl.sum(tiles.load([n, 0])))

    kinds = ["i32", ("*fp32", "i32", "*fp32"), "tensordesc<fp32[8, 8]>", "constexpr", "*fp32"]
    signature = dict(zip(mixed.arg_names, kinds, strict=True))
    source = triton.compiler.ASTSource(mixed, signature, {"ONE": 1})
    module = triton.compile(source, target=GPUTarget("cuda", arch, 32)).asm["ttgir"]
    names = names_of(source, module)
    assert (names["%1"], names["%3"]) == ("pair[0]", "pair[2]")
    assert list(names.values())[2:] == (["tiles", "last"] if arch == 80 else ["last"])


def test_guarded_and_stock_kernels_do_not_mix_in_the_cache():
    def is_guarded():
        return hasattr(build(gather).metadata, "ptxguard")

    for _ in range(2):
        assert not is_guarded()
        with ptxguard.enable():
            assert is_guarded()
    with ptxguard.enable(bounds=False):
        assert entries_of(build(gather)) == [""]


def test_equal_kernels_of_two_files_do_not_share_a_report(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    text = "import triton, triton.language as tl\n@triton.jit\ndef k(out):\n    tl.store(out, 1)\n"
    for name in ("first", "second"):
        (tmp_path / f"{name}.py").write_text(text)
    with ptxguard.enable():
        for name in ("first", "second"):
            assert f"{name}.py".encode() in build(__import__(name).k).asm["cubin"]
            del sys.modules[name]


def test_a_kernel_that_cannot_be_guarded_is_built_the_stock_way(monkeypatch):
    with ptxguard.enable(check_limit=99):
        from ptxguard.frontends.triton import stages

        monkeypatch.setattr(stages, "_NEWEST_PTX", 11)
        compiled = build(gather)
    assert entries_of(compiled) == [""]
    assert "PTX version" in compiled.metadata.ptxguard_refusal
