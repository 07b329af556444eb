"""Holds back the rows that the next lines may belong with, so that a chunk's end parts nothing."""

from collections.abc import Sequence
from datetime import timedelta

import polars as pl

from oddwire.readers.contract import Carry
from oddwire.records.tables import own_strings

MOST_HELD = 100_000
CARRIED = "unsettled"


class Settling:
    """A group of rows is settled once the log has gone on for `quiet` after the group's last `time`."""

    def __init__(self, by: Sequence[str], quiet: timedelta, carry: Carry | None) -> None:
        self._by, self._quiet, self._carry = by, quiet, carry
        self._held = [carry.held[CARRIED]] if carry and CARRIED in carry.held else []

    def add(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Return the settled rows, each group in the log's order."""
        rows, time = pl.concat([*self._held, rows]), pl.col("time")
        distance = (time.last() - time.last().over(self._by)).abs()
        row = pl.int_range(pl.len())
        is_recent = (distance <= self._quiet) & (row.min().over(self._by) >= pl.len().cast(pl.Int64) - MOST_HELD)
        recent = rows.select(is_recent).to_series()
        self._held = [own_strings(rows.filter(recent))]
        return rows.filter(~recent)

    def rest(self) -> list[pl.DataFrame]:
        held, self._held = self._held, []
        if self._carry:
            self._carry.keep(CARRIED, next(iter(held), None))
        return held
