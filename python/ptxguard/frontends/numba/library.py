"""A Numba code library whose PTX comes from ptxguard in place of libNVVM."""

import sys
from typing import Any

from cuda.bindings.nvjitlink import nvJitLinkError
from numba.cuda.codegen import CUDACodeLibrary
from numba.cuda.core import config
from numba.cuda.cuda_paths import get_cuda_paths
from numba.cuda.cudadrv import driver, nvvm

from ptxguard._errors import UnguardableError
from ptxguard._places import Place
from ptxguard.frontends.jit.verdict import Verdict
from ptxguard.frontends.numba import captures, lowering, void_calls
from ptxguard.frontends.numba.language import NUMBA

# The pickles in Numba's disk cache may name this module by its first name.
sys.modules["ptxguard._numba.library"] = sys.modules[__name__]


class GuardedLibrary(CUDACodeLibrary):
    verdict: Verdict
    _lto: bool

    @classmethod
    def adopt(cls, library: Any, name: str, place: Place, settings: tuple[str, ...]) -> None:
        """Makes one of a stock library that has generated no code yet."""
        verdict = Verdict(name, place, settings, library._lto)
        verdict.captures_device_arrays = captures.has_unchecked(library)
        library.__class__, library.verdict = cls, verdict
        # The path of link-time optimisation takes no PTX.
        library._lto = False

    @property
    def is_guarded(self) -> bool:
        """A device function is guarded as part of each kernel that calls it."""
        return self._entry_name is not None and not self.verdict.refusal

    def _refuse(self, reason: str) -> None:
        self.verdict.refuse(reason)
        self._lto = self.verdict.wants_lto
        self._ptx_cache.clear()

    def _generate(self, cc: tuple[Any, ...]) -> str:
        # A module appears once for each path of calls to it, and not at all after the disk cache.
        texts = dict.fromkeys(self.llvm_strs) | dict(
            zip(self.llvm_strs, self.modules, strict=False)
        )
        options = self._nvvm_options
        libdevice = get_cuda_paths()["libdevice"].info
        modules = [nvvm.llvm_replace(lowering.annotate(each, text)) for text, each in texts.items()]
        ptx = self.verdict.compile(
            void_calls.drop_results(modules, self.modules, self._linking_files),
            NUMBA,
            arch=f"sm_{''.join(map(str, config.FORCE_CUDA_CC or cc))}",
            opt_level=options.get("opt", 3),
            libdevice=libdevice,
            fastmath=bool(options.get("fastmath")),
        )
        if config.DUMP_ASSEMBLY:
            print(f"ASSEMBLY {self.name}".center(80, "-"), ptx, "=" * 80, sep="\n")
        return ptx

    def get_asm_strs(self, cc: Any = None) -> Any:
        cc = self._ensure_cc(cc)
        if self.is_guarded and cc not in self._ptx_cache:
            try:
                self._ptx_cache[cc] = [self._generate(cc)]
            except UnguardableError as problem:
                self._refuse(str(problem))
        return super().get_asm_strs(cc)

    def get_lto_ptx(self, cc: Any = None) -> Any:
        """Guarded code is linked as PTX, so this is that of the kernel and of what it links."""
        if not (self.is_guarded and self.verdict.wants_lto):
            return super().get_lto_ptx(cc)
        cc = self._ensure_cc(cc)
        linker = driver._Linker(cc=cc)
        self._link_all(linker, cc)
        parts = [each.code for each in linker._object_codes if each.code_type == "ptx"]
        return b"\n".join(part.rstrip(b"\0") for part in parts).decode()

    def get_cubin(self, cc: Any = None) -> Any:
        cc = self._ensure_cc(cc)
        is_new = not self._cubin_cache
        self.get_asm_strs(cc)
        try:
            cubin = super().get_cubin(cc)
        except nvJitLinkError as problem:
            if not self.is_guarded:
                raise
            # If the fault is the program's, the stock way fails too, and says why.
            self._refuse(f"its guarded PTX does not link: {problem}")
            cubin = super().get_cubin(cc)
        if is_new:
            self.verdict.warn(NUMBA)
        return cubin

    def _reduce_states(self) -> dict[str, Any]:
        return {**super()._reduce_states(), "verdict": self.verdict}

    @classmethod
    def _rebuild(cls, verdict: Verdict, **states: Any) -> Any:
        library = super()._rebuild(**states)
        library.verdict = verdict
        verdict.warn(NUMBA)
        return library
