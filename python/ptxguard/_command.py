"""What pip puts on PATH as `ptxguard`. The real one finds the plugin from where it lies."""

import os
import signal
import sys

from ptxguard import _library


def main() -> None:
    program = _library.root() / "bin" / "ptxguard"
    # Python ignores these, which a program that it starts would inherit.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execv(program, [str(program), *sys.argv[1:]])
    except OSError as problem:
        sys.exit(f"ptxguard: error: cannot run {program}: {problem.strerror}")
