"""Streams an input as bounded chunks of whole lines, which remember where they came from."""

from bisect import bisect_right
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from oddwire.readers.contract import Ledger, Reading
from oddwire.readers.inputs import HEAD_SIZE, Input, Stream

Key = TypeVar("Key")

CHUNK_SIZE = 8 << 20
LONGEST_LINE = 1 << 20
COUNTING_BLOCK = 1 << 18  # fits the processor's cache
FIRST_LINES = 60
UTF16 = (BOM_UTF16_LE, BOM_UTF16_BE)
TOO_LONG = "line_too_long"
CUT_OFF = "cut_off_last_line"


class Origin(NamedTuple):
    start: int
    """The index in the chunk of the first line that came from here."""
    name: str
    line: int


@dataclass(frozen=True)
class Chunk:
    data: bytes
    """Whole lines, each with its line feed."""
    size: int
    """In lines."""
    origins: tuple[Origin, ...]
    unended: tuple[int, ...] = ()
    """The lines that ended a file with no line feed, and so may be cut off."""

    def where(self, index: int) -> str:
        origin = self.origins[bisect_right(self.origins, index, key=lambda origin: origin.start) - 1]
        return f"{origin.name}:{origin.line + index - origin.start}"

    def lines(self) -> pl.Series:
        return pl.read_lines(text_of(self.data).encode() if not self.data.isascii() else self.data).to_series()

    def split(self, offsets: Iterable[int]) -> Iterator["Chunk"]:
        """Cut one file's chunk at these starts of lines. Empty parts are left out."""
        ((_, name, line),) = self.origins
        start = 0
        for end in (*offsets, len(self.data)):
            if data := self.data[start:end]:
                size = self.size if data is self.data else count_byte(data, b"\n")
                unended = (size - 1,) if self.unended and end == len(self.data) else ()
                yield Chunk(data, size, (Origin(0, name, line),), unended)
                start, line = end, line + size


def text_of(data: bytes) -> str:
    return data.decode(errors="replace")


def head_lines(head: bytes) -> list[str]:
    """Give the lines of a file's head, empty ones too, but not one that the head's end cut."""
    if head.startswith(UTF16):  # its names would be recognised, but none of its values
        return [""]
    lines = text_of(head.removeprefix(BOM_UTF8)).split("\r" if _ends_lines_with_returns(head) else "\n")
    return [line.removesuffix("\r") for line in (lines[:-1] if len(head) >= HEAD_SIZE and lines[1:] else lines)]


def _ends_lines_with_returns(head: bytes | bytearray) -> bool:
    """As Excel for Mac does."""
    return b"\n" not in head and b"\r" in head.rstrip(b"\r")


def mostly(pattern: str, head: bytes) -> bool:
    """Whether a third of the first lines match: more than a manual quotes, and fewer than junk can spoil."""
    lines = pl.Series([*islice(filter(str.strip, head_lines(head)), FIRST_LINES)], dtype=pl.String)
    return 3 * lines.str.contains(pattern).sum() >= len(lines) > 0


def count_byte(data: bytes, byte: bytes) -> int:
    """Count several times faster than `bytes.count`."""
    values = np.frombuffer(data, np.uint8)
    blocks = (values[start : start + COUNTING_BLOCK] for start in range(0, len(values), COUNTING_BLOCK))
    return sum(int(np.count_nonzero(block == byte[0])) for block in blocks)


def chunks(source: Input, reading: Reading, skip_lines: int = 0) -> Iterator[Chunk]:
    """Read all but the first `skip_lines`. A line that is too long, or that compression cut, is counted and emptied."""
    line = 1
    with reading.open(source) as stream:
        for block in _blocks(stream):
            data = block.removeprefix(BOM_UTF8) if line == 1 else block
            while line <= skip_lines and data:
                data, line = data.partition(b"\n")[2], line + 1
            if not data:
                continue
            unended = not data.endswith(b"\n")
            if unended and stream.cut_off:
                _lose(reading.ledger, CUT_OFF, f"{source.name}:{line}")
                break
            data = _without_long_lines(data + b"\n" if unended else data, Origin(0, source.name, line), reading.ledger)
            size = count_byte(data, b"\n")
            yield Chunk(data, size, (Origin(0, source.name, line),), (size - 1,) if unended else ())
            line += size


def _blocks(stream: Stream) -> Iterator[bytes]:
    """Yield whole lines, then whatever follows the last line feed. Of an endless line, only the start is kept."""
    buffer, rest = bytearray(min(HEAD_SIZE, CHUNK_SIZE)), b""
    returns: bool | None = None
    while size := stream.readinto(buffer):
        returns = _ends_lines_with_returns(buffer[:size]) if returns is None else returns
        if returns:
            buffer = buffer.replace(b"\r", b"\n")
        view = memoryview(buffer)
        if end := buffer.rfind(b"\n", 0, size) + 1:
            yield b"".join((rest, view[:end]))
            rest = b""
        rest = b"".join((rest, view[end:size]))[: LONGEST_LINE + 1]
        if size == len(buffer) < CHUNK_SIZE:  # only now, since most files of a large tree are small
            buffer = bytearray(min(16 * size, CHUNK_SIZE))
    yield rest


def _without_long_lines(data: bytes, origin: Origin, ledger: Ledger) -> bytes:
    start = 0
    while len(data) - start > LONGEST_LINE:
        end = data.rfind(b"\n", start, start + LONGEST_LINE + 1)
        if end < 0:
            line = origin.line + data.count(b"\n", 0, start)
            _lose(ledger, TOO_LONG, f"{origin.name}:{line}")
            data, end = data[:start] + data[data.index(b"\n", start) :], start
        start = end + 1
    return data


def _lose(ledger: Ledger, reason: str, where: str) -> None:
    ledger.records += 1
    ledger.skip(reason, 1, where)


def gathered(
    parts: Iterable[tuple[Key, Chunk]], lane_of: Callable[[Key], object] = lambda key: key
) -> Iterator[tuple[Key, Chunk]]:
    """Join small chunks that have the same key, since a call to Polars costs as much as thousands of lines.

    The chunks of one lane keep their order.
    """
    waiting: dict[object, tuple[Key, list[Chunk]]] = {}
    size = 0
    for key, chunk in parts:
        earlier, group = waiting.setdefault(lane := lane_of(key), (key, []))
        if earlier != key:
            yield earlier, _joined(group)
            waiting[lane] = key, (group := [])
        group.append(chunk)
        size += len(chunk.data)
        if size >= CHUNK_SIZE // 2:
            yield from ((key, _joined(group)) for key, group in waiting.values())
            waiting, size = {}, 0
    yield from ((key, _joined(group)) for key, group in waiting.values())


def _joined(group: Sequence[Chunk]) -> Chunk:
    origins: list[Origin] = []
    unended: list[int] = []
    size = 0
    for chunk in group:
        origins += (origin._replace(start=origin.start + size) for origin in chunk.origins)
        unended += (index + size for index in chunk.unended)
        size += chunk.size
    return Chunk(b"".join(chunk.data for chunk in group), size, tuple(origins), tuple(unended))
