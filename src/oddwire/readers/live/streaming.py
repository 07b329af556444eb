"""Reads a capture from a pipe: each packet at once if they come slowly, and large chunks if they come fast."""

import io
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from threading import Event
from typing import Any

from oddwire.packets.framer import CHUNK_SIZE, Chunk
from oddwire.readers.contract import Reading
from oddwire.readers.inputs import STANDARD_INPUT, Stream
from oddwire.readers.live.contract import Delivery, Position
from oddwire.readers.live.metering import Mark, Metering
from oddwire.records.inspection import Inspection

# Each chunk has a fixed cost, so after a short read let some gather.
SHORTEST_WAIT, LONGEST_WAIT = 0.0002, 0.02
TRICKLE = 1 << 15  # bytes: half of the smallest pipe


def enlarge(pipe: int) -> None:
    """A chunk's size is also the most that Linux allows a pipe by default."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):  # it may be no pipe
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, CHUNK_SIZE)


class Arriving(io.RawIOBase):
    """Gives whatever has come, and ends at `stop`."""

    def __init__(self, take: Callable[[memoryview], int | None], stop: Event) -> None:
        self._take, self._stop, self._wait = take, stop, 0.0
        self.behind = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self._wait:
            time.sleep(self._wait)
        size = 0 if self._stop.is_set() else self._take(buffer) or 0
        self.behind = size >= CHUNK_SIZE // 2
        if size < TRICKLE:
            self._wait = min(2 * self._wait + SHORTEST_WAIT, LONGEST_WAIT)
        else:
            self._wait = 0 if self.behind else SHORTEST_WAIT
        return size


def streamed(metering: Metering, stream: Arriving, name: str, stop: Event) -> Iterator[Chunk | Mark]:
    for chunk in metering.framer.chunks(stream, name):
        yield chunk
        yield Mark({}, stream.behind)
    if metering.framer.unread and not stop.is_set():
        metering.notes.warnings.append(f"{name} is cut off; all that comes before the cut was read")
    yield Mark({}, last=True)


class PipedCapture:
    def __init__(self, stream: Stream, name: str, reading: Reading) -> None:
        self._stream, self.name, self._metering = stream, name, Metering(reading)
        enlarge(STANDARD_INPUT)

    def deliveries(self, resume: Position, stop: Event) -> Iterator[Delivery]:
        feed = streamed(self._metering, Arriving(self._stream.readinto, stop), self.name, stop)
        return self._metering.deliveries(feed, {}, stop)

    def inspection(self) -> Inspection:
        return self._metering.inspection(files=1)

    def lost(self) -> Mapping[str, int]:
        return {}
