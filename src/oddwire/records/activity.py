"""Sums up the traffic behind a finding or an incident."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from oddwire.records.incidents import Finding
from oddwire.records.protocols import SCTP, TCP, UDP

PORTED = (TCP, UDP, SCTP)  # ICMP keeps its type in those columns
HAS_PORTS = pl.col("proto").is_in(PORTED)
PORT = pl.when(HAS_PORTS).then("port")


def activity_of(findings: Sequence[Finding]) -> pl.DataFrame:
    """Stack the findings' activity, with each one's position in the column `finding`."""
    rows = pl.concat((finding.activity for finding in findings), how="vertical_relaxed", rechunk=True)
    ends = pl.Series([len(finding.activity) for finding in findings]).cum_sum()
    return rows.with_columns(finding=ends.search_sorted(pl.int_range(len(rows), eager=True), "right"))


def extent_of(activity: pl.DataFrame) -> dict[str, Any]:
    """Return the fields of an `Extent`. It runs for every finding, and planning a query would take ten times longer."""
    counts = {name: activity[name].n_unique() for name in ("source", "target", "port", "proto")}
    extent = {name: activity[name][0] if count == 1 else None for name, count in counts.items()}
    has_ports = all(proto in PORTED for proto, _ in activity["proto"].value_counts().rows())
    return extent | {
        "port": extent["port"] if has_ports else None,
        "source_count": counts["source"],
        "target_count": counts["target"],
        "first_seen": activity["first_seen"].min(),
        "last_seen": activity["last_seen"].max(),
        "flow_count": activity["flows"].sum(),
    }
