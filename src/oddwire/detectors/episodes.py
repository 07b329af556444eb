"""Cuts activity into episodes, and turns an episode into a finding."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from oddwire.records.activity import extent_of
from oddwire.records.incidents import ACTIVITY_KEYS, QUIET_GAP, Finding, Picture
from oddwire.records.severity import Severity
from oddwire.records.wording import duration

SAMPLE_SIZE, MOST_POINTS = 10, 300
EVERY_ROW = pl.col("window").is_not_null()


def with_episodes(rows: pl.DataFrame, by: Sequence[str], sustains: pl.Expr = EVERY_ROW) -> pl.DataFrame:
    """Number each group's episodes, which last while rows that `sustains` picks follow within the quiet gap.

    Other rows join the episode that is going on, and are dropped if there is none.
    """
    rows = rows.with_columns(entity=pl.struct(by).hash()).sort("entity", "window", ~sustains)
    # Sorted by group, so filling forward does the work of a far slower window function.
    latest = {name: pl.when(sustains).then(name).forward_fill().shift() for name in ("entity", "window")}
    goes_on = (pl.col("entity") == latest["entity"]) & (pl.col("window") - latest["window"] <= QUIET_GAP)
    goes_on = goes_on.fill_null(False)
    return rows.with_columns(episode=(sustains & ~goes_on).cum_sum()).filter(sustains | goes_on).drop("entity")


def each_episode(rows: pl.DataFrame, by: str) -> Iterator[pl.DataFrame]:
    """Yield each entity's episodes, the largest first."""
    rows = with_episodes(rows, [by])
    episodes = rows.select(size=pl.col("episode").rle().struct["len"])
    episodes = episodes.with_columns(start=pl.col("size").cum_sum() - pl.col("size"))
    for size, start in episodes.sort("size", descending=True, maintain_order=True).iter_rows():
        yield rows.slice(start, size)


def commonest(values: pl.Series) -> list[Any]:
    """Sample the most frequent values, and among equals the first in order."""
    counts = values.rename("value").value_counts()
    if len(counts) > SAMPLE_SIZE:
        counts = counts.top_k(SAMPLE_SIZE, by=["count", "value"], reverse=[False, True])
    return [value for *_, value in sorted((-count, value is not None, value) for value, count in counts.rows())]


def finding(rows: pl.DataFrame, *, kind: str, severity: Severity, **explanation: Any) -> Finding:
    activity = rows[[*ACTIVITY_KEYS, "flows", "first_seen", "last_seen"]]
    return Finding(kind=kind, severity=severity, activity=activity, **explanation, **extent_of(activity))


def time_taken(rows: pl.DataFrame) -> str:
    return duration(rows["last_seen"].max() - rows["first_seen"].min())  # type: ignore[arg-type, operator]


def picture(points: pl.DataFrame, x_label: str, y_label: str, *, bars: bool = False) -> Picture:
    """Thin out two columns of points, keeping the last."""
    x, y = points if len(points) < MOST_POINTS else points[:: -(len(points) // MOST_POINTS + 1)].reverse()
    return Picture(x_label, y_label, x.to_list(), y.to_list(), bars)
