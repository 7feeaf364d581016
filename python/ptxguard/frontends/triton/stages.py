"""Takes the place of Triton's stage from LLVM IR to PTX."""

import dataclasses
import re
from collections.abc import Callable
from typing import Any

from triton.backends.nvidia import compiler
from triton.runtime.errors import PTXASError

from ptxguard._compiler import CompileError, compile_modules
from ptxguard._errors import UnguardableError
from ptxguard.frontends.triton import parameters
from ptxguard.frontends.triton.language import TRITON

Stage = Callable[[Any, dict[str, Any]], Any]

# Triton has optimised the IR, and it alone places barriers, shared memory and local arrays. A graph
# keeps its tensors' own bounds, which a look-up would not find.
_SETTINGS = (
    *("optimize=off", "recover=on", "buffers-only=on", "graph-entries=off"),
    *("barriers=off", "unset-read=off", "constants=off", "locals=off", "device-reports=off"),
)
# Every LLVM that ptxguard builds with has this version. Inline PTX may need a later one.
_NEWEST_PTX = 88
# On the hardware that has more, a launch needs an attribute that only Triton knows.
_MOST_SHARED_BYTES = 228 << 10


def _spell(version: int) -> str:
    return f"{version // 10}.{version % 10}"


class Compilation:
    """Leaves `ptxguard` in the metadata of a guarded kernel, or else `ptxguard_refusal`."""

    def __init__(
        self,
        stages: dict[str, Stage],
        backend: Any,
        options: Any,
        settings: tuple[str, ...],
        source: Any,
    ) -> None:
        self._stock = dict(stages)
        self._backend, self._options, self._settings = backend, options, settings
        self._arch = backend.target.arch
        self._source = source
        self._names: dict[str, str] = {}
        self._ir = ""
        stages.update(llir=self._make_llir, ptx=self._make_ptx, cubin=self._make_cubin)

    def _make_llir(self, module: Any, metadata: dict[str, Any]) -> Any:
        self._names = parameters.names_of(self._source, str(module))
        return self._stock["llir"](module, metadata)

    def _guard(self, metadata: dict[str, Any]) -> str:
        if self._options.instrumentation_mode or metadata.get("profile_scratch_size"):
            raise UnguardableError("Triton instruments it too")
        if metadata["shared"] > _MOST_SHARED_BYTES:
            raise UnguardableError("it has oversized shared memory")
        version = compiler.get_ptx_version_from_options(self._options, self._arch)
        settings = (
            *_SETTINGS,
            *self._settings,
            f"arch={compiler.sm_arch_from_capability(self._arch)}",
            f"ptx={_spell(min(version, _NEWEST_PTX))}",
            f"remarks={'on' if 'inttoptr' in self._ir else 'off'}",
            f"fma={'on' if self._options.enable_fp_fusion else 'off'}",
        )
        done = compile_modules([self._ir], settings, TRITON.describe(self._names))
        metadata["name"] = re.findall(r"\.visible \.entry (\w+)", done.ptx)[0]
        metadata["ptxguard"] = {
            "blocks_per_program": self._options.num_ctas,
            "loads_pointers": any(int(each.fields.get("LookedUp", 0)) for each in done.diagnostics),
            "warnings": [
                [each.tagged_message, each.file, each.line]
                for each in done.diagnostics
                if each.severity == "warning"
            ],
        }
        ptx = re.sub(r"\.version \S+", f".version {_spell(version)}", done.ptx, count=1)
        # With this word ptxas would not optimise.
        return re.sub(r"(?m)^(\.target \w+), debug$", r"\1", ptx, count=1)

    def _give_up(self, reason: str, metadata: dict[str, Any]) -> Any:
        metadata.pop("ptxguard", None)
        metadata["ptxguard_refusal"] = reason
        return self._stock["ptx"](self._ir, metadata)

    def _make_ptx(self, ir: str, metadata: dict[str, Any]) -> Any:
        self._ir = ir
        try:
            return self._guard(metadata)
        except (CompileError, UnguardableError, ValueError) as problem:
            if isinstance(problem, CompileError) and problem.is_finding:
                raise
            return self._give_up(str(problem), metadata)

    def _make_cubin(self, ptx: str, metadata: dict[str, Any]) -> Any:
        if "ptxguard" in metadata:
            # ptxas then compiles the entries side by side, to the same code.
            flags = f"--split-compile=3 {self._options.ptx_options or ''}".strip()
            options = dataclasses.replace(self._options, ptx_options=flags)
            try:
                return self._backend.make_cubin(ptx, metadata, options, self._arch)
            except PTXASError:
                ptx = self._give_up("ptxas refuses its checked form", metadata)
        return self._stock["cubin"](ptx, metadata)
