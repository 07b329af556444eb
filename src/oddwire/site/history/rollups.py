"""Sums of a part's flows for each address, by peer and by hour. They are sorted, so a query reads little."""

from datetime import timedelta

import polars as pl

HOUR = timedelta(hours=1)
CLIENT, SERVER, NAMED = "src_ip", "dst_ip", "dst_name"  # a subject's role, and the column that it is in
SUMS = [pl.sum("flows", "sent", "received"), pl.min("first_seen"), pl.max("last_seen")]
KEYS = {"hours": "time", "peers": "peer"}
ROLES = {"hours": (CLIENT, SERVER, NAMED), "peers": (CLIENT, SERVER)}


def summed(flows: pl.DataFrame, kind: str, role: str) -> pl.LazyFrame:
    """A name stands for the server."""
    own, other = ("src", "dst") if role == CLIENT else ("dst", "src")
    rows = flows.lazy().drop_nulls(role)
    if role == SERVER:  # a host's flow to itself counts once
        rows = rows.filter(pl.col(CLIENT).ne_missing(pl.col(SERVER)))
    rows = rows.select(
        subject=role,
        peer=f"{other}_ip",
        time=pl.col("start").dt.truncate(HOUR),
        flows=pl.lit(1, pl.Int64),
        sent=f"{own}_bytes",
        received=f"{other}_bytes",
        first_seen="start",
        last_seen="start",
    )
    return rows.group_by("subject", KEYS[kind]).agg(SUMS).with_columns(is_name=role == NAMED)


def rolled_up(flows: pl.DataFrame, kind: str) -> pl.DataFrame:
    return pl.concat(summed(flows, kind, role) for role in ROLES[kind]).sort("subject").collect()
