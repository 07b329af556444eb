"""Packets that nobody asked for, by the minute, and the minutes in which they come too fast."""

from typing import NamedTuple

import polars as pl

from oddwire.detectors.columns import IS_ECHO, IS_ICMP, PORT, PROTO
from oddwire.detectors.contract import Reduction, Scene
from oddwire.detectors.outcomes import MOST_PROBE_DATAGRAMS, MOST_STEALTH_PACKETS, SERVED, outcome
from oddwire.detectors.scans import attempts
from oddwire.detectors.tallies import (
    CAN_BE_COUNTED,
    FIRST_AND_LAST,
    FLOWS,
    IS_ANSWERED,
    MINUTE,
    SECONDS,
    by_time,
    ends,
    with_neighbours,
)
from oddwire.records.incidents import WINDOW
from oddwire.records.networks import Networks
from oddwire.records.protocols import FIRST_USER_PORT, TCP, UDP


class Form(NamedTuple):
    title: str
    per_second: int
    fewest: int
    """Packets, within two minutes."""
    any_port: bool = False


FORMS = {
    "syn": Form("SYN", 30, 1_000),
    "stray": Form("ACK or other TCP", 100, 2_000),
    "junk": Form("TCP data", 100, 2_000, any_port=True),
    "datagrams": Form("UDP", 100, 2_000),
    "bulky": Form("UDP", 100, 2_000, any_port=True),
    "queries": Form("DNS", 1_000, 10_000),
    "misplaced stream": Form("UDP", 300, 3_000),
    "stream": Form("UDP", 5_000, 20_000),
    "echo": Form("ICMP", 100, 2_000),
    "reflected": Form("reflected", 50, 1_000, any_port=True),
}
FORM = pl.Enum(list(FORMS))

MOST_ROWS = 200_000
BULKY, TINY = 250, 80  # bytes a packet: more than a probe, and less than media
FRAGMENTED = 1_500  # bytes a packet; media and tunnels keep within one Ethernet frame
HTTPS = 443
AMPLIFICATION = 20  # a signed DNS answer is seldom more than ten times its question
# chargen, DNS, portmap, NTP, NetBIOS, SNMP, CLDAP, SQL Server, SSDP, WS-Discovery, mDNS, CoAP, memcached and others.
REFLECTORS = [17, 19, 53, 111, 123, 137, 161, 389, 1434, 1900, 3283, 3702, 5353, 5683, 11211]
# Traps, logs, metrics, flow exports, tunnels and iperf, which never answer.
ONE_WAY_PORTS = [162, 514, 1514, 2055, 4739, 4789, 5001, 5201, 6081, 6343, 6831, 8125, 8472, 9995, 9996, 12201]

PACKETS = pl.col("packets")
VICTIM = ["target", "proto", "aim", "form"]


def _reflects(side: str, other: str) -> pl.Expr:
    sent, asked = pl.col(f"{side}_bytes"), pl.col(f"{other}_bytes")
    amplified = (sent >= AMPLIFICATION * asked) & (sent >= BULKY * pl.col(f"{side}_packets").fill_null(1)) & (sent > 0)
    return ((PROTO == UDP) & pl.col(f"{side}_port").is_in(REFLECTORS) & amplified).fill_null(False)


def _form() -> pl.Expr:
    def form(name: str) -> pl.Expr:
        return pl.lit(name, FORM)

    state, service, size = pl.col("state"), pl.col("service"), pl.coalesce("src_bytes", "src_payload_bytes") / PACKETS
    unanswered = ~IS_ANSWERED
    no_syn = state.is_in(["OTH", "RSTRH", "SH"]) | (pl.col("src_syn") == 0)
    # A longer flow with no SYN and no answer is one direction of a real connection.
    stray = no_syn & ((state == "RSTRH") | (unanswered & (PACKETS <= MOST_STEALTH_PACKETS)))
    attempt = (outcome() != SERVED) | ((state == "S1") & (PACKETS == 1))
    tcp = pl.when(stray & (size >= BULKY)).then(form("junk")).when(stray).then(form("stray"))
    one_side_of_quic = service.eq_missing("quic") | ((PORT == HTTPS) & (size < BULKY))
    udp = (
        pl.when(PACKETS > MOST_PROBE_DATAGRAMS)
        .then(
            pl.when(((PORT < FIRST_USER_PORT) | ~size.is_between(TINY, FRAGMENTED)) & ~one_side_of_quic)
            .then(form("misplaced stream"))
            .otherwise(form("stream"))
        )
        .when(service == "dns")
        .then(form("queries"))
        .otherwise(pl.when(size >= BULKY).then(form("bulky")).otherwise(form("datagrams")))
    )
    return (
        pl.when("reflected")
        .then(form("reflected"))
        .when(PROTO == TCP)
        .then(tcp.when(attempt).then(form("syn")))
        .when(PROTO == UDP, unanswered, ~PORT.is_in(ONE_WAY_PORTS))
        .then(udp)
        .when(IS_ECHO)
        .then(form("echo"))
    )


