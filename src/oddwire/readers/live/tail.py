"""One log, read from whichever of its copies has more."""

import time
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

from oddwire.errors import OddwireError
from oddwire.readers.inputs import HEAD_SIZE, Input, Stream, state_of
from oddwire.readers.live.catalogue import Entry
from oddwire.readers.live.growing import SLICE_SIZE, Cutter, header_after

# A last line with no line feed may be half written. After so many seconds it is taken as it is.
PATIENCE, PATIENCE_WHEN_FOLLOWING = 60, 3600


class Tail:
    def __init__(
        self,
        offset: int = 0,
        header: bytes | None = None,
        size: int = -1,
        name: str = "",
        notes: Mapping[str, Any] | None = None,
    ) -> None:
        """`header` is None while it is the file's first. `size` is that of a copy that is read to its end.

        `name` is the first that it had, until another log takes it over.
        """
        self.offset, self.header, self.size, self.name, self.notes = offset, header, size, name, dict(notes or {})
        self._is_refused = False
        self.time: datetime | None = None
        self.has_flows = False
        self.lines = 0
        """In the last slice."""
        self.entry: Entry | None = None
        """The copy that has more to read."""
        self._spent: set[object] = set()
        self._stream: Stream | None = None
        self._head, self._cutter = b"", Cutter()

    def place(self) -> tuple[object, ...]:
        return self.offset, self.header, self.size, self.name, dict(self.notes)

    @property
    def is_unended(self) -> bool:
        """Whether the last slice left half a line."""
        return not self._stream and bool(self._cutter.rest)

    def choose(self, copies: list[Entry]) -> None:
        self._spent &= {state_of(copy.source) for copy in copies}
        if not (self._stream or self._is_refused):
            fresh = (one for one in copies if one.source.size != self.size and state_of(one.source) not in self._spent)
            self.entry = next(fresh, None)

    def slice(self, entry: Entry, follow: bool) -> Input | None:
        """Give the next lines under their header, or None if there are none just now."""
        header = entry.beginning[: entry.header_size] if self.header is None else self.header
        try:
            lines = self._lines(entry, PATIENCE_WHEN_FOLLOWING if follow else PATIENCE)
        except OddwireError:
            self.leave(entry)
            raise
        self.lines = lines.count(b"\n")
        head, self._head = self._head, self._head if self._stream else b""
        if (following := header_after(header, lines)) != header:
            self.header = following
        return replace(entry.source, content=header + lines, head=head, notes=self.notes) if lines else None

    def put_off(self, entry: Entry) -> None:
        """Leave it unread, for a start with other options. While it is short, more lines may yet explain it."""
        self.offset, self.header, self.size, self._is_refused = 0, None, -1, entry.source.status.st_size >= HEAD_SIZE
        self.leave(entry)

    def leave(self, entry: Entry) -> None:
        if self._stream:
            self._stream.close()
        self._stream = self.entry = None
        self._spent.add(state_of(entry.source))

    def _lines(self, entry: Entry, patience: float) -> bytes:
        if not self._stream:
            self._stream, self._cutter = Stream(entry.source), Cutter(taken=max(self.offset, entry.header_size))
            self._head = self._stream.read(HEAD_SIZE)
            # Its name may have passed to another file since it was listed.
            if not self._head.startswith(entry.beginning):
                self._stream.close()
                self._stream = self.entry = None
                return b""
            self._stream.put_back(self._head)
            self._stream.skip(self._cutter.taken)
        lines = self._cutter.cut(data := self._stream.read(SLICE_SIZE))
        if len(data) < SLICE_SIZE:
            if not self._stream.cut_off and time.time() - entry.source.status.st_mtime > patience:
                lines += self._cutter.finish()
            if not (self._cutter.rest or self._stream.cut_off):
                self.size = entry.source.status.st_size
            self.leave(entry)
        self.offset = self._cutter.taken
        return lines
