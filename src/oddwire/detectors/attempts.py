"""Who tried which port of which host in which hour, and how it went: the summary behind every kind of scan."""

from datetime import timedelta

import polars as pl

from oddwire.detectors.contract import Reduction
from oddwire.records.incidents import ACTIVITY_KEYS, WINDOW
from oddwire.records.networks import NO_SINGLE_HOST, Networks, as_numbers
from oddwire.records.protocols import (
    COMMON_SERVER_PORTS,
    FIRST_EPHEMERAL_PORT,
    FIRST_USER_PORT,
    ICMP,
    ICMPV6,
    NEIGHBOUR_SOLICITATION,
    PROTOCOL_NAMES,
    SCTP,
    TCP,
)
from oddwire.records.tables import TIME
from oddwire.records.wording import duration

FAMILY = "reconnaissance"

# Of several attempts, the best outcome counts.
FAILED = 0  # refused or unanswered
TOUCHED = 1  # answered and dropped: an echo, an ARP reply, a half-open connection
SERVED = 2  # a conversation

MOST_ROWS = 1_000_000  # so that even in a full summary one source keeps every port of a host, or a whole /16
MOST_STEALTH_PACKETS = 4  # more segments without a SYN are the middle of a connection
MOST_PROBE_DATAGRAMS = 12  # Nmap retries up to ten times; more is a one-way stream
LONGEST_HEADERS = 100  # of IPv6 and TCP with options
BARE_RESET_SIZES = [40.0, 60.0]  # all that tells a closed port in a log without flags
STRANGERS_THAT_SHOW_EXPOSURE = 10
MARGIN = timedelta(seconds=5)  # between probes and the traffic that they cause
ICMP_PROBES = [8, 13, 15, 17]  # echo, timestamp, information, address mask
ICMPV6_PROBES = [128, NEIGHBOUR_SOLICITATION, 139]  # echo, neighbour, node information

PROTO, PORT, OUTCOME = pl.col("proto"), pl.col("port"), pl.col("outcome")
IS_PROBE = OUTCOME != SERVED
IS_ARP = PROTO.is_null()
IS_ICMP = PROTO.is_in([ICMP, ICMPV6]).fill_null(False)
IS_SOLICITATION = PROTO.eq_missing(ICMPV6) & PORT.eq_missing(NEIGHBOUR_SOLICITATION)
IS_WELL_KNOWN = ((PORT < FIRST_USER_PORT) | PORT.is_in(COMMON_SERVER_PORTS)).fill_null(False)

_PROTO_NAME = PROTO.replace_strict(PROTOCOL_NAMES, default=pl.format("IP protocol {}", PROTO))
SERVICE = (
    pl.when(IS_ARP)
    .then(pl.lit("ARP"))
    .when(IS_SOLICITATION)
    .then(pl.lit("neighbour discovery"))
    .when(IS_ICMP)
    .then(pl.lit("ICMP"))
    .otherwise(pl.concat_str(PORT, _PROTO_NAME, separator="/", ignore_nulls=True))
    .alias("service")
)


def _was_set(flag: str) -> pl.Expr:
    """A flow export counts a flag only if it was never set, so there a null count means some."""
    return (pl.col(f"src_{flag}") > 0).fill_null(pl.col("src_urg").is_not_null())


def outcome() -> pl.Expr:
    state, sent = pl.col("state"), pl.col("src_packets").fill_null(1)
    received = pl.coalesce("dst_packets", pl.col("dst_bytes").sign(), pl.when(state == "S0").then(0))
    outgrows_headers = (pl.col("src_bytes") > LONGEST_HEADERS * sent).fill_null(False)
    has_data = pl.coalesce(pl.col("src_payload_bytes") > 0, _was_set("psh") | outgrows_headers)
    # A source that acknowledges its own connection got an answer, even if the capture lacks it.
    connected = _was_set("syn") & _was_set("ack")
    brief = (sent <= MOST_STEALTH_PACKETS) | (pl.col("src_ack") == 0).fill_null(False)
    bare_resets = (received <= sent) & (pl.col("dst_bytes") / received).is_in(BARE_RESET_SIZES)
    no_payload = pl.col("src_payload_bytes") + pl.col("dst_payload_bytes") == 0
    unanswered = (received == 0) & (~has_data | (pl.col("src_ack") == 0))
    # Without a SYN, a segment for an ephemeral port is most likely a server's last word to its client.
    stealthy = (PORT < FIRST_EPHEMERAL_PORT) & ((state == "RSTRH") | unanswered)
    stealthy = brief & (stealthy | (state.is_null() & (unanswered | bare_resets | no_payload)))
    refused = (state.is_in(["S0", "REJ", "RSTOS0"]) | stealthy) & ~connected
    known_empty = (pl.col("src_ack") == 0) | (pl.col("src_payload_bytes") == 0)
    half_open = brief & known_empty & ~has_data & ~connected & state.is_in(["S1", "RSTO"])
    return (
        pl.when(IS_ARP | IS_ICMP)
        .then(pl.when(received == 0).then(FAILED).otherwise(TOUCHED))
        .when(PROTO.is_in([TCP, SCTP]))
        .then(pl.when(refused).then(FAILED).when(half_open).then(TOUCHED).otherwise(SERVED))
        .otherwise(pl.when((received == 0) & (sent <= MOST_PROBE_DATAGRAMS)).then(FAILED).otherwise(SERVED))
        .cast(pl.UInt8)
    )


def _rows(flows: pl.LazyFrame) -> pl.LazyFrame:
    asks = ((PROTO == ICMP) & PORT.is_in(ICMP_PROBES)) | ((PROTO == ICMPV6) & PORT.is_in(ICMPV6_PROBES))
    # Solicitations go to a multicast group, so their answers are flows with nothing sent.
    tried = (pl.col("src_packets") > pl.col("src_rst").fill_null(0)).fill_null(True) | IS_SOLICITATION
    start = pl.col("start").fill_null(pl.lit(0, TIME))
    return (
        flows.with_columns(port=pl.when(IS_ICMP).then("src_port").otherwise("dst_port"))
        .filter(tried, ~IS_ICMP | asks, PROTO.is_not_null() | (pl.col("service") == "arp"))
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


def time_taken(rows: pl.DataFrame) -> str:
    return duration(rows.select(pl.max("last_seen") - pl.min("first_seen")).item())
