"""Sums of a part's flows for each address and name, by peer and by hour. They are sorted, so a query reads little."""

from collections.abc import Mapping
from datetime import timedelta

import polars as pl

from oddwire.records.activity import PORT

HOUR = timedelta(hours=1)
CLIENT, SERVER, NAMED = "src_ip", "dst_ip", "dst_name"  # a subject's role, and the column that it is in
_TOTALS = [pl.sum("flows", "opened", "sent", "received"), pl.min("first_seen"), pl.max("last_seen")]
SUMS = {
    "hours": _TOTALS,
    "peers": [*_TOTALS, pl.min("lowest_port"), pl.max("highest_port"), pl.col("name").first(ignore_nulls=True)],
}
KEYS = {"hours": "time", "peers": "peer"}


def seen_by(flows: pl.LazyFrame, role: str) -> pl.LazyFrame:
    """Give each flow as a row of a roll-up. A name stands for the server."""
    own, other = ("src", "dst") if role == CLIENT else ("dst", "src")
    if role == SERVER:  # a host's flow to itself counts once
        flows = flows.filter(pl.col(CLIENT).ne_missing(pl.col(SERVER)))
    return (
        flows.filter(pl.col(role).is_not_null())
        .with_columns(port="dst_port")
        .select(
            subject=role,
            peer=f"{other}_ip",
            time="start",
            flows=pl.lit(1, pl.Int64),
            opened=pl.lit(role == CLIENT, pl.Int64),
            sent=f"{own}_bytes",
            received=f"{other}_bytes",
            first_seen="start",
            last_seen="start",
            lowest_port=PORT,
            highest_port=PORT,
            name=pl.col(NAMED) if role == CLIENT else pl.lit(None, pl.String),
        )
    )


def rolled_up(flows: pl.DataFrame) -> Mapping[str, pl.DataFrame]:
    def sums(kind: str, role: str) -> pl.LazyFrame:
        rows = seen_by(flows.lazy(), role).with_columns(pl.col("time").dt.truncate(HOUR))
        return rows.group_by("subject", KEYS[kind]).agg(SUMS[kind]).with_columns(is_name=role == NAMED)

    return {
        kind: pl.concat(sums(kind, role) for role in (CLIENT, SERVER, NAMED)).sort("subject").collect() for kind in KEYS
    }
