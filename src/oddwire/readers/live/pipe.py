"""Standard input: a capture, or the lines of a log."""

import os
from collections.abc import Iterator, Mapping
from contextlib import closing
from threading import Event

from oddwire.errors import OddwireError
from oddwire.readers.ahead import ahead
from oddwire.readers.captures import FILE_HEADER, is_capture
from oddwire.readers.contract import Reading
from oddwire.readers.inputs import STANDARD_INPUT, Input, Stream
from oddwire.readers.intake import Intake
from oddwire.readers.live.contract import Delivery, Position, Source
from oddwire.readers.live.lines import PipedLines
from oddwire.records.inspection import Inspection


class Pipe:
    name = "standard input"

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._source: Source | None = None

    def deliveries(self, resume: Position, stop: Event) -> Iterator[Delivery]:
        with closing(ahead(self._recognised(), 1, filler=(None,))) as waiting:
            while not (source := next(waiting)):
                if stop.is_set():
                    return
                yield Delivery({}, None, {})
        self._source = source
        yield from source.deliveries({}, stop)

    def inspection(self) -> Inspection:
        return (self._source or Intake(self._reading)).inspection()

    def lost(self) -> Mapping[str, int]:
        return self._source.lost() if self._source else {}

    def _recognised(self) -> Iterator[Source | None]:
        stream, head = Stream(Input(None, os.fstat(STANDARD_INPUT)), eager=True), b""
        while len(head) < FILE_HEADER and (more := stream.read(FILE_HEADER)):
            head += more
        if not head:
            raise OddwireError(f"{self.name} is empty")
        stream.put_back(head)
        if is_capture(head):
            from oddwire.readers.live.streaming import PipedCapture

            yield PipedCapture(stream, self.name, self._reading)
        else:
            yield PipedLines(stream, self.name, self._reading)
