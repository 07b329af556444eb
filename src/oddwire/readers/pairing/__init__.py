"""Pairs exporters' records into two-way flows, each connection once."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta

import polars as pl

from oddwire.readers.contract import Reading
from oddwire.readers.pairing.connection import as_flows
from oddwire.readers.pairing.joining import CLOSED, END, SECOND, STANDING, join, timeout
from oddwire.readers.pairing.records import conform, keyed, prepared
from oddwire.records.tables import EPOCH, Batch, own_strings

# Counted in records, so that results do not depend on how the input was cut into batches or files.
BLOCK_ROWS = 1 << 17
LATEST_RECORD = 300 * SECOND  # how long a live input may lag in telling of a connection
CARRIED = "connections"


class Pairing:
    """Takes rows of `records.RECORDS`. Holds a connection until the input ends or `max_flows` are held.

    With a carry, as on a live input, it also lets go of those that have timed out.
    """

    def __init__(self, reading: Reading, block_rows: int = BLOCK_ROWS) -> None:
        self._settings, self._ledger, self._block_rows = reading.flow_settings, reading.ledger, block_rows
        self._arrived: list[pl.DataFrame] = []
        self._arrived_rows = 0
        self._carry = reading.carry
        self._held = self._carry.held.get(CARRIED) if self._carry else None

    def add(self, records: pl.DataFrame) -> Iterator[Batch]:
        self._arrived.append(conform(records))
        self._arrived_rows += len(records)
        while self._arrived_rows >= (1 if self._carry else self._block_rows):
            yield from self._take_block()

    def expire(self, now: datetime) -> Iterator[Batch]:
        yield from self._expire((now - EPOCH) // timedelta(microseconds=1))

    def finish(self) -> Iterator[Batch]:
        """With a carry, it goes on holding what it gives."""
        if self._arrived_rows:
            yield from self._take_block()
        held = self._held
        if self._carry:
            self._carry.keep(CARRIED, held)
        else:
            self._held = None
        if held is not None:
            yield from self._release(held)

    def _take_block(self) -> Iterator[Batch]:
        arrived = pl.concat(self._arrived)
        self._arrived = [arrived[self._block_rows :]]
        self._arrived_rows = len(self._arrived[0])
        block = keyed(prepared(arrived[: self._block_rows].rechunk()))
        held = block.clear() if self._held is None else self._held
        touched = held["key"].is_in(block["key"].implode())
        joined = own_strings(join(pl.concat([held.filter(touched), block], rechunk=True), self._settings))
        self._held = pl.concat([held.filter(~touched), joined], rechunk=bool(self._carry))
        clock = int(block.select(END.median()).item() or 0)
        if self._carry:
            yield from self._expire(clock)
        if len(self._held) > self._settings.max_flows:
            yield from self._make_room(self._held, clock)

    def _expire(self, clock: int) -> Iterator[Batch]:
        if (held := self._held) is not None:
            is_over = held.select(clock - END > timeout(STANDING, self._settings) + LATEST_RECORD).to_series()
            self._held = held.filter(~is_over)
            yield from self._release(held.filter(is_over))

    def _make_room(self, held: pl.DataFrame, clock: int) -> Iterator[Batch]:
        """Let go of those that are least likely to have another record."""
        is_complete = (STANDING == CLOSED) & pl.all_horizontal(pl.col("src_first", "dst_first").is_not_null())
        patience = pl.when(is_complete).then(0).otherwise(timeout(STANDING, self._settings))
        time_left = held.select(patience - (END - clock).abs()).to_series()
        leaving = time_left.rank("ordinal") <= len(held) - self._settings.max_flows
        self._ledger.evicted["flows"] += int((time_left.filter(leaving) > 0).sum())
        self._held = held.filter(~leaving)
        yield from self._release(held.filter(leaving))

    def _release(self, rows: pl.DataFrame) -> Iterator[Batch]:
        for part in rows.sort("start", maintain_order=True).iter_slices(self._block_rows):
            yield {"flows": as_flows(part)}


def unpaired(records: pl.DataFrame) -> pl.DataFrame:
    """Give each record as a flow, for a source whose rows are whole connections."""
    return as_flows(prepared(conform(records)), oriented=True)


def paired(records: Iterable[pl.DataFrame], reading: Reading) -> Iterator[Batch]:
    pairing = Pairing(reading)
    for rows in records:
        yield from pairing.add(rows)
    yield from pairing.finish()
