"""Lets torch.compile build a model for an H100 on a machine that has none, up to its first run."""

import sys
import types
from unittest import mock

import torch
import triton
from torch._dynamo.device_interface import CudaInterface
from torch._inductor import output_code
from torch._inductor.runtime import compile_tasks, static_triton_launcher, triton_heuristics
from torch._subclasses import FakeTensorMode
from triton.backends.nvidia import driver

from ptxguard import _driver

H100 = types.SimpleNamespace(
    **{"name": "NVIDIA H100", "gcnArchName": "", "major": 9, "minor": 0, "warp_size": 32},
    **{"multi_processor_count": 132, "regs_per_multiprocessor": 65536, "total_memory": 1 << 36},
    **{"max_threads_per_multi_processor": 2048, "L2_cache_size": 50 << 20},
)


class Compiled(BaseException):
    pass


def install():
    """It is for good, so a test calls this in a process of its own."""

    def stop(graph, inputs):
        raise Compiled(graph)

    torch._C._ensureCUDADeviceGuardSet()
    nothing = lambda *args, **kwargs: None  # noqa: E731
    replacements = {
        torch.cuda: {
            **dict.fromkeys(["_lazy_init", "set_device", "set_rng_state"], nothing),
            **dict.fromkeys(["current_device", "_exchange_device"], lambda *_: 0),
            "_maybe_exchange_device": lambda _: 0,
            "is_available": lambda: True,
            "device_count": lambda: 1,
            "_get_device_properties": lambda *_: H100,
            "get_rng_state": lambda *_: torch.zeros(1),
        },
        torch.accelerator: {"is_available": lambda: False},
        CudaInterface: dict.fromkeys(
            ["current_device", "exchange_device", "maybe_exchange_device"],
            staticmethod(lambda *_: 0),
        ),
        # Its patterns are traced on real tensors.
        torch._inductor.config: {"use_joint_graph_passes": False, "pattern_matcher": False},
        torch._subclasses.fake_tensor: {"init_gpu_context": nothing},
        driver.CudaDriver: {
            "__init__": lambda self: setattr(self, "launcher_cls", driver.CudaLauncher),
            "is_active": staticmethod(lambda: True),
            "get_current_target": lambda _: triton.backends.compiler.GPUTarget("cuda", 90, 32),
        },
        _driver: {"current_context": lambda: 0},
        static_triton_launcher.StaticallyLaunchedCudaKernel: {
            "C_impl": mock.Mock(_load_kernel=lambda *_: (1, 32, 0))
        },
        output_code.CompiledFxGraph: {"__call__": stop},
    }
    for owner, members in replacements.items():
        for name, value in members.items():
            setattr(owner, name, value)


def kernels_of(function, *shapes):
    """A shape is that of floats, or a list for indices."""
    torch.compiler.reset()
    with FakeTensorMode(allow_non_fake_inputs=True):
        inputs = [
            torch.empty(each, device="cuda", dtype=torch.long if type(each) is list else None)
            for each in shapes
        ]
    try:
        torch.compile(function)(*inputs)
    except Compiled as done:
        members = vars(sys.modules[f"{compile_tasks.__name__}.{done.args[0].cache_key}"]).values()
    return [each for each in members if isinstance(each, triton_heuristics.CachingAutotuner)]
