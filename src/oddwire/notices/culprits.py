"""Of an incident's offenders, those whose addresses are beyond doubt."""

import polars as pl

from oddwire.outputs.parties import AT_HOME, ATTACKS, KIND, OUTSIDE, RESOLVER_PORTS, UNPROVEN, contacts, offenders
from oddwire.records.incidents import Scan
from oddwire.records.protocols import TCP

# A finding is not forgeable once one of its sources has held a conversation. In these kinds every source has.
EACH_CONVERSES = [kind for kind in ATTACKS if kind != "worm"]


def culprits(scan: Scan, *, home_hosts: bool) -> dict[str, float]:
    """Give each address with the time when it last took part."""
    blamed = offenders(scan).filter(pl.col("group") != UNPROVEN if home_hosts else pl.col("group") == OUTSIDE)
    rows = contacts(scan).filter("is_alert")
    alone = pl.col("source").n_unique().over("finding") == 1
    proven = ~pl.col("forgeable") & (pl.col("proto") == TCP) & (alone | KIND.is_in(EACH_CONVERSES))
    sources = rows.filter(proven).select("last_seen", address="source")
    called = rows.filter(AT_HOME).select("last_seen", address="target")
    resolvers = rows.filter(pl.col("port").is_in(RESOLVER_PORTS), AT_HOME).select(address="target")
    certain = pl.concat([sources, called]).join(blamed, on="address", how="semi")
    latest = certain.join(resolvers, on="address", how="anti").group_by("address").agg(pl.max("last_seen"))
    return {address: time.timestamp() for address, time in latest.iter_rows()}
