"""Who tried which port of which host in which hour, and how it went: the summary behind every kind of scan."""

from datetime import timedelta

import polars as pl

from oddwire.detectors.columns import ASKED_PORT, IS_ARP, IS_ICMP, IS_SOLICITATION, PORT, PROTO
from oddwire.detectors.contract import Reduction
from oddwire.detectors.outcomes import FAILED, IS_PROBE, OUTCOME, SERVED, TOUCHED, outcome
from oddwire.records.incidents import ACTIVITY_KEYS, WINDOW
from oddwire.records.networks import NO_SINGLE_HOST, Networks, as_numbers
from oddwire.records.protocols import (
    ICMP,
    ICMPV6,
    NEIGHBOUR_SOLICITATION,
    TCP,
)
from oddwire.records.tables import TIME

FAMILY = "reconnaissance"

MOST_ROWS = 1_000_000  # so that even in a full summary one source keeps every port of a host, or a whole /16
STRANGERS_THAT_SHOW_EXPOSURE = 10
MARGIN = timedelta(seconds=5)  # between probes and the traffic that they cause
ICMP_PROBES = [8, 13, 15, 17]  # echo, timestamp, information, address mask
ICMPV6_PROBES = [128, NEIGHBOUR_SOLICITATION, 139]  # echo, neighbour, node information


def is_attempt() -> pl.Expr:
    """Of a flow with its `port`: whether it asks something, unlike a reset or an ICMP error."""
    asks = ((PROTO == ICMP) & PORT.is_in(ICMP_PROBES)) | ((PROTO == ICMPV6) & PORT.is_in(ICMPV6_PROBES))
    # Solicitations go to a multicast group, so their answers are flows with nothing sent.
    tried = (pl.col("src_packets") > pl.col("src_rst").fill_null(0)).fill_null(True) | IS_SOLICITATION
    return tried & (~IS_ICMP | asks) & (PROTO.is_not_null() | (pl.col("service") == "arp"))


def _rows(flows: pl.LazyFrame) -> pl.LazyFrame:
    start = pl.col("start").fill_null(pl.lit(0, TIME))
    return (
        flows.with_columns(port=ASKED_PORT)
        .filter(is_attempt())
        .drop_nulls(["src_ip", "dst_ip"])
        .select(
            PROTO,
            PORT,
            source="src_ip",
            target="dst_ip",
            window=start.dt.truncate(WINDOW),
            outcome=outcome(),
            flows=(pl.col("revision") == 0).cast(pl.Int64),
            packets=pl.col("src_packets").fill_null(1),
            first_seen=start,
            last_seen=pl.coalesce("end", start),
        )
    )


def _keep(summary: pl.DataFrame, room: int) -> pl.DataFrame:
    """Keep the sources with the most probes, each with at most a fair sample of a seventh of the room.

    So neither one host's flood nor a flood from forged addresses pushes out another host's scan.
    """
    rows = summary.select(
        source=pl.col("source").hash(), probe=IS_PROBE, last="last_seen", lot=summary.select(ACTIVITY_KEYS).hash_rows()
    )
    sources = rows.group_by("source").agg(pl.sum("probe"), pl.max("last"), rows=pl.len())
    sources = sources.with_columns(allowed=pl.col("rows").clip(upper_bound=room // 7))
    sources = sources.sort("probe", "last", "source", descending=True).filter(pl.col("allowed").cum_sum() <= room)
    shares = sources.select("source", share=pl.col("allowed") / pl.col("rows"))
    rows = rows.select("source", "lot").join(shares, on="source", how="left", maintain_order="left")
    return summary.filter(rows["lot"] / 2.0**64 <= rows["share"])


def _prepare(summary: pl.DataFrame, home: Networks) -> pl.DataFrame:
    """Keep the sources that probed anything, and mark what is the Internet's `background`."""
    rows = summary.filter(pl.col("source").is_in(pl.col("source").filter(IS_PROBE).implode()))
    rows = rows.with_columns(source_number=as_numbers(rows["source"]), number=as_numbers(rows["target"]))
    source, target = pl.col("source_number"), pl.col("number")
    rows = rows.filter(~NO_SINGLE_HOST.contain(source), ~NO_SINGLE_HOST.contain(target) | IS_SOLICITATION)
    rows = rows.with_columns(at_home=home.contain(target))
    inbound = pl.col("at_home") & ~home.contain(source) & ~IS_ARP & ~IS_SOLICITATION
    return where_exposed(rows.with_columns(background=inbound).drop("source_number"))


def where_exposed(rows: pl.DataFrame) -> pl.DataFrame:
    """What comes from outside is `background` only if enough strangers probe the network."""
    strangers = rows.filter("background", IS_PROBE)["source"].n_unique()
    return rows.with_columns(pl.col("background") & (strangers >= STRANGERS_THAT_SHOW_EXPOSURE))


ATTEMPTS = Reduction(
    name="attempts",
    table="flows",
    rows=_rows,
    keys=ACTIVITY_KEYS,
    measures=(pl.max("outcome", "packets", "last_seen"), pl.min("first_seen"), pl.sum("flows")),
    cap=MOST_ROWS,
    keep=_keep,
    hosts=(),
    prepare=_prepare,
)


def often_probing(rows: pl.DataFrame, by: list[str], fewest: int) -> pl.DataFrame:
    """Keep the groups that have so many probes at all, before any costlier look."""
    return rows.filter(IS_PROBE.sum().over(by) >= fewest)


def without_routine(rows: pl.DataFrame) -> pl.DataFrame:
    """Narrow each episode to the time of its one-off probes, since its source may also have real work there."""
    once = pl.sum("flows").over("episode", "target", PROTO, PORT) <= 1
    rows = rows.with_columns(is_core=(OUTCOME == FAILED) | ((OUTCOME == TOUCHED) & once))
    first, last, core = pl.col("first_seen"), pl.col("last_seen"), pl.col("is_core")
    start = pl.coalesce(first.filter(core).min(), first.min()).over("episode")
    end = pl.coalesce(last.filter(core).max(), last.max()).over("episode")
    rows = rows.with_columns(start=start, end=end)
    earliest, latest = pl.col("start") - MARGIN, pl.col("end") + MARGIN
    within = (first >= earliest) & (last <= latest)
    return rows.filter(first <= latest, last >= earliest).with_columns(
        flows=pl.when(within).then("flows").otherwise(1),
        first_seen=pl.when(first >= earliest).then(first).otherwise("start"),
        last_seen=pl.when(last <= latest).then(last).otherwise("end"),
    )


def is_forgeable(rows: pl.DataFrame) -> bool:
    """Only a TCP conversation proves its source's address."""
    return rows.filter(PROTO == TCP, OUTCOME == SERVED).is_empty()


def most_failures(summary: pl.DataFrame, found: pl.DataFrame, by: list[str], of: str) -> int | None:
    """Count the most ports or targets on which any group fails, among the sources that were not `found`."""
    others = summary.filter(OUTCOME == FAILED, ~pl.col("background")).join(found, on="source", how="anti")
    most: int | None = others.group_by(by).agg(pl.n_unique(of)).select(pl.max(of)).item()
    return most
