"""Lets the user's code see what it would under NVRTC, which has no host compiler and no C library.

The headers of CuPy and NVIDIA must still see clang, so the macros are renamed in the user's text.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

_COMPILER_MACRO = (
    r"__CUDACC_RTC_\w+|__CUDA_FTZ|__CUDA_PREC_DIV|__CUDA_PREC_SQRT"
    r"|__(?:USE_FAST_MATH|NVCC|NVPTX|clang\w*|GNU[CG]\w*|llvm|linux|unix|x86_64|aarch64)__"
)
_MATH_CONSTANT = r"M_(?:E|LOG2E|LOG10E|LN2|LN10|PI|PI_[24]|[12]_PI|2_SQRTPI|SQRT2|SQRT1_2)\b"
_PREFIX = "__ptxguard_nvrtc_"
# What these ask for is so without them, or only changes how long NVRTC takes.
_IMPLIED_FLAG = re.compile(
    r"--?(default-device|device-as-default-execution-space|device-int128|minimal|pch|no-cache"
    r"|no-source-include|builtin-(move-forward|initializer-list)=\w+)"
)
# An error, with the line and the mark under it, whose first note is in a header of the C library.
_CLASH = re.compile(
    r": error: .*\n *\d+ \| (.*)\n *\| ([ ~]*)\^.*\n(?:(?!.*: (?:error|note): ).*\n)*"
    r"(?!.*python-\w+\.cu:).*: note: (?:previous de|expanded from macro)"
)


def own_headers(headers: Mapping[Path, str]) -> dict[Path, str]:
    """A key holds no path of the toolkit, so its headers are told by their copyright."""
    return {
        path: text
        for path, text in headers.items()
        if "cupy/_core/include/" not in str(path) and "nvidia corporation" not in text.lower()
    }


class View:
    """`texts` are the user's source and headers."""

    def __init__(self, texts: Iterable[str], flags: Sequence[str]) -> None:
        text, self._flags = "\n".join(texts), flags
        version = "" if "cuda.h" in text else "|CUDA_VERSION"
        self._macro = re.compile(rf"(?:\b|(?<=-D))(?:{_COMPILER_MACRO}{version})\b")
        asked = rf"(?:#\s*ifn?def\s|\bdefined\b|-D)[\s(]*({_MATH_CONSTANT})"
        # What the C library declares, and the user's code means to declare itself.
        self._hidden = set(re.findall(asked, " ".join([text, *flags])))
        self.differs_from_nvcc = bool(self._hidden or self._macro.search(text))

    def rename(self, text: str) -> str:
        return self._macro.sub(rf"{_PREFIX}\g<0>", text)

    def hide_clashes(self, log: str) -> bool:
        """Whether clang's errors show any more names to hide."""
        found = (re.match(r"\w+", line[len(indent) :]) for line, indent in _CLASH.findall(log))
        names = {name[0] for name in found if name and name[0][0] != "_"} - self._hidden
        self._hidden |= names
        return bool(names)

    def _has(self, flag: str) -> bool:
        return any(each.lstrip("-") == flag for each in self._flags)

    def flags(self) -> list[str]:
        is_fast = self._has("use_fast_math")
        macros = {
            "__CUDACC_RTC__": 1,
            "__CUDACC_RTC_BUILTIN_VECTOR_TYPES__": 1,
            "__CUDA_FTZ": self._has("ftz=true"),
            "__CUDA_PREC_DIV": not (is_fast or self._has("prec-div=false")),
            "__CUDA_PREC_SQRT": not (is_fast or self._has("prec-sqrt=false")),
            "__USE_FAST_MATH__": is_fast,
            **({"__CUDACC_RTC_INT128__": 1} if self._has("device-int128") else {}),
        }
        return [
            *(f"-D{_PREFIX}{name}={value:d}" for name, value in macros.items()),
            *(
                self.rename(flag) if flag.startswith("-D") else flag
                for flag in self._flags
                if not _IMPLIED_FLAG.fullmatch(flag)
            ),
            # The library's are renamed, so that the user's symbols keep their names.
            *(f"-D{name}=__ptxguard_host_{name}" for name in sorted(self._hidden)),
        ]

    def prologue(self) -> str:
        """Comes after the C library's headers, and before the user's code."""
        if not self._hidden:
            return ""
        lines = ["#include <cstdint>", *(f"#undef {name}" for name in sorted(self._hidden))]
        for flag in self._flags:
            if (given := re.fullmatch(r"-D(\w+)=(.*)", flag)) and given[1] in self._hidden:
                lines.append(f"#define {given[1]} {given[2]}")
        return "\n".join([*lines, ""])
