"""Reads a capture in large chunks and finds the frames in each."""

import io
from collections.abc import Iterator
from itertools import cycle
from typing import NamedTuple

import numpy as np

from oddwire.errors import OddwireError
from oddwire.packets.containers import (
    CONTAINER,
    INTERFACE,
    LONGEST_BLOCK,
    LONGEST_FRAME,
    MOST_INTERFACES,
    UNKNOWN,
    Damage,
    find_frames,
)
from oddwire.packets.layout import FRAME, NO_TIME
from oddwire.packets.memory import Bytes, Record, Records

CHUNK_SIZE = 1 << 20
MOST_FRAMES = 1 << 14

DAMAGE = {
    Damage.NOT_A_CAPTURE: "its file header is not that of pcap or pcapng",
    Damage.FRAME_TOO_LONG: f"a frame claims more than the limit of {LONGEST_FRAME >> 20} MiB",
    Damage.BLOCK_TOO_LONG: f"a block claims more than the limit of {LONGEST_BLOCK >> 20} MiB",
    Damage.BAD_BLOCK_LENGTH: "a block's length is impossible",
    Damage.TOO_MANY_INTERFACES: f"a section has more than the limit of {MOST_INTERFACES:,} interfaces",
    Damage.UNKNOWN_VERSION: "a section is in an unknown version of pcapng",
}


class Chunk(NamedTuple):
    data: Bytes
    frames: Records


class Framer:
    """A chunk's frames last until the next chunk, and its data until `buffers` - 1 more have been yielded."""

    def __init__(self, buffers: int = 1, chunk_size: int = CHUNK_SIZE) -> None:
        self._chunk_size = chunk_size
        self._buffers = cycle([np.empty(LONGEST_BLOCK + chunk_size, np.uint8) for _ in range(buffers)])
        self._data = next(self._buffers)
        self._frames = np.empty(MOST_FRAMES, FRAME)
        self._interfaces = np.zeros(MOST_INTERFACES, INTERFACE)
        self._containers = np.zeros(1, CONTAINER)
        self.totals: Record = self._containers[0]
        self.totals["time"] = self.totals["first_seen"] = self.totals["last_seen"] = NO_TIME
        self.unread = 0
        """Bytes at the end of the latest stream that made no whole record."""
        self._position = 0

    def chunks(self, stream: io.RawIOBase, name: str) -> Iterator[Chunk]:
        self.totals["format"], self.totals["damage"] = UNKNOWN, Damage.NONE
        self.unread = self._position = 0
        yield from self.more(stream, name)

    def more(self, stream: io.RawIOBase, name: str) -> Iterator[Chunk]:
        """Go on with the latest stream, which may have grown."""
        end, position = self.unread, self._position
        while received := stream.readinto(self._data[end : end + self._chunk_size].data):
            data, at, end = self._data, 0, end + received
            while True:
                at = find_frames(data, at, end, self._containers, self._interfaces, self._frames)
                if damage := int(self.totals["damage"]):
                    raise OddwireError(f"{name} is damaged at byte {position + at:,}: {DAMAGE[Damage(damage)]}")
                count = self.totals["frame_count"]
                if count:
                    yield Chunk(data, self._frames[:count])
                    self._data = next(self._buffers) if self._data is data else self._data
                if count < MOST_FRAMES:
                    break
            if at:
                self._data[: end - at] = data[at:end]
                end, position = end - at, position + at
        self.unread, self._position = end, position
