"""Reads the `// NAME: text` lines by which a CUDA source says how to treat it."""

import re
import shlex
from pathlib import Path


def read(source: Path, name: str) -> list[str]:
    return re.findall(rf"^// {name}: *(.*?) *$", source.read_text(), re.MULTILINE)


def flags(source: Path, name: str = "FLAGS") -> list[str]:
    return [flag for line in read(source, name) for flag in shlex.split(line)]
