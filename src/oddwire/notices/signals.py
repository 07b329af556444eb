"""The command line lets SIGPIPE end the process, as `head` expects. A peer that hangs up must not."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_sigpipe() -> Iterator[None]:
    """The threads that are started within, and theirs, get an error in place of the signal."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGPIPE])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
