"""Where ptxguard enters numba-cuda-mlir's compiler, cache, launcher and driver."""

import dataclasses
import threading
from typing import Any

from cuda.bindings.nvjitlink import nvJitLinkError
from numba_cuda_mlir import caching, descriptor, mlir_lowering, mlir_optimization
from numba_cuda_mlir._mlir import ir
from numba_cuda_mlir.lowering import numpy as arrays
from numba_cuda_mlir.lowering_utilities import context
from numba_cuda_mlir.numba_cuda.core import inline_closurecall
from numba_cuda_mlir.numba_cuda.cudadrv import devicearray, driver, libs

from ptxguard import _hooks, _settings
from ptxguard._errors import UnguardableError
from ptxguard._hooks import Function
from ptxguard.frontends.jit import inlining, waits
from ptxguard.frontends.jit.verdict import Verdict, cache_key
from ptxguard.frontends.mlir import indexing, launch, lowering, translation
from ptxguard.frontends.mlir.language import MLIR


class _Compiling(threading.local):
    """The kernel that this thread is generating guarded code for."""

    kernel: launch.Guarded | None = None


_compiling = _Compiling()


def _copy_of(module: Any) -> Any:
    with context.get_context():
        copy = ir.Module.create(module.operation.location)
        for name in module.operation.attributes:
            copy.operation.attributes[name] = module.operation.attributes[name]
        for operation in module.body.operations:
            operation.operation.clone(ir.InsertionPoint(copy.body))
    return copy


def _optimize_guarded(stock: Function, result: Any, kernel: launch.Guarded) -> None:
    """Works on a copy, so that the stock way is still open if this one fails."""
    mlir_lowering.get_mlir_module_str(result.metadata)
    metadata = dict(result.metadata)
    metadata["mlir_module"] = _copy_of(metadata["mlir_module"])
    # The path of link-time optimisation takes no PTX.
    plan = metadata["link_plan"]
    metadata["link_plan"] = dataclasses.replace(plan, compile_new_inputs_as_ltoir=False)
    _compiling.kernel = kernel
    try:
        stock(result._replace(metadata=metadata))
    except nvJitLinkError as problem:
        raise UnguardableError(f"its guarded PTX does not link: {problem}") from None
    finally:
        _compiling.kernel = None
    result.metadata.update(metadata)


def _optimize(stock: Function, result: Any) -> None:
    options, function = result.metadata["targetoptions"], result.fndesc
    # `_compile_output` is set by cuda.compile, whose code somebody else launches.
    if _settings.current is None or options.get("device") or options.get("_compile_output"):
        stock(result)
        return
    place = result.metadata[lowering.DEFINITION]
    verdict = Verdict(function.qualname.rpartition(".")[2], place, _settings.current)
    kernel = launch.Guarded(verdict, launch.find_parameters(function.args, function.argtypes))
    try:
        _optimize_guarded(stock, result, kernel)
    except UnguardableError as reason:
        verdict.refuse(reason)
        stock(result)
    result.metadata["ptxguard"] = kernel
    verdict.warn(MLIR)


def _has_llvm_7(stock: Function, capability: str) -> bool:
    """The other translator writes IR of a later LLVM than ptxguard's."""
    return bool(_compiling.kernel or stock(capability))


def _generate(stock: Function, module: Any, options: dict[str, Any], **outputs: bool) -> Any:
    if not (kernel := _compiling.kernel) or outputs:
        return stock(module, options, **outputs)
    with_lines = {**options, "debug": False, "lineinfo": True}
    text = translation.to_llvm(
        module, lambda numbered: stock(numbered, with_lines, gen_llvmir=True), kernel.parameters
    )
    return kernel.verdict.compile(
        [text],
        MLIR,
        arch=options["chip"],
        opt_level=int(options.get("opt_level", 3)),
        libdevice=libs.get_libdevice(),
        fastmath=bool(options.get("fastmath")),
    ).encode()


def _store(stock: Function, cache: Any, result: Any) -> Any:
    payload = stock(cache, result)
    kernel = result.metadata.get("ptxguard")
    return {**payload, "ptxguard": kernel} if kernel else payload


def _load(stock: Function, cache: Any, target: Any, payload: dict[str, Any]) -> Any:
    result = stock(cache, target, payload)
    if result and (kernel := payload.get("ptxguard")):
        result.metadata["ptxguard"] = kernel
        kernel.verdict.warn(MLIR)
    return result


def attach() -> None:
    waits.report_after_those_of(driver, devicearray.DeviceNDArray)
    inlining.attach(inline_closurecall, MLIR)
    lower = mlir_lowering.MLIRLower
    _hooks.wrap(lower, "lower_inst", lowering.lower_statement)
    _hooks.wrap(lower, "store_var", lowering.store_variable)
    _hooks.wrap(lower, "lower_array_literal", lowering.copy_host_array)
    _hooks.wrap(lower, "lower_captured_array_to_memref", lowering.refer_to_device_array)
    _hooks.wrap(lower, "lower_inst", indexing.lower_statement)
    _hooks.wrap(arrays, "_normalize_negative_index", indexing.normalize_index)
    _hooks.wrap(mlir_lowering, "get_mlir_module_str", lowering.print_module)
    _hooks.wrap(mlir_optimization, "optimize", _optimize)
    _hooks.wrap(mlir_optimization, "_needs_llvm70_path", _has_llvm_7)
    _hooks.wrap(mlir_optimization, "_call_llvm70_capi", _generate)
    _hooks.wrap(caching.MLIRCache, "_index_key", cache_key)
    _hooks.wrap(caching.MLIRCacheImpl, "reduce", _store)
    _hooks.wrap(caching.MLIRCacheImpl, "rebuild", _load)
    # A misfit in any stage of a compilation has to start it anew.
    _hooks.wrap(descriptor.MLIRDispatcher, "compile", lambda stock, *a, **k: stock(*a, **k))
    launch.intercept(descriptor._ArgMarshaller)
