"""Cuts activity into episodes, and turns an episode into a finding."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from oddwire.records.activity import extent_of
from oddwire.records.incidents import ACTIVITY_KEYS, QUIET_GAP, Finding
from oddwire.records.severity import Severity

SAMPLE_SIZE = 10


def with_episodes(rows: pl.DataFrame, by: Sequence[str], sustains: pl.Expr) -> pl.DataFrame:
    """Number each group's episodes, which last while rows that `sustains` picks follow within the quiet gap.

    Other rows join the episode that is going on, and are dropped if there is none.
    """
    rows = rows.sort(*by, "window", ~sustains).with_columns(group=pl.struct(by).rle_id())
    # Sorted by group, so filling forward does the work of a far slower window function.
    latest = {name: pl.when(sustains).then(name).forward_fill().shift() for name in ("group", "window")}
    goes_on = (pl.col("group") == latest["group"]) & (pl.col("window") - latest["window"] <= QUIET_GAP)
    goes_on = goes_on.fill_null(False)
    return rows.with_columns(episode=(sustains & ~goes_on).cum_sum()).filter(sustains | goes_on).drop("group")


def each_episode(rows: pl.DataFrame, by: str) -> Iterator[pl.DataFrame]:
    """Yield each entity's episodes, the largest first."""
    rows = with_episodes(rows, [by], pl.col("window").is_not_null())
    rows = rows.sort(-pl.len().cast(pl.Int64).over("episode"), "episode", "first_seen", *ACTIVITY_KEYS)
    start = 0
    for size in rows["episode"].rle().struct["len"]:
        yield rows.slice(start, size)
        start += size


def commonest(values: pl.Series) -> list[Any]:
    """Sample the most frequent values, and among equals the earliest."""
    counts = values.unique(maintain_order=True).to_frame("value").with_columns(count=values.unique_counts())
    return counts.sort("count", descending=True, maintain_order=True)["value"].head(SAMPLE_SIZE).to_list()


def finding(rows: pl.DataFrame, *, kind: str, severity: Severity, **explanation: Any) -> Finding:
    activity = rows.select(*ACTIVITY_KEYS, "flows", "first_seen", "last_seen")
    return Finding(kind=kind, severity=severity, activity=activity, **explanation, **extent_of(activity))
