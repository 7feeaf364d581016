"""What torch.compile builds for a GPU. None of it runs here."""

import importlib.util
import json
import textwrap
from pathlib import Path
from types import SimpleNamespace

import pytest

import ptxguard

if not all(map(importlib.util.find_spec, ["torch", "triton"])):
    pytest.skip("PyTorch or Triton is not installed", allow_module_level=True)

PROLOGUE = f"""
import json, re, sys
from linecache import getline
sys.path.append({str(Path(__file__).parent)!r})
import ptxguard, torch, torch_without_gpu
from torch._dynamo.utils import counters
torch_without_gpu.install()

def embed(table, tokens):
    return table[tokens] * 2

def show(function=embed, shapes=((50, 24), [3])):
    counters.clear()
    kernels = torch_without_gpu.kernels_of(function, *shapes)
    accesses = re.findall(r"tl\\.(load|store|atomic).*:(\\d+)$", kernels[-1].fn.src, re.M)
    print(json.dumps(dict(
        guarded=[hasattr(each, "ptxguard") for each in kernels[0].launchers][0],
        cached=bool(counters["inductor"]["fxgraph_cache_hit"]),
        in_worker=kernels[0].fn.fn is None,
        file=kernels[0].filename,
        lines=[f"{{kind}} {{getline(__file__, int(at)).strip()}}" for kind, at in accesses],
    )))
"""


@pytest.fixture
def shown(python, tmp_path):
    def run(script, *runner, threads=1, padding=""):
        variables = {
            "TORCHINDUCTOR_CACHE_DIR": str(tmp_path / "cache"),
            "TORCHINDUCTOR_COMPILE_THREADS": str(threads),
            "TORCHINDUCTOR_WORKER_START": "fork",
        }
        text = f"pass\n{padding}{PROLOGUE}{textwrap.dedent(script)}"
        done = python(*runner, "main.py", main=text, env=variables)
        assert done.returncode == 0 and "Warning" not in done.stderr, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    return run


def test_the_caches_keep_each_state_apart(shown):
    results = shown("""
        for _ in range(2):
            show()
            with ptxguard.enable():
                show()
    """)
    assert [each["guarded"] for each in results] == [False, True, False, True]
    assert [each["cached"] for each in results] == [False, False, True, True]
    assert results[0]["file"] != results[1]["file"]
    # An edit has moved the model's lines.
    (moved,) = shown("show()", "-m", "ptxguard", padding="\n")
    assert moved["lines"] == results[1]["lines"] and not moved["cached"]


def test_a_worker_follows_the_state(shown):
    results = shown(
        """
        from torch._inductor.async_compile import AsyncCompile
        AsyncCompile.wait_pool_ready()
        with ptxguard.enable():
            show()
        show()
        """,
        threads=2,
    )
    assert [(each["in_worker"], each["guarded"]) for each in results] == [(1, 1), (1, 0)]


def test_each_access_has_the_line_of_its_operator(shown):
    gather, scatter = shown(
        """
        def gather(table, tokens, bias):
            scaled = table * 3
            rows = scaled[tokens]
            moved = rows + bias.t()
            return moved.relu()

        def scatter(sums, tokens, values):
            doubled = values * 2
            sums.index_add_(0, tokens, doubled)

        show(gather, [(50, 24), [3], (24, 3)])
        show(scatter, [(50, 24), [3], (3, 24)])
        """,
        *("-m", "ptxguard"),
    )
    assert sorted(gather["lines"]) == [
        "load moved = rows + bias.t()",
        *["load rows = scaled[tokens]"] * 2,
        "store return moved.relu()",
    ]
    assert scatter["lines"][-1] == "atomic sums.index_add_(0, tokens, doubled)"


def test_what_has_no_checks_draws_a_warning():
    import torch._export
    from torch._inductor.async_compile import AsyncCompile
    from torch._inductor.codecache import CppWrapperCodeCache
    from torch.export.pt2_archive._package import AOTICompiledModel

    def package_for(device):
        return AOTICompiledModel(SimpleNamespace(get_metadata=lambda: {"AOTI_DEVICE_KEY": device}))

    with ptxguard.enable():
        package_for("cpu")
        for subject, load in [
            ("cpp_wrapper", lambda: CppWrapperCodeCache.load_pybinding([], "", "cuda")),
            ("AOTInductor", lambda: package_for("cuda")),
            ("AOTInductor", lambda: torch._export.aot_load("m.so", "cuda:0")),
            ("CUTLASS", lambda: AsyncCompile().cuda("", "so")),
            ("CuTe DSL", lambda: AsyncCompile().cutedsl("k", "")),
        ]:
            with pytest.raises(ptxguard.UnguardedWarning, match=subject):
                load()


def test_dynamo_traces_what_it_does_without_ptxguard(python):
    script = """
        import torch

        def step(x):
            y = (x + 1).cpu().to("cpu")
            n = y.sum().item()
            return y * n if torch.equal(x, y) else y.tolist()

        print(torch.compile(step, backend="eager")(torch.ones(2)))
        counters = torch._dynamo.utils.counters
        print(counters["frames"], counters["stats"], sum(counters["graph_break"].values()))
    """
    stock, guarded = (python(*each, "main.py", main=script) for each in ([], ["-m", "ptxguard"]))
    assert guarded.stdout == stock.stdout != "", guarded.stderr
