"""Turns messages into columns."""

from typing import NamedTuple

import numpy as np
import polars as pl

from oddwire.packets import arrow
from oddwire.packets.application.messages import NEWLINE, TRAILER
from oddwire.packets.compiler import kernel
from oddwire.packets.layout import NO_TIME
from oddwire.packets.memory import Bytes, Records, be32, copy_bytes
from oddwire.records.tables import SIDES, TIME

MOST_FIELDS = 8
ABSENT = -1


@kernel
def _find(records: Records, rows: Records, content: Bytes, starts: Records, sizes: Records) -> None:
    """Walk back through each message's trailers, so that the first of a repeated field holds."""
    for number in range(len(rows)):
        if rows[number] != ABSENT:
            message = records[rows[number]]
            at = message.end
            while at > message.start:
                trailer = be32(content, at - TRAILER)
                at -= TRAILER + (trailer >> 8)
                starts[trailer & 0xFF, number], sizes[trailer & 0xFF, number] = at, trailer >> 8


@kernel
def _copy(content: Bytes, starts: Records, offsets: Records, text: Bytes) -> None:
    for row in range(len(starts)):
        copy_bytes(text, offsets[row], content, max(starts[row], 0), offsets[row + 1] - offsets[row])


def gather(content: Bytes, starts: Records, sizes: Records) -> tuple[Records, Bytes]:
    """Join pieces of `content`. Return where each starts and the last ends, and the bytes."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    text = np.empty(offsets[-1], np.uint8)
    _copy(content, np.ascontiguousarray(starts), offsets, text)
    return offsets, text


class Fields(NamedTuple):
    content: Bytes
    starts: Records  # by field and row
    sizes: Records

    def column(self, field: int, kind: str = "string") -> pl.Series:
        starts = self.starts[field]
        return arrow.strings(*gather(self.content, starts, self.sizes[field]), starts != ABSENT, kind)

    def lines(self, field: int) -> pl.Series:
        """Read a list, whose items each follow a newline."""
        offsets, text = gather(self.content, self.starts[field], self.sizes[field])
        breaks = np.append(np.flatnonzero(text == NEWLINE), len(text))
        items = breaks - np.arange(len(breaks)), text[text != NEWLINE]
        return arrow.lists_of_strings(np.searchsorted(breaks, offsets), *items, self.starts[field] != ABSENT)


def fields_of(records: Records, rows: Records, content: Bytes) -> Fields:
    """A row that is ABSENT has nulls."""
    shape = MOST_FIELDS, len(rows)
    starts, sizes = np.full(shape, ABSENT, np.int64), np.zeros(shape, np.int64)
    _find(records, np.ascontiguousarray(rows, np.int64), content, starts, sizes)
    return Fields(content, starts, sizes)


def time_and_ends(records: Records) -> dict[str, pl.Series]:
    columns = {"time": arrow.numbers(records["time"], records["time"] != NO_TIME).cast(TIME)}
    for end in SIDES:
        columns[f"{end}_ip"] = arrow.addresses(records["version"], records[f"{end}_high"], records[f"{end}_low"])
        columns[f"{end}_port"] = arrow.numbers(records[f"{end}_port"])
    return {**columns, "proto": arrow.numbers(records["proto"])}
