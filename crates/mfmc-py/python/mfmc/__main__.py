"""The `mfmc` command."""

import signal
import sys

from . import _native
from ._study import COMMAND


def main() -> int:
    """Runs the command on this process's arguments, and returns its exit status."""
    # Python's handler only sets a flag, which nothing reads while the command runs.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(COMMAND, ["mfmc", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
