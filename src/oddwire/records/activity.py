"""Sums up the traffic behind a finding or an incident."""

from typing import Any

import polars as pl

from oddwire.records.protocols import SCTP, TCP, UDP


def _if_only_one(values: pl.Expr) -> pl.Expr:
    return pl.when(values.n_unique() == 1).then(values.first())


_PORT = pl.when(pl.col("proto").is_in([TCP, UDP, SCTP])).then("port")  # ICMP keeps its type in that column
_EXTENT = {
    "source": _if_only_one(pl.col("source")),
    "target": _if_only_one(pl.col("target")),
    "port": _if_only_one(_PORT),
    "proto": _if_only_one(pl.col("proto")),
    "source_count": pl.col("source").n_unique(),
    "target_count": pl.col("target").n_unique(),
    "first_seen": pl.col("first_seen").min(),
    "last_seen": pl.col("last_seen").max(),
    "flow_count": pl.col("flows").sum(),
}


def extent_of(activity: pl.DataFrame) -> dict[str, Any]:
    """Return the fields of an `Extent`."""
    return activity.select(**_EXTENT).row(0, named=True)
