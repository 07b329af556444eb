"""Appends notices to a file, each exactly once: its place is noted first, and looked at if the outcome is unknown."""

import glob
import os
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from xopen import xopen

from oddwire.notices.contract import Sender
from oddwire.notices.outbox import Mark, Notice, Notices
from oddwire.outputs.files import check_output
from oddwire.site.folder import Site

OWNER_AND_GROUP = 0o640
CLOCK_SLACK = 2  # seconds by which a file's time may trail the clock
CHUNK = 1 << 20


class File(Sender):
    def __init__(self, path: Path, site: Site) -> None:
        self._path, self._site = path, site

    def send(self, notice: Notice) -> None:
        path, line = check_output(self._path), f"{notice.line}\n".encode()
        with self._site.reading() as database:
            earlier = Notices(database).mark_of(notice)
        if earlier and any(_holds(copy, earlier, line) for copy in path.parent.glob(f"{glob.escape(path.name)}*")):
            return
        # Opened for each notice, so that rotation needs no signal.
        with open(path, "a+b", buffering=0, opener=partial(os.open, mode=OWNER_AND_GROUP)) as file:
            if earlier:
                file.seek(earlier.offset)
                if (torn := file.read(len(line))) and line.startswith(torn):
                    file.truncate(earlier.offset)
            with self._site.writing() as database:
                Notices(database).mark(notice, Mark(file.seek(0, os.SEEK_END), time.time()))
            written = 0
            try:
                while written < len(line):
                    written += file.write(line[written:])
            except OSError:
                file.truncate(max(0, file.seek(0, os.SEEK_END) - written))
                raise
            os.fsync(file.fileno())


def _holds(path: Path, mark: Mark, line: bytes) -> bool:
    """The file may since have been rotated, and compressed."""
    with suppress(OSError, EOFError):
        if path.is_file() and path.stat().st_mtime >= mark.time - CLOCK_SLACK:
            with xopen(path, "rb", threads=0) as file:
                for start in range(0, mark.offset, CHUNK):
                    file.read(min(CHUNK, mark.offset - start))
                return bool(file.read(len(line)) == line)
    return False
