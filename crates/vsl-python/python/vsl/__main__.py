"""The `vsl` command."""

import os
import shutil
import signal
import sys

from . import _native


def main() -> int:
    """Runs the command in a process that is set up as the Rust binary's would be."""
    # Python's handler only leaves a note for Python code, and none runs until the command ends.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # With a standard stream closed, the ledger could get its number, and the output with it.
    while (spare := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(spare, True)
    os.close(spare)
    return _native.command([_program(), *sys.argv[1:]])


def _program() -> str:
    """What the commands that it suggests should begin with."""
    script = sys.argv[0]
    return "vsl" if __name__ == "__main__" or script == shutil.which("vsl") else script


if __name__ == "__main__":
    sys.exit(main())
