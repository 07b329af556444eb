"""Joins the records of each connection into one row, which can be joined again with later records."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddwire.readers.pairing.records import COUNTS, IDENTITY, IS_STATEFUL
from oddwire.records.protocols import ACK, FIN, RST, SYN
from oddwire.records.settings import FlowSettings

SECOND = 1_000_000
BRIEF, OPEN, CLOSED = range(3)  # of records that end together, the highest holds
STANDINGS = 4

# How values merge, the value that changes nothing, and the columns.
MERGERS: tuple[tuple[np.ufunc, int, tuple[str, ...]], ...] = (
    (np.minimum, 1 << 62, ("start", "src_first", "dst_first")),
    (np.maximum, 0, ("end",)),
    (np.bitwise_or, 0, ("src_flags", "dst_flags", "src_sent", "dst_sent", "running", "denied")),
    (np.bitwise_and, 0, ("reported_flags",)),
)

START, END = (pl.col(name).dt.epoch("us").fill_null(0) for name in ("start", "end"))
_FLAGS = pl.col("src_flags").fill_null(0) | pl.col("dst_flags").fill_null(0)
STANDING = (
    pl.when(_FLAGS & (FIN | RST) != 0)
    .then(CLOSED)
    .when(IS_STATEFUL & (_FLAGS & (SYN | ACK) != SYN) & ~pl.col("denied"))
    .then(OPEN)
    .otherwise(BRIEF)
)


def timeout(standing: pl.Expr, settings: FlowSettings) -> pl.Expr:
    """The silence, in microseconds, that ends a connection."""
    seconds = pl.when(standing == OPEN).then(settings.tcp_timeout).otherwise(settings.idle_timeout)
    return (seconds.cast(pl.Float64) * SECOND).cast(pl.Int64)


def join(rows: pl.DataFrame, settings: FlowSettings) -> pl.DataFrame:
    rows = rows[rows.select(pl.arg_sort_by("key", START, END)).to_series()]
    if rows["running"].any():
        rows = _without_superseded_counts(rows)
    firsts = np.flatnonzero(_begins(rows, settings).to_numpy())
    is_event = rows.select(pl.all_horizontal(pl.col(COUNTS).is_null())).to_series()
    return rows[firsts].with_columns(
        *(_merged(rows[name], merge, neutral, firsts) for merge, neutral, names in MERGERS for name in names),
        *(_total(rows[name], is_event, firsts) for name in COUNTS),
    )


def _begins(rows: pl.DataFrame, settings: FlowSettings) -> pl.Series:
    """Mark the first record of each connection: on new ports, after a silence, or a SYN after a close."""
    new_ports = pl.any_horizontal(pl.col(IDENTITY).ne_missing(pl.col(IDENTITY).shift()))
    rows = rows.with_columns(new_ports=new_ports)
    # One running maximum serves all keys, with each key's values lifted above those before it.
    lift = pl.col("new_ports").cum_sum().cast(pl.Int128) * pl.lit(1 << 62, pl.Int128)
    rows = rows.with_columns(lift=lift, ending=END * STANDINGS + STANDING)
    latest = ((pl.col("lift") + pl.col("ending")).cum_max() - pl.col("lift")).cast(pl.Int64).shift()
    rows = rows.with_columns(latest=latest)
    silence, standing = START - pl.col("latest") // STANDINGS, pl.col("latest") % STANDINGS
    reopens = (standing == CLOSED) & (silence > 0) & (_FLAGS & SYN != 0)
    return rows.select(pl.col("new_ports") | reopens | (silence > timeout(standing, settings))).to_series()


def _without_superseded_counts(rows: pl.DataFrame) -> pl.DataFrame:
    """Of running totals since the same start, the highest counts, once."""
    series = ("key", "start", "running")
    return rows.with_columns(
        pl.when(~pl.col("running") | pl.col(name).is_null())
        .then(name)
        .when((pl.col(name) == pl.col(name).max().over(series)) & pl.struct(*series, name).is_last_distinct())
        .then(name)
        .otherwise(0)
        for name in COUNTS
    )


def _merged(column: pl.Series, merge: np.ufunc, neutral: int, firsts: NDArray[np.intp]) -> pl.Series:
    """Null where all of a connection's values are. NumPy is several times faster than Polars on such small groups."""
    merged = pl.Series(column.name, merge.reduceat(column.cast(pl.Int64).fill_null(neutral).to_numpy(), firsts))
    if column.has_nulls():
        merged = merged.set(~_any(column.is_not_null(), firsts), None)
    return merged.cast(column.dtype)


def _any(marks: pl.Series, firsts: NDArray[np.intp]) -> pl.Series:
    return pl.Series(np.logical_or.reduceat(marks.to_numpy(), firsts))


def _total(counts: pl.Series, is_event: pl.Series, firsts: NDArray[np.intp]) -> pl.Series:
    """A sum with an unknown part is unknown. A record with no counts at all, such as an event, is no part."""
    total = _merged(counts, np.add, 0, firsts)
    return total.set(_any(counts.is_null() & ~is_event, firsts), None) if counts.has_nulls() else total
