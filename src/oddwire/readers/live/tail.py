"""One log, read from whichever of its copies has more."""

import time
from dataclasses import replace
from datetime import datetime

from oddwire.errors import OddwireError
from oddwire.readers.inputs import Input, Stream, state_of
from oddwire.readers.live.catalogue import Entry
from oddwire.readers.live.growing import SLICE_SIZE, Cutter, header_after

# A last line with no line feed may be half written. After so many seconds it is taken as it is.
PATIENCE, PATIENCE_WHEN_FOLLOWING = 60, 3600


class Tail:
    def __init__(self, offset: int = 0, header: bytes | None = None, size: int = -1) -> None:
        """`header` is None while it is the file's first. `size` is that of a copy that is read to its end."""
        self.offset, self.header, self.size = offset, header, size
        self.time: datetime | None = None
        self.has_flows = False
        self.entry: Entry | None = None
        """The copy that has more to read."""
        self._spent: set[object] = set()
        self._stream: Stream | None = None

    def choose(self, copies: list[Entry]) -> None:
        self._spent &= {state_of(copy.source) for copy in copies}
        if not self._stream:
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
        if (following := header_after(header, lines)) != header:
            self.header = following
        return replace(entry.source, content=header + lines) if lines else None

    def leave(self, entry: Entry) -> None:
        if self._stream:
            self._stream.close()
        self._stream = self.entry = None
        self._spent.add(state_of(entry.source))

    def _lines(self, entry: Entry, patience: float) -> bytes:
        if not self._stream:
            self._stream, self._cutter = Stream(entry.source), Cutter(taken=max(self.offset, entry.header_size))
            # Its name may have passed to another file since it was listed.
            if self._stream.read(len(entry.beginning)) != entry.beginning:
                self._stream.close()
                self._stream = self.entry = None
                return b""
            self._stream.put_back(entry.beginning)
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
