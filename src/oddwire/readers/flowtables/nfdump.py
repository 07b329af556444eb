"""The CSV and JSON of nfdump, whose names changed with its versions 1.6, 1.7 and 1.7.5."""

import re
from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from oddwire.readers.flowtables.fields import fill_missing, parse_ports, parse_protocol, tcp_flags
from oddwire.readers.flowtables.tables import Dialect, Records, Source
from oddwire.readers.pairing.records import COUNTS, IS_ICMP
from oddwire.readers.text import values
from oddwire.readers.text.lines import Chunk
from oddwire.readers.text.rows import Rows
from oddwire.readers.text.times import Clock
from oddwire.records.tables import SIDES

FOOTER = re.compile(rb"^(?:Summary\r?\nflows,bytes,.*\n.*|No mat\w+ flows\r?)$", re.MULTILINE)
NO_TIME = r"^(?:1970-01-01|1969-12-31).\d\d:[03]0:00(?:\.0+)?$"  # in any zone

ALIASES = {
    "start": "ts first tfirst firstseen",
    "end": "te last tlast lastseen",
    "event": "tevent",
    "duration": "td duration",
    "src_ip": "sa srcaddr src4addr src6addr",
    "dst_ip": "da dstaddr dst4addr dst6addr",
    "src_ipv6": "src6addr",
    "dst_ipv6": "dst6addr",
    "src_port": "sp srcport",
    "dst_port": "dp dstport",
    "proto": "pr proto",
    "icmp_type": "icmptype",
    "icmp_code": "icmpcode",
    "src_flags": "flg flags tcpflags",
    "src_packets": "ipkt inpackets packets",
    "src_bytes": "ibyt inbytes bytes",
    "dst_packets": "opkt outpackets",
    "dst_bytes": "obyt outbytes",
    "sampled": "sampled",
}
# A record has only the keys that apply to it, so the first ones need not show these.
OPTIONAL_KEYS = (
    *("src4_addr", "dst4_addr", "src6_addr", "dst6_addr", "src_port", "dst_port"),
    *("icmp_type", "icmp_code", "tcp_flags", "out_packets", "out_bytes"),
)


def without_footer(chunk: Chunk) -> Chunk:
    return replace(chunk, data=FOOTER.sub(lambda footer: b"\n" * footer[0].count(b"\n"), chunk.data))


def _parse_times(rows: Rows, clock: Clock) -> None:
    """For a firewall's events, nfdump writes the times that it lacks as 1970, and a duration to match."""
    fill_missing(rows, pl.String, "start", "end", "event", "duration")
    times = pl.col("start", "end", "event")
    rows.add(pl.when(~times.cast(pl.String).str.contains(NO_TIME)).then(times))
    rows.times(clock, "start", "end", "event", required=False)
    duration = pl.lit(values.seconds(rows.frame["duration"]))  # it has the milliseconds that the times may lack
    rows.add(start=pl.coalesce("start", "event"), end=pl.coalesce(pl.col("start") + duration, "end", "event"))


def _convert(source: Source) -> Iterator[Records]:
    clock = Clock(source.input, source.reading.log_settings)
    for rows in source.rows():
        if "src_ipv6" in rows.frame and "dst_ipv6" in rows.frame:
            rows.add(src_ip=pl.coalesce("src_ip", "src_ipv6"), dst_ip=pl.coalesce("dst_ip", "dst_ipv6"))
        rows.ignore(pl.all_horizontal(pl.col("src_ip", "dst_ip").cast(pl.String) == "0.0.0.0"), "no_addresses")
        rows.addresses("src_ip", "dst_ip")
        _parse_times(rows, clock)
        parse_protocol(rows)
        parse_ports(rows, zero_is_echo_reply=True)
        fill_missing(rows, pl.Int64, "icmp_type", "icmp_code", *COUNTS)
        rows.ports("icmp_type", "icmp_code")
        rows.counts(*COUNTS)
        rows.parse(tcp_flags, "bad_tcp_flags", "src_flags")
        rows.add(
            pl.col("dst_packets", "dst_bytes").fill_null(0),
            src_port=pl.coalesce(pl.when(IS_ICMP).then("icmp_type"), "src_port"),
            dst_port=pl.coalesce(pl.when(IS_ICMP).then("icmp_code"), "dst_port"),
        )
        for side in SIDES:  # some firewalls count only bytes
            is_uncounted = (pl.col(f"{side}_packets") == 0) & (pl.col(f"{side}_bytes") > 0)
            rows.add(pl.when(~is_uncounted.fill_null(False)).then(f"{side}_packets"))
        if "sampled" in rows.frame and (rows.frame["sampled"].cast(pl.String) == "1").any():
            source.reading.ledger.blind_spots.append("most short connections, since nfdump's records are sampled")
        if "src_flags" in rows.frame:  # merged directions share one set of flags
            rows.add(pl.when(pl.max_horizontal("dst_packets", "dst_bytes") == 0).then("src_flags"))
        yield Records(rows.frame)


NFDUMP = Dialect(
    "nfdump",
    lambda names: {"sa", "da"} <= names or {"firstseen", "srcaddr"} <= names or bool(names & {"src4addr", "src6addr"}),
    ALIASES,
    _convert,
)
