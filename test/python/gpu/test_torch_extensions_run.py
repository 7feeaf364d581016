import ctypes
import io
import linecache
import re
import threading
from pathlib import Path

import pytest
from marks import place

import ptxguard

torch = pytest.importorskip("torch", reason="PyTorch is not installed")

SOURCE = """
__global__ void fill_kernel(float *values, long count) {
  long i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) values[i] = 1;  // fill
}
__global__ void first_kernel(float **rows, long count) {
  if (threadIdx.x < count) rows[0][threadIdx.x] = 1;  // first
}
extern "C" void fill(float *values, long count, cudaStream_t stream) {
  fill_kernel<<<(count + 255) / 256, 256, 0, stream>>>(values, count);
}
extern "C" void first(float **rows, long count, cudaStream_t stream) {
  first_kernel<<<1, 256, 0, stream>>>(rows, count);
}
"""


def load(name):
    from torch.utils.cpp_extension import load_inline

    file = load_inline(name, "", SOURCE, is_python_module=False, no_implicit_headers=True)
    library = ctypes.CDLL(file)

    def launch(tensor, count, function="fill"):
        stream = torch.cuda.current_stream().cuda_stream
        library[function](*map(ctypes.c_void_p, (tensor.data_ptr(), count, stream)))

    return launch


@pytest.fixture(scope="module")
def earlier():
    return torch.zeros(100, device="cuda")


@pytest.fixture
def fill(earlier):
    return load("ptxguard_test_first")


def zeros(count=100):
    return torch.zeros(count, device="cuda")


def fault():
    with pytest.raises(ptxguard.OutOfBoundsError) as caught:
        torch.cuda.synchronize()
    return caught.value


def test_a_tensor_from_before_the_extension(fill, earlier):
    fill(earlier, 101)
    error = fault()
    assert type(error) is ptxguard.OutOfBoundsError
    assert (error.filename, error.lineno, error.array) == (*place("fill"), "values")
    assert "400 bytes" in str(error) and not error.context_lost
    file, line = re.search(r"launched at (.*):(\d+)", str(error)).groups()
    assert "fill_kernel<<<" in linecache.getline(file, int(line))
    assert earlier.sum().item() == 100


@pytest.mark.parametrize("count", [1, 128, 1000, 1 << 20, (1 << 23) + 1])
def test_each_size_is_exact(fill, count):
    values, neighbour = zeros(count), zeros(count)
    fill(values, count)
    assert values.sum().item() == count
    fill(values, count + 1)
    assert fault().kind == "write"
    assert neighbour.sum().item() == 0


def test_a_suppressed_fault_fails_no_wait_and_another_names_its_rank(python, tmp_path, fill):
    main = f"""
        import sys
        sys.path[:0] = {[str(each) for each in Path(__file__).parents[:2]]}
        from test_torch_extensions_run import load, torch, zeros
        fill, values = load("ptxguard_test_first"), zeros()
        fill(values, 103)
        print(values.sum().item())
        fill(torch.tensor([values.data_ptr()], device="cuda"), 101, "first")
        values.cpu()
    """
    (tmp_path / "known.supp").write_text("kernel:fill_kernel")
    env = {"PTXGUARD_OPTIONS": "suppressions=known.supp", "RANK": "1", "WORLD_SIZE": "2"}
    done = python("-m", "ptxguard", "main.py", env=env, main=main)
    assert (done.returncode, done.stdout) == (1, "100.0\n"), done.stderr
    assert re.search(r"(?s)OutOfBoundsError: .*first_kernel.*on rank 1 of 2.*device 0", done.stderr)
    assert "suppressed: 3 faults by kernel:fill_kernel" in done.stderr


def test_a_view_has_the_bounds_of_its_storage(fill):
    values = zeros()
    fill(values[10:20], 90)
    assert values.sum().item() == 90
    fill(values[10:20], 91)
    assert fault().thread == (90, 0, 0)


def test_blocks_that_change_hands(fill):
    for count in [*range(1, 3000, 37), *range(3000, 0, -41)]:
        fill(values := zeros(count), count)
        if count % 10 == 0:
            torch.cuda.empty_cache()
    assert values.sum().item() == count


def test_a_table_of_pointers(fill):
    row = zeros(10)
    rows = torch.tensor([row.data_ptr()], device="cuda")
    fill(rows, 10, "first")
    assert row.sum().item() == 10
    fill(rows, 11, "first")
    assert fault().lineno == place("first")[1]


def test_two_extensions_fault_before_one_wait(fill):
    for launch in fill, load("ptxguard_test_second"):
        launch(values := zeros(), 101)
    assert len(fault().others) == 1
    assert values.sum().item() == 100


@pytest.mark.parametrize("extra", [0, 1])
def test_a_graph(fill, extra):
    values, graph = zeros(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        fill(own := zeros(300), 300)
        fill(values, 100 + extra)
    for count in 7, 5000:
        fill(other := zeros(count), count)
        graph.replay()
        if extra:
            assert fault().lineno == place("fill")[1]
        assert (values.sum() + own.sum() + other.sum()).item() == 400 + count


def in_thread(function):
    def run(tensor):
        failures = []

        def target():
            try:
                function(tensor)
            except Exception as failure:
                failures.append(failure)

        (thread := threading.Thread(target=target)).start()
        thread.join()
        raise failures[0]

    return run


WAITS = {
    "to": lambda t: t.to("cpu"),
    "float": lambda t: float(t[0]),
    "if": lambda t: 1 if t[0] else 0,
    "equal": lambda t: torch.equal(t, t + 1),
    "allclose": lambda t: torch.allclose(t, t),
    "tolist": lambda t: t.tolist(),
    "numpy": lambda t: t.numpy(force=True),
    "repr": repr,
    "copy_": lambda t: torch.empty(100).copy_(t),
    "mask": lambda t: t[t > 0],
    "save": lambda t: torch.save(t, io.BytesIO()),
    "operator": lambda t: torch.ops.aten._local_scalar_dense(t[0]),
    "thread": in_thread(lambda t: t.cpu()),
    "stream": lambda t: torch.cuda.current_stream().synchronize(),
    "event": lambda t: torch.cuda.current_stream().record_event().synchronize(),
    "accelerator": lambda t: torch.accelerator.synchronize(),
    "generic stream": lambda t: torch.accelerator.current_stream().synchronize(),
}


@pytest.mark.parametrize("wait", WAITS)
def test_whatever_waits_raises(fill, wait):
    fill(values := zeros(), 101)
    with pytest.raises(ptxguard.OutOfBoundsError):
        WAITS[wait](values)
    assert values.sum().item() == 100


def test_a_wait_in_autograds_thread_raises(fill):
    source = torch.ones(3, requires_grad=True)
    loss = source.cuda().sum()
    fill(zeros(), 101)
    with pytest.raises(ptxguard.OutOfBoundsError):
        loss.backward()


def test_a_wait_in_a_compiled_function_raises(fill):
    compiled = torch.compile(lambda t: t + len((t * 2).tolist()), backend="eager")
    values = zeros()
    assert compiled(values)[0].item() == 100
    fill(values, 101)
    with pytest.raises(ptxguard.OutOfBoundsError):
        compiled(values)
