import copy
from pathlib import Path

import pytest
from marks import line_in, place

import ptxguard

torch = pytest.importorskip("torch", reason="PyTorch is not installed")
triton = pytest.importorskip("triton", reason="Triton is not installed")
tl = triton.language

UNCHECKED = {"assert_indirect_indexing": False}


@pytest.fixture(autouse=True)
def start_afresh():
    from torch._inductor.codecache import PyCodeCache

    torch.compiler.reset()
    # A kernel that it holds keeps its launcher.
    PyCodeCache.cache_clear()


def embed(table, tokens):
    rows = table[tokens]  # embed
    return rows * 2


def inputs(last):
    return torch.ones((50, 24), device="cuda"), torch.tensor([0, 7, last], device="cuda")


@pytest.mark.parametrize(
    "options", [{}, {"use_static_cuda_launcher": False}, {"triton.cudagraphs": True}], ids=str
)
def test_a_fault_has_the_models_line(options):
    compiled = torch.compile(embed, options={**UNCHECKED, **options})
    table, tokens = inputs(49)
    for last in 49, 49, 49, 50, 49, 50:
        tokens[2] = last
        if last == 49:
            assert compiled(table, tokens).sum().item() == 144
            continue
        with pytest.raises(ptxguard.OutOfBoundsError, match="in generated code") as caught:
            compiled(table, tokens).cpu()
        assert {each.file for each in caught.value.launched_at} == {__file__}
        assert (caught.value.filename, caught.value.lineno) == place("embed")
        assert "help:" not in str(caught.value)


def test_a_fault_in_the_backward_pass():
    table, tokens = inputs(49)
    loss = torch.compile(embed, options=UNCHECKED)(table.requires_grad_(), tokens).sum()
    tokens.data[2] = 50
    with pytest.raises(ptxguard.OutOfBoundsError) as caught:
        loss.backward()
        table.grad.cpu()
    assert (caught.value.kind, caught.value.lineno) == ("atomic", place("embed")[1])


def test_generated_code_may_leave_its_view():
    def widen(view):
        return view.as_strided((64,), (1,)) + 1

    view = torch.arange(64.0, device="cuda")[:8]
    assert torch.equal(torch.compile(widen)(view), widen(view))


@triton.jit
def fill(out, BLOCK: tl.constexpr):
    tl.store(out + tl.arange(0, BLOCK), 1.0)  # fill


def test_a_users_kernel_has_its_own_line():
    @torch.compile(fullgraph=True)
    def filled(x):
        fill[(1,)](out := torch.empty_like(x), BLOCK=128)
        return out

    assert filled(torch.zeros(128, device="cuda")).sum().item() == 128
    with pytest.raises(ptxguard.OutOfBoundsError) as caught:
        filled(torch.zeros(100, device="cuda")).cpu()
    assert (caught.value.filename, caught.value.lineno) == place("fill")


def test_a_kernel_from_before_draws_a_warning():
    ptxguard.disable()
    (compiled := torch.compile(embed))(*inputs(49))
    with ptxguard.enable(), pytest.warns(ptxguard.UnguardedWarning, match="compiler.reset"):
        compiled(*inputs(49))


def test_cpp_wrapper_draws_a_warning():
    # Each of the others saves many seconds of g++.
    options = {"cpp_wrapper": True, "cpp.vec_isa_ok": False, "cpp_cache_precompile_headers": False}
    with pytest.warns(ptxguard.UnguardedWarning, match="cpp_wrapper"):
        result = torch.compile(embed, options=options)(*inputs(49))
    assert result.sum().item() == 144


@pytest.mark.parametrize("mode", ["default", "reduce-overhead"])
def test_training_gives_eagers_results(mode):
    torch.manual_seed(0)
    nn = torch.nn
    layer = nn.TransformerEncoderLayer(72, 3, 100, dropout=0, batch_first=True)
    models = [nn.Sequential(nn.Embedding(101, 72), layer, nn.Linear(72, 101)).cuda()]
    models.append(copy.deepcopy(models[0]))
    tokens = torch.randint(101, (3, 37), device="cuda")

    def loss_of(model):
        return nn.functional.cross_entropy(model(tokens).flatten(0, 1), tokens.flatten())

    losses = []
    for model, function in zip(models, (loss_of, torch.compile(loss_of, mode=mode)), strict=True):
        optimiser = torch.optim.SGD(model.parameters(), 0.1)
        for _ in range(4):
            optimiser.zero_grad()
            (loss := function(model)).backward()
            losses.append(loss.item())
            optimiser.step()
    assert losses[4:] == pytest.approx(losses[:4], abs=1e-3)


def test_the_example(python):
    script = Path(__file__).parents[3] / "examples" / "token_past_the_table_torch.py"
    done = python("-m", "ptxguard", script)
    print(done.stderr)
    assert (done.returncode, done.stdout) == (1, "")
    assert f"at {script}:{line_in(script, 'FAULT')}\n" in done.stderr
