"""Counts once a connection that is also logged while open, as in open_conn.log and conn_long.log."""

import re
from collections.abc import Iterator

import polars as pl

from oddwire.readers.contract import Ledger
from oddwire.records.tables import Batch, own_strings

INTERIM_NAME = re.compile(r"^open[_-]|^conn[_-]long")
SUPERSEDED = "superseded"


class Interim:
    """Holds each open connection's latest row until its last one comes. So open logs must be read first."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._held: dict[str, pl.DataFrame] = {}

    def sift(self, table: str, rows: pl.DataFrame, is_open: pl.Expr) -> pl.DataFrame:
        """Return the rows that are final."""
        rows = rows.with_columns(is_open=(is_open & pl.col("uid").is_not_null()).fill_null(False))
        if table not in self._held and not rows["is_open"].any():
            return rows
        # A connection has many requests, so those go by their time too.
        rows = rows.with_columns(key=pl.struct("uid", *(() if table == "flows" else ("time",))).hash())
        final, opened = rows.filter(~pl.col("is_open")), own_strings(rows.filter("is_open"))
        held = self._held.get(table, opened.clear())
        count = len(held) + len(opened)
        if len(opened):
            held = pl.concat([held, opened], how="diagonal_relaxed")
            held = held.sort("end" if table == "flows" else "time", maintain_order=True)
            held = held.filter(pl.col("key").is_last_distinct())
        self._held[table] = held.filter(~pl.col("key").is_in(final["key"].implode()))
        self._ledger.skip(SUPERSEDED, count - len(self._held[table]))
        return final

    def still_open(self) -> Iterator[Batch]:
        return ({table: rows} for table, rows in self._held.items())
