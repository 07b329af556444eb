"""Notes and progress, on standard error."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from oddwire.errors import printable

QUIET_SECONDS = 0.5  # short work shows no bar


def note(text: str) -> None:
    print(printable(text), file=sys.stderr)


class NoteHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):  # a sensor outlives a full disk
            note(record.getMessage())


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int | None], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress
    from rich.console import Console

    columns = (progress.BarColumn(), progress.DownloadColumn(), progress.TransferSpeedColumn())
    bar = progress.Progress(
        "Reading",
        *columns,
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    task = bar.add_task("", total=None)
    first_call: list[float] = []

    def advance(done: int, total: int | None) -> None:
        first_call[:] = first_call or [time.monotonic()]
        bar.update(task, completed=done, total=total)
        if time.monotonic() - first_call[0] > QUIET_SECONDS:
            bar.start()

    try:
        yield advance
    finally:
        bar.stop()
