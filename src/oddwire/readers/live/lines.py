"""A log on standard input."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import closing
from threading import Event
from typing import Any

from oddwire.errors import OddwireError
from oddwire.readers.ahead import ahead
from oddwire.readers.contract import Format, Reading
from oddwire.readers.formats import format_of
from oddwire.readers.inputs import HEAD_SIZE, STANDARD_INPUT, Input, Stream
from oddwire.readers.live.contract import TICK, Delivery, Position
from oddwire.readers.live.growing import IS_NOT_LINES, SLICE_SIZE, Cutter, first_row, header_after
from oddwire.readers.live.slices import REFUSED_LINES, Slices, time_of
from oddwire.readers.reader import why_unknown
from oddwire.records.inspection import Inspection
from oddwire.records.tables import joined

READ_SIZE = 1 << 16


class PipedLines:
    def __init__(self, stream: Stream, name: str, reading: Reading) -> None:
        self._stream, self.name, self._slices = stream, name, Slices(reading, {})
        self._lost = 0

    def deliveries(self, resume: Position, stop: Event) -> Iterator[Delivery]:
        kind: Format | None = None
        header = head = b""
        notes: dict[str, Any] = {}
        for lines, behind in self._lines(stop):
            if not kind:
                kind, header, lines = self._recognised(header + lines)
            if not (kind and lines):
                yield Delivery({}, None, {})
                continue
            is_first, head = not head, ((head or header) + lines[:HEAD_SIZE])[:HEAD_SIZE]
            source = Input(None, os.fstat(STANDARD_INPUT), content=header + lines, head=head, notes=notes)
            batch = joined(self._slices.read(kind, [source], self.name))
            if self._slices.refusal and is_first:
                raise OddwireError(f"{self.name} {self._slices.refusal}")
            self._lost += lines.count(b"\n") if self._slices.refusal else 0
            header = header_after(header, lines)
            yield Delivery(batch, time_of(batch), {}, behind, self._slices.tentative)
        if not (kind or stop.is_set() or format_of(header)):
            raise OddwireError(f"{self.name} {why_unknown(header)}")
        yield Delivery(self._slices.finish(), None, {}, tentative={})

    def inspection(self) -> Inspection:
        return self._slices.intake.inspection()

    def lost(self) -> Mapping[str, int]:
        return {REFUSED_LINES: self._lost}

    def _lines(self, stop: Event) -> Iterator[tuple[bytes, bool]]:
        """Yield what has come each tick, or sooner if it fills a slice."""
        cutter, gathered, due = Cutter(), bytearray(), time.monotonic() + TICK
        reads = iter(lambda: self._stream.read(READ_SIZE), b"")
        with closing(ahead(reads, SLICE_SIZE // READ_SIZE, filler=(b"",))) as arriving:
            for data in arriving:
                gathered += data
                if (is_full := len(gathered) >= SLICE_SIZE) or time.monotonic() >= due:
                    yield cutter.cut(bytes(gathered)), is_full
                    gathered, due = bytearray(), time.monotonic() + TICK
                if stop.is_set():
                    break
        yield cutter.cut(bytes(gathered)) + (b"" if stop.is_set() else cutter.finish()), False

    def _recognised(self, lines: bytes) -> tuple[Format | None, bytes, bytes]:
        """Give the format, the header and the rows, or keep all as the header while it is too early to say."""
        kind = format_of(lines[:HEAD_SIZE])
        if IS_NOT_LINES.match(lines):
            raise OddwireError(f"{self.name} is no capture and no log of lines; put such a file in a watched folder")
        if kind and (row := first_row(kind, lines[:HEAD_SIZE])):
            return kind, lines[: row.start()], lines[row.start() :]
        if len(lines) >= HEAD_SIZE:
            raise OddwireError(f"{self.name} {why_unknown(lines)}")
        return None, lines, b""
