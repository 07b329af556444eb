"""Sums up the traffic behind a finding or an incident."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from oddwire.records.incidents import Finding
from oddwire.records.protocols import SCTP, TCP, UDP


def _if_only_one(values: pl.Expr) -> pl.Expr:
    return pl.when(values.n_unique() == 1).then(values.first())


HAS_PORTS = pl.col("proto").is_in([TCP, UDP, SCTP])  # ICMP keeps its type in those columns
PORT = pl.when(HAS_PORTS).then("port")
_EXTENT = {
    "source": _if_only_one(pl.col("source")),
    "target": _if_only_one(pl.col("target")),
    "port": _if_only_one(PORT),
    "proto": _if_only_one(pl.col("proto")),
    "source_count": pl.col("source").n_unique(),
    "target_count": pl.col("target").n_unique(),
    "first_seen": pl.col("first_seen").min(),
    "last_seen": pl.col("last_seen").max(),
    "flow_count": pl.col("flows").sum(),
}


def activity_of(findings: Sequence[Finding]) -> pl.DataFrame:
    """Stack the findings' activity, with each one's position in the column `finding`."""
    rows = pl.concat((finding.activity for finding in findings), how="vertical_relaxed", rechunk=True)
    ends = pl.Series([len(finding.activity) for finding in findings]).cum_sum()
    return rows.with_columns(finding=ends.search_sorted(pl.int_range(len(rows), eager=True), "right"))


def extent_of(activity: pl.DataFrame) -> dict[str, Any]:
    """Return the fields of an `Extent`."""
    return activity.select(**_EXTENT).row(0, named=True)
