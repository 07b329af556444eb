"""Picks the frames of a capture by the packets that they carry, however those were tunnelled or cut up."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from oddwire.packets import arrow
from oddwire.packets.decoder import decode
from oddwire.packets.fragments import LONGEST_DATAGRAM, MOST_PIECES, PATIENCE, new_fragments
from oddwire.packets.framer import MOST_FRAMES, Chunk, Framer
from oddwire.packets.layout import ARP, FRAME, NO_TIME, PACKET, SKIP_COUNTERS
from oddwire.packets.memory import Records
from oddwire.readers.contract import Reading
from oddwire.readers.inputs import Input
from oddwire.readers.packets import capture_chunks, in_time_order
from oddwire.records.tables import TIME

BATCH_PACKETS = 1 << 18
REMEMBERED = 1 << 21  # frames whose times are at hand
TICK = 2 * PATIENCE // REMEMBERED  # so that a fragment is given up before its time is forgotten
UNUSED = -1


@dataclass(frozen=True)
class Frames:
    captures: Sequence[Input]
    numbers: Records
    """Sorted, and counted through all the captures."""
    link_types: list[int]
    """Of all frames, picked or not."""

    def __iter__(self) -> Iterator[Chunk]:
        first = 0
        for data, frames in _chunks(self.captures):
            start, end = np.searchsorted(self.numbers, [first, first + len(frames)])
            if start < end:
                yield Chunk(data, frames[self.numbers[start:end] - first])
            first += len(frames)


def pick_frames(captures: Sequence[Input], wanted: Callable[[pl.DataFrame], pl.Series]) -> Frames:
    """`wanted` judges a table of packets, which have a time and the ends that a flow has."""
    tracer = _Tracer()
    picked = [table["frame"].filter(wanted(table)) for table in tracer.tables(_chunks(captures))]
    numbers = pl.concat(picked).to_numpy()
    if tracer.datagrams:
        pieces = np.concatenate(tracer.datagrams)
        firsts = np.repeat([frames[0] for frames in tracer.datagrams], [*map(len, tracer.datagrams)])
        while len(more := np.setdiff1d(pieces[np.isin(firsts, numbers)], numbers)):  # a piece may itself be cut up
            numbers = np.concatenate([numbers, more])
    return Frames(captures, np.unique(numbers), sorted(tracer.link_types))


def _chunks(captures: Sequence[Input]) -> Iterator[Chunk]:
    return capture_chunks(Framer(), in_time_order(captures), Reading())


class _Tracer:
    """The decoder hands on a frame's time and nothing else of it, so here each frame's number goes in its place."""

    def __init__(self) -> None:
        self.datagrams: list[Records] = []
        """The frames of each one that came in fragments."""
        self.link_types: set[int] = set()
        self._times, self._count = np.empty(REMEMBERED, np.int64), 0
        self._fragments = new_fragments()
        self._fragments.pieces["time"] = UNUSED
        self._packets = np.empty(MOST_FRAMES + MOST_PIECES + 1, PACKET)
        # With room for one datagram, the decoder returns after each, while its pieces are still on record.
        self._arena = np.empty(LONGEST_DATAGRAM, np.uint8)

    def tables(self, chunks: Iterable[Chunk]) -> Iterator[pl.DataFrame]:
        waiting: list[Records] = []
        size = 0
        for data, frames in chunks:
            waiting += self._decode(Chunk(data, self._numbered(frames)), finishing=False)
            if (size := size + len(frames)) >= BATCH_PACKETS:
                yield self._table(waiting)
                waiting, size = [], 0
        last = self._decode(Chunk(np.empty(0, np.uint8), np.empty(0, FRAME)), finishing=True)
        yield self._table([*waiting, *last])

    def _numbered(self, frames: Records) -> Records:
        numbers, numbered = np.arange(self._count, self._count + len(frames)), frames.copy()
        self._times[numbers % REMEMBERED], numbered["time"] = frames["time"], numbers * TICK
        self._count += len(frames)
        self.link_types.update(np.unique(frames["link_type"]).tolist())
        return numbered

    def _decode(self, chunk: Chunk, finishing: bool) -> Iterator[Records]:
        (data, frames), fragments, unfinished = chunk, self._fragments, True
        skipped, pieces = np.zeros(SKIP_COUNTERS, np.int64), fragments.pieces["time"]
        while unfinished:
            read, made, unfinished = decode(data, frames, finishing, fragments, self._arena, self._packets, skipped)
            frames = frames[read:]
            for place in np.flatnonzero((fragments.datagrams["piece_count"] == 0) & (pieces[:, 0] != UNUSED)):
                self.datagrams.append(pieces[place][pieces[place] >= pieces[place, 0]] // TICK)
                pieces[place] = UNUSED
            yield self._packets[:made].view(np.uint8).copy()  # records are copied field by field, bytes at once

    def _table(self, parts: list[Records]) -> pl.DataFrame:
        packets = np.concatenate(parts).view(PACKET)
        numbers, proto = packets["time"] // TICK, packets["proto"].astype(np.int32)
        times = self._times[numbers % REMEMBERED]
        columns = {
            "frame": pl.Series(numbers),
            "time": arrow.numbers(times, times != NO_TIME).cast(TIME),
            "proto": arrow.numbers(proto, proto != ARP),
        }
        for side in ("src", "dst"):
            columns[f"{side}_ip"] = arrow.addresses(packets["version"], packets[f"{side}_high"], packets[f"{side}_low"])
            columns[f"{side}_port"] = pl.Series(packets[f"{side}_port"].astype(np.int32))
        return pl.DataFrame(columns)