def _rows(flows: pl.LazyFrame) -> pl.LazyFrame:
    back = _reflects("dst", "src")  # the reflector may count as either side
    rows = flows.filter(CAN_BE_COUNTED).with_columns(
        **{**ends(), "port": pl.when(IS_ICMP | back).then("src_port").otherwise("dst_port")},
        packets=pl.when(back).then("dst_packets").otherwise("src_packets").fill_null(1).clip(1),
        reflected=back | _reflects("src", "dst"),
        back=back,
    )
    # Most one-way datagrams are announcements to a group.
    to_group = pl.col("target").str.contains(r"^(22[4-9]\.|23\d\.|255\.|ff..:)")
    rows = rows.with_columns(form=pl.when(~to_group).then(_form())).drop_nulls("form")
    retries = (pl.col("form") == "syn") & (PACKETS <= MOST_PROBE_DATAGRAMS)
    one_sample = pl.col("first_seen") == pl.col("last_seen")  # which an exporter's sampling rate multiplies
    rows = rows.select(
        *("proto", "port", "form", "flows", "first_seen", "last_seen"),
        source=pl.when("back").then("target").otherwise("source"),
        target=pl.when("back").then("source").otherwise("target"),
        packets=pl.when(retries | one_sample).then(1).otherwise(PACKETS),
    )
    return by_time(rows, minute=MINUTE)


def _of_form(field: str) -> pl.Expr:
    return pl.col("form").replace_strict({name: getattr(form, field) for name, form in FORMS.items()})


AIM = pl.when(~_of_form("any_port")).then(PORT)


def _keep(summary: pl.DataFrame, room: int) -> pl.DataFrame:
    """Keep the heaviest rows, and of the others their sums, without the ports and sources that vary at random."""
    rows = summary.sort(PACKETS, pl.col("source").hash(), descending=True)
    named, rest = rows.head(room // 2), rows.slice(room // 2)
    frequent = pl.len().over(pl.col("source").hash()) > room // 100
    rest = SURGES.merge([rest.with_columns(source=pl.when(frequent).then("source"), port=AIM)])
    return SURGES.merge([named, rest.top_k(room // 2, by=["packets", "last_seen"])])


def _prepare(summary: pl.DataFrame, home: Networks) -> pl.DataFrame:
    """Keep the minutes of floods, each with its `pace` in packets a second and its `strength`."""
    rows = summary.filter(PACKETS.sum().over("target") >= min(form.fewest for form in FORMS.values()))
    rows = rows.with_columns(aim=AIM)
    minutes = rows.group_by(*VICTIM, "minute").agg(PACKETS.sum(), pace=PACKETS.sum() / SECONDS.clip(1))
    minutes = with_neighbours(minutes, VICTIM, "packets")
    strength = pl.min_horizontal(pl.col("pace") / _of_form("per_second"), pl.col("nearby") / _of_form("fewest"))
    minutes = minutes.select(*VICTIM, "minute", "pace", strength=strength).filter(pl.col("strength") >= 1)
    return rows.join(minutes, on=[*VICTIM, "minute"], nulls_equal=True)


SURGES: Reduction = Reduction(
    name="surges",
    table="flows",
    rows=_rows,
    keys=("source", "target", "proto", "port", "form", "minute"),
    measures=(FLOWS.sum(), PACKETS.sum(), *FIRST_AND_LAST),
    cap=MOST_ROWS,
    keep=_keep,
    hosts=("source",),  # `_keep` sums up what forged sources send
    prepare=_prepare,
)


def attempts_outside_floods(scene: Scene) -> pl.DataFrame:
    """A flood's packets are no probes, and its forged sources do not show that the network is exposed."""
    rows = scene[attempts.ATTEMPTS]
    if scene[SURGES].is_empty():
        return rows
    floods = scene[SURGES].select("target", "proto", port="aim", window=pl.col("minute").dt.truncate(WINDOW)).unique()
    rows = rows.join(floods, on=floods.columns, how="anti")
    rows = rows.join(floods.filter(PORT.is_null()), on=["target", "proto", "window"], how="anti")
    return attempts.where_exposed(rows)
