"""Of an incident's offenders, those whose part in it could not have been forged as far as its findings show."""

from typing import NamedTuple

import polars as pl

from oddwire.outputs import parties
from oddwire.outputs.parties import AT_HOME, KIND
from oddwire.records.incidents import Scan
from oddwire.records.protocols import TCP

# A finding is not forgeable once one of its sources has held a conversation. In these kinds every source has.
EACH_CONVERSES = [kind for kind in parties.ATTACKS if kind != "worm"]


class Culprit(NamedTuple):
    incident: str
    last_seen: float
    was_called: bool
    """Whether a home host reached out to it, which no stranger can forge."""


def culprits(scan: Scan, *, home_hosts: bool) -> dict[str, Culprit]:
    """Give them by address, for a scan of one incident."""
    groups = [parties.OUTSIDE, parties.INSIDE] if home_hosts else [parties.OUTSIDE]
    blamed = parties.offenders(scan).filter(pl.col("group").is_in(groups))
    rows = parties.contacts(scan).filter("is_alert")
    alone = pl.col("source").n_unique().over("finding") == 1
    converses = ~pl.col("forgeable") & (pl.col("proto") == TCP) & (alone | KIND.is_in(EACH_CONVERSES))
    sources = rows.filter(converses).select("last_seen", address="source", called=False)
    calls = rows.filter(AT_HOME, KIND.is_in([*parties.CALLS_OUT, "indicator"]))
    called = calls.select("last_seen", address="target", called=True)
    resolvers = calls.filter(pl.col("port").is_in(parties.RESOLVER_PORTS)).select(address="target")
    certain = pl.concat([sources, called]).join(blamed, on="address", how="semi")
    certain = certain.join(resolvers, on="address", how="anti")
    latest = certain.group_by("address").agg(pl.max("last_seen"), pl.any("called")).iter_rows()
    return {address: Culprit(scan[0].id, time.timestamp(), was_called) for address, time, was_called in latest}
