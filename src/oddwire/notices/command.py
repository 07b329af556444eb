"""Runs a command for each notice. The traffic's text reaches it on standard input alone, and through no shell."""

import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen, TimeoutExpired

from oddwire.notices.contract import DeliveryError, Sender
from oddwire.notices.outbox import Notice

PATIENCE = 30  # seconds: a script that fails on one incident must not hold up the rest


class Command(Sender):
    def __init__(self, arguments: Sequence[str], folder: Path, timeout: float) -> None:
        self._arguments, self._folder, self._timeout = arguments, folder, timeout
        self._process: Popen[bytes] | None = None

    def send(self, notice: Notice) -> None:
        with Popen(self._arguments, stdin=PIPE, stdout=DEVNULL, cwd=self._folder, start_new_session=True) as process:
            self._process = process
            try:
                process.communicate(f"{notice.line}\n".encode(), self._timeout)
            except TimeoutExpired:
                self.abandon()
                raise DeliveryError(f"it was ended after {self._timeout:g} s", PATIENCE) from None
        if process.returncode:
            raise DeliveryError(f"it exited with status {process.returncode}", PATIENCE)

    def abandon(self) -> None:
        if self._process and self._process.returncode is None:
            with suppress(OSError):
                if sys.platform == "win32":
                    self._process.kill()
                else:
                    os.killpg(self._process.pid, signal.SIGKILL)
